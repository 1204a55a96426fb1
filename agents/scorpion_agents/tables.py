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


def points_span(ends: Sequence[float]) -> str:
    """An interval of a difference, in percentage points."""
    return f"{100 * ends[0]:+.2f} to {100 * ends[1]:+.2f}"


def p_text(p_value: float | None) -> str:
    if p_value is None:
        return "-"
    return f"{p_value:.2g}" if p_value >= 1e-9 else "< 1e-9"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def upper_limit(share: float) -> str:
    """A limit is never rounded down."""
    return f"{math.ceil(round(1000 * share, 6)) / 10:.1f}%"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    scale, unit = (1, "s") if seconds >= 0.1 else (1e3, "ms") if seconds >= 1e-4 else (1e6, "µs")
    return f"{seconds * scale:.2g} {unit}" if seconds * scale < 10 else f"{seconds * scale:.0f} {unit}"


def share(value: float | None, interval: Sequence[float] | None) -> list[str]:
    return ["-", "-"] if value is None or interval is None else [f"{value:.1%}", span(interval, 1)]


def leaderboard(summaries: list[dict[str, Any]]) -> Table:
    """The summaries, which are of the same deals under the same rules, in the order given."""
    first = summaries[0]
    has_risk, all_winnable = "share_by_risk" in first, first["winnable"] == first["deals"]
    has_rate = not all_winnable or first["share_of_winnable"] is None  # or else it only repeats the share
    cells = [
        [
            label(summary),
            f"{summary['wins']:,}",
            *([f"{summary['win_rate']:.2%}", span(summary["ci95"])] if has_rate else ()),
            *share(summary["share_of_winnable"], summary["share_ci95"]),
            *(share(summary["share_by_risk"], summary["risk_ci95"]) if has_risk else ()),
            duration(summary["cpu_seconds_a_winnable_deal"]),
        ]
        for summary in summaries
    ]
    headings = ["agent", "wins", *["win rate", "95% CI"] * has_rate, "of winnable", "95% CI"]
    headings += ["by risk", "95% CI"] * has_risk + ["CPU/deal"]
    seeds = ", ".join(map(str, sorted({summary["seed"] for summary in summaries})))
    note = f"Played with seed{'s' * (',' in seeds)} {seeds}. "
    note += "Wilson intervals. CPU is the mean over the winnable deals."
    note += " 'By risk' estimates the same share from the risk of each move, with a t interval." * has_risk
    note += " With undecided deals, the share of the winnable ones is not known." * bool(first["unknown"])
    return Table("leaderboard", deals_title(first), headings, cells, summaries, note)


def endgame_table(scores: list[dict[str, Any]]) -> Table:
    """What `score_endgames` gave, for the same positions."""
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
    note = "Regret is the mean chance of winning that a move gave away, in percentage points."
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
    undecided = f" and {summary['unknown']:,} undecided" * bool(summary["unknown"])
    return f"{deals} of {summary['rules']}{suite}, {summary['winnable']:,} winnable{undecided}"


def fault_lines(summary: dict[str, Any]) -> list[str]:
    """A sentence for each way in which the agent misbehaved."""
    agent, lines = summary["agent"], []
    for fault, found in summary["faults"].items():
        if fault == "failed_batch":
            what = (
                f"{counted(found['count'], 'time')}, and was asked again in halves; no deal was lost to that"
            )
            lines.append(f"{agent} {FAULTS[fault]} {what}")
            continue
        lines.append(
            f"{agent} {FAULTS[fault]} in {found['count']:,} of {counted(summary['deals'], 'deal')}, "
            f"which count{'s' * (found['count'] == 1)} as lost; the first was deal {found['first_deal']}"
            + (f" ({found['note']})" if found["note"] else "")
        )
        if fault == "error":
            lines[-1] += ". A resumed run plays such deals again"
        if fault == "step_limit" and not summary["settings"].get("avoid_repeats"):
            lines[-1] += (
                ". It is probably going round in circles: avoid_repeats(policy), or ',avoid_repeats=true' "
                "after module:attribute, gives it the built-in agents' loop guard"
            )
    if retried := summary["retried_calls"]:
        failed = counted(summary["failed_calls"], "failed call")
        lines.append(
            f"{agent} had {failed}, of which {retried:,} {'was' if retried == 1 else 'were'} retried"
        )
    return lines


def caveat_lines(summary: dict[str, Any]) -> list[str]:
    """A sentence for each thing that a reader of the figures should know."""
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
            f"is an unfinished run, at frame {played:,} of {planned:,}, so no seeds are pooled with it"
        )
    return [f"{summary['agent']} {caveat}" for caveat in caveats]
