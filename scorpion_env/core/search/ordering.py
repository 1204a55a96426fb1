"""The order in which the solver tries moves. It affects how long a search takes, but not its verdict."""

import numpy as np

from scorpion_env.core.arrays import Record
from scorpion_env.core.cards import COLUMNS, DEAL, MAX_MOVES
from scorpion_env.core.compiler.intrinsics import count_bits, local, record, wide
from scorpion_env.core.compiler.jit import kernel
from scorpion_env.core.moves import is_shift

_RANKING = record(("priority", np.int64, MAX_MOVES))


@kernel
def _priority(position: Record, links: Record, action: int, rank_builds: bool) -> int:
    """Return the priority of a move. The solver tries higher priorities first.

    Builds come first, starting with those onto the columns with the fewest loose cards. Then come moves into
    an empty column, the deal, moves that take a card off its target, and shifts. Without `rank_builds`, only
    the deal and the shifts are moved to the end.
    """
    if is_shift(position, action):
        return -1000
    if action == DEAL:
        return -100
    if not rank_builds:
        return 0
    card, column = action // COLUMNS, action % COLUMNS
    if position.height[column] == 0:
        return -500 if (position.built >> card) & 1 else -50
    return -count_bits(links.below[card + 1] & links.loose)


@kernel
def order_moves(position: Record, moves: Record, links: Record, rank_builds: bool) -> None:
    """Sort `moves` by falling priority. The sort is stable."""
    ranking = local(_RANKING)
    for index in range(moves.total):
        action = wide(moves.actions[index])
        priority = _priority(position, links, action, rank_builds)
        place = index
        while place and ranking.priority[place - 1] < priority:
            ranking.priority[place], moves.actions[place] = (
                ranking.priority[place - 1],
                moves.actions[place - 1],
            )
            place -= 1
        ranking.priority[place], moves.actions[place] = priority, action
