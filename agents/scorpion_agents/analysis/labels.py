"""Solver labels for every legal move of a played game, for use as training targets."""

import contextlib

import numpy as np

from scorpion_agents.analysis.lines import advance, move_table
from scorpion_env import Games, Replay, UndecidedError, solver_limit
from scorpion_env.kernels import Array

SAMPLES = 16


def move_labels(replay: Replay, rng: np.random.Generator | None) -> dict[str, Array]:
    """Return the verdict and the risk of every move, in each position of a game including the last.

    Both arrays have the shape `(positions, 365)`. The risks of a position are NaN if it is not winnable, or
    if the solver could not decide one of its sampled layouts. Without `rng`, the risks are left out.
    """
    count = len(replay.actions) + 1
    moves = move_table([replay.actions] * count)
    games = advance(Games.of([replay.start()] * count), moves, np.arange(count))
    verdicts = games.move_verdicts(max_positions=solver_limit(replay.rules))
    if rng is None:
        return {"move_verdicts": verdicts}
    # A risk is the chance of losing a winnable game, so it is undefined once the game is lost.
    risks, winnable = np.full(verdicts.shape, np.nan, np.float32), (verdicts == 1).any(1)
    try:
        risks[winnable] = games[winnable].views().move_risks(rng, samples=SAMPLES, strict=True)
    except UndecidedError:  # Retry one position at a time, so that the others still get their risks.
        for row in np.flatnonzero(winnable).tolist():
            with contextlib.suppress(UndecidedError):
                risks[[row]] = games[[row]].views().move_risks(rng, samples=SAMPLES, strict=True)
    return {"move_verdicts": verdicts, "move_risks": risks}
