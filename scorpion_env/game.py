"""A game in progress, which checks every move."""

import os
from typing import TYPE_CHECKING, Any

from scorpion_env._util import records
from scorpion_env.core import calls
from scorpion_env.core.arrays import Array
from scorpion_env.errors import IllegalMoveError
from scorpion_env.position_base import PositionBase
from scorpion_env.rules import SCORPION, Rules
from scorpion_env.text.notation import to_action
from scorpion_env.text.position import load_position, read_position, write_position
from scorpion_env.text.refusal import refusal

if TYPE_CHECKING:
    from scorpion_env.view import View


class Game(PositionBase):
    """A full position, including its hidden cards, and the moves that led to it.

    Create a game with `Game.deal`, `Game.from_text` or `Game.load`. A game can be copied and pickled, and a
    notebook displays it as a picture.
    """

    __slots__ = ("_history", "_position")
    _history: list[tuple[int, bytes]]  # Each action is stored with the position before it.
    _position: Array

    def __init__(self) -> None:
        raise TypeError("start a game with Game.deal(number) or Game.from_text(text)")

    @classmethod
    def _at(cls, position: Array, rules: Rules) -> "Game":
        game = cls.__new__(cls)
        game._position, game._rules, game._history = position, rules, []
        return game

    @classmethod
    def deal(cls, number: int | str, *, rules: Rules = SCORPION) -> "Game":
        """Start a numbered deal.

        Args:
            number: A deal number from 0 to `2**63 - 1`, or `"pysol:N"` for PySolFC's game `N`.
            rules: The variant to play.

        Returns:
            The game before its first move.

        Raises:
            InputError: If `number` is not a deal number, or is PySolFC's and the game is not full size.
        """
        return cls._at(records.dealt_position(number, rules), rules)

    @classmethod
    def from_text(cls, text: str, *, rules: Rules = SCORPION) -> "Game":
        """Read a position in which every card is named.

        Args:
            text: An optional line such as `Reserve: 2C TD 7S`, and a line such as `: <KC> TS 3C` for each
                column, with face-down cards in angle brackets.
            rules: The variant to play.

        Returns:
            A game that starts at this position.

        Raises:
            PositionError: If the text is not a valid position, or contains an unknown card (`??`).
        """
        return cls._at(read_position(text, rules, allow_unknown=False), rules)

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, rules: Rules = SCORPION) -> "Game":
        """Read a position from a text file, in the format of `from_text`.

        Args:
            path: The file to read.
            rules: The variant to play.

        Returns:
            A game that starts at this position.

        Raises:
            InputError: If the file cannot be read, or is not a position with every card named.
        """
        return cls._at(load_position(path, rules, allow_unknown=False), rules)

    @property
    def actions(self) -> list[int]:
        """The actions played so far."""
        return [action for action, _ in self._history]

    def play(self, action: int | str) -> None:
        """Play one move.

        Args:
            action: An action number, or a move as text, such as `"9H>3"` or `"deal"`.

        Raises:
            IllegalMoveError: If the rules forbid the move. The game is left unchanged.
            InputError: If `action` is not an action.
        """
        action, before = to_action(action), self._position.tobytes()
        if not calls.play_if_legal(self._position, action):
            raise refusal(self._position, action)
        self._history.append((action, before))

    def undo(self) -> int:
        """Take back the last move.

        Returns:
            The action that was taken back.

        Raises:
            IllegalMoveError: If no move has been played.
        """
        if not self._history:
            raise IllegalMoveError("there is no move to undo")
        action, before = self._history.pop()
        self._position = records.from_bytes(before)
        return action

    def copy(self) -> "Game":
        """Copy the game.

        Returns:
            An independent game with the same position and the same moves to undo.
        """
        twin = self._at(records.from_bytes(self._position.tobytes()), self._rules)
        twin._history = self._history.copy()
        return twin

    def key(self) -> bytes:
        """Identify the position, for use in dicts and sets.

        Returns:
            Bytes that are equal exactly when the positions and the rules are equal. Do not store them,
            because their format may change between releases.
        """
        return self._position.tobytes()

    def view(self) -> "View":
        """Return what the player can see.

        Returns:
            The position without its hidden cards.
        """
        from scorpion_env.view import View

        return View._of(records.from_bytes(self._position.tobytes()), self._rules)

    __copy__ = copy

    def __repr__(self) -> str:
        return f"<Game of {self._rules} after {len(self._history)} moves>"

    def _repr_png_(self) -> bytes:
        """Return the picture that a notebook displays. Hidden cards stay face down."""
        from scorpion_env.render.image import NO_MOVE, draw_png

        return draw_png(self._position, last_action=self._history[-1][0] if self._history else NO_MOVE)

    def __reduce__(self) -> tuple[Any, ...]:
        start = records.from_bytes(self._history[0][1]) if self._history else self._position
        return _replayed, (write_position(start), self._rules, self.actions)


def _replayed(text: str, rules: Rules, actions: list[int]) -> Game:
    """Rebuild a pickled game. Stored pickles refer to this function by name."""
    game = Game.from_text(text, rules=rules)
    for action in actions:
        game.play(action)
    return game
