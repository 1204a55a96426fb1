"""Version 1 of the outlook: counts that describe a whole view. The package docstring defines the terms.

Trained agents depend on every value, so none may change.
"""

import numpy as np

from scorpion_env.core.arrays import Record
from scorpion_env.core.bits import take_lowest
from scorpion_env.core.cards import ALL_CARDS, COLUMNS, DECK, FACE_DOWN, KINGS, NO_CARD, NOT_KINGS, RESERVE
from scorpion_env.core.compiler.intrinsics import count_bits, overlaid, wide
from scorpion_env.core.compiler.jit import inlined, kernel, shared
from scorpion_env.core.position import end_card, hidden_count
from scorpion_env.core.search.deadlock import TABLE, TEST_V1, gets_stuck, topmost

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
def follow_chain(links: Record, card: int) -> tuple[int, int, int]:
    """Return the length of the chain that starts on a bare card, the cards that it moves, and its stop."""
    length = movers = 0
    stops = links.aces | links.unseen << 1 | 1 << FACE_DOWN | 1 << TABLE
    while not (stops >> card) & 1:
        if length == DECK:  # The chain is a loop.
            return length, movers, AT_ACE
        length, movers = length + 1, movers | 1 << (card - 1)
        card = wide(links.under[card - 1])
    if card >= FACE_DOWN:
        return length, movers, AT_REVEAL if card == FACE_DOWN else AT_GAP
    return length, movers, AT_ACE if (links.aces >> card) & 1 else AT_UNSEEN


@kernel
def find_separators(links: Record, card: int) -> int:
    """Return the set of separators of a tangled card, or -1 if the card is not tangled."""
    # Follow the cards under the target. A needed card will have moved, so the path continues at its target.
    step, passed, needs = card + 1, 0, links.needs[card]
    while links.below[step] & (needs | 1 << card):
        stop = topmost(links, links.below[step] & (needs | 1 << card))
        if ((passed | KINGS) >> stop) & 1:  # The path is a loop, or ends in an empty column.
            break
        passed |= links.below[step] & ~links.below[stop] | 1 << stop
        if stop == card:
            later = follow_chain(links, wide(links.under[card]))[1] & links.mobile
            return wide(passed & links.loose & ~(needs | 1 << card | later))
        step = stop + 1
    return -1


@inlined
def _count_tangles(links: Record, reveals_need: int, outlook: Record) -> None:
    tight = fair = total = doubtful = blocking = 0
    risk = blocking_risk = np.float32(0)
    suspects = (links.suspects | links.loose & ~links.mobile) & NOT_KINGS
    while suspects:
        card, suspects = take_lowest(suspects)
        separators = find_separators(links, card)
        if separators < 0:
            continue
        count = max(count_bits(separators), 1)
        is_doubtful = wide(not separators & links.sure)
        blocks = (reveals_need >> card) & is_doubtful
        total, tight, fair = total + 1, tight + (count == 1), fair + (count == 2)
        doubtful, blocking = doubtful + is_doubtful, blocking + blocks
        risk = np.float32(risk + is_doubtful / count)
        blocking_risk = np.float32(blocking_risk + blocks / count)
    outlook.tight_tangles, outlook.fair_tangles, outlook.wide_tangles = tight, fair, total - tight - fair
    outlook.doubtful_tangles, outlook.blocking_tangles = doubtful, blocking
    outlook.tangle_risk, outlook.blocking_risk = risk, blocking_risk


@inlined
def _count_columns(view: Record, links: Record, outlook: Record) -> int:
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
    outlook.sure_reveals = count_bits(on_hidden & links.sure)
    outlook.sure_gaps = count_bits(on_table & links.sure)
    if view.undealt:
        for column in range(RESERVE):
            end = end_card(view, column)
            outlook.reserve_covers_aces += (links.aces >> end) & 1
            outlook.reserve_covers_gaps += end == NO_CARD
            outlook.reserve_covers_awaiting += (awaiting >> end) & 1
            outlook.reserve_covers_hidden += view.hidden[column]
            outlook.loose_in_reserve_columns += count_bits(links.column[column] & links.loose)
    return reveals_need | on_hidden


@shared
def compute_outlook(view: Record, links: Record, outlook: Record) -> bool:
    """Fill `outlook` for a view whose cards are linked, and return whether the view is provably lost."""
    for fact in range(OUTLOOK_SIZE):
        outlook.numbers[fact] = 0
    is_lost = gets_stuck(view, links, TEST_V1)
    _count_tangles(links, _count_columns(view, links, outlook), outlook)
    outlook.hidden = hidden_count(view)
    outlook.undealt = view.undealt
    outlook.loose = count_bits(links.loose)
    outlook.loose_kings = count_bits(links.loose & KINGS)
    outlook.unseen_kings = count_bits(links.unseen & KINGS)
    outlook.sure_moves = count_bits(links.sure)
    return is_lost
