"""A report's estimates that come from grading stored moves: risk, endgame regret and the optimality gap."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from scorpion_agents._util.progress import OnProgress
from scorpion_agents.analysis.risk import blend
from scorpion_agents.benchmark.gap import grade
from scorpion_agents.benchmark.regret import endgame_regret
from scorpion_agents.benchmark.report.entries import Entry
from scorpion_agents.benchmark.report.methods import pooled_mean
from scorpion_agents.benchmark.statistics import sequential
from scorpion_agents.benchmark.statistics.intervals import bounded_interval
from scorpion_agents.policies.optimal import is_solvable
from scorpion_agents.tables import POOLED_INTERVALS, Table, deals_title, difference
from scorpion_env import UndecidedError
from scorpion_env.kernels import Array

_FEW_UNSEEN = 7  # On the full deck, moves with at most this many unseen cards share one column.
_SCORE_LIMIT = 2  # The sequential interval needs bounded scores, and a sum of risks can exceed 1.


def _why_not_graded(entry: Entry) -> str:
    """Return the reason why an entry's moves cannot be graded, or an empty string if they can."""
    if entry.summary["sees_hidden_cards"]:
        return "it sees hidden cards"
    return "its deals are undecided or cannot be won" if entry.summary["share_of_winnable"] is None else ""


def ungraded_notes(entries: list[Entry]) -> list[str]:
    """Return a sentence for each entry whose moves cannot be graded."""
    return [
        f"{entry.short} has no estimate by risk, regret or gap, because {reason}."
        for entry in entries
        if (reason := _why_not_graded(entry))
    ]


def with_risks(
    entry: Entry, samples: int, seed: int, threads: int, on_progress: OnProgress, notes: list[str]
) -> Entry:
    """Return the entry with its estimate by risk. An undecided layout adds a sentence to `notes` instead."""
    estimate: dict[str, Any] = dict.fromkeys(["share_by_risk", "risk_ci95", "risk_variance"])
    try:
        risks = None if _why_not_graded(entry) else entry.results._risks(samples, seed, threads, on_progress)
    except UndecidedError as error:
        notes.append(f"{entry.short} has no estimate by risk: {error}.")
        risks = None
    if risks is not None:
        scores = 1 - risks.total[~np.isnan(risks.total)]
        estimate["share_by_risk"], interval = _mean_interval(scores, 0, entry.is_duel)
        estimate["risk_ci95"] = interval and list(interval)
        estimate["risk_variance"] = float(scores.var(ddof=1)) if len(scores) > 1 else None
    return entry._replace(summary=entry.summary | estimate, risks=risks)


def _mean_interval(scores: Array, lowest: float, is_duel: bool) -> tuple[float, tuple[float, float] | None]:
    """Return the mean of the scores and its 95% interval, both clipped to `[lowest, 1]`."""
    mean, interval = bounded_interval(scores, lowest, 1)
    if is_duel:
        low, high = sequential.interval_of(scores, -_SCORE_LIMIT, _SCORE_LIMIT)
        return mean, (max(low, lowest), min(high, 1))
    return mean, interval


def pair_table(pairs: Iterable[tuple[Entry, Entry]]) -> Table:
    """Return the paired differences by risk, for the pairs in which both entries have risks."""
    records, cells = [], []
    for first, second in pairs:
        if first.risks is None or second.risks is None:
            continue
        _, ones, others = np.intersect1d(first.results.deals, second.results.deals, return_indices=True)
        by_risk = second.risks.total[others] - first.risks.total[ones]
        by_wins = first.results.won[ones].astype(np.int64) - second.results.won[others]
        by_risk, by_wins = by_risk[~np.isnan(by_risk)], by_wins[~np.isnan(by_risk)]
        if len(by_risk) < 2:
            continue
        is_duel = first.is_duel or second.is_duel
        record: dict[str, Any] = {"first": first.full_name, "second": second.full_name, "deals": len(by_risk)}
        record["difference"], record["ci95"] = _mean_interval(by_risk, -1, is_duel)
        record["blend"], record["blend_ci95"] = _mean_interval(blend(by_wins, by_risk), -1, is_duel)
        records.append(record)
        figures = difference(record["difference"], record["ci95"])
        figures += difference(record["blend"], record["blend_ci95"])
        cells.append([first.name, second.name, f"{len(by_risk):,}", *figures])
    headings = ["first", "second", "deals", "points", "95% CI", "blend", "95% CI"]
    note = (
        "First minus second, in percentage points of the winnable deals that both played. The blend is a "
        "quarter of the difference by wins plus three quarters of the difference by risk. The intervals are "
        "Student's t, or sequential for games from a duel."
    )
    return Table("risk_pairs", "Paired differences by risk", headings, cells, records, note, 2)


