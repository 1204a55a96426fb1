"""The order in which the search tries moves. It changes the work, never the verdict."""

import numpy as np

from scorpion_env.core.arrays import Record
from scorpion_env.core.cards import COLUMNS, DEAL, MAX_MOVES
from scorpion_env.core.compiler.intrinsics import count_bits, local, record, wide
from scorpion_env.core.compiler.jit import kernel
from scorpion_env.core.moves import is_shift

_RANKING = record(("promise", np.int64, MAX_MOVES))


@kernel
def _promise(position: Record, links: Record, action: int, informed: bool) -> int:
    """Builds that can trap the fewest cards first; then gaps, the reserve, breaking a pair, and shifts."""
    if is_shift(position, action):
        return -1000
    if action == DEAL:
        return -100
    if not informed:
        return 0
    card, column = action // COLUMNS, action % COLUMNS
    if position.height[column] == 0:
        return -500 if (position.built >> card) & 1 else -50
    return -count_bits(links.below[card + 1] & links.loose)


@kernel
def order_moves(position: Record, moves: Record, links: Record, informed: bool) -> None:
    ranking = local(_RANKING)
    for index in range(moves.total):
        action = wide(moves.actions[index])
        promise = _promise(position, links, action, informed)
        place = index
        while place and ranking.promise[place - 1] < promise:
            ranking.promise[place], moves.actions[place] = (
                ranking.promise[place - 1],
                moves.actions[place - 1],
            )
            place -= 1
        ranking.promise[place], moves.actions[place] = promise, action
