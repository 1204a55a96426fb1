"""Where an agent threw winnable deals away."""

from typing import Any

import numpy as np

from scorpion_agents.analysis.lines import NEVER, advance, find_losses
from scorpion_agents.benchmark.results import Results
from scorpion_env import DEAL, STEP_LIMIT
from scorpion_env.kernels import COLUMNS, NO_CARD

STAGES = ("1-5", "6-10", "11-15", "16-20", "21-30", "31+")
KINDS = ("dealing", "filling_a_gap", "building")
_STAGE_EDGES = (0, 5, 10, 15, 20, 30, STEP_LIMIT)
_GAMES_A_BLOCK = 5000


def thrown_away(results: Results, threads: int) -> dict[str, Any]:
    """The winnable deals that were lost, counted by the number and by the kind of the losing move."""
    lost = [
        row for row, game in enumerate(results._games) if game.verdict == "winnable" and game.ending != "won"
    ]
    stages, kinds = np.zeros(len(STAGES), np.int64), np.zeros(len(KINDS), np.int64)
    for start in range(0, len(lost), _GAMES_A_BLOCK):
        starts, moves = results._starts_and_moves(lost[start : start + _GAMES_A_BLOCK])
        losses = find_losses(starts, moves, threads)
        # Any other was stopped by a fault while it could still be won, or is too hard to tell.
        rows = np.flatnonzero((losses.move != NEVER) & losses.certain)
        actions = moves[rows, losses.move[rows]]
        tableau = advance(starts[rows], moves[rows], losses.move[rows]).observation()["tableau"]
        into_gap = tableau[np.arange(len(rows)), actions % COLUMNS, 0] == NO_CARD
        stages += np.histogram(losses.move[rows], _STAGE_EDGES)[0]
        kinds += np.bincount(np.select([actions == DEAL, into_gap], [0, 1], 2), minlength=len(KINDS))
    return {
        "lost": len(lost),
        **{f"moves {stage}": count for stage, count in zip(STAGES, stages.tolist(), strict=True)},
        **dict(zip(KINDS, kinds.tolist(), strict=True)),
        "no_move_found": len(lost) - int(kinds.sum()),
    }
