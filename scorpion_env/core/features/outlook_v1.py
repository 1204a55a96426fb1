"""Version 1 of the outlook: counts that describe a whole view. The package docstring defines the terms.

Trained agents depend on every value, so none may change.
"""

import numpy as np

from scorpion_env.core.arrays import Record
from scorpion_env.core.bits import take_lowest
from scorpion_env.core.cards import (
    DECK,
    FACE_DOWN,
    KINGS,
    NO_CARD,
    NOT_KINGS,
    RESERVE,
)
from scorpion_env.core.compiler.intrinsics import copy_record, count_bits, local, overlaid, wide
from scorpion_env.core.compiler.jit import kernel, shared
from scorpion_env.core.position import end_card, hidden_count
from scorpion_env.core.search.deadlock import (
    REACH,
    TABLE,
    TEST_V1,
    advance,
    forget_moves,
    gets_stuck,
    link_cards,
)

# Each entry is a name, and the count that is scaled to 1.
OUTLOOK_FACTS = (
    ("hidden", 12),  # Face-down cards in the columns.
    ("hiding_columns", 4),
    ("undealt", 1),
    ("gaps", 3),
    ("loose", 40),
    ("loose_kings", 4),
    ("unseen_kings", 4),
    ("open_ends", 7),  # End cards that are not Aces.
    ("ends_awaiting_unseen", 6),  # End cards whose follower is unseen.
    ("ready_moves", 6),
    ("sure_moves", 20),
    ("sure_reveals", 3),
    ("sure_gaps", 3),
    ("tight_tangles", 2),  # Tangles with at most one separator.
    ("fair_tangles", 3),  # Tangles with two separators.
    ("wide_tangles", 6),  # Tangles with more than two.
    ("doubtful_tangles", 4),  # Tangles that the sure moves do not undo.
    ("blocking_tangles", 3),  # Doubtful tangles that prevent a reveal.
    ("tangle_risk", 3),  # Doubtful tangles, each divided by its number of separators.
    ("blocking_risk", 2),
    ("reserve_covers_aces", 3),  # These four count what the reserve would land on if it were dealt now.
    ("reserve_covers_gaps", 3),
    ("reserve_covers_awaiting", 3),
    ("reserve_covers_hidden", 9),
    ("loose_in_hiding_columns", 24),
    ("loose_in_reserve_columns", 30),
)
OUTLOOK_SIZE = len(OUTLOOK_FACTS)
OUTLOOK = overlaid(np.float32, [name for name, _ in OUTLOOK_FACTS])

# These are the places where a chain can stop.
AT_REVEAL, AT_GAP, AT_ACE, AT_UNSEEN = range(4)


@kernel
def follow_chain(links: Record, card: int) -> tuple[int, int]:
    """Return the number of moves in the chain that starts on a bare card, and where the chain stops."""
    length = 0
    while length < DECK:
        if card == FACE_DOWN:
            return length, AT_REVEAL
        if card == TABLE:
            return length, AT_GAP
        if (links.aces >> card) & 1:
            break
        if (links.unseen >> (card - 1)) & 1:
            return length, AT_UNSEEN
        card = links.under[card - 1]
        length += 1
    return length, AT_ACE


@kernel
def find_separators(links: Record, card: int) -> int:
    """Return the set of separators of a tangled card, or -1 if the card is not tangled."""
    step, separators, needs = card + 1, 0, links.needs[card]
    for _ in range(DECK):
        if step == card:
            return separators
        if step >= DECK or (links.unseen >> step) & 1 or (needs & KINGS) >> step & 1:
            break
        if (needs >> step) & 1:
            step += 1
            continue
        if (links.loose >> step) & 1 and not (links.needs[step] >> card) & 1:
            separators |= 1 << step
        step = links.under[step]
    return -1


