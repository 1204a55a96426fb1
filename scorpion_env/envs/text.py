"""`ScorpionText-v0`: the same game, played in words."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from gymnasium.vector.utils import batch_space

from scorpion_env.core.arrays import Array
from scorpion_env.envs.single import ScorpionEnv
from scorpion_env.envs.text_spaces import answer_space, prompt_space
from scorpion_env.envs.vector import ScorpionVectorEnv, _Outputs
from scorpion_env.errors import IllegalMoveError, InputError, brief, require_flat, true_or_false
from scorpion_env.games import Games
from scorpion_env.observations.prompt import to_prompt
from scorpion_env.text.answer import move_from_answer
from scorpion_env.text.notation import action_to_text
from scorpion_env.text.refusal import refusal


class ScorpionTextEnv(ScorpionEnv):
    """An observation is a prompt, and an action is any answer that `move_from_answer` reads.

    An answer that is unreadable counts as an illegal action. The next prompt gives the reason, as does
    `info["refusal"]`. With `legal_moves=False` the prompt does not list them.
    """

    def __init__(self, *, legal_moves: bool = True, **options: Any) -> None:
        super().__init__(**options)
        _refuse_open_cards(self._is_open)
        self.observation_space, self.action_space = prompt_space(), answer_space()
        self._lists_moves = true_or_false("legal_moves", legal_moves)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        return self._in_words(super().reset(seed=seed, options=options)[1], None)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        move, reason = _judged(action, self._position, self.action_masks(), self._raises)
        _, reward, terminated, truncated, info = super().step(move)
        prompt, info = self._in_words(info, reason)
        return prompt, reward, terminated, truncated, info

    def _in_words(self, info: dict[str, Any], reason: str | None) -> tuple[str, dict[str, Any]]:
        words = {"legal_moves": _listed(info["action_mask"]), "refusal": reason or ""}
        return to_prompt(self.game.view(), legal_moves=self._lists_moves, refusal=reason), info | words


class ScorpionTextVectorEnv(ScorpionVectorEnv):
    """`ScorpionVectorEnv`, with a tuple of prompts as its observation and a list of answers as its action."""

    _never_shown = ("tableau", "face_down", "completed")

    def __init__(self, num_envs: int = 1, *, legal_moves: bool = True, **options: Any) -> None:
        super().__init__(num_envs, **options)
        _refuse_open_cards(self._is_open)
        self.single_observation_space, self.single_action_space = prompt_space(), answer_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._lists_moves = true_or_false("legal_moves", legal_moves)
        self._reasons = np.full(self.num_envs, None)  # why each env's last answer was refused

    def _checked(self, given: Any, playing: Array | None) -> Array:
        masks = self.action_masks()
        require_flat("the answers", given)
        if len(answers := list(given)) != self.num_envs:
            raise InputError(f"step needs an answer for each of the {self.num_envs} envs, not {len(answers)}")
        moves, reasons = np.zeros(self.num_envs, np.int64), self._reasons.copy()
        for row in range(self.num_envs) if playing is None else np.flatnonzero(playing).tolist():
            if self._episodes["ended"][row]:  # this step only deals its next game
                reasons[row] = None
            else:
                position = self._positions[row : row + 1]
                moves[row], reasons[row] = _judged(answers[row], position, masks[row], self._raises)
        checked = super()._checked(moves, playing)
        self._reasons = reasons
        return checked

    def _begin(self, chosen: Array, out: _Outputs, *, write_all: bool) -> None:
        super()._begin(chosen, out, write_all=write_all)
        self._reasons[chosen] = None

    def _observation(self, out: _Outputs) -> Any:
        views = Games._at(self._positions, self.rules).views()
        return tuple(
            to_prompt(view, legal_moves=self._lists_moves, refusal=reason)
            for view, reason in zip(views, self._reasons, strict=True)
        )

    def _one_of(self, observations: Any, index: int) -> Any:
        return observations[index]

    def _with_extras(self, info: dict[str, Any]) -> dict[str, Any]:
        def where_present(texts: Iterable[str]) -> Array:
            return np.where(info["_deal"], np.array(list(texts), object), np.array(None))

        return super()._with_extras(info) | {
            "legal_moves": where_present(map(_listed, info["action_mask"])),
            "refusal": where_present(reason or "" for reason in self._reasons),
            "_legal_moves": info["_deal"],
            "_refusal": info["_deal"],
        }


def _refuse_open_cards(open_cards: bool) -> None:
    if open_cards:
        raise InputError("ScorpionText-v0 shows no hidden card: leave out open_cards")


def _judged(answer: Any, position: Array, mask: Array, raises: bool) -> tuple[int, str | None]:
    """The answer's action, and the reason if it is refused."""
    if answer is None:  # a chat service's content, when the model spent its whole budget on thinking
        answer = ""
    if not isinstance(answer, str):
        raise InputError(f"an action of ScorpionText-v0 is text, such as '9H>3', not {brief(answer)}")
    try:
        move = move_from_answer(answer)
    except InputError as error:
        if raises:
            raise IllegalMoveError(f"the answer {brief(answer)} is refused: {error}") from None
        return int(mask.argmin()), str(error)  # any illegal action earns the same
    return move, None if mask[move] else str(refusal(position, move))


def _listed(mask: Array) -> str:
    return " ".join(map(action_to_text, np.flatnonzero(mask).tolist()))
