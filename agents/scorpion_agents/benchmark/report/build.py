"""`report`, which verifies stored results and assembles their tables and figures."""

from collections.abc import Mapping, Sequence

from scorpion_agents._util.progress import OnProgress, silent
from scorpion_agents._util.text import printable
from scorpion_agents.analysis.regret import UNSEEN
from scorpion_agents.analysis.risk import SAMPLES
from scorpion_agents.benchmark.report import comparisons, curves, details, methods, risks, run_curves
from scorpion_agents.benchmark.report.entries import Entry, make_entries
from scorpion_agents.benchmark.report.formats import Report
from scorpion_agents.benchmark.report.names import Labels
from scorpion_agents.benchmark.report.sources import Source, Sources, load_sources
from scorpion_agents.tables import Table, caveat_lines, counted, fault_lines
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
    gap: bool = False,
    first: int | None = None,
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
        gap: Whether to add the `optimality_gap` of each agent and each method. This needs a small deck.
            Results on larger decks are left out with a note, unless there are no others.
        first: With `gap`, how many of each task's winnable deals to grade. The default is all of them.
        seed: With `risk`, the seed for sampling layouts. The default is 0.
        threads: The number of threads for the solver, and of processes for `gap`.
        on_progress: Called as `on_progress(title, done, total, remark)` during `risk`, `regret` and `gap`.

    Returns:
        The report, which can be printed, drawn or saved.

    Raises:
        InputError: If a source is missing, unfinished or fails verification, if `baseline` or a label
            matches no name, if an argument would have no effect, or if `gap` is asked of a duel's games.
        UndecidedError: With `gap`, if a position is too large to solve exactly.
    """
    if not risk and (samples is not None or seed is not None):
        raise InputError("samples and seed only apply to the estimate by risk, so set risk too")
    if not regret and unseen is not None:
        raise InputError("unseen only applies to the regret in the endgames, so set regret too")
    if not gap and first is not None:
        raise InputError("first only applies to the optimality gap, so set gap too")
    first = None if first is None else whole_number("first", first, 1)
    samples = whole_number("samples", SAMPLES if samples is None else samples, 1, 10_000)
    seed = whole_number("a seed", 0 if seed is None else seed, 0)
    threads = whole_number("threads", threads, 1, 256)
    renaming, found = Labels({} if labels is None else labels), load_sources(sources)
    if (risk or regret or gap) and not found.results:
        raise InputError("risk, regret and gap are computed from stored games, and these sources have none")

    entries, notes = make_entries(found.results, renaming)
    if risk or regret or gap:
        notes += risks.ungraded_notes(entries)
    if risk:
        notes.append(f"Risks are from up to {counted(samples, 'winnable layout')} per move (seed {seed}).")
        entries = [risks.with_risks(entry, samples, seed, threads, on_progress, notes) for entry in entries]
    by_task = methods.group_by_task(entries)
    entries = [entry for task in by_task for entry in task]
    tasks = [methods.find_methods(task, renaming, notes) for task in by_task]
    learners = {name for protocol in found.protocols for name in protocol.config.named_learners}
    scores = methods.task_scores(tasks, learners, renaming)
    by_cell = [curves.relabelled(panel, renaming) for panel in curves.cell_curves(found.protocols)]
    by_frame = [curves.relabelled(one, renaming) for one in run_curves.panels(found.runs, found.protocols)]
    by_cost = [curves.cost_curves(task, renaming) for task in tasks]
    renaming.check_used()

    rankings, frame_tables = list(map(methods.score_table, tasks)), list(map(curves.curve_table, by_frame))
    # These records are what JSON and CSV give, because the printed tables leave some runs and pairs out.
    pair_tables, records = comparisons.differences(tasks, entries, baseline, renaming, notes)
    records["leaderboard"] = [entry.summary for entry in entries]
    records["seeds"] = [methods.seed_record(method) for task in tasks for method in task if method.is_pooled]
    records["method_scores"] = [row for table in rankings for row in table.records if "method" in row]
    # The validations of a protocol's runs are drawn and exported, but would swamp its printed tables.
    is_about_runs = not all(any(one.folder in run.parents for one in found.protocols) for run in found.runs)
    if not is_about_runs:
        records["run_curves"], frame_tables = [row for table in frame_tables for row in table.records], []
    printed = [
        # A protocol's table of cells already gives its methods' scores, except for those by risk.
        *(methods.score_table(task) for task in tasks if risk or not _is_in_cells(task, found)),
        *map(curves.curve_table, by_cell),
        *frame_tables,
        *pair_tables,
        *risks.gap_tables(tasks if gap else [], first, threads, on_progress, notes),
        details.bound_table(found.bounds),
        risks.stage_table(entries),
        risks.regret_table(entries if regret else [], UNSEEN if unseen is None else unseen, on_progress),
        details.loss_table(entries, threads),
        details.run_table(entries),
    ]
    # The first panel gives the default figure, which should show the user's own work.
    has_own_cells = not all(protocol.is_reference for protocol in found.protocols)
    drawn = [*by_frame, *by_cell] if is_about_runs and not has_own_cells else [*by_cell, *by_frame]
    return Report(
        [table for table in printed if table.cells],
        list(map(printable, [*_entry_notes(entries), *notes])),
        tuple(Table(name, "", [], [], rows) for name, rows in records.items()),
        tuple(panel for panel in [*drawn, *by_cost] if panel.curves),
        tuple(rankings),
        scores,
    )


def _is_in_cells(task: list[Entry], found: Sources) -> bool:
    """Return whether the protocols' records already hold the score of every method of a task."""
    records = [record for protocol in found.protocols for record in protocol.records]
    cells = {(record["agent"], *sorted(record["shares"])) for record in records}
    return all((method.stem.partition("/")[0], *sorted(method.shares)) in cells for method in task)


def _entry_notes(entries: list[Entry]) -> list[str]:
    wins = sum(entry.results.wins for entry in entries)
    notes = [f"All claimed wins, {wins:,} in all, were verified by replaying their moves."] if entries else []
    for entry in entries:
        summary = entry.summary | {"agent": entry.short}
        notes += [*fault_lines(summary), *caveat_lines(summary)]
    return notes
