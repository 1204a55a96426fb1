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


class Table(NamedTuple):
    """`cells` are for people to read, and `records` hold the same rows as plain numbers."""

    name: str
    title: str
    headings: list[str]
    cells: list[list[str]]
    records: list[dict[str, Any]]
    note: str = ""
    text_columns: int = 1  # these come first, and figures after them


def label(summary: dict[str, Any]) -> str:
    return str(summary["agent"]) + (" (sees hidden cards)" if summary["sees_hidden_cards"] else "")


def span(ends: Sequence[float], digits: int = 2) -> str:
    dash = " to " if ends[0] < 0 else "-"
    return f"{100 * ends[0]:.{digits}f}{dash}{100 * ends[1]:.{digits}f}%"


def upper_limit(share: float) -> str:
    """A limit is never rounded down."""
    return f"{math.ceil(round(1000 * share, 6)) / 10:.1f}%"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    scale, unit = (1, "s") if seconds >= 0.1 else (1e3, "ms") if seconds >= 1e-4 else (1e6, "us")
    return f"{seconds * scale:.2g} {unit}" if seconds * scale < 10 else f"{seconds * scale:.0f} {unit}"


def share(value: float | None, interval: Sequence[float] | None) -> list[str]:
    return ["-", "-"] if value is None or interval is None else [f"{value:.1%}", span(interval, 1)]


def leaderboard(summaries: list[dict[str, Any]]) -> Table:
    """The summaries, which are of the same deals under the same rules, in the order given."""
    first = summaries[0]
    title = f"{first['deals']:,} {'fresh ' * first['fresh_deals']}deals of {first['rules']}"
    title += f", {first['winnable']:,} winnable" + f" and {first['unknown']:,} undecided" * bool(
        first["unknown"]
    )
    has_risk = "share_by_risk" in first
    cells = [
        [
            label(summary),
            f"{summary['wins']:,}",
            f"{summary['win_rate']:.2%}",
            span(summary["ci95"]),
            *share(summary["share_of_winnable"], summary["share_ci95"]),
            *(share(summary["share_by_risk"], summary["risk_ci95"]) if has_risk else ()),
            duration(summary["cpu_seconds_a_winnable_deal"]),
        ]
        for summary in summaries
    ]
    headings = ["agent", "wins", "win rate", "95% CI", "of winnable", "95% CI"]
    headings += ["by risk", "95% CI"] * has_risk + ["CPU/deal"]
    note = "Wilson intervals. CPU is the mean over the winnable deals."
    note += " 'By risk' estimates the same share from the risk of each move, with a t interval." * has_risk
    return Table("leaderboard", title, headings, cells, summaries, note)


def fault_lines(summary: dict[str, Any]) -> list[str]:
    """A sentence for each way in which the agent misbehaved."""
    agent, lines = summary["agent"], []
    for fault, found in summary["faults"].items():
        if fault == "failed_batch":
            what = f"{found['count']:,} times, and was asked again in halves; no deal was lost to that"
            lines.append(f"{agent} {FAULTS[fault]} {what}")
            continue
        lines.append(
            f"{agent} {FAULTS[fault]} in {found['count']:,} of {summary['deals']:,} deals, which count as "
            f"lost; the first was deal {found['first_deal']}"
            + (f" ({found['note']})" if found["note"] else "")
        )
        if fault == "step_limit" and not summary["settings"].get("avoid_repeats"):
            lines[-1] += (
                ". It is probably going round in circles: avoid_repeats(policy), or ',avoid_repeats=true' "
                "after module:attribute, gives it the built-in agents' loop guard"
            )
    if summary["retried_calls"]:
        failed, retried = summary["failed_calls"], summary["retried_calls"]
        lines.append(f"{agent} had {failed:,} failed calls, of which {retried:,} were retried")
    return lines


def caveat_lines(summary: dict[str, Any]) -> list[str]:
    """A sentence for each thing that a reader of the figures should know."""
    caveats = {
        "played with the loop guard of avoid_repeats": summary["settings"].get("avoid_repeats"),
        "was resumed without the check that it still plays as stored": summary["resumed_unchecked"],
    }
    return [f"{summary['agent']} {caveat}" for caveat, applies in caveats.items() if applies]
