"""The apprentice's network in torch. `policies.apprentice.forward` describes it, and plays it."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from scorpion_agents.policies.apprentice.forward import ODDS, weigh_cycles
from scorpion_agents.policies.sparse import add_inputs
from scorpion_agents.policies.weights import CHANNELS_AT_ONCE, Weights, apprentice_shapes
from scorpion_agents.training.apprentice.self_play import Batch, Cycles, Rows
from scorpion_env.kernels import CYCLE_SHAPES, Array, kernel, local, shared

_LOG_ODDS_SCALE = 6  # This scale makes Adam change the cycle layer's log-odds faster than the other weights.
_CHANNEL_SCALE = 2


@shared
def _sparse_forward(rows: Rows, matrix: Array, sums: Array) -> None:
    starts, stops, indices, values = rows
    for row in range(len(starts)):
        add_inputs(matrix, indices[starts[row] :], values[starts[row] :], stops[row] - starts[row], sums[row])


@shared
def _sparse_backward(rows: Rows, output_grads: Array, gradient: Array) -> None:
    starts, stops, indices, values = rows
    for row in range(len(starts)):
        output_grad = output_grads[row]
        for at in range(starts[row], stops[row]):
            value, total = values[at], gradient[indices[at]]
            for unit in range(len(output_grad)):
                total[unit] += value * output_grad[unit]


class _SparseProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, matrix: Tensor, rows: Rows) -> Tensor:
        context.rows, context.shape = rows, matrix.shape
        sums = np.zeros((len(rows[0]), matrix.shape[1]), np.float32)
        _sparse_forward(rows, matrix.detach().contiguous().numpy(), sums)
        return torch.from_numpy(sums)

    @staticmethod
    def backward(context: Any, *grads: Tensor) -> tuple[Tensor, None]:
        gradient = np.zeros(context.shape, np.float32)
        _sparse_backward(context.rows, grads[0].contiguous().numpy(), gradient)
        return torch.from_numpy(gradient), None


@kernel
def _cycles_forward(cycles: Cycles, layer: Array, channels: Array) -> None:
    starts, traits = cycles
    for row in range(len(starts)):
        at = starts[row]
        for part in range(channels.shape[1]):
            at += weigh_cycles(layer, traits[at:], channels[row, part])


@shared
def _cycles_backward(cycles: Cycles, layer: Array, output_grads: Array, gradient: Array) -> None:
    """Add the gradient with respect to the logarithm of `layer` to `gradient`."""
    (starts, traits), odds, one = cycles, local(ODDS).numbers, np.float32(1)
    for first in range(0, layer.shape[1], CHANNELS_AT_ONCE):
        start = layer[len(layer) - 1, first:]
        for row in range(len(starts)):
            at = starts[row]
            for part in range(output_grads.shape[1]):
                output_grad = output_grads[row, part, first:]
                while traits[at] >= 0:
                    cycle_start = at
                    for unit in range(CHANNELS_AT_ONCE):
                        odds[unit] = start[unit]
                    while at == cycle_start or traits[at - 1] >= CYCLE_SHAPES:
                        factors, at = layer[traits[at], first:], at + 1
                        for unit in range(CHANNELS_AT_ONCE):
                            odds[unit] *= factors[unit]
                    for unit in range(CHANNELS_AT_ONCE):
                        complement = one / (one + odds[unit])
                        odds[unit] = output_grad[unit] * complement * (one - complement)
                    for place in range(cycle_start, at + 1):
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
    def backward(context: Any, *grads: Tensor) -> tuple[Tensor, None, None]:
        gradient = np.zeros_like(context.layer)
        _cycles_backward(context.cycles, context.layer, grads[0].contiguous().numpy(), gradient)
        return torch.from_numpy(gradient), None, None


class _CycleLayer(nn.Module):
    """The cycle layer. It learns log-odds but exports odds, so that playing needs no exponential."""

    def __init__(self, traits: int, channels: int) -> None:
        super().__init__()
        logs = 0.15 * torch.randn(traits + 1, channels)
        logs[CYCLE_SHAPES:] -= 0.3  # Each extra card in a cycle makes it less likely to matter.
        self.logs = nn.Parameter(logs / _LOG_ODDS_SCALE)

    @property
    def weight(self) -> Tensor:
        return (_LOG_ODDS_SCALE * self.logs[:-1]).exp().T

    @property
    def bias(self) -> Tensor:
        return (_LOG_ODDS_SCALE * self.logs[-1]).exp()

    def forward(self, cycles: Cycles, lists: int) -> tuple[Tensor, ...]:
        sums: Tensor = _CycleSums.apply(_LOG_ODDS_SCALE * self.logs, cycles, lists)  # type: ignore[no-untyped-call]
        return sums.unbind(1)


class _SparseLayer(nn.Module):
    """A linear layer over sparse counts, standardised by `mean` and `scale`, and then dense channels."""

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

    def fit_inputs(self, rows: int, indices: Array, values: Array) -> None:
        """Set `mean` and `scale` from the nonzero entries of `rows` input rows."""
        seen, sums, squares = (
            np.bincount(indices, terms, self.counts) for terms in (None, values, values**2)
        )
        self.mean[: self.counts] = torch.tensor(sums / rows)
        self.scale[: self.counts, 0] = torch.tensor(np.maximum(squares / np.maximum(seen, 1), 1) ** -0.5)

    def forward(self, rows: Rows, channels: Tensor) -> Tensor:
        matrix = self.matrix * self.scale
        sums: Tensor = _SparseProduct.apply(matrix[: self.counts], rows)  # type: ignore[no-untyped-call]
        return sums.addmm(channels, matrix[self.counts :]).add_(self.offset - self.mean @ matrix)


class ApprenticeNetwork(nn.Module):
    """The policy and value network, with an auxiliary head that predicts each move's verdict."""

    def __init__(self, channels: int, widths: list[int]) -> None:
        super().__init__()
        cycles, outlook, effects, *heads = apprentice_shapes(channels, widths)
        self.cycles = _CycleLayer(*cycles)
        self.outlook, self.effects = _SparseLayer(*outlook, channels), _SparseLayer(*effects, 2 * channels)
        self.policy = nn.ModuleList(nn.Linear(*shape) for shape in heads[: len(widths)])
        self.value = nn.ModuleList(nn.Linear(*shape) for shape in heads[len(widths) :])
        self.verdict = nn.Linear(widths[-1], 1)

    def playing_tensors(self) -> dict[str, Array]:
        """Return the parameters of the layers that play, under the names that `Weights` expects."""
        layers = [self.cycles, self.outlook, self.effects, *self.policy, *self.value]
        return {
            f"actor.{index}.{name}": getattr(layer, name).numpy(force=True).copy()
            for index, layer in enumerate(layers)
            for name in ("weight", "bias")
        }

    @torch.no_grad()
    def load_playing_layers(self, weights: Weights) -> None:
        """Set the parameters so that `playing_tensors` gives these weights, at the current input scaling."""
        layers = [(torch.tensor(matrix), torch.tensor(bias)) for matrix, bias in weights.layers()]
        self.cycles.logs.copy_(torch.vstack(layers[0]).log() / _LOG_ODDS_SCALE)
        for sparse, (matrix, bias) in zip((self.outlook, self.effects), layers[1:3], strict=True):
            sparse.matrix.copy_(matrix / sparse.scale)
            sparse.offset.copy_(bias + sparse.mean @ matrix)
        for linear, (matrix, bias) in zip((*self.policy, *self.value), layers[3:], strict=True):
            linear.load_state_dict({"weight": matrix.T, "bias": bias})

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """Return the logits of the policy, of each move's verdict, and of each view's value."""
        view_index = torch.from_numpy(batch.view_index)
        (now,), (after, last) = self.cycles(batch.view_cycles, 1), self.cycles(batch.move_cycles, 2)
        changes = torch.cat([after - now.index_select(0, view_index), last - after], 1)
        views = self.outlook(batch.outlooks, now)
        moves = self.effects(batch.effects, changes).add_(views.index_select(0, view_index)).relu_()
        views = views.relu()
        for policy, value in zip(self.policy[:-1], self.value[:-1], strict=True):
            moves, views = policy(moves).relu_(), value(views).relu_()
        return self.policy[-1](moves)[:, 0], self.verdict(moves)[:, 0], self.value[-1](views)[:, 0]
