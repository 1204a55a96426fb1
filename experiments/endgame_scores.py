"""Score each leaderboard agent on the `test` endgames, and compare that ranking with the leaderboard's.

    python experiments/endgame_scores.py [POSITIONS]

The published tables use all 1,000 positions. With another number, the script only prints the tables.
"""

import sys

import numpy as np
from publishing import publish, published
from scipy.stats import spearmanr

from scorpion_agents import score_endgames
from scorpion_agents.tables import label, span
from scorpion_env import endgames

POSITIONS, RESAMPLES = 1000, 2000

if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else POSITIONS
    values, rows, shares, regrets = endgames("test").values[:count], [], [], []
    for name, deals, wins, *_ in published("leaderboard"):
        score = score_endgames(name.split()[0], suite="test", first=count)
        print(name, f"{score['cpu_seconds']:.1f} CPU s", flush=True)
        best = f"{100 * score['best_move_rate']:.1f} ({span(score['best_move_ci95'], 1)[:-1]})"
        rows.append([label(score), best, f"{100 * score['regret']:.2f} ({span(score['regret_ci95'])[:-1]})"])
        if not score["sees_hidden_cards"]:
            shares.append(int(wins.replace(",", "")) / int(deals.replace(",", "")))
            regrets.append(np.nanmax(values, 1) - values[np.arange(count), score["actions"]])
    publish("endgame-scores", ["agent", "best move, %", "regret, points"], rows, trial=count != POSITIONS)

    draws, agreement = np.random.default_rng(0).integers(count, size=(RESAMPLES, count)), []
    for faults in (np.array(regrets) > 0, np.array(regrets)):
        again = [spearmanr(shares, -faults[:, drawn].mean(1)).statistic for drawn in draws]
        low, high = np.quantile(again, [0.025, 0.975])
        agreement.append(f"{spearmanr(shares, -faults.mean(1)).statistic:.2f} ({low:.2f}-{high:.2f})")
    publish("endgame-agreement", ["by best moves", "by regret"], [agreement], trial=count != POSITIONS)
