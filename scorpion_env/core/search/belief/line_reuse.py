"""Solving a sampled layout with the help of the winning line that was last found for it.

The search solves each layout in many similar positions, and the same moves usually win again. The stored line
only saves time: every win is still played out in full, and every loss is proven by the solver.
"""

from scorpion_env.core.arrays import Record
from scorpion_env.core.cards import COLUMNS, DEAL
from scorpion_env.core.compiler.intrinsics import copy_record, local, record, wide
from scorpion_env.core.compiler.jit import kernel
from scorpion_env.core.position import is_face_up
from scorpion_env.core.search.belief.graph import Graph
from scorpion_env.core.search.depth_first import (
    DEFAULT_PRUNING,
    DIVES,
    PAUSED,
    UNKNOWN,
    WINNABLE,
    action_at,
    run_search,
    start_search,
)
from scorpion_env.core.search.line import STEP, TO_EMPTY_COLUMN, mend_line, to_step

_FIRST_STRIDE = 4  # The solver searches this many positions before the stored line is tried again.
_MAX_STEPS = 63
WINNING_LINE = record(("length", STEP), ("steps", STEP, _MAX_STEPS))


@kernel
def decide(graph: Graph, game: Record, layout: int) -> int:
    """Return the verdict on `game`, whose hidden cards come from the given layout of the sample.

    The stored line is tried first. If it fails, the solver runs, and pauses at growing intervals to try the
    line again from the position that it has reached.
    """
    state, search, frames = graph.state[0], graph.search[0], graph.frames
    line, spare = graph.winning_lines[layout], local(WINNING_LINE)
    state.work += 2
    if mend_line(game, line.steps, wide(line.length), spare.steps) >= 0:
        return WINNABLE
    limit = wide(state.solver_limit)
    table = graph.table[: 2 * limit]
    start_search(search, frames, game, DEFAULT_PRUNING | DIVES if state.lazy else DEFAULT_PRUNING)
    verdict, seen = PAUSED, 0
    while verdict == PAUSED and seen < limit:
        seen = min(seen + _FIRST_STRIDE + seen // 2, limit) if line.length else limit
        verdict = run_search(search, frames, table, seen)
        if verdict == PAUSED and line.length:
            state.work += 2
            if mend_line(frames[search.depth].position, line.steps, wide(line.length), spare.steps) >= 0:
                verdict = WINNABLE
    state.work += search.positions
    if verdict == WINNABLE:
        _update_line(graph, game, line)
    return UNKNOWN if verdict == PAUSED else verdict


@kernel
def _update_line(graph: Graph, game: Record, line: Record) -> None:
    """Rewrite a stored line after the solver has found a win.

    The new line has the old steps that `game` has already played, then the solver's steps, and then the old
    steps of all the other cards.
    """
    old, frames, taken = local(WINNING_LINE), graph.frames, 0
    copy_record(old, line)
    line.length = 0
    for index in range(old.length):
        step = wide(old.steps[index])
        if _is_played(game, step):
            taken |= _append(line, step)
    for depth in range(graph.search[0].depth):
        taken |= _append(line, to_step(frames[depth].position, action_at(frames, depth)))
    for index in range(old.length):
        step = wide(old.steps[index])
        if not (taken >> step % TO_EMPTY_COLUMN // COLUMNS) & 1:
            _append(line, step)


@kernel
def _is_played(game: Record, step: int) -> bool:
    """Return whether the effect of `step` is already present in `game`."""
    if step == DEAL:
        return not game.undealt
    card = step % TO_EMPTY_COLUMN // COLUMNS
    if step >= TO_EMPTY_COLUMN and is_face_up(game, card) and game.row_of[card] == 0:
        return True
    return bool((game.built >> card) & 1)


@kernel
def _append(line: Record, step: int) -> int:
    """Append a step if there is room, and return its card as a set. The deal counts as card 52."""
    if line.length < _MAX_STEPS:
        line.steps[line.length] = step
        line.length += 1
    return 1 << step % TO_EMPTY_COLUMN // COLUMNS
