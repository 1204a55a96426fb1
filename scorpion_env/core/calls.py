"""The kernels that Python calls on one position, which is held in an array of length one.

Numba receives an array from Python several times faster than it receives a record.
"""

from scorpion_env.core import moves
from scorpion_env.core.arrays import Array
from scorpion_env.core.compiler.jit import light
from scorpion_env.core.deal import deal_number, lay_out
from scorpion_env.core.moves import LEGAL, illegal_reason, play
from scorpion_env.core.position import finished_suits, hide_cards, is_won


@light
def deal(position: Array, number: int) -> None:
    deal_number(position[0], number)


@light
def deal_deck(position: Array, deck: Array) -> None:
    lay_out(position[0], deck)


@light
def arrange(position: Array) -> None:
    moves.arrange(position[0])


@light
def legal_actions(position: Array, actions: Array) -> int:
    return moves.write_moves(position[0], actions)


@light
def judge(position: Array, action: int) -> int:
    return illegal_reason(position[0], action)


@light
def play_if_legal(position: Array, action: int) -> bool:
    if illegal_reason(position[0], action) != LEGAL:
        return False
    play(position[0], action)
    return True


@light
def won(position: Array) -> bool:
    return is_won(position[0])


@light
def finished(position: Array) -> int:
    return finished_suits(position[0])


@light
def hide(position: Array) -> None:
    hide_cards(position[0])
