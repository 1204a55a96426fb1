"""The Python driver of the belief search, which owns its arrays and enlarges them when they are full.

A layout is stored as a *row*: the hidden cards of each column from the first card on, and then the reserve.
"""

import functools
from collections.abc import Callable

import numpy as np

from scorpion_env.core.arrays import Array
from scorpion_env.core.cards import DECK, RESERVE
from scorpion_env.core.position import UNSEEN
from scorpion_env.core.search.belief import best_first
from scorpion_env.core.search.belief.edges import (
    MAX_WALK,
    QUEUE_ITEM,
    SLOTS_PER_POSITION,
    VISITED,
    list_edges,
    repeat_walk,
)
from scorpion_env.core.search.belief.every_layout import MAX_SOLVER_LIMIT
from scorpion_env.core.search.belief.graph import (
    EDGE,
    EDGES,
    NODE,
    NODES,
    NONE,
    POOL,
    STATE,
    Graph,
    rehash_nodes,
)
from scorpion_env.core.search.belief.line_reuse import WINNING_LINE
from scorpion_env.core.search.belief.sample import find_view, keep_winnable, write_rows
from scorpion_env.core.search.calls import SLICE
from scorpion_env.core.search.depth_first import ENTRY, FRAME, MAX_DEPTH, SEARCH
from scorpion_env.errors import InputError

MAX_GRAPH_BYTES = 2 * 1024**3
MAX_LISTED = 10  # With at most this many unseen cards, all the layouts fit in memory.
_MAX_LAZY_RANKS = 7  # In a larger deck, and in Wasp, the deadlock test misses too many lost layouts.
_FIRST_CAPACITY = 1 << 12
_MAX_CACHED = 8  # The permutations of this many cards take 300 kB.
_GROWING = {NODES: "nodes", EDGES: "edges", POOL: "pool"}


def solver_limits(view: Array) -> tuple[int, ...]:
    """Return the solver's limits for one layout, in the order in which successive searches try them."""
    limits = (1 << 16, MAX_SOLVER_LIMIT)
    # Some Wasp layouts stay undecided at any limit, and each of them costs the whole limit.
    return (1 << 12, *limits) if is_wasp(view) else limits


def is_wasp(view: Array) -> bool:
    return bool(view["any_fills_gap"][0])


def unseen_cards(view: Array) -> Array:
    """Return the cards that a view hides, in increasing order, as uint8."""
    return np.flatnonzero(view["column_of"][0, :DECK] == UNSEEN).astype(np.uint8)


def count_unseen(position: Array) -> int:
    """Return the number of face-down cards, including the reserve's, in a game or a view."""
    return sum(position["hidden"].tobytes()) + RESERVE * bool(position["undealt"][0])


def rows_of(view: Array, games: Array) -> Array:
    """Return the row of each game, after checking that every game matches `view`."""
    rows = np.empty((len(games), count_unseen(view)), np.uint8)
    if (other := write_rows(view, games, rows)) >= 0:
        raise InputError(f"the games must all show one view, but row {other} differs from row 0")
    return rows


def every_row(cards: Array) -> Array:
    """Return all permutations of `cards`. Adjacent rows differ mainly in their first cards."""
    permutations = _cached_permutations if len(cards) <= _MAX_CACHED else _permutations
    return np.ascontiguousarray(cards[permutations(len(cards))])


def _permutations(length: int) -> Array:
    rows = np.zeros((1, 0), np.uint8)
    for count in range(1, length + 1):
        rows = np.concatenate([np.insert(rows + (rows >= last), count - 1, last, 1) for last in range(count)])
    return rows


_cached_permutations = functools.cache(_permutations)


def _sample_arrays(view: Array, room: int) -> dict[str, Array]:
    return {
        "layouts": np.empty((room, count_unseen(view)), np.uint8),
        "winning_lines": np.zeros(room, WINNING_LINE),
        "sorting": np.empty(room, np.int64),
    }


