"""95% confidence intervals."""

import math
import statistics
from collections.abc import Sequence

import numpy as np
import scipy  # Its modules load on first use. `scipy.stats` is avoided, because it takes a second to load.

from scorpion_env.kernels import Array

_Z = statistics.NormalDist().inv_cdf(0.975)


def wilson(successes: float, trials: int) -> tuple[float, float]:
    """Return the 95% Wilson score interval. SciPy's version would take a second to import."""
    centre = successes + _Z**2 / 2
    half = _Z * math.sqrt(successes * (trials - successes) / trials + _Z**2 / 4)
    low, high = ((centre + sign * half) / (trials + _Z**2) for sign in (-1, 1))
    return low if successes else 0.0, high if successes < trials else 1.0


def mean_interval(values: Array, least_sd: float = 0) -> tuple[float, tuple[float, float] | None]:
    """Return the mean and its 95% Student's t interval, which is None for a single value."""
    mean, count = float(np.mean(values)), len(values)
    if count < 2:
        return mean, None
    critical = scipy.special.stdtrit(count - 1, 0.975)  # This is the quantile of Student's t distribution.
    half = float(critical * max(float(np.std(values, ddof=1)), least_sd) / np.sqrt(count))
    return mean, (mean - half, mean + half)


def bounded_interval(values: Array, low: float, high: float) -> tuple[float, tuple[float, float] | None]:
    """Return the mean and its 95% t interval, for a mean from `low` to `high`. Single values may lie outside.

    A small sample can miss a rare large value. The standard deviation is therefore taken to be at least what
    two more values at each end would give, as in Agresti and Coull's interval for a proportion.
    """
    mean = float(np.clip(np.mean(values), low, high))
    least_sd = np.sqrt(2 * ((mean - low) ** 2 + (high - mean) ** 2) / max(len(values) - 1, 1))
    raw, interval = mean_interval(values, least_sd)
    return mean, interval and (max(interval[0] - raw + mean, low), min(interval[1] - raw + mean, high))


def over_seeds(wins: Sequence[int], deals: int) -> tuple[float, float, tuple[float, float]]:
    """Return the mean, standard deviation and 95% t interval of two or more runs' shares of fixed deals."""
    shares = np.array(wins) / deals
    mean, interval = mean_interval(shares, least_sd=1 / deals)  # Runs that tie by chance still differ.
    low, high = np.clip(interval or (0, 1), 0, 1).tolist()
    return mean, float(np.std(shares, ddof=1)), (low, high)


def over_seeds_and_sample(shares: Sequence[float], deals: int) -> tuple[float, float]:
    """Return the 95% interval of a method's score, from each run's share of the same `deals` deals.

    The half-widths of the t interval over the seeds and of Wilson's interval over the deals are added in
    quadrature. Wilson's part assumes that all the runs win the same deals, so it errs on the wide side. The
    interval needs no stored games, so a score has the same one in a protocol, a report and a reference curve.
    """
    mean, by_seeds = mean_interval(np.array(shares), least_sd=1 / deals)
    if by_seeds is None:
        return wilson(round(mean * deals), deals)
    low, high = wilson(mean * deals, deals)
    below, above = (math.hypot(by_seeds[1] - mean, end - mean) for end in (low, high))
    return max(mean - below, 0), min(mean + above, 1)
