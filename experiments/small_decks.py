"""Measure the optimal policy on the small decks, and every built-in agent's exact gap to it.

    python experiments/small_decks.py [PART ...] [--workers N] [--trial]

The parts are `optimum`, `gaps`, `budget` and `ranks`, and the default is all of them. Games and training runs
are stored in results/small-decks, where an interrupted run resumes. With --trial, the script plays a few
deals, prints the tables and changes no published figure.
"""

import argparse
import dataclasses
import functools
import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from measuring import cells
from publishing import ROOT, publish

from scorpion_agents import Results, census, evaluate, train
from scorpion_agents.benchmark.execution.workers import open_workers
from scorpion_agents.benchmark.gap import Gap, grade
from scorpion_agents.benchmark.statistics.intervals import mean_interval
from scorpion_agents.tables import duration
from scorpion_env import Game, Rules, ViewSolver, suite

SUITE, FOLDER = "test-winnable", ROOT / "results/small-decks"
TINY, SMALL = "scorpion-tiny", "scorpion-small"
OPENINGS = {TINY: 20_000, SMALL: 3500}
DEALS = {TINY: 2000, SMALL: 500}
BUDGET_DEALS, RANK_DEALS, CENSUS_DEALS, FRAMES = 1000, 1000, 20_000, 1_000_000
TRIAL_DEALS, TRIAL_FRAMES = 10, 8192
SHIPPED_NETWORKS = ("apprentice", "ppo", "ppo-graph", "ppo-mlp")
OTHER_AGENTS = ("optimal", "champion", "planner", "pomcp", "rollout", "heuristic", "deal-last", "random")
BUDGETS = {
    "rollout": ("samples", (1, 4, 16, 64, 256)),
    "pomcp": ("simulations", (4, 16, 64, 256, 1024)),
    "planner": ("samples", (1, 4, 16, 64, 256, 1024)),
    "champion": ("samples", (1, 4, 16, 64, 256, 1024)),
}