class HonestSearch:
    """One belief search, which bounds the number of layouts that the best honest play wins.

    To search a sample, pass `room`, call `draw` to fill the sample, and then call `add_root` and `narrow`. To
    search every layout of the view, leave out `room` and `draw`. To search a sample that holds every layout,
    which is faster when there are few of them, call `list_layouts` and `narrow`.

    Args:
        view: An array that holds one view.
        room: The most layouts that the sample can hold.
        solver_limit: The most positions that the solver searches for one layout. It must be a power of two.
    """

    def __init__(self, view: Array, room: int = 0, solver_limit: int = MAX_SOLVER_LIMIT) -> None:
        self._state = np.zeros(1, STATE)
        self._graph = Graph(
            state=self._state,
            nodes=np.empty(_FIRST_CAPACITY, NODE),
            buckets=np.empty(_FIRST_CAPACITY, np.int32),
            edges=np.empty(_FIRST_CAPACITY, EDGE),
            pool=np.empty(_FIRST_CAPACITY, np.int32),
            path=np.empty(best_first.MAX_PATH, best_first.VISIT),
            queue=np.empty(MAX_WALK, QUEUE_ITEM),
            visited=np.zeros(SLOTS_PER_POSITION * MAX_WALK, VISITED),
            search=np.zeros(1, SEARCH),
            frames=np.empty(MAX_DEPTH, FRAME),
            table=np.zeros(2 * solver_limit, ENTRY),
            **_sample_arrays(view, 0),
        )
        self.restart(view, room, solver_limit)

    def restart(self, view: Array, room: int, solver_limit: int) -> None:
        """Begin a new search, with the arguments of the constructor, in the arrays of the last one."""
        state, graph = self._state, self._graph
        stamp = int(state["stamp"][0])  # It keeps the old entries of the walk's hash table out of use.
        state.view(np.uint8).fill(0)
        state["root"], state["sampled"], state["solver_limit"] = view, room > 0, solver_limit
        state["stamp"], state["slots"][0, 1:] = stamp, view["hidden"][0].cumsum()
        graph.buckets.fill(NONE)
        table = graph.table if len(graph.table) >= 2 * solver_limit else np.zeros(2 * solver_limit, ENTRY)
        self._graph = graph._replace(table=table, **_sample_arrays(view, room))
        self.out_of_memory = False

    @property
    def positions(self) -> int:
        return int(self._state["work"][0])

    @property
    def kept(self) -> int:
        return int(self._state["kept"][0])

    @property
    def undecided(self) -> int:
        return int(self._state["undecided"][0])

    def draw(self, rows: Array, *, keep_undecided: bool, limit: int = best_first.NO_LIMIT) -> int:
        """Add the winnable rows to the sample, and return the number of rows that were read.

        Reading stops when the sample is full or `positions` reaches `limit`.
        """
        read = 0
        while more := keep_winnable(
            self._graph, rows[read:], keep_undecided, min(self.positions + SLICE, limit)
        ):
            read += more
        return read

    def list_layouts(self, view: Array, solver_limit: int, limit: int) -> tuple[int | None, int]:
        """Restart with a sample of every layout of `view` that is not proven lost.

        Return the root, and an upper bound on the number of winnable layouts. The root is None if `positions`
        reaches `limit` before every layout has been solved.
        """
        rows = every_row(unseen_cards(view))
        self.restart(view, len(rows), solver_limit)
        self._state["lazy"] = view["ranks"][0] <= _MAX_LAZY_RANKS and not is_wasp(view)
        unread = len(rows) - self.draw(rows, keep_undecided=True, limit=limit)
        if unread:
            return None, self.kept + unread
        root = self.add_root(has_every_layout=True)
        if self.kept <= 1:  # There is nothing to guess, so the solver's verdict is the value.
            node = self._graph.nodes[root]
            node["lower"], node["done"] = self.kept - self.undecided, True
        return root, self.kept

    def find(self, view: Array) -> int | None:
        """After `list_layouts`, return the node that the search has added for a later view, if it has."""
        node = find_view(self._graph, view)
        return None if node == NONE else node

    def add_root(self, *, has_every_layout: bool = False) -> int:
        """Add the root node and return its index. No layouts may be drawn afterwards.

        Set `has_every_layout` if the sample holds each winnable layout exactly once, which lets the search
        share more nodes.
        """
        self._state["has_every_layout"] = has_every_layout
        return self._add(lambda: best_first.add_root(self._graph))

    def _add(self, add: Callable[[], int]) -> int:
        while (node := add()) == NONE:
            self._grow()
        return node

    def narrow(self, node: int, limit: int, floor: float = -1.0) -> None:
        """Search a node until it is done, its upper bound is at most `floor`, or `limit` is reached."""
        best_first.start(self._graph, node, float(floor))
        # When memory runs out, a final limit of 0 makes the search unwind and keep its current bounds.
        while not best_first.resume(self._graph, self.positions + SLICE, 0 if self.out_of_memory else limit):
            if self._state["full"][0]:
                try:
                    self._grow(MAX_GRAPH_BYTES)
                except MemoryError:
                    self.out_of_memory = True

    def bounds(self, node: int) -> tuple[float, float]:
        """Return a lower and an upper bound on the number of the node's layouts that the best play wins."""
        found = self._graph.nodes[node]
        return float(min(found["lower"], found["upper"])), float(found["upper"])

    def bounds_after(
        self, parent: int, view: Array, action: int, limit: int, floor: float = -1.0
    ) -> tuple[float, float]:
        """Search the playing of `action` in `view` as `narrow` does, and return the bounds after that move.

        The node `parent` supplies the layouts, so its view must lead to `view` without a reveal.
        """
        node = self._add(lambda: best_first.add_move(self._graph, parent, view, action))
        self.narrow(node, limit, floor)
        return self.bounds(node)

    def is_done(self, node: int) -> bool:
        """Return whether further search cannot tighten the node's bounds, which may still differ."""
        return bool(self._graph.nodes[node]["done"])

    def move_lower(self) -> Array:
        """Return, for each action, a lower bound on the number of layouts that can be won after it."""
        move_lower: Array = self._state["move_lower"][0]
        return move_lower

    def best_line(self, root: int) -> list[int]:
        """Return a line that achieves the root's lower bound, or an empty list if no edge was searched."""
        best = int(self._state["best_edge"][0])
        best = int(self._graph.nodes["current"][root]) if best == NONE else best
        if best == NONE:
            return []
        place, line = int(self._graph.edges["place"][best]), [int(self._graph.edges["last_action"][best])]
        repeat_walk(self._graph, root, 1 << place.bit_length())
        while place:
            line.append(int(self._graph.queue["last_action"][place]))
            place = int(self._graph.queue["parent"][place])
        return line[::-1]

    def list_lines(self, root: int, limit: int) -> tuple[list[list[int]], bool]:
        """Return the lines that a walk over `limit` positions finds, and whether that walk was complete.

        `limit` must be a power of two, and the search must not have started.
        """
        while not list_edges(self._graph, root, limit):
            self._grow()
        walked, edges = self._graph.queue[: self._graph.nodes["searched"][root]], self._graph.edges
        paths: list[list[int]] = [[]]
        for parent, action in walked[["parent", "last_action"]][1:].tolist():
            paths.append([*paths[parent], action])
        found = edges[["place", "last_action"]][: self._state["edges"][0]].tolist()
        return [[*paths[place], action] for place, action in found], bool(self._graph.nodes["complete"][root])

    def _grow(self, max_bytes: float = np.inf) -> None:
        """Double the array that is full. Raise MemoryError if the graph would exceed `max_bytes`."""
        graph = self._graph
        name = _GROWING[int(self._state["full"][0])]
        self._state["full"] = 0
        old = getattr(graph, name)
        if sum(getattr(graph, part).nbytes for part in _GROWING.values()) + old.nbytes > max_bytes:
            raise MemoryError
        grown = {name: np.empty(2 * len(old), old.dtype)}
        grown[name].view(np.uint8)[: old.nbytes] = old.view(np.uint8)
        if name == "nodes":
            grown["buckets"] = np.full(2 * len(old), NONE, np.int32)
        self._graph = graph._replace(**grown)
        if name == "nodes":
            rehash_nodes(self._graph)