def stage_table(entries: list[Entry]) -> Table:
    """Return each entry's risk, split by the number of cards that were unseen when it was taken."""
    scored = [(entry, entry.risks) for entry in entries if entry.risks is not None]
    most = max((int(count) for _, risks in scored for count in np.flatnonzero(risks.by_unseen)), default=0)
    few = _FEW_UNSEEN if all(entry.results.rules.is_full_size for entry, _ in scored) else 1
    counts = range(max(most, few), few, -1)
    headings = [*map(str, counts), f"0-{few}"]
    records, cells = [], []
    for entry, (total, by_unseen) in scored:
        points = 100 * by_unseen / entry.summary["winnable"]
        stages = [*points[list(counts)].tolist(), float(points[: few + 1].sum())]
        unfinished = round(max(0.0, 100 * float(np.nanmean(total)) - sum(stages)), 9)
        by_stage = {f"unseen {heading}": value for heading, value in zip(headings, stages, strict=True)}
        records.append({"agent": entry.full_name, **by_stage, "unfinished": unfinished})
        cells.append([entry.name, *(f"{value:.1f}" for value in [*stages, unfinished])])
    sizes = [f"{entry.summary['winnable']:,}" for entry, _ in scored]
    size = sizes[0] if len(set(sizes)) == 1 else f"{'; '.join(sizes)}, row by row"
    note = (
        f"Percentage points of the winnable deals ({size}), by the number of cards that were unseen when the "
        "risk was taken. An unfinished game was stopped by a fault while it could still be won."
    )
    title = "Where each agent loses its points"
    return Table("risk_stages", title, ["agent", *headings, "unfinished"], cells, records, note)


def regret_table(entries: list[Entry], unseen: int, on_progress: OnProgress) -> Table:
    """Return the `endgame_regret` of each entry whose moves can be graded."""
    records, cells = [], []
    for entry in entries:
        if _why_not_graded(entry):
            continue
        regret = endgame_regret(entry.results, unseen=unseen, on_progress=on_progress)
        figures = {name: value for name, value in vars(regret).items() if name != "by_deal"}
        records.append(figures | {"agent": entry.full_name})
        counts = (f"{count:,}" for count in (regret.deals, regret.reached, regret.inexact))
        cells.append([entry.name, *map(_points_range, [(regret.lower, regret.upper), regret.ci95]), *counts])
    note = (
        "Percentage points of the winnable deals that the best honest play would add, if it took over once "
        f"at most {unseen} cards are unseen. An endgame counts if the game could still be won there. The "
        "intervals treat the number of deals as fixed."
    )
    headings = ["agent", "points", "95% CI", "winnable deals", "endgames", "not exact"]
    return Table("regrets", "Regret in the endgames", headings, cells, records, note)


def gap_tables(
    tasks: list[list[Entry]], first: int | None, workers: int, on_progress: OnProgress, notes: list[str]
) -> list[Table]:
    """Return each task's gaps. Decks that are too large add a sentence to `notes`, unless all are."""
    all_rules = list(dict.fromkeys(task[0].results.rules for task in tasks))
    graded = list(filter(is_solvable, all_rules)) or all_rules
    for rules in all_rules:
        if rules not in graded:
            notes.append(f"There is no gap on {rules}, because its openings are too large to solve exactly.")
    small = [task for task in tasks if task[0].results.rules in graded]
    return [_gap_table(task, first, workers, on_progress) for task in small]


def _gap_table(task: list[Entry], first: int | None, workers: int, on_progress: OnProgress) -> Table:
    """Return the optimality gap of each method of one task. A pooled method is followed by its runs."""
    methods = [method for method in task if not _why_not_graded(method)]
    results = [run.results for method in methods for run in method.runs]
    only = set(task[0].winnable_deals[:first].tolist())
    gaps = iter(grade(results, only=only, workers=workers, on_progress=on_progress).gaps if results else ())
    records, cells = [], []
    for method in methods:
        of_runs = [next(gaps) for _ in method.runs]
        rows = [(method, of_runs[0].gap, of_runs[0].ci95)]
        if method.is_pooled:
            rows = [(method, *pooled_mean(method.runs, [gap.by_deal for gap in of_runs]))]
            rows += [(run, gap.gap, gap.ci95) for run, gap in zip(method.runs, of_runs, strict=True)]
        for entry, mean, interval in rows:
            runs, deals = len(entry.runs) or 1, of_runs[0].deals
            record = {"agent": entry.full_name, "runs": runs, "rules": entry.summary["rules"], "deals": deals}
            records.append(record | {"gap": mean, "ci95": interval})
            cells.append([entry.name, str(runs), f"{deals:,}", f"{100 * mean:.2f}", _points_range(interval)])
    note = (
        "Percentage points of the winnable deals that the best policy that sees no hidden card would add. "
        f"The gap is summed from the exact cost of every move. {POOLED_INTERVALS}"
    )
    part = f"the first {len(only):,} winnable of " if len(only) < len(task[0].winnable_deals) else ""
    title = f"Optimality gap on {part}{deals_title(task[0].summary)}"
    return Table("gaps", title, ["agent", "runs", "winnable deals", "gap", "95% CI"], cells, records, note)


def _points_range(ends: Sequence[float] | None) -> str:
    """Format a range in percentage points. Two ends that look the same are shown once."""
    return " to ".join(dict.fromkeys(f"{100 * end:.2f}" for end in ends)) if ends else "-"
