"""The Muon optimiser (Jordan et al., 2024), for every parameter of a network.

`torch.optim.Muon` refuses biases, and computes in bfloat16, which makes it several times slower on a CPU.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM, _WEIGHT_DECAY, _ITERATIONS = 0.95, 0.03, 5
_LINEAR, _CUBIC, _QUINTIC = 3.4445, -4.775, 2.0315
_ADAM_RMS = 0.2  # Adam's updates have about this root mean square (Liu et al., 2025).


class Muon(torch.optim.Optimizer):
    """Nesterov momentum, whose update is orthogonalised and then scaled to the size of Adam's.

    Args:
        params: The parameters. Each is treated as a matrix with one row for each index of its first axis.
        lr: The learning rate.
    """

    def __init__(self, params: Iterable[Tensor], lr: float) -> None:
        super().__init__(params, {"lr": lr})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for parameter in group["params"]:
                if (gradient := parameter.grad) is not None:
                    state: dict[str, Any] = self.state[parameter]
                    momentum = state.setdefault("momentum", torch.zeros_like(gradient))
                    momentum.lerp_(gradient, 1 - _MOMENTUM)
                    update = _orthogonalised(torch.atleast_2d(gradient.lerp(momentum, _MOMENTUM)).flatten(1))
                    step_size = group["lr"] * _ADAM_RMS * max(update.shape) ** 0.5
                    # The updates never shrink, so without decay the weights would keep growing.
                    parameter.mul_(1 - group["lr"] * _WEIGHT_DECAY)
                    parameter.sub_(update.reshape_as(parameter), alpha=step_size)


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Move the matrix's singular values close to 1, by Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-9)
    for _ in range(_ITERATIONS if len(matrix) > 1 else 0):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=_CUBIC, alpha=_QUINTIC), matrix, beta=_LINEAR)
    return matrix
