"""Summaries of results as tables and sentences, ready to be written in any format."""

import math
from collections.abc import Sequence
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
OF_ALL, OF_WINNABLE = ("win_rate", "ci95", "deals"), ("share_of_winnable", "share_ci95", "winnable")
POOLED_INTERVALS = "Intervals are over both training seeds and deals, or over the deals alone for one run."


class Table(NamedTuple):
    """A table whose `cells` are formatted for reading, and whose `records` hold the results as numbers."""

    name: str
    title: str
    headings: list[str]
    cells: list[list[str]]
    records: list[dict[str, Any]]
    note: str = ""
    text_columns: int = 1  # The leading columns hold text, and the others hold numbers.

    def without_empty_columns(self) -> "Table":
        """Return the table without the columns of numbers that have "-" in every row."""
        columns = enumerate(zip(self.headings, *self.cells, strict=True))
        kept = [column for index, column in columns if index < self.text_columns or set(column[1:]) != {"-"}]
        headings, *cells = map(list, zip(*kept, strict=True))
        return self._replace(headings=headings, cells=cells)


def label(summary: dict[str, Any]) -> str:
    """Return the agent's name, marked if it sees hidden cards."""
    return str(summary["agent"]) + (" (sees hidden cards)" if summary["sees_hidden_cards"] else "")


def score_keys(summary: dict[str, Any]) -> tuple[str, str, str]:
    """Return the keys of a summary's main score, of its interval and of its number of deals.

    The main score is the share of the winnable deals or, if those are not known, of all the deals.
    """
    return OF_ALL if summary["share_of_winnable"] is None else OF_WINNABLE


def span(ends: Sequence[float], digits: int = 2) -> str:
    """Format the interval of a share in percent."""
    dash = " to " if ends[0] < 0 else "-"
    return f"{100 * ends[0]:.{digits}f}{dash}{100 * ends[1]:.{digits}f}%"


def difference(value: float, interval: Sequence[float]) -> list[str]:
    """Return the two cells that show a difference and its interval, in percentage points."""
    return [f"{100 * value:+.2f}", f"{100 * interval[0]:+.2f} to {100 * interval[1]:+.2f}"]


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
    """Format a time in seconds, milliseconds or microseconds."""
    if seconds is None:
        return "-"
    scale, unit = (1, "s") if seconds >= 0.1 else (1e3, "ms") if seconds >= 1e-4 else (1e6, "µs")
    return f"{seconds * scale:.2g} {unit}" if seconds * scale < 10 else f"{seconds * scale:.0f} {unit}"


def share(value: float | None, interval: Sequence[float] | None, digits: int = 1) -> list[str]:
    """Return the two cells that show a share and its interval."""
    if value is None or interval is None:
        return ["-", "-"]
    return [f"{value:.{digits}%}", span(interval, digits)]


def repeat_numbers(items: Sequence[object]) -> list[str]:
    """Return the suffixes " #1", " #2" and so on for items that are equal, and "" for a unique item."""
    return [
        f" #{items[: index + 1].count(item)}" if items.count(item) > 1 else ""
        for index, item in enumerate(items)
    ]


def leaderboard(summaries: list[dict[str, Any]]) -> Table:
    """Return a row for each summary, in the order given. All must have the same deals and rules.

    A method's summary also has the keys `runs`, `training_seeds` and `play_seeds`.
    """
    first, is_pooled = summaries[0], any(summary.get("runs", 1) > 1 for summary in summaries)
    # If every deal is winnable, the win rate would only repeat the share of the winnable deals.
    repeats_share = first["share_of_winnable"] is not None and first["winnable"] == first["deals"]
    cells = [
        [
            label(summary),
            _seeds_text(summary["training_seeds"]) if is_pooled else f"{summary['wins']:,}",
            *share(None if repeats_share else summary["win_rate"], summary["ci95"], 2),
            *share(summary["share_of_winnable"], summary["share_ci95"]),
            *share(summary.get("share_by_risk"), summary.get("risk_ci95")),
            duration(summary["cpu_seconds_a_winnable_deal"]),
        ]
        for summary in summaries
    ]
    headings = ["method", "training seeds"] if is_pooled else ["agent", "wins"]
    headings += ["win rate", "95% CI", "of winnable", "95% CI", "by risk", "95% CI", "CPU/deal"]
    intervals = f"Means over training seeds. {POOLED_INTERVALS}" if is_pooled else "Wilson intervals."
    if first["duel"]:
        intervals = "Sequential intervals, which allow for the duel's early stop."
    seeds = sorted({seed for summary in summaries for seed in summary.get("play_seeds", [summary["seed"]])})
    notes = [intervals, f"Play {'seed' if len(seeds) == 1 else 'seeds'} {_seeds_text(seeds)}."]
    notes.append("CPU time is the mean over the winnable deals.")
    if any(summary.get("risk_ci95") for summary in summaries):
        notes.append("The share by risk is estimated from each move's probability of losing the game.")
    if first["unknown"]:
        notes.append("Some deals are undecided, so the share of the winnable ones is not known.")
    table = Table("leaderboard", deals_title(first), headings, cells, summaries, " ".join(notes))
    return table.without_empty_columns()


def _seeds_text(seeds: list[Any]) -> str:
    if len(seeds) > 2 and isinstance(seeds[0], int) and seeds == list(range(seeds[0], seeds[0] + len(seeds))):
        return f"{seeds[0]}-{seeds[-1]}"
    return ", ".join(map(str, seeds)) or "-"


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
    headings = ["agent", "best move", "95% CI", "regret", "95% CI", "CPU/move"]
    return Table("endgames", title, headings, cells, scores, note)


def deals_title(summary: dict[str, Any]) -> str:
    deals = counted(summary["deals"], "fresh deal" if summary["fresh_deals"] else "deal")
    suite = f" from the start of {summary['suite']}" if summary["suite"] else ""
    winnable = "all" if summary["winnable"] == summary["deals"] else f"{summary['winnable']:,}"
    undecided = f" and {summary['unknown']:,} undecided" if summary["unknown"] else ""
    return f"{deals} of {summary['rules']}{suite}, {winnable} winnable{undecided}"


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
    if "training_config" in summary["settings"] and (init := summary["settings"].get("init")):
        caveats.append(f"started from weights that had already trained for {init['frames']:,} frames")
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
