"""Facts about a view as a whole. Version 1 of the move features is built on these: do not change them."""

import numpy as np

from scorpion_env.core.arrays import Record
from scorpion_env.core.bits import take_lowest
from scorpion_env.core.cards import (
    ACE,
    ACES,
    COLUMNS,
    DECK,
    FACE_DOWN,
    KINGS,
    NO_CARD,
    NOT_KINGS,
    RANKS,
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

# Name, and the count that maps to 1.
OUTLOOK_FACTS = (
    ("hidden", 12),  # face-down cards in the columns
    ("hiding_columns", 4),
    ("undealt", 1),
    ("gaps", 3),
    ("loose", 40),  # visible cards that have yet to reach their target
    ("loose_kings", 4),
    ("unseen_kings", 4),
    ("open_ends", 7),  # end cards that are not Aces
    ("ends_awaiting_unseen", 6),  # end cards whose next card is unseen
    ("ready_moves", 6),
    ("sure_moves", 20),  # moves in reach without an unseen card or an empty column
    ("sure_reveals", 3),
    ("sure_gaps", 3),
    ("tight_tangles", 2),  # cards under their own target, with one loose card to part them
    ("fair_tangles", 3),  # with two
    ("wide_tangles", 6),  # with more
    ("doubtful_tangles", 4),  # tangles that the sure moves do not undo
    ("blocking_tangles", 3),  # doubtful ones that hold up a reveal
    ("tangle_risk", 3),  # doubtful ones, each weighted by 1 / its ways out
    ("blocking_risk", 2),
    ("reserve_covers_aces", 3),  # what the reserve would land on now
    ("reserve_covers_gaps", 3),
    ("reserve_covers_awaiting", 3),
    ("reserve_covers_hidden", 9),
    ("loose_in_hiding_columns", 24),
    ("loose_in_reserve_columns", 30),
)
OUTLOOK_SIZE = len(OUTLOOK_FACTS)
OUTLOOK = overlaid(np.float32, [name for name, _ in OUTLOOK_FACTS])

# Where a chain of moves, each onto the card that the last one uncovered, stops.
AT_REVEAL, AT_GAP, AT_ACE, AT_UNSEEN = range(4)


@kernel
def follow_chain(links: Record, card: int) -> tuple[int, int]:
    """From the bare `card`: how many moves the chain has, and where it stops."""
    length = 0
    while length < DECK:
        if card == FACE_DOWN:
            return length, AT_REVEAL
        if card == TABLE:
            return length, AT_GAP
        if card % RANKS == ACE:
            break
        if (links.unseen >> (card - 1)) & 1:
            return length, AT_UNSEEN
        card = links.under[card - 1]
        length += 1
    return length, AT_ACE


@kernel
def ways_out(links: Record, card: int) -> int:
    """The loose cards that could carry the target out of the card's pile, or -1 if it will not be there."""
    step, ways, needs = card + 1, 0, links.needs[card]
    for _ in range(DECK):
        if step == card:
            return ways
        if step >= DECK or (links.unseen >> step) & 1 or (needs & KINGS) >> step & 1:
            break
        if (needs >> step) & 1:
            step += 1
            continue
        if (links.loose >> step) & 1 and not (links.needs[step] >> card) & 1:
            ways |= 1 << step
        step = links.under[step]
    return -1


@kernel
def _count_tangles(links: Record, sure: int, reveals_need: int, outlook: Record) -> None:
    waiting, suspects = links.loose & NOT_KINGS & ~(links.unseen >> 1), 0
    while waiting:  # most targets lie on nothing that leads to the card, and need no walk
        card, waiting = take_lowest(waiting)
        suspects |= wide(links.below[card + 1] & (links.needs[card] | 1 << card) != 0) << card
    while suspects:
        card, suspects = take_lowest(suspects)
        ways = ways_out(links, card)
        if ways < 0:
            continue
        count = max(count_bits(ways), 1)
        outlook.tight_tangles += count == 1
        outlook.fair_tangles += count == 2
        outlook.wide_tangles += count > 2
        if not ways & sure:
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
    is_ace = end < DECK and (ACES >> end) & 1 == 1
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
def survey(view: Record, links: Record, outlook: Record) -> bool:
    """Fill `outlook` and `links` for the view, and say whether it is provably lost."""
    return survey_reach(view, links, local(REACH), outlook)


@shared
def survey_reach(view: Record, links: Record, reach: Record, outlook: Record) -> bool:
    """As `survey`, and leave the sure moves in `reach`."""
    for fact in range(OUTLOOK_SIZE):
        outlook.numbers[fact] = 0
    hopeful = local(REACH)
    link_cards(view, links, reach)
    copy_record(hopeful, reach)
    advance(view, links, reach, TEST_V1, 0)  # the sure moves: no unseen card helps
    forget_moves(links)
    is_lost = gets_stuck(view, links, hopeful, TEST_V1)

    reveals_need = 0
    for column in range(COLUMNS):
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
