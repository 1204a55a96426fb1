"""`report`, which verifies stored results and assembles their tables and figures."""

import collections
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from scorpion_agents._util.progress import OnProgress, silent
from scorpion_agents._util.text import printable
from scorpion_agents.analysis.regret import UNSEEN
from scorpion_agents.analysis.risk import SAMPLES
from scorpion_agents.benchmark.report import comparisons, curves, risks
from scorpion_agents.benchmark.report.ceilings import bound_table, regret_table
from scorpion_agents.benchmark.report.entries import Entry, make_entries
from scorpion_agents.benchmark.report.formats import Report
from scorpion_agents.benchmark.report.losses import loss_table
from scorpion_agents.benchmark.report.methods import (
    Method,
    find_methods,
    score_table,
    seed_record,
    task_scores,
)
from scorpion_agents.benchmark.report.names import Labels
from scorpion_agents.benchmark.report.sources import Source, Sources, load_sources
from scorpion_agents.tables import Table, caveat_lines, counted, duration, fault_lines, label, leaderboard
from scorpion_env import InputError
from scorpion_env.errors import whole_number


def report(
    sources: Source | Sequence[Source],
    *,
    baseline: str | None = None,
    labels: Mapping[str, str] | None = None,
    risk: bool = False,
    samples: int | None = None,
    regret: bool = False,
    unseen: int | None = None,
    seed: int | None = None,
    threads: int = 1,
    on_progress: OnProgress = silent,
) -> Report:
    """Verify stored results, and compare them in tables and figures.

    Every stored game is replayed. Runs that differ only in their training seed are pooled into one method,
    and agents that played the same deals are compared deal by deal.

    Args:
        sources: One source or a list of them. A source is a `Results` object; a folder written by `bench`,
            `duel`, `bound`, `train` or `protocol`; a folder that contains such folders; or `"reference:NAME"`
            for the published curves of a bundled protocol.
        baseline: The name of an agent or method. Every other one is compared with it, in place of all pairs.
        labels: New names for agents and methods, as `{old: new}`. A label also applies to longer names that
            start with the old one, such as `ppo/sparse` or `planner,samples=10`.
        risk: Whether to add the estimate by risk, which has less variance than the share of deals won.
        samples: With `risk`, the number of layouts that are sampled for each move. The default is 16.
        regret: Whether to add each agent's `endgame_regret`.
        unseen: With `regret`, the largest number of unseen cards in an endgame. The default is 6.
        seed: With `risk`, the seed for sampling layouts. The default is 0.
        threads: The number of threads for the solver.
        on_progress: Called as `on_progress(title, done, total, remark)` during `risk` and `regret`.

    Returns:
        The report, which can be printed, drawn or saved.

    Raises:
        InputError: If a source is missing, unfinished or fails verification, if `baseline` or a label
            matches no name, or if an argument would have no effect.
    """
    if not risk and (samples is not None or seed is not None):
        raise InputError("samples and seed only apply to the estimate by risk, so set risk too")
    if not regret and unseen is not None:
        raise InputError("unseen only applies to the regret in the endgames, so set regret too")
    samples = whole_number("samples", SAMPLES if samples is None else samples, 1, 10_000)
    seed = whole_number("a seed", 0 if seed is None else seed, 0)
    threads = whole_number("threads", threads, 1, 256)
    renaming, found = Labels({} if labels is None else labels), load_sources(sources)
    if (risk or regret) and not found.results:
        raise InputError("risk and regret are computed from stored games, and these sources have none")

    entries, notes = make_entries(found.results, renaming)
    if risk or regret:
        notes += risks.withheld_notes(entries)
    if risk:
        entries, undecided = risks.add_risks(entries, samples, seed, threads, on_progress)
        notes += [
            f"Risks are from up to {counted(samples, 'winnable layout')} per move (seed {seed}).",
            *undecided,
        ]
    by_task = _by_task(entries)
    entries, tasks = list(itertools.chain(*by_task)), []
    for same_deals in by_task:
        methods, unpooled = find_methods(same_deals, renaming)
        tasks.append(methods)
        notes += unpooled

    panels, curve_tables, in_cells = _curves(found, tasks, renaming)
    learners = {name for protocol in found.protocols for name in protocol.config.named_learners}
    scores = task_scores(tasks, learners, renaming)
    renaming.check_used()
    rankings = [score_table(task) if _has_pooled(task) else _leaderboard(task) for task in tasks]
    pair_tables, pair_records, unpaired = _differences(tasks, entries, baseline, renaming)
    printed = [
        # A protocol's table of cells already gives its methods' scores, except for those by risk.
        *(
            table
            for table, task in zip(rankings, tasks, strict=True)
            if risk or set(map(id, task)) - in_cells
        ),
        *(table for table in curve_tables if table.name == "curves"),
        *pair_tables,
        bound_table(found.bounds),
        risks.stage_table(entries),
        regret_table(entries if regret else [], UNSEEN if unseen is None else unseen, on_progress),
        loss_table(entries, threads),
        _run_table(entries),
    ]
    for_programs = [
        _records("leaderboard", (entry.summary for entry in entries)),
        _records("seeds", (seed_record(method) for task in tasks for method in task if method.is_pooled)),
        *(table for table in rankings if table.name == "method_scores"),
        *pair_records,
        *curve_tables,
    ]
    return Report(
        [table for table in printed if table.cells],
        list(map(printable, [*_entry_notes(entries), *notes, *unpaired])),
        tuple(for_programs),
        tuple(panel for panel in panels if panel.curves),
        tuple(rankings),
        scores,
    )


