"""The deadlock test: play a relaxed game in which no move ever hurts, and see what never moves.

A *loose* card lies neither on its target nor, if a King, on the table. Every loose card must move
for the game to be won, and each moves once. docs/results/solver.md argues why each condition is safe.
The test reads a view as well as a full position: unseen cards are given the benefit of the doubt.
"""

import numpy as np

from scorpion_env.core.arrays import Record
from scorpion_env.core.bits import take_lowest
from scorpion_env.core.cards import (
    ALL_CARDS,
    COLUMNS,
    FACE_DOWN,
    KING,
    KINGS,
    NO_CARD,
    NOT_KINGS,
    ONE_SUIT,
    RANKS,
    RESERVE,
    SUITS,
)
from scorpion_env.core.compiler.intrinsics import count_bits, local, lowest_bit, record, wide
from scorpion_env.core.compiler.jit import inlined, kernel, shared
from scorpion_env.core.position import UNSEEN

# Refinements that can be switched off, to measure what each is worth.
COUNT_GAPS = 1
TRACE_PILES = 2
TEST_V1 = COUNT_GAPS | TRACE_PILES  # frozen: features version 1 and the v1 agents use it
NEWEST_TEST = TEST_V1

TABLE = NO_CARD  # what the first card of a column lies on

# How far the relaxed game has come.
REACH = record(
    ("bare", np.int64),  # cards that have ended a column
    ("up", np.int64),  # cards that are face up
    ("moved", np.int64),  # loose cards that have moved
    ("gaps", np.int64),  # columns emptied, minus those that Kings took
    ("housed", np.int64),  # Kings on the table
)

# Who lies on whom. Arrays are indexed by card.
LINKS = record(
    ("loose", np.int64),
    ("unseen", np.int64),
    ("stuck", np.int64),  # after a failed test: the loose cards that never moved
    ("under", np.int64, TABLE + 1),
    ("below", np.int64, TABLE + 1),  # the card and all under it
    ("column", np.int64, UNSEEN + 1),  # by `column_of`: its cards, or none if it is no column
    ("freed_by", np.int64, TABLE + 1),  # moves without which the card cannot be bare
    ("needs", np.int64, TABLE + 1),  # moves without which the card cannot move
)

_ORDERS = record(("reach", np.int64, (SUITS + 1, 5)), ("kings", np.int64, SUITS + 1))


@inlined
def forget_moves(links: Record) -> None:
    """Undo what a relaxed game has written to `links`."""
    for card in range(TABLE + 1):
        links.freed_by[card] = links.needs[card] = 0


@inlined
def pile_of(position: Record, links: Record, card: int) -> int:
    """The card and all on it."""
    return wide(links.column[position.column_of[card]] & ~links.below[card] | 1 << card)


@kernel
def link_cards(position: Record, links: Record, reach: Record) -> None:
    """Read the position into `links`, and start `reach` from it."""
    bare = up = placed = housed = gaps = 0
    forget_moves(links)
    for column in range(UNSEEN + 1):
        links.column[column] = 0
    for column in range(COLUMNS):
        height, hidden = wide(position.height[column]), wide(position.hidden[column])
        while height > hidden and position.cards[column, height - 1] == FACE_DOWN:
            height -= 1  # a view played on has cards that turned up unseen, and they may move at once
            bare |= 1 << FACE_DOWN
        if height == hidden:
            gaps += 1
            continue
        under, below = TABLE, 0
        for row in range(height):
            card = wide(position.cards[column, row])
            below |= 1 << card
            links.under[card] = under
            links.below[card] = below
            under = card
        links.column[column] = below
        first = wide(position.cards[column, hidden])
        up |= below & ~links.below[first] | 1 << first
        bare |= 1 << under
        placed |= below
        housed |= (1 << wide(position.cards[column, 0])) & KINGS
    loose = placed & ~housed
    if position.undealt:
        # Where the reserve will land is open, so its cards lie on nothing and cover nothing.
        for slot in range(RESERVE):
            card = wide(position.reserve[slot])
            links.under[card] = card
            links.below[card] = 1 << card
            bare |= 1 << card
            up |= 1 << card
            placed |= 1 << card
            loose |= (1 << card) & NOT_KINGS
    links.loose = loose & ALL_CARDS & ~position.built
    links.unseen = ALL_CARDS & ~placed & ~position.built
    reach.bare, reach.up, reach.moved, reach.gaps, reach.housed = bare, up, 0, gaps, housed


@inlined
def _leave(links: Record, reach: Record, card: int, needs: int) -> None:
    """`card` moves off what it lies on, which took the moves in `needs`."""
    reach.moved |= 1 << card
    links.needs[card] = needs
    under = links.under[card]
    if under >= FACE_DOWN:  # the table, or unseen cards that may all move away in turn
        reach.gaps += 1
    if under != card:
        reach.bare |= 1 << under
        reach.up |= 1 << under
        links.freed_by[under] = needs | (1 << card)


