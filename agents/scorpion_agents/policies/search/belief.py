"""The belief state of the planner and the champion: a set of unweighted particles, each a winnable layout.

Unwinnable layouts are dropped, because the choice of move makes no difference in them. The planner carries
the other layouts from move to move, each with a sequence of moves that wins it. Checking a reordered winning
sequence is far cheaper than solving the layout again.
"""

import math

import numpy as np

from scorpion_agents.policies.moves import count_cards, preview
from scorpion_agents.policies.search import belief_kernels
from scorpion_agents.policies.search.belief_kernels import LAYOUT, MAX_WINNING_LINE
from scorpion_env.kernels import Array, new_solver, new_stream

_DRAWS_PER_SAMPLE = 20  # This limits the work spent on a view that is almost certainly lost.
_DRAWS_PER_SLICE = 4096  # The kernel returns after this many draws, so that Ctrl-C works.
_MAX_CACHED_LAYOUTS = 200_000  # Each takes under 800 bytes.
_NO_LAYOUTS = np.empty(0, LAYOUT)


def count_layouts(view: Array) -> int:
    """Return the number of layouts that are consistent with the view."""
    _, unseen = count_cards(view)
    return math.factorial(unseen)


class Belief:
    """A sample of up to `samples` winnable layouts of the current view.

    A layout that the solver cannot decide within `positions` positions counts as unwinnable.

    Attributes:
        layouts: The current sample, as an array of `LAYOUT` records.
        drawn: The number of layouts drawn since the last reset, or since enumeration replaced sampling.
        undecided: The number of those layouts that the solver could not decide.
    """

    def __init__(self, *, samples: int, positions: int, solver_version: int) -> None:
        self._samples, self._mends_lines = samples, solver_version > 1
        self.solver = new_solver(positions, max_moves=MAX_WINNING_LINE, version=solver_version)
        self.reset(0)

    def reset(self, seed: int) -> None:
        self._stream = new_stream(seed)
        self.layouts, self._view, self._exhaustive = _NO_LAYOUTS, b"", False
        self.drawn = self.undecided = 0
        # The layouts that survive to a view do not depend on the order of the moves, so they are cached.
        self._survivors: dict[bytes, Array] = {}
        # Where counting the survivors stopped early, only an upper bound on their number is known.
        self._fewer_than: dict[bytes, int] = {}

    def _condition_on(self, view: Array) -> None:
        """Drop the layouts that disagree with the cards that have been revealed."""
        if view.tobytes() != self._view:
            if len(self.layouts):  # A hint starts with no layouts, and so need not compile this kernel.
                self.layouts = self.layouts[: belief_kernels.keep_matching(self.layouts, view[0])]
            self._view = view.tobytes()
            self._survivors, self._fewer_than = {}, {}

    def update(self, view: Array, samples: int | None = None) -> Array:
        """Return winnable layouts of the view, drawing new ones until there are `samples` of them.

        If the view has at most `samples` layouts, they are enumerated instead of drawn at random.
        """
        samples = samples or self._samples
        self._condition_on(view)
        count, possible = len(self.layouts), count_layouts(view)
        if count == samples or (count and self._exhaustive):
            return self.layouts
        self._exhaustive = possible <= samples
        if self._exhaustive:
            count = self.drawn = self.undecided = 0
        until = possible if self._exhaustive else self.drawn + _DRAWS_PER_SAMPLE * (samples - count)
        records = np.empty(samples, LAYOUT)
        # NumPy copies raw bytes much faster than it copies records.
        records[:count].view(np.uint8)[:] = self.layouts[:count].view(np.uint8)
        while count < samples and self.drawn < until:
            first = self.drawn if self._exhaustive else -1
            size = min(_DRAWS_PER_SLICE, until - self.drawn)
            count, made, undecided = belief_kernels.draw_layouts(
                records, count, view[0], self._stream, size, first, self.solver
            )
            self.drawn += made
            self.undecided += undecided
        self.layouts, self._survivors, self._fewer_than = records[:count], {}, {}
        return self.layouts

    def survivors(self, view: Array, action: int, needed: int = 1) -> Array:
        """Return the layouts that stay winnable after the action, or none if fewer than `needed` do."""
        key, layouts = preview(view, action).after.tobytes(), self.layouts
        if key not in self._survivors and needed < self._fewer_than.get(key, len(layouts) + 1):
            if len(self._survivors) * self._samples > _MAX_CACHED_LAYOUTS:
                self._survivors.clear()
            after, max_lost = np.empty(len(layouts), LAYOUT), len(layouts) - needed
            kept = belief_kernels.play_layouts(
                layouts, action, after, max_lost, self.solver, self._mends_lines
            )
            if kept < 0:
                self._fewer_than[key] = needed
            else:
                self._survivors[key] = after[:kept]
        found = self._survivors.get(key, _NO_LAYOUTS)
        return found if len(found) >= needed else _NO_LAYOUTS

    def advance(self, view: Array, action: int) -> None:
        """Play the chosen action in every layout, and drop the layouts that become unwinnable."""
        self._condition_on(view)
        self.layouts = self.survivors(view, action)
        self._view = preview(view, action).after.tobytes()
