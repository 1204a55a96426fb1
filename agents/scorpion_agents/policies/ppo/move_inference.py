"""Plays the agent `ppo` without torch. One MLP scores each move from version 1 of its move features."""

import numpy as np

from scorpion_agents.policies.moves import Moves
from scorpion_agents.policies.sparse import add_inputs, drop_zeros
from scorpion_agents.policies.trained_player import TrainedPlayer
from scorpion_env import kernels, move_feature_names
from scorpion_env.kernels import MAX_MOVES, Array, kernel

_FEATURES = len(move_feature_names(1))


@kernel
def _view_features(view: Array, actions: Array, features: Array) -> int:
    count = kernels.list_moves(view[0], actions)
    kernels.write_features(view[0], actions, count, features)
    return count


@kernel
def _batch_features(views: Array, starts: Array, actions: Array, min_moves: int, features: Array) -> None:
    for index in range(len(views)):
        start, count = starts[index], starts[index + 1] - starts[index]
        if count >= min_moves:
            kernels.write_features(views[index], actions[start:], count, features[start:])


@kernel
def _relu_layer(
    inputs: Array, matrix: Array, bias: Array, indices: Array, values: Array, outputs: Array
) -> None:
    """Apply a linear layer and a ReLU to each row. `indices` and `values` are scratch space.

    More than half of the inputs are zero, so skipping those is faster than a dense BLAS product.
    """
    zero = np.float32(0)
    for row in range(len(inputs)):
        sums, count = outputs[row], drop_zeros(inputs[row], len(matrix), indices, values)
        for unit in range(len(sums)):
            sums[unit] = bias[unit]
        add_inputs(matrix, indices, values, count, sums)
        for unit in range(len(sums)):
            sums[unit] = sums[unit] if sums[unit] > zero else zero


class MoveNetwork(TrainedPlayer):
    """Plays the weights of a trained `MovePolicy`."""

    def score(self, view: Array) -> tuple[Array, Array]:
        actions, features = np.empty(MAX_MOVES, np.int16), np.empty((MAX_MOVES, _FEATURES), np.float32)
        count = _view_features(view, actions, features)
        return actions[:count], self._forward(features[:count])

    def score_all(self, views: Array, moves: Moves, min_moves: int) -> Array:
        activations = np.zeros((len(moves.actions), _FEATURES), np.float32)
        _batch_features(views, *moves, min_moves, activations)
        widest = max(len(matrix) for matrix, _ in self._layers)
        indices, values = np.empty(widest, np.int64), np.empty(widest, np.float32)
        for matrix, bias in self._layers[:-1]:
            inputs, activations = activations, np.empty((len(activations), len(bias)), np.float32)
            _relu_layer(inputs, matrix, bias, indices, values, activations)
        matrix, bias = self._layers[-1]
        scores: Array = (np.einsum("ij,j->i", activations, matrix[:, 0]) + bias).round(4)
        return scores

    def _forward(self, activations: Array) -> Array:
        for matrix, bias in self._layers[:-1]:
            activations = np.maximum(activations @ matrix + bias, 0)
        matrix, bias = self._layers[-1]
        # Rounding makes moves with equal features tie exactly, despite floating-point error.
        scores: Array = (activations @ matrix + bias)[:, 0].round(4)
        return scores