@kernel
def _can_part(links: Record, moved: int, card: int, needs: int) -> bool:
    """Whether the target of `card` can lie outside the card's own pile when the card moves.

    Walk down from the target. A card in `needs` has gone to its own target by then, one in `moved`
    may have, and any other still lies where it does now. Some walk must miss `card`.
    """
    seen = waiting = 1 << (card + 1)
    while waiting:
        step, waiting = take_lowest(waiting)
        if (links.unseen >> step) & 1:
            return True
        below = links.below[step]
        if not below & (needs | (1 << card)):
            return True
        while step != card:
            if (moved >> step) & 1:
                if (KINGS >> step) & 1:
                    return True
                waiting |= (2 << step) & ~seen
                seen |= 2 << step
                if (needs >> step) & 1:
                    break
            step = links.under[step]
    return False


@kernel
def advance(position: Record, links: Record, reach: Record, refinements: int, unseen: int) -> None:
    """Make every relaxed move that needs no empty column. A bare hidden card may be any of `unseen`."""
    while True:
        before = reach.moved
        bare = reach.bare | (unseen if (reach.bare >> FACE_DOWN) & 1 else 0)
        ready = (bare >> 1) & reach.up & links.loose & NOT_KINGS & ~before
        while ready:
            card, ready = take_lowest(ready)
            needs = 0 if _is_up_now(position, card) else links.freed_by[card]
            if not (unseen >> (card + 1)) & 1:
                needs |= links.freed_by[card + 1]
                below = links.below[card + 1]
                if refinements & TRACE_PILES:
                    if below & (needs | (1 << card)) and not _can_part(links, reach.moved, card, needs):
                        continue
                elif (below >> card) & 1 and not below & ~links.below[card] & reach.moved:
                    continue
            _leave(links, reach, card, needs)
        if reach.moved == before and not (position.lift_suits and _lift(links, reach, bare)):
            return


@inlined
def _is_up_now(position: Record, card: int) -> bool:
    column = position.column_of[card]
    return bool(column >= COLUMNS or position.row_of[card] >= position.hidden[column])


@kernel
def _lift(links: Record, reach: Record, bare: int) -> bool:
    """Lift each suit that the relaxed game has built, and say whether there was one."""
    lifted = False
    for suit in range(SUITS):
        ace, king = RANKS * suit, RANKS * suit + KING
        waiting = links.loose & ~reach.moved
        if not (bare >> ace) & 1 or (waiting >> ace) & (ONE_SUIT >> 1) or not (reach.up >> king) & 1:
            continue
        if (waiting >> king) & 1:
            _leave(links, reach, king, 0)
            lifted = True
        elif (reach.housed >> king) & 1:
            reach.housed &= ~(1 << king)
            reach.gaps += 1
            lifted = True
    return lifted


@kernel
def house_king(links: Record, reach: Record, king: int) -> None:
    reach.gaps -= 1
    reach.housed |= 1 << king
    _leave(links, reach, king, 0)


@kernel
def _save(orders: Record, depth: int, reach: Record, kings: int) -> None:
    orders.reach[depth, 0], orders.reach[depth, 1], orders.reach[depth, 2] = reach.bare, reach.up, reach.moved
    orders.reach[depth, 3], orders.reach[depth, 4] = reach.gaps, reach.housed
    orders.kings[depth] = kings


@kernel
def _restore(orders: Record, depth: int, reach: Record) -> None:
    reach.bare, reach.up, reach.moved = orders.reach[depth, 0], orders.reach[depth, 1], orders.reach[depth, 2]
    reach.gaps, reach.housed = orders.reach[depth, 3], orders.reach[depth, 4]


@shared
def find_deadlock(position: Record, links: Record, refinements: int) -> bool:
    """Whether the position is proven lost. If so, `links.stuck` holds cards that cannot all move."""
    reach = local(REACH)
    link_cards(position, links, reach)
    return gets_stuck(position, links, reach, refinements)


@kernel
def gets_stuck(position: Record, links: Record, reach: Record, refinements: int) -> bool:
    """The deadlock test, on cards that have just been linked."""
    orders = local(_ORDERS)
    links.stuck = links.loose
    depth = 0
    while True:  # try each order in which Kings can take the empty columns
        advance(position, links, reach, refinements, links.unseen)
        left = links.loose & ~reach.moved
        if not left or (position.any_fills_gap and reach.gaps > 0):
            return False
        if count_bits(left) < count_bits(links.stuck):
            links.stuck = left
        kings = left & KINGS & reach.up if reach.gaps > 0 else 0
        if kings and (reach.gaps >= count_bits(left & KINGS) or not refinements & COUNT_GAPS):
            kings &= -kings  # there is room for all, so any order will do
        _save(orders, depth, reach, kings)
        while not orders.kings[depth]:
            depth -= 1
            if depth < 0:
                return True
        kings = orders.kings[depth]
        orders.kings[depth] = kings & (kings - 1)
        _restore(orders, depth, reach)
        house_king(links, reach, lowest_bit(kings))
        if not refinements & COUNT_GAPS:
            reach.gaps += 1
        depth += 1


@kernel
def is_deadlocked(position: Record) -> bool:
    """Whether the deadlock test proves a game or a view lost. False proves nothing."""
    return find_deadlock(position, local(LINKS), TEST_V1)
