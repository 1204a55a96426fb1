"""The apprentice's network in torch. `players/heads.py` plays it."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from scorpion_agents.learning.lessons import Rows
from scorpion_agents.players.heads import add_inputs
from scorpion_agents.runs.weights import apprentice_shapes
from scorpion_env.kernels import Array, kernel


@kernel
def _forward(rows: Rows, matrix: Array, sums: Array) -> None:
    starts, stops, places, signals = rows
    for row in range(len(starts)):
        add_inputs(matrix, places[starts[row] :], signals[starts[row] :], stops[row] - starts[row], sums[row])


@kernel
def _backward(rows: Rows, slopes: Array, gradient: Array) -> None:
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
        _forward(rows, matrix.detach().contiguous().numpy(), sums)
        return torch.from_numpy(sums)

    @staticmethod
    def backward(context: Any, *given: Tensor) -> tuple[Tensor, None]:
        gradient = np.zeros(context.shape, np.float32)
        _backward(context.rows, given[0].contiguous().numpy(), gradient)
        return torch.from_numpy(gradient), None


class _SparseLayer(nn.Module):
    """Its inputs are plain counts, so each has a `scale` that brings it near 1."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.matrix = nn.Parameter(0.08 * torch.randn(inputs, outputs))
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.scale = nn.Parameter(torch.ones(inputs, 1), requires_grad=False)

    @property
    def weight(self) -> Tensor:
        return (self.matrix * self.scale).T

    def fit_scale(self, places: Array, signals: Array) -> None:
        counts, squares = (np.bincount(places, size, len(self.scale)) for size in (None, signals**2))
        self.scale[:, 0] = torch.tensor(np.maximum(squares / np.maximum(counts, 1), 1) ** -0.5)

    def forward(self, rows: Rows) -> Tensor:
        sums: Tensor = _SparseProduct.apply(self.matrix * self.scale, rows)  # type: ignore[no-untyped-call]
        return sums


class ApprenticeNetwork(nn.Module):
    def __init__(self, widths: list[int]) -> None:
        super().__init__()
        outlook, effects, *heads = apprentice_shapes(widths)
        self.outlook, self.effects = _SparseLayer(*outlook), _SparseLayer(*effects)
        self.policy = nn.ModuleList(nn.Linear(*shape) for shape in heads[: len(widths)])
        self.value = nn.ModuleList(nn.Linear(*shape) for shape in heads[len(widths) :])
        self.verdict = nn.Linear(widths[-1], 1)  # serves training alone

    def playing_layers(self) -> list[Any]:
        return [self.outlook, self.effects, *self.policy, *self.value]

    def forward(self, outlooks: Rows, effects: Rows, owners: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Logits: of each move, that it keeps the deal winnable, and of each view's value."""
        views = self.outlook(outlooks) + self.outlook.bias
        moves = self.effects(effects).add_(views.index_select(0, owners)).relu_()
        views = views.relu()
        for policy, value in zip(self.policy[:-1], self.value[:-1], strict=True):
            moves, views = policy(moves).relu_(), value(views).relu_()
        return self.policy[-1](moves)[:, 0], self.verdict(moves)[:, 0], self.value[-1](views)[:, 0]
