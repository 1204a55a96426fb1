"""The data behind a report's bar charts. The web page draws them with CSS, so that every label stays text."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from matplotlib.ticker import MaxNLocator

from scorpion_agents.benchmark.report.details import STAGES
from scorpion_agents.tables import Table, counted, score_keys, upper_limit

LOSS_PARTS = {f"moves {stage}": stage for stage in STAGES} | {"no_move_found": "none"}
RANKED_TABLES = ("leaderboard", "method_scores")


class Axis(NamedTuple):
    """A chart's horizontal axis. Each tick is a value with its text."""

    ticks: list[tuple[float, str]]  # The first and last ticks are the ends of the axis.
    title: str

    def place(self, value: float) -> str:
        """Return a value's position along the axis, as a CSS percentage."""
        low, high = self.ticks[0][0], self.ticks[-1][0]
        return f"{min(max((value - low) / (high - low), 0), 1):.2%}"


class Ceiling(NamedTuple):
    """A share of the deals that no agent of some kind can exceed."""

    share: float
    text: str  # This is the share as it is printed.
    name: str
    meaning: str
    is_honest: bool = False  # Whether the limit is for agents that cannot see the hidden cards.


class Ranking(NamedTuple):
    """A leaderboard's bars. Each bar is one of the table's records, with a `name`, `value` and `interval`."""

    title: str
    axis: Axis
    bars: list[dict[str, Any]]
    ceilings: list[Ceiling]


def ranking(table: Table, bounds: Sequence[dict[str, Any]]) -> Ranking:
    """Return a leaderboard's bars, as shares of the winnable deals if those are known, or of all deals."""
    first = table.records[0]
    score, interval, size = score_keys(first)
    bars = [
        record | {"name": name, "value": record[score], "interval": record[interval]}
        for (name, *_), record in zip(table.cells, table.records, strict=True)
    ]
    ticks = [(quarter / 4, f"{quarter / 4:.0%}") for quarter in range(5)]
    if size == "winnable":
        ceilings = [_honest_ceiling(bound["upper95"]) for bound in bounds if bound["rules"] == first["rules"]]
        return Ranking(table.title, Axis(ticks, "Share of the winnable deals won"), bars, ceilings)
    ceilings = [_solver_ceiling(first)] if first["winnable"] + first["unknown"] < first["deals"] else []
    return Ranking(table.title, Axis(ticks, "Share of all deals won"), bars, ceilings)


def _solver_ceiling(summary: dict[str, Any]) -> Ceiling:
    deals, winnable, unknown = summary["deals"], summary["winnable"], summary["unknown"]
    meaning = f"The solver wins {winnable:,} of the {counted(deals, 'deal')}"
    if unknown:
        meaning += f" and leaves {unknown:,} undecided, which count here as won"
    share = (winnable + unknown) / deals
    return Ceiling(share, f"{share:.1%}", "Ceiling with every card known", f"{meaning}.")


def _honest_ceiling(limit: float) -> Ceiling:
    meaning = "No agent wins more on average without seeing hidden cards (95% limit)."
    return Ceiling(limit, upper_limit(limit), "Ceiling of honest play", meaning, is_honest=True)


def shown_difference(pair: dict[str, Any]) -> tuple[float, tuple[float, float]]:
    """Return a pair's difference and its interval, on the scale of its table."""
    if pair.get("share_ci95") is None:
        return pair["difference"], pair["ci95"]
    return pair["share_difference"], pair["share_ci95"]


def difference_axis(table: Table) -> Axis:
    """Return an axis that spans zero and every pair's interval."""
    ends = [end for record in table.records for end in shown_difference(record)[1]]
    ticks = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(min(*ends, -1e-3), max(*ends, 1e-3))
    return Axis([(tick, f"{100 * tick:+.3g}" if abs(tick) > 1e-9 else "0") for tick in ticks], "points")


def loss_axis(table: Table) -> Axis:
    """Return an axis of whole numbers that spans every agent's lost deals."""
    most = max(record["lost"] for record in table.records)
    ticks = MaxNLocator(4, steps=[1, 2, 5, 10], integer=True).tick_values(0, most)
    return Axis([(tick, f"{tick:,.0f}") for tick in ticks], "Winnable deals lost")


def shading(table: Table) -> list[list[str]]:
    """Return each number of a table as a CSS percentage of the largest."""
    rows = [list(record.values())[1:] for record in table.records]
    most = max(map(max, rows)) or 1
    return [[f"{value / most:.0%}" for value in row] for row in rows]


def interval_columns(table: Table) -> list[int]:
    return [column for column, heading in enumerate(table.headings) if heading == "95% CI"]
