"""Compare the full solver with a search that uses only the basic deadlock test, on deals 0-999,999.

python experiments/pruning.py [--first DEALS]

The script fails if the two disagree on any verdict, so it also checks that the further pruning is sound.
"""

import argparse
import sys
import time

from publishing import publish

from scorpion_env import Games, kernels
from scorpion_env.core.search.depth_first import DEADLOCK, DEFAULT_PRUNING
from scorpion_env.solving.verdicts import DEFAULT_MAX_POSITIONS, decide_games

PRUNING = {"plain": DEADLOCK, "all rules": DEFAULT_PRUNING}
DEALS = 1_000_000

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=DEALS, help="solve this many deals, and only print")
    deals = parser.parse_args().first
    games, rows, verdicts = kernels.to_positions(Games.deal(range(deals))), [], []
    Games.deal([25_062]).verdicts(max_positions=200_000)  # This hard deal loads all of the solver's kernels.
    for name, pruning in PRUNING.items():
        start = time.process_time()
        found, positions = decide_games(games, DEFAULT_MAX_POSITIONS, pruning=pruning)
        microseconds = 1e6 * (time.process_time() - start) / deals
        rows.append([name, f"{positions.mean():.1f}", f"{positions.max():,}", f"{microseconds:.0f} µs"])
        verdicts.append(found)
    if differ := (verdicts[0] != verdicts[1]).sum():
        sys.exit(f"the two searches disagree on {differ} verdicts")
    publish("pruning-headline", ["", "mean positions", "most", "CPU per deal"], rows, trial=deals != DEALS)
