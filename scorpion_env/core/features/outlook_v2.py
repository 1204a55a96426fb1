"""Counts of a view's chains and tangles. Version 2 of the move features is these: do not change them.

Every loose card lies on one chain of moves, each onto the card that the last one uncovered. How a chain
starts says when its cards can move, and where it stops says what they are needed for.
"""

import itertools

import numpy as np

from scorpion_env.core.arrays import Array, Record
from scorpion_env.core.bits import take_lowest
from scorpion_env.core.cards import (
    ACES,
    COLUMNS,
    DECK,
    FACE_DOWN,
    KINGS,
    NOT_KINGS,
    RESERVE,
    SUITS,
)
from scorpion_env.core.compiler.intrinsics import count_bits, local, record, wide
from scorpion_env.core.compiler.jit import kernel, shared
from scorpion_env.core.features import outlook_v1
from scorpion_env.core.search.deadlock import REACH, TABLE, pile_of

# Where a chain stops: at a reveal in a column that hides so many cards, or as in version 1.
STOPS = ("reveal1", "reveal2", "reveal3", "gap", "ace", "unseen")
_GAP, _ACE, _UNSEEN = range(3, 6)
# What a card waits for: only moves that are sure, a King's move, an unseen card, or a tangle to come undone.
WAITS = ("sure", "king", "unseen", "tangle")
_SURE, FOR_KING, FOR_UNSEEN, _FOR_TANGLE = range(4)

_STARTS = ("end", "reserve_end", "king")
_END, _RESERVE_END, _KING = range(3)
EXITS = (*WAITS, "bare", "unseen_target", "is_king")  # of an unseen card, by its target
_BARE, _UNSEEN_TARGET, _IS_KING = range(4, 7)
WAYS = ("1", "2", "3")  # loose cards that could part a tangle; the last stands for more too

# Name, the count that maps to 1, and the kinds along each axis.
_TABLES: tuple[tuple[str, int, tuple[tuple[str, ...], ...]], ...] = (
    ("chains", 3, (_STARTS, STOPS)),
    ("stopped", 3, (_STARTS[:_KING], STOPS[_ACE:])),  # chains with no move in them
    ("unseen", 3, (EXITS, STOPS)),
    ("loose", 20, (WAITS, ("all", "hiding", "reserve"))),
    ("bases", 3, ((*WAITS, "is_king"), ("0", "1", "2", "3"))),  # first face-up cards, by the cards hidden
    ("tangles", 2, (WAYS, WAITS, STOPS)),  # by what the best way out waits for, and the card's stop
    ("tangled", 2, (WAYS, WAITS, WAITS)),  # the same, and what the card waits for
    ("crossings", 3, (WAYS, WAITS, ("0", "1", "2"))),  # by how many of the two cards are sure to move
    ("carried", 3, (WAYS,)),  # unseen cards whose follower has their target in its pile
    ("stacked", 60, (WAITS, WAITS)),  # pairs of loose cards in a column, the lower one first
    ("cards", 4, (("turned", "unseen_aces", "housed_kings"),)),
)
OUTLOOK_FACTS = (
    *outlook_v1.OUTLOOK_FACTS,
    ("is_lost", 1),
    *(
        ("_".join((name, *kinds)), count)
        for name, count, axes in _TABLES
        for kinds in itertools.product(*axes)
    ),
)
OUTLOOK_SIZE = len(OUTLOOK_FACTS)
_IS_LOST = outlook_v1.OUTLOOK_SIZE
_CHAINS, _STOPPED, _UNSEENS, _LOOSE, _BASES, _TANGLES, _TANGLED, _CROSSINGS, _CARRIED, _STACKED, _CARDS = (
    _IS_LOST + 1 + sum(len(list(itertools.product(*axes))) for _, _, axes in _TABLES[:place])
    for place in range(len(_TABLES))
)
_STOPS, _WAITS = len(STOPS), len(WAITS)

