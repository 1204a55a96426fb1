"""Helpers that play, time and format results for the scripts that compare agents."""

import numpy as np

from scorpion_agents import Results, evaluate
from scorpion_agents.analysis.risk import blend
from scorpion_agents.benchmark.statistics.intervals import bounded_interval
from scorpion_env import Rules, deal_verdicts
from scorpion_env.kernels import Array

SUITE, SAMPLES = "validation-winnable", 16
FIRST_DEAL = 5_000_000  # This is where `validation-winnable` starts.


def play(agent: str, folder: str, deals: int, workers: int) -> Results:
    return evaluate(agent, suite=SUITE, first=deals, workers=workers, out=f"{folder}/{agent}")


def winnable_deals(rules: Rules, tried: int) -> tuple[Array, int]:
    """Return the deals from `FIRST_DEAL` on that are proven winnable, and the number left undecided.

    `tried` is the number of deals to solve if no column has hidden cards. Each hidden column makes winnable
    deals about 1.7 times rarer, so the number grows by that factor.
    """
    tried = round(tried * 1.7**rules.hidden_columns)
    verdicts = deal_verdicts(range(FIRST_DEAL, FIRST_DEAL + tried), rules=rules)
    return FIRST_DEAL + np.flatnonzero(verdicts == 1), int((verdicts < 0).sum())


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
