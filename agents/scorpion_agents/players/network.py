"""A trained network, played in NumPy."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from scorpion_agents.graphs.forward import score_moves
from scorpion_agents.players import heads
from scorpion_agents.players.moves import Moves, list_all
from scorpion_agents.players.player import BatchPlayer
from scorpion_agents.runs.weights import Weights
from scorpion_env import InputError, Rules, Views, card_graph, kernels
from scorpion_env.kernels import MAX_MOVES, Array, kernel

_BLOCK = 32  # rows in one product: too few for BLAS to wake its threads, which would only spin
_VALUES_A_SLICE = 16_384  # between two chances for Ctrl-C
_AT_ONCE = 4  # inputs that `_sparse_layer` adds in one pass


@kernel
def _describe_view_v1(view: Array, actions: Array, rows: Array) -> int:
    count = kernels.list_moves(view[0], actions)
    kernels.write_features(view[0], actions, count, rows)
    return count


@kernel
def _describe_views_v1(views: Array, starts: Array, actions: Array, fewest: int, rows: Array) -> None:
    for index in range(len(views)):
        start, count = starts[index], starts[index + 1] - starts[index]
        if count >= fewest:
            kernels.write_features(views[index], actions[start:], count, rows[start:])


@kernel
def _sparse_layer(inputs: Array, matrix: Array, bias: Array, live: Array, outputs: Array) -> None:
    """A ReLU layer. Over half its inputs are zero, and skipping them beats BLAS."""
    zero = np.float32(0)
    for row in range(len(inputs)):
        given, sums, count = inputs[row], outputs[row], 0
        for index in range(len(given)):
            live[count] = index
            count += given[index] != 0
        for unit in range(len(sums)):
            sums[unit] = bias[unit]
        for start in range(0, count - count % _AT_ONCE, _AT_ONCE):
            a, b, c, d = live[start], live[start + 1], live[start + 2], live[start + 3]
            of_a, of_b, of_c, of_d = given[a], given[b], given[c], given[d]
            to_a, to_b, to_c, to_d = matrix[a], matrix[b], matrix[c], matrix[d]
            for unit in range(len(sums)):
                sums[unit] += of_a * to_a[unit] + of_b * to_b[unit] + (of_c * to_c[unit] + of_d * to_d[unit])
        for place in range(count - count % _AT_ONCE, count):
            of_a, to_a = given[live[place]], matrix[live[place]]
            for unit in range(len(sums)):
                sums[unit] += of_a * to_a[unit]
        for unit in range(len(sums)):
            sums[unit] = sums[unit] if sums[unit] > zero else zero


class _Features(NamedTuple):
    of_view: Callable[[Array, Array, Array], int]
    of_views: Callable[[Array, Array, Array, int, Array], None]


_FEATURES = {1: _Features(_describe_view_v1, _describe_views_v1)}


class _Network(BatchPlayer):
    """Plays the legal move that the network scores highest."""

    _NEAR_TIE = 1e-3

    def __init__(self, weights: Weights, any_rules: bool) -> None:
        self._layers, self._version = weights.layers(), weights.features_version
        self._only_rules = None if any_rules else weights.rules
        self._inputs = len(self._layers[0][0])
        self.reset(seed=0, rules=weights.rules)

    def reset(self, *, seed: int, rules: Rules) -> None:
        self.check_rules(rules)
        super().reset(seed=seed, rules=rules)

    def check_rules(self, rules: Rules) -> None:
        if self._only_rules not in (None, rules):
            raise InputError(
                f"these weights were trained under {self._only_rules}, not {rules}; "
                "write ',any_rules=true' after the agent to use them anyway"
            )


class MoveNetwork(_Network):
    """Scores each move from its features."""

    def score(self, view: Array) -> tuple[Array, Array]:
        actions, rows = np.empty(MAX_MOVES, np.int16), np.empty((MAX_MOVES, self._inputs), np.float32)
        count = _FEATURES[self._version].of_view(view, actions, rows)
        return actions[:count], self._rate(rows[:count])

    def score_all(self, views: Array, moves: Moves, fewest: int) -> Array:
        signal = np.zeros((len(moves.actions), self._inputs), np.float32)
        _FEATURES[self._version].of_views(views, *moves, fewest, signal)
        live = np.empty(max(len(matrix) for matrix, _ in self._layers), np.int64)
        for matrix, bias in self._layers[:-1]:
            inputs, signal = signal, np.empty((len(signal), len(bias)), np.float32)
            _sparse_layer(inputs, matrix, bias, live, signal)
        matrix, bias = self._layers[-1]
        scores: Array = (np.einsum("ij,j->i", signal, matrix[:, 0]) + bias).round(4)
        return scores

    def _rate(self, signal: Array) -> Array:
        for matrix, bias in self._layers[:-1]:
            signal = np.maximum(signal @ matrix + bias, 0)
        matrix, bias = self._layers[-1]
        # Moves with equal features tie exactly, and rounding keeps the last bits from choosing between them.
        scores: Array = (signal @ matrix + bias)[:, 0].round(4)
        return scores


class TableauNetwork(_Network):
    """Stable-Baselines3's stock network: the keys flattened in alphabetical order, then tanh layers."""

    def score(self, view: Array) -> tuple[Array, Array]:
        signal, (matrix, bias) = self._hidden(self._flattened(view)[0]), self._layers[-1]
        actions = np.sort(list_all(view).actions)
        return actions, signal @ matrix[:, actions] + bias[actions]

    def score_all(self, views: Array, moves: Moves, fewest: int) -> Array:
        matrix, bias = self._layers[-1]
        rows = np.zeros((-(-len(views) // _BLOCK) * _BLOCK, self._inputs), np.float32)
        rows[: len(views)] = self._flattened(views)
        signal = self._hidden(rows.reshape(-1, _BLOCK, self._inputs)).reshape(len(rows), -1)
        scores: Array = (signal[moves.rows()] * matrix.T[moves.actions]).sum(1) + bias[moves.actions]
        return scores

    def _flattened(self, views: Array) -> Array:
        signal = np.empty((len(views), self._inputs), np.float32)
        _flatten(views, signal)
        return signal

    def _hidden(self, signal: Array) -> Array:
        for matrix, bias in self._layers[:-1]:
            signal = np.tanh(signal @ matrix + bias)
        return signal


_SEEN = kernels.record(
    ("tableau", np.int8, (kernels.COLUMNS, kernels.DECK)),
    ("face_down", np.int8, (kernels.COLUMNS, kernels.DECK)),
    ("completed", np.int8, kernels.SUITS),
)
_CELLS = kernels.COLUMNS * kernels.DECK


@kernel
def _flatten(views: Array, rows: Array) -> None:
    seen = kernels.local(_SEEN)
    for index in range(len(views)):
        undealt = kernels.observe(views[index], seen.tableau, seen.face_down, seen.completed)
        row, reserve = rows[index], kernels.SUITS + _CELLS
        for suit in range(kernels.SUITS):
            row[suit] = seen.completed[suit]
        row[reserve], row[reserve + 1] = not undealt, undealt
        for column in range(kernels.COLUMNS):
            for place in range(kernels.DECK):
                cell = kernels.DECK * column + place
                row[kernels.SUITS + cell] = seen.face_down[column, place]
                row[reserve + 2 + cell] = seen.tableau[column, place]


class GraphNetwork(_Network):
    """Reads the card graph."""

    def score(self, view: Array) -> tuple[Array, Array]:
        return score_moves(self._layers, card_graph(kernels.to_views(view, rules=self.rules)))

    def score_all(self, views: Array, moves: Moves, fewest: int) -> Array:
        rows, scores = moves.rows(), np.zeros(len(moves.actions), np.float32)
        asked = np.diff(moves.starts) >= fewest
        in_order = np.lexsort((moves.actions, rows))
        graph = card_graph(kernels.to_views(views[asked], rules=self.rules))
        scores[in_order[asked[rows]]] = score_moves(self._layers, graph)[1]
        return scores


class Apprentice(_Network):
    """Scores each move from its effects, and each view from its outlook."""

    _NEAR_TIE = -1.0  # a batch is summed exactly as one view is

    def __init__(self, weights: Weights, any_rules: bool) -> None:
        self.network = heads.pack(weights)
        super().__init__(weights, any_rules)

    def score(self, view: Array) -> tuple[Array, Array]:
        moves = list_all(view)
        return moves.actions, self.score_all(view, moves, 1)

    def score_all(self, views: Array, moves: Moves, fewest: int) -> Array:
        scores = np.zeros(len(moves.actions), np.float32)
        heads.score_views(self.network, views, *moves, fewest, scores)
        return scores

    def values(self, views: Views) -> Array:
        """float64, `(n,)`: this player's chance of winning, given that the deal can still be won."""
        if not isinstance(views, Views):
            raise InputError(f"values takes Views, such as games.views(), not {type(views).__name__}")
        self.check_rules(views.rules)
        values = np.empty(len(views))
        for start in range(0, len(views), _VALUES_A_SLICE):
            part = slice(start, start + _VALUES_A_SLICE)
            heads.value_views(self.network, kernels.to_positions(views[part]), values[part])
        return values


def network_player(weights: Weights, *, any_rules: bool = False) -> Any:
    kinds = {"moves": MoveNetwork, "mlp": TableauNetwork, "graph": GraphNetwork, "apprentice": Apprentice}
    return kinds[weights.network](weights, any_rules)
