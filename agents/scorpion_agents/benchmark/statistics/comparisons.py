"""The paired comparison of two agents on the same deals."""

import dataclasses

import numpy as np
import scipy  # Its modules load on first use. `scipy.stats` is avoided, because it takes a second to load.

from scorpion_agents.benchmark.results import Results
from scorpion_agents.benchmark.statistics import sequential
from scorpion_env import InputError
from scorpion_env.kernels import Array

_ENDS = ((1 - 0.95) / 2, (1 + 0.95) / 2)  # A 95% interval lies between these two quantiles.


@dataclasses.dataclass(frozen=True)
class Comparison:
    """The result of `compare`: two agents on the deals that both played.

    Attributes:
        first: The first agent's name.
        second: The second agent's name.
        deals: The number of deals that both agents played.
        only_first: The number of deals that the first agent won and the second lost.
        only_second: The number of deals that the second agent won and the first lost.
        difference: The first agent's win rate minus the second's, over all the shared deals.
        ci95: The 95% interval of `difference`.
        p_value: The p-value of a two-sided exact McNemar test, or None if `sequential` is true.
        winnable: The number of shared deals that are winnable. It is None if the solver left any of them
            undecided, or if none is winnable.
        share_difference: The difference as a share of the `winnable` deals, or None.
        share_ci95: The 95% interval of `share_difference`, or None.
        sequential: Whether either agent's games come from a duel. A duel stops as soon as its result is
            clear, so the intervals are then confidence sequences, which allow for the early stop.
    """

    first: str
    second: str
    deals: int
    only_first: int
    only_second: int
    difference: float
    ci95: tuple[float, float]
    p_value: float | None
    winnable: int | None = None
    share_difference: float | None = None
    share_ci95: tuple[float, float] | None = None
    sequential: bool = False


def compare(first: Results, second: Results) -> Comparison:
    """Compare two agents' win rates on the deals that both played.

    The interval is Bonett and Price's adjusted Wald interval, and the test is McNemar's. Both assume that the
    number of deals was fixed in advance, so games from a duel get a sequential interval and no p-value.

    Args:
        first: One agent's games, from `evaluate` or `load_results`.
        second: The other agent's games, under the same rules.

    Returns:
        The difference, first minus second, with its 95% interval and p-value.

    Raises:
        InputError: If the agents played under different rules, or have no deal in common.
    """
    if not (isinstance(first, Results) and isinstance(second, Results)):
        raise InputError("compare takes two Results objects, as returned by evaluate or load_results")
    if first.rules != second.rules:
        raise InputError(f"{first.agent} played {first.rules} and {second.agent} played {second.rules}")
    shared, in_first, in_second = np.intersect1d(first.deals, second.deals, return_indices=True)
    if not len(shared):
        raise InputError(f"{first.agent} and {second.agent} have no deal in common")
    is_sequential = first._conditions.duel or second._conditions.duel
    gaps = first.won[in_first].astype(np.int64) - second.won[in_second]
    ahead, behind = int((gaps > 0).sum()), int((gaps < 0).sum())
    comparison = Comparison(
        first.agent,
        second.agent,
        len(shared),
        ahead,
        behind,
        *_paired(gaps, is_sequential),
        p_value=None if is_sequential else _mcnemar(ahead, behind),
        sequential=is_sequential,
    )
    verdicts = [first._games[row].verdict for row in in_first.tolist()]
    has_undecided = "unknown" in verdicts or any(
        one._conditions.undecided_left_out for one in (first, second)
    )
    gaps = gaps[[verdict == "winnable" for verdict in verdicts]]
    if has_undecided or not len(gaps):
        return comparison
    difference, interval = _paired(gaps, is_sequential)
    return dataclasses.replace(
        comparison, winnable=len(gaps), share_difference=difference, share_ci95=interval
    )


def _mcnemar(ahead: int, behind: int) -> float:
    """Return the two-sided p-value of these counts of heads and tails from a fair coin."""
    fewer, more = sorted((ahead, behind))
    # The incomplete beta function gives the binomial tail. For near ties, the two tails add up to 1.
    return 1.0 if more - fewer <= 1 else 2 * float(scipy.special.betainc(more, fewer + 1, 0.5))


def _paired(gaps: Array, is_sequential: bool) -> tuple[float, tuple[float, float]]:
    """Return the mean of differences that are -1, 0 or 1, and its 95% interval."""
    if is_sequential:
        return float(gaps.mean()), sequential.interval_of(gaps, -1, 1)
    # Bonett and Price's adjustment adds, for each agent, one deal that only this agent won.
    deals = len(gaps) + 2
    plus, minus = ((gaps > 0).sum() + 1) / deals, ((gaps < 0).sum() + 1) / deals
    error = np.sqrt((plus + minus - (plus - minus) ** 2) / deals)
    low, high = np.clip(plus - minus + error * scipy.special.ndtri(_ENDS), -1, 1).tolist()
    return float(gaps.mean()), (low, high)
