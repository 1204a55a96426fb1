"""The apprentice's network in torch. `forward.py` plays it."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from scorpion_agents.policies.apprentice.forward import ODDS, weigh_cycles
from scorpion_agents.policies.sparse import add_inputs
from scorpion_agents.policies.weights import CHANNELS_AT_ONCE, apprentice_shapes
from scorpion_agents.training.apprentice.self_play import Batch, Cycles, Rows
from scorpion_env.kernels import CYCLE_SHAPES, Array, kernel, local, unrolled

_CYCLE_PACE = 6  # Adam moves the traits' log-odds so much faster than other weights
_CHANNEL_SCALE = 2


@unrolled
def _sparse_forward(rows: Rows, matrix: Array, sums: Array) -> None:
    starts, stops, places, signals = rows
    for row in range(len(starts)):
        add_inputs(matrix, places[starts[row] :], signals[starts[row] :], stops[row] - starts[row], sums[row])


@unrolled
def _sparse_backward(rows: Rows, slopes: Array, gradient: Array) -> None:
    starts, stops, places, signals = rows
    for row in range(len(starts)):
        slope = slopes[row]
        for at in range(starts[row], stops[row]):
            signal, total = signals[at], gradient[places[at]]
            for unit in range(len(slope)):
                total[unit] += signal * slope[unit]


class _SparseProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, matrix: Tensor, rows: Rows) -> Tensor:
        context.rows, context.shape = rows, matrix.shape
        sums = np.zeros((len(rows[0]), matrix.shape[1]), np.float32)
        _sparse_forward(rows, matrix.detach().contiguous().numpy(), sums)
        return torch.from_numpy(sums)

    @staticmethod
    def backward(context: Any, *given: Tensor) -> tuple[Tensor, None]:
        gradient = np.zeros(context.shape, np.float32)
        _sparse_backward(context.rows, given[0].contiguous().numpy(), gradient)
        return torch.from_numpy(gradient), None


@kernel
def _cycles_forward(cycles: Cycles, layer: Array, channels: Array) -> None:
    starts, traits = cycles
    for row in range(len(starts)):
        at = starts[row]
        for part in range(channels.shape[1]):
            at += weigh_cycles(layer, traits[at:], channels[row, part])


@unrolled
def _cycles_backward(cycles: Cycles, layer: Array, slopes: Array, gradient: Array) -> None:
    """The gradient for the logs of `layer`."""
    (starts, traits), odds, one = cycles, local(ODDS).numbers, np.float32(1)
    for first in range(0, layer.shape[1], CHANNELS_AT_ONCE):
        start = layer[len(layer) - 1, first:]
        for row in range(len(starts)):
            at = starts[row]
            for part in range(slopes.shape[1]):
                slope = slopes[row, part, first:]
                while traits[at] >= 0:
                    opens = at
                    for unit in range(CHANNELS_AT_ONCE):
                        odds[unit] = start[unit]
                    while at == opens or traits[at - 1] >= CYCLE_SHAPES:
                        factors, at = layer[traits[at], first:], at + 1
                        for unit in range(CHANNELS_AT_ONCE):
                            odds[unit] *= factors[unit]
                    for unit in range(CHANNELS_AT_ONCE):
                        against = one / (one + odds[unit])
                        odds[unit] = slope[unit] * against * (one - against)
                    for place in range(opens, at + 1):
                        total = gradient[traits[place] if place < at else len(layer) - 1, first:]
                        for unit in range(CHANNELS_AT_ONCE):
                            total[unit] += odds[unit]
                at += 1


class _CycleSums(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, logs: Tensor, cycles: Cycles, lists: int) -> Tensor:
        context.cycles, context.layer = cycles, logs.detach().exp().numpy()
        channels = np.empty((len(cycles[0]), lists, logs.shape[1]), np.float32)
        _cycles_forward(cycles, context.layer, channels)
        return torch.from_numpy(channels)

    @staticmethod
    def backward(context: Any, *given: Tensor) -> tuple[Tensor, None, None]:
        gradient = np.zeros_like(context.layer)
        _cycles_backward(context.cycles, context.layer, given[0].contiguous().numpy(), gradient)
        return torch.from_numpy(gradient), None, None


class _CycleLayer(nn.Module):
    """Learns log-odds. The weights that play are the odds, so that play needs no exponential."""

    def __init__(self, traits: int, channels: int) -> None:
        super().__init__()
        logs = 0.15 * torch.randn(traits + 1, channels)
        logs[CYCLE_SHAPES:] -= 0.3  # each card in a cycle is one more way for it to come to nothing
        self.logs = nn.Parameter(logs / _CYCLE_PACE)

    @property
    def weight(self) -> Tensor:
        return (_CYCLE_PACE * self.logs[:-1]).exp().T

    @property
    def bias(self) -> Tensor:
        return (_CYCLE_PACE * self.logs[-1]).exp()

    def forward(self, cycles: Cycles, lists: int) -> tuple[Tensor, ...]:
        sums: Tensor = _CycleSums.apply(_CYCLE_PACE * self.logs, cycles, lists)  # type: ignore[no-untyped-call]
        return sums.unbind(1)


class _SparseLayer(nn.Module):
    """Its inputs are plain counts, which `mean` and `scale` bring near 0 and 1, and then some channels."""

    def __init__(self, inputs: int, outputs: int, channels: int) -> None:
        super().__init__()
        self.counts = inputs - channels
        self.matrix = nn.Parameter(0.03 * torch.randn(inputs, outputs))
        self.offset = nn.Parameter(torch.zeros(outputs))
        self.mean = nn.Parameter(torch.zeros(inputs), requires_grad=False)
        self.scale = nn.Parameter(torch.full((inputs, 1), float(_CHANNEL_SCALE)), requires_grad=False)

    @property
    def weight(self) -> Tensor:
        return (self.matrix * self.scale).T

    @property
    def bias(self) -> Tensor:
        return self.offset - self.weight @ self.mean

    def fit_inputs(self, rows: int, places: Array, signals: Array) -> None:
        seen, sums, squares = (np.bincount(places, size, self.counts) for size in (None, signals, signals**2))
        self.mean[: self.counts] = torch.tensor(sums / rows)
        self.scale[: self.counts, 0] = torch.tensor(np.maximum(squares / np.maximum(seen, 1), 1) ** -0.5)

    def forward(self, rows: Rows, channels: Tensor) -> Tensor:
        matrix = self.matrix * self.scale
        sums: Tensor = _SparseProduct.apply(matrix[: self.counts], rows)  # type: ignore[no-untyped-call]
        return sums.addmm(channels, matrix[self.counts :]).add_(self.offset - self.mean @ matrix)


class ApprenticeNetwork(nn.Module):
    def __init__(self, channels: int, widths: list[int]) -> None:
        super().__init__()
        cycles, outlook, effects, *heads = apprentice_shapes(channels, widths)
        self.cycles = _CycleLayer(*cycles)
        self.outlook, self.effects = _SparseLayer(*outlook, channels), _SparseLayer(*effects, 2 * channels)
        self.policy = nn.ModuleList(nn.Linear(*shape) for shape in heads[: len(widths)])
        self.value = nn.ModuleList(nn.Linear(*shape) for shape in heads[len(widths) :])
        self.verdict = nn.Linear(widths[-1], 1)  # serves training alone

    def playing_layers(self) -> list[Any]:
        return [self.cycles, self.outlook, self.effects, *self.policy, *self.value]

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """Logits: of each move, that it keeps the deal winnable, and of each view's value."""
        view_index = torch.from_numpy(batch.view_index)
        (now,), (after, last) = self.cycles(batch.view_cycles, 1), self.cycles(batch.move_cycles, 2)
        changes = torch.cat([after - now.index_select(0, view_index), last - after], 1)
        views = self.outlook(batch.outlooks, now)
        moves = self.effects(batch.effects, changes).add_(views.index_select(0, view_index)).relu_()
        views = views.relu()
        for policy, value in zip(self.policy[:-1], self.value[:-1], strict=True):
            moves, views = policy(moves).relu_(), value(views).relu_()
        return self.policy[-1](moves)[:, 0], self.verdict(moves)[:, 0], self.value[-1](views)[:, 0]
