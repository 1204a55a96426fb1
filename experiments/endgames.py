"""How often `solve_view` is exact on the views that `champion` reaches in its stored games, and its time.

python experiments/endgames.py

Each game gives its first view with so many unseen cards, whether or not it can still be won there.
"""

import itertools
import time
from collections.abc import Iterator

import numpy as np

from scorpion_agents import Results, load_results
from scorpion_env import View, solve_view

VIEWS = {4: 500, 5: 500, 6: 500, 7: 150, 8: 100, 9: 20, 10: 10}  # by the cards unseen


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
    (champion,) = (one for one in load_results("leaderboard/search") if one.agent == "champion")
    solve_view(next(views_with(champion, 4)))  # loads the kernels
    for unseen, count in VIEWS.items():
        found, seconds = [], []
        for view in itertools.islice(views_with(champion, unseen), count):
            start = time.process_time()
            found.append(solve_view(view))
            seconds.append(time.process_time() - start)
        every_move = sum(all(lower == upper for lower, upper in best.moves.values()) for best in found)
        widths = [100 * (best.upper - best.lower) for best in found if not best.exact]
        print(
            f"| {unseen} | {len(found)} | {len(found) - len(widths)} | {every_move} | "
            f"{f'{np.median(widths):.0f}' if widths else ''} | "
            f"{np.median(seconds):.3f} | {np.mean(seconds):.3f} | {max(seconds):.2f} |",
            flush=True,
        )
