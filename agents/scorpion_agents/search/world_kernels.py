"""Kernels for worlds: layouts of a view's hidden cards that can be won, each with a winning line."""

import numpy as np

from scorpion_env import kernels
from scorpion_env.kernels import POSITION, Array, Record, Solver, kernel, record

MAX_LINE = 128
WORLD = record(
    ("position", POSITION), ("number", np.int64), ("length", np.int64), ("line", np.int16, MAX_LINE)
)


@kernel
def solve_world(world: Record, solver: Solver) -> int:
    verdict = kernels.solve(world.position, solver)
    if verdict == 1:
        world.length = kernels.winning_line(solver, world.line)
    return verdict


@kernel
def keep_matching(worlds: Array, count: int, view: Array) -> int:
    """Keep the worlds that look like the view, and count them."""
    kept = 0
    for index in range(count):
        if kernels.shows(view[0], worlds[index].position):
            if kept != index:
                kernels.copy(worlds[kept], worlds[index])
            kept += 1
    return kept


@kernel
def draw_worlds(
    worlds: Array, count: int, view: Array, stream: Array, draws: int, first: int, solver: Solver
) -> tuple[int, int, int]:
    """Add winnable layouts until `worlds` is full: random ones, or numbered ones if `first` is not -1.

    Return the number of worlds, of draws made, and of those left undecided.
    """
    undecided = 0
    for draw in range(draws):
        if count == len(worlds):
            return count, draw, undecided
        world = worlds[count]
        if first < 0:
            kernels.sample(world.position, view[0], stream)
        else:
            kernels.nth_layout(world.position, view[0], first + draw)
        verdict = solve_world(world, solver)
        count += verdict == 1
        undecided += verdict == -1
    return count, draws, undecided


@kernel
def play_world(old: Record, action: int, new: Record, solver: Solver, mends: bool) -> bool:
    """Fill `new` with the world after the action, and say whether it can still be won."""
    kernels.copy(new.position, old.position)
    new.number = old.number
    kernels.play(new.position, action)
    # Most moves only change the order of the known line, which is far cheaper to check than to find.
    new.length = kernels.follow_line(new.position, old.line, old.length, new.line)
    if new.length < 0 and mends:
        new.length = kernels.mend_line(new.position, old.line, old.length, new.line)
    return bool(new.length >= 0 or solve_world(new, solver) == 1)


@kernel
def play_worlds(
    worlds: Array, count: int, action: int, after: Array, patience: int, solver: Solver, mends: bool
) -> int:
    """Play the action in each world, write those that stay winnable to `after`, and count them.

    Return -1 once more than `patience` are lost.
    """
    kept = 0
    for index in range(count):
        kept += play_world(worlds[index], action, after[kept], solver, mends)
        if index + 1 - kept > patience:
            return -1
    return kept
