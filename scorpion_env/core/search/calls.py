"""The kernels through which Python calls the solver, the deadlock test and the layout samplers.

A solver is the tuple `(search, frames, table)`. A search that needs more than `limit` positions gets the
result PAUSED, and Python can then continue it with a larger table.
"""

from typing import TypeAlias

from scorpion_env.core.arrays import Array, Record
from scorpion_env.core.compiler.intrinsics import copy_record, local, record, wide
from scorpion_env.core.compiler.jit import kernel, light
from scorpion_env.core.deal import STREAM
from scorpion_env.core.moves import MOVES, list_moves, play
from scorpion_env.core.position import POSITION, unseen_cards
from scorpion_env.core.search.deadlock import LINKS, TEST_V1, find_deadlock
from scorpion_env.core.search.depth_first import (
    EARLY_DEAL,
    MAX_DEPTH,
    PAUSED,
    UNKNOWN,
    UNWINNABLE,
    WINNABLE,
    run_search,
    start_related_search,
    start_search,
    write_line,
)
from scorpion_env.core.search.layouts import count_candidates, fill_layout, name_turned_card, sample_layout
from scorpion_env.core.search.line import STEP, TO_EMPTY_COLUMN, drop_needless_steps, mend_line

Solver: TypeAlias = tuple[Array, Array, Array]

SLICE = 100_000  # A kernel returns to Python after about this many positions, so that Ctrl-C works.
_WINNING_LINES = record(("known", STEP, MAX_DEPTH), ("mended", STEP, MAX_DEPTH))


@light
def start(solver: Solver, position: Array, pruning: int) -> None:
    search, frames, _ = solver
    start_search(search[0], frames, position[0], pruning)


@kernel
def resume(solver: Solver, limit: int) -> tuple[int, int]:
    """Continue the search, and return its result and the number of positions visited so far."""
    search, frames, table = solver
    return run_search(search[0], frames, table, limit), search[0].positions


@kernel
def winning_actions(solver: Solver, line: Array, spare: Array) -> int:
    """Write the actions of the winning line that was just found to `line`, and return their number."""
    search, frames, _ = solver
    length = drop_needless_steps(frames[0].position, line, write_line(search[0], frames, line), spare)
    for index in range(length):
        line[index] %= TO_EMPTY_COLUMN
    return length


@kernel
def decide_games(solver: Solver, games: Array, pruning: int, limit: int, verdicts: Array, seen: Array) -> int:
    """Solve games until about SLICE positions have been searched, and return how many were solved.

    Each game's result is written to `verdicts`, and its number of positions to `seen`.
    """
    search, frames, table = solver
    work = 0
    for index in range(len(games)):
        start_search(search[0], frames, games[index], pruning)
        verdicts[index] = run_search(search[0], frames, table, limit)
        seen[index] = search[0].positions
        work += seen[index]
        if work > SLICE:
            return index + 1
    return len(games)


@kernel
def _decide_related(solver: Solver, game: Record, limit: int, lines: Record, length: int) -> int:
    """Solve a game that is similar to one whose winning line is `lines.known[:length]`.

    Most moves only change the order in which the winning line must be played. So the search pauses at growing
    intervals, and stops as soon as that line wins from the position that it has reached.
    """
    search, frames, table = solver
    start_related_search(search[0], frames, game)
    verdict, seen = PAUSED, 0
    while verdict == PAUSED and seen < limit:
        if length and mend_line(frames[search[0].depth].position, lines.known, length, lines.mended) >= 0:
            return WINNABLE
        seen = min(seen + 2 + seen // 8, limit)
        verdict = run_search(search[0], frames, table, seen)
    return verdict


@kernel
def decide_moves(solver: Solver, games: Array, pruning: int, max_positions: int, verdicts: Array) -> int:
    """Write the verdict after each legal move of each game, and return how many games were finished.

    The kernel returns after about SLICE positions. It writes nothing for illegal moves or for a lost game.
    """
    search, frames, table = solver
    limit = min(max_positions, len(table) * 3 // 8)  # The table also holds up to `limit` lost positions.
    moves, after, lines, work = local(MOVES), local(POSITION), local(_WINNING_LINES), 0
    for index in range(len(games)):
        if work > SLICE:
            return index
        game = games[index]
        start_search(search[0], frames, game, pruning & ~EARLY_DEAL)
        verdict = _decide_related(solver, game, limit, lines, 0)
        spent = search[0].positions
        work += spent
        if verdict == UNWINNABLE:
            continue
        length = write_line(search[0], frames, lines.known) if verdict == WINNABLE else 0
        list_moves(game, moves)
        for place in range(moves.total):
            action = wide(moves.actions[place])
            copy_record(after, game)
            play(after, action)
            if search[0].lost > limit:
                start_search(search[0], frames, game, search[0].pruning)
            # The remaining moves of a hard game are left PAUSED for Python, so that Ctrl-C need not wait.
            allowed = limit if spent < 3 * SLICE else 1
            verdict = _decide_related(solver, after, allowed, lines, length)
            verdicts[index, action] = UNKNOWN if verdict == PAUSED and allowed == max_positions else verdict
            spent += search[0].positions
            work += search[0].positions
    return len(games)


@kernel
def find_stuck_cards(positions: Array, stuck: Array) -> None:
    """Write, for each position, a set of cards that cannot all move, or 0 if no deadlock is found."""
    links = local(LINKS)
    for index in range(len(positions)):
        stuck[index] = links.stuck if find_deadlock(positions[index], links, TEST_V1) else 0


@light
def sample_one(game: Array, view: Array, seed: int) -> None:
    stream = local(STREAM)
    stream.state = seed
    sample_layout(game[0], view[0], stream)


@kernel
def sample_all(views: Array, parents: Array, seeds: Array, games: Array) -> None:
    """Fill each game with a random layout of the view whose index is in `parents`."""
    stream = local(STREAM)
    for index in range(len(games)):
        stream.state = seeds[index]
        sample_layout(games[index], views[parents[index]], stream)


@kernel
def fill_all(views: Array, count: int, places: Array, games: Array) -> tuple[int, int]:
    """Fill `count` games for each view from `places`.

    Return the first row that does not fit its view and the card at fault, or `(-1, -1)` if all rows fit.
    """
    for parent in range(len(views)):
        unseen = unseen_cards(views[parent])
        for index in range(parent * count, (parent + 1) * count):
            card = fill_layout(games[index], views[parent], unseen, places[index])
            if card >= 0:
                return index, card
    return -1, -1


@kernel
def count_all_candidates(views: Array, counts: Array) -> None:
    for index in range(len(views)):
        counts[index] = count_candidates(views[index])


@kernel
def name_all_turned(views: Array, counts: Array, named: Array) -> None:
    """Write one row for each candidate of each view's unnamed card. A view without one is copied."""
    row = 0
    for index in range(len(views)):
        for number in range(max(counts[index], 1)):
            copy_record(named[row], views[index])
            if counts[index]:
                name_turned_card(named[row], number)
            row += 1
