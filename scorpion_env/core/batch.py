"""The kernels that Python calls on an array of positions."""

from scorpion_env.core.arrays import Array
from scorpion_env.core.cards import ACTIONS
from scorpion_env.core.compiler.intrinsics import copy_record, local
from scorpion_env.core.compiler.jit import kernel
from scorpion_env.core.deal import deal_number
from scorpion_env.core.moves import LEGAL, MOVES, illegal_reason, list_moves, play
from scorpion_env.core.position import hide_cards, index_cards, is_won

STAY = -1  # This pseudo-action leaves a row unchanged.


@kernel
def deal_all(blank: Array, deals: Array, games: Array) -> None:
    for index in range(len(deals)):
        copy_record(games[index], blank[0])
        deal_number(games[index], deals[index])


@kernel
def index_all(positions: Array) -> None:
    for index in range(len(positions)):
        index_cards(positions[index])


@kernel
def step_all(before: Array, actions: Array, after: Array) -> int:
    """Play each row's action, and write the result to `after`. Return the first illegal row, or -1."""
    for index in range(len(before)):
        action = actions[index]
        copy_record(after[index], before[index])
        if action != STAY:
            if not 0 <= action < ACTIONS or illegal_reason(before[index], action) != LEGAL:
                return index
            play(after[index], action)
    return -1


@kernel
def hide_all(games: Array, views: Array) -> None:
    for index in range(len(games)):
        copy_record(views[index], games[index])
        hide_cards(views[index])


@kernel
def mark_won(positions: Array, won: Array) -> None:
    for index in range(len(positions)):
        won[index] = is_won(positions[index])


@kernel
def mark_over(positions: Array, over: Array) -> None:
    moves = local(MOVES)
    for index in range(len(positions)):
        list_moves(positions[index], moves)
        over[index] = moves.total == 0
