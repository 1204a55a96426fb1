"""Summaries of results as tables and sentences, ready to be written in any format."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

FAULTS = {
    "step_limit": "hit the step limit",
    "illegal": "played an illegal move",
    "error": "raised an error",
    "failed_batch": "failed on a batch",
}
PICTURE_FORMATS = ("pdf", "svg", "png")
REPORT_FORMATS = {".md": "markdown", ".csv": "csv", ".html": "html", ".tex": "latex"}
REPORT_FORMATS |= {f".{name}": name for name in PICTURE_FORMATS}
# Each kind of figure, with the sources that it needs. The first kind that a report can draw is its default.
FIGURE_KINDS = {
    "cells": "a protocol's scores",
    "curves": "training runs",
    "bars": "stored games",
    "cost": "stored games with CPU times",
}


class Table(NamedTuple):
    """A table whose `cells` are formatted for reading, and whose `records` hold the results as numbers."""

    name: str
    title: str
    headings: list[str]
    cells: list[list[str]]
    records: list[dict[str, Any]]
    note: str = ""
    text_columns: int = 1  # The leading columns hold text, and the others hold numbers.


def label(summary: dict[str, Any]) -> str:
    """Return the agent's name, marked if it sees hidden cards."""
    return str(summary["agent"]) + (" (sees hidden cards)" if summary["sees_hidden_cards"] else "")


def span(ends: Sequence[float], digits: int = 2) -> str:
    dash = " to " if ends[0] < 0 else "-"
    return f"{100 * ends[0]:.{digits}f}{dash}{100 * ends[1]:.{digits}f}%"


def points_span(ends: Sequence[float]) -> str:
    """Format the interval of a difference in percentage points."""
    return f"{100 * ends[0]:+.2f} to {100 * ends[1]:+.2f}"


def p_text(p_value: float | None) -> str:
    if p_value is None:
        return "-"
    return f"{p_value:.2g}" if p_value >= 1e-9 else "< 1e-9"


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def upper_limit(share: float) -> str:
    """Format an upper limit as a percentage, rounding up so that it stays a limit."""
    return f"{math.ceil(round(1000 * share, 6)) / 10:.1f}%"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    scale, unit = (1, "s") if seconds >= 0.1 else (1e3, "ms") if seconds >= 1e-4 else (1e6, "µs")
    return f"{seconds * scale:.2g} {unit}" if seconds * scale < 10 else f"{seconds * scale:.0f} {unit}"


def share(value: float | None, interval: Sequence[float] | None) -> list[str]:
    return ["-", "-"] if value is None or interval is None else [f"{value:.1%}", span(interval, 1)]


def leaderboard(summaries: list[dict[str, Any]]) -> Table:
    """Return a row for each summary, in the order given. All must have the same deals and rules."""
    first = summaries[0]
    headings, cells = ["agent", "wins"], [[label(summary), f"{summary['wins']:,}"] for summary in summaries]

    def add_columns(heading: str, values: Iterable[list[str]]) -> None:
        headings.extend([heading, "95% CI"])
        for row, value in zip(cells, values, strict=True):
            row.extend(value)

    # If every deal is winnable, the win rate would only repeat the share.
    if first["winnable"] < first["deals"] or first["share_of_winnable"] is None:
        add_columns("win rate", ([f"{one['win_rate']:.2%}", span(one["ci95"])] for one in summaries))
    if first["share_of_winnable"] is not None:
        add_columns("of winnable", (share(one["share_of_winnable"], one["share_ci95"]) for one in summaries))
    notes = [play_seeds(summaries), "Wilson intervals. CPU time is the mean over the winnable deals."]
    if "share_by_risk" in first:
        add_columns("by risk", (share(one["share_by_risk"], one["risk_ci95"]) for one in summaries))
        notes.append("'By risk' estimates the same share from the risk of each move.")
    if first["unknown"]:
        notes.append("Some deals are undecided, so the share of the winnable ones is not known.")
    for row, summary in zip(cells, summaries, strict=True):
        row.append(duration(summary["cpu_seconds_a_winnable_deal"]))
    return Table(
        "leaderboard", deals_title(first), [*headings, "CPU/deal"], cells, summaries, " ".join(notes)
    )


