"""Depth-first search for a win, remembering every position by an exact key.

The search keeps its own stack, so it can stop after a slice of work and go on later.
"""

import numpy as np

from scorpion_env.core.arrays import Array, Record
from scorpion_env.core.cards import CARD_BITS, COLUMNS, DEAL, DECK, KINGS, NO_CARD, RESERVE
from scorpion_env.core.compiler.intrinsics import copy_record, local, record, wide
from scorpion_env.core.compiler.jit import kernel, shared
from scorpion_env.core.deal import mix
from scorpion_env.core.moves import MOVES, is_reversible, list_moves, play
from scorpion_env.core.position import POSITION, end_card, is_won
from scorpion_env.core.search.commute import is_safe
from scorpion_env.core.search.deadlock import LINKS, TEST_V1, find_deadlock
from scorpion_env.core.search.dive import dive
from scorpion_env.core.search.line import to_step
from scorpion_env.core.search.ordering import order_moves

# What `run_search` can answer.
UNWINNABLE = 0
WINNABLE = 1
UNKNOWN = -1
PAUSED = -2

# Pruning rules, after the two bits of the deadlock test's refinements.
DEADLOCK = 4
SAFE_MOVES = 8
EARLY_DEAL = 16
ORDER_MOVES = 32
DIVES = 64

# The rules of each version of the solver. A released one is frozen, with its order of search, because
# an agent that gives up after so many positions would otherwise play differently.
PRUNING = {1: TEST_V1 | DEADLOCK | SAFE_MOVES | EARLY_DEAL | ORDER_MOVES}
PRUNING[2] = PRUNING[1] | DIVES  # for a planner's questions, which are mostly easy wins
NEWEST_PRUNING = PRUNING[1]  # for whole deals

MAX_DEPTH = 4096
_DIVE_GAP = 6

SEARCH = record(
    ("depth", np.int64),
    ("positions", np.int64),
    ("pruning", np.int64),
    ("next_dive", np.int64),  # a count of positions; dives grow rarer as they fail
    ("stamp", np.int64),  # table entries with another stamp are free, so nothing is ever cleared
    ("lost_stamp", np.int64),  # except those with this one, which related searches have proven lost
    ("lost", np.int64),  # how many of those there are
    ("reserve", np.int64, RESERVE),  # the reserve at the root
    ("entered", np.bool_),  # whether the top frame has been looked at
    ("too_deep", np.bool_),
)
FRAME = record(("position", POSITION), ("moves", MOVES), ("tried", np.int64), ("slot", np.int64))
ENTRY = record(("built", np.int64), ("bases", np.int64), ("stamp", np.int64))

_SPARE_BITS = 10  # that a key's word has to spare, above a set of cards


@kernel
def position_key(position: Record, reserve: Array) -> tuple[int, int]:
    """Two words that tell apart all positions reachable from one root, up to the order of columns.

    A card lies on its target, on the table, or where it lay at the root. That leaves only the three
    cards that the reserve covers, or would cover now.
    """
    bases = covers = 0
    for column in range(COLUMNS):
        if position.height[column]:
            bases |= 1 << wide(position.cards[column, 0])
    for slot in range(RESERVE):
        card, covered = reserve[slot], 0
        if position.undealt:
            covered = end_card(position, slot) + 1
        elif card != NO_CARD and not ((position.built | bases) >> card) & 1:
            covered = wide(position.cards[position.column_of[card], wide(position.row_of[card]) - 1]) + 1
        covers = covers << CARD_BITS | covered
    covers = covers << 1 | wide(position.undealt)
    high, low = covers >> _SPARE_BITS, covers & ((1 << _SPARE_BITS) - 1)
    return position.built | low << DECK, bases | high << DECK


@kernel
def _remember(table: Array, built: int, bases: int, stamp: int, lost_stamp: int) -> int:
    """Add a key to the table and return its slot, or -1 if it was there."""
    last = len(table) - 1
    slot = wide(mix(np.uint64(built) ^ mix(np.uint64(bases))) >> np.uint64(1)) & last
    while table[slot].stamp == stamp or table[slot].stamp == lost_stamp:
        if table[slot].built == built and table[slot].bases == bases:
            return -1
        slot = (slot + 1) & last
    entry = table[slot]
    entry.built, entry.bases, entry.stamp = built, bases, stamp
    return slot


@kernel
def move_table(old: Array, new: Array, stamp: int) -> None:
    """For a search of its own. A related one holds on to slots."""
    for slot in range(len(old)):
        entry = old[slot]
        if entry.stamp == stamp:
            _remember(new, entry.built, entry.bases, stamp, stamp)


