"""Measure each search agent's strength and CPU time, from 1/100 of its default budget to ten times it.

    python experiments/search_budget.py [--workers N] [--only AGENT ...] [--trial DEALS]

The games are stored in results/budget, where an interrupted run resumes. With --only, the other agents keep
their published scores, but every agent is timed again, so that all times come from one machine.

With --trial, it plays a few deals at each agent's two smallest budgets, prints the table and changes no
published figure. `scorpion report results/budget/500 --risk --figure cost --out cost.pdf` plots the games.
"""

import argparse

from measuring import SAMPLES, cells, cpu_seconds, gain_cells, play
from publishing import publish, published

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


def make(only: list[str], workers: int, deals: int) -> None:
    publish("search-budget", HEADINGS, measure(only, deals, workers), trial=deals != DEALS)
    apprentice = play("apprentice-v1", f"{FOLDER}/{deals}", deals, workers)
    alone, interval = mean_interval(1 - apprentice.risks(SAMPLES, threads=workers))
    print("apprentice-v1, by risk:", cells(alone, interval, ".1f"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=BUDGETS, default=list(BUDGETS), metavar="AGENT")
    parser.add_argument("--trial", type=int, default=DEALS, dest="deals", metavar="DEALS")
    make(**vars(parser.parse_args()))
