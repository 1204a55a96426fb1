"""The deadlock test, which proves many positions lost without searching them.

A card is *loose* if it does not lie on its target and is not a King at the start of a column. To win, every
loose card must move or be lifted. A card is *bare* if no card lies on it. This position is deadlocked:

    column 1:  ... 8C 5S      5S must move to 6S before 8C is bare.
    column 2:  ... 6S 7C      7C must move to 8C before 6S is bare.

The test is a delete relaxation, as in classical planning. It plays a relaxed game in which a card stays bare
once it has been bare, and in which the reserve's cards are face up and cover nothing:

- A loose card moves once it is face up and its target has been bare. The card under it becomes bare and face
  up, or its column becomes empty.
- If the target lies in the card's own pile, the target or a card between the two must have moved first.
- A King moves once a column has been empty. It is lifted once its suit is built and its Ace has been bare.

Each condition is also necessary in the real game. By induction over a sequence of real moves, every real move
is therefore a relaxed move too. So if a loose card never moves in the relaxed game, the position is lost.

Two refinements make the test stronger:

- COUNT_EMPTY_COLUMNS: a King uses up the empty column that it fills, and the test tries each order of the
  Kings. This is sound because real play moves the Kings in some order, each into a column that was emptied
  earlier. Lifting a King from the start of a column empties that column again.
- TRACE_PILES: see `_target_can_leave_pile`.

In Wasp any card may fill an empty column, so the test gives up as soon as a column is empty. On a view, the
test assumes that any unseen card may be at any hidden place, so its proof holds for every layout.
"""

import numpy as np

from scorpion_env.core.arrays import Record
from scorpion_env.core.bits import take_lowest
from scorpion_env.core.cards import (
    ALL_CARDS,
    COLUMNS,
    FACE_DOWN,
    KINGS,
    NO_CARD,
    NOT_KINGS,
    RESERVE,
    SUITS,
)
from scorpion_env.core.compiler.intrinsics import copy_bytes, count_bits, local, lowest_bit, record, wide
from scorpion_env.core.compiler.jit import inlined, kernel, shared
from scorpion_env.core.position import UNSEEN, aces

# The two refinements. They can be switched off so that experiments/pruning.py can check them.
COUNT_EMPTY_COLUMNS = 1
TRACE_PILES = 2
# Released features and agents depend on this test's answers, so a stronger test needs a new flag.
TEST_V1 = COUNT_EMPTY_COLUMNS | TRACE_PILES

TABLE = NO_CARD  # The first card of a column lies on this.

# The state of the relaxed game.
REACH = record(
    ("bare", np.int64),  # cards that have been the last card of a column
    ("up", np.int64),  # cards that are face up
    ("moved", np.int64),  # loose cards that have moved
    ("gaps", np.int64),  # the number of columns emptied, minus the number that Kings have filled
    ("housed", np.int64),  # Kings that are the first card of a column
)

# Which card lies on which. The arrays are indexed by card, except for `column`.
LINKS = record(
    ("loose", np.int64),  # the loose cards whose place is known
    ("unseen", np.int64),  # the cards that a view hides
    ("up", np.int64),  # the cards that are face up before any move
    ("aces", np.int64),  # the cards of the lowest rank, which is the Ace only in the full deck
    ("stuck", np.int64),  # after a deadlock is found, the loose cards that never moved
    ("sure", np.int64),  # the cards that move without an empty column, and without an unseen card
    ("mobile", np.int64),  # the cards that moved in at least one order of the Kings
    ("suspects", np.int64),  # the tried cards whose target lies in their own pile, or in a needed card's pile
    ("under", np.uint8, TABLE + 1),  # the card directly under this one
    ("below", np.int64, TABLE + 1),  # this card and all the cards under it; empty for an unseen card
    ("column", np.int64, UNSEEN + 1),  # the cards of each column, indexed by any value of `column_of`
    ("freed_by", np.int64, TABLE + 1),  # the cards that must move before this one is bare
    ("needs", np.int64, TABLE + 1),  # the cards that must move before this one can move
)

# The stack for trying each order of the Kings. A level holds a REACH, and the Kings that are yet to be tried.
_ORDERS = record(("reach", np.int64, (SUITS + 1, 5)), ("kings", np.int64, SUITS + 1))


