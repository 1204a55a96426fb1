"""A confidence sequence for a mean from -1 to 1, which stays valid however often it is checked.

The test is a bet. A gambler starts with a wealth of 1 and, on each deal, stakes a fixed fraction of it on the
score being above (or below) a candidate mean. If the candidate is the true mean, the bet is fair, and so is
the average of several such gamblers. By Ville's inequality, the probability that their wealth ever reaches 20
is then at most 5%. The interval holds the candidates against which the wealth is below 20. See Waudby-Smith
and Ramdas, "Estimating means of bounded random variables by betting".

The functions take `counts`, a histogram of the scores over evenly spaced bins from -1 to 1.
"""

import numpy as np
import scipy  # `scipy.optimize` loads on first use, which most reports never reach.

from scorpion_env.kernels import Array

_STAKES = np.geomspace(0.03, 0.9, 8)  # The best stake is about the true mean divided by the variance.
_LOG_THRESHOLD = np.log(20)
_EDGE = 1 - 1e-9
_BINS = 201


def counts_of(differences: Array, bins: int) -> Array:
    """Return a one-score histogram for each difference, as float64 `(len(differences), bins)`.

    A score between two bins is split between them, which keeps its mean and can only lower the wealth.
    """
    places = (np.asarray(differences)[:, None] + 1) * (bins - 1) / 2
    return np.asarray(np.maximum(1 - abs(places - np.arange(bins)), 0))


def _bin_values(counts: Array) -> Array:
    return np.linspace(-1, 1, counts.shape[-1])


def _log_wealth(counts: Array, mean: float) -> Array:
    bets = np.concatenate([_STAKES / (1 + mean), -_STAKES / (1 - mean)])  # No bet can lose all the wealth.
    gains = np.log1p(np.outer(_bin_values(counts) - mean, bets))
    # The clipping prevents overflow, and only affects wealths that are far from the threshold.
    return np.asarray(np.log(np.exp(np.clip(counts @ gains, -50, 50)).mean(-1)))


def rules_out(counts: Array, mean: float) -> Array:
    """Return whether `mean` lies outside the confidence sequence."""
    return np.asarray(_log_wealth(counts, mean) >= _LOG_THRESHOLD)


def mean_of(counts: Array) -> Array:
    return np.asarray(counts @ _bin_values(counts) / counts.sum(-1))


def is_settled(counts: Array, margin: float) -> Array:
    """Return whether the interval excludes zero, or lies within `margin` of zero."""
    settled = rules_out(counts, 0)
    if margin:
        settled |= (abs(mean_of(counts)) < margin) & rules_out(counts, margin) & rules_out(counts, -margin)
    return settled


def interval(counts: Array) -> tuple[float, float]:
    """Return the 95% confidence sequence as it stands after the counted scores."""
    centre = float(np.clip(mean_of(counts), -_EDGE, _EDGE))

    def excess_wealth(mean: float) -> float:
        return float(_log_wealth(counts, mean) - _LOG_THRESHOLD)

    def end(edge: float) -> float:
        if not rules_out(counts, edge * _EDGE):
            return edge
        return float(scipy.optimize.brentq(excess_wealth, centre, edge * _EDGE))

    return end(-1.0), end(1.0)


def interval_of(scores: Array, low: float, high: float) -> tuple[float, float]:
    """Return the 95% confidence sequence for the mean of scores, which are clipped to `[low, high]`."""
    centre, radius = (low + high) / 2, (high - low) / 2
    values, repeats = np.unique((np.clip(scores, low, high) - centre) / radius, return_counts=True)
    lower, upper = interval(repeats @ counts_of(values, _BINS))
    return centre + radius * lower, centre + radius * upper
