"""The records and arrays that store the belief graph.

Records refer to each other by index, and NONE means no record. The *pool* is one array of integers that holds
all the lists of variable length.

The bounds are numbers of layouts. They are stored as floats, which cannot overflow and which count exactly
for up to 18 unseen cards.
"""

from typing import NamedTuple

import numpy as np

from scorpion_env.core.arrays import Array, Record
from scorpion_env.core.cards import ACTIONS, CARD_BITS, COLUMNS, DECK, FACE_DOWN, NO_CARD, RESERVE, SUITS
from scorpion_env.core.compiler.intrinsics import fill_bytes, record, wide
from scorpion_env.core.compiler.jit import kernel
from scorpion_env.core.deal import mix
from scorpion_env.core.position import POSITION, end_card, index_cards

NONE = -1

# A view is packed as a string of 6-bit symbols, ten to a word: each column's cards followed by NO_CARD. The
# last symbol holds the lifted suits and whether the reserve is undealt.
_WORDS = 6
_WORD_BITS = 10 * CARD_BITS
_FLAGS_SHIFT = _WORD_BITS - CARD_BITS
_SYMBOL = (1 << CARD_BITS) - 1
PACKED = record(("words", np.int64, _WORDS))

# An order of the columns is one integer, with three bits for the column at each place.
_PLACE_BITS = 3
UNCHANGED_ORDER = sum(column << _PLACE_BITS * column for column in range(COLUMNS))

NODE = record(
    ("packed", PACKED),  # the view; Numba would mistake a field named `view` for NumPy's method
    ("layouts", np.float64),  # the number of layouts that the node stands for
    ("lower", np.float64),
    ("upper", np.float64),
    ("spent", np.int64),  # the work that has been spent on this node and its descendants
    ("hash", np.int32),
    ("next", np.int32),  # the next node in the same bucket of the hash table
    ("edges", np.int32),  # the head of a linked list of the edges that may still beat `lower`
    ("current", np.int32),  # the edge that was searched most recently
    ("members", np.int32),  # in a sample, where the list of the node's layouts starts in the pool
    ("searched", np.int32),  # the size of the last walk for edges, or the limit of the last solver call
    ("unseen", np.uint8),  # the number of unseen cards
    ("complete", np.bool_),  # whether all of the node's edges have been found
    ("done", np.bool_),  # whether further search cannot tighten the bounds
)

# The stages of an edge. Only the edges of a sample pass through the middle two.
FRESH = 0  # Nothing is known yet.
SCREENING = 1  # The deadlock test is being run on each layout.
SOLVING = 2  # The solver is being run on each remaining layout.
SPLIT = 3  # The children exist.

EDGE = record(
    ("packed", PACKED),  # the view before the line's last move
    ("lower", np.float64),
    ("upper", np.float64),
    ("next", np.int32),  # the next edge of the same node
    ("start", np.int32),  # where the children start in the pool; before SPLIT, where the verdicts start
    ("count", np.int32),  # the number of children; before SPLIT, the number of layouts done in this stage
    ("solved", np.int32),  # in a sample, the winnable layouts that the reveal identifies, which need no child
    ("undecided", np.int32),  # in a sample, the identified layouts that the solver could not decide
    ("place", np.int32),  # the index of `packed` in the queue of the walk that found this edge
    ("first_action", np.int16),
    ("last_action", np.int16),
    ("stage", np.uint8),
    ("done", np.bool_),  # whether further search cannot tighten the bounds
)

# The values of `STATE.full`, which name the array that has run out of room.
NODES = 1
EDGES = 2
POOL = 3

