"""Plays the agent `apprentice`, and gives access to its value head."""

import numpy as np

from scorpion_agents.policies.apprentice import forward
from scorpion_agents.policies.moves import Moves, list_all
from scorpion_agents.policies.trained_player import TrainedPlayer
from scorpion_agents.policies.weights import Weights
from scorpion_env import Views, kernels
from scorpion_env.kernels import Array

_VIEWS_PER_SLICE = 16_384  # Python can handle Ctrl-C only between slices.


class Apprentice(TrainedPlayer):
    """Plays the weights of a trained apprentice."""

    _NEAR_TIE = -1.0  # A view gets exactly the same scores in a batch, so near ties need no special care.

    def __init__(self, weights: Weights, any_rules: bool) -> None:
        self.network = forward.pack(weights)
        super().__init__(weights, any_rules)

    def score(self, view: Array) -> tuple[Array, Array]:
        moves = list_all(view)
        return moves.actions, self.score_all(view, moves, 1)

    def score_all(self, views: Array, moves: Moves, min_moves: int) -> Array:
        scores = np.zeros(len(moves.actions), np.float32)
        forward.score_views(self.network, views, *moves, min_moves, scores)
        return scores

    def values(self, views: Views) -> Array:
        """Estimate this agent's probability of winning, given that the deal is still winnable.

        Args:
            views: A batch of `n` views.

        Returns:
            A float64 array of shape `(n,)`.

        Raises:
            InputError: If `views` is not a `Views`, or has other rules than the weights were trained for.
        """
        self._check_views(views, "values")
        values = np.empty(len(views))
        for start in range(0, len(views), _VIEWS_PER_SLICE):
            part = slice(start, start + _VIEWS_PER_SLICE)
            forward.value_views(self.network, kernels.to_positions(views[part]), values[part])
        return values
