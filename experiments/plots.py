"""Draw two of a report's tables as pictures for the manual."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from scorpion_agents.benchmark.report.charts import ranking
from scorpion_agents.tables import Table


def _names(table: Table) -> list[str]:
    return [textwrap.fill(name, 40) for name, *_ in table.cells]


def _bars(table: Table) -> tuple[Figure, Any]:
    figure = Figure(figsize=(8, 1.2 + 0.36 * len(table.cells)), layout="constrained")
    axes = figure.subplots()
    axes.set_yticks(range(len(table.cells)), _names(table), parse_math=False)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def plot_leaderboard(table: Table, bounds: Sequence[dict[str, Any]] = ()) -> Figure:
    (figure, axes), chart = _bars(table), ranking(table, bounds)
    rates = 100 * np.array([bar.value for bar in chart.bars])
    errors = np.abs(100 * np.array([bar.interval for bar in chart.bars]).T - rates)
    colours = ["#7d8794" if bar.sees_hidden_cards else "#3b74b5" for bar in chart.bars]
    axes.barh(range(len(rates)), rates, xerr=errors, color=colours, capsize=3, height=0.65)
    for ceiling in chart.ceilings:
        name = f"{ceiling.name}: {ceiling.figure}"
        axes.axvline(100 * ceiling.share, color="r", linestyle="--", label=name)
    if chart.ceilings:
        figure.legend(loc="outside upper right", ncols=2, frameon=False)
    # The numbers get their own column, because a number inside the axes would look like a data point.
    values = axes.secondary_yaxis("right")
    values.set_ticks(range(len(rates)), [f"{value:.1f}%" for value in rates])
    values.tick_params(length=0)
    values.spines["right"].set_visible(False)
    axes.margins(x=0.04)
    axes.set_xlabel(f"{chart.axis.title}, in percent, with 95% intervals")
    return figure


def plot_risk_stages(table: Table) -> Figure:
    figure = Figure(figsize=(8, 3.4 + 0.2 * len(table.records)), layout="constrained")
    axes = figure.subplots()
    stages = table.headings[1:-1]
    lines = [
        axes.plot(stages, [record[f"unseen {stage}"] for stage in stages], marker="o")[0]
        for record in table.records
    ]
    axes.set(xlabel="cards unseen when the risk was taken", ylabel="points of winnable deals lost")
    axes.set_ylim(bottom=0)
    axes.spines[["top", "right"]].set_visible(False)
    legend = figure.legend(lines, _names(table), loc="outside upper center", ncols=3, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure
