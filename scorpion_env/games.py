"""Many full positions at once."""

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
    """`n` full positions, hidden cards included, under one set of rules. Immutable.

    ```python
    games = Games.deal(range(1000))  # or Games.of([game, ...])
    winnable = games[games.verdicts() == 1]
    after = winnable.step(winnable.action_mask().argmax(1))
    ```

    `games[3]` is a `Game` with no history, and so is each item of a loop. A slice, a list of indices or a
    bool mask gives `Games`, and an index may repeat, which clones a row. `len(games)` may be zero. They
    compare equal by content, and can be pickled. `max_positions` defaults to 50 million.

    A list, an array or a pandas `Series` is read by position, and a data frame or a dict is refused. In
    `step` and `Views.outcomes`, an action of -1 or a masked one leaves its row as it is; elsewhere a masked
    entry is refused. A position takes 504 bytes, and a result over 4 GiB is refused.
    """

    __slots__ = ()
    _SINGLE = Game

    def __init__(self) -> None:
        raise TypeError("start games with Games.deal(numbers) or Games.of(games)")

    def _row(self, position: Array) -> Game:
        return Game._at(position, self._rules)

    @classmethod
    def deal(cls, deals: str | Iterable[int | str], *, rules: Rules = SCORPION) -> "Games":
        """A row for each deal number or `"pysol:N"`, or for each deal of a suite."""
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
        """What the player can see of each row."""
        from scorpion_env.views import Views

        hidden = records.new_positions(len(self))
        batch.hide_all(self._positions, hidden)
        return Views._at(hidden, self._rules)

    def step(self, actions: Array | Sequence[int]) -> "Games":
        """The games after one action each, `(n,)`. An illegal action raises, and names its row.

        -1, or a masked entry of a `numpy.ma` array, leaves a row as it is.
        """
        return self._at(self._played(actions), self._rules)

    def hidden_cards(self) -> Array:
        """int8, `(n, 52, 2)`, as `info["hidden_cards"]`: each hidden card's column and row, or -1.

        The reserve is column 7.
        """
        return hidden_places(self._positions)

    def verdicts(self, *, max_positions: int = DEFAULT_MAX_POSITIONS, threads: int = 1) -> Array:
        """int8, `(n,)`: 1 winnable, 0 unwinnable, -1 undecided after `max_positions`."""
        return verdicts.decide_games(self._positions, *_effort(max_positions, threads))[0]

    def move_verdicts(self, *, max_positions: int = DEFAULT_MAX_POSITIONS, threads: int = 1) -> Array:
        """int8, `(n, 365)`: the verdict after each move, and 0 at an illegal one.

        What it learns of a game serves all its moves, so it may decide one that `solve` leaves unknown.
        """
        return verdicts.decide_moves(self._positions, *_effort(max_positions, threads))


def _effort(max_positions: int, threads: int) -> tuple[int, int]:
    return whole_number("max_positions", max_positions, 1), whole_number("threads", threads, 1, MAX_THREADS)
