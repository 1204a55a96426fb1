"""A report's supporting tables: how each agent lost, what was run, and the bounds on honest play."""

from typing import Any

import numpy as np

from scorpion_agents._util.text import printable
from scorpion_agents.analysis.lines import NEVER, advance, find_losses
from scorpion_agents.benchmark.report.entries import Entry
from scorpion_agents.benchmark.results import Results
from scorpion_agents.tables import Table, duration, upper_limit
from scorpion_env import DEAL, STEP_LIMIT
from scorpion_env.kernels import COLUMNS, NO_CARD

STAGES = ("1-5", "6-10", "11-15", "16-20", "21-30", "31+")
_KINDS = ("dealing", "filling_a_gap", "building")
_STAGE_EDGES = (0, 5, 10, 15, 20, 30, STEP_LIMIT)
_GAMES_PER_BLOCK = 5000
_RUN_KEYS = ("version", "seed", "cpu_seconds_a_move", "cpu_seconds", "releases", "deals")


def loss_table(entries: list[Entry], threads: int) -> Table:
    """Return the winnable deals that each agent lost, by when and how it lost them."""
    records, cells = [], []
    for entry in entries:
        counts, winnable = _count_losses(entry.results, threads), entry.summary["winnable"]
        records.append({"agent": entry.full_name, **counts, "winnable": winnable})
        cells.append([entry.name, *(f"{count:,}" for count in (winnable, *counts.values()))])
    headings = ["agent", "winnable", "lost", *STAGES, "deal", "empty", "build", "none"]
    note = (
        "Winnable deals that were lost, first by the number of the losing move, and then by its kind: "
        "dealing the reserve, filling an empty column, or building on a card. In the column none, no losing "
        "move was found."
    )
    return Table("losses", "Where winnable deals were lost", headings, cells, records, note)


def _count_losses(results: Results, threads: int) -> dict[str, Any]:
    """Count the winnable deals that were lost, by the number and by the kind of the losing move."""
    lost = [
        row for row, game in enumerate(results._games) if game.verdict == "winnable" and game.ending != "won"
    ]
    stages, kinds = np.zeros(len(STAGES), np.int64), np.zeros(len(_KINDS), np.int64)
    for start in range(0, len(lost), _GAMES_PER_BLOCK):
        starts, moves = results._starts_and_moves(lost[start : start + _GAMES_PER_BLOCK])
        losses = find_losses(starts, moves, threads)
        # The other games were stopped by a fault while still winnable, or are too hard for the solver.
        rows = np.flatnonzero((losses.move != NEVER) & losses.certain)
        actions = moves[rows, losses.move[rows]]
        tableau = advance(starts[rows], moves[rows], losses.move[rows]).observation()["tableau"]
        into_empty_column = tableau[np.arange(len(rows)), actions % COLUMNS, 0] == NO_CARD
        stages += np.histogram(losses.move[rows], _STAGE_EDGES)[0]
        kinds += np.bincount(
            np.select([actions == DEAL, into_empty_column], [0, 1], 2), minlength=len(_KINDS)
        )
    return {
        "lost": len(lost),
        **{f"moves {stage}": count for stage, count in zip(STAGES, stages.tolist(), strict=True)},
        **dict(zip(_KINDS, kinds.tolist(), strict=True)),
        "no_move_found": len(lost) - int(kinds.sum()),
    }


def run_table(entries: list[Entry]) -> Table:
    """Return each run's version, seeds and CPU time."""
    records, cells = [], []
    for entry in entries:
        summary, releases = entry.summary, ", ".join(entry.summary["releases"])
        record = {"agent": entry.full_name} | {key: summary[key] for key in _RUN_KEYS}
        records.append(record | {"releases": releases, "training_seed": entry.training_seed})
        seeds = ["-" if entry.training_seed is None else str(entry.training_seed), str(summary["seed"])]
        times = map(duration, (summary["cpu_seconds_a_move"], summary["cpu_seconds"]))
        row = [entry.name, summary["version"], releases or "-", *seeds, f"{summary['deals']:,}", *times]
        cells.append(list(map(printable, row)))
    headings = ["agent", "version", "release", "training seed", "play seed", "deals", "CPU/move", "total CPU"]
    note = "CPU time was measured on the machine that ran each benchmark, and includes stepping the games."
    table = Table("costs", "What was run, and its cost", headings, cells, records, note, 2)
    return table.without_empty_columns()


def bound_table(records: list[dict[str, Any]]) -> Table:
    """Return the upper bounds that `scorpion bound` stored."""
    cells = [
        [
            record["rules"],
            upper_limit(record["upper95"]),
            f"{record['share_of_winnable']:.1%}",
            record["suite"] or f"{record['first_deal']:,} to {record['last_deal']:,}",
            *(f"{record[key]:,}" for key in ("deals", "views", "layouts")),
            str(record["seed"]),
        ]
        for record in records
    ]
    note = (
        "Honest play sees no hidden card. The limit is a one-sided 95% limit on its share of the winnable "
        "deals, which a small sample may exceed. A view is a deal's visible cards, and a layout is one "
        "assignment of its hidden cards. Stored bounds are verified by checksum, and not searched again."
    )
    headings = ["rules", "limit", "mean bound", "deals from", "deals", "views", "layouts", "seed"]
    return Table("bounds", "The most that honest play can win", headings, cells, records, note)