def _by_task(entries: list[Entry]) -> list[list[Entry]]:
    """Group the entries by their rules and deals, with the best entry first in each group."""
    groups = collections.defaultdict(list)
    for entry in entries:
        # A duel's intervals are of another kind, and results that left deals out are on another scale.
        scale = entry.is_duel, entry.summary["undecided_left_out"]
        groups[entry.results.rules, np.sort(entry.results.deals).tobytes(), scale].append(entry)
    return [sorted(group, key=lambda entry: -entry.results.wins) for group in groups.values()]


def _has_pooled(methods: list[Method]) -> bool:
    return any(method.is_pooled for method in methods)


def _curves(
    found: Sources, tasks: list[list[Method]], labels: Labels
) -> tuple[list[curves.LearningCurves], list[Table], set[int]]:
    """Return every panel of curves, their tables, and the `id` of each method that a cell shows."""
    by_cell, in_cells = curves.use_method_intervals(
        curves.cell_curves(found.protocols), itertools.chain(*tasks)
    )
    by_cell = [curves.relabelled(panel, labels) for panel in by_cell]
    by_frame = [curves.relabelled(panel, labels) for panel in curves.run_curves(found.runs)]
    by_cost = [curves.cost_curves(methods, labels) for methods in tasks]
    # The validations of a protocol's runs are drawn and exported, but would swamp its printed tables.
    protocols = {protocol.folder for protocol in found.protocols}
    name = "run_curves" if all(protocols & set(run.parents) for run in found.runs) else "curves"
    tables = [*map(curves.curve_table, by_cell), *(curves.curve_table(panel, name) for panel in by_frame)]
    return [*by_cell, *by_frame, *by_cost], tables, in_cells


def _differences(
    tasks: list[list[Method]], entries: list[Entry], baseline: str | None, labels: Labels
) -> tuple[list[Table], list[Table], list[str]]:
    """Return the printed tables of differences, the complete ones for JSON and CSV, and any notes."""
    if baseline is None:
        pairs, notes = comparisons.all_pairs(tasks), list[str]()
        shown = comparisons.shown_pairs(pairs)
        run_pairs = [pair for pair in itertools.combinations(entries, 2) if comparisons.share_deals(*pair)]
    else:
        pairs, notes = comparisons.baseline_pairs(tasks, baseline, labels)
        shown = pairs
        run_pairs = [pair for first, second in pairs for pair in itertools.product(first.runs, second.runs)]
    records = {id(pair): comparisons.method_pair_record(*pair) for pair in pairs}
    printed = comparisons.pair_tables([(pair, records[id(pair)]) for pair in shown], len(shown) == len(pairs))
    single = [(first.runs[0], second.runs[0]) for first, second in shown if not _has_pooled([first, second])]
    complete = [
        _records("methods", records.values()),
        _records("pairs", itertools.starmap(comparisons.run_pair_record, run_pairs)),
        risks.pair_table(run_pairs),
    ]
    return [*printed, risks.pair_table(single)], complete, notes


def _records(name: str, records: Iterable[dict[str, Any]]) -> Table:
    """Return a table that is exported to JSON and CSV, but never printed."""
    return Table(name, "", [], [], list(records))


def _leaderboard(methods: list[Method]) -> Table:
    table, deals = (
        leaderboard([method.runs[0].summary for method in methods]),
        methods[0].runs[0].results.deals,
    )
    cells = [[method.short, *row[1:]] for method, row in zip(methods, table.cells, strict=True)]
    note = table.note
    if methods[0].runs[0].is_duel:
        note = note.replace("Wilson intervals", "Sequential intervals, which allow for the duel's early stop")
    if not methods[0].record["suite"]:
        note += f" The deal numbers range from {deals.min():,} to {deals.max():,}."
    return table._replace(cells=cells, note=note)


def _run_table(entries: list[Entry]) -> Table:
    records, cells = [], []
    for entry in entries:
        summary, releases = entry.summary, ", ".join(entry.summary["releases"])
        records.append(
            {"agent": label(summary)}
            | {key: summary[key] for key in ("version", "seed", "cpu_seconds_a_move", "cpu_seconds")}
            | {"releases": releases, "training_seed": entry.training_seed, "deals": summary["deals"]}
        )
        training_seed = "-" if entry.training_seed is None else printable(str(entry.training_seed))
        cells.append(
            [
                *(entry.name, printable(summary["version"]), printable(releases) or "-"),
                *(training_seed, str(summary["seed"]), f"{summary['deals']:,}"),
                *(duration(summary["cpu_seconds_a_move"]), duration(summary["cpu_seconds"])),
            ]
        )
    headings = [
        "agent",
        "version",
        "release",
        "training seed",
        "play seed",
        "deals",
        "CPU/move",
        "CPU in all",
    ]
    note = "CPU time was measured on the machine that ran each benchmark, and includes stepping the games."
    return Table("costs", "What was run, and its cost", headings, cells, records, note, 2)


def _entry_notes(entries: list[Entry]) -> list[str]:
    wins = sum(entry.results.wins for entry in entries)
    notes = [f"All claimed wins, {wins:,} in all, were verified by replaying their moves."] if entries else []
    for entry in entries:
        summary = entry.summary | {"agent": entry.short}
        notes += [*fault_lines(summary), *caveat_lines(summary)]
    return notes
