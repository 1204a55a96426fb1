"""The rules of play: which moves are legal, and what a move does."""

import numpy as np

from scorpion_env.core.arrays import Array, Record
from scorpion_env.core.cards import (
    COLUMNS,
    DEAL,
    DECK,
    KING,
    MAX_MOVES,
    NO_CARD,
    NOT_KINGS,
    ONE_SUIT,
    RANKS,
    RESERVE,
    SUITS,
)
from scorpion_env.core.compiler.intrinsics import local, record, wide
from scorpion_env.core.compiler.jit import inlined, kernel, shared
from scorpion_env.core.position import LIFTED, end_card, ends_run, index_cards, is_face_up, is_won

MOVES = record(("total", np.int64), ("actions", np.int16, MAX_MOVES))

# These are the results of `illegal_reason`.
LEGAL = 0
GAME_WON = 1
ALREADY_DEALT = 2
NOT_STUCK = 3
NOT_FACE_UP = 4
OWN_COLUMN = 5
WRONG_TARGET = 6
NOT_A_KING = 7
IDLE = 8  # The move would only shift a whole column, to no effect.
NO_SUCH_COLUMN = 9


@inlined
def _builds_on_end(position: Record, card: int, column: int) -> bool:
    fits = (end_card(position, column) == card + 1) & ((NOT_KINGS >> card) & 1 == 1)
    return bool(fits & is_face_up(position, card) & (position.column_of[card] != column))


@inlined
def card_illegal_reason(position: Record, card: int, column: int) -> int:
    """Return the reason why `card` cannot move to `column`, or LEGAL."""
    if _builds_on_end(position, card, column):
        return LEGAL
    if not is_face_up(position, card):
        return NOT_FACE_UP
    source = wide(position.column_of[card])
    if source == column:
        return OWN_COLUMN
    if position.height[column]:
        return WRONG_TARGET
    if column >= position.columns:
        return NO_SUCH_COLUMN
    if card % RANKS != KING and not position.any_fills_gap:
        return NOT_A_KING
    if position.row_of[card] == 0 and not (position.undealt and min(source, column) < RESERVE):
        return IDLE
    return LEGAL


