"""Plays the agent `ppo-mlp` without torch. It is Stable-Baselines3's stock MLP on the raw tableau."""

import math

import numpy as np

from scorpion_agents.policies.moves import Moves, list_all
from scorpion_agents.policies.trained_player import TrainedPlayer
from scorpion_env import kernels
from scorpion_env.kernels import Array, kernel

# Products of this many rows are too small for BLAS to start its threads, which would only waste CPU time.
_BLOCK = 32
# Stable-Baselines3 flattens an observation with its keys in alphabetical order, and `reserve` one-hot.
_GRID = (np.int8, (kernels.COLUMNS, kernels.DECK))
_FLAT = np.dtype(
    [("completed", np.int8, kernels.SUITS), ("face_down", _GRID), ("reserve", np.int8, 2), ("tableau", _GRID)]
)


@kernel
def _observe(views: Array, rows: Array) -> None:
    for index in range(len(views)):
        row = rows[index]
        undealt = kernels.observe(views[index], row.tableau, row.face_down, row.completed)
        row.reserve[0], row.reserve[1] = not undealt, undealt


def _flattened(views: Array, size: int) -> Array:
    """Return `size` flattened observations, concatenated. Those after the views' own are all zeros."""
    flat = np.zeros(size * _FLAT.itemsize, np.int8)
    _observe(views, np.frombuffer(flat, _FLAT))
    return flat.astype(np.float32)


class MlpNetwork(TrainedPlayer):
    """Plays the weights of a trained `MultiInputPolicy`, whose hidden layers use tanh."""

    def score(self, view: Array) -> tuple[Array, Array]:
        activations, (matrix, bias) = self._hidden(_flattened(view, 1)), self._layers[-1]
        actions = np.sort(list_all(view).actions)
        return actions, activations @ matrix[:, actions] + bias[actions]

    def score_all(self, views: Array, moves: Moves, min_moves: int) -> Array:
        matrix, bias = self._layers[-1]
        size = math.ceil(len(views) / _BLOCK) * _BLOCK
        blocks = _flattened(views, size).reshape(-1, _BLOCK, _FLAT.itemsize)
        activations = self._hidden(blocks).reshape(size, len(matrix))
        scores: Array = (activations[moves.rows()] * matrix.T[moves.actions]).sum(1) + bias[moves.actions]
        return scores

    def _hidden(self, activations: Array) -> Array:
        for matrix, bias in self._layers[:-1]:
            activations = np.tanh(activations @ matrix + bias)
        return activations
