"""Describe a cycle as a list of traits, for version 2 of the move features.

A trait is an index into CYCLE_TRAITS. `cycles_v2` explains cycles, and the traits' names call a separator a
"way". Trained agents depend on every value, so none may change.
"""

import itertools

import numpy as np

from scorpion_env.core.arrays import Array, Record
from scorpion_env.core.bits import take_lowest
from scorpion_env.core.cards import DECK, KINGS, NOT_KINGS
from scorpion_env.core.compiler.intrinsics import count_bits, record, wide
from scorpion_env.core.compiler.jit import inlined, kernel
from scorpion_env.core.features.outlook_v2 import (
    FOR_KING,
    FOR_UNSEEN,
    SEPARATOR_BINS,
    STOPS,
    TARGET_STATES,
    WAITS,
    earliest_wait,
    separator_bin,
)

_UP_TO_THREE = ("0", "1", "2", "3")  # The last bin also holds larger counts.
_GAPS = ("no_gap", "sure_gap", "gap")

# Each table of traits has a name, and the labels along each of its axes.
_TABLES: tuple[tuple[str, tuple[tuple[str, ...], ...]], ...] = (
    # The numbers of suits, of members that could move last, and of separators that could move first.
    ("shape", (("one_suit", "two_suits"), ("1", "2", "3", "4"), _UP_TO_THREE)),
    # The numbers of unseen cards, and of separators that wait for one.
    ("stage", (tuple(str(unseen) for unseen in range(0, 16, 2)), _UP_TO_THREE)),
    ("unseen_member", (TARGET_STATES, STOPS)),
    ("early_member", (WAITS,)),  # A member that precedes another in a chain, and so cannot move last.
    ("member_is_way", (STOPS,)),  # A member that is one of at most two separators of a tangle.
    ("idle_way", (("after_way", "after_members"),)),
    ("way_after_member", (WAITS,)),
    ("way_awaits", ((*TARGET_STATES, "member"),)),  # The unseen card that starts a separator's chain.
    ("way_is", (("king", "for_unseen_target"),)),
    ("way_lands", (("in_own_column", "on_member"), WAITS)),
    ("way_hides", (_UP_TO_THREE,)),  # The face-down cards in a separator's column.
    *(
        (f"{role}_{name}", axes)
        for role in ("member", "way")
        for name, axes in (
            ("chain", (WAITS, STOPS)),
            ("after", (WAITS, _UP_TO_THREE)),  # The number of earlier moves in the card's chain.
            ("under_reserve", ()),
            ("tangled", (SEPARATOR_BINS, WAITS)),  # The kind of tangle that holds up the card.
            ("king", (_GAPS, STOPS)),
        )
    ),
)
_NAMES = [["_".join((name, *kinds)) for kinds in itertools.product(*axes)] for name, axes in _TABLES]
CYCLE_TRAITS = tuple(itertools.chain(*_NAMES))
CYCLE_SHAPES = len(_NAMES[0])
_STARTS = list(itertools.accumulate(map(len, _NAMES), initial=0))
_SHAPE, _STAGE, _UNSEEN, _EARLY, _IS_SEPARATOR, _IDLE, _AFTER_MEMBER, _AWAITS, _IS, _LANDS, _HIDES = _STARTS[
    :11
]
_MEMBER, _SEPARATOR = _STARTS[11], _STARTS[16]
_AFTER, _UNDER_RESERVE, _TANGLED, _KING = (start - _MEMBER for start in _STARTS[12:16])
_STOPS, _WAITS, _TARGET_STATES = len(STOPS), len(WAITS), len(TARGET_STATES)
MAX_TRAITS_PER_CARD = 11

CYCLE_STATE = record(
    ("count", np.int64),  # The number of traits written so far.
    ("gaps", np.int64),  # An index into _GAPS.
    ("scarce_separators", np.int64),  # The separators of the tangles that have at most two.
    ("tangle", np.int8, DECK),  # Each loose card's index in the table "tangled", or -1.
)


@kernel
def classify_tangles(links: Record, chains: Record, gaps: int, state: Record) -> None:
    """Fill `state` for a view. An untangled card gets the kind of the first tangle in its chain."""
    state.gaps, state.scarce_separators, tangled = gaps, 0, 0
    rest = links.loose & NOT_KINGS & ~(links.unseen >> 1)
    while rest:
        card, rest = take_lowest(rest)
        separators = links.below[card + 1] & ~links.below[card] & links.loose
        if (links.below[card + 1] >> card) & 1 and not separators & chains.before[card]:
            state.tangle[card] = _WAITS * separator_bin(count_bits(separators)) + earliest_wait(
                chains, separators
            )
            state.scarce_separators |= separators if count_bits(separators) <= 2 else 0
            tangled |= 1 << card
    rest = links.loose & ~tangled
    while rest:
        card, rest = take_lowest(rest)
        blockers, state.tangle[card] = chains.before[card] & tangled, -1
        while blockers:
            blocker, blockers = take_lowest(blockers)
            if not chains.before[blocker] & tangled:
                state.tangle[card] = state.tangle[blocker]