@kernel
def is_shift(position: Record, action: int) -> bool:
    """Return whether a legal action only moves a whole column into an empty column.

    Args:
        position: A `POSITION` record that holds a game or a view.
        action: An action that is legal in the position.

    Returns:
        True if the action changes nothing but the order of the columns.
    """
    return bool(
        action != DEAL and position.row_of[action // COLUMNS] == 0 and position.height[action % COLUMNS] == 0
    )


@kernel
def is_reversible(position: Record, action: int) -> bool:
    """Return whether play might come back to this position after a legal action.

    Args:
        position: A `POSITION` record that holds a game or a view.
        action: An action that is legal in the position.

    Returns:
        False only if the position can never occur again. True does not prove that it can.
    """
    return bool(position.any_fills_gap and action != DEAL) or is_shift(position, action)


@kernel
def breaks_pair(position: Record, action: int) -> bool:
    """Return whether a legal action takes a card off its target, which only Wasp's rules allow.

    Args:
        position: A `POSITION` record that holds a game or a view.
        action: An action that is legal in the position.

    Returns:
        True if the moved card lies on the card one rank higher in its suit.
    """
    return bool((position.built >> (action // COLUMNS)) & 1)


@kernel
def _add_if_legal(position: Record, moves: Record, card: int, column: int) -> None:
    if card_illegal_reason(position, card, column) == LEGAL:
        moves.actions[moves.total] = COLUMNS * card + column
        moves.total += 1


@inlined
def list_moves(position: Record, moves: Record) -> None:
    """Fill `moves` with the legal actions, ordered by destination column, with DEAL last."""
    moves.total = 0
    if is_won(position):
        return
    for column in range(COLUMNS):
        if position.height[column]:
            card = max(end_card(position, column) - 1, 0)
            moves.actions[moves.total] = COLUMNS * card + column
            moves.total += _builds_on_end(position, card, column)
        elif column >= position.columns:
            break
        elif position.any_fills_gap:
            for card in range(DECK):
                _add_if_legal(position, moves, card, column)
        else:
            for suit in range(SUITS):
                _add_if_legal(position, moves, RANKS * suit + KING, column)
    if position.undealt:
        if position.deal_when_stuck:
            for index in range(moves.total):
                if not is_shift(position, wide(moves.actions[index])):
                    return
        moves.actions[moves.total] = DEAL
        moves.total += 1


@shared
def write_moves(position: Record, actions: Array) -> int:
    """List the legal actions of a position.

    Args:
        position: A `POSITION` record that holds a game or a view.
        actions: An int16 array of shape `(MAX_MOVES,)`. It receives the actions, ordered by destination
            column, with the action that deals the reserve last.

    Returns:
        The number of legal actions, which is 0 when the game is over.
    """
    moves = local(MOVES)
    list_moves(position, moves)
    for index in range(moves.total):
        actions[index] = moves.actions[index]
    return wide(moves.total)


@inlined
def illegal_reason(position: Record, action: int) -> int:
    """Return the reason why `action` is illegal, or LEGAL."""
    if is_won(position):
        return GAME_WON
    if action != DEAL:
        return card_illegal_reason(position, action // COLUMNS, action % COLUMNS)
    if not position.undealt:
        return ALREADY_DEALT
    return LEGAL if _may_deal(position) else NOT_STUCK


@shared
def _may_deal(position: Record) -> bool:
    moves = local(MOVES)
    list_moves(position, moves)
    return bool(moves.actions[moves.total - 1] == DEAL)


@kernel
def play(position: Record, action: int) -> None:
    """Play a legal action, changing the position in place.

    In a view, a card that is turned face up remains unknown. You can test such a view for deadlock, but you
    cannot play on past the reveal.

    Args:
        position: A `POSITION` record that holds a game or a view.
        action: An action that is legal in the position. The kernel does not check this.
    """
    if action == DEAL:
        position.undealt = False
        for column in range(RESERVE):
            card = wide(position.reserve[column])
            position.reserve[column] = NO_CARD
            _update_built(position, card, column)
            if card < DECK:
                position.column_of[card] = column
                position.row_of[card] = position.height[column]
            position.cards[column, position.height[column]] = card
            position.height[column] += 1
            settle(position, column)
        return
    card, column = action // COLUMNS, action % COLUMNS
    source, start = wide(position.column_of[card]), wide(position.row_of[card])
    _update_built(position, card, column)
    height = wide(position.height[column])
    for row in range(start, wide(position.height[source])):
        carried = position.cards[source, row]
        position.cards[source, row] = NO_CARD
        position.cards[column, height] = carried
        position.column_of[carried] = column
        position.row_of[carried] = height
        height += 1
    position.height[column] = height
    position.height[source] = start
    settle(position, source)
    settle(position, column)


@inlined
def _update_built(position: Record, card: int, column: int) -> None:
    """Record whether `card` will lie on its target once it is placed on `column`."""
    if (NOT_KINGS >> card) & 1 and end_card(position, column) == card + 1:
        position.built |= 1 << card
    else:
        position.built &= ~(1 << card)


@inlined
def settle(position: Record, column: int) -> None:
    """Turn the column's end card face up and lift finished suits, until neither applies."""
    while True:
        height = wide(position.height[column])
        position.hidden[column] = min(wide(position.hidden[column]), max(height - 1, 0))
        end = end_card(position, column)
        if not (ends_run(position, end) and position.lift_suits):
            return
        _lift_run(position, column, end)


@shared
def _lift_run(position: Record, column: int, ace: int) -> None:
    height, ranks, suit = wide(position.height[column]), wide(position.ranks), ace // RANKS
    for rank in range(ranks):
        position.cards[column, height - 1 - rank] = NO_CARD
        position.column_of[ace + rank] = LIFTED
        position.row_of[ace + rank] = 0
    position.height[column] = height - ranks
    position.built |= ONE_SUIT << (RANKS * suit)
    position.lifted |= 1 << suit


@kernel
def arrange(position: Record) -> None:
    """Derive the other fields of a position whose columns were written directly, and settle each column."""
    index_cards(position)
    for column in range(COLUMNS):
        settle(position, column)
