"""Replay many played games at once, and find the move at which each was lost.

In this package, `moves` is an int16 array of shape `(games, length of the longest game)`, padded with -1.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scorpion_env import Games, IllegalMoveError, kernels, solver_limit
from scorpion_env.kernels import Array

NEVER = -1


class Losses(NamedTuple):
    """Where each game of a batch was lost.

    Attributes:
        move: The index of the first move after which the game is proven unwinnable, or `NEVER`.
        certain: Whether the game is proven winnable just before that move. For a game that has no such move,
            this says whether its final position is proven winnable.
    """

    move: Array
    certain: Array


def move_table(games: Sequence[Sequence[int]]) -> Array:
    """Return the games' actions as one padded `moves` array."""
    lengths = np.fromiter(map(len, games), np.int64, len(games))
    moves = np.full((len(games), max(lengths.max(initial=0), 1)), -1, np.int16)
    played = np.fromiter(itertools.chain.from_iterable(games), np.int16, lengths.sum())
    moves[np.arange(moves.shape[1]) < lengths[:, None]] = played
    return moves


def advance(starts: Games, moves: Array, counts: Array) -> Games:
    """Return each game after its first `counts[game]` moves, which must be legal."""
    games = kernels.to_positions(starts)
    if not _play_moves(games, moves, counts, np.empty(kernels.MAX_MOVES, np.int16)):
        raise IllegalMoveError("one of these games has an illegal move")
    return kernels.to_games(games, rules=starts.rules)


@kernels.kernel
def _play_moves(games: Array, moves: Array, counts: Array, legal: Array) -> bool:
    """Play the moves in place, and return False as soon as one is illegal. `legal` is scratch space."""
    for row in range(len(games)):
        for step in range(counts[row]):
            action, is_legal = moves[row, step], False
            for place in range(kernels.list_moves(games[row], legal)):
                is_legal |= legal[place] == action
            if not is_legal:
                return False
            kernels.play(games[row], action)
    return True


def find_losses(starts: Games, moves: Array, threads: int = 1) -> Losses:
    """Find the losing move of games that start winnable. A lost game stays lost, so bisection works."""
    limit, lengths = solver_limit(starts.rules), (moves >= 0).sum(1)
    ends = advance(starts, moves, lengths).verdicts(max_positions=limit, threads=threads)
    lost = np.flatnonzero(ends == 0)
    found, certain = np.full(len(starts), NEVER), ends == 1
    starts, moves, dead = starts[lost], moves[lost], lengths[lost]
    # The solver proves a deadlock in one position, but needs dozens to prove a win. The first pass therefore
    # bisects for the first deadlock, and the second searches backward from there in doubling strides.
    # Each game is proven lost after `dead` moves, and is not proven lost after `alive` moves.
    for max_positions, stride in ((1, moves.shape[1]), (limit, 1)):
        alive, sure = np.zeros(len(lost), np.int64), np.ones(len(lost), np.bool_)
        while len(rows := np.flatnonzero(dead - alive > 1)):
            probes = np.maximum(dead[rows] - stride, (alive[rows] + dead[rows]) // 2)
            verdicts = advance(starts[rows], moves[rows], probes).verdicts(
                max_positions=max_positions, threads=threads
            )
            dead[rows[verdicts == 0]] = probes[verdicts == 0]
            rest = verdicts != 0
            alive[rows[rest]], sure[rows[rest]] = probes[rest], verdicts[rest] == 1
            stride = min(2 * stride, moves.shape[1])
    found[lost], certain[lost] = dead - 1, sure
    return Losses(found, certain)
