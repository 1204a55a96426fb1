"""A report's pairs of agents on the same deals.

Like the leaderboard's bars, they are in shares of the winnable deals, unless some deals are undecided.
"""

import collections
import dataclasses
import itertools
from typing import Any

import numpy as np

from scorpion_agents.benchmark.report.entries import Entry
from scorpion_agents.benchmark.statistics.comparisons import compare
from scorpion_agents.tables import Table, label, p_text, points_span


def pair_tables(entries: list[Entry]) -> list[Table]:
    """One table for each scale."""
    rows = collections.defaultdict(list)
    for first, second in itertools.combinations(entries, 2):
        if (
            first.results.rules == second.results.rules
            and np.isin(first.results.deals, second.results.deals).any()
        ):
            names = {"first": label(first.summary), "second": label(second.summary)}
            record = dataclasses.asdict(compare(first.results, second.results)) | names
            rows[record["share_ci95"] is not None].append((first.name, second.name, record))
    return [_pair_table(found, of_winnable) for of_winnable, found in rows.items()]


def shown_difference(pair: dict[str, Any]) -> tuple[float, tuple[float, float]]:
    """A pair's difference and its interval, on the scale of its table."""
    if pair.get("share_ci95") is None:
        return pair["difference"], pair["ci95"]
    return pair["share_difference"], pair["share_ci95"]


def _pair_table(rows: list[tuple[str, str, dict[str, Any]]], of_winnable: bool) -> Table:
    cells = []
    for first, second, pair in rows:
        difference, interval = shown_difference(pair)
        counts = [
            f"{pair['winnable' if of_winnable else 'deals']:,}",
            f"{pair['only_first']:,} / {pair['only_second']:,}",
        ]
        cells.append(
            [
                first,
                second,
                *counts,
                f"{100 * difference:+.2f}",
                points_span(interval),
                p_text(pair["p_value"]),
            ]
        )
    headings = [
        "first",
        "second",
        "winnable deals" if of_winnable else "deals",
        "won alone",
        "points",
        "95% CI",
        "p",
    ]
    note = (
        f"Percentage points of {'the winnable' if of_winnable else 'all'} deals, first minus second. "
        "Won alone counts the deals that only the first won, and only the second. "
        "p is from a two-sided exact McNemar test, not corrected for the number of pairs."
    )
    records = [pair for *_, pair in rows]
    if any(pair["sequential"] for pair in records):
        note += " Games from a duel have a sequential interval, which allows for the early stop, and no p."
    return Table("pairs", "Paired differences on the same deals", headings, cells, records, note, 2)
