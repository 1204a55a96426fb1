"""The solver: a depth-first search for a win, with a transposition table whose keys are exact.

The search keeps its stack in an array, so it can pause and resume. Python uses the pauses to handle Ctrl-C
and to enlarge the table. Each of these rules has a flag:

- DEADLOCK prunes a position that the deadlock test proves lost. See `deadlock`.
- SAFE_MOVES tries only one move if that move is safe. See `safe_moves`.
- EARLY_DEAL does not deal the reserve straight after a move within columns 4-7. Such a move commutes with the
  deal, and the parent position already searches the other order.
- ORDER_MOVES and DIVES prune nothing. They only find wins sooner. See `ordering` and `dive`.
"""

import numpy as np

from scorpion_env.core.arrays import Array, Record
from scorpion_env.core.cards import CARD_BITS, COLUMNS, DEAL, DECK, NO_CARD, RESERVE
from scorpion_env.core.compiler.intrinsics import copy_record, local, record, wide
from scorpion_env.core.compiler.jit import kernel, shared
from scorpion_env.core.deal import mix
from scorpion_env.core.moves import MOVES, is_reversible, list_moves, play
from scorpion_env.core.position import POSITION, end_card, is_won
from scorpion_env.core.search.deadlock import LINKS, TEST_V1, find_deadlock
from scorpion_env.core.search.dive import dive
from scorpion_env.core.search.line import to_step
from scorpion_env.core.search.ordering import order_moves
from scorpion_env.core.search.safe_moves import keep_only_safe_move

# The results of `run_search`. The first three are the verdicts.
UNWINNABLE = 0
WINNABLE = 1
UNKNOWN = -1
PAUSED = -2

# Flags for the pruning rules. The two lowest bits are the refinements of the deadlock test.
DEADLOCK = 4
SAFE_MOVES = 8
EARLY_DEAL = 16
ORDER_MOVES = 32
DIVES = 64

# The flags of each version of the solver. A released version never changes its pruning or its order of
# search, because an agent that gives up after a fixed number of positions would then play different moves.
PRUNING = {1: TEST_V1 | DEADLOCK | SAFE_MOVES | EARLY_DEAL | ORDER_MOVES}
PRUNING[2] = PRUNING[1] | DIVES  # This suits planners, whose positions are mostly easy wins.
DEFAULT_PRUNING = PRUNING[1]  # This suits whole deals, most of which are lost.

MAX_DEPTH = 4096
_DIVE_INTERVAL = 6  # The search visits at least this many positions between two dives.

SEARCH = record(
    ("depth", np.int64),
    ("positions", np.int64),  # the number of distinct positions visited
    ("pruning", np.int64),
    ("next_dive", np.int64),  # the value of `positions` at which the next dive is due
    ("stamp", np.int64),  # marks this search's table entries, so the table never needs clearing
    ("lost_stamp", np.int64),  # marks the entries proven lost that `start_related_search` keeps
    ("lost", np.int64),  # the number of entries with `lost_stamp`
    ("reserve", np.int64, RESERVE),  # the reserve at the root
    ("entered", np.bool_),  # whether the top frame's moves have been listed
    ("too_deep", np.bool_),  # whether the stack ran out, in which case a loss is not proven
)
# One level of the stack: a position, its moves, how many have been tried, and its slot in the table.
FRAME = record(("position", POSITION), ("moves", MOVES), ("tried", np.int64), ("slot", np.int64))
# One slot of the transposition table. `built` and `bases` are the two words of `position_key`.
ENTRY = record(("built", np.int64), ("bases", np.int64), ("stamp", np.int64))

_SPARE_BITS = 10  # Each word of a key has this many bits free above its set of cards.


