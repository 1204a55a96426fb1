"""The tables of a report on stored results."""

import collections
import dataclasses
import itertools
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from scorpion_agents.analysis.regret import UNSEEN
from scorpion_agents.analysis.risk import SAMPLES
from scorpion_agents.benchmark.bound import stored_bound
from scorpion_agents.benchmark.report.ceilings import bounds, regrets
from scorpion_agents.benchmark.report.formats import Report
from scorpion_agents.benchmark.report.losses import KINDS, STAGES, thrown_away
from scorpion_agents.benchmark.report.names import distinct_names
from scorpion_agents.benchmark.report.risks import Entry, estimate, has_risk, risk_pairs, risk_stages
from scorpion_agents.benchmark.results import Results, load_results
from scorpion_agents.benchmark.statistics import compare, over_seeds
from scorpion_agents.progress import OnProgress, silent
from scorpion_agents.tables import Table, caveat_lines, duration, fault_lines, label, leaderboard, span
from scorpion_env import InputError
from scorpion_env.errors import brief, whole_number
from scorpion_env.files import checked_path

Source = str | os.PathLike[str] | Results


def report(
    sources: Source | Sequence[Source],
    *,
    risk: bool = False,
    samples: int = SAMPLES,
    regret: bool = False,
    unseen: int = UNSEEN,
    seed: int = 0,
    threads: int = 1,
    on_progress: OnProgress = silent,
) -> Report:
    """Verify the results in some folders, and compare them. `Results` may stand in place of a folder.

    A folder from `bound` adds the ceiling of honest play.
    """
    threads, (found, limits) = whole_number("threads", threads, 1, 256), _load(sources)
    fields: dict[Any, list[Entry]] = collections.defaultdict(list)  # only equal deals share a leaderboard
    names = distinct_names([results.agent for _, results in found], [where for where, _ in found])
    for (_, results), name, short in zip(found, names.full, names.short, strict=True):
        summary = results.summary() | {"agent": name}
        risks = results._risks(samples, seed, threads, on_progress) if risk and has_risk(summary) else None
        summary |= estimate(risks) if risk else {}
        entry = Entry(results, summary, label(summary | {"agent": short}), risks)
        fields[results.rules, np.sort(results.deals).tobytes()].append(entry)
    ranked = [sorted(field, key=lambda entry: -entry.results.wins) for field in fields.values()]
    entries = [entry for field in ranked for entry in field]
    tables = [_leaderboard(field) for field in ranked]
    tables += [bounds(limits), _pairs(entries), risk_pairs(entries), _seeds(ranked), risk_stages(entries)]
    tables += [regrets(entries if regret else [], unseen, on_progress)]
    tables += [_losses(entries, threads), _costs(entries)]
    wins = sum(entry.results.wins for entry in entries)
    notes = [f"All {wins:,} claimed wins were verified by replaying their moves."] * bool(entries)
    notes += [f"Risks are from up to {samples:,} winnable layouts a move."] * risk
    notes += [
        line for entry in entries for line in (*fault_lines(entry.summary), *caveat_lines(entry.summary))
    ]
    return Report([table for table in tables if table.cells], notes + names.notes)


def _load(sources: Source | Sequence[Source]) -> tuple[list[tuple[str, Results]], list[dict[str, Any]]]:
    """Each agent's results, with where they came from; and the bounds."""
    listed = [sources] if isinstance(sources, str | os.PathLike | Results) else sources
    if not isinstance(listed, Sequence) or not listed:
        raise InputError(f"a report needs at least one results folder, not {brief(sources)}")
    found, limits, folders = [], [], set()
    for place, source in enumerate(listed, 1):
        if isinstance(source, Results):
            found.append((str(place), source))
        elif (folder := checked_path(source).resolve()) not in folders:
            folders.add(folder)
            if limit := stored_bound(checked_path(source)):
                limits.append(limit)
            else:
                found += [(os.fspath(source), results) for results in load_results(source)]
    return found, limits


def _leaderboard(field: list[Entry]) -> Table:
    table, deals = leaderboard([entry.summary for entry in field]), field[0].results.deals
    cells = [[entry.name, *row[1:]] for entry, row in zip(field, table.cells, strict=True)]
    numbers = f"The deals' numbers lie from {deals.min():,} to {deals.max():,}."
    return table._replace(cells=cells, note=f"{table.note} {numbers}")


