"""A player's belief: sampled layouts of the hidden cards that can still be won.

Layouts that are already lost are dropped, since no move makes a difference in them. The others are
kept from move to move, each with its winning line.
"""

import math
from typing import NamedTuple

import numpy as np

from scorpion_agents.players.moves import count_cards
from scorpion_agents.search.world_kernels import MAX_LINE, WORLD, draw_worlds, keep_matching, play_worlds
from scorpion_env.kernels import Array, new_solver, new_stream

# These are `planner-v1` and `champion-v1`.
_DRAWS_A_SAMPLE = 20  # bounds the work in a view that is almost certainly lost
_SLICE = 4096  # draws between two chances for Ctrl-C
_REMEMBERED = 200_000  # worlds, of under 800 bytes each


class Worlds(NamedTuple):
    records: Array
    total: int

    def numbers(self) -> Array:
        """What tells the worlds apart, whatever moves are played in them, until worlds are added."""
        return self.records["number"][: self.total].copy()


_NONE = Worlds(np.empty(0, WORLD), 0)


def count_layouts(view: Array) -> int:
    return math.factorial(count_cards(view)[1])


class Belief:
    """Up to `samples` worlds. A layout that is not solved within `positions` counts as lost."""

    def __init__(self, samples: int, positions: int, version: int = 1) -> None:
        self._samples, self._mends = samples, version > 1
        self.solver = new_solver(positions, max_moves=MAX_LINE, version=version)
        self.reset(0)

    def reset(self, seed: int) -> None:
        self._stream = new_stream(seed)
        self.worlds, self._view, self._exhaustive = _NONE, b"", False
        self.drawn = self.undecided = 0  # layouts, when worlds were last added
        # The same worlds survive to a view whatever the order of the moves, until worlds are added.
        self._survivors: dict[bytes, Worlds] = {}
        self._fewer_than: dict[bytes, int] = {}

    def _match(self, view: Array) -> None:
        """Drop the worlds in which another card turned up."""
        if view.tobytes() != self._view:
            self.worlds = Worlds(self.worlds.records, keep_matching(*self.worlds, view))
            self._view = view.tobytes()
            self._survivors, self._fewer_than = {}, {}

    def update(self, view: Array) -> Worlds:
        """The view's worlds, topped up with new ones; all that there are, if they are few."""
        self._match(view)
        count, layouts = self.worlds.total, count_layouts(view)
        if count == self._samples or (count and self._exhaustive):
            return self.worlds
        self._exhaustive, self.drawn, self.undecided = layouts <= self._samples, 0, 0
        count, draws = (
            (0, layouts) if self._exhaustive else (count, _DRAWS_A_SAMPLE * (self._samples - count))
        )
        records = np.empty(self._samples, WORLD)
        records.view(np.uint8)[: count * records.itemsize] = self.worlds.records[:count].view(np.uint8)
        while count < self._samples and self.drawn < draws:
            first, size = self.drawn if self._exhaustive else -1, min(_SLICE, draws - self.drawn)
            count, made, undecided = draw_worlds(records, count, view, self._stream, size, first, self.solver)
            self.drawn += made
            self.undecided += undecided
        records["number"][:count] = range(count)
        self.worlds, self._survivors, self._fewer_than = Worlds(records, count), {}, {}
        return self.worlds

    def draw(self, view: Array, count: int) -> Array:
        """Up to `count` new worlds, which the belief does not keep."""
        records, draws = np.empty(count, WORLD), _DRAWS_A_SAMPLE * count
        return records[: draw_worlds(records, 0, view, self._stream, draws, -1, self.solver)[0]]

    def survivors(self, worlds: Worlds, action: int, after: Array, needed: int) -> Worlds:
        """The worlds that the action, which leads to the view `after`, keeps winnable; or none, if
        they are fewer than `needed`.
        """
        key = after.tobytes()
        if key not in self._survivors and needed < self._fewer_than.get(key, worlds.total + 1):
            if len(self._survivors) * self._samples > _REMEMBERED:
                self._survivors.clear()
            records = np.empty(worlds.total, WORLD)
            patience = worlds.total - needed
            kept = play_worlds(
                worlds.records, worlds.total, action, records, patience, self.solver, self._mends
            )
            if kept < 0:
                self._fewer_than[key] = needed
            else:
                self._survivors[key] = Worlds(records, kept)
        found = self._survivors.get(key, _NONE)
        return found if found.total >= needed else _NONE

    def follow(self, view: Array, action: int, after: Array) -> None:
        """Note that the action was played."""
        self._match(view)
        self.worlds, self._view = self.survivors(self.worlds, action, after, 1), after.tobytes()
