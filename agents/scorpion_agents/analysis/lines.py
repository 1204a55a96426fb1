"""Many played games at once: replaying their moves, and finding where each was lost.

`moves` is int16, `(n, longest)`, with -1 after the end of a game.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scorpion_env import Games, solver_limit
from scorpion_env.kernels import Array

NEVER = -1


class Losses(NamedTuple):
    move: Array  # the index of the move after which each game is proven lost, or NEVER
    certain: Array  # whether it is proven winnable before that move, or at the end if there is none


def move_table(games: Sequence[Sequence[int]]) -> Array:
    lengths = np.fromiter(map(len, games), np.int64, len(games))
    moves = np.full((len(games), max(lengths.max(initial=0), 1)), -1, np.int16)
    played = np.fromiter(itertools.chain.from_iterable(games), np.int16, lengths.sum())
    moves[np.arange(moves.shape[1]) < lengths[:, None]] = played
    return moves


def advance(starts: Games, moves: Array, counts: Array) -> Games:
    """The games after their first `counts` moves."""
    order = np.argsort(-counts, kind="stable")  # so that those still moving are always the first rows
    games, stopped = starts[order], []
    for step, moving in enumerate(
        np.searchsorted(-counts[order], -np.arange(counts.max(initial=0))).tolist()
    ):
        if moving < len(games):
            stopped.append(games[moving:])
            games = games[:moving]
        games = games.step(moves[order[:moving], step])
    return Games.concatenate([games, *reversed(stopped)])[np.argsort(order)]


def find_losses(starts: Games, moves: Array, threads: int = 1) -> Losses:
    """Where games that can be won at the start were lost. A lost game stays lost, so this can bisect."""
    limit, lengths = solver_limit(starts.rules), (moves >= 0).sum(1)
    ends = advance(starts, moves, lengths).verdicts(max_positions=limit, threads=threads)
    lost = np.flatnonzero(ends == 0)
    found, certain = np.full(len(starts), NEVER), ends == 1
    starts, moves, dead = starts[lost], moves[lost], lengths[lost]
    # A deadlock costs one position to prove, and a win dozens. So bisect for the first deadlock, and
    # only then search, backward from there in growing strides.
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
