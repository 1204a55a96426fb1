"""Best-first search: expand the edge with the highest upper bound until another edge overtakes it.

As in recursive best-first search, each node on the path is given a *floor*. When the node's upper bound has
fallen to its floor, an ancestor has a more promising edge, so the search returns to the parent. These choices
affect only the amount of work. The bounds are correct in any order of search.
"""

import numpy as np

from scorpion_env.core.arrays import Array, Record
from scorpion_env.core.cards import DECK
from scorpion_env.core.compiler.intrinsics import record, wide
from scorpion_env.core.compiler.jit import kernel, light, unrolled
from scorpion_env.core.search.belief.edges import MAX_WALK, add_edges
from scorpion_env.core.search.belief.every_layout import (
    find_or_add_node,
    solve_last_layout,
    split_by_cards,
)
from scorpion_env.core.search.belief.graph import (
    NONE,
    SPLIT,
    UNCHANGED_ORDER,
    Graph,
    has_room,
    new_edge,
    new_node,
)
from scorpion_env.core.search.belief.sample import add_sample_root, screen_and_split

MAX_PATH = DECK + 2  # Every edge reveals a card, which limits the length of a path.

# One node on the path that is being searched.
VISIT = record(
    ("node", np.int64),
    ("floor", np.float64),  # the visit ends when the node's upper bound has fallen to this
    ("began", np.int64),  # the value of `state.work` when the visit began
    ("until", np.int64),  # the visit also ends when `state.work` has reached this
)
NO_LIMIT = 1 << 62

_FIRST_WALK = 4  # A node's first walk visits this many positions, a power of two.
# In a sample, an edge's children take turns. A turn lasts this many positions per layout, plus the length of
# all of that child's earlier turns.
_FIRST_TURN = 50
# The search switches edges only when another edge leads by this share of the layouts, which avoids thrashing.
_PATIENCE, _SAMPLE_PATIENCE, _LAZY_PATIENCE = 0.25, 0.005, 0.03


@kernel
def add_root(graph: Graph) -> int:
    """Add the root node, for the view or its sample. Return its index, or NONE if there is no room."""
    state = graph.state[0]
    if not has_room(graph, 1, 0, state.kept):
        return NONE
    state.root_node = (
        add_sample_root(graph) if state.sampled else find_or_add_node(graph, state.root, UNCHANGED_ORDER)
    )
    state.best_edge = NONE
    return wide(state.root_node)


@kernel
def add_move(graph: Graph, parent: int, view: Array, action: int) -> int:
    """Add a node whose only edge plays `action` in `view`, in order to find the value of that move.

    The node has the layouts of the node `parent`, so `view` must be reachable from there without a reveal.
    Return the node's index, or NONE if there is no room.
    """
    if not has_room(graph, 1, 1, 0):
        return NONE
    source = graph.nodes[parent]
    index = new_node(graph, source.layouts, wide(source.unseen))
    node = graph.nodes[index]
    node.edges = new_edge(graph, view[0], 0, action, action, source.layouts)
    node.members, node.upper, node.complete = source.members, source.upper, True
    return index


@kernel
def _sum_children(graph: Graph, edge: Record) -> int:
    """Update a split edge's bounds from its children, and return the child to search next, or NONE."""
    lower, upper = float(edge.solved), float(edge.solved + edge.undecided)
    chosen, least = NONE, np.inf
    for place in range(edge.start, edge.start + edge.count):
        child = graph.nodes[graph.pool[place]]
        lower += child.lower
        upper += child.upper
        if not child.done:
            # Shallow losses are the cheapest to prove, so the children of a sample take turns.
            effort = child.spent / child.layouts if graph.state[0].sampled else 0.0
            if effort < least:
                chosen, least = wide(graph.pool[place]), effort
    edge.lower, edge.upper, edge.done = lower, min(upper, edge.upper), chosen == NONE
    return chosen


