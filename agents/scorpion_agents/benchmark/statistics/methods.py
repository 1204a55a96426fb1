"""Intervals over both training seeds and deals, for scores that are known deal by deal.

A method's games form a table of seeds by deals. Both are random, so this is a crossed random-effects design.
The variance due to seeds is estimated as in Welch's t-test. The variance due to deals is the variance between
deals minus the residual noise. The two parts are added, each scaled by its own critical value, because the
Welch-Satterthwaite approximation for their sum gives intervals that are too narrow with two or three seeds.
"""

from typing import NamedTuple

import numpy as np
import scipy

from scorpion_env.kernels import Array

_MIN_P_VALUE = 1e-12


class Estimate(NamedTuple):
    mean: float
    ci95: tuple[float, float]
    p_value: float  # The test is two-sided, against a mean of zero.


def over_seeds_and_deals(first: Array, second: Array | None = None) -> Estimate:
    """Estimate the mean of `first` or, given `second`, the difference between their means.

    Each table holds wins or scores on the same deals, with shape `(seeds, deals)`. At least one of them must
    have several rows. A table with one row is a single agent, which has no variance due to seeds.
    """
    tables = [first.astype(float)] + ([] if second is None else [-second.astype(float)])
    by_deal, deals = np.sum([table.mean(0) for table in tables], axis=0), first.shape[1]
    pooled = [table for table in tables if len(table) > 1]
    # Runs that tie by chance still differ, so their standard deviation is taken as at least one deal.
    of_seeds = np.array([max(table.mean(1).var(ddof=1), deals**-2) / len(table) for table in pooled])
    freedom = min(map(len, pooled)) - 1.0
    if len(set(map(len, pooled))) == 1:  # With unequal numbers of seeds, Welch's interval is too narrow.
        freedom *= of_seeds.sum() ** 2 / (of_seeds**2).sum()
    deal_freedom = max(deals - 1, 1)
    noise = sum(_residual_squares(table) / (deal_freedom * (len(table) - 1) * len(table)) for table in pooled)
    of_deals = max(by_deal.var() * deals / deal_freedom - noise, 1 / deals) / deals

    def half_width(alpha: float) -> float:
        critical = -scipy.special.stdtrit([freedom, deal_freedom], alpha / 2)  # These are quantiles of t.
        return float(np.sqrt(np.square(critical) @ [of_seeds.sum(), of_deals]))

    mean, half = float(by_deal.mean()), half_width(0.05)
    interval = max(mean - half, 0.0 if second is None else -1.0), min(mean + half, 1.0)
    if half_width(_MIN_P_VALUE) <= abs(mean):
        return Estimate(mean, interval, _MIN_P_VALUE)
    if abs(mean) < 1e-12:
        return Estimate(mean, interval, 1.0)
    # The p-value is the level at which the interval just reaches zero.
    log_p = scipy.optimize.brentq(lambda log: half_width(np.exp(log)) - abs(mean), np.log(_MIN_P_VALUE), 0)
    return Estimate(mean, interval, float(np.exp(log_p)))


def _residual_squares(table: Array) -> float:
    return float(((table - table.mean(0) - table.mean(1)[:, None] + table.mean()) ** 2).sum())
