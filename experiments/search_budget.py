"""Strength against CPU time for each search agent, from a hundredth of its default budget to ten times it.

python experiments/search_budget.py [--workers N] [--only AGENT ...]

Games go to results/budget, and resume. With --only, the other agents keep the scores that the page has.
Every agent is timed again, so that all the times are from one machine.
"""

import argparse
import re

import numpy as np
from matplotlib.figure import Figure
from measuring import SAMPLES, cells, cpu_seconds, gain_cells, play
from publishing import ROOT, publish, published

from scorpion_agents.benchmark.statistics.intervals import mean_interval
from scorpion_agents.tables import duration

FOLDER, DEALS, TIMED_DEALS = "results/budget", 500, 25
HEADINGS = ["agent", "budget", "CPU/deal", "% won", "% by risk", "points over the row above, by risk"]
BUDGETS = {
    "rollout-v1": ("samples", (1, 2, 24, 240)),
    "pomcp-v1": ("simulations", (2, 20, 200, 2000)),
    "planner-v1": ("samples", (12, 120, 1200, 12_000)),
    "champion-v3": ("samples", (20, 200, 2000, 20_000)),
}
MORE_SAMPLES = {"champion-v3": 128}  # with 16, drawing the layouts makes most of a step's variance


def with_budgets(name: str) -> list[str]:
    setting, budgets = BUDGETS[name]
    return [f"{name},{setting}={budget}" for budget in budgets]


def scores(name: str, workers: int) -> list[list[str]]:
    """The table's last three columns, for each budget. Each step's blend is only printed."""
    agents, rows = with_budgets(name), []
    played = [play(agent, FOLDER, DEALS, workers) for agent in agents]
    risks = [one.risks(MORE_SAMPLES.get(name, SAMPLES), threads=workers) for one in played]
    for step, one in enumerate(played):
        by_risk = ""
        if step:
            by_wins, by_risk, blend = gain_cells(one, played[step - 1], risks[step - 1] - risks[step])
            print(f"{agents[step]}, over the step below: {by_wins} by wins, {blend} by the blend", flush=True)
        won, kept = cells(one.win_rate, one.ci95, ".1f"), cells(*mean_interval(1 - risks[step]), ".1f")
        rows.append([won, kept, by_risk])
    return rows


def plot(curves: dict[str, tuple[list[float], list[str]]], no_search: float) -> Figure:
    """Each agent's CPU seconds, against its cells of the column "% by risk"."""
    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    for name, (seconds, column) in curves.items():
        share, low, high = np.array([re.findall(r"[\d.]+", cell) for cell in column], float).T
        axes.plot(seconds, share, marker="o", label=name)
        axes.fill_between(seconds, low, high, alpha=0.12)
    axes.axhline(100 * no_search, color="grey", linestyle="--", linewidth=1, label="apprentice-v1, no search")
    axes.set(xscale="log", xlabel="CPU seconds per deal", ylabel="% of winnable deals won, by risk")
    axes.set_title(f"{DEALS} deals of validation-winnable; bands are 95% intervals", fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right", fontsize=9, ncols=2)
    return figure


def make(only: list[str], workers: int) -> None:
    old, rows, curves = published("search-budget"), [], {}
    for name, (_, budgets) in BUDGETS.items():
        found = scores(name, workers) if name in only else [row[3:] for row in old if row[0] == f"`{name}`"]
        seconds = [cpu_seconds(agent, TIMED_DEALS) for agent in with_budgets(name)]
        for budget, time, score in zip(budgets, seconds, found, strict=True):
            rows.append([f"`{name}`", f"{budget:,}", duration(time), *score])
        curves[name] = seconds, [kept for _, kept, _ in found]
    publish("search-budget", HEADINGS, rows)
    apprentice = play("apprentice-v1", FOLDER, DEALS, workers)
    alone, interval = mean_interval(1 - apprentice.risks(SAMPLES, threads=workers))
    print("apprentice-v1, by risk:", cells(alone, interval, ".1f"))
    plot(curves, alone).savefig(ROOT / "docs/images/search-budget.png", dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=BUDGETS, default=list(BUDGETS), metavar="AGENT")
    make(**vars(parser.parse_args()))
