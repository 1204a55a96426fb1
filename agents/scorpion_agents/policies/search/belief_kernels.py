"""Kernels that draw winnable layouts and play moves in them. Each layout stores moves that win it."""

import numpy as np

from scorpion_env import kernels
from scorpion_env.kernels import POSITION, Array, Record, Solver, kernel, record

MAX_WINNING_LINE = 128
LAYOUT = record(
    ("position", POSITION),
    ("length", np.int64),
    ("winning_line", np.int16, MAX_WINNING_LINE),  # The first `length` entries are in use.
)


@kernel
def solve_layout(layout: Record, solver: Solver) -> int:
    """Return the verdict of `kernels.solve`, and store the winning moves in a winnable layout."""
    verdict = kernels.solve(layout.position, solver)
    if verdict == 1:
        layout.length = kernels.winning_line(solver, layout.winning_line)
    return verdict


@kernel
def keep_matching(layouts: Array, view: Record) -> int:
    """Move the layouts that agree with the view to the front of the array, and return their number."""
    kept = 0
    for index in range(len(layouts)):
        if kernels.shows(view, layouts[index].position):
            if kept != index:
                kernels.copy(layouts[kept], layouts[index])
            kept += 1
    return kept


@kernel
def draw_layouts(
    layouts: Array, count: int, view: Record, stream: Array, draws: int, first: int, solver: Solver
) -> tuple[int, int, int]:
    """Append winnable layouts after the first `count`, until `layouts` is full or `draws` have been tried.

    The layouts are random if `first` is -1, and are otherwise enumerated from the number `first`.

    Returns:
        The new number of layouts, the number of draws made, and the number of draws left undecided.
    """
    undecided = 0
    for draw in range(draws):
        if count == len(layouts):
            return count, draw, undecided
        layout = layouts[count]
        if first < 0:
            kernels.sample(layout.position, view, stream)
        else:
            kernels.nth_layout(layout.position, view, first + draw)
        verdict = solve_layout(layout, solver)
        count += verdict == 1
        undecided += verdict == -1
    return count, draws, undecided


@kernel
def play_layout(old: Record, action: int, new: Record, solver: Solver, mends: bool) -> bool:
    """Write the layout after the action to `new`, and return whether it is still winnable.

    With `mends`, the kernel also tries to repair the old winning moves before it calls the solver.
    """
    kernels.copy(new.position, old.position)
    kernels.play(new.position, action)
    # Most moves only reorder the known winning moves, and checking those is far cheaper than solving.
    new.length = kernels.follow_line(new.position, old.winning_line, old.length, new.winning_line)
    if new.length < 0 and mends:
        new.length = kernels.mend_line(new.position, old.winning_line, old.length, new.winning_line)
    return bool(new.length >= 0 or solve_layout(new, solver) == 1)


@kernel
def play_layouts(
    layouts: Array, action: int, after: Array, max_lost: int, solver: Solver, mends: bool
) -> int:
    """Play the action in each layout, write those that stay winnable to `after`, and return their number.

    Stop and return -1 as soon as more than `max_lost` layouts have become unwinnable.
    """
    kept = 0
    for index in range(len(layouts)):
        kept += play_layout(layouts[index], action, after[kept], solver, mends)
        if index + 1 - kept > max_lost:
            return -1
    return kept
