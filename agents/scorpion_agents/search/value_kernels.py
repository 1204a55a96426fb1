"""Kernels in which an apprentice values sampled worlds and plays in them, seeing what a player would."""

import numpy as np

from scorpion_agents.players import heads
from scorpion_agents.players.heads import Network
from scorpion_agents.search.world_kernels import WORLD
from scorpion_env import DEAL, kernels
from scorpion_env.kernels import MAX_MOVES, POSITION, Array, Record, Solver, kernel, local, record

# These are `champion-v2`.
_MOVES_A_REVEAL = 20  # a playout that dithers stops where it is

# What the network has said about a view. Many worlds and lines meet the same ones.
_MEMO = record(("view_hash", np.int64), ("value", np.float32), ("action", np.int32))
_MEMO_SIZE, _NOT_ASKED = 1 << 17, -2
_MOVES = record(("actions", np.int16, MAX_MOVES), ("scores", np.float32, MAX_MOVES))


def new_memo() -> Array:
    return np.array([(0, _NOT_ASKED, _NOT_ASKED)], _MEMO).repeat(_MEMO_SIZE)


@kernel
def _look(game: Record, view: Record, memo: Array) -> int:
    """Fill `view` with what a player sees of the game, and return its place in the memo."""
    kernels.copy(view, game)
    kernels.hide(view)
    view_hash = kernels.hash_position(view)
    entry = memo[view_hash & (len(memo) - 1)]
    if entry.view_hash != view_hash:
        entry.view_hash, entry.value, entry.action = view_hash, _NOT_ASKED, _NOT_ASKED
    return view_hash & (len(memo) - 1)


@kernel
def _value(network: Network, game: Record, memo: Array) -> float:
    view = local(POSITION)
    entry = memo[_look(game, view, memo)]
    if entry.value == _NOT_ASKED:
        entry.value = heads.value_of(network, view)
    return float(entry.value)


@kernel
def best_move(network: Network, game: Record, memo: Array) -> int:
    """-1 if there is no move."""
    view, moves = local(POSITION), local(_MOVES)
    entry = memo[_look(game, view, memo)]
    if entry.action == _NOT_ASKED:
        count, best = kernels.list_moves(view, moves.actions), 0
        if count > 1:
            heads.score_moves(network, view, moves.actions, count, moves.scores)
        for index in range(1, count):
            best = index if moves.scores[index] > moves.scores[best] else best
        entry.action = moves.actions[best] if count else -1
    return int(entry.action)


@kernel
def mean_value(network: Network, worlds: Array, count: int, action: int, memo: Array) -> float:
    """Of the views that the worlds show after the action, or as they are if it is -1."""
    game, total = local(POSITION), 0.0
    for index in range(count):
        kernels.copy(game, worlds[index].position)
        if action >= 0:
            kernels.play(game, action)
        total += _value(network, game, memo)
    return total / count


@kernel
def _play_on(network: Network, game: Record, reveals: int, memo: Array) -> None:
    for _ in range(_MOVES_A_REVEAL * reveals):
        action, hidden = best_move(network, game, memo), kernels.hidden_count(game)
        if action < 0:
            return
        kernels.play(game, action)
        reveals -= action == DEAL or kernels.hidden_count(game) < hidden
        if not reveals:
            return


@kernel
def play_lines_on(
    network: Network, worlds: Array, lines: Array, reveals: int, memo: Array, solver: Solver, values: Array
) -> None:
    """Play each line in each world, and then the network through `reveals` more reveals.

    `values[world, line]` is the value of the view that it comes to, or 0 if that world is lost by then.
    """
    game, spare = local(POSITION), local(WORLD).line
    for index in range(len(worlds)):
        world = worlds[index]
        for line in range(len(lines)):
            kernels.copy(game, world.position)
            for action in lines[line]:
                if action >= 0:
                    kernels.play(game, action)
            _play_on(network, game, reveals, memo)
            keeps = kernels.mend_line(game, world.line, world.length, spare) >= 0
            values[index, line] = (
                _value(network, game, memo) if keeps or kernels.solve(game, solver) == 1 else 0
            )
