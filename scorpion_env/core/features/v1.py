"""Version 1 of the move features. The package docstring defines the terms.

A move's row holds facts about the move itself, the outlook before the move, and the change that the move
makes to the outlook. Trained agents depend on every value, so none may change.
"""

import numpy as np

from scorpion_env.core.arrays import Array, Record
from scorpion_env.core.bits import take_lowest
from scorpion_env.core.cards import COLUMNS, DEAL, DECK, KING, KINGS, NOT_KINGS, RANKS, RESERVE
from scorpion_env.core.compiler.intrinsics import copy_record, count_bits, local, overlaid, record, wide
from scorpion_env.core.compiler.jit import inlined, kernel, shared
from scorpion_env.core.features.outlook_v1 import (
    AT_ACE,
    AT_GAP,
    AT_REVEAL,
    AT_UNSEEN,
    OUTLOOK,
    OUTLOOK_FACTS,
    OUTLOOK_SIZE,
    compute_outlook,
    follow_chain,
)
from scorpion_env.core.moves import is_shift, play, write_moves
from scorpion_env.core.position import POSITION, end_card, finished_suits
from scorpion_env.core.search.deadlock import (
    LINKS,
    REACH,
    TABLE,
    link_after_move,
    link_cards,
    pile_of,
    start_relaxed_game,
)