@kernel
def _choose_edge(graph: Graph, node: Record, is_root: bool) -> tuple[int, float]:
    """Update a node's bounds from its edges, and return the edge to search next and that edge's floor.

    The edge is NONE if the node should look for more edges first.
    """
    edges, state = graph.edges, graph.state[0]
    if node.current != NONE and edges[node.current].stage == SPLIT:
        edge = edges[node.current]
        _sum_children(graph, edge)
        if is_root:
            if edge.lower > node.lower or node.lower == 0:
                state.best_edge = node.current
            state.move_lower[edge.first_action] = max(state.move_lower[edge.first_action], edge.lower)
        node.lower = max(node.lower, edge.lower)
    # Find the two highest upper bounds, and unlink the edges that cannot beat the node's lower bound.
    best, highest, runner_up, upper = NONE, -1.0, -1.0, node.lower
    previous, index = NONE, wide(node.edges)
    while index != NONE:
        edge = edges[index]
        if edge.upper > node.lower:
            previous, upper = index, max(upper, edge.upper)
            if not edge.done and edge.upper > highest:
                best, highest, runner_up = index, edge.upper, highest
            elif not edge.done:
                runner_up = max(runner_up, edge.upper)
        elif previous == NONE:
            node.edges = edge.next
        else:
            edges[previous].next = edge.next
        index = wide(edge.next)
    if node.complete:
        node.upper = min(upper, node.upper)
    elif node.searched < MAX_WALK:
        # The edges that have not been found yet compete as one edge with the node's own upper bound.
        if highest >= node.upper:
            runner_up = node.upper
        else:
            best, highest, runner_up = NONE, node.upper, highest
    node.done = node.lower >= node.upper or highest < 0
    share = _SAMPLE_PATIENCE if state.sampled else _PATIENCE
    patience = max(1.0, (_LAZY_PATIENCE if state.lazy else share) * node.layouts)
    if node.current != NONE and node.current != best:
        edge = edges[node.current]
        if not edge.done and edge.upper > max(highest - patience, node.lower):
            best, runner_up = wide(node.current), highest
    return best, max(runner_up - patience, node.lower)


@kernel
def _enter(graph: Graph, node: int, floor: float, until: int) -> None:
    """Push a node onto the path."""
    state = graph.state[0]
    state.depth += 1
    visit = graph.path[state.depth]
    visit.node, visit.floor, visit.began, visit.until = node, floor, state.work, until


@light
def start(graph: Graph, node: int, floor: float) -> None:
    """Prepare `resume` to search a node until it is done or its upper bound has fallen to `floor`."""
    graph.state[0].depth = -1
    _enter(graph, node, floor, NO_LIMIT)


@unrolled
def resume(graph: Graph, limit: int, last_limit: int) -> bool:
    """Search until the work reaches `limit` or an array is full, and return whether the search has ended.

    When the work reaches `last_limit`, the search unwinds its path, updates the bounds along it, and ends.
    """
    state = graph.state[0]
    while state.depth >= 0 and not state.full and (state.work < limit or state.work >= last_limit):
        visit = graph.path[state.depth]
        node = graph.nodes[visit.node]
        is_last_layout = node.unseen <= 1 and not node.complete and not state.sampled
        chosen, floor = NONE, 0.0
        if not node.done and not is_last_layout:
            chosen, floor = _choose_edge(graph, node, visit.node == state.root_node)
        if node.done or node.upper <= visit.floor or state.work >= min(visit.until, last_limit):
            node.spent += state.work - visit.began
            state.depth -= 1
        elif is_last_layout:
            solve_last_layout(graph, node)
        elif chosen == NONE:
            add_edges(graph, node, min(max(_FIRST_WALK, 4 * wide(node.searched)), MAX_WALK))
        else:
            node.current = chosen
            _search_edge(graph, visit, node, graph.edges[chosen], floor)
    return bool(state.depth < 0)


@kernel
def _search_edge(graph: Graph, visit: Record, node: Record, edge: Record, floor: float) -> None:
    """Take one step on an edge: work towards splitting it, or descend into one of its children."""
    state = graph.state[0]
    # If this edge is already below the visit's floor, a finished edge keeps the node above that floor.
    if edge.upper > visit.floor:
        floor = max(floor, visit.floor)
    if edge.stage != SPLIT:
        if state.sampled:
            screen_and_split(graph, node, edge, floor)
        else:
            split_by_cards(graph, edge)
        return
    index = _sum_children(graph, edge)
    if index != NONE and edge.upper > floor:
        child, until = graph.nodes[index], visit.until
        if state.sampled:
            until = min(until, state.work + _FIRST_TURN * wide(child.layouts) + child.spent)
        # The edge reaches its floor once this child's upper bound has fallen by the difference.
        _enter(graph, index, child.upper - (edge.upper - floor), until)
