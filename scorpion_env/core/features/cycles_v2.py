"""Find a view's cycles: the tangles that are yet to form. They belong to version 2 of the features.

Once a card has moved, it is in the pile of each loose card under its target, unless one of the loose cards
between, its *ways*, has carried the target off: it *drops* to them. Cards also *climb* their suit, each onto
the next. Where these close a ring, the last of its *members* to move has its target in its own pile.
"""

import numpy as np

from scorpion_env.core.arrays import Array, Record
from scorpion_env.core.bits import take_lowest
from scorpion_env.core.cards import DECK, NOT_KINGS, RANKS, SUITS
from scorpion_env.core.compiler.intrinsics import count_bits, local, record
from scorpion_env.core.compiler.jit import inlined, kernel, shared
from scorpion_env.core.features.outlook_v2 import OUTLOOK_FACTS
from scorpion_env.core.features.traits_v2 import NOTES, TRAITS_A_CARD, describe_cycle, take_notes

MAX_TRAITS = 1024

# Larger rings seldom close, and those through three suits told a fitted network nothing more.
_MOST_WAYS, _MOST_MEMBERS, _MOST_IN_TWO_SUITS = 4, 5, 7
_GAPS, _SURE_GAPS = ([name for name, _ in OUTLOOK_FACTS].index(name) for name in ("gaps", "sure_gaps"))

_PAIRS, _ROOM = SUITS * SUITS, RANKS * _MOST_WAYS
_DROPS = record(  # by the suits that they leave and reach
    ("count", np.int64, _PAIRS),
    ("card", np.int64, (_PAIRS, _ROOM)),
    ("onto", np.int64, (_PAIRS, _ROOM)),
    ("ways", np.int64, (_PAIRS, _ROOM)),
)


@inlined
def _climb(links: Record, low: int, high: int) -> int:
    """The cards of one suit, from `low` up to `high`, that have yet to move."""
    return int((links.loose | links.unseen) & ((2 << high) - (1 << low)))


@kernel
def _within_suits(
    view: Record, links: Record, chains: Record, drops: Record, notes: Record, traits: Array
) -> None:
    """Describe the cycles of one drop, and keep the drops that reach another suit."""
    rest = (links.loose | links.unseen) & NOT_KINGS & ~(links.unseen >> 1)
    while rest:
        card, rest = take_lowest(rest)
        onto, ways = card + 1, 0
        while onto < DECK and count_bits(ways) <= _MOST_WAYS:
            if ways and ((links.loose & NOT_KINGS) >> onto) & 1:
                if onto // RANKS != card // RANKS:
                    pair = SUITS * (card // RANKS) + onto // RANKS
                    at = drops.count[pair]
                    drops.card[pair, at], drops.onto[pair, at], drops.ways[pair, at] = card, onto, ways
                    drops.count[pair] += count_bits(ways) < _MOST_WAYS
                elif onto <= card and count_bits(_climb(links, onto, card)) <= _MOST_MEMBERS:
                    describe_cycle(view, links, chains, _climb(links, onto, card), ways, 1, notes, traits)
            ways |= links.loose & 1 << onto
            onto = links.under[onto] if links.under[onto] != onto else DECK


@kernel
def _across_suits(
    view: Record, links: Record, chains: Record, drops: Record, notes: Record, traits: Array
) -> None:
    for pair in range(_PAIRS):
        back = SUITS * (pair % SUITS) + pair // SUITS
        for out in range(drops.count[pair] if pair < back else 0):
            card, onto = drops.card[pair, out], drops.onto[pair, out]
            for home in range(drops.count[back]):
                other, under = drops.card[back, home], drops.onto[back, home]
                if onto <= other and under <= card:
                    ways = drops.ways[pair, out] | drops.ways[back, home]
                    members = _climb(links, onto, other) | _climb(links, under, card)
                    if count_bits(ways) <= _MOST_WAYS and count_bits(members | ways) <= _MOST_IN_TWO_SUITS:
                        describe_cycle(view, links, chains, members, ways, 2, notes, traits)


@shared
def write_cycles(view: Record, links: Record, chains: Record, outlook: Array, traits: Array) -> None:
    """Write the traits of as many of a surveyed view's cycles as are sure to fit, and then -1."""
    drops, notes = local(_DROPS), local(NOTES)
    notes.count = 0
    if len(traits) > TRAITS_A_CARD:
        for pair in range(_PAIRS):
            drops.count[pair] = 0
        take_notes(links, chains, 2 if outlook[_GAPS] else 1 if outlook[_SURE_GAPS] else 0, notes)
        _within_suits(view, links, chains, drops, notes, traits)
        _across_suits(view, links, chains, drops, notes, traits)
    traits[notes.count] = -1
