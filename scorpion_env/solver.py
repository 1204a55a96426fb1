"""The exact solver, which decides whether a game can be won with every card known."""

import dataclasses
from collections.abc import Iterable
from typing import Any, Literal, TypeAlias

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
STATUSES: tuple[Status, ...] = ("unwinnable", "winnable", "unknown")  # The index is a verdict: 0, 1 or -1.

_WASP_MAX_POSITIONS = 20_000  # Many Wasp deals stay undecided at any affordable limit.
_MOST_EASY_WASP_RANKS = 7  # With so few ranks, and suits that are lifted, every deal is quickly decided.
_DEALS_PER_SLICE = 4096


@dataclasses.dataclass(frozen=True)
class Solution:
    """The result of `solve`.

    Attributes:
        status: `"winnable"`, `"unwinnable"` or `"unknown"`. The first two are proven. The status is unknown
            if the search reached `max_positions` or a depth of 4,096 moves, or ran out of memory.
        actions: The actions that win the game, or an empty list. None of them can be left out, but a shorter
            win may exist.
        positions: The number of positions searched.
    """

    status: Status
    actions: list[int]
    positions: int
    _start: bytes = dataclasses.field(default=b"", repr=False, compare=False)
    _out_of_memory: bool = dataclasses.field(default=False, repr=False, compare=False)

    @property
    def reason(self) -> str | None:
        """A sentence that explains the result, or None.

        It names the blocked cards if the deadlock test alone proves the game lost, and it says so if the
        search ran out of memory.
        """
        if self._out_of_memory:
            return f"there was not enough memory to remember more than {self.positions:,} positions"
        return explain_deadlock(from_bytes(self._start)) if self._start else None

    def __setstate__(self, state: dict[str, Any]) -> None:
        if root := state.pop("_root", None):  # Up to 0.2.0, the record had padding in place of the size.
            start = from_bytes(root)
            start["ranks"], start["columns"] = SCORPION.ranks, SCORPION.columns
            state["_start"] = start.tobytes()
        vars(self).update(state)


def solve(game: Game, *, max_positions: int = DEFAULT_MAX_POSITIONS) -> Solution:
    """Decide whether a game can be won with every card known, and find a win if there is one.

    The solver works from any position, under any rules, and stops on Ctrl-C. Its table starts at 6 MB and
    doubles as needed. At its peak it takes at most 96 bytes per position, and 2.4 GB at the default limit.

    Args:
        game: The position to solve. It is not changed.
        max_positions: The most positions to search. The default is 50 million.

    Returns:
        The verdict, the winning actions if there are any, and the number of positions searched.

    Raises:
        InputError: If `game` is not a `Game`, or `max_positions` is below 1.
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
    """Return the default `max_positions` of the functions that solve many games.

    Args:
        rules: The rules of the games.

    Returns:
        50 million, or 20,000 if any card may fill an empty column, as in Wasp. A deck of up to seven ranks
            whose suits are lifted always gets 50 million.

    Raises:
        InputError: If `rules` is not a `Rules`.
    """
    is_easy = checked_rules(rules).ranks <= _MOST_EASY_WASP_RANKS and rules.lift_suits
    return _WASP_MAX_POSITIONS if rules.empty_column == "any" and not is_easy else DEFAULT_MAX_POSITIONS


def checked_limit(max_positions: int | None, rules: Rules) -> int:
    return solver_limit(rules) if max_positions is None else whole_number("max_positions", max_positions, 1)


def solve_deals(
    deals: Iterable[int], *, rules: Rules = SCORPION, max_positions: int | None = None
) -> tuple[Array, Array]:
    """Solve numbered deals. Unlike `deal_verdicts`, this never reads the verdicts that ship with the package.

    Args:
        deals: The deal numbers.
        rules: The rules of the game.
        max_positions: The most positions to search for each deal. The default is `solver_limit(rules)`.

    Returns:
        The verdicts and the numbers of positions searched, as an int8 and an int64 array of shape `(n,)`. A
            verdict is 1 for winnable, 0 for unwinnable, and -1 for undecided.

    Raises:
        InputError: If a deal number is invalid, `rules` is not a `Rules`, or `max_positions` is below 1.
    """
    numbers, limit = checked_deals(deals, rules), checked_limit(max_positions, rules)
    found, seen = np.empty(len(numbers), np.int8), np.empty(len(numbers), np.int64)
    for start in range(0, len(numbers), _DEALS_PER_SLICE):
        part = slice(start, start + _DEALS_PER_SLICE)
        found[part], seen[part] = verdicts.decide_games(dealt_positions(numbers[part], rules), limit)
    return found, seen
