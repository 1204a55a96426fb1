"""Solving one layout in many positions that are much alike, with the help of the line that last won it.

The line only saves time. A win is still played out, and a loss is the solver's own proof.
"""

from scorpion_env.core.arrays import Record
from scorpion_env.core.cards import COLUMNS, DEAL
from scorpion_env.core.compiler.intrinsics import copy_record, local, record, wide
from scorpion_env.core.compiler.jit import kernel
from scorpion_env.core.position import is_face_up
from scorpion_env.core.search.belief.graph import Graph
from scorpion_env.core.search.depth_first import (
    NEWEST_PRUNING,
    PAUSED,
    UNKNOWN,
    WINNABLE,
    line_action,
    run_search,
    start_search,
)
from scorpion_env.core.search.line import INTO_GAP, STEP, mend_line, to_step

_FIRST_STRIDE = 4  # positions searched before the line is tried again
_MOST_STEPS = 63
LINE = record(("length", STEP), ("steps", STEP, _MOST_STEPS))


@kernel
def decide(graph: Graph, game: Record, layout: int) -> int:
    """The verdict on a game with that layout's cards."""
    state, search, frames = graph.state[0], graph.search[0], graph.frames
    line, spare = graph.lines[layout], local(LINE)
    state.work += 2
    if mend_line(game, line.steps, wide(line.length), spare.steps) >= 0:
        return WINNABLE
    limit = wide(state.solver_limit)
    table = graph.table[: 2 * limit]
    start_search(search, frames, game, NEWEST_PRUNING)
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
        _renew(graph, game, line)
    return max(verdict, UNKNOWN)


@kernel
def _renew(graph: Graph, game: Record, line: Record) -> None:
    """The line's moves that the game has made, then the search's, and then the line's others."""
    old, frames, taken = local(LINE), graph.frames, 0
    copy_record(old, line)
    line.length = 0
    for index in range(old.length):
        step = wide(old.steps[index])
        if _is_made(game, step):
            taken |= _append(line, step)
    for depth in range(graph.search[0].depth):
        taken |= _append(line, to_step(frames[depth].position, line_action(frames, depth)))
    for index in range(old.length):
        step = wide(old.steps[index])
        if not (taken >> step % INTO_GAP // COLUMNS) & 1:
            _append(line, step)


@kernel
def _is_made(game: Record, step: int) -> bool:
    if step == DEAL:
        return not game.undealt
    card = step % INTO_GAP // COLUMNS
    if step >= INTO_GAP and is_face_up(game, card) and game.row_of[card] == 0:
        return True
    return bool((game.built >> card) & 1)


@kernel
def _append(line: Record, step: int) -> int:
    """Return the step's card as a set; the deal counts as one more card."""
    if line.length < _MOST_STEPS:
        line.steps[line.length] = step
        line.length += 1
    return 1 << step % INTO_GAP // COLUMNS
