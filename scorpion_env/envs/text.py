"""`ScorpionText-v0`: the same game, with text as observations and actions."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from gymnasium.vector.utils import batch_space

from scorpion_env.core.arrays import Array
from scorpion_env.envs.options import refuse_open_cards
from scorpion_env.envs.single import ScorpionEnv
from scorpion_env.envs.text_spaces import answer_space, prompt_space
from scorpion_env.envs.vector import ScorpionVectorEnv, _Outputs
from scorpion_env.errors import IllegalMoveError, InputError, brief, require_flat, true_or_false
from scorpion_env.games import Games
from scorpion_env.observations.prompt import to_prompt
from scorpion_env.rules import Rules
from scorpion_env.text.answer import move_from_answer
from scorpion_env.text.notation import action_to_text
from scorpion_env.text.refusal import refusal


class ScorpionTextEnv(ScorpionEnv):
    """Scorpion solitaire for language models.

    The observation is the prompt that `to_prompt` writes, which states the rules and the position.

    The action is any text that `move_from_answer` can read, such as `"Move: 9H>3"`. An unreadable answer
    counts as an illegal action. The next prompt and `info["refusal"]` give the reason, and
    `info["legal_moves"]` lists the legal moves.

    The default reward is 0.05 for each revealed card, 0.25 for each finished suit, 1 for a win and -0.01 for
    an illegal action. An episode ends as in `ScorpionEnv`.

    Args:
        legal_moves: Whether the prompt lists the legal moves.
        **options: The arguments of `ScorpionEnv`.
    """

    def __init__(self, *, legal_moves: bool = True, **options: Any) -> None:
        super().__init__(**options)
        refuse_open_cards(options, "ScorpionText-v0")
        self.observation_space, self.action_space = prompt_space(), answer_space()
        self._lists_moves = true_or_false("legal_moves", legal_moves)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        return self._prompt_and_info(super().reset(seed=seed, options=options)[1], None)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        move, reason = _read_answer(action, self._position, self.action_masks(), self.rules, self._raises)
        _, reward, terminated, truncated, info = super().step(move)
        prompt, info = self._prompt_and_info(info, reason)
        return prompt, reward, terminated, truncated, info

    def _prompt_and_info(self, info: dict[str, Any], reason: str | None) -> tuple[str, dict[str, Any]]:
        words = {"legal_moves": _moves_as_text(info["action_mask"]), "refusal": reason or ""}
        return to_prompt(self.game.view(), legal_moves=self._lists_moves, refusal=reason), info | words


class ScorpionTextVectorEnv(ScorpionVectorEnv):
    """The vector env of `ScorpionTextEnv`. It returns a tuple of prompts and takes a list of answers."""

    _unused_outputs = ("tableau", "face_down", "completed")

    def __init__(self, num_envs: int = 1, *, legal_moves: bool = True, **options: Any) -> None:
        super().__init__(num_envs, **options)
        refuse_open_cards(options, "ScorpionText-v0")
        self.single_observation_space, self.single_action_space = prompt_space(), answer_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._lists_moves = true_or_false("legal_moves", legal_moves)
        self._reasons = np.full(self.num_envs, None)  # These say why each env's last answer was refused.

    def _checked(self, given: Any, playing: Array | None) -> Array:
        masks = self.action_masks()
        require_flat("the answers", given)
        if len(answers := list(given)) != self.num_envs:
            raise InputError(f"step needs an answer for each of the {self.num_envs} envs, not {len(answers)}")
        moves, reasons = np.zeros(self.num_envs, np.int64), self._reasons.copy()
        for row in range(self.num_envs) if playing is None else np.flatnonzero(playing).tolist():
            if self._episodes["ended"][row]:  # This step only resets the env, so its answer is ignored.
                reasons[row] = None
            else:
                position = self._positions[row : row + 1]
                moves[row], reasons[row] = _read_answer(
                    answers[row], position, masks[row], self.rules, self._raises
                )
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

    def _copy_observations(self, out: _Outputs, rows: Array, copies: Array) -> None:
        copies[rows] = np.array(self._observation(out), object)[rows]

    def _extend_info(self, info: dict[str, Any]) -> dict[str, Any]:
        def where_present(texts: Iterable[str]) -> Array:
            return np.where(info["_deal"], np.array(list(texts), object), np.array(None))

        return super()._extend_info(info) | {
            "legal_moves": where_present(map(_moves_as_text, info["action_mask"])),
            "refusal": where_present(reason or "" for reason in self._reasons),
            "_legal_moves": info["_deal"],
            "_refusal": info["_deal"],
        }


def _read_answer(
    answer: Any, position: Array, mask: Array, rules: Rules, raises: bool
) -> tuple[int, str | None]:
    """Return the action that an answer names, and the reason for refusing it, if there is one."""
    if answer is None:  # A chat API returns None when the model uses up its token budget on reasoning.
        answer = ""
    if not isinstance(answer, str):
        raise InputError(f"an action of ScorpionText-v0 is text, such as '9H>3', not {brief(answer)}")
    try:
        move = move_from_answer(answer, rules=rules)
    except InputError as error:
        if raises:
            raise IllegalMoveError(f"the answer {brief(answer)} is refused: {error}") from None
        return int(mask.argmin()), str(error)  # Any illegal action gives the same step.
    return move, None if mask[move] else str(refusal(position, move))


def _moves_as_text(mask: Array) -> str:
    return " ".join(map(action_to_text, np.flatnonzero(mask).tolist()))
