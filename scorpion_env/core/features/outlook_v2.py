"""Version 2 of the outlook: counts of chains and tangles. The package docstring defines the terms.

Every loose card belongs to one chain. The start of the chain determines what the card *waits* for before it
can move, and the *stop* of the chain determines what moving the card leads to. Most of the outlook consists
of tables that count cards by these two properties. Trained agents depend on every value, so none may change.
"""

import itertools

import numpy as np

from scorpion_env.core.arrays import Array, Record
from scorpion_env.core.bits import take_lowest
from scorpion_env.core.cards import (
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
from scorpion_env.core.search.deadlock import TABLE, link_cards, pile_of

# A chain stops at a reveal in a column with 1, 2 or 3 face-down cards, or as in version 1.
STOPS = ("reveal1", "reveal2", "reveal3", "gap", "ace", "unseen")
_GAP, _ACE, _UNSEEN = range(3, 6)
# A card waits for sure moves only, for a King's move, for an unseen card or for a tangle to be undone.
WAITS = ("sure", "king", "unseen", "tangle")
_SURE, FOR_KING, FOR_UNSEEN, _FOR_TANGLE = range(4)

_STARTS = ("end", "reserve_end", "king")
_END, _RESERVE_END, _KING = range(3)
# The target of an unseen card is covered by a card that waits, or is bare, unseen or the table.
TARGET_STATES = (*WAITS, "bare", "unseen_target", "is_king")
_BARE, _UNSEEN_TARGET, _IS_KING = range(4, 7)
SEPARATOR_BINS = ("1", "2", "3")  # The last bin also holds larger counts.

# Each table has a name, the count that is scaled to 1, and the labels along each of its axes.
_TABLES: tuple[tuple[str, int, tuple[tuple[str, ...], ...]], ...] = (
    ("chains", 3, (_STARTS, STOPS)),
    ("stopped", 3, (_STARTS[:_KING], STOPS[_ACE:])),  # Chains that contain no move.
    ("unseen", 3, (TARGET_STATES, STOPS)),
    ("loose", 20, (WAITS, ("all", "hiding", "reserve"))),
    ("bases", 3, ((*WAITS, "is_king"), ("0", "1", "2", "3"))),  # Lowest face-up cards, by cards below.
    # Tangles, by their separators, the earliest wait of those, and the tangled card's stop or own wait.
    ("tangles", 2, (SEPARATOR_BINS, WAITS, STOPS)),
    ("tangled", 2, (SEPARATOR_BINS, WAITS, WAITS)),
    # Pairs that each have the other's target in their pile. The last axis counts their sure moves.
    ("crossings", 3, (SEPARATOR_BINS, WAITS, ("0", "1", "2"))),
    ("carried", 3, (SEPARATOR_BINS,)),  # Unseen cards whose target is in their follower's pile.
    ("stacked", 60, (WAITS, WAITS)),  # Pairs of loose cards in one column, with the lower card first.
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
_STOPS, _WAITS, _SEPARATOR_BINS = len(STOPS), len(WAITS), len(SEPARATOR_BINS)

CHAINS = record(
    ("waiting", np.int64, _WAITS),  # The set of loose cards for each entry of WAITS.
    ("wait", np.uint8, DECK),
    ("stop", np.uint8, DECK),
    ("stop_from", np.uint8, FACE_DOWN + 1),  # The stop of the chain that starts on a bare or unseen card.
    ("start", np.uint8, DECK),  # The card on which a loose card's chain starts.
    ("before", np.int64, DECK),  # The set of cards that move earlier in that chain.
    ("target_state", np.uint8, DECK),  # For an unseen card: an index into TARGET_STATES.
    ("under_reserve", np.int64),  # The cards whose chains start where the reserve will land.
)


@kernel
def _walk_chain(view: Record, links: Record, chains: Record, card: int, is_bare: bool) -> tuple[int, int]:
    """Return the cards that move in a chain, and its stop. It starts on a bare card or by moving a King."""
    moved, mover, start = 0, card, card
    while True:
        if is_bare:
            if (links.aces >> card) & 1:
                stop = _ACE
                break
            mover = card - 1
            if (links.unseen >> mover) & 1:
                stop = _UNSEEN
                break
        chains.start[mover], chains.before[mover] = start, moved
        moved |= 1 << mover
        card, is_bare = wide(links.under[mover]), True
        if card >= FACE_DOWN:
            stop = _GAP if card == TABLE else min(wide(view.hidden[view.column_of[mover]]), _GAP) - 1
            break
    rest = moved
    while rest:
        mover, rest = take_lowest(rest)
        chains.stop[mover] = stop
    return moved, stop


@kernel
def _last_known_card(view: Record, column: int) -> int:
    """Return the last face-up card of the column whose identity is known, or -1."""
    for row in range(wide(view.height[column]) - 1, wide(view.hidden[column]) - 1, -1):
        if view.cards[column, row] != FACE_DOWN:
            return wide(view.cards[column, row])
    return -1


@kernel
def _trace_chains(view: Record, links: Record, sure: int, chains: Record, outlook: Array) -> None:
    for card in range(DECK):
        chains.stop[card] = _ACE  # This remains for a chain that loops, which leads nowhere.
        chains.start[card], chains.before[card] = card, 0
    chains.stop_from[FACE_DOWN] = _UNSEEN
    after_kings = after_unseen = ends = chains.under_reserve = 0
    for column in range(COLUMNS):
        end, height = _last_known_card(view, column), wide(view.height[column])
        is_covered = height > 0 and view.cards[column, height - 1] == FACE_DOWN
        outlook[_CARDS] += is_covered
        if end >= 0:
            moved, stop = _walk_chain(view, links, chains, end, True)
            start = _RESERVE_END if is_covered or (view.undealt and column < RESERVE) else _END
            outlook[_CHAINS + _STOPS * start + stop if moved else _STOPPED + 2 * start + stop - _ACE] += 1
            chains.stop_from[end], ends = stop, ends | 1 << end
            chains.under_reserve |= moved if view.undealt and column < RESERVE else 0
    rest = links.loose & KINGS
    while rest:
        card, rest = take_lowest(rest)
        moved, stop = _walk_chain(view, links, chains, card, False)
        outlook[_CHAINS + _STOPS * _KING + stop] += 1
        after_kings |= moved
    rest = links.unseen
    while rest:
        card, rest = take_lowest(rest)
        moved, chains.stop_from[card] = _walk_chain(view, links, chains, card, True)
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
            target_state = _IS_KING
        elif (links.unseen >> target) & 1:
            target_state = _UNSEEN_TARGET
        elif (ends >> target) & 1:
            target_state = _BARE
        else:
            target_state = wide(
                chains.wait[view.cards[view.column_of[target], wide(view.row_of[target]) + 1]]
            )
        chains.target_state[card] = target_state
        outlook[_UNSEENS + _STOPS * target_state + chains.stop_from[card]] += 1
        if (
            target_state != _IS_KING
            and target_state != _UNSEEN_TARGET
            and not ((links.aces | links.unseen << 1) >> card) & 1
        ):
            below = links.below[target]
            if (below >> (card - 1)) & 1:
                separators = count_bits(below & ~links.below[card - 1] & links.loose)
                outlook[_CARRIED + separator_bin(separators)] += 1
    outlook[_CARDS + 1] = count_bits(links.unseen & links.aces)
    outlook[_CARDS + 2] = SUITS - count_bits((links.unseen | links.loose) & KINGS)


@kernel
def separator_bin(separators: int) -> int:
    return min(max(separators, 1), _SEPARATOR_BINS) - 1


@kernel
def earliest_wait(chains: Record, cards: int) -> int:
    """Return the first entry of WAITS that applies to any of the cards, as an index."""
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
    """Count the tangles, and the pairs of cards that each have the other's target in their pile."""
    rest = links.loose & NOT_KINGS & ~(links.unseen >> 1)
    while rest:
        card, rest = take_lowest(rest)
        below, pile = links.below[card + 1], pile_of(view, links, card)
        separators = (
            outlook_v1.find_separators(links, card) if below & (links.needs[card] | 1 << card) else -1
        )
        if separators >= 0:
            leaving = separators & ~((pile >> 1) & NOT_KINGS)  # The others would stay in this pile.
            kind = _WAITS * separator_bin(count_bits(leaving)) + earliest_wait(chains, leaving)
            outlook[_TANGLES + _STOPS * kind + chains.stop[card]] += 1
            outlook[_TANGLED + _WAITS * kind + chains.wait[card]] += 1
            continue
        partners = below & rest & (pile >> 1)
        while partners:
            other, partners = take_lowest(partners)
            between = (below & ~links.below[other]) | (links.below[other + 1] & ~links.below[card])
            separators = between & links.loose
            if count_bits(separators) <= _SEPARATOR_BINS:
                kind = _WAITS * separator_bin(count_bits(separators)) + earliest_wait(chains, separators)
                sure = count_bits(chains.waiting[_SURE] & (1 << card | 1 << other))
                outlook[_CROSSINGS + 3 * kind + sure] += 1


@shared
def compute_outlook(view: Record, links: Record, chains: Record, outlook: Array) -> None:
    """Fill `links`, `chains` and the first OUTLOOK_SIZE numbers of `outlook` for the view."""
    for fact in range(OUTLOOK_SIZE):
        outlook[fact] = 0
    first = local(outlook_v1.OUTLOOK)
    link_cards(view, links)
    outlook[_IS_LOST] = outlook_v1.compute_outlook(view, links, first)
    for fact in range(_IS_LOST):
        outlook[fact] = first.numbers[fact]
    _trace_chains(view, links, links.sure & NOT_KINGS, chains, outlook)
    _count_columns(view, links, chains, outlook)
    _count_tangles(view, links, chains, outlook)