CHAINS = record(
    ("waiting", np.int64, _WAITS),  # the loose cards of each kind
    ("wait", np.uint8, DECK),
    ("stop", np.uint8, DECK),
    ("stop_from", np.uint8, FACE_DOWN + 1),  # for a bare or unseen card: of the chain that starts on it
    ("start", np.uint8, DECK),  # the card that a loose card's chain starts from
    ("before", np.int64, DECK),  # the cards that move earlier in that chain
    ("exit", np.uint8, DECK),  # of an unseen card
    ("under_reserve", np.int64),  # cards whose chains start where the reserve will land
)


@kernel
def _walk(view: Record, links: Record, chains: Record, card: int, is_bare: bool) -> tuple[int, int]:
    """The cards that move, and the stop, in the chain that starts on a bare card or with a King's move."""
    moved, mover, start = 0, card, card
    while True:
        if is_bare:
            if (ACES >> card) & 1:
                stop = _ACE
                break
            mover = card - 1
            if (links.unseen >> mover) & 1:
                stop = _UNSEEN
                break
        chains.start[mover], chains.before[mover] = start, moved
        moved |= 1 << mover
        card, is_bare = links.under[mover], True
        if card >= FACE_DOWN:
            stop = _GAP if card == TABLE else min(wide(view.hidden[view.column_of[mover]]), _GAP) - 1
            break
    rest = moved
    while rest:
        mover, rest = take_lowest(rest)
        chains.stop[mover] = stop
    return moved, stop


@kernel
def _top_card(view: Record, column: int) -> int:
    """The last card of the column that has a name, or -1."""
    for row in range(wide(view.height[column]) - 1, wide(view.hidden[column]) - 1, -1):
        if view.cards[column, row] != FACE_DOWN:
            return wide(view.cards[column, row])
    return -1


@kernel
def _trace_chains(view: Record, links: Record, sure: int, chains: Record, outlook: Array) -> None:
    for card in range(DECK):
        chains.stop[card] = _ACE  # a card on a closed loop leads nowhere
        chains.start[card], chains.before[card] = card, 0
    chains.stop_from[FACE_DOWN] = _UNSEEN
    after_kings = after_unseen = ends = chains.under_reserve = 0
    for column in range(COLUMNS):
        end, height = _top_card(view, column), wide(view.height[column])
        is_covered = height > 0 and view.cards[column, height - 1] == FACE_DOWN
        outlook[_CARDS] += is_covered
        if end >= 0:
            moved, stop = _walk(view, links, chains, end, True)
            start = _RESERVE_END if is_covered or (view.undealt and column < RESERVE) else _END
            outlook[_CHAINS + _STOPS * start + stop if moved else _STOPPED + 2 * start + stop - _ACE] += 1
            chains.stop_from[end], ends = stop, ends | 1 << end
            chains.under_reserve |= moved if view.undealt and column < RESERVE else 0
    rest = links.loose & KINGS
    while rest:
        card, rest = take_lowest(rest)
        moved, stop = _walk(view, links, chains, card, False)
        outlook[_CHAINS + _STOPS * _KING + stop] += 1
        after_kings |= moved
    rest = links.unseen
    while rest:
        card, rest = take_lowest(rest)
        moved, chains.stop_from[card] = _walk(view, links, chains, card, True)
        after_unseen |= moved

    chains.waiting[_SURE], chains.waiting[FOR_KING] = sure, after_kings
    chains.waiting[FOR_UNSEEN] = after_unseen
    chains.waiting[_FOR_TANGLE] = links.loose & ~(sure | after_kings | after_unseen)
    for wait in range(_WAITS):
        rest = chains.waiting[wait]
        while rest:
            card, rest = take_lowest(rest)
            chains.wait[card] = wait
    _count_unseen(view, links, chains, ends, outlook)


@kernel
def _count_unseen(view: Record, links: Record, chains: Record, ends: int, outlook: Array) -> None:
    rest = links.unseen
    while rest:
        card, rest = take_lowest(rest)
        target = card + 1
        if (KINGS >> card) & 1:
            way = _IS_KING
        elif (links.unseen >> target) & 1:
            way = _UNSEEN_TARGET
        elif (ends >> target) & 1:
            way = _BARE
        else:
            way = wide(chains.wait[view.cards[view.column_of[target], wide(view.row_of[target]) + 1]])
        chains.exit[card] = way
        outlook[_UNSEENS + _STOPS * way + chains.stop_from[card]] += 1
        if way != _IS_KING and way != _UNSEEN_TARGET and not ((ACES | links.unseen << 1) >> card) & 1:
            below = links.below[target]
            if (below >> (card - 1)) & 1:
                ways = count_bits(below & ~links.below[card - 1] & links.loose)
                outlook[_CARRIED + ways_index(ways)] += 1
    outlook[_CARDS + 1] = count_bits(links.unseen & ACES)
    outlook[_CARDS + 2] = SUITS - count_bits((links.unseen | links.loose) & KINGS)