def play_seeds(summaries: list[dict[str, Any]]) -> str:
    """Return a sentence that gives the seeds of the agents' random choices during play."""
    seeds = sorted({summary["seed"] for summary in summaries})
    return f"Play {'seed' if len(seeds) == 1 else 'seeds'} {', '.join(map(str, seeds))}."


def endgame_table(scores: list[dict[str, Any]]) -> Table:
    """Return the table of results from `score_endgames`, which must all be for the same positions."""
    cells = [
        [
            label(score),
            *share(score["best_move_rate"], score["best_move_ci95"]),
            f"{100 * score['regret']:.2f}",
            span(score["regret_ci95"]).removesuffix("%"),
            duration(score["cpu_seconds"] / score["positions"]),
        ]
        for score in scores
    ]
    title = f"{counted(scores[0]['positions'], 'endgame')} from the start of {scores[0]['suite']}"
    note = "Regret is the mean win probability lost by a move, in percentage points."
    return Table(
        "endgames",
        title,
        ["agent", "best move", "95% CI", "regret", "95% CI", "CPU/move"],
        cells,
        scores,
        note,
    )


def deals_title(summary: dict[str, Any]) -> str:
    deals = counted(summary["deals"], "fresh deal" if summary["fresh_deals"] else "deal")
    suite = f" from the start of {summary['suite']}" if summary["suite"] else ""
    undecided = f" and {summary['unknown']:,} undecided" if summary["unknown"] else ""
    return f"{deals} of {summary['rules']}{suite}, {summary['winnable']:,} winnable{undecided}"


def fault_lines(summary: dict[str, Any]) -> list[str]:
    """Return a sentence for each kind of fault that the agent made."""
    agent, lines = summary["agent"], []
    for fault, found in summary["faults"].items():
        if fault == "failed_batch":
            times = counted(found["count"], "time")
            lines.append(f"{agent} {FAULTS[fault]} {times}, and was asked again in halves; no deal was lost")
            continue
        verb = "counts" if found["count"] == 1 else "count"
        lines.append(
            f"{agent} {FAULTS[fault]} in {found['count']:,} of {counted(summary['deals'], 'deal')}, "
            f"which {verb} as lost; the first was deal {found['first_deal']}"
            + (f" ({found['note']})" if found["note"] else "")
        )
        if fault == "error":
            lines[-1] += ". A resumed run plays such deals again"
        if fault == "step_limit" and not summary["settings"].get("avoid_repeats"):
            lines[-1] += (
                ". The policy is probably repeating moves. To add the loop guard, use avoid_repeats(policy), "
                "or write ',avoid_repeats=true' after module:attribute"
            )
    if retried := summary["retried_calls"]:
        failed = counted(summary["failed_calls"], "failed call")
        lines.append(
            f"{agent} had {failed}, of which {retried:,} {'was' if retried == 1 else 'were'} retried"
        )
    return lines


def caveat_lines(summary: dict[str, Any]) -> list[str]:
    """Return a sentence for each caveat that applies to the agent's scores."""
    caveats = []
    if summary["settings"].get("avoid_repeats"):
        caveats.append("played with the loop guard of avoid_repeats")
    if summary["resumed_unchecked"]:
        caveats.append("was resumed without the check that it still plays as stored")
    if summary["undecided_left_out"]:
        caveats.append("was given no undecided deals, so its share of the winnable ones is not known")
    if summary["unfinished"]:
        played, planned = summary["unfinished"]
        caveats.append(
            f"is an unfinished run, at frame {played:,} of {planned:,}, so it is not pooled with other seeds"
        )
    return [f"{summary['agent']} {caveat}" for caveat in caveats]
