"""Convert positions to the arrays of an observation, and observations back to views."""

from scorpion_env.core.arrays import Array, Record
from scorpion_env.core.cards import COLUMNS, DECK, FACE_DOWN, NO_CARD, RANKS, RESERVE, SUITS
from scorpion_env.core.compiler.intrinsics import copy_bytes, count_bits, fill_bytes, local, wide
from scorpion_env.core.compiler.jit import inlined, kernel, light
from scorpion_env.core.moves import MOVES, list_moves
from scorpion_env.core.position import absent_cards, end_card, ends_run, finished_suits, index_cards

# These are the results of `read_observation`. SOUND means that the observation is valid.
SOUND = 0
BAD_VALUE = 1
BAD_COLUMN = 2
CARD_TWICE = 3
BAD_COUNT = 4
BAD_SUITS = 5
ABSENT = 6  # The observation uses a card or a column that the rules leave out.


@inlined
def write_observation(
    position: Record, is_open: bool, tableau: Array, face_down: Array, completed: Array
) -> None:
    copy_bytes(tableau, position.cards)
    fill_bytes(face_down, 0)
    for column in range(COLUMNS):
        for row in range(position.hidden[column]):
            face_down[column, row] = 1
            if not is_open:
                tableau[column, row] = FACE_DOWN
    finished = finished_suits(position)
    for suit in range(SUITS):
        completed[suit] = (finished >> suit) & 1


@inlined
def write_mask(position: Record, mask: Array) -> int:
    """Write the action mask, and return the number of legal actions."""
    moves = local(MOVES)
    list_moves(position, moves)
    fill_bytes(mask, 0)
    for index in range(moves.total):
        mask[moves.actions[index]] = 1
    return wide(moves.total)


@light
def observe(position: Array, is_open: bool, tableau: Array, face_down: Array, completed: Array) -> bool:
    """Write the observation of one position, and return whether the reserve is undealt."""
    write_observation(position[0], is_open, tableau, face_down, completed)
    return bool(position[0].undealt)


@kernel
def write_observations(positions: Array, tableau: Array, face_down: Array, completed: Array) -> None:
    for index in range(len(positions)):
        write_observation(positions[index], False, tableau[index], face_down[index], completed[index])


@kernel
def write_masks(positions: Array, masks: Array) -> None:
    for index in range(len(positions)):
        write_mask(positions[index], masks[index])


@kernel
def write_hidden_places(positions: Array, places: Array) -> None:
    """Write the column and row of each hidden card, and -1 for other cards. The reserve is column 7."""
    fill_bytes(places, -1)
    for index in range(len(positions)):
        position, place = positions[index], places[index]
        for column in range(COLUMNS):
            for row in range(position.hidden[column]):
                card = wide(position.cards[column, row])
                place[card, 0], place[card, 1] = column, row
        if position.undealt:
            for slot in range(RESERVE):
                card = wide(position.reserve[slot])
                place[card, 0], place[card, 1] = COLUMNS, slot


@kernel
def _read_column(view: Record, column: int, cards: Array, face_down: Array) -> int:
    height = hidden = 0
    wrong = False
    for row in range(DECK):
        height += wide(cards[row] != NO_CARD)
        hidden += wide(face_down[row] != 0)
        wrong |= (cards[row] < 0) | (cards[row] > NO_CARD) | (face_down[row] < 0) | (face_down[row] > 1)
    if wrong:
        return BAD_VALUE
    if hidden and hidden >= height:
        return BAD_COLUMN
    for row in range(height):
        if (
            face_down[row] != (row < hidden)
            or cards[row] == NO_CARD
            or (row >= hidden and cards[row] == FACE_DOWN)
        ):
            return BAD_COLUMN
        view.cards[column, row] = FACE_DOWN if row < hidden else cards[row]
    view.height[column], view.hidden[column] = height, hidden
    return SOUND


@kernel
def read_observation(view: Record, tableau: Array, face_down: Array, reserve: int, completed: Array) -> int:
    """Fill `view` from an observation, and return SOUND or the first fault found.

    The view must already hold its rules. The int8 arrays must have the right shapes, but may hold any values.
    Face-down cards are hidden in the view even if the observation shows them.
    """
    if reserve != 0 and reserve != 1:
        return BAD_VALUE
    fill_bytes(view.cards, NO_CARD)
    shown, total = 0, RESERVE * reserve
    for column in range(COLUMNS):
        fault = _read_column(view, column, tableau[column], face_down[column])
        if fault:
            return fault
        if view.height[column] and column >= view.columns:
            return ABSENT
        total += wide(view.height[column])
        for row in range(wide(view.hidden[column]), wide(view.height[column])):
            card = 1 << wide(view.cards[column, row])
            if shown & card:
                return CARD_TWICE
            shown |= card
    if shown & absent_cards(view):
        return ABSENT
    claimed = lifted = 0
    for suit in range(SUITS):
        if completed[suit] != 0 and completed[suit] != 1:
            return BAD_VALUE
        claimed |= wide(completed[suit]) << suit
        if completed[suit] and not (shown >> (RANKS * suit)) & ((1 << RANKS) - 1):
            lifted |= 1 << suit
    if total != wide(view.ranks) * (SUITS - count_bits(lifted)):
        return BAD_COUNT
    view.lifted, view.undealt = lifted, reserve == 1
    for slot in range(RESERVE):
        view.reserve[slot] = FACE_DOWN if reserve else NO_CARD
    index_cards(view)
    for column in range(COLUMNS):
        if view.lift_suits and ends_run(view, end_card(view, column)):
            return BAD_SUITS
    return SOUND if finished_suits(view) == claimed else BAD_SUITS


@kernel
def read_one(view: Array, tableau: Array, face_down: Array, reserve: int, completed: Array) -> int:
    return read_observation(view[0], tableau, face_down, reserve, completed)


@kernel
def read_observations(
    views: Array, tableau: Array, face_down: Array, reserve: Array, completed: Array
) -> tuple[int, int]:
    """Fill `views` from a batch. Return the first fault and its row, or SOUND and 0."""
    for index in range(len(views)):
        fault = read_observation(
            views[index], tableau[index], face_down[index], wide(reserve[index]), completed[index]
        )
        if fault:
            return fault, index
    return SOUND, 0
