"""Plot the apprentice's predicted values against its actual win rates on `validation-winnable`.

    python experiments/calibration.py [DEALS]

Each game contributes at most one position, so that the samples are independent. The position is the one after
a random number of moves, provided that the game lasted so long and was still winnable. The published picture
uses 40,000 deals. With another number of deals, the script only prints the figures.
"""

import io
import sys

import numpy as np
from matplotlib.figure import Figure
from publishing import ROOT
from scipy.stats import binomtest

from scorpion_agents import evaluate, load_agent
from scorpion_agents.analysis.lines import advance, move_table
from scorpion_env import Games

DEALS, LATEST = 40_000, 25
EDGES = [0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95]

if __name__ == "__main__":
    deals = int(sys.argv[1]) if sys.argv[1:] else DEALS
    results = evaluate("apprentice", suite="validation-winnable", first=deals)
    moves = move_table([[*map(int, game.actions)] for game in map(results.replay, results.deals)])
    counts = np.random.default_rng(0).integers(0, LATEST + 1, len(results))
    games = advance(Games.deal(results.deals), moves, counts)
    alive = (counts <= (moves >= 0).sum(1)) & (games.verdicts() == 1)
    values, won = load_agent("apprentice").values(games[alive].views()), results.won[alive]
    print(results)
    print(f"{alive.sum():,} positions: {values.mean():.1%} predicted, {won.mean():.1%} won")

    figure = Figure(figsize=(4.6, 4.2), layout="constrained")
    axes, bins = figure.subplots(), np.digitize(values, EDGES)
    axes.axline((50, 50), slope=1, color="0.7", linewidth=1)
    for rows in (bins == number for number in np.unique(bins)):
        predicted, real = 100 * values[rows].mean(), 100 * won[rows].mean()
        low, high = np.multiply(100, binomtest(won[rows].sum(), rows.sum()).proportion_ci(method="wilson"))
        axes.errorbar(predicted, real, [[real - low], [high - real]], fmt="o", color="C0", markersize=4)
        print(
            f"{rows.sum():7,} positions: {predicted:.1f}% predicted, {real:.1f}% won ({low:.1f}-{high:.1f})"
        )
    axes.set(xlabel="mean value, %", ylabel="% won, with its 95% interval")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(ROOT / "docs/images/calibration.png" if deals == DEALS else io.BytesIO(), dpi=110)
