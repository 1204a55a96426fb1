"""Driving the search for the best honest play: in slices, with arrays that grow.

A *row* is a layout: its hidden cards column by column from the table upward, and then its reserve.
"""

from collections.abc import Callable

import numpy as np

from scorpion_env.core.arrays import Array
from scorpion_env.core.cards import DECK
from scorpion_env.core.position import UNSEEN
from scorpion_env.core.search.belief import narrow
from scorpion_env.core.search.belief.every_layout import MOST_SOLVED
from scorpion_env.core.search.belief.exits import (
    KNOWN,
    KNOWN_A_POSITION,
    MOST_QUIET,
    QUIET,
    list_exits,
    walk_again,
)
from scorpion_env.core.search.belief.graph import (
    EXIT,
    EXITS,
    NODE,
    NODES,
    NONE,
    POOL,
    STATE,
    Graph,
    refile_nodes,
)
from scorpion_env.core.search.belief.sample import keep_winnable, write_rows
from scorpion_env.core.search.belief.witness import LINE
from scorpion_env.core.search.calls import SLICE
from scorpion_env.core.search.depth_first import ENTRY, FRAME, MAX_DEPTH, SEARCH
from scorpion_env.errors import InputError

MAX_GRAPH_BYTES = 2 * 1024**3
SOLVER_LIMITS = (1 << 12, 1 << 16, MOST_SOLVED)  # for one layout; only Wasp needs to start at the first
_FIRST_ROWS = 1 << 12
_GROWING = {NODES: "nodes", EXITS: "exits", POOL: "pool"}


def unseen_cards(view: Array) -> Array:
    return np.flatnonzero(view["column_of"][0, :DECK] == UNSEEN).astype(np.uint8)


def rows_of(view: Array, games: Array) -> Array:
    rows = np.empty((len(games), len(unseen_cards(view))), np.uint8)
    if (other := write_rows(view, games, rows)) >= 0:
        raise InputError(f"the games must all show one view, but row {other} shows another than row 0")
    return rows


def every_row(cards: Array) -> Array:
    """All orders of the cards. Neighbours differ in the first cards, which lie deepest."""
    rows = np.zeros((1, 0), np.uint8)
    for count in range(1, len(cards) + 1):
        rows = np.concatenate([np.insert(rows + (rows >= last), count - 1, last, 1) for last in range(count)])
    return np.ascontiguousarray(cards[rows])


class HonestSearch:
    """Bounds on the number of layouts that the best play wins.

    They are all the layouts of the view; or, given `room` for a sample, those that `draw` has kept.
    """

    def __init__(self, view: Array, room: int = 0, solver_limit: int = MOST_SOLVED) -> None:
        self._state = state = np.zeros(1, STATE)
        state["root"], state["sampled"], state["solver_limit"] = view, room > 0, solver_limit
        state["slots"][0, 1:] = view["hidden"][0].cumsum()
        self._graph = Graph(
            state=state,
            nodes=np.empty(_FIRST_ROWS, NODE),
            buckets=np.full(_FIRST_ROWS, NONE, np.int32),
            exits=np.empty(_FIRST_ROWS, EXIT),
            pool=np.empty(_FIRST_ROWS, np.int32),
            path=np.empty(narrow.LONGEST_PATH, narrow.VISIT),
            queue=np.empty(MOST_QUIET, QUIET),
            known=np.zeros(KNOWN_A_POSITION * MOST_QUIET, KNOWN),
            search=np.zeros(1, SEARCH),
            frames=np.empty(MAX_DEPTH, FRAME),
            table=np.zeros(2 * solver_limit, ENTRY),
            layouts=np.empty((room, len(unseen_cards(view))), np.uint8),
            lines=np.zeros(room, LINE),
            sorting=np.empty(room, np.int64),
        )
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

    def draw(self, rows: Array, *, keep_undecided: bool, limit: int = narrow.FOR_EVER) -> int:
        """Keep the rows that can be won, while there is room and `positions` is below `limit`.

        Return how many were read.
        """
        read = 0
        while more := keep_winnable(
            self._graph, rows[read:], keep_undecided, min(self.positions + SLICE, limit)
        ):
            read += more
        return read

    def add_root(self, *, is_whole: bool = False) -> int:
        """After the last `draw`. `is_whole` says that every layout that can be won was kept, once."""
        self._state["is_whole"] = is_whole
        return self._add(lambda: narrow.add_root(self._graph))

    def add_move(self, view: Array, action: int) -> int:
        return self._add(lambda: narrow.add_move(self._graph, view, action))

    def _add(self, add: Callable[[], int]) -> int:
        while (node := add()) == NONE:
            self._grow()
        return node

    def narrow(self, node: int, limit: int, floor: float = -1.0) -> None:
        """Until the node is done, its upper bound is down to `floor`, or `positions` is up to `limit`."""
        narrow.begin(self._graph, node, float(floor))
        while not narrow.go_on(self._graph, self.positions + SLICE, 0 if self.out_of_memory else limit):
            if self._state["full"][0]:
                try:
                    self._grow(MAX_GRAPH_BYTES)
                except MemoryError:
                    self.out_of_memory = True

    def bounds(self, node: int) -> tuple[float, float]:
        found = self._graph.nodes[node]
        return float(min(found["lower"], found["upper"])), float(found["upper"])

    def is_done(self, node: int) -> bool:
        return bool(self._graph.nodes[node]["done"])

    def reached(self) -> Array:
        """For each action, a lower bound on the root's layouts that can be won after it."""
        reached: Array = self._state["reached"][0]
        return reached

    def best_line(self, root: int) -> list[int]:
        """The moves up to a reveal that reach the root's lower bound; none if no exit was searched."""
        best = int(self._state["best"][0])
        best = int(self._graph.nodes["current"][root]) if best == NONE else best
        if best == NONE:
            return []
        place, line = int(self._graph.exits["place"][best]), [int(self._graph.exits["last"][best])]
        walk_again(self._graph, root, 1 << place.bit_length())
        while place:
            line.append(int(self._graph.queue["last"][place]))
            place = int(self._graph.queue["parent"][place])
        return line[::-1]

    def list_lines(self, root: int, limit: int) -> list[list[int]]:
        """In a search that has not begun, the lines through `limit` positions, a power of two."""
        while not list_exits(self._graph, root, limit):
            self._grow()
        walked, exits = self._graph.queue[: self._graph.nodes["listed"][root]], self._graph.exits
        ways: list[list[int]] = [[]]
        for parent, action in walked[["parent", "last"]][1:].tolist():
            ways.append([*ways[parent], action])
        found = exits[["place", "last"]][: self._state["exits"][0]].tolist()
        return [[*ways[place], action] for place, action in found]

    def _grow(self, most_bytes: float = np.inf) -> None:
        graph = self._graph
        name = _GROWING[int(self._state["full"][0])]
        self._state["full"] = 0
        old = getattr(graph, name)
        if sum(getattr(graph, part).nbytes for part in _GROWING.values()) + old.nbytes > most_bytes:
            raise MemoryError
        grown = {name: np.empty(2 * len(old), old.dtype)}
        grown[name].view(np.uint8)[: old.nbytes] = old.view(np.uint8)
        if name == "nodes":
            grown["buckets"] = np.full(2 * len(old), NONE, np.int32)
        self._graph = graph._replace(**grown)
        if name == "nodes":
            refile_nodes(self._graph)
