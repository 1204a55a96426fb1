"""Find the cycles of a view, for version 2 of the move features. The package docstring defines the terms.

A *cycle* is a group of cards, its *members*, that cannot all reach their targets unless another card, a
separator, moves first. In this example the members are 5H and 6H, and the separator is 7H:

    now                  if 6H moves first       if 5H moves first
    column 1: 5H 7H      column 1: 5H 7H 6H      column 1:
    column 2: 6H         column 2:               column 2: 6H 5H 7H

If 6H moves onto 7H, then the target of 5H is in 5H's own pile. If 5H moves onto 6H, it carries 7H along, and
the target of 6H is in 6H's own pile. Either way the second member is tangled until 7H leaves.

Cycles are found in a directed graph on the cards that have not moved yet. It has two kinds of arc:

- From a card to each loose card beneath its target (6H to 5H). The card will land in that card's pile,
  unless a loose card between them carries the target away first. Those loose cards are the separators.
- From a card to the next higher unmoved card of its suit (5H to 6H), in whose pile it must end.

A cycle within one suit has one arc of the first kind, and a cycle across two suits has two. `traits_v2`
turns each cycle into the list of traits that a network reads.
"""

import numpy as np

from scorpion_env.core.arrays import Array, Record
from scorpion_env.core.bits import take_lowest
from scorpion_env.core.cards import DECK, NOT_KINGS, RANKS, SUITS
from scorpion_env.core.compiler.intrinsics import count_bits, local, record, wide
from scorpion_env.core.compiler.jit import inlined, kernel, shared
from scorpion_env.core.features.outlook_v2 import OUTLOOK_FACTS
from scorpion_env.core.features.traits_v2 import (
    CYCLE_STATE,
    MAX_TRAITS_PER_CARD,
    classify_tangles,
    describe_cycle,
)

MAX_TRAITS = 1024

# Larger cycles seldom become tangles, and cycles through three suits did not improve a trained network.
_MAX_SEPARATORS, _MAX_MEMBERS, _MAX_CARDS_IN_TWO_SUITS = 4, 5, 7
_GAPS, _SURE_GAPS = ([name for name, _ in OUTLOOK_FACTS].index(name) for name in ("gaps", "sure_gaps"))

_PAIRS, _MAX_ARCS = SUITS * SUITS, RANKS * _MAX_SEPARATORS
_ARCS = record(  # Each field is indexed first by the pair of suits that an arc leaves and reaches.
    ("count", np.int64, _PAIRS),
    ("card", np.int64, (_PAIRS, _MAX_ARCS)),
    ("onto", np.int64, (_PAIRS, _MAX_ARCS)),
    ("separators", np.int64, (_PAIRS, _MAX_ARCS)),
)


@inlined
def _unmoved_between(links: Record, low: int, high: int) -> int:
    """Return the cards of one suit, from `low` to `high` inclusive, that have not moved yet."""
    return int((links.loose | links.unseen) & ((2 << high) - (1 << low)))


@kernel
def _within_suits(
    view: Record, links: Record, chains: Record, arcs: Record, state: Record, traits: Array
) -> None:
    """Describe the cycles within one suit, and store the arcs that lead to another suit."""
    rest = (links.loose | links.unseen) & NOT_KINGS & ~(links.unseen >> 1)
    while rest:
        card, rest = take_lowest(rest)
        onto, separators = card + 1, 0
        while onto < DECK and count_bits(separators) <= _MAX_SEPARATORS:
            if separators and ((links.loose & NOT_KINGS) >> onto) & 1:
                if onto // RANKS != card // RANKS:
                    pair = SUITS * (card // RANKS) + onto // RANKS
                    slot = arcs.count[pair]
                    arcs.card[pair, slot], arcs.onto[pair, slot] = card, onto
                    arcs.separators[pair, slot] = separators
                    arcs.count[pair] += count_bits(separators) < _MAX_SEPARATORS
                elif onto <= card and count_bits(_unmoved_between(links, onto, card)) <= _MAX_MEMBERS:
                    members = _unmoved_between(links, onto, card)
                    describe_cycle(view, links, chains, members, separators, 1, state, traits)
            separators |= links.loose & 1 << onto
            onto = wide(links.under[onto]) if links.under[onto] != onto else DECK


@kernel
def _across_suits(
    view: Record, links: Record, chains: Record, arcs: Record, state: Record, traits: Array
) -> None:
    """Describe the cycles that consist of an arc to another suit and an arc back."""
    for pair in range(_PAIRS):
        back = SUITS * (pair % SUITS) + pair // SUITS
        for outgoing in range(arcs.count[pair] if pair < back else 0):
            card, onto = arcs.card[pair, outgoing], arcs.onto[pair, outgoing]
            for returning in range(arcs.count[back]):
                other, under = arcs.card[back, returning], arcs.onto[back, returning]
                if onto <= other and under <= card:
                    separators = arcs.separators[pair, outgoing] | arcs.separators[back, returning]
                    members = _unmoved_between(links, onto, other) | _unmoved_between(links, under, card)
                    if (
                        count_bits(separators) <= _MAX_SEPARATORS
                        and count_bits(members | separators) <= _MAX_CARDS_IN_TWO_SUITS
                    ):
                        describe_cycle(view, links, chains, members, separators, 2, state, traits)


@shared
def write_cycles(view: Record, links: Record, chains: Record, outlook: Array, traits: Array) -> None:
    """Write the traits of the view's cycles, followed by -1. Skip any cycle that might not fit.

    `links`, `chains` and `outlook` must come from `compute_outlook` on the same view.
    """
    arcs, state = local(_ARCS), local(CYCLE_STATE)
    state.count = 0
    if len(traits) > MAX_TRAITS_PER_CARD:
        for pair in range(_PAIRS):
            arcs.count[pair] = 0
        classify_tangles(links, chains, 2 if outlook[_GAPS] else 1 if outlook[_SURE_GAPS] else 0, state)
        _within_suits(view, links, chains, arcs, state, traits)
        _across_suits(view, links, chains, arcs, state, traits)
    traits[state.count] = -1
