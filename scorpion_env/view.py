"""What a player can see, and what can be inferred from it."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from scorpion_env._util import records
from scorpion_env.core import calls
from scorpion_env.core.arrays import Array
from scorpion_env.core.search.calls import sample_one
from scorpion_env.game import Game
from scorpion_env.observations.tableau import Observation, observation_rules, read_view
from scorpion_env.position_base import PositionBase
from scorpion_env.rules import SCORPION, Rules
from scorpion_env.solving import layouts
from scorpion_env.text.deadlock import explain_deadlock
from scorpion_env.text.notation import to_action
from scorpion_env.text.position import load_position, read_position
from scorpion_env.text.refusal import refusal


class View(PositionBase):
    """What the player can see: a position without its hidden cards. Immutable and hashable.

    Get one from `Game.view`, `View.from_observation` or `View.from_text`.
    """

    __slots__ = ("_bytes",)
    _bytes: bytes

    def __init__(self) -> None:
        raise TypeError("get a view from game.view(), View.from_observation or View.from_text")

    @classmethod
    def _of(cls, position: Array, rules: Rules) -> "View":
        """The view of `position`, which loses its hidden cards."""
        calls.hide(position)
        view = cls.__new__(cls)
        object.__setattr__(view, "_bytes", position.tobytes())
        object.__setattr__(view, "_rules", rules)
        return view

    @classmethod
    def from_observation(cls, observation: Mapping[str, Any], *, rules: Rules | None = None) -> "View":
        """The view in one observation. Cards that the open env shows face down are dropped."""
        rules = observation_rules(observation, rules)
        return cls._of(read_view(observation, rules), rules)

    @classmethod
    def from_text(cls, text: str, *, rules: Rules = SCORPION) -> "View":
        """Read a position whose hidden cards are `??`. Any that are named are dropped."""
        return cls._of(read_position(text, rules, allow_unknown=True), rules)

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, rules: Rules = SCORPION) -> "View":
        """Read a file that holds a position. Any hidden cards that it names are dropped."""
        return cls._of(load_position(path, rules, allow_unknown=True), rules)

    @property
    def _position(self) -> Array:
        return records.from_bytes(self._bytes)

    def is_provably_lost(self) -> bool:
        """True only if no layout of the hidden cards can be won. False proves nothing.

        It uses the deadlock test: docs/results/solver.md#the-deadlock-test.
        """
        return bool(layouts.deadlocked(self._position)[0]) or (self.is_over and not self.is_won)

    def deadlock(self) -> str | None:
        """Why the visible cards prove the game lost, in cards; None if the deadlock test proves nothing."""
        return explain_deadlock(self._position)

    def sample(self, rng: np.random.Generator) -> Game:
        """A game with this view, its hidden cards placed uniformly at random."""
        game = self._position
        sample_one(game, self._position, int(layouts.checked_rng(rng).integers(2**63)))
        return Game._at(game, self._rules)

    def outcomes(self, action: int | str) -> Iterator[tuple[float, "View"]]:
        """Each view that can follow the action, with its probability, made as they are asked for.

        There are up to 15 for a move that turns a card up, and 2,730 for the reserve.
        """
        action, position = to_action(action), self._position
        if not calls.play_if_legal(position, action):
            raise refusal(position, action)
        return self._turn_up(position, 1.0)

    def _turn_up(self, position: Array, probability: float) -> Iterator[tuple[float, "View"]]:
        """Name the cards that turned up one at a time, since each may lift a suit and turn up another."""
        turned = layouts.name_turned_cards(position)
        if turned is None:
            yield probability, self._of(position, self._rules)
            return
        for row in range(len(turned[0])):
            yield from self._turn_up(turned[0][row : row + 1], probability / len(turned[0]))

    def key(self) -> bytes:
        """Equal for equal views under equal rules. For dicts and sets, not for storage."""
        return self._bytes

    def __repr__(self) -> str:
        return f"View.from_text({self.to_text()!r}, rules={self._rules!r})"

    def _repr_png_(self) -> bytes:
        """The picture that a notebook shows."""
        from scorpion_env.render.image import draw_png

        return draw_png(self._position)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, View) and self._bytes == other._bytes

    def __hash__(self) -> int:
        return hash(self._bytes)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a View cannot be changed")

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_observation, (self.observation(), self._rules)


def _from_observation(observation: Observation, rules: Rules) -> View:
    return View.from_observation(observation, rules=rules)
