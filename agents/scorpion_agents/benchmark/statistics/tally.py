"""Running totals, which use the same memory for any number of deals."""

import collections
import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

from scorpion_agents.benchmark.played import Conditions, Played, Solved
from scorpion_agents.benchmark.statistics.intervals import wilson
from scorpion_agents.policies.agent import Identity
from scorpion_agents.policies.registry.lookup import display_name
from scorpion_agents.tables import FAULTS
from scorpion_env import Rules


class Tally:
    """One agent's totals."""

    def __init__(self, identity: Identity, games: Sequence[Played] = ()) -> None:
        self._identity = identity
        self._verdicts: collections.Counter[str] = collections.Counter()
        self._endings: collections.Counter[str] = collections.Counter()
        self._first: dict[str, Played] = {}
        self._moves = self._microseconds = self._winnable_microseconds = self._failed = self._retried = 0
        self.add(games)

    def add(self, games: Sequence[Played]) -> None:
        self._verdicts.update([game.verdict for game in games])
        self._endings.update([game.ending for game in games])
        for game in games:
            if game.ending == "skipped":
                continue
            self._first.setdefault(game.ending, game)
            self._moves += len(game.actions)
            self._microseconds += game.microseconds
            self._winnable_microseconds += game.microseconds if game.verdict == "winnable" else 0
            if game.failed_calls:
                self._failed += game.failed_calls
                self._retried += game.retried_calls
                # This happens when a batch fails but both of its halves then succeed.
                if game.ending != "error" and game.failed_calls > game.retried_calls:
                    self._endings["failed_batch"] += game.failed_calls - game.retried_calls
                    self._first.setdefault("failed_batch", game)

    def summary(self, conditions: Conditions) -> dict[str, Any]:
        """Return the figures that `Results.summary` describes."""
        deals, wins, winnable = self._verdicts.total(), self._endings["won"], self._verdicts["winnable"]
        has_share = winnable > 0 and not (self._verdicts["unknown"] or conditions.undecided_left_out)
        return dataclasses.asdict(self._identity) | {
            "agent": display_name(self._identity),
            "rules": str(conditions.rules),
            "suite": conditions.suite,
            "seed": conditions.seed,
            "releases": list(conditions.releases),
            "deals": deals,
            "wins": wins,
            "win_rate": wins / deals,
            "ci95": list(wilson(wins, deals)),
            "winnable": winnable,
            "unknown": self._verdicts["unknown"],
            "share_of_winnable": wins / winnable if has_share else None,
            "share_ci95": list(wilson(wins, winnable)) if has_share else None,
            "skipped": self._endings["skipped"],
            "cpu_seconds": self._microseconds / 1e6,
            "cpu_seconds_a_winnable_deal": self._winnable_microseconds / 1e6 / winnable if winnable else None,
            "cpu_seconds_a_move": self._microseconds / 1e6 / self._moves if self._moves else None,
            "failed_calls": self._failed,
            "retried_calls": self._retried,
            "fresh_deals": conditions.fresh_deals,
            "undecided_left_out": conditions.undecided_left_out,
            "resumed_unchecked": conditions.resumed_unchecked,
            "duel": conditions.duel,
            "faults": {
                fault: {
                    "count": self._endings[fault],
                    "first_deal": self._first[fault].deal,
                    "note": self._first[fault].note,
                }
                for fault in FAULTS
                if self._endings[fault]
            },
        }


class Census:
    """The solver's totals."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._verdicts: collections.Counter[str] = collections.Counter()
        self._positions = self._most = 0

    def add(self, rows: Iterable[Solved]) -> None:
        for row in rows:
            self._verdicts[row.verdict] += 1
            self._positions += row.positions
            self._most = max(self._most, row.positions)

    def summary(self) -> dict[str, Any]:
        """Return the counts. The interval covers the undecided deals being all winnable or all lost."""
        deals, winnable, unknown = (
            self._verdicts.total(),
            self._verdicts["winnable"],
            self._verdicts["unknown"],
        )
        return {
            "rules": str(self._rules),
            "deals": deals,
            "winnable": winnable,
            "unwinnable": self._verdicts["unwinnable"],
            "unknown": unknown,
            "ci95": [wilson(winnable, deals)[0], wilson(winnable + unknown, deals)[1]],
            "mean_positions": self._positions / deals,
            "most_positions": self._most,
        }
