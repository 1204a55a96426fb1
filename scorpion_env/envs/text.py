"""`ScorpionText-v0`: the same game, played in words."""

import string
from typing import Any

from gymnasium import spaces

from scorpion_env.envs.single import ScorpionEnv
from scorpion_env.errors import IllegalMoveError, InputError, brief
from scorpion_env.prompt import MAX_PROMPT, to_prompt
from scorpion_env.text.answer import move_from_answer
from scorpion_env.text.notation import action_to_text
from scorpion_env.text.refusal import refusal

_CHARACTERS = string.digits + string.ascii_letters + string.punctuation + " \n"


class ScorpionTextEnv(ScorpionEnv):
    """An observation is a prompt, and an action is any answer that `move_from_answer` reads.

    An answer that is unreadable counts as an illegal action. The next prompt gives the reason, as does
    `info["refusal"]`. With `legal_moves=False` the prompt does not list them.
    """

    def __init__(self, *, legal_moves: bool = True, **options: Any) -> None:
        super().__init__(**options)
        if not isinstance(legal_moves, bool):
            raise InputError(f"legal_moves must be True or False, not {brief(legal_moves)}")
        if self._is_open:
            raise InputError("ScorpionText-v0 shows no hidden card: leave out open_cards")
        self.observation_space = spaces.Text(MAX_PROMPT, charset=_CHARACTERS)  # type: ignore[assignment]
        self.action_space = spaces.Text(MAX_PROMPT, min_length=0, charset=_CHARACTERS)  # type: ignore[assignment]
        self._lists_moves = legal_moves

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        return self._in_words(super().reset(seed=seed, options=options)[1], None)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not isinstance(action, str):
            raise InputError(f"an action of ScorpionText-v0 is text, such as '9H>3', not {brief(action)}")
        mask = self.action_masks()
        try:
            move = move_from_answer(action)
            reason = None if mask[move] else str(refusal(self._position, move))
        except InputError as error:
            if self._raises:
                raise IllegalMoveError(f"the answer {brief(action)} is refused: {error}") from None
            move, reason = int(mask.argmin()), str(error)  # any illegal action earns the same
        _, reward, terminated, truncated, info = super().step(move)
        prompt, info = self._in_words(info, reason)
        return prompt, reward, terminated, truncated, info

    def _in_words(self, info: dict[str, Any], reason: str | None) -> tuple[str, dict[str, Any]]:
        view = self.game.view()
        words = {"legal_moves": " ".join(map(action_to_text, view.legal_actions())), "refusal": reason or ""}
        return to_prompt(view, legal_moves=self._lists_moves, refusal=reason), info | words
