"""Plays the agent `ppo-graph` without torch, by running `CardGraphNetwork`'s forward pass in NumPy."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from scorpion_agents.policies.graph.batch import ACTORS, ROLE_PAIRS, graph_batch
from scorpion_agents.policies.graph.messages import gather, sum_rows
from scorpion_agents.policies.graph.shapes import MEAN_NODES
from scorpion_agents.policies.moves import Moves
from scorpion_agents.policies.trained_player import TrainedPlayer
from scorpion_env import card_graph, kernels
from scorpion_env.kernels import Array

Layer = tuple[Array, Array]

# A product with this many multiplications is too small for BLAS to start its threads, which would only waste
# CPU time.
_MAX_MULTIPLICATIONS = 1 << 18


def _matmul(rows: Array, matrix: Array) -> Array:
    """Return `rows @ matrix`, computed in blocks of rows that are small enough for one thread."""
    block, (inputs, outputs) = max(_MAX_MULTIPLICATIONS // matrix.size, 1), matrix.shape
    whole, result = len(rows) - len(rows) % block, np.empty((len(rows), outputs), np.float32)
    np.matmul(rows[:whole].reshape(-1, block, inputs), matrix, out=result[:whole].reshape(-1, block, outputs))
    np.matmul(rows[whole:], matrix, out=result[whole:])
    return result


def _relu_layer(rows: Array, layer: Layer) -> Array:
    activations: Array = np.maximum(_matmul(rows, layer[0]) + layer[1], 0)
    return activations


def _score_moves(layers: list[Layer], graph: Mapping[str, Any]) -> tuple[Array, Array]:
    """Return the legal actions of a batch of card graphs, sorted by game and action, and their scores."""
    (embed, _), *trunk, crossing, hidden, (last, bias) = layers
    batch = graph_batch(graph)
    states, moves = _matmul(batch.nodes, embed), len(batch.moves)
    for matrix, _ in trunk:
        states += _matmul(gather(states, batch.links), matrix)
    states = np.maximum(states, 0)
    pooled = sum_rows(states, batch.members, len(graph["cards"])) / MEAN_NODES
    actors = sum_rows(states, batch.actors, ACTORS * moves)
    crossings = sum_rows(_relu_layer(states, crossing), batch.crossings, ROLE_PAIRS * moves)
    actors = actors.reshape(moves, ACTORS * actors.shape[1])
    crossings = crossings.reshape(moves, ROLE_PAIRS * crossings.shape[1])
    inputs = np.concatenate([batch.moves, pooled[batch.games], actors, crossings], 1)
    # Rounding makes moves with equal inputs tie exactly, despite floating-point error.
    return batch.actions, (np.einsum("ij,j->i", _relu_layer(inputs, hidden), last[:, 0]) + bias).round(4)


class GraphNetwork(TrainedPlayer):
    """Plays the weights of a trained `CardGraphPolicy`."""

    def score(self, view: Array) -> tuple[Array, Array]:
        return _score_moves(self._layers, card_graph(kernels.to_views(view, rules=self.rules)))

    def score_all(self, views: Array, moves: Moves, min_moves: int) -> Array:
        rows, scores = moves.rows(), np.zeros(len(moves.actions), np.float32)
        needs_scores = np.diff(moves.starts) >= min_moves
        in_order = np.lexsort((moves.actions, rows))
        graph = card_graph(kernels.to_views(views[needs_scores], rules=self.rules))
        scores[in_order[needs_scores[rows]]] = _score_moves(self._layers, graph)[1]
        return scores
