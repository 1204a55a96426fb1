"""The tables of a report on stored results."""

import collections
from collections.abc import Sequence
from typing import Any

import numpy as np

from scorpion_agents._util.progress import OnProgress, silent
from scorpion_agents.analysis.regret import UNSEEN
from scorpion_agents.analysis.risk import SAMPLES
from scorpion_agents.benchmark.report.ceilings import bounds, regrets
from scorpion_agents.benchmark.report.comparisons import pair_tables
from scorpion_agents.benchmark.report.curves import curve_table
from scorpion_agents.benchmark.report.entries import Entry, Source, load_sources, winnable_counts
from scorpion_agents.benchmark.report.formats import Report
from scorpion_agents.benchmark.report.losses import KINDS, STAGES, thrown_away
from scorpion_agents.benchmark.report.methods import (
    find_methods,
    has_shares,
    method_pairs,
    score_table,
    seed_tables,
)
from scorpion_agents.benchmark.report.names import distinct_names
from scorpion_agents.benchmark.report.risks import estimate, has_risk, risk_pairs, risk_stages
from scorpion_agents.benchmark.results import Results
from scorpion_agents.benchmark.statistics import sequential
from scorpion_agents.tables import Table, caveat_lines, counted, duration, fault_lines, label, leaderboard
from scorpion_env import InputError, UndecidedError
from scorpion_env.errors import whole_number


def report(
    sources: Source | Sequence[Source],
    *,
    risk: bool = False,
    samples: int | None = None,
    regret: bool = False,
    unseen: int | None = None,
    seed: int | None = None,
    threads: int = 1,
    on_progress: OnProgress = silent,
) -> Report:
    """Verify the results in some folders, and compare them. `Results` may stand in place of a folder.

    A folder that holds no results of its own stands for all those beneath it. A folder from `bound` adds
    the ceiling of honest play, and a protocol's or a training run's folder adds learning curves.

    `risk` adds the estimate by risk, from `samples` layouts per move (16). `regret` adds `endgame_regret`,
    with `unseen` cards (6). The tables are listed in docs/reference/evaluation.md#the-report.
    """
    if not risk and (samples is not None or seed is not None):
        raise InputError("samples and seed only apply to the estimate by risk, so set risk too")
    if not regret and unseen is not None:
        raise InputError("unseen only applies to the regret in the endgames, so set regret too")
    samples = whole_number("samples", SAMPLES if samples is None else samples, 1, 10_000)
    seed = whole_number("a seed", 0 if seed is None else seed, 0)
    unseen = UNSEEN if unseen is None else unseen
    threads, (found, limits, curves) = whole_number("threads", threads, 1, 256), load_sources(sources)
    if (risk or regret) and not found:
        raise InputError("risk and regret are computed from stored games, and these sources have none")
    fields: dict[Any, list[Entry]] = collections.defaultdict(list)  # only equal deals share a leaderboard
    summaries, withheld = [results.summary() for _, results in found], []
    names = distinct_names([summary["agent"] for summary in summaries], [where for where, _ in found])
    for (_, results), summary, name, short in zip(found, summaries, names.full, names.short, strict=True):
        risks = None
        try:
            risks = (
                results._risks(samples, seed, threads, on_progress) if risk and has_risk(summary) else None
            )
        except UndecidedError as error:
            withheld.append(f"{short} has no estimate by risk: {error}.")
        if (risk or regret) and not has_risk(summary):
            reason = (
                "it sees hidden cards" if summary["sees_hidden_cards"] else "its winnable deals are unknown"
            )
            withheld.append(f"{short} has no estimate by risk and no regret, because {reason}.")
        is_duel = bool(summary.get("duel"))
        summary |= {"agent": name} | (estimate(risks, is_duel) if risk else {})
        if is_duel:
            summary |= _sequential_intervals(results, summary)
        entry = Entry(results, summary, label(summary | {"agent": short}), risks)
        fields[
            results.rules, np.sort(results.deals).tobytes(), is_duel, summary["undecided_left_out"]
        ].append(entry)
    ranked = [sorted(field, key=lambda entry: -entry.results.wins) for field in fields.values()]
    entries = [entry for field in ranked for entry in field]
    by_field = [find_methods(field) for field in ranked]
    methods, unpooled = [one for one, _ in by_field], [note for _, notes in by_field for note in notes]
    comparable = list(filter(has_shares, methods))
    pooled = [field for field in comparable if any(len(method.runs) > 1 for method in field)]
    # Runs of a pooled method are compared as that method. Programs still get every pair.
    in_method = {
        id(run) for field in pooled for method in field if len(method.runs) > 1 for run in method.runs
    }
    alone = [entry for entry in entries if id(entry) not in in_method]
    whole = [method_pairs(comparable), *pair_tables(entries), risk_pairs(entries)]
    tables = [
        *map(score_table, pooled),
        *whole[: bool(pooled)],
        *map(curve_table, curves),
        *map(_leaderboard, ranked),
    ]
    tables += [bounds(limits), *([*pair_tables(alone), risk_pairs(alone)] if pooled else whole[1:])]
    tables += [*seed_tables([method for field in methods for method in field]), risk_stages(entries)]
    tables += [regrets(entries if regret else [], unseen, on_progress)]
    tables += [_losses(entries, threads), _costs(entries)]
    wins = sum(entry.results.wins for entry in entries)
    notes = [f"All claimed wins, {wins:,} in all, were verified by replaying their moves."] * bool(entries)
    notes += [f"Risks are from up to {counted(samples, 'winnable layout')} per move (seed {seed})."] * risk
    notes += [
        line for entry in entries for line in (*fault_lines(entry.summary), *caveat_lines(entry.summary))
    ]
    notes += withheld + unpooled + names.notes
    return Report([table for table in tables if table.cells], notes, tuple(whole), tuple(curves))