STATE = record(
    ("root", POSITION),  # the view that the search starts from
    ("work", np.int64),  # about the number of positions examined, which is what `max_positions` limits
    ("nodes", np.int64),  # the number of entries in use in `Graph.nodes`
    ("edges", np.int64),  # the same for `Graph.edges`
    ("pool", np.int64),  # the same for `Graph.pool`
    ("full", np.int64),  # the array that must grow before the search can continue, or 0
    ("depth", np.int64),  # the index of the last entry of `Graph.path`
    ("stamp", np.int64),  # marks the current walk's entries in `Graph.visited`
    ("root_node", np.int64),
    ("move_lower", np.float64, ACTIONS),  # a lower bound on the root's value after each action
    ("best_edge", np.int64),  # the edge that gives the root's lower bound; while that is 0, the latest edge
    ("sampled", np.bool_),  # whether nodes hold a sample, rather than standing for every layout
    ("has_every_layout", np.bool_),  # whether the sample holds each winnable layout exactly once
    ("lazy", np.bool_),  # whether the solver waits until the reveals have identified a layout; see `sample`
    ("kept", np.int64),  # the number of layouts in the sample
    ("undecided", np.int64),  # the number of drawn layouts that the solver could not decide
    ("solver_limit", np.int64),  # the solver's limit for one sampled layout, which is a power of two
    ("slots", np.int64, COLUMNS + 1),  # where each column, and then the reserve, starts in a layout's row
)


class Graph(NamedTuple):
    """All the memory of one search."""

    state: Array  # one STATE
    nodes: Array  # NODE
    buckets: Array  # int32: a hash table of nodes, holding the first node of each bucket
    edges: Array  # EDGE
    pool: Array  # int32: lists of children, of layouts and of verdicts
    path: Array  # best_first.VISIT: the nodes from the root down to the one that is being searched
    queue: Array  # edges.QUEUE_ITEM: the positions of the current walk
    visited: Array  # edges.VISITED: a hash table of those positions
    search: Array  # `search`, `frames` and `table` are the solver's memory
    frames: Array
    table: Array
    layouts: Array  # uint8: the sample, with one row of hidden cards for each layout
    winning_lines: Array  # line_reuse.WINNING_LINE: the moves that last won each layout
    sorting: Array  # int64: scratch space, with one number for each layout


@kernel
def column_order(view: Record, sampled: bool) -> int:
    """Return a canonical order of the columns, so that equivalent views share one node.

    Interchangeable columns are sorted by their last card. Columns 1-3 keep their places until the reserve is
    dealt. In a sample, so do the columns with hidden cards, because a layout's row is arranged by column.
    """
    free = 0
    for column in range(wide(view.columns)):
        fixed = (view.undealt and column < RESERVE) or (sampled and view.hidden[column] > 0)
        free |= wide(not fixed) << column
    order, waiting = 0, free
    for place in range(wide(view.columns)):
        chosen = place
        if (free >> place) & 1:
            lowest = NO_CARD + 1
            for column in range(wide(view.columns)):
                if (waiting >> column) & 1 and end_card(view, column) < lowest:
                    chosen, lowest = column, end_card(view, column)
            waiting &= ~(1 << chosen)
        order |= chosen << _PLACE_BITS * place
    return order


@kernel
def pack(packed: Record, view: Record, order: int) -> None:
    """Write `view` to `packed`, with its columns in the given order."""
    for index in range(_WORDS):
        packed.words[index] = 0
    word = shift = index = 0
    for place in range(wide(view.columns)):
        column = (order >> _PLACE_BITS * place) & ((1 << _PLACE_BITS) - 1)
        height = wide(view.height[column])
        for row in range(height + 1):
            word |= (wide(view.cards[column, row]) if row < height else NO_CARD) << shift
            shift += CARD_BITS
            if shift == _WORD_BITS:
                packed.words[index] = word
                word, shift, index = 0, 0, index + 1
    packed.words[index] = word
    packed.words[_WORDS - 1] |= (wide(view.lifted) | wide(view.undealt) << SUITS) << _FLAGS_SHIFT


