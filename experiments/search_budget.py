"""Measure each search agent's strength and CPU time, from 1/100 of its default budget to ten times it.

    python experiments/search_budget.py [--workers N] [--only AGENT ...] [--redraw] [--trial DEALS]

The games are stored in results/budget, where an interrupted run resumes. With --only, the other agents keep
their published scores, but every agent is timed again, so that all times come from one machine.

With --redraw, the script only draws the picture from the published table. With --trial, it plays a few deals
at each agent's two smallest budgets, prints the table and changes no published figure.
"""

import argparse
import io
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
# With 16 layouts, most of the variance between the champion's budgets would come from drawing the layouts.
MORE_SAMPLES = {"champion-v3": 128}
SECONDS_PER_UNIT = {"s": 1, "ms": 1e-3, "µs": 1e-6}


def scores(agents: list[str], samples: int, deals: int, workers: int) -> list[list[str]]:
    """Return the table's last three columns for each budget, and print each step's gain by the blend."""
    played = [play(agent, f"{FOLDER}/{deals}", deals, workers) for agent in agents]
    risks, rows = [one.risks(samples, threads=workers) for one in played], []
    for step, one in enumerate(played):
        by_risk = ""
        if step:
            by_wins, by_risk, blend = gain_cells(one, played[step - 1], risks[step - 1] - risks[step])
            print(f"{agents[step]}, over the step below: {by_wins} by wins, {blend} by the blend", flush=True)
        won, kept = cells(one.win_rate, one.ci95, ".1f"), cells(*mean_interval(1 - risks[step]), ".1f")
        rows.append([won, kept, by_risk])
    return rows


def measure(only: list[str], deals: int, workers: int) -> list[list[str]]:
    """Return the rows of the table. Agents that are not in `only` keep their published scores."""
    old, rows = published("search-budget"), []
    for name, (setting, all_budgets) in BUDGETS.items():
        budgets = all_budgets if deals == DEALS else all_budgets[:2]
        agents = [f"{name},{setting}={budget}" for budget in budgets]
        if name in only:
            found = scores(agents, MORE_SAMPLES.get(name, SAMPLES), deals, workers)
        else:
            found = [row[3:] for row in old if row[0] == f"`{name}`"][: len(budgets)]
        for agent, budget, score in zip(agents, budgets, found, strict=True):
            seconds = cpu_seconds(agent, min(deals, TIMED_DEALS))
            rows.append([f"`{name}`", f"{budget:,}", duration(seconds), *score])
    return rows


def plot(rows: list[list[str]], no_search: float) -> Figure:
    """Draw the table's column "% by risk" against its column "CPU/deal"."""
    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    for name in BUDGETS:
        own = [row for row in rows if row[0] == f"`{name}`"]
        seconds = [float(number) * SECONDS_PER_UNIT[unit] for number, unit in (row[2].split() for row in own)]
        share, low, high = np.array([re.findall(r"-?[\d.]+", row[4]) for row in own], float).T
        axes.plot(seconds, share, marker="o", label=name)
        axes.fill_between(seconds, low, high, alpha=0.12)
    axes.axhline(100 * no_search, color="grey", linestyle="--", linewidth=1, label="apprentice-v1, no search")
    axes.set(xscale="log", xlabel="CPU seconds per deal", ylabel="% of winnable deals won, by risk")
    axes.set_title(f"{DEALS} deals of validation-winnable; bands are 95% intervals", fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right", fontsize=9, ncols=2)
    return figure


def make(only: list[str], workers: int, redraw: bool, deals: int) -> None:
    is_trial = deals != DEALS
    rows = published("search-budget") if redraw else measure(only, deals, workers)
    publish("search-budget", HEADINGS, rows, trial=is_trial)
    apprentice = play("apprentice-v1", f"{FOLDER}/{deals}", deals, workers)
    alone, interval = mean_interval(1 - apprentice.risks(SAMPLES, threads=workers))
    print("apprentice-v1, by risk:", cells(alone, interval, ".1f"))
    plot(rows, alone).savefig(io.BytesIO() if is_trial else ROOT / "docs/images/search-budget.png", dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=BUDGETS, default=list(BUDGETS), metavar="AGENT")
    parser.add_argument("--redraw", action="store_true")
    parser.add_argument("--trial", type=int, default=DEALS, dest="deals", metavar="DEALS")
    make(**vars(parser.parse_args()))
