"""A game in progress, with every move checked."""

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
    """A full position, hidden cards included, and the moves that led to it.

    Start one with `Game.deal` or `Game.from_text`. It can be copied and pickled, and draws itself in a
    notebook.
    """

    __slots__ = ("_history", "_position")
    _history: list[tuple[int, bytes]]  # each action, and the position before it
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
        """Deal `number`, from 0 to 2**63 - 1, or PySolFC's game `"pysol:N"`."""
        return cls._at(records.dealt_position(number, rules), rules)

    @classmethod
    def from_text(cls, text: str, *, rules: Rules = SCORPION) -> "Game":
        """Read a position in which every card is named."""
        return cls._at(read_position(text, rules, allow_unknown=False), rules)

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, rules: Rules = SCORPION) -> "Game":
        """Read a file that holds a position in which every card is named."""
        return cls._at(load_position(path, rules, allow_unknown=False), rules)

    @property
    def actions(self) -> list[int]:
        """The actions played so far."""
        return [action for action, _ in self._history]

    def play(self, action: int | str) -> None:
        """Play an action, or a move such as `"9H>3"`. An illegal one raises and changes nothing."""
        action, before = to_action(action), self._position.tobytes()
        if not calls.play_if_legal(self._position, action):
            raise refusal(self._position, action)
        self._history.append((action, before))

    def undo(self) -> int:
        """Take back the last move, and return its action."""
        if not self._history:
            raise IllegalMoveError("there is no move to undo")
        action, before = self._history.pop()
        self._position = records.from_bytes(before)
        return action

    def copy(self) -> "Game":
        """An independent game that can undo the same moves."""
        twin = self._at(records.from_bytes(self._position.tobytes()), self._rules)
        twin._history = self._history.copy()
        return twin

    def key(self) -> bytes:
        """Equal for equal positions under equal rules. For dicts and sets, not for storage."""
        return self._position.tobytes()

    def view(self) -> "View":
        """What the player can see."""
        from scorpion_env.view import View

        return View._of(records.from_bytes(self._position.tobytes()), self._rules)

    __copy__ = copy

    def __repr__(self) -> str:
        return f"<Game of {self._rules} after {len(self._history)} moves>"

    def _repr_png_(self) -> bytes:
        """The picture that a notebook shows. Hidden cards stay face down."""
        from scorpion_env.render.image import NO_MOVE, draw_png

        return draw_png(self._position, last_action=self._history[-1][0] if self._history else NO_MOVE)

    def __reduce__(self) -> tuple[Any, ...]:
        start = records.from_bytes(self._history[0][1]) if self._history else self._position
        return _replayed, (write_position(start), self._rules, self.actions)


def _replayed(text: str, rules: Rules, actions: list[int]) -> Game:
    game = Game.from_text(text, rules=rules)
    for action in actions:
        game.play(action)
    return game
