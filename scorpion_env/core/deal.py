"""Turn a deal number into a position, with a SplitMix64 random number generator."""

from typing import Any

import numpy as np

from scorpion_env.core.arrays import Array, Record
from scorpion_env.core.cards import COLUMNS, DECK, NO_CARD, RESERVE
from scorpion_env.core.compiler.intrinsics import fill_bytes, local, record, wide
from scorpion_env.core.compiler.jit import kernel
from scorpion_env.core.position import index_cards

FIRST_TRAINING_DEAL = 2**32
"""Every suite lies below this deal number, and an env draws its random deals from this number up."""
STREAM = record(("state", np.uint64))
PACK = record(("cards", np.uint8, DECK))
_ROWS = 7
_HIDDEN_ROWS = 3


@kernel
def mix(bits: Any) -> Any:
    """Apply SplitMix64's output function to a uint64."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def next_bits(stream: Record) -> Any:
    stream.state += np.uint64(0x9E3779B97F4A7C15)
    return mix(stream.state)


@kernel
def next_below(stream: Record, bound: int) -> int:
    """Return a random integer from 0 to `bound - 1`."""
    return (wide(next_bits(stream) >> np.uint64(32)) * bound) >> 32


@kernel
def shuffle(pack: Record, count: int, stream: Record) -> None:
    """Shuffle the first `count` cards with the Fisher-Yates algorithm."""
    for i in range(count - 1, 0, -1):
        j = next_below(stream, i + 1)
        pack.cards[i], pack.cards[j] = pack.cards[j], pack.cards[i]


@kernel
def lay_out(position: Record, deck: Array) -> None:
    """Deal `deck` column by column, with the last three cards as the reserve. Keep the position's rules."""
    fill_bytes(position.cards, NO_CARD)
    for column in range(COLUMNS):
        for row in range(_ROWS):
            position.cards[column, row] = deck[_ROWS * column + row]
        position.height[column] = _ROWS
        position.hidden[column] = _HIDDEN_ROWS if column < position.hidden_columns else 0
    for slot in range(RESERVE):
        position.reserve[slot] = deck[_ROWS * COLUMNS + slot]
    position.undealt = True
    position.lifted = 0
    index_cards(position)


@kernel
def deal_number(position: Record, number: int) -> None:
    pack, stream = local(PACK), local(STREAM)
    for card in range(DECK):
        pack.cards[card] = card
    stream.state = number
    shuffle(pack, DECK, stream)
    lay_out(position, pack.cards)