@kernel
def unpack(view: Record, packed: Record) -> None:
    """Write the packed cards to `view`, which must be a position under the same rules."""
    fill_bytes(view.cards, NO_CARD)
    shift = index = 0
    for column in range(wide(view.columns)):
        hidden = 0
        for row in range(DECK + 1):
            card = (packed.words[index] >> shift) & _SYMBOL
            shift += CARD_BITS
            if shift == _WORD_BITS:
                shift, index = 0, index + 1
            if card == NO_CARD:
                view.height[column], view.hidden[column] = row, hidden
                break
            view.cards[column, row] = card
            hidden += wide(card == FACE_DOWN)
    flags = packed.words[_WORDS - 1] >> _FLAGS_SHIFT
    view.lifted, view.undealt = flags & ((1 << SUITS) - 1), flags >> SUITS != 0
    for slot in range(RESERVE):
        view.reserve[slot] = FACE_DOWN if view.undealt else NO_CARD
    index_cards(view)


@kernel
def hash_view(packed: Record, salt: int) -> int:
    bits = np.uint64(salt)
    for index in range(_WORDS):
        bits = mix(bits ^ np.uint64(packed.words[index]))
    return wide(bits >> np.uint64(33))


@kernel
def same_view(one: Record, other: Record) -> bool:
    differences = 0
    for index in range(_WORDS):
        differences |= one.words[index] ^ other.words[index]
    return bool(differences == 0)


@kernel
def find_node(graph: Graph, packed: Record, code: int) -> int:
    """Return the node that has this view and this hash, or NONE."""
    index = wide(graph.buckets[code & (len(graph.buckets) - 1)])
    while index != NONE:
        if graph.nodes[index].hash == code and same_view(graph.nodes[index].packed, packed):
            break
        index = wide(graph.nodes[index].next)
    return index


@kernel
def has_room(graph: Graph, nodes: int, edges: int, pool: int) -> bool:
    """Return whether the arrays have room for this many more nodes, edges and pool entries.

    If not, set `state.full`. The caller must then return without a lasting change, because the same step is
    repeated after Python has enlarged the array.
    """
    state = graph.state[0]
    if state.nodes + nodes > len(graph.nodes):
        state.full = NODES
    elif state.edges + edges > len(graph.edges):
        state.full = EDGES
    elif state.pool + pool > len(graph.pool):
        state.full = POOL
    return bool(state.full == 0)


@kernel
def new_node(graph: Graph, layouts: float, unseen: int) -> int:
    """Add a node with trivial bounds and return its index. The caller sets its view and its bucket."""
    state = graph.state[0]
    node = graph.nodes[state.nodes]
    node.layouts, node.lower, node.upper, node.unseen = layouts, 0.0, layouts, unseen
    node.hash = node.next = node.edges = node.current = node.members = NONE
    node.spent = node.searched = 0
    node.complete = node.done = False
    state.nodes += 1
    return wide(state.nodes - 1)


@kernel
def add_to_bucket(graph: Graph, index: int, code: int) -> None:
    """Insert a node into the hash table under the hash `code`."""
    bucket = code & (len(graph.buckets) - 1)
    graph.nodes[index].hash, graph.nodes[index].next = code, graph.buckets[bucket]
    graph.buckets[bucket] = index


@kernel
def rehash_nodes(graph: Graph) -> None:
    """Insert the nodes into a new, empty hash table."""
    for index in range(graph.state[0].nodes):
        if graph.nodes[index].hash != NONE:
            add_to_bucket(graph, index, wide(graph.nodes[index].hash))


@kernel
def new_edge(graph: Graph, view: Record, place: int, first: int, last: int, layouts: float) -> int:
    """Add an edge whose `last` action is played in `view`, and return its index. The caller links it."""
    state = graph.state[0]
    edge = graph.edges[state.edges]
    pack(edge.packed, view, UNCHANGED_ORDER)
    edge.lower, edge.upper, edge.first_action, edge.last_action, edge.next = 0.0, layouts, first, last, NONE
    edge.start = edge.count = edge.solved = edge.undecided = 0
    edge.place, edge.stage, edge.done = place, FRESH, False
    state.edges += 1
    return wide(state.edges - 1)