@dataclasses.dataclass(frozen=True)
class Experiment:
    workers: int
    trial: bool

    @property
    def folder(self) -> Path:
        return FOLDER / "trial" if self.trial else FOLDER

    def size(self, deals: int) -> int:
        return TRIAL_DEALS if self.trial else deals

    def play(self, agent: str, rules: Rules, deals: int, name: str | None = None) -> Results:
        out = self.folder / str(rules) / f"{name or agent}-{deals}"
        first = self.size(deals)
        return evaluate(
            agent, suite=SUITE, first=first, rules=rules, name=name, workers=self.workers, out=out
        )

    def optimum(self) -> None:
        """Publish the mean, over winnable openings, of the share of winnable layouts that best play wins."""
        rows = []
        for preset, count in OPENINGS.items():
            rules = Rules.named(preset)
            deals = suite(SUITE, rules=rules, first=self.size(count))
            jobs = [deals[start : start + 100] for start in range(0, len(deals), 100)]
            with open_workers(self.workers) as pool:
                solved = np.concatenate(list(pool.map(functools.partial(solve_openings, rules), jobs)))
            optimum = cells(*mean_interval(solved[:, 0]), ".1f")
            rows.append(
                [f"`{preset}`", len(rules.cards), f"{len(deals):,}", optimum, duration(solved[:, 1].mean())]
            )
        headings = [
            "rules",
            "cards",
            "openings solved",
            "% of winnable deals won by optimal play",
            "CPU/opening",
        ]
        publish("small-optimum", headings, rows, trial=self.trial)

    def gaps(self) -> None:
        headings = ["agent", "gap, points", "% won", "CPU/deal"]
        publish("tiny-gaps", headings, self.gap_rows(TINY), trial=self.trial)
        publish("small-gaps", headings, self.gap_rows(SMALL), trial=self.trial)

    def gap_rows(self, preset: str) -> list[list[str]]:
        rules, run = Rules.named(preset), self.folder / preset / "ppo-run"
        train("ppo", run, rules=preset, steps=TRIAL_FRAMES if self.trial else FRAMES, device="cpu")
        agents = {name: name for name in OTHER_AGENTS} | {"ppo, trained on this deck": f"{run},latest=true"}
        agents |= {f"{name}, trained on the full deck": f"{name},any_rules=true" for name in SHIPPED_NETWORKS}
        played = [self.play(agent, rules, DEALS[preset], name) for name, agent in agents.items()]
        graded = zip(grade(played, workers=self.workers).gaps, played, strict=True)
        return [
            [
                results.agent,
                gap_cell(gap),
                cells(results.win_rate, results.ci95, ".1f"),
                duration(results.summary()["cpu_seconds_a_winnable_deal"]),
            ]
            for gap, results in sorted(graded, key=lambda pair: pair[0].gap)
        ]

    def budget(self) -> None:
        """Draw each search agent's gap on the tiny deck against its budget, and publish the last points."""
        rules, figure, rows = Rules.named(TINY), Figure(figsize=(5.5, 3.3), layout="constrained"), []
        axes = figure.subplots()
        for (name, (setting, budgets)), marker in zip(BUDGETS.items(), "os^D", strict=True):
            played = [self.play(f"{name},{setting}={budget}", rules, BUDGET_DEALS) for budget in budgets]
            gaps = grade(played, workers=self.workers).gaps
            low, high = 100 * np.array([gap.ci95 for gap in gaps]).T
            axes.plot(budgets, [100 * gap.gap for gap in gaps], marker=marker, markersize=4, label=name)
            axes.fill_between(budgets, low, high, alpha=0.15, linewidth=0)
            rows.append([f"`{name}`", f"{budgets[-1]:,} {setting}", gap_cell(gaps[-2]), gap_cell(gaps[-1])])
        axes.set(
            xscale="log", xlabel="Samples or simulations", ylabel="Optimality gap (points)", ylim=(0, None)
        )
        axes.set_title(
            f"{self.size(BUDGET_DEALS):,} winnable deals of {TINY}, with 95% intervals", fontsize=10
        )
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False)
        figure.savefig((self.folder if self.trial else ROOT / "docs/images") / "gap-budget.png", dpi=160)
        headings = ["agent", "largest budget", "gap at a quarter of it", "gap at that budget"]
        publish("gap-budget", headings, rows, trial=self.trial)

    def ranks(self) -> None:
        """Publish winnability and win rates as the small deck's number of ranks changes."""
        rows = []
        for ranks in (4, 5, 7, 9, 11, 13):
            rules = dataclasses.replace(Rules.named(SMALL), ranks=ranks)
            found = census(deals=range(self.size(CENSUS_DEALS)), rules=rules)
            played = [
                self.play(agent, rules, RANK_DEALS)
                for agent in ("random", "heuristic", "apprentice,any_rules=true")
            ]
            winnable = cells(found["winnable"] / found["deals"], found["ci95"], ".1f")
            rows.append([ranks, winnable, *(cells(one.win_rate, one.ci95, ".0f") for one in played)])
        publish(
            "by-ranks",
            ["ranks", "% winnable", "`random`", "`heuristic`", "`apprentice`"],
            rows,
            trial=self.trial,
        )


def solve_openings(rules: Rules, deals: list[int]) -> list[tuple[float, float]]:
    """Return each opening's optimal share of its winnable layouts, and the CPU seconds that it took."""
    solver, solved = ViewSolver(), []
    solver.wins(Game.deal(0, rules=rules).view())  # Load the kernels before timing.
    for deal in deals:
        view, start = Game.deal(deal, rules=rules).view(), time.process_time()
        solved.append((solver.wins(view) / solver.winnable(view), time.process_time() - start))
    return solved


def gap_cell(gap: Gap) -> str:
    return cells(gap.gap, gap.ci95, ".1f")


if __name__ == "__main__":
    parts = ["optimum", "gaps", "budget", "ranks"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--trial", action="store_true")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()}")
    for part in options.parts or parts:
        getattr(Experiment(options.workers, options.trial), part)()
