"""A planner on `Games` and `Views` alone.

python examples/planner.py --workers 2

It keeps some winnable layouts of the hidden cards, and plays the move that keeps most of them winnable.
"""

import argparse
import warnings
from itertools import pairwise

import numpy as np

from scorpion_agents import avoid_repeats, evaluate
from scorpion_env import DEAL, Games, Rules, UndecidedWarning, View, Views, decode_action
from scorpion_env.kernels import FACE_DOWN, NO_CARD, Array

LAYOUTS = 96
MAX_POSITIONS = 300  # a hard layout costs as much as a hundred easy ones, and says no more

# Close votes go by these habits, each worth a share of the layouts.
TURNS_UP, STARTS_CHAIN, OPENS_MOVE, FILLS_GAP, DEALS = 0.03, 0.045, 0.014, -0.027, -0.015


def habit(view: View, action: int) -> float:
    if action == DEAL:
        return DEALS
    (card, column), tableau = decode_action(action), view.observation()["tableau"].tolist()
    under = {upper: lower for pile in tableau for lower, upper in pairwise([NO_CARD, *pile])}
    # Follow the moves that this one makes possible, each onto the card that the last uncovered.
    bare = under[card]
    for _ in range(20):
        if bare < FACE_DOWN and bare % 13 > 0:
            bare = under.get(bare - 1, NO_CARD)
    opens = under[card] < FACE_DOWN and under[card] % 13 > 0 and under[card] - 1 in under
    fills_gap = tableau[column][0] == NO_CARD
    return float(
        TURNS_UP * (under[card] == FACE_DOWN)
        + STARTS_CHAIN * (bare == FACE_DOWN)
        + OPENS_MOVE * opens
        + FILLS_GAP * fills_gap
    )


class Planner:
    takes_views = True  # it is shown a View, not an observation

    def reset(self, *, seed: int, rules: Rules) -> None:
        self.rng, self.layouts = np.random.default_rng(seed), Games.of([], rules=rules)

    def __call__(self, view: View, action_mask: Array) -> int:
        views, actions = Views.of([view]), np.flatnonzero(action_mask)
        layouts = self.layouts[self.layouts.views().keys() == views.keys()]  # those that still fit
        with warnings.catch_warnings(action="ignore", category=UndecidedWarning):
            missing = LAYOUTS - len(layouts)
            more, _ = views.sample_winnable(
                self.rng, missing, max_draws=30 * missing, max_positions=MAX_POSITIONS
            )
        layouts = Games.concatenate([layouts, more])
        keeps = layouts.move_verdicts(max_positions=MAX_POSITIONS)[:, actions] == 1
        best = (
            keeps.sum(0) / max(len(layouts), 1) + [habit(view, action) for action in actions.tolist()]
        ).argmax()
        self.layouts = layouts[keeps[:, best]].step([actions[best]] * keeps[:, best].sum())
        return int(actions[best])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=1)
    workers = parser.parse_args().workers
    print(evaluate(avoid_repeats(Planner()), suite="validation", winnable_only=True, workers=workers))
