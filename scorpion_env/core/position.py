"""The record that holds a position, and the basic queries on it.

    cards[column, row]      row 0      1     2    3    4
    column 0                  <KC>  <TH>   TS   9S   --      height 4, hidden 2
    column 1                    --    --   --   --   --      height 0, hidden 0

A view is the same record with FACE_DOWN in place of each card that the player cannot see.

A smaller deck leaves out the low ranks. Its absent cards are stored like lifted ones: they are LIFTED and
`built`. The lowest rank that is present plays the part of the Ace, and the kernels call it the Ace. An absent
column is stored like an empty one.
"""

import numpy as np

from scorpion_env.core.arrays import Record
from scorpion_env.core.bits import take_lowest
from scorpion_env.core.cards import (
    ACES,
    COLUMNS,
    DECK,
    FACE_DOWN,
    KING,
    NO_CARD,
    NOT_KINGS,
    ONE_SUIT,
    RANKS,
    RESERVE,
    SUITS,
)
from scorpion_env.core.compiler.intrinsics import fill_bytes, record, wide
from scorpion_env.core.compiler.jit import inlined, kernel

# These are the values of `column_of` for a card that is in no column.
IN_RESERVE = 7
LIFTED = 8
UNSEEN = 9

POSITION = record(
    ("built", np.int64),  # The set of cards that lie on their face-up target or were lifted.
    ("height", np.uint8, COLUMNS),
    ("hidden", np.uint8, COLUMNS),
    ("reserve", np.uint8, RESERVE),
    ("undealt", np.bool_),
    ("lifted", np.uint8),  # One bit for each suit.
    ("hidden_columns", np.uint8),  # This field and the next three hold the rules.
    ("any_fills_gap", np.bool_),
    ("deal_when_stuck", np.bool_),
    ("lift_suits", np.bool_),
    ("column_of", np.uint8, NO_CARD),
    ("row_of", np.uint8, NO_CARD),
    ("cards", np.uint8, (COLUMNS, DECK)),
    # The size comes last, so that the other fields lie where the bytes in a pickled `Solution` have them.
    ("ranks", np.uint8),
    ("columns", np.uint8),
    ("hidden_rows", np.uint8),
)


@inlined
def lowest_rank(position: Record) -> int:
    """Return the rank that plays the part of the Ace, which is 0 in the full deck."""
    return RANKS - wide(position.ranks)


@inlined
def aces(position: Record) -> int:
    """Return the set of the four cards of the lowest rank."""
    return ACES << lowest_rank(position)


@inlined
def absent_cards(position: Record) -> int:
    """Return the set of the cards that the deck leaves out."""
    return aces(position) - ACES


@kernel
def end_card(position: Record, column: int) -> int:
    """Return the last card of the column, or NO_CARD if the column is empty."""
    height = wide(position.height[column])
    return wide(position.cards[column, max(height - 1, 0)])


@kernel
def is_face_up(position: Record, card: int) -> bool:
    column = wide(position.column_of[card])
    # Hot code uses `&` in place of `and`, because a mispredicted branch costs more than the skipped work.
    return bool((column < COLUMNS) & (position.row_of[card] >= position.hidden[min(column, COLUMNS - 1)]))


@inlined
def hidden_count(position: Record) -> int:
    """Count the face-down cards in the columns.

    Args:
        position: A `POSITION` record that holds a game or a view.

    Returns:
        The number of face-down cards, not counting the reserve.
    """
    count = 0
    for column in range(COLUMNS):
        count += wide(position.hidden[column])
    return count


@kernel
def ends_run(position: Record, card: int) -> bool:
    """Return whether the card is the Ace of a suit that lies face up from King to Ace, or was lifted."""
    below_king = ONE_SUIT >> 1 >> lowest_rank(position)
    return bool(((aces(position) >> card) & 1 == 1) & ((position.built >> card) & below_king == below_king))


@inlined
def finished_suits(position: Record) -> int:
    """Return the finished suits, as one bit for each suit."""
    if position.lift_suits:
        return wide(position.lifted)
    finished = 0
    for suit in range(SUITS):
        finished |= wide(ends_run(position, RANKS * suit + lowest_rank(position))) << suit
    return finished


@inlined
def is_won(position: Record) -> bool:
    """Return whether the game is won.

    Args:
        position: A `POSITION` record that holds a game or a view.

    Returns:
        True if every suit runs from King to Ace, and was lifted or has a column to itself.
    """
    if position.built & NOT_KINGS != NOT_KINGS or finished_suits(position) != (1 << SUITS) - 1:
        return False
    for suit in range(SUITS):
        king = RANKS * suit + KING
        if position.column_of[king] != LIFTED and position.row_of[king] != 0:
            return False
    return True


@kernel
def index_cards(position: Record) -> None:
    """Derive `column_of`, `row_of` and `built` from the columns, the reserve, `lifted` and `ranks`."""
    built = absent_cards(position)
    for suit in range(SUITS):
        built |= (((wide(position.lifted) >> suit) & 1) * ONE_SUIT) << (RANKS * suit)
    fill_bytes(position.column_of, UNSEEN)
    fill_bytes(position.row_of, 0)
    gone = built
    while gone:
        card, gone = take_lowest(gone)
        position.column_of[card] = LIFTED
    for column in range(COLUMNS):
        under = wide(NO_CARD)
        for row in range(position.height[column]):
            card = wide(position.cards[column, row])
            position.column_of[card] = column
            position.row_of[card] = row
            if under == card + 1 and row > position.hidden[column] and card % RANKS != KING:
                built |= 1 << card
            under = card
    if position.undealt:
        for slot in range(RESERVE):
            position.column_of[position.reserve[slot]] = IN_RESERVE
    position.column_of[FACE_DOWN] = UNSEEN
    position.row_of[FACE_DOWN] = 0
    position.built = built


@kernel
def unseen_cards(position: Record) -> int:
    """Return the set of cards whose place is unknown. The set is empty unless the position is a view."""
    unseen = 0
    for card in range(DECK):
        unseen |= wide(position.column_of[card] == UNSEEN) << card
    return unseen


@kernel
def hide_cards(position: Record) -> None:
    """Turn a game into the player's view of it, by erasing the face-down cards and the reserve in place.

    Args:
        position: A `POSITION` record. Copy it first if you still need the game.
    """
    for column in range(COLUMNS):
        for row in range(position.hidden[column]):
            _forget(position, wide(position.cards[column, row]))
            position.cards[column, row] = FACE_DOWN
    if position.undealt:
        for slot in range(RESERVE):
            _forget(position, wide(position.reserve[slot]))
            position.reserve[slot] = FACE_DOWN


@kernel
def _forget(position: Record, card: int) -> None:
    position.column_of[card] = UNSEEN
    position.row_of[card] = 0


@kernel
def shows(view: Record, game: Record) -> bool:
    """Return whether a view is what the player sees of a game.

    Args:
        view: A `POSITION` record that holds a view.
        game: A `POSITION` record that holds a game. The two records' rules are not compared.

    Returns:
        True if the game is one of the view's layouts.
    """
    for column in range(COLUMNS):
        if game.height[column] != view.height[column] or game.hidden[column] != view.hidden[column]:
            return False
        for row in range(wide(view.hidden[column]), wide(view.height[column])):
            if game.cards[column, row] != view.cards[column, row]:
                return False
    return bool(game.undealt == view.undealt and game.lifted == view.lifted)
