"""The data behind a report's bar charts. The web page draws them with CSS, so that every label stays text."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from matplotlib.ticker import MaxNLocator

from scorpion_agents.benchmark.report.details import STAGES
from scorpion_agents.tables import Table, counted, upper_limit

RANKED_TABLES = ("leaderboard", "method_scores")


class Axis(NamedTuple):
    ticks: list[tuple[float, str]]  # The first and last ticks are the ends of the axis.
    title: str

    def place(self, value: float) -> str:
        """Return a value's position along the axis, as a CSS percentage."""
        low, high = self.ticks[0][0], self.ticks[-1][0]
        return f"{min(max((value - low) / (high - low), 0), 1):.2%}"


class Ceiling(NamedTuple):
    """A share of the deals that no agent of some kind can exceed."""

    share: float
    figure: str
    name: str
    meaning: str
    is_honest: bool = False  # Whether the limit is for agents that cannot see the hidden cards.


class Bar(NamedTuple):
    name: str
    value: float
    interval: tuple[float, float]
    sees_hidden_cards: bool
    by_risk: tuple[float, tuple[float, float]] | None
    runs: int


class Ranking(NamedTuple):
    axis: Axis
    bars: list[Bar]
    ceilings: list[Ceiling]
    title: str


class Stacks(NamedTuple):
    axis: Axis
    parts: list[str]
    rows: list[tuple[str, list[int]]]


def ranking(table: Table, bounds: Sequence[dict[str, Any]]) -> Ranking:
    """Return a leaderboard's bars, as shares of the winnable deals if those are known, or of all deals."""
    first = table.records[0]
    of_winnable = first["share_of_winnable"] is not None
    value, interval = ("share_of_winnable", "share_ci95") if of_winnable else ("win_rate", "ci95")
    bars = [
        Bar(
            name,
            record[value],
            record[interval],
            record["sees_hidden_cards"],
            _by_risk(record),
            record.get("runs", 1),
        )
        for (name, *_), record in zip(table.cells, table.records, strict=True)
    ]
    ticks = [(quarter / 4, f"{quarter / 4:.0%}") for quarter in range(5)]
    axis = Axis(ticks, f"Share of {'the winnable' if of_winnable else 'all'} deals won")
    if of_winnable:
        ceilings = [_honest_ceiling(bound) for bound in bounds if bound["rules"] == first["rules"]]
    else:
        ceilings = [_solver_ceiling(first)] if first["winnable"] + first["unknown"] < first["deals"] else []
    return Ranking(axis, bars, ceilings, table.title)


def _by_risk(record: dict[str, Any]) -> tuple[float, tuple[float, float]] | None:
    return (record["share_by_risk"], record["risk_ci95"]) if record.get("risk_ci95") else None


def _solver_ceiling(summary: dict[str, Any]) -> Ceiling:
    deals, winnable, unknown = summary["deals"], summary["winnable"], summary["unknown"]
    meaning = f"The solver wins {winnable:,} of the {counted(deals, 'deal')}"
    if unknown:
        meaning += f" and leaves {unknown:,} undecided, which count here as won"
    share = (winnable + unknown) / deals
    return Ceiling(share, f"{share:.1%}", "Ceiling with every card known", f"{meaning}.")


def _honest_ceiling(bound: dict[str, Any]) -> Ceiling:
    meaning = "No agent wins more on average without seeing hidden cards (95% limit)."
    return Ceiling(
        bound["upper95"], upper_limit(bound["upper95"]), "Ceiling of honest play", meaning, is_honest=True
    )


def shown_difference(pair: dict[str, Any]) -> tuple[float, tuple[float, float]]:
    """Return a pair's difference and its interval, on the scale of its table."""
    if pair.get("share_ci95") is None:
        return pair["difference"], pair["ci95"]
    return pair["share_difference"], pair["share_ci95"]


def differences(table: Table) -> Axis:
    """Return an axis that spans zero and every pair's interval."""
    ends = [0.0, *(end for record in table.records for end in shown_difference(record)[1])]
    ticks = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(min(*ends, -1e-3), max(*ends, 1e-3))
    return Axis(
        [(float(tick), f"{100 * tick:+.3g}" if abs(tick) > 1e-9 else "0") for tick in ticks], "points"
    )


def losses(table: Table) -> Stacks | None:
    """Return each agent's lost deals by stage, or None if no winnable deal was lost."""
    most = max(record["lost"] for record in table.records)
    if not most:
        return None
    ticks = MaxNLocator(4, steps=[1, 2, 5, 10], integer=True).tick_values(0, most)
    axis = Axis([(float(tick), f"{tick:,.0f}") for tick in ticks], "Winnable deals lost")
    keys = [*(f"moves {stage}" for stage in STAGES), "no_move_found"]
    rows = [
        (name, [record[key] for key in keys])
        for (name, *_), record in zip(table.cells, table.records, strict=True)
    ]
    return Stacks(axis, [*STAGES, "none"], rows)


def shading(table: Table) -> list[list[str]]:
    """Return each number of a table as a CSS percentage of the largest."""
    rows = [list(record.values())[1:] for record in table.records]
    most = max(map(max, rows)) or 1
    return [[f"{value / most:.0%}" for value in row] for row in rows]


def interval_columns(table: Table) -> list[int]:
    return [column for column, heading in enumerate(table.headings) if heading == "95% CI"]
