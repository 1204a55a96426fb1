"""Filling in the cards that a view hides.

A layout (a determinization) assigns a card to every hidden place of a view. A move on a view can also reveal
a card without saying which card it is. Such an *unnamed* card is face up, but is still stored as FACE_DOWN.
"""

from scorpion_env.core.arrays import Array, Record
from scorpion_env.core.bits import take_lowest
from scorpion_env.core.cards import COLUMNS, DECK, FACE_DOWN, RESERVE
from scorpion_env.core.compiler.intrinsics import copy_record, count_bits, local, lowest_bit, wide
from scorpion_env.core.compiler.jit import kernel
from scorpion_env.core.deal import PACK, shuffle
from scorpion_env.core.moves import arrange
from scorpion_env.core.position import IN_RESERVE, end_card, unseen_cards


@kernel
def sample_layout(game: Record, view: Record, stream: Record) -> None:
    """Copy `view` into `game`, and place the unseen cards uniformly at random."""
    pack = local(PACK)
    count = _gather_unseen(view, pack)
    shuffle(pack, count, stream)
    _place_unseen(game, view, pack, count)


@kernel
def nth_layout(game: Record, view: Record, number: int) -> None:
    """Copy `view` into `game`, and place the unseen cards in the layout with the given number.

    Args:
        game: The position to overwrite.
        view: The view whose unseen cards are placed.
        number: A number from 0 to `n! - 1`, where `n` is the number of unseen cards. Each gives a different
            layout.
    """
    pack = local(PACK)
    count = _gather_unseen(view, pack)
    for i in range(count - 1, 0, -1):
        number, j = divmod(number, i + 1)
        pack.cards[i], pack.cards[j] = pack.cards[j], pack.cards[i]
    _place_unseen(game, view, pack, count)


@kernel
def fill_layout(game: Record, view: Record, unseen: int, places: Array) -> int:
    """Copy `view` into `game`, and put each card of the set `unseen` where `places` says.

    `places` holds a column and a row for each card, or -1 twice for a visible card. Return a card whose place
    does not fit the view, or -1 if all fit.
    """
    copy_record(game, view)
    placed = 0
    for card in range(DECK):
        placed |= wide(places[2 * card] & places[2 * card + 1] != -1) << card
    if placed != unseen:
        return lowest_bit(placed ^ unseen)
    while unseen:
        card, unseen = take_lowest(unseen)
        column, row = wide(places[2 * card]), wide(places[2 * card + 1])
        if column == IN_RESERVE and 0 <= row < RESERVE and game.reserve[row] == FACE_DOWN:
            game.reserve[row] = card
        elif 0 <= column < COLUMNS and 0 <= row < DECK and game.cards[column, row] == FACE_DOWN:
            game.cards[column, row], game.row_of[card] = card, row
        else:
            return card
        game.column_of[card] = column
    return -1


@kernel
def _gather_unseen(view: Record, pack: Record) -> int:
    """Write the unseen cards to `pack` in increasing order, and return how many there are."""
    unseen, count = unseen_cards(view), 0
    while unseen:
        pack.cards[count], unseen = take_lowest(unseen)
        count += 1
    return count


@kernel
def _place_unseen(game: Record, view: Record, pack: Record, count: int) -> None:
    """Copy `view` into `game`, and fill its hidden places from the end of `pack`."""
    copy_record(game, view)
    for column in range(COLUMNS):
        for row in range(view.hidden[column]):
            if view.cards[column, row] == FACE_DOWN:
                count -= 1
                card = pack.cards[count]
                game.cards[column, row] = card
                game.column_of[card] = column
                game.row_of[card] = row
    if view.undealt:
        for slot in range(RESERVE):
            if view.reserve[slot] == FACE_DOWN:
                count -= 1
                game.reserve[slot] = pack.cards[count]
                game.column_of[pack.cards[count]] = IN_RESERVE


@kernel
def _column_of_unnamed_card(view: Record) -> int:
    """Return the first column that ends in an unnamed card, or -1 if there is none."""
    for column in range(COLUMNS):
        if end_card(view, column) == FACE_DOWN:
            return column
    return -1


@kernel
def count_candidates(view: Record) -> int:
    """Return how many cards the first unnamed card could be, or 0 if there is no unnamed card."""
    return count_bits(unseen_cards(view)) if _column_of_unnamed_card(view) >= 0 else 0


@kernel
def name_turned_card(view: Record, number: int) -> None:
    """Replace the first unnamed card with the unseen card of index `number`.

    That may complete a suit, and lifting the suit may reveal another unnamed card.
    """
    pack, column = local(PACK), _column_of_unnamed_card(view)
    _gather_unseen(view, pack)
    view.cards[column, wide(view.height[column]) - 1] = pack.cards[number]
    arrange(view)
