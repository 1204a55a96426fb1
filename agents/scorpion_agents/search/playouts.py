"""Choosing between lines that keep about as many worlds, by how the network fares after each."""

import numpy as np

from scorpion_agents.runs.weights import MAX_UNITS, Weights
from scorpion_agents.search.lines import Line, action_table
from scorpion_agents.search.playout_kernels import play_out_lines
from scorpion_agents.search.worlds import Belief, Worlds
from scorpion_env import InputError
from scorpion_env.kernels import Array, record

# These are `champion-v1`.
_FIRST_ROUND = 32  # worlds; each later round doubles the total
_DOUBT = 0.25  # a line's own score weighs as much as playouts in this share of the worlds
_HOPELESS = 1.5  # standard errors behind the best
_LOWEST_RATE = 0.3  # keeps a few lucky wins from counting for many


def pack_network(weights: Weights) -> Array:
    """One record, with every hidden layer padded with zeros to the widest.

    Its type holds the sizes, so the kernels are compiled for just those.
    """
    *hidden, (last, last_bias) = weights.layers()
    width = max((len(bias) for _, bias in hidden), default=0)
    if weights.network != "moves" or not 0 < width <= MAX_UNITS:
        raise InputError(f"champion-v1 needs a move network with hidden layers of up to {MAX_UNITS:,} units")
    layout = record(
        ("matrices", np.float32, (len(hidden), max(width, len(hidden[0][0])), width)),
        ("biases", np.float32, (len(hidden), width)),
        ("last", np.float32, (width,)),
        ("last_bias", np.float32),
    )
    network = np.zeros(1, layout)
    for layer, (matrix, bias) in enumerate(hidden):
        network["matrices"][0, layer, : len(matrix), : len(bias)] = matrix
        network["biases"][0, layer, : len(bias)] = bias
    network["last"][0, : len(last)], network["last_bias"] = last[:, 0], last_bias
    return network


def shortfalls(lines: list[Line], belief: Belief, worlds: Worlds, network: Array) -> Array:
    """How far each line is behind the best, once a world that it keeps counts for how it plays out.

    All lines meet the same worlds, and one that is clearly behind, or no different, stops early.

    A line's score counts each world that it keeps as 1. Playouts correct that: a kept world is worth
    `won / rate`, where `rate` is how often kept worlds are won at all, so the `surprise` averages zero
    and only tells the lines apart. Its sum is divided by more worlds than were played, which shrinks a
    noisy correction toward none. `error` is the standard error of a line's difference from the best.
    """
    actions = action_table(lines)
    kept = np.stack([np.isin(worlds.numbers(), line.kept) for line in lines], axis=1)
    won, racing, behind = np.zeros_like(kept), np.ones(len(lines), np.bool_), np.zeros(len(lines))
    played = 0
    while played < worlds.total and racing.sum() > 1:
        part = slice(played, min(max(2 * played, _FIRST_ROUND), worlds.total))
        played = part.stop
        wanted = kept[part] & racing
        play_out_lines(worlds.records[part], actions, wanted, won[part], network, belief.solver)
        rate = max(won[:played, racing].sum() / max(kept[:played, racing].sum(), 1), _LOWEST_RATE)
        surprise = won[:played] / rate - kept[:played]
        weight = played + _DOUBT * worlds.total
        scores = np.array([line.score for line in lines]) + surprise.sum(axis=0) / weight
        best = int(np.where(racing, scores, -np.inf).argmax())
        behind[racing] = scores[best] - scores[racing] + 1e-9
        behind[best] = 0
        error = np.sqrt(((surprise - surprise[:, [best]]) ** 2).sum(axis=0) + 0.5) / weight
        racing &= behind <= _HOPELESS * error
        if played > _FIRST_ROUND:
            racing &= (won[:played] != won[:played, [best]]).any(axis=0)
        racing[best] = True
    return behind