def _pairs(entries: list[Entry]) -> Table:
    records, cells = [], []
    for first, second in itertools.combinations(entries, 2):
        if (
            first.results.rules != second.results.rules
            or not np.isin(first.results.deals, second.results.deals).any()
        ):
            continue
        pair = compare(first.results, second.results)
        names = {"first": label(first.summary), "second": label(second.summary)}
        records.append(dataclasses.asdict(pair) | names)
        counts = [f"{pair.deals:,}", f"{pair.only_first:,} / {pair.only_second:,}"]
        interval = f"{100 * pair.ci95[0]:+.2f} to {100 * pair.ci95[1]:+.2f}"
        p_value = f"{pair.p_value:.2g}" if pair.p_value >= 1e-9 else "< 1e-9"
        cells.append([first.name, second.name, *counts, f"{100 * pair.difference:+.2f}", interval, p_value])
    headings = ["first", "second", "deals", "won alone", "points", "95% CI", "p"]
    note = (
        "Points are the first's win rate less the second's. p is from a two-sided exact McNemar test, "
        "not corrected for the number of pairs."
    )
    return Table("pairs", "Paired differences on the same deals", headings, cells, records, note, 2)


def _seeds(fields: list[list[Entry]]) -> Table:
    records, cells = [], []
    for field in fields:
        groups: dict[str, dict[bytes, Entry]] = collections.defaultdict(dict)
        for entry in field:
            results, config = entry.results, entry.summary["settings"].get("training_config")
            if results.version == "unversioned" and not config:  # nothing says that it is the same method
                continue
            # Runs of one config, or one method's results; the same games count once, however often stored.
            recipe = str(config or (results.agent, results.version, entry.summary["settings"]))
            groups[recipe].setdefault(results.version.encode() if config else results.won.tobytes(), entry)
        for runs in (list(group.values()) for group in groups.values() if len(group) > 1):
            mean, spread, interval = over_seeds([run.results.win_rate for run in runs])
            names = ", ".join(sorted(label(run.summary) for run in runs))
            records.append(
                {"agents": names, "runs": len(runs), "mean_win_rate": mean, "sd": spread, "ci95": interval}
            )
            short = ", ".join(sorted(run.name for run in runs))
            cells.append([short, str(len(runs)), f"{mean:.2%}", span(interval), f"{spread:.2%}"])
    note = (
        "Runs of one training config, or results with one name and one version. "
        "Student's t interval over the runs; the deals are held fixed."
    )
    return Table(
        "seeds",
        "Over training seeds",
        ["agents", "runs", "mean win rate", "95% CI", "SD"],
        cells,
        records,
        note,
    )


def _losses(entries: list[Entry], threads: int) -> Table:
    records = [{"agent": label(entry.summary)} | thrown_away(entry.results, threads) for entry in entries]
    cells = [
        [entry.name, *(f"{count:,}" for count in list(record.values())[1:])]
        for entry, record in zip(entries, records, strict=True)
    ]
    headings = ["agent", "lost", *STAGES, "deal", "gap", "build", "none"]
    note = (
        "Winnable deals that were lost, by the number of the losing move, and then by its kind: "
        f"{', '.join(KINDS).replace('_', ' ')}. Under 'none', no single move was found to blame."
    )
    return Table("losses", "Where winnable deals were thrown away", headings, cells, records, note)


def _costs(entries: list[Entry]) -> Table:
    keys = ("version", "cpu_seconds_a_move", "cpu_seconds")
    records: list[dict[str, Any]] = [
        {"agent": label(entry.summary)} | {key: entry.summary[key] for key in keys} for entry in entries
    ]
    cells = [
        [entry.name, row["version"], duration(row[keys[1]]), duration(row[keys[2]])]
        for entry, row in zip(entries, records, strict=True)
    ]
    note = "On the machine that ran each benchmark, the referee's work included."
    return Table("costs", "Cost", ["agent", "version", "CPU a move", "CPU in all"], cells, records, note, 2)
