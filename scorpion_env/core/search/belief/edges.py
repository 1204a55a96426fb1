"""Finding a node's edges, by a breadth-first *walk* over the moves that reveal no card.

Each move that does reveal a card ends a line, and becomes an edge. The walk reads only the view. It visits
each position once, so cycles of shifts, or of Wasp's moves into empty columns, need no special handling.

The walk leaves out these lines, none of which can be better than all the lines that it keeps:

- A line through a position that the deadlock test proves lost.
- A line that passes over a safe move. See `safe_moves`.
- A line that reveals the same cards as an earlier line, if one more move after the earlier line reaches the
  same position. A player who takes the earlier line can still make that move, and knows more by then.
"""

import numpy as np

from scorpion_env.core.arrays import Array, Record
from scorpion_env.core.cards import ALL_CARDS, CARD_BITS, COLUMNS, DEAL, MAX_MOVES, RESERVE
from scorpion_env.core.compiler.intrinsics import copy_record, local, record, wide
from scorpion_env.core.compiler.jit import kernel, light, unrolled
from scorpion_env.core.deal import mix
from scorpion_env.core.moves import MOVES, list_moves, play
from scorpion_env.core.position import POSITION, end_card, hidden_count
from scorpion_env.core.search.belief.graph import NODE, NONE, Graph, has_room, new_edge, unpack
from scorpion_env.core.search.deadlock import LINKS, TEST_V1, find_deadlock
from scorpion_env.core.search.safe_moves import keep_only_safe_move

MAX_WALK = 1 << 17  # One walk visits at most this many positions.
SLOTS_PER_POSITION = 8  # The walk's hash table has this many slots per position, and fills at most 3/4.

QUEUE_ITEM = record(
    ("position", POSITION),
    ("first_action", np.int64),  # the first move on the path from the node to this position
    ("parent", np.int32),  # the index in the queue of the previous position on that path
    ("last_action", np.int16),  # the last move on that path
    ("skip_deal", np.bool_),  # whether dealing here is dominated by dealing one move earlier
    ("tried", np.uint8),  # used only by `split_by_cards`, which borrows the queue as its stack
)
# A slot of the walk's hash table: a position's key, the walk's stamp, and the position's index in the queue.
VISITED = record(
    ("built", np.int64), ("bases", np.int64), ("stamp", np.int64), ("ends", np.int32), ("place", np.int32)
)


@kernel
def _look_up(visited: Array, stamp: int, view: Record) -> int:
    """Return the slot of `view` in the walk's hash table.

    For a new position, the key is written to a free slot, which the caller claims by setting its stamp.
    The key is exact, for the same reason as the solver's `position_key`.
    """
    bases = ends = 0
    for column in range(COLUMNS):
        bases |= 1 << wide(view.cards[column, 0])
    bases &= ALL_CARDS
    if view.undealt:
        for column in range(RESERVE):
            ends = ends << CARD_BITS | end_card(view, column)
    last = len(visited) - 1
    slot = wide(mix(np.uint64(view.built) ^ mix(np.uint64(bases + ends))) >> np.uint64(1)) & last
    while visited[slot].stamp == stamp:
        if visited[slot].built == view.built and visited[slot].bases == bases and visited[slot].ends == ends:
            return slot
        slot = (slot + 1) & last
    entry = visited[slot]
    entry.built, entry.bases, entry.ends = view.built, bases, ends
    return slot


@kernel
def _mark_dominated(visited: Array, stamp: int, revealed: Record, room: int) -> int:
    """Mark as visited the position after a reveal, and the positions one non-revealing move later.

    A later line that ends in one of them is dominated. At most `room` slots are used. Return the room left.
    """
    moves, after, hidden = local(MOVES), local(POSITION), hidden_count(revealed)
    list_moves(revealed, moves)
    for index in range(-1, moves.total):
        if not room or (index >= 0 and moves.actions[index] == DEAL):
            break
        copy_record(after, revealed)
        if index >= 0:
            play(after, wide(moves.actions[index]))
        if hidden_count(after) == hidden:
            entry = visited[_look_up(visited, stamp, after)]
            room -= wide(entry.stamp != stamp)
            entry.stamp = stamp
    return room


@unrolled
def add_edges(graph: Graph, node: Record, limit: int) -> None:
    """Walk over up to `limit` positions, a power of two, and add the edges that no earlier walk found.

    `node.complete` is set to whether the walk reached every position.
    """
    state, queue, visited = graph.state[0], graph.queue, graph.visited[: SLOTS_PER_POSITION * limit]
    moves, after, links = local(MOVES), local(POSITION), local(LINKS)
    state.stamp += 1
    stamp, before, room = state.stamp, state.edges, (SLOTS_PER_POSITION * 3 // 4 - 1) * limit
    copy_record(queue[0].position, state.root)
    unpack(queue[0].position, node.packed)
    queue[0].first_action, queue[0].skip_deal = NONE, False
    entry = visited[_look_up(visited, stamp, queue[0].position)]
    entry.stamp, entry.place = stamp, 0
    hidden, place, found, complete = hidden_count(queue[0].position), 0, 1, True
    while place < found:
        # An earlier, shorter walk has already added the edges of the first `node.searched` positions.
        here, is_new = queue[place], place >= node.searched
        if is_new and not has_room(graph, 0, MAX_MOVES, 0):
            state.edges = before
            return
        view = here.position
        state.work += 1
        moves.total = 0
        if not find_deadlock(view, links, TEST_V1):
            list_moves(view, moves)
            keep_only_safe_move(view, links, moves)
        can_deal = moves.total > 0 and moves.actions[moves.total - 1] == DEAL
        for index in range(moves.total):
            action = wide(moves.actions[index])
            first = here.first_action if place else action
            if action == DEAL:
                if is_new and not here.skip_deal:
                    new_edge(graph, view, place, first, action, node.layouts)
                continue
            copy_record(after, view)
            play(after, action)
            entry = visited[_look_up(visited, stamp, after)]
            if hidden_count(after) < hidden:
                if is_new and entry.stamp != stamp:
                    new_edge(graph, view, place, first, action, node.layouts)
                room = _mark_dominated(visited, stamp, after, room)
                continue
            if entry.stamp != stamp:
                if found == limit:
                    complete = False
                    continue
                entry.stamp, entry.place = stamp, found
                copy_record(queue[found].position, after)
                queue[found].first_action, queue[found].skip_deal = first, False
                queue[found].parent, queue[found].last_action = place, action
                found += 1
            # A move within columns 4-7 commutes with the deal, and dealing first shows the reserve sooner.
            if can_deal and min(wide(view.column_of[action // COLUMNS]), action % COLUMNS) >= RESERVE:
                queue[entry.place].skip_deal = True
        state.work += moves.total // 8  # In Wasp, playing the moves costs more than the deadlock test.
        place += 1
    for index in range(state.edges - 1, before - 1, -1):
        graph.edges[index].next, node.edges = node.edges, index
    node.searched, node.complete = found, complete


@light
def list_edges(graph: Graph, node: int, limit: int) -> bool:
    """Call `add_edges` from Python, and return whether the graph had room for the edges."""
    add_edges(graph, graph.nodes[node], limit)
    return bool(graph.state[0].full == 0)


@light
def repeat_walk(graph: Graph, node: int, limit: int) -> None:
    """Put a node's first `limit` positions back in the queue, at the same indices, without adding edges."""
    walked = local(NODE)
    copy_record(walked, graph.nodes[node])
    walked.searched = MAX_WALK  # No position counts as new, so no edge is added.
    add_edges(graph, walked, limit)
