"""A cycle as a list of traits. They belong to version 2 of the features: do not change them."""

import itertools

import numpy as np

from scorpion_env.core.arrays import Array, Record
from scorpion_env.core.bits import take_lowest
from scorpion_env.core.cards import DECK, KINGS, NOT_KINGS
from scorpion_env.core.compiler.intrinsics import count_bits, record, wide
from scorpion_env.core.compiler.jit import inlined, kernel
from scorpion_env.core.features.outlook_v2 import (
    EXITS,
    FOR_KING,
    FOR_UNSEEN,
    STOPS,
    WAITS,
    WAYS,
    soonest,
    ways_index,
)

_FEW = ("0", "1", "2", "3")  # the last stands for more too
_GAPS = ("no_gap", "sure_gap", "gap")

# Name, and the kinds along each axis.
_TABLES: tuple[tuple[str, tuple[tuple[str, ...], ...]], ...] = (
    ("shape", (("one_suit", "two_suits"), ("1", "2", "3", "4"), _FEW)),  # by members and ways that count
    ("stage", (tuple(str(unseen) for unseen in range(0, 16, 2)), _FEW)),  # and ways that wait for those
    ("unseen_member", (EXITS, STOPS)),
    ("early_member", (WAITS,)),  # it comes before another member in a chain, so it cannot be the last
    ("member_is_way", (STOPS,)),  # out of a tangle that has no more than two
    ("idle_way", (("after_way", "after_members"),)),
    ("way_after_member", (WAITS,)),
    ("way_awaits", ((*EXITS, "member"),)),  # the unseen card that starts its chain
    ("way_is", (("king", "for_unseen_target"),)),
    ("way_lands", (("in_own_column", "on_member"), WAITS)),
    ("way_hides", (_FEW,)),  # face-down cards in its column
    *(
        (f"{role}_{name}", axes)
        for role in ("member", "way")
        for name, axes in (
            ("chain", (WAITS, STOPS)),
            ("after", (WAITS, _FEW)),  # moves before it in its chain
            ("under_reserve", ()),
            ("tangled", (WAYS, WAITS)),  # it, or else the first in its chain; as in the outlook
            ("king", (_GAPS, STOPS)),
        )
    ),
)
_NAMES = [["_".join((name, *kinds)) for kinds in itertools.product(*axes)] for name, axes in _TABLES]
CYCLE_TRAITS = tuple(itertools.chain(*_NAMES))
CYCLE_SHAPES = len(_NAMES[0])
_STARTS = list(itertools.accumulate(map(len, _NAMES), initial=0))
_SHAPE, _STAGE, _UNSEEN, _EARLY, _IS_WAY, _IDLE, _AFTER_MEMBER, _AWAITS, _IS, _LANDS, _HIDES = _STARTS[:11]
_MEMBER, _WAY = _STARTS[11], _STARTS[16]
_AFTER, _UNDER_RESERVE, _TANGLED, _KING = (start - _MEMBER for start in _STARTS[12:16])
_STOPS, _WAITS, _EXITS = len(STOPS), len(WAITS), len(EXITS)
TRAITS_A_CARD = 11  # at most

NOTES = record(
    ("count", np.int64),  # traits written
    ("gaps", np.int64),
    ("few_ways", np.int64),
    ("tangle", np.int8, DECK),  # a loose card's kind in the table "tangled", or -1
)


@kernel
def take_notes(links: Record, chains: Record, gaps: int, notes: Record) -> None:
    notes.gaps, notes.few_ways, tangled = gaps, 0, 0
    rest = links.loose & NOT_KINGS & ~(links.unseen >> 1)
    while rest:
        card, rest = take_lowest(rest)
        ways = links.below[card + 1] & ~links.below[card] & links.loose
        if (links.below[card + 1] >> card) & 1 and not ways & chains.before[card]:
            notes.tangle[card] = _WAITS * ways_index(count_bits(ways)) + soonest(chains, ways)
            notes.few_ways |= ways if count_bits(ways) <= 2 else 0
            tangled |= 1 << card
    rest = links.loose & ~tangled
    while rest:
        card, rest = take_lowest(rest)
        blockers, notes.tangle[card] = chains.before[card] & tangled, -1
        while blockers:
            blocker, blockers = take_lowest(blockers)
            if not chains.before[blocker] & tangled:
                notes.tangle[card] = notes.tangle[blocker]


