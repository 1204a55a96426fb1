"""Helpers that play, time and format results for the scripts that compare agents."""

import numpy as np

from scorpion_agents import Results, evaluate
from scorpion_agents.analysis.risk import blend
from scorpion_agents.benchmark.statistics.intervals import bounded_interval
from scorpion_env.kernels import Array

SUITE, SAMPLES = "validation-winnable", 16


def play(agent: str, folder: str, deals: int, workers: int) -> Results:
    return evaluate(agent, suite=SUITE, first=deals, workers=workers, out=f"{folder}/{agent}")


def cpu_seconds(agent: str, deals: int) -> float:
    """Measure the agent's CPU time per deal. Stored games may have been timed on another machine."""
    evaluate(agent, suite=SUITE, first=1)  # Load the kernels before timing.
    return float(evaluate(agent, suite=SUITE, first=deals).summary()["cpu_seconds"] / deals)


def cells(mean: float, interval: tuple[float, float] | None, style: str) -> str:
    """Format a share and its interval in percent, as in "61.4 (57.1 to 65.6)"."""
    low, high = interval or (np.nan, np.nan)
    return f"{100 * mean:{style}} ({100 * low:{style}} to {100 * high:{style}})"


def gain_cells(ours: Results, theirs: Results, by_risk: Array) -> list[str]:
    """Format the paired differences by wins, by risk and by the blend."""
    by_wins = ours.won.astype(np.int64) - theirs.won
    return [
        cells(*bounded_interval(one, -1, 1), "+.1f") for one in (by_wins, by_risk, blend(by_wins, by_risk))
    ]
