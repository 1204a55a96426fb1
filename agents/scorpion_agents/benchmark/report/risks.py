"""A report's estimates by risk: each agent's score, paired differences, and where the points are lost."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from scorpion_agents._util.progress import OnProgress
from scorpion_agents.analysis.risk import DealRisks, blend
from scorpion_agents.benchmark.report.entries import Entry
from scorpion_agents.benchmark.statistics import sequential
from scorpion_agents.benchmark.statistics.intervals import bounded_interval
from scorpion_agents.tables import Table, label, points_span
from scorpion_env import UndecidedError
from scorpion_env.kernels import Array

_FEW_UNSEEN = 7  # Moves with at most this many unseen cards share one column.
_SCORE_LIMIT = 2  # The sequential interval needs bounded scores, and a sum of risks can exceed 1.


def has_risk(summary: dict[str, Any]) -> bool:
    """Return whether risk and regret apply: the winnable deals are known, and no hidden card is seen."""
    return summary["share_of_winnable"] is not None and not summary["sees_hidden_cards"]


def withheld_notes(entries: list[Entry]) -> list[str]:
    """Return a sentence for each entry to which risk and regret do not apply."""
    notes = []
    for entry in entries:
        if not has_risk(entry.summary):
            sees = entry.summary["sees_hidden_cards"]
            reason = "it sees hidden cards" if sees else "its deals are undecided or cannot be won"
            notes.append(f"{entry.short} has no estimate by risk and no regret, because {reason}.")
    return notes


def add_risks(
    entries: list[Entry], samples: int, seed: int, threads: int, on_progress: OnProgress
) -> tuple[list[Entry], list[str]]:
    """Return the entries with their estimates by risk, and a note for each that is undecided."""
    scored, notes = [], []
    for entry in entries:
        risks = None
        try:
            if has_risk(entry.summary):
                risks = entry.results._risks(samples, seed, threads, on_progress)
        except UndecidedError as error:
            notes.append(f"{entry.short} has no estimate by risk: {error}.")
        scored.append(entry._replace(summary=entry.summary | _estimate(risks, entry.is_duel), risks=risks))
    return scored, notes


def _estimate(risks: DealRisks | None, is_duel: bool) -> dict[str, Any]:
    if risks is None:
        return {"share_by_risk": None, "risk_ci95": None, "risk_variance": None}
    scores = 1 - risks.total[~np.isnan(risks.total)]
    mean, interval = _mean_interval(scores, 0, is_duel)
    return {
        "share_by_risk": mean,
        "risk_ci95": interval and list(interval),
        "risk_variance": float(scores.var(ddof=1)) if len(scores) > 1 else None,
    }


def _mean_interval(scores: Array, lowest: float, is_duel: bool) -> tuple[float, tuple[float, float] | None]:
    """Return the mean of the scores and its 95% interval, both clipped to `[lowest, 1]`."""
    mean, interval = bounded_interval(scores, lowest, 1)
    if is_duel:
        low, high = sequential.interval_of(scores, -_SCORE_LIMIT, _SCORE_LIMIT)
        return mean, (max(low, lowest), min(high, 1))
    return mean, interval


def pair_table(pairs: Iterable[tuple[Entry, Entry]]) -> Table:
    records, cells = [], []
    for first, second in pairs:
        if first.risks is None or second.risks is None:
            continue
        _, ones, others = np.intersect1d(first.results.deals, second.results.deals, return_indices=True)
        gaps = second.risks.total[others] - first.risks.total[ones]
        by_wins = first.results.won[ones].astype(np.int64) - second.results.won[others]
        gaps, by_wins = gaps[~np.isnan(gaps)], by_wins[~np.isnan(gaps)]
        is_duel = first.is_duel or second.is_duel
        mean, interval = _mean_interval(gaps, -1, is_duel) if len(gaps) else (0, None)
        if interval is not None:
            names = {"first": label(first.summary), "second": label(second.summary)}
            mixed, mixed_interval = _mean_interval(blend(by_wins, gaps), -1, is_duel)
            figures = {"difference": mean, "ci95": interval, "blend": mixed, "blend_ci95": mixed_interval}
            records.append(names | {"deals": len(gaps)} | figures)
            by_risk = [f"{100 * mean:+.2f}", points_span(interval)]
            blended = [f"{100 * mixed:+.2f}", points_span(mixed_interval or interval)]
            cells.append([first.name, second.name, f"{len(gaps):,}", *by_risk, *blended])
    headings = ["first", "second", "deals", "points", "95% CI", "blend", "95% CI"]
    note = (
        "First minus second, in percentage points of the winnable deals that both played. The blend is a "
        "quarter of the difference by wins plus three quarters of the difference by risk. The intervals are "
        "Student's t, or sequential for games from a duel."
    )
    return Table("risk_pairs", "Paired differences by risk", headings, cells, records, note, 2)


def stage_table(entries: list[Entry]) -> Table:
    scored = [(entry, entry.risks) for entry in entries if entry.risks is not None]
    most = max((int(count) for _, risks in scored for count in np.flatnonzero(risks.by_unseen)), default=0)
    counts = range(max(most, _FEW_UNSEEN), _FEW_UNSEEN, -1)
    headings = [*map(str, counts), f"0-{_FEW_UNSEEN}"]
    records, cells = [], []
    for entry, (total, by_unseen) in scored:
        points = 100 * by_unseen / entry.summary["winnable"]
        stages = [*points[list(counts)].tolist(), float(points[: _FEW_UNSEEN + 1].sum())]
        unfinished = round(max(0.0, 100 * float(np.nanmean(total)) - sum(stages)), 9)
        by_stage = {f"unseen {heading}": value for heading, value in zip(headings, stages, strict=True)}
        records.append({"agent": label(entry.summary), **by_stage, "unfinished": unfinished})
        cells.append([entry.name, *(f"{value:.1f}" for value in [*stages, unfinished])])
    sizes = [f"{entry.summary['winnable']:,}" for entry, _ in scored]
    size = sizes[0] if len(set(sizes)) == 1 else f"{'; '.join(sizes)}, row by row"
    note = (
        f"Percentage points of the winnable deals ({size}), by the number of cards that were unseen when the "
        "risk was taken. An unfinished game was stopped by a fault while it could still be won."
    )
    title = "Where each agent loses its points"
    return Table("risk_stages", title, ["agent", *headings, "unfinished"], cells, records, note)
