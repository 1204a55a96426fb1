"""Nodes that stand for every layout of their view, so that the view alone is their key."""

from scorpion_env.core.arrays import Record
from scorpion_env.core.compiler.intrinsics import copy_record, count_bits, local, wide
from scorpion_env.core.compiler.jit import kernel
from scorpion_env.core.moves import play
from scorpion_env.core.position import POSITION, unseen_cards
from scorpion_env.core.search.belief.graph import (
    NONE,
    PACKED,
    SPLIT,
    Graph,
    column_order,
    file_node,
    has_room,
    hash_view,
    new_node,
    pack,
    same_view,
    unpack,
)
from scorpion_env.core.search.deadlock import is_deadlocked
from scorpion_env.core.search.depth_first import (
    NEWEST_PRUNING,
    PAUSED,
    UNWINNABLE,
    WINNABLE,
    run_search,
    start_search,
)
from scorpion_env.core.search.layouts import count_candidates, name_turned_card, nth_layout

MOST_SOLVED = 1 << 20  # positions that the solver gets for one game
_FIRST_SOLVED = 1 << 8


@kernel
def count_layouts(unseen: int) -> float:
    layouts = 1.0
    for count in range(2, unseen + 1):
        layouts *= count
    return layouts


@kernel
def node_of(graph: Graph, view: Record, order: int) -> int:
    """The view's node, which is added if it is new. There must be room."""
    packed = local(PACKED)
    pack(packed, view, order)
    code = hash_view(packed, 0)
    index = wide(graph.buckets[code & (len(graph.buckets) - 1)])
    graph.state[0].work += 1
    while index != NONE:
        if graph.nodes[index].hash == code and same_view(graph.nodes[index].table, packed):
            return index
        index = wide(graph.nodes[index].chain)
    unseen = count_bits(unseen_cards(view))
    index = new_node(graph, count_layouts(unseen), unseen)
    node = graph.nodes[index]
    copy_record(node.table, packed)
    file_node(graph, index, code)
    if is_deadlocked(view):
        node.upper, node.done = 0.0, True
    return index


@kernel
def split_by_cards(graph: Graph, way: Record) -> None:
    """Give an exit a child for everything that can turn up. One card may lift a suit and turn up another."""
    state, turns = graph.state[0], graph.queue  # a turn's `first` counts the cards tried
    copy_record(turns[0].table, state.root)
    unpack(turns[0].table, way.table)
    play(turns[0].table, wide(way.last))
    turns[0].first = 0
    start, depth = state.pool, 0
    while depth >= 0:
        turn = turns[depth]
        candidates = count_candidates(turn.table)
        if not candidates:
            if not has_room(graph, 1, 0, 1):
                state.pool = start
                return
            graph.pool[state.pool] = node_of(graph, turn.table, column_order(turn.table, False))
            state.pool += 1
        if turn.first == candidates:
            depth -= 1
            continue
        depth += 1
        copy_record(turns[depth].table, turn.table)
        name_turned_card(turns[depth].table, wide(turn.first))
        turns[depth].first = 0
        turn.first += 1
    way.start, way.count, way.stage = start, state.pool - start, SPLIT


@kernel
def solve_last_layout(graph: Graph, node: Record) -> None:
    """With one layout left there is nothing to guess. Each call gives the solver more than the last."""
    state, search, view, game = graph.state[0], graph.search[0], local(POSITION), local(POSITION)
    copy_record(view, state.root)
    unpack(view, node.table)
    nth_layout(game, view, 0)
    node.listed = limit = max(_FIRST_SOLVED, 8 * wide(node.listed))
    start_search(search, graph.frames, game, NEWEST_PRUNING)
    verdict = run_search(search, graph.frames, graph.table[: 2 * limit], limit)
    state.work += search.positions
    if verdict == WINNABLE:
        node.lower = 1.0
    elif verdict == UNWINNABLE:
        node.upper = 0.0
    node.done = verdict != PAUSED or limit >= MOST_SOLVED
