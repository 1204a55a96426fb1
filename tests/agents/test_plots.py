"""The pictures that the manual draws from a report's tables."""

import io

import pytest

from experiments.plots import plot_leaderboard, plot_risk_stages
from scorpion_agents import evaluate, report


@pytest.fixture(scope="module")
def tables():
    results = [evaluate(agent, suite="validation-winnable", first=20) for agent in ("heuristic", "random")]
    return {table.name: table for table in report(results, risk=True, samples=1).tables}


def test_the_leaderboards_figures_stand_beside_their_bars_and_off_the_scale(tables):
    figure = plot_leaderboard(tables["leaderboard"])
    figure.savefig(io.BytesIO())
    (axes,) = figure.axes
    labels = axes.child_axes[0].get_yticklabels()
    for bar, label, record in zip(axes.patches, labels, tables["leaderboard"].records, strict=True):
        assert bar.get_width() == pytest.approx(100 * record["share_of_winnable"])
        assert label.get_text() == f"{record['share_of_winnable']:.1%}"
        box = label.get_window_extent()
        assert box.x0 > axes.bbox.x1 and bar.get_window_extent().containsy(box.intervaly.mean())


def test_each_agents_line_holds_the_points_that_it_loses(tables):
    (axes,) = plot_risk_stages(tables["risk_stages"]).axes
    for line, record in zip(axes.lines, tables["leaderboard"].records, strict=True):
        assert sum(line.get_ydata()) == pytest.approx(100 * (1 - record["share_by_risk"]))
