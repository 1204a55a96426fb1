"""A planner that uses only `Games` and `Views`.

python examples/planner.py --workers 2

A layout is one possible assignment of the hidden cards, also called a determinization. The planner maintains
a sample of winnable layouts, and plays the move that keeps the most of them winnable.
"""

import argparse
import warnings
from itertools import pairwise

import numpy as np

from scorpion_agents import avoid_repeats, evaluate
from scorpion_env import DEAL, Games, Rules, UndecidedWarning, View, Views, decode_action
from scorpion_env.kernels import FACE_DOWN, NO_CARD, Array

LAYOUTS = 96
# The solver gives up early, because a hard layout costs a hundred times more but is no more informative.
MAX_POSITIONS = 300

# These bonuses break near-ties. They are added to the share of layouts that a move keeps winnable.
REVEALS_CARD = 0.03
LEADS_TO_REVEAL = 0.045
ENABLES_MOVE = 0.014
FILLS_EMPTY_COLUMN = -0.027
DEALS_RESERVE = -0.015


def bonus(view: View, action: int) -> float:
    """Return the sum of the bonuses that apply to a legal action."""
    if action == DEAL:
        return DEALS_RESERVE
    card, column = decode_action(action)
    tableau = view.observation()["tableau"].tolist()
    under = {upper: lower for pile in tableau for lower, upper in pairwise([NO_CARD, *pile])}
    # Follow the chain of moves that this move enables. Each goes onto the card that the previous uncovered.
    uncovered = under[card]
    for _ in range(20):
        if uncovered < FACE_DOWN and uncovered % 13 > 0:
            uncovered = under.get(uncovered - 1, NO_CARD)
    enables_move = under[card] < FACE_DOWN and under[card] % 13 > 0 and under[card] - 1 in under
    fills_empty_column = tableau[column][0] == NO_CARD
    return float(
        REVEALS_CARD * (under[card] == FACE_DOWN)
        + LEADS_TO_REVEAL * (uncovered == FACE_DOWN)
        + ENABLES_MOVE * enables_move
        + FILLS_EMPTY_COLUMN * fills_empty_column
    )


class Planner:
    takes_views = True  # The benchmark passes this policy a View instead of an observation.

    def reset(self, *, seed: int, rules: Rules) -> None:
        self.rng = np.random.default_rng(seed)
        self.layouts = Games.of([], rules=rules)

    def __call__(self, view: View, action_mask: Array) -> int:
        views, actions = Views.of([view]), np.flatnonzero(action_mask)
        # Keep the layouts that agree with the cards revealed so far, and sample replacements for the rest.
        layouts = self.layouts[self.layouts.views().keys() == views.keys()]
        with warnings.catch_warnings(action="ignore", category=UndecidedWarning):
            missing = LAYOUTS - len(layouts)
            more, _ = views.sample_winnable(
                self.rng, missing, max_draws=30 * missing, max_positions=MAX_POSITIONS
            )
        layouts = Games.concatenate([layouts, more])
        stays_winnable = layouts.move_verdicts(max_positions=MAX_POSITIONS)[:, actions] == 1
        shares = stays_winnable.sum(0) / max(len(layouts), 1)
        best = (shares + np.array([bonus(view, action) for action in actions.tolist()])).argmax()
        survivors = layouts[stays_winnable[:, best]]
        self.layouts = survivors.step([actions[best]] * len(survivors))
        return int(actions[best])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=1)
    workers = parser.parse_args().workers
    print(evaluate(avoid_repeats(Planner()), suite="validation", winnable_only=True, workers=workers))
