"""Numba kernels for message passing and its gradient.

A node's state is split into four equal groups of channels. A layer reads all of the node's own state, after a
ReLU, and one group along each of eight relations. The relations are the node's first six links, the sum over
the nodes above it in its column, and the sum over those beneath it. One small matrix thus serves all the
relations, which makes a deep network cheap.
"""

import functools
from typing import Any

import numpy as np

from scorpion_agents.policies.graph.batch import OVER, UNDER
from scorpion_env.kernels import Array, kernel, record, shared

GROUPS, LINKS = 4, 6
SPREAD = 3  # A layer has this many inputs for each channel of a node.
ABOVE, BENEATH = 2, 3  # These groups are summed along a column.
SUM_SCALE = 0.5

_ZERO, _SCALE = np.float32(0), np.float32(SUM_SCALE)


@functools.cache
def _row_type(groups: int, channels: int) -> np.dtype[Any]:
    return record(("groups", np.float32, (groups, channels)))


def _rows(array: Array, groups: int) -> Array:
    """View each row as a record. Its dtype holds the sizes, so the kernels are specialised for them."""
    return array.view(_row_type(groups, array.shape[1] // groups))[:, 0]


@shared
def _gather(states: Array, links: Array, inputs: Array) -> None:
    for node in range(len(states)):
        own, read = states[node].groups, inputs[node].groups
        channels = own.shape[1]
        for group in range(GROUPS):
            for channel in range(channels):
                read[group, channel] = max(own[group, channel], _ZERO)
        for link in range(LINKS):
            other = links[node, link]
            neighbour, exists = states[max(other, 0)].groups, np.float32(other >= 0)
            for channel in range(channels):
                read[GROUPS + link, channel] = exists * max(neighbour[link % GROUPS, channel], _ZERO)
        _prefix_sum(inputs, node, links[node, UNDER], BENEATH)
    for node in range(len(states) - 1, -1, -1):
        _prefix_sum(inputs, node, links[node, OVER], ABOVE)


@kernel
def _prefix_sum(inputs: Array, node: int, before: int, group: int) -> None:
    read, last, slot = inputs[node].groups, inputs[max(before, 0)].groups, 2 * GROUPS + group
    for channel in range(read.shape[1]):
        total = last[slot, channel] + _SCALE * last[group, channel]
        read[slot, channel] = total if before >= 0 else _ZERO


def gather(states: Array, links: Array) -> Array:
    """Return each node's inputs to a layer, `(N, SPREAD * width)`, given the states `(N, width)`."""
    inputs = np.empty((len(states), SPREAD * states.shape[1]), np.float32)
    _gather(_rows(states, GROUPS), links, _rows(inputs, SPREAD * GROUPS))
    return inputs


@kernel
def _prefix_sum_backward(input_grads: Array, node: int, before: int, group: int) -> None:
    if before >= 0:
        read, last, slot = input_grads[node].groups, input_grads[before].groups, 2 * GROUPS + group
        for channel in range(read.shape[1]):
            last[slot, channel] += read[slot, channel]
            last[group, channel] += _SCALE * read[slot, channel]


@shared
def _gather_backward(input_grads: Array, states: Array, links: Array, state_grads: Array) -> None:
    for node in range(len(states)):
        read = input_grads[node].groups
        _prefix_sum_backward(input_grads, node, links[node, OVER], ABOVE)
        for link in range(LINKS):
            other = links[node, link]
            neighbour, exists = input_grads[max(other, 0)].groups, np.float32(other >= 0)
            for channel in range(read.shape[1]):
                neighbour[link % GROUPS, channel] += exists * read[GROUPS + link, channel]
    for node in range(len(states) - 1, -1, -1):
        _prefix_sum_backward(input_grads, node, links[node, UNDER], BENEATH)
        read, own, total = input_grads[node].groups, states[node].groups, state_grads[node].groups
        for group in range(GROUPS):
            for channel in range(read.shape[1]):
                total[group, channel] += read[group, channel] * np.float32(own[group, channel] > 0)


def add_gradient(input_grads: Array, states: Array, links: Array, state_grads: Array) -> None:
    """Add the gradient of `gather` to `state_grads`. This overwrites `input_grads`."""
    grouped = _rows(input_grads, SPREAD * GROUPS)
    _gather_backward(grouped, _rows(states, GROUPS), links, _rows(state_grads, GROUPS))


@shared
def _sum_rows(rows: Array, sources: Array, targets: Array, sums: Array) -> None:
    for index in range(len(sources)):
        row, total = rows[sources[index]].groups, sums[targets[index]].groups
        for channel in range(row.shape[1]):
            total[0, channel] += row[0, channel]


def sum_rows(rows: Array, pairs: Any, size: int) -> Array:
    """Return `size` rows of sums, in which each `rows[pairs[0, i]]` is added to row `pairs[1, i]`."""
    sums = np.zeros((size, rows.shape[1]), np.float32)
    _sum_rows(_rows(rows, 1), pairs[0], pairs[1], _rows(sums, 1))
    return sums
