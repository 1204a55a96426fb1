"""Estimate the risk of each move in played games.

A move's *risk* is the share of the view's winnable layouts that the move makes unwinnable. While a game is
winnable, its hidden cards are uniformly distributed over those layouts, so the risk is the chance that the
move loses the game. The sum of a game's risks is therefore an unbiased estimate of the chance of losing.

The player learns nothing between two reveals, so one sample of layouts serves all the moves of a line. Each
layout is solved once at the end of the line, and needs more searches only if it is lost by then.
"""

from typing import NamedTuple

import numpy as np

from scorpion_agents.analysis.lines import NEVER, Losses, find_losses
from scorpion_env import Games, UndecidedError
from scorpion_env.kernels import DECK, Array

SAMPLES = 16
MOST_UNSEEN = DECK  # Some rules hide nearly every card.


class Risks(NamedTuple):
    """The risks of the moves of many games.

    Attributes:
        risk: Each move's risk, in the shape of `moves`. It is NaN after the losing move.
        unseen: The number of unseen cards before each move, in the shape of `moves`.
        unfinished: For each game, whether it stopped while it was still winnable.
    """

    risk: Array
    unseen: Array
    unfinished: Array


class DealRisks(NamedTuple):
    """The risks of many games, summed in two ways.

    Attributes:
        total: Each game's summed risk, plus 1 if it stopped while it was still winnable. One game's total can
            exceed 1; only the mean over games estimates a probability.
        by_unseen: The risk summed over all games, indexed by the number of unseen cards, 0 to `MOST_UNSEEN`.
    """

    total: Array
    by_unseen: Array


def deal_risks(
    starts: Games, moves: Array, rng: np.random.Generator, samples: int, threads: int
) -> DealRisks:
    risk, unseen, unfinished = move_risks(starts, moves, rng, samples, threads)
    risk = np.nan_to_num(risk)
    return DealRisks(risk.sum(1) + unfinished, np.bincount(unseen.ravel(), risk.ravel(), MOST_UNSEEN + 1))


def blend(by_wins: Array, by_risk: Array) -> Array:
    """Combine two estimates of the gap between two agents: one from their wins, and one from their risks.

    Both estimates are unbiased and they are nearly uncorrelated, so their mean has less variance.
    """
    return np.asarray(0.25 * by_wins + 0.75 * by_risk)


def _unseen(games: Games) -> Array:
    """Return the number of unseen cards in each game."""
    counts: Array = np.count_nonzero(games.hidden_cards()[..., 0] >= 0, axis=1)
    return counts


def move_risks(
    starts: Games, moves: Array, rng: np.random.Generator, samples: int, threads: int = 1
) -> Risks:
    """Estimate each move's risk from `samples` layouts, in games that are winnable at the start.

    Raises:
        UndecidedError: If the solver cannot decide a layout. Leaving it out would bias the estimate.
    """
    losses = _certain_losses(starts, moves, threads)
    ends = np.where(losses.move == NEVER, (moves >= 0).sum(1), losses.move + 1)
    risk, unseen = np.full(moves.shape, np.nan), np.zeros(moves.shape, np.int64)
    games, rows, done = starts, np.arange(len(starts)), np.zeros(len(starts), np.int64)
    unfinished = losses.move == NEVER
    # Each pass handles one line of every game. `rows` are the games left, and `done` counts their moves.
    while True:
        stopped = done[rows] == ends[rows]
        unfinished[rows[stopped]] &= ~games[stopped].is_won
        games, rows = games[~stopped], rows[~stopped]
        if not len(rows):
            break
        hidden = _unseen(games)
        lines = _next_lines(games, hidden, moves[rows], done[rows], ends[rows])
        layouts, parents = _layouts(games, hidden, rng, samples, threads)
        lost = _certain_losses(layouts, lines[parents], threads)
        # For each game and move, count the layouts that the move loses, and those still winnable before it.
        lost_at = np.zeros(lines.shape, np.int64)
        np.add.at(lost_at, (parents[lost.move != NEVER], lost.move[lost.move != NEVER]), 1)
        alive = np.bincount(parents)[:, None] - (lost_at.cumsum(1) - lost_at)
        lines[alive == 0] = -1  # Once every layout is lost, the remaining moves need a new sample.
        game, step = np.nonzero(lines >= 0)
        place = rows[game], done[rows[game]] + step
        risk[place], unseen[place] = lost_at[game, step] / alive[game, step], hidden[game]
        for actions in lines.T:
            games = games.step(actions)
        done[rows] += (lines >= 0).sum(1)
    return Risks(risk, unseen, unfinished)


def _certain_losses(starts: Games, moves: Array, threads: int) -> Losses:
    losses = find_losses(starts, moves, threads)
    if not losses.certain.all():
        raise UndecidedError(f"the solver left some positions of {starts.rules} undecided")
    return losses


def _next_lines(games: Games, unseen: Array, moves: Array, done: Array, ends: Array) -> Array:
    """Return each game's next moves, up to and including the next reveal, padded with -1."""
    rows, columns = np.arange(len(games)), []
    while len(rows):
        columns.append(np.full(len(unseen), -1, np.int16))
        columns[-1][rows] = actions = moves[rows, done[rows] + len(columns) - 1]
        games = games.step(actions)
        goes_on = (_unseen(games) == unseen[rows]) & (done[rows] + len(columns) < ends[rows])
        games, rows = games[goes_on], rows[goes_on]
    return np.stack(columns, axis=1)


def _layouts(
    games: Games, unseen: Array, rng: np.random.Generator, samples: int, threads: int
) -> tuple[Games, Array]:
    """Return at least one winnable layout of each game's view, and the index of each layout's game."""
    uncertain = np.flatnonzero(unseen > 1)  # Any other view has only one layout.
    layouts, parents = games[uncertain].views().sample_winnable(rng, samples, threads=threads, strict=True)
    # The real game is itself a uniform draw from the winnable layouts, so using it adds no bias.
    missing = np.setdiff1d(np.arange(len(games)), uncertain[parents])
    return Games.concatenate([layouts, games[missing]]), np.concatenate([uncertain[parents], missing])