# Each entry is a name, and the count that is scaled to 1.
MOVE_FACTS = (
    ("is_fatal", 1),  # After the move, the visible cards prove that the game is lost.
    ("deals", 1),
    ("shifts_column", 1),
    ("fills_gap", 1),
    ("breaks_pair", 1),  # This happens only in Wasp.
    ("finishes_suit", 1),
    ("turns_up", 1),
    ("empties_column", 1),
    ("rank", 12),
    ("pile_size", 20),
    ("pile_loose", 12),
    ("pile_kings", 2),
    ("pile_wanted_below", 4),  # Cards in the pile that are targets of cards in the destination.
    ("carriers", 20),  # Cards that may come to carry the target. With none, the move traps no card.
    ("source_hidden", 3),
    ("source_loose", 12),
    ("source_takes_reserve", 1),
    ("destination_hidden", 3),
    ("destination_loose", 12),
    ("destination_takes_reserve", 1),
    ("suit_unseen", 6),
    ("suit_loose", 12),
    ("chain_length", 6),  # This chain starts on the card that the move uncovers.
    ("chain_to_reveal", 1),
    ("chain_to_gap", 1),
    ("chain_to_ace", 1),
    ("chain_to_unseen", 1),
    ("end_chain_length", 6),  # This chain starts on the last card of the moved pile.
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
FACTS = overlaid(np.float32, list(FEATURE_NAMES))  # These are the features before they are scaled.
_COUNTS = [count for _, count in (*MOVE_FACTS, *OUTLOOK_FACTS)] + [
    max(2, count / 3) for _, count in OUTLOOK_FACTS
]
_ONE = np.float32(1)
_SCALES = (1 / np.array(_COUNTS)).astype(np.float32)

# Describing a move computes the outlook after it. An env keeps that work for its next step in this record.
REMEMBERED_MOVES = 8
LOOKAHEAD = record(
    ("slots", np.int64),  # The set of slots whose entries below were written.
    ("mobile", np.int64, REMEMBERED_MOVES),
    ("outlooks", np.float32, (REMEMBERED_MOVES, OUTLOOK_SIZE)),
)
_SLOTS_BY_CARD = record(("slots", np.int64, DECK))


@kernel
def _count_carriers(links: Record, card: int, later: int) -> int:
    """Count the cards that may come to carry the target of `card`. The cards in `later` move after `card`."""
    movable = links.loose & NOT_KINGS & ~(1 << card)
    carriers, waiting = 0, links.below[card + 1] & movable
    while waiting:  # The cards of one round do not depend on each other, so the processor overlaps them.
        carriers |= waiting
        found, waiting = 0, waiting & ~later
        while waiting:
            other, waiting = take_lowest(waiting)
            found |= links.below[other + 1]
        waiting = found & movable & ~carriers
    return count_bits(carriers)


@kernel
def _describe_card_move(view: Record, links: Record, card: int, column: int, facts: Record) -> None:
    source, under, pile = wide(view.column_of[card]), wide(links.under[card]), pile_of(view, links, card)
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
    length, chain, stop = follow_chain(links, under)
    if view.height[column]:
        below = links.below[card + 1] & links.loose
        facts.destination_loose = count_bits(below)
        facts.pile_wanted_below = count_bits(((below & NOT_KINGS) << 1) & pile)
        facts.carriers = _count_carriers(links, card, chain & links.mobile)
    facts.chain_length = length
    facts.chain_to_reveal, facts.chain_to_gap = stop == AT_REVEAL, stop == AT_GAP
    facts.chain_to_ace, facts.chain_to_unseen = stop == AT_ACE, stop == AT_UNSEEN
    length, _, stop = follow_chain(links, end_card(view, source))
    facts.end_chain_length = length
    facts.end_chain_to_reveal, facts.end_chain_to_gap = stop == AT_REVEAL, stop == AT_GAP
    facts.end_chain_to_ace, facts.end_chain_to_unseen = stop == AT_ACE, stop == AT_UNSEEN


@kernel
def write_move_facts(view: Record, links: Record, action: int, after: Record, facts: Record) -> None:
    """Write the facts about a legal move itself, except `is_fatal`. `after` is the view after the move."""
    for fact in range(MOVE_SIZE):
        facts.numbers[fact] = 0
    facts.deals = action == DEAL
    facts.shifts_column = is_shift(view, action)
    facts.finishes_suit = count_bits(finished_suits(after)) > count_bits(finished_suits(view))
    if action != DEAL:
        _describe_card_move(view, links, action // COLUMNS, action % COLUMNS, facts)


@shared
def _describe_move(
    view: Record, links: Record, now: Record, action: int, facts: Record, next_links: Record, outlook: Record
) -> None:
    """Write all the facts of a legal move, and the links and the outlook of the view after it.

    `links` and `now` come from `compute_outlook` on `view`.
    """
    after = local(POSITION)
    copy_record(after, view)
    play(after, action)
    write_move_facts(view, links, action, after, facts)
    if action == DEAL:
        link_cards(after, next_links)
    else:
        link_after_move(links, action // COLUMNS, end_card(view, action % COLUMNS), next_links)
    facts.is_fatal = compute_outlook(after, next_links, outlook)
    for fact in range(OUTLOOK_SIZE):
        facts.numbers[MOVE_SIZE + fact] = now.numbers[fact]
        facts.numbers[MOVE_SIZE + OUTLOOK_SIZE + fact] = outlook.numbers[fact] - now.numbers[fact]


@kernel
def write_facts(view: Record, actions: Array, count: int, facts: Array) -> None:
    """Write version 1 of the move features as unscaled counts, in records with named fields.

    Args:
        view: A `POSITION` record that holds a view. Use `hide` first, since a game would leak hidden cards.
        actions: An integer array whose first `count` entries are legal actions, as from `list_moves`.
        count: The number of actions to describe.
        facts: An array of dtype `FACTS` and length at least `count`. It receives a record for each action.
    """
    links, now = local(LINKS), local(OUTLOOK)
    link_cards(view, links)
    compute_outlook(view, links, now)
    for index in range(count):
        _describe_move(view, links, now, wide(actions[index]), facts[index], local(LINKS), local(OUTLOOK))


@kernel
def write_features(view: Record, actions: Array, count: int, rows: Array) -> None:
    """Write version 1 of the move features, scaled and clipped to the range from -1 to 1.

    Args:
        view: A `POSITION` record that holds a view. Use `hide` first, since a game would leak hidden cards.
        actions: An integer array whose first `count` entries are legal actions, as from `list_moves`.
        count: The number of actions to describe.
        rows: A float32 array of shape `(n, 84)`, with `n >= count`. It receives a row for each action.
    """
    write_next_features(view, actions, count, rows, local(LOOKAHEAD), -1)


@shared
def write_next_features(
    view: Record, actions: Array, count: int, rows: Array, lookahead: Record, played: int
) -> None:
    """Do what `write_features` does, and keep in `lookahead` what the next call can reuse.

    `played` is the slot in `lookahead.slots` whose move led to `view` without a reveal, or -1.
    """
    links, now, next_links, outlook = local(LINKS), local(OUTLOOK), local(LINKS), local(OUTLOOK)
    link_cards(view, links)
    if played >= 0:
        start_relaxed_game(view, links, local(REACH))
        links.mobile = lookahead.mobile[played]
        _copy_numbers(now.numbers, lookahead.outlooks[played], OUTLOOK_SIZE)
    elif count:
        compute_outlook(view, links, now)
    facts, first_slots, described = local(FACTS), local(_SLOTS_BY_CARD).slots, 0
    lookahead.slots = 0
    for slot in range(count):
        action, row = wide(actions[slot]), rows[slot]
        card, column = action // COLUMNS, action % COLUMNS
        if action != DEAL and view.height[column] == 0 and not (view.undealt and column < RESERVE):
            # A card has the same features in every empty column that the reserve will not cover.
            if (described >> card) & 1:
                _copy_numbers(row, rows[first_slots[card]], FEATURES)
                continue
            first_slots[card], described = slot, described | 1 << card
        _describe_move(view, links, now, action, facts, next_links, outlook)
        if slot < REMEMBERED_MOVES:
            lookahead.slots |= 1 << slot
            lookahead.mobile[slot] = next_links.mobile
            _copy_numbers(lookahead.outlooks[slot], outlook.numbers, OUTLOOK_SIZE)
        for feature in range(FEATURES):
            row[feature] = min(max(facts.numbers[feature] * _SCALES[feature], -_ONE), _ONE)


@inlined
def _copy_numbers(target: Array, source: Array, count: int) -> None:
    for index in range(count):
        target[index] = source[index]


@kernel
def write_all_features(views: Array, actions: Array, features: Array) -> None:
    """Write each view's legal actions and their features to its first slots. Skip the other slots."""
    for index in range(len(views)):
        count = write_moves(views[index], actions[index])
        write_features(views[index], actions[index], count, features[index])
