"""What the player can see of a game, and what can be inferred from it."""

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
    """A position without its hidden cards, which is what the player can see.

    Create a view with `Game.view`, `View.from_observation`, `View.from_text` or `View.load`. A view is
    immutable and hashable, and can be pickled. A *layout* of a view is one assignment of its hidden cards,
    which is also known as a determinization.
    """

    __slots__ = ("_bytes",)
    _bytes: bytes

    def __init__(self) -> None:
        raise TypeError("get a view from game.view(), View.from_observation or View.from_text")

    @classmethod
    def _of(cls, position: Array, rules: Rules) -> "View":
        """Return the view of `position`. This erases the hidden cards of `position` in place."""
        calls.hide(position)
        view = cls.__new__(cls)
        object.__setattr__(view, "_bytes", position.tobytes())
        object.__setattr__(view, "_rules", rules)
        return view

    @classmethod
    def from_observation(cls, observation: Mapping[str, Any], *, rules: Rules | None = None) -> "View":
        """Convert one observation into a view.

        Args:
            observation: An observation of `Scorpion-v0`. The face-down cards that `ScorpionOpen-v0`
                identifies are discarded.
            rules: The rules of the game. By default these are the rules that the observation records, or
                plain Scorpion if it records none. Pass them explicitly for a variant's observation that you
                have rebuilt, for example with `np.stack` or from tensors.

        Returns:
            The view that the observation shows.

        Raises:
            PositionError: If the observation is malformed or impossible.
            InputError: If `rules` contradicts the rules of the observation.
        """
        rules = observation_rules(observation, rules)
        return cls._of(read_view(observation, rules), rules)

    @classmethod
    def from_text(cls, text: str, *, rules: Rules = SCORPION) -> "View":
        """Read a position whose hidden cards may be unknown.

        Args:
            text: A position in the format of `Game.from_text`, with `??` for an unknown card. Hidden cards
                that the text names are discarded.
            rules: The variant to play.

        Returns:
            The view of the position.

        Raises:
            PositionError: If the text is not a valid position.
        """
        return cls._of(read_position(text, rules, allow_unknown=True), rules)

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, rules: Rules = SCORPION) -> "View":
        """Read a view from a text file, in the format of `from_text`.

        Args:
            path: The file to read.
            rules: The variant to play.

        Returns:
            The view of the position.

        Raises:
            InputError: If the file cannot be read, or is not a position.
        """
        return cls._of(load_position(path, rules, allow_unknown=True), rules)

    @property
    def _position(self) -> Array:
        return records.from_bytes(self._bytes)

    def is_provably_lost(self) -> bool:
        """Test, without a search, whether the visible cards prove that the game is lost.

        The test finds a game with no move left, and a deadlock: a set of cards that block each other wherever
        the hidden cards are.

        Returns:
            True only if no layout is winnable. False does not prove that any layout is winnable.
        """
        return bool(layouts.deadlocked(self._position)[0]) or (self.is_over and not self.is_won)

    def deadlock(self) -> str | None:
        """Explain the deadlock that the visible cards prove.

        Returns:
            A sentence that names the cards that block each other, or None if no deadlock is found.
        """
        return explain_deadlock(self._position)

    def sample(self, rng: np.random.Generator) -> Game:
        """Draw a layout uniformly at random.

        Args:
            rng: The source of randomness.

        Returns:
            A game that has this view.
        """
        game = self._position
        sample_one(game, self._position, int(layouts.checked_rng(rng).integers(2**63)))
        return Game._at(game, self._rules)

    def outcomes(self, action: int | str) -> Iterator[tuple[float, "View"]]:
        """List the views that can follow an action.

        In plain Scorpion, a reveal has up to 15 outcomes, and dealing the reserve has up to 2,730.

        Args:
            action: An action number, or a move as text.

        Returns:
            A lazy iterator of `(probability, view)` pairs. The probabilities sum to 1.

        Raises:
            IllegalMoveError: If the rules forbid the move.
        """
        action, position = to_action(action), self._position
        if not calls.play_if_legal(position, action):
            raise refusal(position, action)
        return self._turn_up(position, 1.0)

    def _turn_up(self, position: Array, probability: float) -> Iterator[tuple[float, "View"]]:
        """Assign the revealed cards one at a time, because each may finish a suit and reveal another."""
        turned = layouts.name_turned_cards(position)
        if turned is None:
            yield probability, self._of(position, self._rules)
            return
        for row in range(len(turned[0])):
            yield from self._turn_up(turned[0][row : row + 1], probability / len(turned[0]))

    def key(self) -> bytes:
        """Identify the view, for use in dicts and sets.

        Returns:
            Bytes that are equal exactly when the views and the rules are equal. Do not store them, because
            their format may change between releases.
        """
        return self._bytes

    def __repr__(self) -> str:
        return f"View.from_text({self.to_text()!r}, rules={self._rules!r})"

    def _repr_png_(self) -> bytes:
        """Return the picture that a notebook displays."""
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
    """Rebuild a pickled view. Stored pickles refer to this function by name."""
    return View.from_observation(observation, rules=rules)
