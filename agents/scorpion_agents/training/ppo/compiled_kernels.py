"""The steps of `CompiledPPO` between its matrix products.

A game's moves are the rows from `starts[game]` to `starts[game + 1]`. A forced move has no row.
"""

import math

import numpy as np

from scorpion_env.kernels import Array, kernel, unrolled

STATISTICS = ("policy_gradient_loss", "entropy_loss", "approx_kl", "clip_fraction")
_POLICY_LOSS, _ENTROPY_LOSS, _APPROX_KL, _CLIP_FRACTION = range(len(STATISTICS))
_ZERO = np.float32(0)


@kernel
def gather_moves(features: Array, counts: Array, starts: Array, rows: Array, means: Array) -> None:
    """Copy the rows of each game's moves out of their slots, and add their mean to `means`."""
    for game in range(len(features)):
        share, mean = np.float32(1 / max(counts[game], 1)), means[game]
        for slot in range(counts[game]):
            move = features[game, slot]
            for feature in range(len(move)):
                mean[feature] += share * move[feature]
        for slot in range(starts[game + 1] - starts[game]):
            move, row = features[game, slot], rows[starts[game] + slot]
            for feature in range(len(move)):
                row[feature] = move[feature]


@unrolled
def add_bias_and_relu(sums: Array, bias: Array) -> None:
    for index in range(len(sums)):
        row = sums[index]
        for unit in range(len(bias)):
            total = row[unit] + bias[unit]
            row[unit] = total if total > _ZERO else _ZERO


@unrolled
def relu_backward(outputs: Array, gradients: Array, bias_gradient: Array) -> None:
    """Turn the gradients of a ReLU layer's outputs into those of its sums, and add them up for its bias."""
    for index in range(len(outputs)):
        output, gradient = outputs[index], gradients[index]
        for unit in range(len(output)):
            kept = gradient[unit] * np.float32(output[unit] > _ZERO)
            gradient[unit] = kept
            bias_gradient[unit] += kept


@kernel
def _log_softmax(scores: Array) -> None:
    top, total = scores[0], 0.0
    for move in range(len(scores)):
        top = max(top, scores[move])
    for move in range(len(scores)):
        total += math.exp(scores[move] - top)
    shift = top + math.log(total)
    for move in range(len(scores)):
        scores[move] -= shift


@kernel
def sample_moves(scores: Array, starts: Array, draws: Array, slots: Array, log_probs: Array) -> None:
    """Choose each game's slot by a softmax of its scores, given `draws` from 0 to 1."""
    for game in range(len(slots)):
        logs, slot, log_prob = scores[starts[game] : starts[game + 1]], 0, _ZERO
        if len(logs):
            _log_softmax(logs)
            left = draws[game] - math.exp(logs[0])
            while left >= 0 and slot + 1 < len(logs):
                slot += 1
                left -= math.exp(logs[slot])
            log_prob = logs[slot]
        slots[game], log_probs[game] = slot, log_prob


@kernel
def policy_gradients(
    scores: Array,
    starts: Array,
    slots: Array,
    old_log_probs: Array,
    advantages: Array,
    clip_range: float,
    entropy_weight: float,
    statistics: Array,
) -> None:
    """Overwrite each score with its gradient of PPO's mean policy and entropy losses; add to `statistics`."""
    share = 1 / len(slots)
    for game in range(len(slots)):
        logs, log_ratio, entropy = scores[starts[game] : starts[game + 1]], 0.0, 0.0
        if len(logs):
            _log_softmax(logs)
            log_ratio = logs[slots[game]] - old_log_probs[game]
        for move in range(len(logs)):
            entropy -= math.exp(logs[move]) * logs[move]
        ratio = math.exp(log_ratio)
        gain = advantages[game] * ratio
        clipped = advantages[game] * min(max(ratio, 1 - clip_range), 1 + clip_range)
        pull = gain if gain <= clipped else 0.0
        for move in range(len(logs)):
            chance = math.exp(logs[move])
            policy = pull * (chance - (move == slots[game]))
            logs[move] = share * (policy + entropy_weight * chance * (logs[move] + entropy))
        statistics[_POLICY_LOSS] -= share * min(gain, clipped)
        statistics[_ENTROPY_LOSS] -= share * entropy
        statistics[_APPROX_KL] += share * (ratio - 1 - log_ratio)
        statistics[_CLIP_FRACTION] += share * (abs(ratio - 1) > clip_range)
