"""Comparing agents on the same deals, and one recipe over training seeds."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import scipy  # its `stats` loads on first use, which spares a report on one agent a second

from scorpion_agents.benchmark.results import Results
from scorpion_env import InputError
from scorpion_env.kernels import Array


@dataclasses.dataclass(frozen=True)
class Comparison:
    """Two agents on the deals that both played. `difference` is the first's win rate less the second's."""

    first: str
    second: str
    deals: int
    only_first: int  # deals that the first won and the second lost
    only_second: int
    difference: float
    ci95: tuple[float, float]
    p_value: float


def compare(first: Results, second: Results) -> Comparison:
    """The paired difference in win rate, with a two-sided exact McNemar test."""
    if not (isinstance(first, Results) and isinstance(second, Results)):
        raise InputError("compare takes two Results, as evaluate and load_results give them")
    if first.rules != second.rules:
        raise InputError(f"{first.agent} played {first.rules} and {second.agent} played {second.rules}")
    shared, in_first, in_second = np.intersect1d(first.deals, second.deals, return_indices=True)
    if not len(shared):
        raise InputError(f"{first.agent} and {second.agent} have no deal in common")
    first_won, second_won = first.won[in_first], second.won[in_second]
    ahead, behind, deals = (
        int((first_won & ~second_won).sum()),
        int((second_won & ~first_won).sum()),
        len(shared),
    )
    p_value = float(scipy.stats.binomtest(ahead, ahead + behind).pvalue) if ahead + behind else 1.0
    # Bonett and Price's adjusted Wald interval: one more deal won by each agent alone.
    plus, minus = (ahead + 1) / (deals + 2), (behind + 1) / (deals + 2)
    error = np.sqrt((plus + minus - (plus - minus) ** 2) / (deals + 2))
    low, high = np.clip(scipy.stats.norm.interval(0.95, plus - minus, error), -1, 1).tolist()
    return Comparison(
        first.agent, second.agent, deals, ahead, behind, (ahead - behind) / deals, (low, high), p_value
    )


def mean_interval(values: Array) -> tuple[float, tuple[float, float] | None]:
    """The mean, and its 95% Student's t interval if there are two values or more."""
    mean = float(np.mean(values))
    if len(values) < 2:
        return mean, None
    half = float(scipy.stats.t.ppf(0.975, len(values) - 1) * scipy.stats.sem(values))
    return mean, (mean - half, mean + half)


def over_seeds(rates: Sequence[float]) -> tuple[float, float, tuple[float, float]]:
    """The mean, the standard deviation and the 95% Student's t interval of two or more win rates."""
    mean, interval = mean_interval(np.array(rates))
    low, high = np.clip(interval or (0, 1), 0, 1).tolist()
    return mean, float(np.std(rates, ddof=1)), (low, high)
