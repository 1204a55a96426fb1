"""Entry points to the search, the deadlock test and the layouts.

A solver is the tuple `(search, frames, table)`. A search that needs more than `limit` positions is
left PAUSED, for Python to take up with a larger table.
"""

from typing import TypeAlias

from scorpion_env.core.arrays import Array, Record
from scorpion_env.core.compiler.intrinsics import copy_record, local, record, wide
from scorpion_env.core.compiler.jit import kernel, light
from scorpion_env.core.deal import STREAM
from scorpion_env.core.moves import MOVES, list_moves, play
from scorpion_env.core.position import POSITION, unseen_cards
from scorpion_env.core.search.deadlock import LINKS, NEWEST_TEST, find_deadlock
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
from scorpion_env.core.search.line import INTO_GAP, STEP, drop_detours, mend_line

Solver: TypeAlias = tuple[Array, Array, Array]

SLICE = 100_000  # positions between two chances for Ctrl-C
_LINES = record(("known", STEP, MAX_DEPTH), ("mended", STEP, MAX_DEPTH))


@light
def begin(solver: Solver, position: Array, pruning: int) -> None:
    search, frames, _ = solver
    start_search(search[0], frames, position[0], pruning)


@kernel
def go_on(solver: Solver, limit: int) -> tuple[int, int]:
    """The status, and the number of positions seen so far."""
    search, frames, table = solver
    return run_search(search[0], frames, table, limit), search[0].positions


@kernel
def winning_actions(solver: Solver, line: Array, spare: Array) -> int:
    search, frames, _ = solver
    length = drop_detours(frames[0].position, line, write_line(search[0], frames, line), spare)
    for index in range(length):
        line[index] %= INTO_GAP
    return length


@kernel
def decide_games(solver: Solver, games: Array, pruning: int, limit: int, verdicts: Array, seen: Array) -> int:
    """Write verdicts and position counts for a slice of work, and say for how many games."""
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
def _decide_near(solver: Solver, game: Record, limit: int, lines: Record, length: int) -> int:
    """Search a game that lies close to the known line, and stop as soon as that line can be mended.

    Most moves only change the order of the line, which is far cheaper to check than to find.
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
    """Write the verdict after each legal move for a slice of work, and say for how many games."""
    search, frames, table = solver
    limit = min(max_positions, len(table) * 3 // 8)  # as many again are kept from earlier searches
    moves, after, lines, work = local(MOVES), local(POSITION), local(_LINES), 0
    for index in range(len(games)):
        if work > SLICE:
            return index
        game = games[index]
        start_search(search[0], frames, game, pruning & ~EARLY_DEAL)
        verdict = _decide_near(solver, game, limit, lines, 0)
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
            allowed = limit if spent < 3 * SLICE else 1  # Ctrl-C must not wait for one hard game
            verdict = _decide_near(solver, after, allowed, lines, length)
            verdicts[index, action] = UNKNOWN if verdict == PAUSED and allowed == max_positions else verdict
            spent += search[0].positions
            work += search[0].positions
    return len(games)


@kernel
def find_stuck_cards(positions: Array, stuck: Array) -> None:
    """For each position, cards that cannot all move; none if the deadlock test proves nothing."""
    links = local(LINKS)
    for index in range(len(positions)):
        stuck[index] = links.stuck if find_deadlock(positions[index], links, NEWEST_TEST) else 0


@light
def sample_one(game: Array, view: Array, seed: int) -> None:
    stream = local(STREAM)
    stream.state = seed
    sample_layout(game[0], view[0], stream)


@kernel
def sample_all(views: Array, parents: Array, seeds: Array, games: Array) -> None:
    stream = local(STREAM)
    for index in range(len(games)):
        stream.state = seeds[index]
        sample_layout(games[index], views[parents[index]], stream)


@kernel
def fill_all(views: Array, count: int, places: Array, games: Array) -> tuple[int, int]:
    """`count` games for each view. Return the first row that does not fit and its card, or -1 for both."""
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
    """Write a row for each candidate of each view; a view with none is copied."""
    row = 0
    for index in range(len(views)):
        for number in range(max(counts[index], 1)):
            copy_record(named[row], views[index])
            if counts[index]:
                name_turned_card(named[row], number)
            row += 1
