"""Facts about each legal move of a view: version 1 of the move features. Do not change them.

A move's row holds its own facts, the outlook before it, and the change that it makes to the outlook.
"""

import numpy as np

from scorpion_env.core.arrays import Array, Record
from scorpion_env.core.cards import COLUMNS, DEAL, KING, KINGS, NOT_KINGS, RANKS, RESERVE
from scorpion_env.core.compiler.intrinsics import copy_record, count_bits, local, lowest_bit, overlaid, wide
from scorpion_env.core.compiler.jit import kernel, shared
from scorpion_env.core.features.outlook_v1 import (
    AT_ACE,
    AT_GAP,
    AT_REVEAL,
    AT_UNSEEN,
    OUTLOOK,
    OUTLOOK_FACTS,
    OUTLOOK_SIZE,
    follow_chain,
    survey,
)
from scorpion_env.core.moves import is_shift, play, write_moves
from scorpion_env.core.position import POSITION, end_card, finished_suits
from scorpion_env.core.search.deadlock import LINKS, TABLE, pile_of

# Name, and the count that maps to 1.
MOVE_FACTS = (
    ("is_fatal", 1),  # the visible cards prove the game lost after it
    ("deals", 1),
    ("shifts_column", 1),
    ("fills_gap", 1),
    ("breaks_pair", 1),  # only in Wasp
    ("finishes_suit", 1),
    ("turns_up", 1),
    ("empties_column", 1),
    ("rank", 12),
    ("pile_size", 20),
    ("pile_loose", 12),
    ("pile_kings", 2),
    ("pile_wanted_below", 4),  # cards of the pile that are targets of cards in the destination
    ("carriers", 20),  # cards that may come to carry the target; with none, the move can trap nothing
    ("source_hidden", 3),
    ("source_loose", 12),
    ("source_takes_reserve", 1),
    ("destination_hidden", 3),
    ("destination_loose", 12),
    ("destination_takes_reserve", 1),
    ("suit_unseen", 6),
    ("suit_loose", 12),
    ("chain_length", 6),  # of the chain that starts on the uncovered card
    ("chain_to_reveal", 1),
    ("chain_to_gap", 1),
    ("chain_to_ace", 1),
    ("chain_to_unseen", 1),
    ("end_chain_length", 6),  # of the chain that starts on the end of the moved pile
    ("end_chain_to_reveal", 1),
    ("end_chain_to_gap", 1),
    ("end_chain_to_ace", 1),
    ("end_chain_to_unseen", 1),
)
MOVE_SIZE = len(MOVE_FACTS)

FEATURE_NAMES = (
    *(name for name, _ in MOVE_FACTS),
    *(f"now_{name}" for name, _ in OUTLOOK_FACTS),
    *(f"change_{name}" for name, _ in OUTLOOK_FACTS),
)
FEATURES = len(FEATURE_NAMES)
FACTS = overlaid(np.float32, list(FEATURE_NAMES))  # the features as plain counts, before they are scaled
_COUNTS = [count for _, count in (*MOVE_FACTS, *OUTLOOK_FACTS)] + [
    max(2, count / 3) for _, count in OUTLOOK_FACTS
]
_ONE = np.float32(1)
_SCALES = (1 / np.array(_COUNTS)).astype(np.float32)


@kernel
def _count_carriers(links: Record, card: int) -> int:
    carriers, done = links.below[card + 1], 1 << card
    while carriers & links.loose & NOT_KINGS & ~done:
        other = lowest_bit(carriers & links.loose & NOT_KINGS & ~done)
        done |= 1 << other
        if not ((links.unseen >> (other + 1)) | (links.needs[other] >> card)) & 1:
            carriers |= links.below[other + 1]
    return count_bits(done) - 1


