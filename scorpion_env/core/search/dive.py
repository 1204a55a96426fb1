"""Dives: greedy playouts that run no deadlock test and never backtrack.

A move in a dive costs about a tenth as much as a move in the search, and the first dive wins most of the
winnable positions that a planner asks about. The solver dives less often the more dives have failed.
"""

from scorpion_env.core.arrays import Array, Record
from scorpion_env.core.cards import COLUMNS, DEAL, DECK
from scorpion_env.core.compiler.intrinsics import copy_record, local, wide
from scorpion_env.core.compiler.jit import kernel
from scorpion_env.core.moves import MOVES, breaks_pair, is_shift, list_moves, play
from scorpion_env.core.position import POSITION, is_won

# These costs are higher than that of any build, which is the size of the pile that it moves.
_TO_EMPTY_COLUMN, _DEALING, _NEVER = range(DECK + 1, DECK + 4)


@kernel
def _move_cost(position: Record, action: int) -> int:
    """Return the cost of a move. A dive plays the cheapest, and never one that could lead into a loop."""
    if action == DEAL:
        return _DEALING
    card = action // COLUMNS
    if position.height[action % COLUMNS] == 0:
        return _NEVER if is_shift(position, action) or breaks_pair(position, action) else _TO_EMPTY_COLUMN
    return wide(position.height[position.column_of[card]]) - wide(position.row_of[card])


@kernel
def dive(frames: Array, depth: int) -> int:
    """Play the first move of the frame at `depth`, and then play greedily.

    If that wins, fill in the frames along the way and return the depth of the last one. Otherwise return -1.
    """
    position, moves = local(POSITION), local(MOVES)
    copy_record(position, frames[depth].position)
    for last in range(depth + 1, len(frames)):
        play(position, wide(frames[last - 1].moves.actions[0]))
        if is_won(position):
            for step in range(depth, last):
                frames[step].tried = 1
                copy_record(frames[step + 1].position, frames[step].position)
                play(frames[step + 1].position, wide(frames[step].moves.actions[0]))
            return last
        list_moves(position, moves)
        least = _NEVER
        for index in range(moves.total):
            cost = _move_cost(position, wide(moves.actions[index]))
            if cost < least:
                least, frames[last].moves.actions[0] = cost, moves.actions[index]
        if least == _NEVER:
            break
    return -1
