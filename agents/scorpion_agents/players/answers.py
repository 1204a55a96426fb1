"""What a policy answers, read as an action."""

from typing import Any

import numpy as np

from scorpion_env import InputError, action_from_text
from scorpion_env.errors import whole_number
from scorpion_env.kernels import ACTIONS, Array

UNREADABLE = -1


def to_action(answer: Any) -> int:
    """A number of any type, alone or in an array of one, or a move as text."""
    if type(answer) is int and 0 <= answer < ACTIONS:
        return answer
    if getattr(answer, "shape", None) in ((), (1,)):
        answer = answer.item()
    if isinstance(answer, str):
        return action_from_text(answer)
    return whole_number("an action", answer, 0, ACTIONS - 1)


def batch_of(answers: Any, count: int) -> Array:
    # As objects, since NumPy would turn the numbers of a mixed list into text.
    batch = np.asarray(answers, object if isinstance(answers, list | tuple) else None)
    if batch.shape != (count,):
        raise ValueError(f"a batched policy returns {count} actions here, not shape {batch.shape}")
    return batch


def to_actions(answers: Array) -> Array:
    """int64, with UNREADABLE for an answer that is no action."""
    if answers.dtype.kind in "iu":
        actions = answers.astype(np.int64)
        actions[actions.view(np.uint64) >= ACTIONS] = UNREADABLE  # read so, a negative number is huge
        return actions
    return np.array([_or_unreadable(answer) for answer in answers], np.int64)


def _or_unreadable(answer: Any) -> int:
    try:
        return to_action(answer)
    except InputError:
        return UNREADABLE
