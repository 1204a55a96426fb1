"""Driving the search over arrays of positions: in slices, on threads, with a table that grows."""

import threading
from typing import NamedTuple

import numpy as np

from scorpion_env._util.records import allocate, new_positions
from scorpion_env._util.threads import run_in_turns
from scorpion_env.core import batch
from scorpion_env.core.arrays import Array
from scorpion_env.core.cards import ACTIONS
from scorpion_env.core.search import calls
from scorpion_env.core.search.depth_first import (
    ENTRY,
    FRAME,
    MAX_DEPTH,
    NEWEST_PRUNING,
    PAUSED,
    SEARCH,
    UNKNOWN,
    move_table,
)
from scorpion_env.core.search.line import STEP

DEFAULT_MAX_POSITIONS = 50_000_000
_FIRST_TABLE = 1 << 18
_ENTRIES_A_SLICE = 16 * calls.SLICE


class Searched(NamedTuple):
    verdict: int
    positions: int
    out_of_memory: bool = False


class _Workspace(threading.local):
    """Kept between calls, so that an easy game allocates nothing."""

    def __init__(self) -> None:
        self.solver = (np.zeros(1, SEARCH), np.zeros(MAX_DEPTH, FRAME), np.zeros(_FIRST_TABLE, ENTRY))
        self.line, self.spare = np.zeros((2, MAX_DEPTH), STEP)


_workspace = _Workspace()


def _capacity(entries: int) -> int:
    return entries // 4 * 3


def search(
    position: Array, max_positions: int, pruning: int = NEWEST_PRUNING, stop: threading.Event | None = None
) -> Searched:
    state, frames, table = _workspace.solver
    calls.begin(_workspace.solver, position, pruning)
    seen = 0
    while True:
        limit = min(max_positions, _capacity(len(table)), seen + calls.SLICE)
        verdict, seen = calls.go_on((state, frames, table), limit)
        if verdict != PAUSED:
            return Searched(verdict, seen)
        if seen >= max_positions or (stop is not None and stop.is_set()):
            return Searched(UNKNOWN, seen)
        if seen >= _capacity(len(table)):
            try:
                table = _doubled(table, int(state["stamp"][0]))
            except MemoryError:
                return Searched(UNKNOWN, seen, out_of_memory=True)


def _doubled(old: Array, stamp: int) -> Array:
    new = np.zeros(2 * len(old), ENTRY)
    for start in range(0, len(old), _ENTRIES_A_SLICE):
        move_table(old[start : start + _ENTRIES_A_SLICE], new, stamp)
    return new


def winning_line() -> list[int]:
    """The actions that this thread's last search won with."""
    space = _workspace
    line: list[int] = space.line[: calls.winning_actions(space.solver, space.line, space.spare)].tolist()
    return line


def decide_games(
    games: Array, max_positions: int, threads: int = 1, pruning: int = NEWEST_PRUNING
) -> tuple[Array, Array]:
    """Each game's verdict, and the positions searched for it."""
    verdicts, seen = np.empty(len(games), np.int8), np.empty(len(games), np.int64)
    limit = min(max_positions, _capacity(_FIRST_TABLE), calls.SLICE)

    def work(part: slice, stop: threading.Event) -> None:
        done = part.start
        while done < part.stop and not stop.is_set():
            rest = slice(done, part.stop)
            done += calls.decide_games(
                _workspace.solver, games[rest], pruning, limit, verdicts[rest], seen[rest]
            )
        if limit < max_positions:
            for row in part.start + np.flatnonzero(verdicts[part.start : done] == PAUSED):
                verdicts[row], seen[row], _ = search(games[row : row + 1], max_positions, pruning, stop)

    run_in_turns(work, len(games), threads)
    verdicts[verdicts == PAUSED] = UNKNOWN
    return verdicts, seen


def decide_moves(games: Array, max_positions: int, threads: int = 1) -> Array:
    """The verdict after each move of each game; UNWINNABLE at an illegal one.

    The game is solved once, and if it is lost, so is every move. Otherwise each move's search keeps trying
    the game's winning line, and lets a step that is not yet legal wait. The searches share the positions that
    they prove lost. One counts as proven only if the move into it cannot be undone, so that no line from it
    was cut for returning to an earlier position; early deal is off there.
    """
    verdicts = allocate(len(games), (ACTIONS,), np.int8, np.zeros)

    def work(part: slice, stop: threading.Event) -> None:
        done = part.start
        while done < part.stop and not stop.is_set():
            rest = slice(done, part.stop)
            done += calls.decide_moves(
                _workspace.solver, games[rest], NEWEST_PRUNING, max_positions, verdicts[rest]
            )
        for place in np.flatnonzero(verdicts[part.start : done] == PAUSED).tolist():
            row, action = part.start + place // ACTIONS, place % ACTIONS
            if not stop.is_set():
                after = new_positions(1)
                batch.step_all(games[row : row + 1], np.array([action]), after)
                verdicts[row, action] = search(after, max_positions, stop=stop).verdict

    run_in_turns(work, len(games), threads)
    return verdicts
