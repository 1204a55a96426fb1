"""Version 1 of the card graph: the place and the neighbours of each card.

The kernel reads only face-up cards, so a game and its view give the same graph. Trained agents depend on
every value, so none may change.
"""

import numpy as np

from scorpion_env.core.arrays import Array, Record
from scorpion_env.core.bits import take_lowest
from scorpion_env.core.cards import ACE, ALL_CARDS, COLUMNS, DECK, KING, NOT_KINGS, RANKS, RESERVE
from scorpion_env.core.compiler.intrinsics import copy_bytes, local, wide
from scorpion_env.core.compiler.jit import kernel, light, shared
from scorpion_env.core.position import absent_cards

# Each entry is a name, and the largest value.
FACTS = (
    ("rank", KING),
    ("unseen", 1),
    ("lifted", 1),
    ("undealt", 1),
    ("gaps", COLUMNS),
    ("face_up", 1),
    ("column_hidden", DECK - 1),
    ("takes_reserve", 1),
    ("row", DECK - 1),
    ("covered_by", DECK - 1),
    ("ends_column", 1),
    ("on_target", 1),
    ("on_hidden", 1),
    ("on_table", 1),
    ("target_above", 1),
    ("target_below", 1),
)

# To save stores, a card's facts are packed into two words and its neighbours into one. These are bit offsets.
_UNSEEN, _LIFTED, _UNDEALT, _GAPS, _FACE_UP, _COLUMN_HIDDEN, _TAKES_RESERVE = range(8, 64, 8)
_COVERED_BY, _ENDS, _ON_TARGET, _ON_HIDDEN, _ON_TABLE, _TARGET_ABOVE, _TARGET_BELOW = range(8, 64, 8)
_OVER, _TARGET, _FOLLOWER = range(8, 32, 8)
_COUNTS = (1 << _ENDS) - 1  # This masks `row` and `covered_by`.
_ROW_UP = 1 - (1 << _COVERED_BY)  # Adding this increments `row` and decrements `covered_by`.

_RANK_OF = np.arange(DECK) % RANKS
_SUIT_LINKS = (
    np.where(_RANK_OF == KING, DECK, np.arange(DECK) + 1) << _TARGET
    | np.where(_RANK_OF == ACE, DECK, np.arange(DECK) - 1) << _FOLLOWER
).astype(np.int32)
_NO_LINKS = DECK << _FOLLOWER | DECK << _TARGET | DECK << _OVER | DECK

# The kernel writes `words` and `links`, and the same bytes are then copied out as `cards` and `neighbours`.
_PACKED = np.dtype(
    (
        np.record,
        {
            "names": ["words", "cards", "links", "neighbours"],
            "formats": [(np.int64, (DECK, 2)), (np.int8, (DECK, 16)), (np.int32, DECK), (np.int8, (DECK, 4))],
            "offsets": [0, 0, 16 * DECK, 16 * DECK],
        },
    )
)


@shared
def _write_graph(position: Record, cards: Array, columns: Array, neighbours: Array) -> None:
    packed = local(_PACKED)
    words, links = packed.words, packed.links
    gaps = wide(position.columns) - COLUMNS  # The loop counts an absent column as an empty one.
    for column in range(COLUMNS):
        gaps += wide(position.height[column] == 0)
    table = wide(position.undealt) << _UNDEALT | gaps << _GAPS
    away = ALL_CARDS
    for column in range(COLUMNS):
        hidden, last = wide(position.hidden[column]), wide(position.height[column]) - 1
        takes_reserve = wide(position.undealt and column < RESERVE)
        common = table | 1 << _FACE_UP | hidden << _COLUMN_HIDDEN | takes_reserve << _TAKES_RESERVE
        place = hidden | (last - hidden) << _COVERED_BY | 1 << (_ON_HIDDEN if hidden else _ON_TABLE)
        under, below = wide(DECK), 0
        for row in range(hidden, last + 1):
            card = wide(position.cards[column, row])
            over = wide(position.cards[column, min(row + 1, last)])
            # A hidden card is never above a face-up card, so this test leaks nothing.
            above = wide((position.column_of[card + 1] == column) & (position.row_of[card + 1] > row))
            sides = (above << _TARGET_ABOVE | (below >> card >> 1 & 1) << _TARGET_BELOW) * (
                NOT_KINGS >> card & 1
            )
            words[card, 0] = common | _RANK_OF[card]
            words[card, 1] = place | sides | (position.built >> card & 1) << _ON_TARGET
            columns[card], links[card] = column, _SUIT_LINKS[card] | over << _OVER | under
            place = (place & _COUNTS) + _ROW_UP
            under, below = card, below | 1 << card
        if below:
            words[under, 1] |= 1 << _ENDS
            links[under] = links[under] & ~(0xFF << _OVER) | DECK << _OVER
        away &= ~below
    while away:
        card, away = take_lowest(away)
        state = _LIFTED if position.built >> card & 1 else _UNSEEN
        words[card, 0], words[card, 1] = table | 1 << state | _RANK_OF[card], 0
        columns[card], links[card] = COLUMNS, _SUIT_LINKS[card] | DECK << _OVER | DECK
    absent = absent_cards(position)
    while absent:  # An absent card counts as lifted, but it has no neighbours and is no card's follower.
        card, absent = take_lowest(absent)
        links[card] = _NO_LINKS
        links[card + 1] = links[card + 1] & ((1 << _FOLLOWER) - 1) | DECK << _FOLLOWER
    copy_bytes(cards, packed.cards)
    copy_bytes(neighbours, packed.neighbours)


@light
def write_one_graph(position: Array, cards: Array, columns: Array, neighbours: Array) -> None:
    _write_graph(position[0], cards, columns, neighbours)


@kernel
def write_graphs(positions: Array, cards: Array, columns: Array, neighbours: Array) -> None:
    """Write the card graph of each position to three int8 arrays."""
    for index in range(len(positions)):
        _write_graph(positions[index], cards[index], columns[index], neighbours[index])
