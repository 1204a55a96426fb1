"""A planner that searches a sample of layouts with `solve_sample`.

python examples/belief_planner.py

A layout is one possible assignment of the hidden cards, also called a determinization. A line is a sequence
of moves up to the next reveal. After each reveal, the planner samples new layouts and plays the line that
wins the most of them.
"""

import warnings

import numpy as np

from scorpion_agents import evaluate
from scorpion_env import Rules, UndecidedWarning, View, Views, solve_sample
from scorpion_env.kernels import Array

LAYOUTS = 500


class BeliefPlanner:
    takes_views = True  # The benchmark passes this policy a View instead of an observation.

    def reset(self, *, seed: int, rules: Rules) -> None:
        self.rng = np.random.default_rng(seed)
        self.line: list[int] = []

    def __call__(self, view: View, action_mask: Array) -> int:
        if not self.line:
            # To use your own belief model, build the layouts with `views.fill(hidden_cards)` instead.
            views = Views.of([view])
            with warnings.catch_warnings(action="ignore", category=UndecidedWarning):
                layouts, _ = views.sample_winnable(self.rng, LAYOUTS, max_draws=10_000, max_positions=1000)
            self.line = solve_sample(layouts, max_positions=1000 * LAYOUTS).actions if len(layouts) else []
        if not self.line:  # No winning line was found, so the game is probably lost.
            return view.legal_actions()[-1]
        return self.line.pop(0)


if __name__ == "__main__":
    print(evaluate(BeliefPlanner(), suite="validation-winnable", first=100))