@kernel
def ways_index(ways: int) -> int:
    return min(max(ways, 1), len(WAYS)) - 1


@kernel
def soonest(chains: Record, cards: int) -> int:
    for wait in range(_FOR_TANGLE):
        if cards & chains.waiting[wait]:
            return wait
    return _FOR_TANGLE


@kernel
def _count_columns(view: Record, links: Record, chains: Record, outlook: Array) -> None:
    for column in range(COLUMNS):
        cards, hidden = links.column[column] & links.loose, wide(view.hidden[column])
        if not cards:
            continue
        for wait in range(_WAITS):
            count = count_bits(cards & chains.waiting[wait])
            outlook[_LOOSE + 3 * wait] += count
            outlook[_LOOSE + 3 * wait + 1] += count * (hidden > 0)
            outlook[_LOOSE + 3 * wait + 2] += count * (view.undealt and column < RESERVE)
        first = wide(view.cards[column, hidden])
        if (cards >> first) & 1:
            kind = _WAITS if (KINGS >> first) & 1 else wide(chains.wait[first])
            outlook[_BASES + 4 * kind + min(hidden, 3)] += 1
        while cards:
            card, cards = take_lowest(cards)
            beneath, upper = links.below[card] & ~(1 << card), wide(chains.wait[card])
            for wait in range(_WAITS):
                outlook[_STACKED + _WAITS * wait + upper] += count_bits(beneath & chains.waiting[wait])


@kernel
def _count_tangles(view: Record, links: Record, chains: Record, outlook: Array) -> None:
    """Cards that will have their target in their own pile; and pairs that each have the other's."""
    rest = links.loose & NOT_KINGS & ~(links.unseen >> 1)
    while rest:
        card, rest = take_lowest(rest)
        below, pile = links.below[card + 1], pile_of(view, links, card)
        ways = outlook_v1.ways_out(links, card) if below & (links.needs[card] | 1 << card) else -1
        if ways >= 0:
            leaving = ways & ~((pile >> 1) & NOT_KINGS)  # the others would land in the same pile
            kind = _WAITS * ways_index(count_bits(leaving)) + soonest(chains, leaving)
            outlook[_TANGLES + _STOPS * kind + chains.stop[card]] += 1
            outlook[_TANGLED + _WAITS * kind + chains.wait[card]] += 1
            continue
        partners = below & rest & (pile >> 1)
        while partners:
            other, partners = take_lowest(partners)
            between = (below & ~links.below[other]) | (links.below[other + 1] & ~links.below[card])
            ways = between & links.loose
            if count_bits(ways) <= len(WAYS):
                kind = _WAITS * ways_index(count_bits(ways)) + soonest(chains, ways)
                sure = count_bits(chains.waiting[_SURE] & (1 << card | 1 << other))
                outlook[_CROSSINGS + 3 * kind + sure] += 1


@shared
def survey(view: Record, links: Record, chains: Record, outlook: Array) -> None:
    """Fill `links`, `chains` and the first OUTLOOK_SIZE numbers of `outlook` for the view."""
    for fact in range(OUTLOOK_SIZE):
        outlook[fact] = 0
    reach, first = local(REACH), local(outlook_v1.OUTLOOK)
    outlook[_IS_LOST] = outlook_v1.survey_reach(view, links, reach, first)
    for fact in range(_IS_LOST):
        outlook[fact] = first.numbers[fact]
    _trace_chains(view, links, reach.moved & NOT_KINGS, chains, outlook)
    _count_columns(view, links, chains, outlook)
    _count_tangles(view, links, chains, outlook)
