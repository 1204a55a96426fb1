"""Narrowing a node's bounds: always search the exit that may win most, until it no longer does.

The bounds are true at every moment, so the search can stop anywhere. What is searched next changes the
work, never the truth of the bounds.
"""

import numpy as np

from scorpion_env.core.arrays import Array, Record
from scorpion_env.core.cards import DECK
from scorpion_env.core.compiler.intrinsics import record, wide
from scorpion_env.core.compiler.jit import kernel, light, unrolled
from scorpion_env.core.search.belief.every_layout import (
    node_of,
    solve_last_layout,
    split_by_cards,
)
from scorpion_env.core.search.belief.exits import MOST_QUIET, add_exits
from scorpion_env.core.search.belief.graph import (
    AS_THEY_LIE,
    NONE,
    SPLIT,
    Graph,
    has_room,
    new_exit,
    new_node,
)
from scorpion_env.core.search.belief.sample import judge_layouts, node_of_sample

LONGEST_PATH = DECK + 2
VISIT = record(
    ("node", np.int64),
    ("floor", np.float64),  # go back once the node's upper bound is down to this
    ("began", np.int64),
    ("until", np.int64),  # or once the work is up to this
)
FOR_EVER = 1 << 62

_FIRST_WALK = 4  # positions; a power of two
_FIRST_TURN = 50  # positions per layout, when children take turns; each turn is as long as all before it
# How far an exit may fall behind another, as a share of the layouts, before the search changes over.
_PATIENCE, _SAMPLE_PATIENCE = 0.25, 0.005


@kernel
def add_root(graph: Graph) -> int:
    """The first node, for the view or for its sample; or NONE if there is no room."""
    state = graph.state[0]
    if not has_room(graph, 1, 0, state.kept):
        return NONE
    state.watched = node_of_sample(graph) if state.sampled else node_of(graph, state.root, AS_THEY_LIE)
    state.best = NONE
    return wide(state.watched)


@kernel
def add_move(graph: Graph, view: Array, action: int) -> int:
    """A node for the first one's layouts, with one move as its only exit; or NONE if there is no room.

    The view is the first node's, or one that it leads to without a reveal.
    """
    if not has_room(graph, 1, 1, 0):
        return NONE
    root = graph.nodes[graph.state[0].watched]
    index = new_node(graph, root.layouts, wide(root.unseen))
    node = graph.nodes[index]
    node.exits = new_exit(graph, view[0], 0, action, action, root.layouts)
    node.members, node.upper, node.complete = root.members, root.upper, True
    return index


@kernel
def _add_up(graph: Graph, way: Record) -> int:
    """Take a split exit's bounds from its children. Return the one to search next, or NONE."""
    lower, upper = float(way.alone), float(way.alone + way.undecided)
    chosen, least = NONE, np.inf
    for place in range(way.start, way.start + way.count):
        child = graph.nodes[graph.pool[place]]
        lower += child.lower
        upper += child.upper
        if not child.done:
            # A sample's nearest losses are the cheapest to prove, so its children take turns.
            effort = child.spent / child.layouts if graph.state[0].sampled else 0.0
            if effort < least:
                chosen, least = wide(graph.pool[place]), effort
    way.lower, way.upper, way.done = lower, min(upper, way.upper), chosen == NONE
    return chosen


@kernel
def _choose_exit(graph: Graph, node: Record, is_watched: bool) -> tuple[int, float]:
    """Take a node's bounds from its exits. Return the exit to search, or NONE if more must be found first,
    and the upper bound at which another would be due.
    """
    exits, state = graph.exits, graph.state[0]
    if node.current != NONE and exits[node.current].stage == SPLIT:
        way = exits[node.current]
        _add_up(graph, way)
        if is_watched:
            if way.lower > node.lower or node.lower == 0:
                state.best = node.current
            state.reached[way.first] = max(state.reached[way.first], way.lower)
        node.lower = max(node.lower, way.lower)
    best, most, rival, upper = NONE, -1.0, -1.0, node.lower
    before, index = NONE, wide(node.exits)
    while index != NONE:
        way = exits[index]
        if way.upper > node.lower:
            before, upper = index, max(upper, way.upper)
            if not way.done and way.upper > most:
                best, most, rival = index, way.upper, most
            elif not way.done:
                rival = max(rival, way.upper)
        elif before == NONE:
            node.exits = way.next
        else:
            exits[before].next = way.next
        index = wide(way.next)
    if node.complete:
        node.upper = min(upper, node.upper)
    elif node.listed < MOST_QUIET:  # an exit that is yet to be found may win everything
        best, most, rival = (best, most, node.upper) if most >= node.upper else (NONE, node.upper, most)
    node.done = node.lower >= node.upper or most < 0
    patience = max(1.0, (_SAMPLE_PATIENCE if state.sampled else _PATIENCE) * node.layouts)
    if node.current != NONE and node.current != best:
        way = exits[node.current]
        if not way.done and way.upper > max(most - patience, node.lower):
            best, rival = wide(node.current), most
    return best, max(rival - patience, node.lower)


@kernel
def _enter(graph: Graph, node: int, floor: float, until: int) -> None:
    state = graph.state[0]
    state.depth += 1
    visit = graph.path[state.depth]
    visit.node, visit.floor, visit.began, visit.until = node, floor, state.work, until


@light
def begin(graph: Graph, node: int, floor: float) -> None:
    """Have `go_on` search a node until it is done, or its upper bound is down to `floor`."""
    graph.state[0].depth = -1
    _enter(graph, node, floor, FOR_EVER)


@unrolled
def go_on(graph: Graph, limit: int, last_limit: int) -> bool:
    """Search until the work reaches `limit`, or an array is full. Say whether the search has ended.

    At `last_limit` it ends, with all that it has learnt carried back to its first node.
    """
    state = graph.state[0]
    while state.depth >= 0 and not state.full and (state.work < limit or state.work >= last_limit):
        visit = graph.path[state.depth]
        node = graph.nodes[visit.node]
        is_last_layout = node.unseen <= 1 and not node.complete and not state.sampled
        chosen, floor = NONE, 0.0
        if not node.done and not is_last_layout:
            chosen, floor = _choose_exit(graph, node, visit.node == state.watched)
        if node.done or node.upper <= visit.floor or state.work >= min(visit.until, last_limit):
            node.spent += state.work - visit.began
            state.depth -= 1
        elif is_last_layout:
            solve_last_layout(graph, node)
        elif chosen == NONE:
            add_exits(graph, node, min(max(_FIRST_WALK, 4 * wide(node.listed)), MOST_QUIET))
        else:
            node.current = chosen
            _search_exit(graph, visit, node, graph.exits[chosen], floor)
    return bool(state.depth < 0)


@kernel
def _search_exit(graph: Graph, visit: Record, node: Record, way: Record, floor: float) -> None:
    state = graph.state[0]
    if way.upper > visit.floor:  # if not, what holds the node up is an exit that cannot be narrowed
        floor = max(floor, visit.floor)
    if way.stage != SPLIT:
        if state.sampled:
            judge_layouts(graph, node, way, floor)
        else:
            split_by_cards(graph, way)
        return
    index = _add_up(graph, way)
    if index != NONE and way.upper > floor:
        child, until = graph.nodes[index], visit.until
        if state.sampled:
            until = min(until, state.work + _FIRST_TURN * wide(child.layouts) + child.spent)
        _enter(graph, index, child.upper - (way.upper - floor), until)