@inlined
def pile_of(position: Record, links: Record, card: int) -> int:
    """Return the set of `card` and all the cards that lie on it."""
    return wide(links.column[position.column_of[card]] & ~links.below[card] | 1 << card)


@inlined
def topmost(links: Record, cards: int) -> int:
    """Return the card that lies on all the others, from a non-empty set of cards in one column."""
    while True:
        card = lowest_bit(cards)
        cards &= ~links.below[card]
        if not cards:
            return card


@kernel
def link_cards(position: Record, links: Record) -> None:
    """Fill `links.under` and `links.below` for the cards in the columns."""
    for card in range(TABLE + 1):
        links.below[card] = 0
    for column in range(COLUMNS):
        under, below = TABLE, 0
        for row in range(position.height[column]):
            card = wide(position.cards[column, row])
            below |= 1 << card
            links.under[card] = under
            links.below[card] = below
            under = card


@inlined
def link_after_move(links: Record, card: int, onto: int, next_links: Record) -> None:
    """Do what `link_cards` does, for the position after `card` has moved onto a card or the TABLE."""
    # Each card of the pile loses the cards that were under the pile, and gains those of the new column.
    change = links.below[card] ^ (1 << card) ^ links.below[onto]
    for other in range(TABLE + 1):
        below = links.below[other]
        next_links.below[other] = below ^ change if (below >> card) & 1 else below
    copy_bytes(next_links.under, links.under)
    next_links.under[card] = onto


@inlined
def start_relaxed_game(position: Record, links: Record, reach: Record) -> None:
    """Set `reach` and `links` to the start of the relaxed game. The cards must already be linked."""
    bare = up = placed = housed = 0
    gaps = wide(position.columns) - COLUMNS  # The loop below counts an absent column as an empty one.
    for card in range(TABLE + 1):
        links.freed_by[card] = links.needs[card] = 0
    for column in range(UNSEEN + 1):
        links.column[column] = 0
    for column in range(COLUMNS):
        height, hidden = wide(position.height[column]), wide(position.hidden[column])
        while height > hidden and position.cards[column, height - 1] == FACE_DOWN:
            # A move on a view reveals a card without naming it. Such a card may be able to move at once.
            height -= 1
            bare |= 1 << FACE_DOWN
        if height == hidden:
            gaps += 1
            continue
        first, end = wide(position.cards[column, hidden]), wide(position.cards[column, height - 1])
        below = links.column[column] = links.below[end]
        up |= below & ~links.below[first] | 1 << first
        bare |= 1 << end
        placed |= below
        housed |= (1 << wide(position.cards[column, 0])) & KINGS
    loose = placed & ~housed
    if position.undealt:
        # It is not known which cards the reserve will cover, so its cards lie on nothing and cover nothing.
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
    links.aces, links.up, links.suspects, links.mobile = aces(position), up, 0, 0
    links.stuck = links.sure = links.loose
    reach.bare, reach.up, reach.moved, reach.gaps, reach.housed = bare, up, 0, gaps, housed


@inlined
def _move_card(links: Record, reach: Record, card: int, needs: int) -> None:
    """Move `card` in the relaxed game. `needs` is the set of cards that had to move first."""
    reach.moved |= 1 << card
    links.needs[card] = needs
    under = wide(links.under[card])
    reach.gaps += under >= FACE_DOWN  # The card lay on the table, or on unseen cards that may all move away.
    if under != card:
        reach.bare |= 1 << under
        reach.up |= 1 << under
        links.freed_by[under] = needs | (1 << card)


@kernel
def _target_can_leave_pile(links: Record, moved: int, card: int, needs: int) -> bool:
    """Return whether the target of `card` can be outside the pile of `card` when that card moves.

    The function follows every path down from the target. A card in `needs` must have moved by then, so the
    path continues at that card's target. A card in `moved` may have moved, so the path branches. Any other
    card still lies where it lies now. In real play, the cards under the target form one of these paths and
    do not include `card`. So `card` cannot move yet if every path meets it.
    """
    seen = waiting = 1 << (card + 1)
    while waiting:
        step, waiting = take_lowest(waiting)
        stops = links.below[step] & (needs | (1 << card))
        if not stops:
            return True
        stop = topmost(links, stops)
        movers = (links.below[step] & ~links.below[stop] | 1 << stop) & moved
        if movers & KINGS:
            return True
        waiting |= (movers << 1) & ~seen
        seen |= movers << 1
    return False