@inlined
def _append_if(state: Record, traits: Array, trait: int, holds: int) -> None:
    """Append the trait if `holds` is not zero. It is always written, which avoids a branch."""
    traits[state.count] = trait
    state.count += holds != 0


@inlined
def _describe_mover(chains: Record, card: int, role: int, state: Record, traits: Array) -> None:
    wait, stop = wide(chains.wait[card]), wide(chains.stop[card])
    _append_if(state, traits, role + _STOPS * wait + stop, 1)
    _append_if(state, traits, role + _AFTER + 4 * wait + min(count_bits(chains.before[card]), 3), 1)
    _append_if(state, traits, role + _UNDER_RESERVE, (chains.under_reserve >> card) & 1)
    _append_if(state, traits, role + _TANGLED + wide(state.tangle[card]), wide(state.tangle[card] >= 0))
    _append_if(state, traits, role + _KING + _STOPS * state.gaps + stop, wide(wait == FOR_KING))


@inlined
def _describe_separator(
    view: Record, links: Record, chains: Record, members: int, separator: int, state: Record, traits: Array
) -> None:
    wait, start, column = (
        wide(chains.wait[separator]),
        wide(chains.start[separator]),
        view.column_of[separator],
    )
    _describe_mover(chains, separator, _SEPARATOR, state, traits)
    _append_if(state, traits, _AFTER_MEMBER + wait, chains.before[separator] & members)
    _append_if(state, traits, _HIDES + min(wide(view.hidden[column]), 3), 1)
    if wait == FOR_UNSEEN:
        _append_if(state, traits, _AWAITS + wide(chains.target_state[start]), 1)
        _append_if(state, traits, _AWAITS + _TARGET_STATES, (members >> start) & 1)
    if (KINGS >> separator) & 1:
        _append_if(state, traits, _IS, 1)
    elif (links.unseen >> (separator + 1)) & 1:
        _append_if(state, traits, _IS + 1, 1)
    elif view.column_of[separator + 1] == column:
        _append_if(state, traits, _LANDS + wait, 1)
    else:
        _append_if(state, traits, _LANDS + _WAITS + wait, links.below[separator + 1] & members)


@kernel
def describe_cycle(
    view: Record,
    links: Record,
    chains: Record,
    members: int,
    separators: int,
    suits: int,
    state: Record,
    traits: Array,
) -> None:
    """Append the traits of a cycle, ending with its shape.

    Nothing is appended if a separator is certain to move in time, or if the traits might not fit.
    """
    early, rest = 0, members & links.loose
    while rest:
        member, rest = take_lowest(rest)
        early |= chains.before[member]
    if separators & (members | early) or state.count + MAX_TRAITS_PER_CARD * count_bits(
        members | separators
    ) >= len(traits):
        return
    rest = members
    while rest:
        member, rest = take_lowest(rest)
        if (links.unseen >> member) & 1:
            _append_if(
                state,
                traits,
                _UNSEEN + _STOPS * wide(chains.target_state[member]) + wide(chains.stop_from[member]),
                1,
            )
        elif (early >> member) & 1:
            _append_if(state, traits, _EARLY + wide(chains.wait[member]), 1)
        else:
            _describe_mover(chains, member, _MEMBER, state, traits)
            _append_if(
                state,
                traits,
                _IS_SEPARATOR + wide(chains.stop[member]),
                (state.scarce_separators >> member) & 1,
            )
    useful, rest = 0, separators
    while rest:
        separator, rest = take_lowest(rest)
        if chains.before[separator] & separators:
            _append_if(state, traits, _IDLE, 1)
        elif not members & ~chains.before[separator]:
            _append_if(state, traits, _IDLE + 1, 1)
        else:
            _describe_separator(view, links, chains, members, separator, state, traits)
            useful |= 1 << separator
    stage, awaiting = min(count_bits(links.unseen) // 2, 7), count_bits(useful & chains.waiting[FOR_UNSEEN])
    _append_if(state, traits, _STAGE + 4 * stage + min(awaiting, 3), 1)
    size = min(max(count_bits(members & ~early), 1), 4)
    _append_if(state, traits, _SHAPE + 16 * (suits - 1) + 4 * (size - 1) + min(count_bits(useful), 3), 1)
