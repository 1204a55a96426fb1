"""Measure how often the interval for a difference between two methods contains the true difference.

python experiments/method_coverage.py [REPEATS]

The benchmarks are simulated. Any other number of repeats than the default only prints the table.
"""

import sys

import numpy as np
from publishing import publish
from scipy.special import expit

from scorpion_agents.benchmark.statistics.intervals import wilson
from scorpion_agents.benchmark.statistics.methods import over_seeds_and_deals
from scorpion_env.kernels import Array

REPEATS = 2000
SKILLS = (1.0, 0.5)  # These logits win about 64% and 57% of the deals.
# A deal's difficulty has one part that all the methods share, and one part for each method.
DEAL_SD, OWN_SD = 2.0, 1.0
# Each case gives the two numbers of seeds, the seeds' SD in logits (0.15 is about 2 points), and the deals.
CASES = [
    ((2, 1), 0.15, 2000),
    ((3, 1), 0.15, 2000),
    ((3, 3), 0.0, 2000),
    ((3, 3), 0.15, 200),
    ((3, 3), 0.15, 10_000),
    ((10, 3), 0.15, 2000),
]


def wins(rng: np.random.Generator, skill: float, seeds: int, sd: float, difficulty: Array) -> Array:
    logits = skill + difficulty + rng.normal(0, OWN_SD, len(difficulty)) + rng.normal(0, sd, (seeds, 1))
    return np.asarray(rng.random(logits.shape) < expit(logits))


def true_share(skill: float, sd: float) -> float:
    nodes, weights = np.polynomial.hermite_e.hermegauss(80)
    return float(expit(skill + np.sqrt(DEAL_SD**2 + OWN_SD**2 + sd**2) * nodes) @ weights / weights.sum())


def row(seeds: tuple[int, int], sd: float, deals: int, repeats: int) -> list[str]:
    rng, covered = np.random.default_rng(0), 0
    methods = [(skill, count, sd if count > 1 else 0) for skill, count in zip(SKILLS, seeds, strict=True)]
    first, second = (true_share(skill, spread) for skill, _, spread in methods)
    for _ in range(repeats):
        difficulty = rng.normal(0, DEAL_SD, deals)
        low, high = over_seeds_and_deals(*(wins(rng, *method, difficulty) for method in methods)).ci95
        covered += low <= first - second <= high
    interval = "{:.1f}-{:.1f}".format(*(100 * end for end in wilson(covered, repeats)))
    return [
        "{} and {}".format(*seeds),
        "2 points" if sd else "none",
        f"{deals:,}",
        f"{covered / repeats:.1%} ({interval})",
    ]


if __name__ == "__main__":
    repeats = int(sys.argv[1]) if sys.argv[1:] else REPEATS
    rows = [row(*case, repeats) for case in CASES]
    publish(
        "method-coverage", ["seeds", "spread of seeds", "deals", "covered"], rows, trial=repeats != REPEATS
    )