@inlined
def _move_unless_tangled(links: Record, reach: Record, card: int, refinements: int) -> None:
    """Move a face-up card whose target has been bare, unless the target must still be in the card's pile."""
    needs = links.freed_by[card + 1] | (0 if (links.up >> card) & 1 else links.freed_by[card])
    below = links.below[card + 1]
    if below & (needs | (1 << card)):
        links.suspects |= 1 << card
        if refinements & TRACE_PILES:
            if not _target_can_leave_pile(links, reach.moved, card, needs):
                return
        elif (below >> card) & 1 and not below & ~links.below[card] & reach.moved:
            return
    _move_card(links, reach, card, needs)


@inlined
def _advance(position: Record, links: Record, reach: Record, refinements: int) -> None:
    """Make every relaxed move that needs no empty column."""
    while True:  # A tangled card is tried once in each pass.
        before = reach.moved
        untried = links.loose & NOT_KINGS & ~before
        while (reach.bare >> 1) & reach.up & untried:
            ready = (reach.bare >> 1) & reach.up & untried
            untried &= ~ready
            while ready:
                card, ready = take_lowest(ready)
                _move_unless_tangled(links, reach, card, refinements)
        if reach.moved == before and not (position.lift_suits and _lift_suits(links, reach)):
            return


@inlined
def _kings_of(cards: int) -> int:
    """Return the King of each suit that has a card other than its King in the set."""
    return ((cards & NOT_KINGS) + NOT_KINGS) & KINGS  # The sum carries into the King's bit.


@inlined
def _lift_suits(links: Record, reach: Record) -> bool:
    """Lift each suit that the relaxed game has completed, and return whether there was one."""
    waiting = links.loose & ~reach.moved
    kings = _kings_of(reach.bare & links.aces) & ~_kings_of(waiting) & reach.up
    housed, loose = kings & reach.housed, kings & waiting
    reach.housed &= ~housed
    reach.gaps += count_bits(housed)
    _move_kings(links, reach, loose)
    return bool(housed | loose)


@inlined
def _move_kings(links: Record, reach: Record, kings: int) -> None:
    while kings:
        king, kings = take_lowest(kings)
        _move_card(links, reach, king, 0)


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
    """Return whether the position is proven lost. If so, `links.stuck` holds cards that cannot all move."""
    link_cards(position, links)
    return gets_stuck(position, links, refinements)


@inlined
def gets_stuck(position: Record, links: Record, refinements: int) -> bool:
    """Do what `find_deadlock` does, for a position whose cards are already linked."""
    reach, orders = local(REACH), local(_ORDERS)
    start_relaxed_game(position, links, reach)
    depth = 0
    while True:  # Try each order in which the Kings can fill the empty columns.
        _advance(position, links, reach, refinements)
        links.sure &= reach.moved  # Every later result contains the first one.
        links.mobile |= reach.moved
        if (reach.bare >> FACE_DOWN) & 1 and links.unseen & ~reach.bare:
            reach.bare |= links.unseen  # Any unseen card may be the one that has become bare.
            continue
        left = links.loose & ~reach.moved
        if not left or (position.any_fills_gap and reach.gaps > 0):
            return False
        if count_bits(left) < count_bits(links.stuck):
            links.stuck = left
        kings = left & KINGS & reach.up if reach.gaps > 0 else 0
        has_room = reach.gaps >= count_bits(left & KINGS) or not refinements & COUNT_EMPTY_COLUMNS
        if not (kings and has_room):  # If there is room for every King, they all move at once.
            _save(orders, depth, reach, kings)
            while not orders.kings[depth]:
                depth -= 1
                if depth < 0:
                    return True
            _restore(orders, depth, reach)
            kings = orders.kings[depth] & -orders.kings[depth]
            orders.kings[depth] ^= kings
            depth += 1
        reach.housed |= kings
        reach.gaps -= count_bits(kings) if refinements & COUNT_EMPTY_COLUMNS else 0
        _move_kings(links, reach, kings)


@kernel
def is_deadlocked(position: Record) -> bool:
    """Return whether the deadlock test proves that a game or a view is lost.

    The test does not search. It checks whether some cards can never reach their targets.

    Args:
        position: A game or a view.

    Returns:
        True if the position is lost, which for a view means lost in every layout. False proves nothing.
    """
    return find_deadlock(position, local(LINKS), TEST_V1)
