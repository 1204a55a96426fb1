"""A batch of full positions."""

import itertools
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from scorpion_env._util import records
from scorpion_env._util.threads import MAX_THREADS
from scorpion_env.core import batch
from scorpion_env.core.arrays import Array
from scorpion_env.errors import require_flat, whole_number
from scorpion_env.game import Game
from scorpion_env.observations.tableau import hidden_places
from scorpion_env.rows import MAX_ROWS, Rows
from scorpion_env.rules import SCORPION, Rules, checked_rules
from scorpion_env.solving import verdicts
from scorpion_env.solving.verdicts import DEFAULT_MAX_POSITIONS
from scorpion_env.suites import checked_deals

if TYPE_CHECKING:
    from scorpion_env.views import Views


class Games(Rows[Game]):
    """An immutable batch of `n` full positions, including their hidden cards, under one set of rules.

    ```python
    games = Games.deal(range(1000))  # or Games.of([game, ...])
    winnable = games[games.verdicts() == 1]
    after = winnable.step(winnable.action_mask().argmax(1))
    ```

    An integer index or a loop gives `Game` objects, which have no moves to undo. A slice, a list of indices
    or a bool mask gives `Games`, and a repeated index copies its row. A batch may be empty. Batches compare
    equal by content and can be pickled.

    Arguments with one item for each row may be lists, arrays or pandas `Series`, which are read by position.
    Data frames and dicts are refused. Masked arrays are accepted only by `step` and `Views.outcomes`. A
    position takes 504 bytes, and any result larger than 4 GiB is refused.
    """

    __slots__ = ()
    _SINGLE = Game

    def __init__(self) -> None:
        raise TypeError("start games with Games.deal(numbers) or Games.of(games)")

    def _row(self, position: Array) -> Game:
        return Game._at(position, self._rules)

    @classmethod
    def deal(cls, deals: str | Iterable[int | str], *, rules: Rules = SCORPION) -> "Games":
        """Start many numbered deals.

        Args:
            deals: Deal numbers, which may include `"pysol:N"`, or the name of a suite.
            rules: The variant to play.

        Returns:
            A batch with the opening position of each deal.

        Raises:
            InputError: If a deal number or the suite's name is invalid.
        """
        checked_rules(rules)
        if not isinstance(deals, Sequence | np.ndarray):
            require_flat("deals", deals)
            deals = list(itertools.islice(deals, MAX_ROWS + 1))
            records.require_room(len(deals))
        if isinstance(deals, list | tuple) and str in set(map(type, deals)):
            return cls.of([Game.deal(deal, rules=rules) for deal in deals])
        numbers = checked_deals(deals, rules, may_be_empty=True)  # type: ignore[arg-type]
        return cls._at(records.dealt_positions(numbers, rules), rules)

    def views(self) -> "Views":
        """Return what the player can see of each game.

        Returns:
            The same positions without their hidden cards.
        """
        from scorpion_env.views import Views

        hidden = records.new_positions(len(self))
        batch.hide_all(self._positions, hidden)
        return Views._at(hidden, self._rules)

    def step(self, actions: Array | Sequence[int]) -> "Games":
        """Play one action in each game.

        Args:
            actions: Integers of shape `(n,)`. The value -1, or a masked entry of a `numpy.ma` array, leaves
                that row unchanged.

        Returns:
            A new batch with the resulting positions.

        Raises:
            IllegalMoveError: If an action is illegal. The message names its row.
            InputError: If `actions` has the wrong shape or holds a value that is not an action.
        """
        return self._at(self._played(actions), self._rules)

    def hidden_cards(self) -> Array:
        """Locate the hidden cards, in the format of the env's `info["hidden_cards"]`.

        Returns:
            An int8 array of shape `(n, 52, 2)` with the column and row of each hidden card, and -1 for the
            other cards. The reserve counts as column 7.
        """
        return hidden_places(self._positions)

    def verdicts(self, *, max_positions: int = DEFAULT_MAX_POSITIONS, threads: int = 1) -> Array:
        """Decide whether each game is winnable with every card known.

        Args:
            max_positions: The most positions that the solver may search for each game. The default is 50
                million.
            threads: The number of threads. The result does not depend on it.

        Returns:
            An int8 array of shape `(n,)` with 1 for winnable, 0 for unwinnable and -1 for undecided.
        """
        return verdicts.decide_games(self._positions, *_limits(max_positions, threads))[0]

    def move_verdicts(self, *, max_positions: int = DEFAULT_MAX_POSITIONS, threads: int = 1) -> Array:
        """Decide whether each game is still winnable after each of its moves.

        The searches for one game's moves share their results, so this method may decide a position that
        `solve` leaves undecided with the same limit.

        Args:
            max_positions: The most positions that the solver may search for each move. The default is 50
                million.
            threads: The number of threads. The result does not depend on it.

        Returns:
            An int8 array of shape `(n, 365)` with 1 for winnable, 0 for unwinnable or illegal, and -1 for
            undecided.
        """
        return verdicts.decide_moves(self._positions, *_limits(max_positions, threads))


def _limits(max_positions: int, threads: int) -> tuple[int, int]:
    return whole_number("max_positions", max_positions, 1), whole_number("threads", threads, 1, MAX_THREADS)
