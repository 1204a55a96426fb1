"""What the search for the best honest play remembers.

A *node* is a view, with the layouts that may lie behind it: all of them, or some of a sample. An *exit* is
a way on from a node: moves that show no card, and then one that does. Its children are the nodes that the
player may then see. Every exit shows a card, so the graph has no loops, whatever the game has.

Nodes and exits hold bounds on the number of layouts that the best play wins. They are floats, which count
exactly up to 18 unseen cards, and cannot overflow.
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

_WORDS = 6  # of ten symbols: the cards, a mark after each column, and the flags
_WORD_BITS = 10 * CARD_BITS
_FLAGS_SHIFT = _WORD_BITS - CARD_BITS
_SYMBOL = (1 << CARD_BITS) - 1
_PLACE_BITS = 3
AS_THEY_LIE = sum(column << _PLACE_BITS * column for column in range(COLUMNS))

PACKED = record(("words", np.int64, _WORDS))

NODE = record(
    ("table", PACKED),  # not named view, which Numba would take for NumPy's method
    ("layouts", np.float64),
    ("lower", np.float64),
    ("upper", np.float64),
    ("spent", np.int64),  # positions searched from here
    ("hash", np.int32),
    ("chain", np.int32),  # the next node in its bucket
    ("exits", np.int32),  # the first of those that are still worth a look
    ("current", np.int32),  # the exit that was searched last
    ("members", np.int32),  # in a sample: where the pool lists its layouts
    ("listed", np.int32),  # the positions whose exits have been added, or that the solver was last given
    ("unseen", np.uint8),
    ("complete", np.bool_),  # whether all its exits have been added
    ("done", np.bool_),  # whether no more search can narrow its bounds
)

# How far an exit has come.
FRESH = 0
SCREENING = 1
SOLVING = 2
SPLIT = 3

EXIT = record(
    ("table", PACKED),  # before the last move
    ("lower", np.float64),
    ("upper", np.float64),
    ("next", np.int32),
    ("start", np.int32),  # in the pool: its children, or until it is split a verdict for each layout
    ("count", np.int32),  # its children, or until it is split the layouts that this stage has looked at
    ("alone", np.int32),  # in a sample: the layouts that it tells from all others, and that can then be won
    ("undecided", np.int32),  # and those that the solver could not decide
    ("place", np.int32),  # of its table, in the walk that found it
    ("first", np.int16),
    ("last", np.int16),
    ("stage", np.uint8),
    ("done", np.bool_),
)

# The arrays that can run out of room.
NODES = 1
EXITS = 2
POOL = 3

STATE = record(
    ("root", POSITION),
    ("work", np.int64),  # positions looked at
    ("nodes", np.int64),
    ("exits", np.int64),
    ("pool", np.int64),
    ("full", np.int64),  # which of them has to grow before the search can go on
    ("depth", np.int64),
    ("stamp", np.int64),
    ("watched", np.int64),  # a node
    ("reached", np.float64, ACTIONS),  # its lower bound, by the first move
    ("best", np.int64),  # the exit that reaches its lower bound, or while that is 0 the last one searched
    ("sampled", np.bool_),
    ("is_whole", np.bool_),  # whether the sample holds every layout that can be won, once
    ("kept", np.int64),  # its layouts
    ("undecided", np.int64),  # the draws that the solver could not decide
    ("solver_limit", np.int64),  # a power of two
    ("slots", np.int64, COLUMNS + 1),  # where a layout's row has each column's hidden cards, and the reserve
)


class Graph(NamedTuple):
    state: Array
    nodes: Array
    buckets: Array
    exits: Array
    pool: Array  # int32
    path: Array
    queue: Array
    known: Array
    search: Array  # this and the next two are a solver
    frames: Array
    table: Array
    layouts: Array  # of a sample: uint8, a row of hidden cards each
    lines: Array  # for each of those, moves that once won it
    sorting: Array  # int64, a spare number for each


@kernel
def column_order(view: Record, sampled: bool) -> int:
    """An order of the columns that is the same for views which differ only in the places of equal ones.

    Columns 1-3 are special until the deal, and so is a column in which a sample has cards.
    """
    free = 0
    for column in range(COLUMNS):
        fixed = (view.undealt and column < RESERVE) or (sampled and view.hidden[column] > 0)
        free |= wide(not fixed) << column
    order, waiting = 0, free
    for place in range(COLUMNS):
        chosen = place
        if (free >> place) & 1:
            lowest = NO_CARD + 1
            for column in range(COLUMNS):
                if (waiting >> column) & 1 and end_card(view, column) < lowest:
                    chosen, lowest = column, end_card(view, column)
            waiting &= ~(1 << chosen)
        order |= chosen << _PLACE_BITS * place
    return order


@kernel
def pack(packed: Record, view: Record, order: int) -> None:
    for index in range(_WORDS):
        packed.words[index] = 0
    word = shift = index = 0
    for place in range(COLUMNS):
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
    """`view` keeps its rules."""
    fill_bytes(view.cards, NO_CARD)
    shift = index = 0
    for column in range(COLUMNS):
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
def has_room(graph: Graph, nodes: int, exits: int, pool: int) -> bool:
    """If not, the search pauses, and the step that asked is made again once there is."""
    state = graph.state[0]
    if state.nodes + nodes > len(graph.nodes):
        state.full = NODES
    elif state.exits + exits > len(graph.exits):
        state.full = EXITS
    elif state.pool + pool > len(graph.pool):
        state.full = POOL
    return bool(state.full == 0)


@kernel
def new_node(graph: Graph, layouts: float, unseen: int) -> int:
    """A node about which nothing is known, and which cannot be looked up. Its view is left to the caller."""
    state = graph.state[0]
    node = graph.nodes[state.nodes]
    node.layouts, node.lower, node.upper, node.unseen = layouts, 0.0, layouts, unseen
    node.hash = node.chain = node.exits = node.current = node.members = NONE
    node.spent = node.listed = 0
    node.complete = node.done = False
    state.nodes += 1
    return wide(state.nodes - 1)


@kernel
def file_node(graph: Graph, index: int, code: int) -> None:
    bucket = code & (len(graph.buckets) - 1)
    graph.nodes[index].hash, graph.nodes[index].chain = code, graph.buckets[bucket]
    graph.buckets[bucket] = index


@kernel
def refile_nodes(graph: Graph) -> None:
    """Fill buckets that are new."""
    for index in range(graph.state[0].nodes):
        if graph.nodes[index].hash != NONE:
            file_node(graph, index, wide(graph.nodes[index].hash))


@kernel
def new_exit(graph: Graph, view: Record, place: int, first: int, last: int, layouts: float) -> int:
    state = graph.state[0]
    way = graph.exits[state.exits]
    pack(way.table, view, AS_THEY_LIE)
    way.lower, way.upper, way.first, way.last, way.next = 0.0, layouts, first, last, NONE
    way.start = way.count = way.alone = way.undecided = 0
    way.place, way.stage, way.done = place, FRESH, False
    state.exits += 1
    return wide(state.exits - 1)
