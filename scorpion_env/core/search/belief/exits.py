"""Finding a node's exits: a breadth-first walk over the *quiet* moves, which show no card.

It reads the view alone. Each position is visited once, which is all that loops need. An exit is left out
if an earlier one shows the same cards and a quiet move then reaches the same position, since a player who
takes the earlier one can still make that move, and knows more by then.
"""

import numpy as np

from scorpion_env.core.arrays import Array, Record
from scorpion_env.core.cards import ALL_CARDS, CARD_BITS, COLUMNS, DEAL, MAX_MOVES, RESERVE
from scorpion_env.core.compiler.intrinsics import copy_record, local, record, wide
from scorpion_env.core.compiler.jit import kernel, light, unrolled
from scorpion_env.core.deal import mix
from scorpion_env.core.moves import MOVES, list_moves, play
from scorpion_env.core.position import POSITION, end_card, hidden_count
from scorpion_env.core.search.belief.graph import NODE, NONE, Graph, has_room, new_exit, unpack
from scorpion_env.core.search.belief.safe import keep_only_safe_move
from scorpion_env.core.search.deadlock import LINKS, TEST_V1, find_deadlock

MOST_QUIET = 1 << 17  # positions in one walk
KNOWN_A_POSITION = 8  # entries of the walk's table, of which at most three quarters are used

QUIET = record(
    ("table", POSITION),
    ("first", np.int64),
    ("parent", np.int32),  # the place that it was reached from
    ("last", np.int16),  # and by which move
    ("deal_covered", np.bool_),
)
KNOWN = record(
    ("built", np.int64), ("bases", np.int64), ("stamp", np.int64), ("ends", np.int32), ("place", np.int32)
)


@kernel
def _look_up(known: Array, stamp: int, view: Record) -> int:
    """The slot of a position of this walk. If it is new, the slot holds its key, and lacks only the stamp.

    The key is exact: a card lies on its target, on the table or where it lay when the walk began.
    """
    bases = ends = 0
    for column in range(COLUMNS):
        bases |= 1 << wide(view.cards[column, 0])
    bases &= ALL_CARDS
    if view.undealt:
        for column in range(RESERVE):
            ends = ends << CARD_BITS | end_card(view, column)
    last = len(known) - 1
    slot = wide(mix(np.uint64(view.built) ^ mix(np.uint64(bases + ends))) >> np.uint64(1)) & last
    while known[slot].stamp == stamp:
        if known[slot].built == view.built and known[slot].bases == bases and known[slot].ends == ends:
            return slot
        slot = (slot + 1) & last
    entry = known[slot]
    entry.built, entry.bases, entry.ends = view.built, bases, ends
    return slot


@kernel
def _cover(known: Array, stamp: int, shown: Record, room: int) -> int:
    """Note an exit's result, and what a quiet move makes of it. Return the room that is left."""
    moves, after, hidden = local(MOVES), local(POSITION), hidden_count(shown)
    list_moves(shown, moves)
    for index in range(-1, moves.total):
        if not room or (index >= 0 and moves.actions[index] == DEAL):
            break
        copy_record(after, shown)
        if index >= 0:
            play(after, wide(moves.actions[index]))
        if hidden_count(after) == hidden:
            entry = known[_look_up(known, stamp, after)]
            room -= wide(entry.stamp != stamp)
            entry.stamp = stamp
    return room


@unrolled
def add_exits(graph: Graph, node: Record, limit: int) -> None:
    """Walk over `limit` positions, a power of two, and add the exits of those that no earlier walk met."""
    state, queue, known = graph.state[0], graph.queue, graph.known[: KNOWN_A_POSITION * limit]
    moves, after, links = local(MOVES), local(POSITION), local(LINKS)
    state.stamp += 1
    stamp, before, room = state.stamp, state.exits, (KNOWN_A_POSITION * 3 // 4 - 1) * limit
    copy_record(queue[0].table, state.root)
    unpack(queue[0].table, node.table)
    queue[0].first, queue[0].deal_covered = NONE, False
    entry = known[_look_up(known, stamp, queue[0].table)]
    entry.stamp, entry.place = stamp, 0
    hidden, place, found, complete = hidden_count(queue[0].table), 0, 1, True
    while place < found:
        here, is_new = queue[place], place >= node.listed
        if is_new and not has_room(graph, 0, MAX_MOVES, 0):
            state.exits = before
            return
        view = here.table
        state.work += 1
        moves.total = 0
        if not find_deadlock(view, links, TEST_V1):
            list_moves(view, moves)
            keep_only_safe_move(view, links, moves)
        can_deal = moves.total > 0 and moves.actions[moves.total - 1] == DEAL
        for index in range(moves.total):
            action = wide(moves.actions[index])
            first = here.first if place else action
            if action == DEAL:
                if is_new and not here.deal_covered:
                    new_exit(graph, view, place, first, action, node.layouts)
                continue
            copy_record(after, view)
            play(after, action)
            entry = known[_look_up(known, stamp, after)]
            if hidden_count(after) < hidden:
                if is_new and entry.stamp != stamp:
                    new_exit(graph, view, place, first, action, node.layouts)
                room = _cover(known, stamp, after, room)
                continue
            if entry.stamp != stamp:
                if found == limit:
                    complete = False
                    continue
                entry.stamp, entry.place = stamp, found
                copy_record(queue[found].table, after)
                queue[found].first, queue[found].deal_covered = first, False
                queue[found].parent, queue[found].last = place, action
                found += 1
            if can_deal and min(wide(view.column_of[action // COLUMNS]), action % COLUMNS) >= RESERVE:
                queue[entry.place].deal_covered = True
        state.work += moves.total // 8  # in Wasp the moves cost more than the test
        place += 1
    for index in range(state.exits - 1, before - 1, -1):
        graph.exits[index].next, node.exits = node.exits, index
    node.listed, node.complete = found, complete


@light
def list_exits(graph: Graph, node: int, limit: int) -> bool:
    """Say whether there was room for them."""
    add_exits(graph, graph.nodes[node], limit)
    return bool(graph.state[0].full == 0)


@light
def walk_again(graph: Graph, node: int, limit: int) -> None:
    """Put a node's first `limit` positions back in the queue, at the same places, and add no exit."""
    walked = local(NODE)
    copy_record(walked, graph.nodes[node])
    walked.listed = MOST_QUIET
    add_exits(graph, walked, limit)
