"""Playing, timing and printing, for the scripts that compare agents."""

import numpy as np

from scorpion_agents import Results, evaluate
from scorpion_agents.analysis.risk import blend
from scorpion_agents.benchmark.statistics.intervals import bounded_interval
from scorpion_env import Rules, deal_verdicts
from scorpion_env.kernels import Array

SUITE, SAMPLES = "validation-winnable", 16
QUICK_CHAMPION = "champion-v3,samples=600,lines=250,playouts=false"
FIRST_DEAL = 5_000_000  # under other rules, which have no suites


def play(agent: str, folder: str, deals: int, workers: int) -> Results:
    return evaluate(agent, suite=SUITE, first=deals, workers=workers, out=f"{folder}/{agent}")


def winnable_deals(rules: Rules, tried: int) -> tuple[Array, int]:
    """Those proven winnable, and how many are undecided. `tried` is the range with no hidden column."""
    tried = round(tried * 1.7**rules.hidden_columns)  # each column makes a winnable deal that much rarer
    verdicts = deal_verdicts(range(FIRST_DEAL, FIRST_DEAL + tried), rules=rules)
    return FIRST_DEAL + np.flatnonzero(verdicts == 1), int((verdicts < 0).sum())


def cpu_seconds(agent: str, deals: int) -> float:
    """Timed afresh, since stored games may have been played on another machine."""
    evaluate(agent, suite=SUITE, first=1)  # loads the kernels
    return float(evaluate(agent, suite=SUITE, first=deals).summary()["cpu_seconds"] / deals)


def cells(mean: float, interval: tuple[float, float] | None, style: str) -> str:
    low, high = interval or (np.nan, np.nan)
    return f"{100 * mean:{style}} ({100 * low:{style}} to {100 * high:{style}})"


def gain_cells(ours: Results, theirs: Results, by_risk: Array) -> list[str]:
    """The paired difference by wins, by risk and by the blend."""
    by_wins = ours.won.astype(np.int64) - theirs.won
    return [
        cells(*bounded_interval(one, -1, 1), "+.1f") for one in (by_wins, by_risk, blend(by_wins, by_risk))
    ]
