"""The apprentice's forward pass, as Numba kernels that skip the nine inputs in ten that are zero.

The network reads version 2 of the move features. The outlook is a vector of counts that describes a view, and
a move's effects describe how the move changes those counts. A cycle is a set of cards that may become
deadlocked, and is described by a list of traits. The cycle layer turns a view's cycles into a few more
inputs, called channels. The policy head reads the outlook and a move's effects, and the value head reads only
the outlook.

Every sum is accumulated in one fixed order, so a score does not depend on the batch or on the processor.
"""

from typing import TypeAlias

import numpy as np

from scorpion_agents.policies.sparse import add_inputs, drop_zeros
from scorpion_agents.policies.weights import CHANNELS_AT_ONCE, MAX_CHANNELS, MAX_UNITS, Weights
from scorpion_env import kernels
from scorpion_env.kernels import EFFECTS_SIZE, OUTLOOK_SIZE, Array, Record, kernel, local, record, shared

# A network holds the layers of `apprentice_shapes`. Each is `(inputs + 1, outputs)`, with its bias last.
Network: TypeAlias = tuple[Array, ...]

_CYCLES, _OUTLOOK, _EFFECTS, _POLICY = range(4)
MOVES_AT_ONCE = 32  # Only Wasp has positions with more legal moves.

_ACTIVATIONS = record(("numbers", np.float32, MAX_UNITS))
_SPARSE = record(("indices", np.int16, MAX_UNITS), ("values", np.float32, MAX_UNITS))
ODDS = record(("numbers", np.float32, CHANNELS_AT_ONCE))
_TRAITS = record(("numbers", np.int16, kernels.MAX_TRAITS))
# In `outlook` and `effects`, the cycle layer's channels come after the counts.
INPUTS = record(
    ("outlook", np.float32, OUTLOOK_SIZE + MAX_CHANNELS),
    ("effects", np.float32, (MOVES_AT_ONCE, EFFECTS_SIZE + 2 * MAX_CHANNELS)),
    ("cycles", np.int16, (1 + 2 * MOVES_AT_ONCE, kernels.MAX_TRAITS)),
)


def pack(weights: Weights) -> Network:
    """Return the weights in the form that the kernels take."""
    return tuple(np.vstack(layer) for layer in weights.layers())


@shared
def weigh_cycles(layer: Array, traits: Array, channels: Array) -> int:
    """Apply the cycle layer to a list of traits, and return the list's length, including its final -1.

    In each channel, a cycle's odds are the bias times the weights of its traits. The odds are converted to a
    probability, and the channel is the sum of those over the cycles. A shape trait ends each cycle.
    """
    odds, sums, at, one = local(ODDS).numbers, local(ODDS).numbers, 0, np.float32(1)
    for first in range(0, layer.shape[1], CHANNELS_AT_ONCE):
        at, start = 0, layer[len(layer) - 1, first:]
        for unit in range(CHANNELS_AT_ONCE):
            odds[unit], sums[unit] = start[unit], 0
        while traits[at] >= 0:
            factors = layer[traits[at], first:]
            for unit in range(CHANNELS_AT_ONCE):
                odds[unit] *= factors[unit]
            if traits[at] < kernels.CYCLE_SHAPES:
                for unit in range(CHANNELS_AT_ONCE):
                    sums[unit] += one - one / (one + odds[unit])
                    odds[unit] = start[unit]
            at += 1
        for unit in range(CHANNELS_AT_ONCE):
            channels[first + unit] = sums[unit]
    return at + 1


@shared
def _linear(layer: Array, inputs: Array, sums: Array) -> None:
    """Apply a linear layer, without its ReLU. `sums` may be the same array as `inputs`."""
    sparse, size = local(_SPARSE), len(layer) - 1
    count, bias = drop_zeros(inputs, size, sparse.indices, sparse.values), layer[size]
    for unit in range(len(bias)):
        sums[unit] = bias[unit]
    add_inputs(layer, sparse.indices, sparse.values, count, sums)


@kernel
def _head(network: Network, first: int, sums: Array) -> float:
    """Return the output of the head, policy or value, that starts at layer `first`."""
    for index in range(first, first + (len(network) - _POLICY) // 2):
        for unit in range(len(network[index]) - 1):
            sums[unit] = max(sums[unit], np.float32(0))
        _linear(network[index], sums, sums)
    return float(sums[0])


@shared
def value_of(network: Network, view: Record) -> float:
    """Return the estimated probability of winning from the view, given that the deal is still winnable."""
    if kernels.is_won(view):
        return 1.0
    sums, cycles = local(_ACTIVATIONS).numbers, local(_TRAITS).numbers
    kernels.write_outlook(view, sums, cycles)
    weigh_cycles(network[_CYCLES], cycles, sums[OUTLOOK_SIZE:])
    _linear(network[_OUTLOOK], sums, sums)
    return float(1 / (1 + np.exp(-_head(network, (len(network) + _POLICY) // 2, sums))))


@kernel
def score_inputs(network: Network, inputs: Record, count: int, scores: Array) -> None:
    """Write the policy's logits for the first `count` moves of an `INPUTS` record."""
    view_sums, sums = local(_ACTIVATIONS).numbers, local(_ACTIVATIONS).numbers
    channels = network[_CYCLES].shape[1]
    now = inputs.outlook[OUTLOOK_SIZE:]
    weigh_cycles(network[_CYCLES], inputs.cycles[0], now)
    _linear(network[_OUTLOOK], inputs.outlook, view_sums)
    for move in range(count):
        change, then = inputs.effects[move, EFFECTS_SIZE:], inputs.effects[move, EFFECTS_SIZE + channels :]
        weigh_cycles(network[_CYCLES], inputs.cycles[1 + 2 * move], change)
        weigh_cycles(network[_CYCLES], inputs.cycles[2 + 2 * move], then)
        for channel in range(channels):
            then[channel] -= change[channel]
            change[channel] -= now[channel]
        _linear(network[_EFFECTS], inputs.effects[move], sums)
        for unit in range(network[_EFFECTS].shape[1]):
            sums[unit] += view_sums[unit]
        scores[move] = _head(network, _POLICY, sums)


@shared
def score_moves(network: Network, view: Record, actions: Array, count: int, scores: Array) -> None:
    """Write the policy's logits for the first `count` actions in a view."""
    inputs = local(INPUTS)
    for start in range(0, count, MOVES_AT_ONCE):
        part = min(count - start, MOVES_AT_ONCE)
        kernels.write_effects(view, actions[start:], part, inputs.outlook, inputs.effects, inputs.cycles)
        score_inputs(network, inputs, part, scores[start:])


@kernel
def score_views(
    network: Network, views: Array, starts: Array, actions: Array, min_moves: int, scores: Array
) -> None:
    for index in range(len(views)):
        start, count = starts[index], starts[index + 1] - starts[index]
        if count >= min_moves:
            score_moves(network, views[index], actions[start:], count, scores[start:])


@kernel
def value_views(network: Network, views: Array, values: Array) -> None:
    for index in range(len(views)):
        values[index] = value_of(network, views[index])
