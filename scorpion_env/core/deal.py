"""Turn a deal number into a position, with a SplitMix64 random number generator."""

from typing import Any

import numpy as np

from scorpion_env.core.arrays import Array, Record
from scorpion_env.core.cards import DECK, NO_CARD, RANKS, RESERVE, SUITS
from scorpion_env.core.compiler.intrinsics import fill_bytes, local, record, wide
from scorpion_env.core.compiler.jit import kernel
from scorpion_env.core.moves import settle
from scorpion_env.core.position import index_cards, lowest_rank

FIRST_TRAINING_DEAL = 2**32
"""The validation and test suites lie below this deal number, and an env draws random deals from it up."""
STREAM = record(("state", np.uint64))
PACK = record(("cards", np.uint8, DECK))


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
    """Deal `deck` column by column, with the last three cards as the reserve. Keep the position's rules.

    If the cards do not divide evenly, the first columns take one card more.
    """
    fill_bytes(position.cards, NO_CARD)
    fill_bytes(position.height, 0)
    fill_bytes(position.hidden, 0)
    ranks, columns, dealt = wide(position.ranks), wide(position.columns), 0
    rows = (SUITS * ranks - RESERVE) // columns
    taller = SUITS * ranks - RESERVE - rows * columns
    for column in range(columns):
        height = rows + 1 if column < taller else rows
        for row in range(height):
            position.cards[column, row] = deck[dealt + row]
        dealt += height
        position.height[column] = height
        position.hidden[column] = position.hidden_rows if column < position.hidden_columns else 0
    for slot in range(RESERVE):
        position.reserve[slot] = deck[dealt + slot]
    position.undealt = True
    position.lifted = 0
    index_cards(position)
    if position.height[0] >= ranks:  # A column is tall enough to be dealt a finished suit.
        for column in range(columns):
            settle(position, column)


@kernel
def deal_number(position: Record, number: int) -> None:
    pack, stream = local(PACK), local(STREAM)
    ranks, lowest = wide(position.ranks), lowest_rank(position)
    for suit in range(SUITS):
        for place in range(RANKS):  # The next suit overwrites any surplus. A fixed count is faster.
            pack.cards[ranks * suit + place] = RANKS * suit + lowest + place
    stream.state = number
    shuffle(pack, SUITS * ranks, stream)
    lay_out(position, pack.cards)
