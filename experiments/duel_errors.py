"""Measure how often a duel names a winner, and how many deals it takes, on simulated games.

python experiments/duel_errors.py [DUELS]

Any other number of duels than the default only prints the table.
"""

import sys

import numpy as np
from publishing import publish
from scipy.stats import binomtest

from scorpion_agents.benchmark.statistics import sequential

DUELS, DEALS, BLOCK = 1000, 100_000, 2000
# A case is the true difference and the margin in points, and the share of deals that only one agent wins.
CASES = [(0, 1, 0.15), (0, 0, 0.15), (0, 1, 0.4), (1, 1, 0.15), (3, 1, 0.15), (8, 1, 0.15)]


def simulate(rng: np.random.Generator, difference: float, margin: float, split: float) -> tuple[int, int]:
    """Return the winner (1 for the first agent, -1 for the second, or 0), and the number of deals played."""
    chances, counts = [(split - difference) / 2, 1 - split, (split + difference) / 2], np.zeros(3, np.int64)
    for _ in range(DEALS // BLOCK):
        running = counts + rng.multinomial(1, chances, BLOCK).cumsum(0)
        settled = sequential.is_settled(running, margin)
        counts = running[settled.argmax() if settled.any() else -1]
        if settled.any():
            break
    return int(np.sign(sequential.mean_of(counts)) * sequential.rules_out(counts, 0)), int(counts.sum())


if __name__ == "__main__":
    duels = int(sys.argv[1]) if sys.argv[1:] else DUELS
    rng, rows = np.random.default_rng(0), []
    for difference, margin, split in CASES:
        signs, deals = np.transpose(
            [simulate(rng, difference / 100, margin / 100, split) for _ in range(duels)]
        )
        named = int(np.count_nonzero(signs))
        low, high = binomtest(named, duels).proportion_ci(method="wilson")
        winner = f"{named / duels:.1%} ({100 * low:.1f}-{100 * high:.1f})"
        median = f"all {DEALS:,}" if np.median(deals) == DEALS else f"{np.median(deals):,.0f}"
        if difference:
            print(
                f"difference {difference}, margin {margin}, split {split:.0%}: a winner in {winner}, "
                f"the second in {np.mean(signs < 0):.1%}; median {median} deals",
                flush=True,
            )
        else:
            rows.append([f"{split:.0%}", margin, winner, median])
    publish(
        "duel-errors",
        ["deals that one agent alone wins", "margin", "a winner is named", "median deals"],
        rows,
        trial=duels != DUELS,
    )
