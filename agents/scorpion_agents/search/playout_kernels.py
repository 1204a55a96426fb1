"""Kernels in which a move network plays on in sampled worlds, seeing only what a player would."""

import numpy as np

from scorpion_agents.runs.weights import MAX_UNITS
from scorpion_env import kernels, move_feature_names
from scorpion_env.kernels import MAX_MOVES, POSITION, Array, Record, Solver, kernel, local, record

# These are `champion-v1`.
MAX_LINES = 5
FEW_HIDDEN = 4  # so late, the search rarely loses a winnable game, and the solver's verdict is less noisy
_PLAYOUT_LIMIT = 100

_FEATURES = len(move_feature_names(1))
_IS_FATAL = move_feature_names(1).index("is_fatal")
_SIGNALS = record(
    ("inputs", np.float32, MAX_UNITS), ("sums", np.float32, MAX_UNITS), ("live", np.int64, MAX_UNITS)
)
_MOVES = record(("actions", np.int16, MAX_MOVES), ("features", np.float32, (MAX_MOVES, _FEATURES)))
# The positions that one world's playouts have passed, and the line that came first to each.
_TRAIL = record(("length", np.int64), ("marks", np.int64, (MAX_LINES * _PLAYOUT_LIMIT, 3)))


@kernel
def _rate(network: Record, features: Array) -> float:
    """The network's score for one move. Most inputs to a layer are zero, and are skipped."""
    signals = local(_SIGNALS)
    inputs, sums, live = signals.inputs, signals.sums, signals.live
    given, width = _FEATURES, len(network.last)
    for index in range(given):
        inputs[index] = features[index]
    for layer in range(len(network.biases)):
        count = 0
        for index in range(given):
            live[count] = index
            count += inputs[index] != 0
        for unit in range(width):
            sums[unit] = network.biases[layer, unit]
        for index in live[:count]:
            signal = inputs[index]
            for unit in range(width):
                sums[unit] += signal * network.matrices[layer, index, unit]
        for unit in range(width):
            inputs[unit] = max(sums[unit], np.float32(0))
        given = width
    score = network.last_bias
    for unit in range(width):
        score += inputs[unit] * network.last[unit]
    return float(score)


@kernel
def choose_move(network: Record, game: Record) -> int:
    """The network's best move that is not visibly fatal, if there is one; -1 if there is no move."""
    view, moves = local(POSITION), local(_MOVES)
    count = kernels.list_moves(game, moves.actions)
    best, best_score = 0, -np.inf
    if count > 1:
        kernels.copy(view, game)
        kernels.hide(view)
        kernels.write_features(view, moves.actions, count, moves.features)
        for index in range(count):
            if not moves.features[index, _IS_FATAL]:
                score = _rate(network, moves.features[index])
                if score > best_score:
                    best, best_score = index, score
    return int(moves.actions[best]) if count else -1


@kernel
def _first_here(trail: Record, game: Record, root: Record, line: int) -> int:
    """The line whose playout first reached this position."""
    built, bases = kernels.search_key(game, root)
    for index in range(trail.length):
        if trail.marks[index, 0] == built and trail.marks[index, 1] == bases:
            return int(trail.marks[index, 2])
    mark = trail.marks[trail.length]
    mark[0], mark[1], mark[2] = built, bases, line
    trail.length += 1
    return line


@kernel
def play_out_lines(
    worlds: Array,
    lines: Array,
    wanted: Array,
    won: Array,
    network: Array,
    solver: Solver,
) -> None:
    """Where `wanted[world, line]`, play the line, which ends at a -1, then the network, and fill in `won`."""
    game, trail = local(POSITION), local(_TRAIL)
    for world in range(len(worlds)):
        trail.length = 0
        for line in range(len(lines)):
            won[world, line] = False
            if not wanted[world, line]:
                continue
            kernels.copy(game, worlds[world].position)
            for action in lines[line]:
                if action >= 0:
                    kernels.play(game, action)
            for _ in range(_PLAYOUT_LIMIT):
                earlier = _first_here(trail, game, worlds[world].position, line)
                if earlier != line:  # most lines only order the same moves differently, and soon meet
                    won[world, line] = won[world, earlier]
                    break
                if kernels.hidden_count(game) <= FEW_HIDDEN:
                    won[world, line] = kernels.solve(game, solver) == 1
                    break
                action = -1 if kernels.is_deadlocked(game) else choose_move(network[0], game)
                if action < 0:
                    break
                kernels.play(game, action)
