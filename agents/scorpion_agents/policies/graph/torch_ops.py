"""The graph network's two sparse operations, in plain torch and as Numba kernels for the CPU."""

from typing import Any

import torch
from torch import Tensor

from scorpion_agents.policies.graph import messages
from scorpion_agents.policies.graph.batch import OVER, UNDER
from scorpion_agents.policies.graph.messages import ABOVE, BENEATH, GROUPS, LINKS, SUM_SCALE
from scorpion_env.kernels import DECK


def plain_layer(states: Tensor, links: Tensor, weight: Tensor) -> Tensor:
    """Return the states after one residual message-passing layer."""
    own = states.relu()
    groups = torch.cat([own, own.new_zeros(1, own.shape[1])]).chunk(GROUPS, 1)  # Link -1 reads the zeros.
    linked = [groups[link % GROUPS][links[:, link]] for link in range(LINKS)]
    sums = [_sum_along(groups[ABOVE], links[:, OVER]), _sum_along(groups[BENEATH], links[:, UNDER])]
    return states + torch.cat([own, *linked, SUM_SCALE * torch.cat(sums, 1)], 1) @ weight.T


def _sum_along(rows: Tensor, link: Tensor) -> Tensor:
    """Return, for each node, the sum of the rows that are reached by following `link` repeatedly.

    The last row must be zeros, for link -1. This uses pointer jumping, because differences of cumulative sums
    would need float64, which MPS lacks.
    """
    link = torch.cat([link, link.new_full((1,), -1)]).long() % len(rows)
    sums = rows.index_select(0, link)
    for _ in range(DECK.bit_length()):
        sums, link = sums + sums.index_select(0, link), link[link]
    return sums[:-1]


def plain_sum(rows: Tensor, pairs: Tensor, size: int) -> Tensor:
    """Return `size` rows of sums, in which each `rows[pairs[0, i]]` is added to row `pairs[1, i]`."""
    return rows.new_zeros(size, rows.shape[1]).index_add(0, pairs[1].long(), rows.index_select(0, pairs[0]))


def _array(tensor: Tensor) -> Any:
    return tensor.detach().contiguous().numpy()


class CompiledLayer(torch.autograd.Function):
    """Computes `plain_layer` and its gradient with Numba kernels."""

    @staticmethod
    def forward(context: Any, states: Tensor, links: Tensor, weight: Tensor) -> Tensor:
        inputs = torch.from_numpy(messages.gather(_array(states), _array(links)))
        context.save_for_backward(states, links, weight, inputs)
        return torch.addmm(states, inputs, weight.T)

    @staticmethod
    def backward(context: Any, *grads: Tensor) -> tuple[Tensor, None, Tensor]:
        (output_grad,), (states, links, weight, inputs) = grads, context.saved_tensors
        state_grad = output_grad.clone(memory_format=torch.contiguous_format)
        messages.add_gradient(_array(output_grad @ weight), _array(states), _array(links), _array(state_grad))
        return state_grad, None, output_grad.T @ inputs


class CompiledSum(torch.autograd.Function):
    """Computes `plain_sum` and its gradient with Numba kernels."""

    @staticmethod
    def forward(context: Any, rows: Tensor, pairs: Tensor, size: int) -> Tensor:
        context.pairs, context.size = _array(pairs), len(rows)
        return torch.from_numpy(messages.sum_rows(_array(rows), context.pairs, size))

    @staticmethod
    def backward(context: Any, *grads: Tensor) -> tuple[Tensor, None, None]:
        gradient = messages.sum_rows(_array(grads[0]), context.pairs[::-1], context.size)
        return torch.from_numpy(gradient), None, None
