"""Converting a policy's answers into actions."""

from typing import Any

import numpy as np

from scorpion_agents.errors import PolicyError
from scorpion_env import InputError, action_from_text
from scorpion_env.errors import has_masked, whole_number
from scorpion_env.kernels import ACTIONS, Array

UNREADABLE = -1  # Stands for an answer that is not an action.
_PLAIN_INTEGERS = (int, np.int64)


class NoMove:
    """An answer to another env, such as an empty slot, that stands for no move."""

    def __init__(self, answer: Any, reason: str) -> None:
        self.answer, self.reason = answer, reason

    def __repr__(self) -> str:
        return repr(self.answer)


def to_action(answer: Any) -> int:
    """Return the action for a number of any type, an array that holds one number, or a move as text."""
    if type(answer) in _PLAIN_INTEGERS and 0 <= (action := int(answer)) < ACTIONS:
        return action
    if isinstance(answer, NoMove):
        raise InputError(answer.reason)
    if getattr(answer := _to_numpy(answer), "shape", None) in ((), (1,)):
        answer = answer.item()
    if isinstance(answer, str):
        return action_from_text(answer)
    return whole_number("an action", answer, 0, ACTIONS - 1)


def to_actions(answers: Array) -> Array:
    """Return the int64 actions for a batch of answers, with `UNREADABLE` for an answer that is not one."""
    if answers.dtype.kind in "iu":
        actions = answers.astype(np.int64)
        actions[actions.view(np.uint64) >= ACTIONS] = UNREADABLE  # A negative number is huge when unsigned.
        return actions
    return np.array([_action_or_unreadable(answer) for answer in answers], np.int64)


def _action_or_unreadable(answer: Any) -> int:
    try:
        return to_action(answer)
    except InputError:
        return UNREADABLE


def _to_numpy(answer: Any) -> Any:
    """Convert a tensor to an array, even if it is on a GPU or requires gradients."""
    if has_masked(answer):  # A masked entry becomes None, whatever value lies under the mask.
        return np.array(answer.tolist(), object)
    if isinstance(answer, np.ndarray | np.generic) or not hasattr(answer, "device"):
        return answer
    values = np.array(answer.tolist())
    # Only float tensors can require gradients, so such a tensor has to hold its actions as floats.
    if getattr(answer, "requires_grad", False):
        wholes = [int(value) if value.is_integer() else value for value in values.ravel().tolist()]
        return np.array(wholes, object).reshape(values.shape)
    return values


def single_answer(answer: Any) -> Any:
    """Return the answer for one game, after checking that it is not an array of several values."""
    if (shape := getattr(answer, "shape", ())) not in ((), (1,)):
        raise _wrong_shape("a policy must return one action", tuple(shape))
    return answer


def batch_of(answers: Any, count: int) -> Array:
    """Return a batched policy's answers as an array, after checking that there is one for each game."""
    if isinstance(answers, list | tuple):
        # The dtype is `object` because NumPy would otherwise turn the numbers in a mixed list into text.
        answers = np.array([_to_numpy(answer) for answer in answers], object)
    batch = np.asarray(_to_numpy(answers))
    if batch.shape != (count,):
        raise _wrong_shape(
            f"a batched policy must return one action per game, as shape ({count},)", batch.shape
        )
    return batch


def _wrong_shape(rule: str, shape: tuple[int, ...]) -> PolicyError:
    return PolicyError(
        f"{rule}, but this one returned shape {shape}; if those are logits, return their argmax"
    )
