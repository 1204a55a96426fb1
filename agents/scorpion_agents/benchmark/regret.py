"""Estimate how many more deals an agent would win if optimal play took over in the endgame.

A move's *cost* is the chance of winning under optimal play minus that chance after the move, as a share of
the view's winnable layouts. The sum of a game's costs, over the endgame moves made while it was winnable, is
an unbiased estimate of the regret. One game's sum can exceed 1, although the regret cannot.
"""

import dataclasses

import numpy as np

from scorpion_agents._util.progress import OnProgress, silent
from scorpion_agents.analysis.lines import NEVER, find_losses, move_table
from scorpion_agents.analysis.regret import UNSEEN, judge_moves, unseen_count
from scorpion_agents.benchmark.results import Results
from scorpion_agents.benchmark.statistics.intervals import bounded_interval
from scorpion_env import BestPlay, Games, InputError, Replay, solve_view
from scorpion_env.errors import brief, whole_number
from scorpion_env.kernels import Array

_MAX_UNSEEN = 10


@dataclasses.dataclass(frozen=True)
class Regret:
    """The share of winnable deals that an agent would gain if optimal play took over in every endgame.

    Optimal play sees no hidden card. `lower` and `upper` are estimates from a sample of `deals` games, and
    lie between 0 and 1. They differ only where the search ran out of positions, whereas `ci95` also covers
    the sampling error.

    Attributes:
        agent: The agent's name.
        unseen: The greatest number of unseen cards at which a position counts as an endgame.
        deals: The sample size, which is the number of winnable deals.
        reached: How many of those games were still winnable when they reached an endgame.
        inexact: How many of those endgames the search could only bound.
        lower: The estimate from the lower bounds of the moves' costs.
        upper: The estimate from their upper bounds. It equals `lower` if `inexact` is 0.
        ci95: The 95% Student's t interval, from below `lower` to above `upper`, or None for a single deal.
            It is widened to allow for rare, large costs that a small sample can miss.
        by_deal: A float64 array of shape `(n, 2)` with each game's contribution to `lower` and `upper`, or
            NaN for an unwinnable deal. A single game's contribution can exceed 1.
    """

    agent: str
    unseen: int
    deals: int
    reached: int
    inexact: int
    lower: float
    upper: float
    ci95: tuple[float, float] | None
    by_deal: Array = dataclasses.field(repr=False, compare=False)


def endgame_regret(
    results: Results,
    *,
    unseen: int = UNSEEN,
    first: int | None = None,
    max_positions: int = 20_000_000,
    on_progress: OnProgress = silent,
) -> Regret:
    """Compare an agent's stored endgame moves with optimal play that sees no hidden card.

    Args:
        results: The agent's games, from `evaluate` or `load_results`.
        unseen: Moves are judged if they were made with at most this many unseen cards, from 0 to 10. The
            default is 6.
        first: If given, only this many deals from the start of `results` are used.
        max_positions: The number of positions that the search may visit for one move. Where that is too few,
            the result has bounds in place of an exact figure.
        on_progress: A function that is called as `on_progress(title, done, total, remark)` after each game.

    Returns:
        The regret as a share of the winnable deals, with its interval and its sample size.

    Raises:
        InputError: If the agent sees hidden cards, none of the deals is winnable, or an argument is invalid.
        UndecidedError: If the solver could not decide whether one of the deals is winnable.
    """
    if not isinstance(results, Results):
        raise InputError(
            f"endgame_regret takes one Results from evaluate or load_results, not {brief(results)}"
        )
    if results.summary()["sees_hidden_cards"]:
        raise InputError(f"{results.agent} sees the hidden cards, so it has no regret against honest play")
    unseen = whole_number("unseen", unseen, 0, _MAX_UNSEEN)
    limit = whole_number("max_positions", max_positions, 1)
    deals = results.deals[: None if first is None else whole_number("first", first, 1)]
    rows = results._winnable_rows(len(deals))
    if not rows:
        raise InputError(f"none of the {len(deals):,} deals of {results.agent} can be won")
    by_deal, reached = np.full((len(deals), 2), np.nan), 0
    for done, row in enumerate(rows, 1):
        regret = _regret(results.replay(int(deals[row])), unseen, limit)
        by_deal[row] = regret or 0.0
        reached += regret is not None
        on_progress(f"endgames of {results.agent}", done, len(rows), "deals")
    (lower, below), (upper, above) = (bounded_interval(bounds, 0.0, 1.0) for bounds in by_deal[rows].T)
    inexact = int(np.count_nonzero(by_deal[rows, 0] != by_deal[rows, 1]))
    ci95 = (min(below[0], above[0]), max(below[1], above[1])) if below and above else None
    return Regret(results.agent, unseen, len(rows), reached, inexact, lower, upper, ci95, by_deal)


def _regret(replay: Replay, unseen: int, limit: int) -> tuple[float, float] | None:
    """Return bounds on the summed costs of a winnable deal's game, or None if it reached no endgame."""
    end = replay.end()
    if unseen_count(end.view()) > unseen:
        return None
    (losing,), (certain,) = find_losses(Games.of([replay.start()]), move_table([replay.actions]))
    judged = judge_moves(replay, len(replay.actions) if losing == NEVER else losing + 1, unseen, limit)
    costs = [_of_winnable(move.best, *move.cost) for move in judged]
    if losing == NEVER:  # A game that stops while it is winnable gives up its whole chance of winning.
        best = solve_view(end.view(), max_positions=limit, actions=[])
        costs.append((0.0, 0.0) if end.is_won else _of_winnable(best, best.lower, best.upper))
    if not costs:
        return None
    lower, upper = _summed(np.array(costs))
    # Unless the losing move is certain, the game may have been lost before the moves that were judged.
    return lower if certain else 0.0, upper


def _summed(costs: Array) -> tuple[float, float]:
    """Add up the bounds on a game's costs, which are an array of shape `(moves, 2)`.

    An inexact search leaves much the same gap between the bounds at every move, so a plain sum would count
    that gap many times. However, all the moves from any point on cost at most 1 in expectation. Once the gaps
    add up to 1, the upper bound therefore counts 1 for the rest of the game. That point depends only on the
    play so far, so the bound still holds in expectation.
    """
    lower, upper = costs.sum(0).tolist()
    informative = np.cumsum(costs[:, 1] - costs[:, 0]) < 1
    if not informative.all():
        upper = max(float(costs[informative, 1].sum()) + 1, lower)
    return lower, upper


def _of_winnable(best: BestPlay, lower: float, upper: float) -> tuple[float, float]:
    """Convert bounds on a share of all the view's layouts into bounds on a share of its winnable layouts."""
    if best.winnable:
        return lower / best.winnable, upper / best.winnable
    # The winnable share is unknown, but it lies between `best.lower` and 1.
    return lower, min(upper / best.lower, 1.0) if best.lower else float(upper > 0)