@kernel
def position_key(position: Record, reserve: Array) -> tuple[int, int]:
    """Return two words that identify a position among all those that are reachable from one root.

    Every card lies on its target, at the start of a column, or on the card that it lay on at the root. So the
    set of built cards and the set of first cards describe the position, up to the order of its columns. The
    reserve is the only exception, so the key also holds the three cards that the reserve covers, or would
    cover if it were dealt now. `reserve` is the reserve at the root.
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
def _insert(table: Array, built: int, bases: int, stamp: int, lost_stamp: int) -> int:
    """Add a key to the table and return its slot. Return -1 if the key is already there."""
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
def copy_entries(old: Array, new: Array, stamp: int) -> None:
    """Copy the entries of one search into a larger table.

    Related searches cannot use this, because their frames refer to slots of the old table.
    """
    for slot in range(len(old)):
        entry = old[slot]
        if entry.stamp == stamp:
            _insert(new, entry.built, entry.bases, stamp, stamp)


@kernel
def start_related_search(search: Record, frames: Array, position: Record) -> None:
    """Start a search that keeps the positions that earlier related searches have proven lost.

    `position` must be reachable from the root that was last given to `start_search`. EARLY_DEAL must be off,
    because that rule can abandon a position in which dealing would win.
    """
    copy_record(frames[0].position, position)
    search.depth = search.positions = search.next_dive = 0
    search.stamp += 1
    search.entered = search.too_deep = False


@kernel
def start_search(search: Record, frames: Array, position: Record, pruning: int) -> None:
    """Start a new search from `position`, and forget all earlier searches."""
    start_related_search(search, frames, position)
    search.pruning, search.lost_stamp, search.lost = pruning, search.stamp, 0
    for slot in range(RESERVE):
        search.reserve[slot] = position.reserve[slot]


@kernel
def _mark_lost(search: Record, frames: Array, table: Array) -> None:
    """Record that the top frame, which has no moves left, is lost.

    Nothing is recorded if the move into the frame can be undone. The search skips positions that are still on
    the stack, so in that case it may have skipped a way to win.
    """
    depth = search.depth
    if depth == 0 or search.too_deep or frames[depth].slot < 0:
        return
    if not is_reversible(frames[depth - 1].position, action_at(frames, depth - 1)):
        table[frames[depth].slot].stamp = search.lost_stamp
        search.lost += 1


@kernel
def _choose_moves(position: Record, moves: Record, pruning: int, skip_deal: bool) -> None:
    """Fill `moves` with the moves that need searching, the most promising first."""
    links = local(LINKS)
    if pruning & DEADLOCK and find_deadlock(position, links, pruning):
        moves.total = 0
        return
    list_moves(position, moves)
    if pruning & SAFE_MOVES and keep_only_safe_move(position, links, moves):
        return
    if skip_deal:
        moves.total -= 1  # The deal is always listed last.
    order_moves(position, moves, links, bool(pruning & ORDER_MOVES))


@kernel
def _commutes_with_deal(position: Record, action: int) -> bool:
    """Return whether `action` and the deal give the same position in either order."""
    return bool(
        action != DEAL
        and position.undealt
        and not position.deal_when_stuck
        and min(wide(position.column_of[action // COLUMNS]), action % COLUMNS) >= RESERVE
    )


@shared
def run_search(search: Record, frames: Array, table: Array, limit: int) -> int:
    """Search until there is a verdict, or return PAUSED once `limit` positions have been visited.

    The length of the table must be a power of two that is greater than `limit`.
    """
    while search.depth >= 0:
        depth = search.depth
        frame = frames[depth]
        if not search.entered:
            if search.positions >= limit:
                return PAUSED
            search.entered = True
            frame.tried = frame.moves.total = 0
            built, bases = position_key(frame.position, search.reserve)
            frame.slot = _insert(table, built, bases, search.stamp, search.lost_stamp)
            if frame.slot >= 0:
                search.positions += 1
                if is_won(frame.position):
                    return WINNABLE
                skip_deal = False
                if depth and search.pruning & EARLY_DEAL:
                    skip_deal = _commutes_with_deal(frames[depth - 1].position, action_at(frames, depth - 1))
                _choose_moves(frame.position, frame.moves, search.pruning, skip_deal)
                if search.pruning & DIVES and frame.moves.total and search.positions >= search.next_dive:
                    search.next_dive = search.positions + _DIVE_INTERVAL + search.positions // _DIVE_INTERVAL
                    last = dive(frames, depth)
                    if last >= 0:
                        search.depth = last
                        return WINNABLE
        if frame.tried == frame.moves.total:
            if search.lost_stamp != search.stamp:
                _mark_lost(search, frames, table)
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
def action_at(frames: Array, depth: int) -> int:
    """Return the action that is being searched at `depth`. After a win, it belongs to the winning line."""
    return wide(frames[depth].moves.actions[frames[depth].tried - 1])


@kernel
def write_line(search: Record, frames: Array, line: Array) -> int:
    """Write the steps of the winning line that was just found to `line`, and return how many there are."""
    for depth in range(search.depth):
        line[depth] = to_step(frames[depth].position, action_at(frames, depth))
    return wide(search.depth)
