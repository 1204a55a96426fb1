"""A language model as a policy."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from scorpion_env import InputError, Rules, View, action_to_text, move_from_answer, to_prompt
from scorpion_env.errors import brief, whole_number
from scorpion_env.kernels import Array

Complete = Callable[[str], str]

_MAX_ATTEMPTS = 100
_MAX_IN_FLIGHT = 1024


class TextPolicy:
    """A policy that asks a language model for each move.

    If an answer is unreadable or illegal, the model is told why and asked again.

    Args:
        complete: A function that takes a prompt and returns the model's answer. None counts as an empty
            answer.
        legal_moves: Whether the prompt lists the legal moves.
        attempts: How many answers the model may give for one move before the game is lost.
        in_flight: How many games the benchmark plays at once. Each calls `complete` from its own thread.
        prompt: A function to use in place of `to_prompt`, with the same parameters.

    Attributes:
        takes_views (bool): True, so the benchmark gives the policy a `View`.
        timed (bool): False, so `move_seconds` does not apply. Set a timeout in the model's client instead.

    Raises:
        InputError: If `complete` or `prompt` is not a synchronous function, or a setting is out of range.
    """

    takes_views = True
    timed = False  # A call in another thread cannot be interrupted.

    def __init__(
        self,
        complete: Complete,
        *,
        legal_moves: bool = True,
        attempts: int = 3,
        in_flight: int = 1,
        prompt: Callable[..., str] = to_prompt,
    ) -> None:
        for name, function in {"complete": complete, "prompt": prompt}.items():
            if not callable(function) or inspect.iscoroutinefunction(function):
                raise InputError(f"{name} must be a plain function that returns text, not {brief(function)}")
        if not isinstance(legal_moves, bool):
            raise InputError(f"legal_moves must be True or False, not {brief(legal_moves)}")
        self.complete, self.prompt, self.legal_moves = complete, prompt, legal_moves
        self.attempts = whole_number("attempts", attempts, 1, _MAX_ATTEMPTS)
        self.in_flight = whole_number("in_flight", in_flight, 1, _MAX_IN_FLIGHT)
        self._rules = Rules()

    def reset(self, *, seed: int, rules: Rules) -> None:
        """Prepare for a new deal.

        Args:
            seed: The policy's seed for this deal, which a language model cannot use.
            rules: The rules of the deal.
        """
        self._rules = rules

    def __call__(self, observation: Any, action_mask: Array | None = None) -> int | str:
        """Return a legal action or, if every attempt failed, the last answer, which loses the game."""
        is_view = isinstance(observation, View)
        view = observation if is_view else View.from_observation(observation, rules=self._rules)
        if view.is_over:
            raise InputError("the game is over: there is no move to choose")
        allowed = view.legal_actions() if action_mask is None else np.flatnonzero(action_mask).tolist()
        refusal = None
        for _ in range(self.attempts):
            prompt = self.prompt(view, legal_moves=self.legal_moves and allowed, refusal=refusal)
            move: int | str
            move = answer = checked_answer(self.complete(prompt))
            try:
                move = move_from_answer(answer, rules=view.rules)
                view.outcomes(move)  # For an illegal move, this raises an error that gives the reason.
            except InputError as error:
                refusal = str(error)
                continue
            if move in allowed:
                break
            # The loop guard has masked this move. Stored transcripts hold these words, so they must stay.
            refusal = f"{action_to_text(move)} only goes round in circles"
        return move


def checked_answer(answer: Any) -> str:
    if answer is None:  # A chat service returns None when the model spends its whole budget on thinking.
        return ""
    if not isinstance(answer, str):
        raise TypeError(f"complete must return the answer as a str, not {brief(answer)}")
    return answer
