"""Version 1 of the outlook: counts that describe a whole view. The package docstring defines the terms.

Trained agents depend on every value, so none may change.
"""

import numpy as np

from scorpion_env.core.arrays import Record
from scorpion_env.core.bits import take_lowest
from scorpion_env.core.cards import ALL_CARDS, COLUMNS, DECK, FACE_DOWN, KINGS, NO_CARD, NOT_KINGS, RESERVE
from scorpion_env.core.compiler.intrinsics import copy_record, count_bits, local, overlaid, wide
from scorpion_env.core.compiler.jit import inlined, kernel, shared
from scorpion_env.core.position import end_card, hidden_count
from scorpion_env.core.search.deadlock import REACH, TABLE, TEST_V1, advance, gets_stuck, link_cards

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
    suspects = 0
    for card in range(DECK):  # This quick test rules out most cards, which saves calling `find_separators`.
        suspects |= 1 << card if links.below[card + 1] & (links.needs[card] | 1 << card) else 0
    suspects &= links.loose & NOT_KINGS & ~(links.unseen >> 1)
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


@inlined
def _count_columns(view: Record, links: Record, sure: int, outlook: Record) -> int:
    """Write the counts that concern columns. Return the set of cards that must move for some reveal."""
    ends = over_follower = in_hiding = on_hidden = on_table = reveals_need = hiding_columns = 0
    gaps = wide(view.columns) - COLUMNS  # The loop counts an absent column as an empty one.
    for column in range(COLUMNS):
        end, first = end_card(view, column), wide(view.cards[column, view.hidden[column]])
        hides = -wide(view.hidden[column] > 0)  # A mask of all ones or all zeros is faster than a branch.
        gaps += end == NO_CARD
        hiding_columns -= hides
        ends |= 1 << end
        over_follower |= (1 << end) & (links.column[column] << 1)
        in_hiding |= links.column[column] & hides
        on_hidden |= (1 << first) & hides
        on_table |= (1 << first) & ~hides
        reveals_need |= links.needs[first] & hides
    open_ends = ends & ALL_CARDS & ~links.aces
    awaiting = open_ends & (links.unseen << 1)
    outlook.gaps = gaps
    outlook.open_ends = count_bits(open_ends)
    outlook.ends_awaiting_unseen = count_bits(awaiting)
    outlook.ready_moves = count_bits(open_ends & ~awaiting & ~over_follower)
    outlook.hiding_columns = hiding_columns
    outlook.loose_in_hiding_columns = count_bits(in_hiding & links.loose)
    outlook.sure_reveals = count_bits(on_hidden & sure)
    outlook.sure_gaps = count_bits(on_table & sure)
    if view.undealt:
        for column in range(RESERVE):
            end = end_card(view, column)
            outlook.reserve_covers_aces += (links.aces >> end) & 1
            outlook.reserve_covers_gaps += end == NO_CARD
            outlook.reserve_covers_awaiting += (awaiting >> end) & 1
            outlook.reserve_covers_hidden += view.hidden[column]
            outlook.loose_in_reserve_columns += count_bits(links.column[column] & links.loose)
    return reveals_need | on_hidden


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
    advance(view, links, reach, TEST_V1, 0)  # Without help from unseen cards, this finds the sure moves.
    # The order of the relaxed moves does not affect their result, so the deadlock test continues from there.
    copy_record(optimistic, reach)
    is_lost = gets_stuck(view, links, optimistic, TEST_V1)

    _count_tangles(links, reach.moved, _count_columns(view, links, reach.moved, outlook), outlook)
    outlook.hidden = hidden_count(view)
    outlook.undealt = view.undealt
    outlook.loose = count_bits(links.loose)
    outlook.loose_kings = count_bits(links.loose & KINGS)
    outlook.unseen_kings = count_bits(links.unseen & KINGS)
    outlook.sure_moves = count_bits(reach.moved)
    return is_lost
