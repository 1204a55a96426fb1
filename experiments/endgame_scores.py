"""Score each leaderboard agent on the `test` endgames.

    python experiments/endgame_scores.py [POSITIONS]

The published table uses all 1,000 positions. With another number, the script only prints the table.
"""

import sys

from publishing import publish, published

from scorpion_agents import score_endgames
from scorpion_agents.tables import label, span

POSITIONS = 1000

if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else POSITIONS
    rows = []
    for name, *_ in published("leaderboard"):
        score = score_endgames(name.split()[0], suite="test", first=count)
        print(name, f"{score['cpu_seconds']:.1f} CPU s", flush=True)
        best = f"{100 * score['best_move_rate']:.1f} ({span(score['best_move_ci95'], 1)[:-1]})"
        rows.append([label(score), best, f"{100 * score['regret']:.2f} ({span(score['regret_ci95'])[:-1]})"])
    publish("endgame-scores", ["agent", "best move, %", "regret, points"], rows, trial=count != POSITIONS)