@kernel
def _count_tangles(links: Record, sure: int, reveals_need: int, outlook: Record) -> None:
    waiting, suspects = links.loose & NOT_KINGS & ~(links.unseen >> 1), 0
    while waiting:  # This quick test rules out most cards, which saves calling `find_separators` on them.
        card, waiting = take_lowest(waiting)
        suspects |= wide(links.below[card + 1] & (links.needs[card] | 1 << card) != 0) << card
    while suspects:
        card, suspects = take_lowest(suspects)
        separators = find_separators(links, card)
        if separators < 0:
            continue
        count = max(count_bits(separators), 1)
        outlook.tight_tangles += count == 1
        outlook.fair_tangles += count == 2
        outlook.wide_tangles += count > 2
        if not separators & sure:
            blocks = (reveals_need >> card) & 1
            outlook.doubtful_tangles += 1
            outlook.blocking_tangles += blocks
            outlook.tangle_risk += 1 / count
            outlook.blocking_risk += blocks / count


@kernel
def _count_column(view: Record, links: Record, column: int, outlook: Record) -> None:
    end, hidden = end_card(view, column), wide(view.hidden[column])
    top = wide(view.height[column]) - 1
    while top >= hidden and view.cards[column, top] == FACE_DOWN:
        top -= 1
    loose = count_bits(links.below[view.cards[column, top]] & links.loose) if top >= hidden else 0
    is_ace = end < DECK and (links.aces >> end) & 1 == 1
    is_open = end < DECK and not is_ace
    awaits = is_open and (links.unseen >> (end - 1)) & 1 == 1
    outlook.gaps += end == NO_CARD
    outlook.open_ends += is_open
    outlook.ends_awaiting_unseen += awaits
    outlook.ready_moves += is_open and not awaits and view.column_of[end - 1] != column
    outlook.hiding_columns += hidden > 0
    outlook.loose_in_hiding_columns += loose if hidden else 0
    if view.undealt and column < RESERVE:
        outlook.reserve_covers_aces += is_ace
        outlook.reserve_covers_gaps += end == NO_CARD
        outlook.reserve_covers_awaiting += awaits
        outlook.reserve_covers_hidden += hidden
        outlook.loose_in_reserve_columns += loose


@kernel
def compute_outlook(view: Record, links: Record, outlook: Record) -> bool:
    """Fill `outlook` and `links` for the view, and return whether the view is provably lost."""
    return compute_outlook_and_reach(view, links, local(REACH), outlook)


@shared
def compute_outlook_and_reach(view: Record, links: Record, reach: Record, outlook: Record) -> bool:
    """Do what `compute_outlook` does, and also leave the sure moves in `reach`."""
    for fact in range(OUTLOOK_SIZE):
        outlook.numbers[fact] = 0
    optimistic = local(REACH)
    link_cards(view, links, reach)
    copy_record(optimistic, reach)
    advance(view, links, reach, TEST_V1, 0)  # Without help from unseen cards, this finds the sure moves.
    forget_moves(links)
    is_lost = gets_stuck(view, links, optimistic, TEST_V1)

    reveals_need = 0
    for column in range(view.columns):
        _count_column(view, links, column, outlook)
        hidden = wide(view.hidden[column])
        first = wide(view.cards[column, hidden])
        if first < DECK:
            outlook.sure_reveals += hidden > 0 and (reach.moved >> first) & 1 == 1
            outlook.sure_gaps += hidden == 0 and (reach.moved >> first) & 1 == 1
            reveals_need |= (links.needs[first] | (1 << first)) if hidden else 0
    _count_tangles(links, reach.moved, reveals_need, outlook)
    outlook.hidden = hidden_count(view)
    outlook.undealt = view.undealt
    outlook.loose = count_bits(links.loose)
    outlook.loose_kings = count_bits(links.loose & KINGS)
    outlook.unseen_kings = count_bits(links.unseen & KINGS)
    outlook.sure_moves = count_bits(reach.moved)
    return is_lost
