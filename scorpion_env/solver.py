"""The exact solver, for one game and for deal numbers."""

import dataclasses
from collections.abc import Iterable
from typing import Literal, TypeAlias

import numpy as np

from scorpion_env._util.records import dealt_positions, from_bytes
from scorpion_env.core.arrays import Array
from scorpion_env.core.search.depth_first import WINNABLE
from scorpion_env.errors import InputError, whole_number
from scorpion_env.game import Game
from scorpion_env.rules import SCORPION, Rules, checked_rules
from scorpion_env.solving import verdicts
from scorpion_env.solving.verdicts import DEFAULT_MAX_POSITIONS
from scorpion_env.suites import checked_deals
from scorpion_env.text.deadlock import explain_deadlock

Status: TypeAlias = Literal["unwinnable", "winnable", "unknown"]
STATUSES: tuple[Status, ...] = ("unwinnable", "winnable", "unknown")  # indexed by a verdict: 0, 1 or -1

_WASP_MAX_POSITIONS = 20_000  # many Wasp deals stay undecided at any affordable limit
_DEALS_A_SLICE = 4096


@dataclasses.dataclass(frozen=True)
class Solution:
    """What `solve` returns.

    Attributes:
        status: `"winnable"`, `"unwinnable"`, or `"unknown"` if the search gave up.
        actions: A winning line, or an empty list.
        positions: How many positions were searched.
    """

    status: Status
    actions: list[int]
    positions: int
    _root: bytes = dataclasses.field(default=b"", repr=False, compare=False)
    _out_of_memory: bool = dataclasses.field(default=False, repr=False, compare=False)

    @property
    def reason(self) -> str | None:
        """Why the game is lost, in cards, if the deadlock test alone shows it; or that memory ran out."""
        if self._out_of_memory:
            return f"there was not enough memory to remember more than {self.positions:,} positions"
        return explain_deadlock(from_bytes(self._root)) if self._root else None


def solve(game: Game, *, max_positions: int = DEFAULT_MAX_POSITIONS) -> Solution:
    """Decide whether `game` can be won with every card known.

    It searches at most `max_positions`, by default 50 million.
    """
    if not isinstance(game, Game):
        raise InputError(
            f"solve needs a Game, with every card known, not a {type(game).__name__}; "
            "view.sample(rng) gives one"
        )
    found = verdicts.search(game._position, whole_number("max_positions", max_positions, 1))
    if found.verdict == WINNABLE:
        return Solution("winnable", verdicts.winning_line(), found.positions)
    return Solution(STATUSES[found.verdict], [], found.positions, game.key(), found.out_of_memory)


def solver_limit(rules: Rules) -> int:
    """The `max_positions` for when many games are solved: 20,000 in Wasp, and otherwise 50 million."""
    return _WASP_MAX_POSITIONS if checked_rules(rules).empty_column == "any" else DEFAULT_MAX_POSITIONS


def checked_limit(max_positions: int | None, rules: Rules) -> int:
    return solver_limit(rules) if max_positions is None else whole_number("max_positions", max_positions, 1)


def solve_deals(
    deals: Iterable[int], *, rules: Rules = SCORPION, max_positions: int | None = None
) -> tuple[Array, Array]:
    """Each deal's verdict, int8 `(n,)`, and the positions searched, int64 `(n,)`.

    A verdict is 1 for winnable, 0 for unwinnable and -1 for undecided. `max_positions` defaults to
    `solver_limit(rules)`.
    """
    numbers, limit = checked_deals(deals, rules), checked_limit(max_positions, rules)
    found, seen = np.empty(len(numbers), np.int8), np.empty(len(numbers), np.int64)
    for start in range(0, len(numbers), _DEALS_A_SLICE):
        part = slice(start, start + _DEALS_A_SLICE)
        found[part], seen[part] = verdicts.decide_games(dealt_positions(numbers[part], rules), limit)
    return found, seen
