"""The mode in which a node stands for every layout of its view, so the view alone identifies the node."""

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
    add_to_bucket,
    column_order,
    find_node,
    has_room,
    hash_view,
    new_node,
    pack,
    unpack,
)
from scorpion_env.core.search.deadlock import is_deadlocked
from scorpion_env.core.search.depth_first import (
    DEFAULT_PRUNING,
    PAUSED,
    UNWINNABLE,
    WINNABLE,
    run_search,
    start_search,
)
from scorpion_env.core.search.layouts import count_candidates, name_turned_card, nth_layout

MAX_SOLVER_LIMIT = 1 << 20  # The solver searches at most this many positions for one layout.
_FIRST_SOLVER_LIMIT = 1 << 8


@kernel
def _count_layouts(unseen: int) -> float:
    layouts = 1.0
    for count in range(2, unseen + 1):
        layouts *= count
    return layouts


@kernel
def find_or_add_node(graph: Graph, view: Record, order: int) -> int:
    """Return the node of `view`, and add it if it is new. The graph must have room for one node."""
    packed = local(PACKED)
    pack(packed, view, order)
    code = hash_view(packed, 0)
    index = find_node(graph, packed, code)
    graph.state[0].work += 1
    if index != NONE:
        return index
    unseen = count_bits(unseen_cards(view))
    index = new_node(graph, _count_layouts(unseen), unseen)
    node = graph.nodes[index]
    copy_record(node.packed, packed)
    add_to_bucket(graph, index, code)
    if is_deadlocked(view):
        node.upper, node.done = 0.0, True
    return index


@kernel
def split_by_cards(graph: Graph, edge: Record) -> None:
    """Give an edge one child for each possible outcome of its reveal.

    The deal reveals three cards, and any revealed card may lift a suit and so reveal another. The outcomes
    are therefore enumerated depth first, one card at a time.
    """
    state, stack = graph.state[0], graph.queue
    copy_record(stack[0].position, state.root)
    unpack(stack[0].position, edge.packed)
    play(stack[0].position, wide(edge.last_action))
    stack[0].tried = 0
    start, depth = state.pool, 0
    while depth >= 0:
        top = stack[depth]
        candidates = count_candidates(top.position)
        if not candidates:
            if not has_room(graph, 1, 0, 1):
                state.pool = start
                return
            graph.pool[state.pool] = find_or_add_node(graph, top.position, column_order(top.position, False))
            state.pool += 1
        if top.tried == candidates:
            depth -= 1
            continue
        depth += 1
        copy_record(stack[depth].position, top.position)
        name_turned_card(stack[depth].position, wide(top.tried))
        stack[depth].tried = 0
        top.tried += 1
    edge.start, edge.count, edge.stage = start, state.pool - start, SPLIT


@kernel
def solve_last_layout(graph: Graph, node: Record) -> None:
    """Run the solver on a node that has one layout. Each call allows eight times as many positions."""
    state, search, view, game = graph.state[0], graph.search[0], local(POSITION), local(POSITION)
    copy_record(view, state.root)
    unpack(view, node.packed)
    nth_layout(game, view, 0)
    node.searched = limit = max(_FIRST_SOLVER_LIMIT, 8 * wide(node.searched))
    start_search(search, graph.frames, game, DEFAULT_PRUNING)
    verdict = run_search(search, graph.frames, graph.table[: 2 * limit], limit)
    state.work += search.positions
    if verdict == WINNABLE:
        node.lower = 1.0
    elif verdict == UNWINNABLE:
        node.upper = 0.0
    node.done = verdict != PAUSED or limit >= MAX_SOLVER_LIMIT