@kernel
def _describe_card_move(view: Record, links: Record, card: int, column: int, facts: Record) -> None:
    source, under, pile = wide(view.column_of[card]), links.under[card], pile_of(view, links, card)
    suit = ((1 << RANKS) - 1) << (card - card % RANKS)
    facts.fills_gap = view.height[column] == 0
    facts.breaks_pair = (view.built >> card) & 1
    facts.turns_up = view.hidden[source] > 0 and view.row_of[card] == view.hidden[source]
    facts.empties_column = under == TABLE
    facts.rank = card % RANKS
    facts.pile_size = count_bits(pile)
    facts.pile_loose = count_bits(pile & links.loose)
    facts.pile_kings = count_bits(pile & KINGS) - (card % RANKS == KING)
    facts.source_hidden = view.hidden[source]
    facts.source_loose = count_bits(links.below[card] & links.loose & ~pile)
    facts.source_takes_reserve = view.undealt and source < RESERVE
    facts.destination_hidden = view.hidden[column]
    facts.destination_takes_reserve = view.undealt and column < RESERVE
    facts.suit_unseen = count_bits(suit & links.unseen)
    facts.suit_loose = count_bits(suit & links.loose)
    if view.height[column]:
        below = links.below[card + 1] & links.loose
        facts.destination_loose = count_bits(below)
        facts.pile_wanted_below = count_bits(((below & NOT_KINGS) << 1) & pile)
        facts.carriers = _count_carriers(links, card)
    length, stop = follow_chain(links, under)
    facts.chain_length = length
    facts.chain_to_reveal, facts.chain_to_gap = stop == AT_REVEAL, stop == AT_GAP
    facts.chain_to_ace, facts.chain_to_unseen = stop == AT_ACE, stop == AT_UNSEEN
    length, stop = follow_chain(links, end_card(view, source))
    facts.end_chain_length = length
    facts.end_chain_to_reveal, facts.end_chain_to_gap = stop == AT_REVEAL, stop == AT_GAP
    facts.end_chain_to_ace, facts.end_chain_to_unseen = stop == AT_ACE, stop == AT_UNSEEN


@kernel
def describe_own(view: Record, links: Record, action: int, after: Record, facts: Record) -> None:
    """Fill in a legal move's own facts, except `is_fatal`."""
    for fact in range(MOVE_SIZE):
        facts.numbers[fact] = 0
    facts.deals = action == DEAL
    facts.shifts_column = is_shift(view, action)
    facts.finishes_suit = count_bits(finished_suits(after)) > count_bits(finished_suits(view))
    if action != DEAL:
        _describe_card_move(view, links, action // COLUMNS, action % COLUMNS, facts)


@shared
def _describe_move(view: Record, links: Record, now: Record, action: int, facts: Record) -> None:
    """Fill in the facts of a legal move. `links` and `now` come from a survey of `view`."""
    after, outlook = local(POSITION), local(OUTLOOK)
    copy_record(after, view)
    play(after, action)
    describe_own(view, links, action, after, facts)
    facts.is_fatal = survey(after, local(LINKS), outlook)
    for fact in range(OUTLOOK_SIZE):
        facts.numbers[MOVE_SIZE + fact] = now.numbers[fact]
        facts.numbers[MOVE_SIZE + OUTLOOK_SIZE + fact] = outlook.numbers[fact] - now.numbers[fact]


@kernel
def write_facts(view: Record, actions: Array, count: int, facts: Array) -> None:
    """Fill a record of FACTS for each of the first `count` actions, which are legal in the view."""
    links, now = local(LINKS), local(OUTLOOK)
    survey(view, links, now)
    for index in range(count):
        _describe_move(view, links, now, wide(actions[index]), facts[index])


@kernel
def write_features(view: Record, actions: Array, count: int, rows: Array) -> None:
    """Write a float32 row of features, each from -1 to 1, for each of the first `count` actions."""
    links, now, facts = local(LINKS), local(OUTLOOK), local(FACTS)
    survey(view, links, now)
    for index in range(count):
        _describe_move(view, links, now, wide(actions[index]), facts)
        for feature in range(FEATURES):
            scaled = facts.numbers[feature] * _SCALES[feature]
            rows[index, feature] = _ONE if scaled > _ONE else -_ONE if scaled < -_ONE else scaled


@kernel
def write_all_features(views: Array, actions: Array, features: Array) -> None:
    """Fill each view's first slots with its legal moves and their features. Other slots are left alone."""
    for index in range(len(views)):
        count = write_moves(views[index], actions[index])
        write_features(views[index], actions[index], count, features[index])