@inlined
def _put(notes: Record, traits: Array, trait: int, holds: int) -> None:
    traits[notes.count] = trait
    notes.count += holds != 0


@inlined
def _describe_mover(chains: Record, card: int, role: int, notes: Record, traits: Array) -> None:
    wait, stop = wide(chains.wait[card]), wide(chains.stop[card])
    _put(notes, traits, role + _STOPS * wait + stop, 1)
    _put(notes, traits, role + _AFTER + 4 * wait + min(count_bits(chains.before[card]), 3), 1)
    _put(notes, traits, role + _UNDER_RESERVE, (chains.under_reserve >> card) & 1)
    _put(notes, traits, role + _TANGLED + wide(notes.tangle[card]), wide(notes.tangle[card] >= 0))
    _put(notes, traits, role + _KING + _STOPS * notes.gaps + stop, wide(wait == FOR_KING))


@inlined
def _describe_way(
    view: Record, links: Record, chains: Record, members: int, way: int, notes: Record, traits: Array
) -> None:
    wait, start, column = wide(chains.wait[way]), wide(chains.start[way]), view.column_of[way]
    _describe_mover(chains, way, _WAY, notes, traits)
    _put(notes, traits, _AFTER_MEMBER + wait, chains.before[way] & members)
    _put(notes, traits, _HIDES + min(wide(view.hidden[column]), 3), 1)
    if wait == FOR_UNSEEN:
        _put(notes, traits, _AWAITS + wide(chains.exit[start]), 1)
        _put(notes, traits, _AWAITS + _EXITS, (members >> start) & 1)
    if (KINGS >> way) & 1:
        _put(notes, traits, _IS, 1)
    elif (links.unseen >> (way + 1)) & 1:
        _put(notes, traits, _IS + 1, 1)
    elif view.column_of[way + 1] == column:
        _put(notes, traits, _LANDS + wait, 1)
    else:
        _put(notes, traits, _LANDS + _WAITS + wait, links.below[way + 1] & members)


@kernel
def describe_cycle(
    view: Record,
    links: Record,
    chains: Record,
    members: int,
    ways: int,
    suits: int,
    notes: Record,
    traits: Array,
) -> None:
    """Add its traits, with its shape last; or none, if a way is sure to move in time or there is no room."""
    early, rest = 0, members & links.loose
    while rest:
        member, rest = take_lowest(rest)
        early |= chains.before[member]
    if ways & (members | early) or notes.count + TRAITS_A_CARD * count_bits(members | ways) >= len(traits):
        return
    rest = members
    while rest:
        member, rest = take_lowest(rest)
        if (links.unseen >> member) & 1:
            _put(
                notes,
                traits,
                _UNSEEN + _STOPS * wide(chains.exit[member]) + wide(chains.stop_from[member]),
                1,
            )
        elif (early >> member) & 1:
            _put(notes, traits, _EARLY + wide(chains.wait[member]), 1)
        else:
            _describe_mover(chains, member, _MEMBER, notes, traits)
            _put(notes, traits, _IS_WAY + wide(chains.stop[member]), (notes.few_ways >> member) & 1)
    useful, rest = 0, ways
    while rest:
        way, rest = take_lowest(rest)
        if chains.before[way] & ways:
            _put(notes, traits, _IDLE, 1)
        elif not members & ~chains.before[way]:
            _put(notes, traits, _IDLE + 1, 1)
        else:
            _describe_way(view, links, chains, members, way, notes, traits)
            useful |= 1 << way
    stage, awaiting = min(count_bits(links.unseen) // 2, 7), count_bits(useful & chains.waiting[FOR_UNSEEN])
    _put(notes, traits, _STAGE + 4 * stage + min(awaiting, 3), 1)
    size = min(max(count_bits(members & ~early), 1), 4)
    _put(notes, traits, _SHAPE + 16 * (suits - 1) + 4 * (size - 1) + min(count_bits(useful), 3), 1)
