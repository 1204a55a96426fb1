"""A dive: playing on greedily, with no test and no way back. A move costs a tenth of one in the search.

Most winnable positions that a planner asks about are won by the first dive.
"""

from scorpion_env.core.arrays import Array, Record
from scorpion_env.core.cards import COLUMNS, DEAL, DECK
from scorpion_env.core.compiler.intrinsics import copy_record, local, wide
from scorpion_env.core.compiler.jit import kernel
from scorpion_env.core.moves import MOVES, breaks_pair, is_shift, list_moves, play
from scorpion_env.core.position import POSITION, is_won

_INTO_GAP, _DEALING, _NEVER = range(DECK + 1, DECK + 4)


@kernel
def _reluctance(position: Record, action: int) -> int:
    """Builds first, the smallest pile before the others; and no move that could go round in circles."""
    if action == DEAL:
        return _DEALING
    card = action // COLUMNS
    if position.height[action % COLUMNS] == 0:
        return _NEVER if is_shift(position, action) or breaks_pair(position, action) else _INTO_GAP
    return wide(position.height[position.column_of[card]]) - wide(position.row_of[card])


@kernel
def dive(frames: Array, depth: int) -> int:
    """Dive from the frame's first move. If that wins, fill in the frames on the way and return the last."""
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
            reluctance = _reluctance(position, wide(moves.actions[index]))
            if reluctance < least:
                least, frames[last].moves.actions[0] = reluctance, moves.actions[index]
        if least == _NEVER:
            break
    return -1