def _sequential_intervals(results: Results, summary: dict[str, Any]) -> dict[str, Any]:
    """Return the intervals that replace Wilson's for a duel, whose number of deals was not fixed."""
    intervals = {"ci95": list(sequential.interval_of(results.won, 0, 1))}
    if summary["share_ci95"] is not None:
        intervals["share_ci95"] = list(sequential.interval_of(results.won[results._winnable_rows()], 0, 1))
    return intervals


def _leaderboard(field: list[Entry]) -> Table:
    table, deals = leaderboard([entry.summary for entry in field]), field[0].results.deals
    cells = [[entry.name, *row[1:]] for entry, row in zip(field, table.cells, strict=True)]
    numbers = f"The deals' numbers lie from {deals.min():,} to {deals.max():,}."
    note = table.note
    if field[0].is_duel:
        note = note.replace("Wilson intervals", "Sequential intervals, which allow for the duel's early stop")
    return table._replace(cells=cells, note=f"{note} {numbers}")


def _losses(entries: list[Entry], threads: int) -> Table:
    records = [{"agent": label(entry.summary)} | thrown_away(entry.results, threads) for entry in entries]
    cells = [
        [entry.name, *(f"{count:,}" for count in list(record.values())[1:])]
        for entry, record in zip(entries, records, strict=True)
    ]
    headings = ["agent", "lost", *STAGES, "deal", "gap", "build", "none"]
    note = (
        "Winnable deals that were lost, by the number of the losing move, and then by its kind: "
        f"{', '.join(KINDS).replace('_', ' ')}. Under 'none', no single move was found to blame. "
        f"{winnable_counts(entries)}"
    )
    return Table("losses", "Where winnable deals were thrown away", headings, cells, records, note)


def _costs(entries: list[Entry]) -> Table:
    keys = ("version", "seed", "cpu_seconds_a_move", "cpu_seconds")
    records: list[dict[str, Any]] = [
        {"agent": label(entry.summary)}
        | {key: entry.summary[key] for key in keys}
        | {"releases": ", ".join(entry.summary["releases"])}
        for entry in entries
    ]
    cells = [
        [
            entry.name,
            row["version"],
            row["releases"] or "-",
            str(row["seed"]),
            *(duration(row[key]) for key in keys[2:]),
        ]
        for entry, row in zip(entries, records, strict=True)
    ]
    headings = ["agent", "version", "scorpion-env", "seed", "CPU/move", "CPU in all"]
    note = "CPU time is that of the machine that ran each benchmark, and includes the referee's work. "
    note += winnable_counts(entries)
    return Table("costs", "What was run, and its cost", headings, cells, records, note, 2)
