"""Naming the cards that a view hides: all of them, or one that has just turned up."""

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
    """Fill `game` with `view`, its unseen cards placed uniformly at random."""
    pack = local(PACK)
    count = _gather_unseen(view, pack)
    shuffle(pack, count, stream)
    _place_unseen(game, view, pack, count)


@kernel
def nth_layout(game: Record, view: Record, number: int) -> None:
    """Fill `game` with one of the `count!` layouts of the view's unseen cards, numbered from 0."""
    pack = local(PACK)
    count = _gather_unseen(view, pack)
    for i in range(count - 1, 0, -1):
        number, j = divmod(number, i + 1)
        pack.cards[i], pack.cards[j] = pack.cards[j], pack.cards[i]
    _place_unseen(game, view, pack, count)


@kernel
def fill_layout(game: Record, view: Record, unseen: int, places: Array) -> int:
    """Fill `game` with `view`, and its `unseen` cards at their `places`. Return one that misfits, or -1."""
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
    unseen, count = unseen_cards(view), 0
    while unseen:
        pack.cards[count], unseen = take_lowest(unseen)
        count += 1
    return count


@kernel
def _place_unseen(game: Record, view: Record, pack: Record, count: int) -> None:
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
def _turned_column(view: Record) -> int:
    """The first column that ends in a card which has turned up and has no name yet, or -1."""
    for column in range(COLUMNS):
        if end_card(view, column) == FACE_DOWN:
            return column
    return -1


@kernel
def count_candidates(view: Record) -> int:
    """How many cards the first such card could be; 0 if there is none."""
    return count_bits(unseen_cards(view)) if _turned_column(view) >= 0 else 0


@kernel
def name_turned_card(view: Record, number: int) -> None:
    """Make it the candidate of that number. This may lift a suit, and so turn up another."""
    pack, column = local(PACK), _turned_column(view)
    _gather_unseen(view, pack)
    view.cards[column, wide(view.height[column]) - 1] = pack.cards[number]
    arrange(view)
