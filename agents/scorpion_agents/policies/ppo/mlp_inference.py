"""Plays the agent `ppo-mlp` without torch. It is Stable-Baselines3's stock MLP on the raw tableau."""

import math

import numpy as np

from scorpion_agents.policies.moves import Moves, list_all
from scorpion_agents.policies.trained_player import TrainedPlayer
from scorpion_env import kernels
from scorpion_env.kernels import Array, kernel

# Products of this many rows are too small for BLAS to start its threads, which would only waste CPU time.
_BLOCK = 32
_OBSERVATION = kernels.record(
    ("tableau", np.int8, (kernels.COLUMNS, kernels.DECK)),
    ("face_down", np.int8, (kernels.COLUMNS, kernels.DECK)),
    ("completed", np.int8, kernels.SUITS),
)
_CELLS = kernels.COLUMNS * kernels.DECK


@kernel
def _flatten(views: Array, rows: Array) -> None:
    """Write each view's observation as Stable-Baselines3 flattens it, with the keys in alphabetical order."""
    observation = kernels.local(_OBSERVATION)
    for index in range(len(views)):
        undealt = kernels.observe(
            views[index], observation.tableau, observation.face_down, observation.completed
        )
        row, reserve = rows[index], kernels.SUITS + _CELLS
        for suit in range(kernels.SUITS):
            row[suit] = observation.completed[suit]
        row[reserve], row[reserve + 1] = not undealt, undealt
        for column in range(kernels.COLUMNS):
            for place in range(kernels.DECK):
                cell = kernels.DECK * column + place
                row[kernels.SUITS + cell] = observation.face_down[column, place]
                row[reserve + 2 + cell] = observation.tableau[column, place]


class MlpNetwork(TrainedPlayer):
    """Plays the weights of a trained `MultiInputPolicy`, whose hidden layers use tanh."""

    def score(self, view: Array) -> tuple[Array, Array]:
        activations, (matrix, bias) = self._hidden(self._flattened(view)[0]), self._layers[-1]
        actions = np.sort(list_all(view).actions)
        return actions, activations @ matrix[:, actions] + bias[actions]

    def score_all(self, views: Array, moves: Moves, min_moves: int) -> Array:
        matrix, bias = self._layers[-1]
        rows = np.zeros((math.ceil(len(views) / _BLOCK) * _BLOCK, self._input_size), np.float32)
        rows[: len(views)] = self._flattened(views)
        activations = self._hidden(rows.reshape(-1, _BLOCK, self._input_size)).reshape(len(rows), -1)
        scores: Array = (activations[moves.rows()] * matrix.T[moves.actions]).sum(1) + bias[moves.actions]
        return scores

    def _flattened(self, views: Array) -> Array:
        activations = np.empty((len(views), self._input_size), np.float32)
        _flatten(views, activations)
        return activations

    def _hidden(self, activations: Array) -> Array:
        for matrix, bias in self._layers[:-1]:
            activations = np.tanh(activations @ matrix + bias)
        return activations