@kernel
def start_related_search(search: Record, frames: Array, position: Record) -> None:
    """Search from the last root, or a position that can follow it, keeping what has been proven lost.

    EARLY_DEAL must be off: with it, a position may be given up although dealing would win.
    """
    copy_record(frames[0].position, position)
    search.depth = search.positions = search.next_dive = 0
    search.stamp += 1
    search.entered = search.too_deep = False


@kernel
def start_search(search: Record, frames: Array, position: Record, pruning: int) -> None:
    start_related_search(search, frames, position)
    search.pruning, search.lost_stamp, search.lost = pruning, search.stamp, 0
    for slot in range(RESERVE):
        search.reserve[slot] = position.reserve[slot]


@kernel
def _note_lost(search: Record, frames: Array, table: Array) -> None:
    """The top frame has no move left. That proves it lost, unless it could go back to a frame below."""
    depth = search.depth
    if depth == 0 or search.too_deep or frames[depth].slot < 0:
        return
    if not is_reversible(frames[depth - 1].position, line_action(frames, depth - 1)):
        table[frames[depth].slot].stamp = search.lost_stamp
        search.lost += 1


@kernel
def _choose_moves(position: Record, moves: Record, pruning: int, deal_covered: bool) -> None:
    """Fill `moves` with those worth searching, the most promising first."""
    links = local(LINKS)
    if pruning & DEADLOCK and find_deadlock(position, links, pruning):
        moves.total = 0
        return
    list_moves(position, moves)
    if pruning & SAFE_MOVES and not position.undealt and not position.any_fills_gap:
        for index in range(moves.total):
            card = wide(moves.actions[index]) // COLUMNS
            if not (KINGS >> card) & 1 and is_safe(position, links, card):
                moves.actions[0] = moves.actions[index]
                moves.total = 1
                return
    if deal_covered:
        moves.total -= 1
    order_moves(position, moves, links, bool(pruning & ORDER_MOVES))


@kernel
def _commutes_with_deal(position: Record, action: int) -> bool:
    return bool(
        action != DEAL
        and position.undealt
        and not position.deal_when_stuck
        and min(wide(position.column_of[action // COLUMNS]), action % COLUMNS) >= RESERVE
    )


@shared
def run_search(search: Record, frames: Array, table: Array, limit: int) -> int:
    """Search until there is a verdict, or `limit` positions have been seen; the table must hold more."""
    while search.depth >= 0:
        depth = search.depth
        frame = frames[depth]
        if not search.entered:
            if search.positions >= limit:
                return PAUSED
            search.entered = True
            frame.tried = frame.moves.total = 0
            built, bases = position_key(frame.position, search.reserve)
            frame.slot = _remember(table, built, bases, search.stamp, search.lost_stamp)
            if frame.slot >= 0:
                search.positions += 1
                if is_won(frame.position):
                    return WINNABLE
                deal_covered = False
                if depth and search.pruning & EARLY_DEAL:
                    deal_covered = _commutes_with_deal(
                        frames[depth - 1].position, line_action(frames, depth - 1)
                    )
                _choose_moves(frame.position, frame.moves, search.pruning, deal_covered)
                if search.pruning & DIVES and frame.moves.total and search.positions >= search.next_dive:
                    search.next_dive = search.positions + _DIVE_GAP + search.positions // _DIVE_GAP
                    last = dive(frames, depth)
                    if last >= 0:
                        search.depth = last
                        return WINNABLE
        if frame.tried == frame.moves.total:
            if search.lost_stamp != search.stamp:
                _note_lost(search, frames, table)
            search.depth -= 1
        elif depth + 1 == len(frames):
            search.too_deep = True
            search.depth -= 1
        else:
            child = frames[depth + 1].position
            copy_record(child, frame.position)
            play(child, wide(frame.moves.actions[frame.tried]))
            frame.tried += 1
            search.depth += 1
            search.entered = False
    return UNKNOWN if search.too_deep else UNWINNABLE


@kernel
def line_action(frames: Array, depth: int) -> int:
    """The action being searched at `depth`: after a win, a move of the winning line."""
    return wide(frames[depth].moves.actions[frames[depth].tried - 1])


@kernel
def write_line(search: Record, frames: Array, line: Array) -> int:
    """After a win, write the winning line and return its length."""
    for depth in range(search.depth):
        line[depth] = to_step(frames[depth].position, line_action(frames, depth))
    return wide(search.depth)
