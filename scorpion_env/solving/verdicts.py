"""Running the solver from Python, on one position or on many, with threads and a table that grows.

The kernels return after each slice of work, so that Ctrl-C stops a long search.
"""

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
    DEFAULT_PRUNING,
    ENTRY,
    FRAME,
    MAX_DEPTH,
    PAUSED,
    SEARCH,
    UNKNOWN,
    copy_entries,
)
from scorpion_env.core.search.line import STEP

DEFAULT_MAX_POSITIONS = 50_000_000
_FIRST_TABLE = 1 << 18  # This must have the capacity for more than `calls.SLICE` positions.
_ENTRIES_PER_SLICE = 16 * calls.SLICE


class SearchResult(NamedTuple):
    verdict: int
    positions: int
    out_of_memory: bool = False


class _Workspace(threading.local):
    """The solver's memory for one thread. It is reused, so that solving an easy game allocates nothing."""

    def __init__(self) -> None:
        self.solver = (np.zeros(1, SEARCH), np.zeros(MAX_DEPTH, FRAME), np.zeros(_FIRST_TABLE, ENTRY))
        self.line, self.spare = np.zeros((2, MAX_DEPTH), STEP)


_workspace = _Workspace()


def _capacity(entries: int) -> int:
    return entries // 4 * 3


def search(
    position: Array, max_positions: int, pruning: int = DEFAULT_PRUNING, stop: threading.Event | None = None
) -> SearchResult:
    """Solve one position. The verdict is UNKNOWN if the positions or the memory run out, or `stop` is set."""
    calls.start(_workspace.solver, position, pruning)
    return _finish(0, max_positions, stop)


def _finish(seen: int, max_positions: int, stop: threading.Event | None) -> SearchResult:
    """Continue this thread's search, which has visited `seen` positions, with a table that grows."""
    state, frames, table = _workspace.solver
    while True:
        limit = min(max_positions, _capacity(len(table)), seen + calls.SLICE)
        verdict, seen = calls.resume((state, frames, table), limit)
        if verdict != PAUSED:
            return SearchResult(verdict, seen)
        if seen >= max_positions or (stop is not None and stop.is_set()):
            return SearchResult(UNKNOWN, seen)
        if seen >= _capacity(len(table)):
            try:
                table = _doubled(table, int(state["stamp"][0]))
            except MemoryError:
                return SearchResult(UNKNOWN, seen, out_of_memory=True)


def _doubled(old: Array, stamp: int) -> Array:
    new = np.zeros(2 * len(old), ENTRY)
    for start in range(0, len(old), _ENTRIES_PER_SLICE):
        copy_entries(old[start : start + _ENTRIES_PER_SLICE], new, stamp)
    return new


def winning_line() -> list[int]:
    """Return the winning actions that this thread's last search found."""
    space = _workspace
    line: list[int] = space.line[: calls.winning_actions(space.solver, space.line, space.spare)].tolist()
    return line


def decide_games(
    games: Array, max_positions: int, threads: int = 1, pruning: int = DEFAULT_PRUNING
) -> tuple[Array, Array]:
    """Return each game's verdict, and the number of positions that were searched for it."""
    verdicts, seen = np.empty(len(games), np.int8), np.empty(len(games), np.int64)
    # The kernel returns straight after a game that needs more than a slice, so that search can be continued.
    limit = min(max_positions, calls.SLICE + 1)

    def work(part: slice, stop: threading.Event) -> None:
        done = part.start
        while done < part.stop and not stop.is_set():
            rest = slice(done, part.stop)
            done += calls.decide_games(
                _workspace.solver, games[rest], pruning, limit, verdicts[rest], seen[rest]
            )
            if verdicts[done - 1] == PAUSED and limit < max_positions:
                verdicts[done - 1], seen[done - 1], _ = _finish(limit, max_positions, stop)

    run_in_turns(work, len(games), threads)
    verdicts[verdicts == PAUSED] = UNKNOWN
    return verdicts, seen


def decide_moves(games: Array, max_positions: int, threads: int = 1) -> Array:
    """Return the verdict after each action in each game. Illegal actions get UNWINNABLE.

    Each game is solved once, and if it is lost then so are all its moves. Otherwise the search of each move
    first tries to reuse the game's winning line, and the searches share the positions that they prove lost.
    """
    verdicts = allocate(len(games), (ACTIONS,), np.int8, np.zeros)

    def work(part: slice, stop: threading.Event) -> None:
        done = part.start
        while done < part.stop and not stop.is_set():
            rest = slice(done, part.stop)
            done += calls.decide_moves(
                _workspace.solver, games[rest], DEFAULT_PRUNING, max_positions, verdicts[rest]
            )
        for place in np.flatnonzero(verdicts[part.start : done] == PAUSED).tolist():
            row, action = part.start + place // ACTIONS, place % ACTIONS
            if not stop.is_set():
                after = new_positions(1)
                batch.step_all(games[row : row + 1], np.array([action]), after)
                verdicts[row, action] = search(after, max_positions, stop=stop).verdict

    run_in_turns(work, len(games), threads)
    return verdicts
