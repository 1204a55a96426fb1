"""Measure how often `solve_view` is exact, and how long it takes, on views from `champion-v3`'s stored games.

python experiments/endgames.py [--first VIEWS]

Each game contributes its first view with each number of unseen cards, whether or not it can still be won.
"""

import argparse
import itertools
import time
from collections.abc import Iterator

import numpy as np
from publishing import ROOT, publish

from scorpion_agents import Results, load_results
from scorpion_env import View, solve_view

VIEWS = {5: 200, 6: 200, 7: 60, 8: 20}  # for each number of unseen cards
HEADINGS = ["unseen cards", "views", "exact", "median CPU s", "longest"]


def views_with(results: Results, unseen: int) -> Iterator[View]:
    for deal in results.deals.tolist():
        replay = results.replay(deal)
        game = replay.start()
        for action in replay.actions:
            if game.view().to_text().count("??") == unseen:
                yield game.view()
                break
            game.play(action)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, help="solve this many views per row, and only print the table")
    first = parser.parse_args().first
    (champion,) = load_results(ROOT / "leaderboard/champion-v3")
    solve_view(next(views_with(champion, 5)))  # Load the kernels before anything is timed.
    rows = []
    for unseen, count in VIEWS.items():
        exact, seconds = 0, []
        for view in itertools.islice(views_with(champion, unseen), first or count):
            start = time.process_time()
            exact += solve_view(view).exact
            seconds.append(time.process_time() - start)
        rows.append([unseen, len(seconds), exact, f"{np.median(seconds):.2g}", f"{max(seconds):.2g}"])
    publish("endgames", HEADINGS, rows, trial=first is not None)
