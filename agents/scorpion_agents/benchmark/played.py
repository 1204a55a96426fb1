"""The options with which deals are played, and what is recorded about each game."""

import contextlib
import dataclasses
from array import array
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, get_args

import numpy as np

from scorpion_env import FIRST_TRAINING_DEAL, STEP_LIMIT, InputError, Rules, __version__
from scorpion_env.errors import brief, whole_number
from scorpion_env.suites import SUITES, TRAINING_SUITE, WINNABLE_SUITES, Deals, checked_deals

Status = Literal["unwinnable", "winnable", "unknown"]
STATUSES: tuple[Status, ...] = get_args(Status)  # A verdict of 0, 1 or -1 indexes this.
Ending = Literal["won", "stuck", "resigned", "skipped", "step_limit", "illegal", "error"]
ENDINGS: tuple[Ending, ...] = get_args(Ending)

# Fresh deals lie far above the suites and the pools, but their numbers still fit in a spreadsheet.
FRESH_DEALS = range(2**40, 10**15)
BATCH_SIZE = 500
MOVE_SECONDS = 60
_MAX_BATCH_SIZE = 65_536
_MAX_RETRIES = 100


class Played(NamedTuple):
    """One game.

    Attributes:
        deal: The deal number.
        verdict: Whether the deal can be won with every card known.
        ending: How the game ended.
        microseconds: The CPU time that it took.
        actions: The moves, at two bytes each.
        note: The illegal action or the error, if there was one.
        failed_calls: The number of the policy's calls that raised an error or ran out of time.
        retried_calls: The number of those calls that were made again.
    """

    deal: int
    verdict: Status
    ending: Ending
    microseconds: int = 0
    actions: Sequence[int] = array("h")
    note: str = ""
    failed_calls: int = 0
    retried_calls: int = 0


class Solved(NamedTuple):
    """One deal of a census, with the number of positions that the solver searched."""

    deal: int
    verdict: Status
    positions: int


@dataclasses.dataclass(frozen=True)
class PlayOptions:
    """Those arguments of `evaluate` that do not depend on the policy.

    If `endgames` names an endgame suite, a deal number is a row of that suite, and a game lasts one move.
    """

    seed: int = 0
    winnable_only: bool = False
    batch_size: int = BATCH_SIZE
    retries: int = 0
    move_seconds: float | None = MOVE_SECONDS
    endgames: str | None = None

    @property
    def step_limit(self) -> int:
        return STEP_LIMIT if self.endgames is None else 1

    def __post_init__(self) -> None:
        for name, value in {
            "seed": whole_number("a seed", self.seed, 0),
            "batch_size": whole_number("batch_size", self.batch_size, 1, _MAX_BATCH_SIZE),
            "retries": whole_number("retries", self.retries, 0, _MAX_RETRIES),
            "winnable_only": bool(self.winnable_only),
        }.items():
            object.__setattr__(self, name, value)
        seconds = self.move_seconds
        if seconds is not None and not (isinstance(seconds, int | float) and 0 < seconds < 1e8):
            raise InputError(f"move_seconds must be a positive number or None, not {brief(seconds)}")


@dataclasses.dataclass(frozen=True)
class Conditions:
    """What results record besides the agent and the deals.

    Attributes:
        fresh_deals: Whether the deals were drawn at random for this benchmark.
        resumed_unchecked: Whether a user's policy was resumed without repeating any stored game.
        undecided_left_out: Whether fresh deals were drawn only from the decided ones, as in format 2.
        releases: The releases of this package that played the games.
        suite: The suite that starts with these deals, if any does.
        duel: Whether a duel chose the number of deals, which makes fixed-sample intervals invalid.
    """

    rules: Rules
    seed: int
    winnable_only: bool
    batch_size: int = BATCH_SIZE
    retries: int = 0
    fresh_deals: bool = False
    resumed_unchecked: bool = False
    undecided_left_out: bool = False
    releases: tuple[str, ...] = ()
    suite: str | None = None
    duel: bool = False

    @classmethod
    def of(cls, rules: Rules, options: PlayOptions, deals: Deals) -> "Conditions":
        chosen = (rules, options.seed, options.winnable_only, options.batch_size, options.retries)
        return cls(*chosen, releases=(__version__,), suite=suite_of(deals, rules))


def jobs_of(deals: Deals, start: int, size: int) -> Iterator[Deals]:
    """Cut `deals[start:]` into jobs of `size` deals."""
    return (deals[first : first + size] for first in range(start, len(deals), size))


def suite_of(deals: Deals, rules: Rules) -> str | None:
    """Return the name of the smallest suite that starts with exactly these deals."""
    starts = WINNABLE_SUITES | {TRAINING_SUITE: FIRST_TRAINING_DEAL}
    # Listing a winnable suite may take solving, so only one that begins near these deals is tried.
    winnable = [name for name, start in starts.items() if 0 <= deals[0] - start < 1000]
    is_slow = rules.empty_column == "any" and rules.is_full_size  # Wasp leaves many deals undecided anyway.
    for name in SUITES if is_slow else [*SUITES, *winnable]:
        with contextlib.suppress(InputError):  # The suite may not exist under these rules.
            # A comparison of the first few deals spares most of that solving if the deals differ.
            sizes = min(len(deals), 20), len(deals)
            if all(np.array_equal(checked_deals(name, rules, size), deals[:size]) for size in sizes):
                return name
    return None
