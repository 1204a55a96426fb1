"""The exact optimality gap: how many more deals the best policy that sees no hidden card would win."""

import dataclasses
import functools
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from scorpion_agents._util.progress import OnProgress, silent
from scorpion_agents.analysis.regret import unseen_count
from scorpion_agents.benchmark.execution.workers import open_workers
from scorpion_agents.benchmark.results import Results
from scorpion_agents.benchmark.statistics.intervals import bounded_interval
from scorpion_agents.policies.optimal import MAX_POSITIONS, is_solvable
from scorpion_env import Game, InputError, Rules, UndecidedError, View, ViewSolver, solve
from scorpion_env.errors import brief
from scorpion_env.kernels import Array

_DEALS_PER_JOB = 20


@dataclasses.dataclass(frozen=True)
class Gap:
    """The result of `optimality_gap`.

    Attributes:
        agent: The agent's name.
        gap: The optimal policy's win rate minus the agent's, as a share of the winnable deals, from 0 to 1.
        ci95: The 95% Student's t interval over the deals, or None for a single deal. It is widened to allow
            for rare, large costs that a small sample can miss, so it is never a single point.
        deals: The sample size, which is the number of winnable deals.
        by_deal: The summed costs of each game, as float64 in the order of `Results.deals`, with NaN for an
            unwinnable deal. A single game's sum can exceed 1.
    """

    agent: str
    gap: float
    ci95: tuple[float, float] | None
    deals: int
    by_deal: Array = dataclasses.field(repr=False, compare=False)

    @classmethod
    def of(cls, agent: str, by_deal: Array) -> "Gap":
        """Summarize the costs of each deal.

        Args:
            agent: The agent's name.
            by_deal: The value of the attribute `by_deal`.

        Returns:
            The mean of the costs that are not NaN, with its interval.
        """
        costs = by_deal[~np.isnan(by_deal)]
        return cls(agent, *bounded_interval(costs, 0.0, 1.0), len(costs), by_deal)


class Grades(NamedTuple):
    """The result of `grade`.

    Attributes:
        gaps: The gap of each of the results, in the order in which they were given.
        optimal_shares: A dict from each winnable deal to the share of its opening's winnable layouts that the
            optimal policy wins. Their mean estimates the share of winnable deals that the policy wins.
    """

    gaps: list[Gap]
    optimal_shares: dict[int, float]


def optimality_gap(
    results: Results, *, workers: int = 1, scheduler: str | None = None, on_progress: OnProgress = silent
) -> Gap:
    """Measure how far an agent is from the best policy that sees no hidden card, on a small deck.

    A move's *cost* is the number of layouts that the best policy wins before the move, minus the number that
    it wins after it. A game that stops while it can still be won, through an illegal move, an error,
    resigning or the step limit, also pays for all the layouts that the best policy would still win. Each
    cost is divided by the number of layouts that were winnable just after the last reveal, and counts only if
    the game's own layout was one of them. The gap is the mean of the summed costs over the winnable deals.

    This estimate is unbiased. Given what the player has seen, all layouts are equally likely, so a cost
    counts with a probability of winnable layouts over all layouts. On average it therefore adds the
    probability of winning that the move gave up, and those probabilities add up to the difference between the
    two win rates. An unwinnable deal adds nothing, so it makes no difference whether the agent played those
    deals too. The estimate varies much less than a difference of wins, and is exactly 0 for `optimal`.

    Args:
        results: The agent's games, from `evaluate` or `load_results`.
        workers: The number of local processes to search on.
        scheduler: The address of a Dask scheduler, to use in place of local processes.
        on_progress: A function that is called as `on_progress(title, done, total, remark)`.

    Returns:
        The gap as a share of the winnable deals, with its interval and its sample size.

    Raises:
        InputError: If the agent sees hidden cards, the games are a duel's, or none of the deals is winnable.
        UndecidedError: If any position is not solved exactly. Rules that the agent `optimal` refuses, such as
            the full deck's, raise this error at once.
    """
    return grade([results], workers=workers, scheduler=scheduler, on_progress=on_progress).gaps[0]


def grade(
    several: Sequence[Results],
    *,
    only: Collection[int] | None = None,
    workers: int = 1,
    scheduler: str | None = None,
    on_progress: OnProgress = silent,
) -> Grades:
    """Do the work of `optimality_gap` for one or more results under the same rules.

    All the games of one deal share one search. The results need not have the same deals. If `only` lists
    some deals, the others are left out as the unwinnable ones are.
    """
    games: dict[int, dict[int, Sequence[int]]] = {}  # For each deal, the actions by the index of the results.
    for index, results in enumerate(several):
        check_gradable(results)
        if results.rules != several[0].rules:
            raise InputError(f"one search cannot grade both {several[0].rules} and {results.rules}")
        for row in results._winnable_rows():
            games.setdefault(results._games[row].deal, {})[index] = results._games[row].actions
    deals = [(deal, by_index) for deal, by_index in games.items() if only is None or deal in only]
    shares, costs = dict[int, float](), dict[int, dict[int, float]]()
    jobs = (deals[start : start + _DEALS_PER_JOB] for start in range(0, len(deals), _DEALS_PER_JOB))
    with open_workers(workers, scheduler) as pool:
        on_progress("grading", 0, len(deals), "deals")
        for graded in pool.map(functools.partial(_grade_deals, several[0].rules), jobs):
            for deal, share, by_agent in graded:
                shares[deal], costs[deal] = share, by_agent
            on_progress("grading", len(shares), len(deals), "deals")
    gaps = []
    for index, results in enumerate(several):
        by_deal = [costs[deal][index] if deal in costs else np.nan for deal in results.deals.tolist()]
        gaps.append(Gap.of(results.agent, np.array(by_deal)))
    return Grades(gaps, shares)


def check_gradable(results: Results) -> None:
    """Raise the error of `optimality_gap`, if it can be told without a search that there is no gap."""
    if not isinstance(results, Results):
        raise InputError(
            f"optimality_gap takes one Results from evaluate or load_results, not {brief(results)}"
        )
    if results._identity.sees_hidden_cards:
        raise InputError(f"{results.agent} sees the hidden cards, so it has no optimality gap")
    if results._conditions.duel:
        raise InputError(
            f"the games of {results.agent} are from a duel, whose early stop would bias the optimality gap; "
            "use bench or evaluate"
        )
    if not is_solvable(results.rules):
        raise UndecidedError(
            f"the openings of {results.rules} are too large to solve exactly, so the optimality gap is not "
            "known; use a small deck such as scorpion-small, or endgame_regret"
        )
    if not results._winnable_rows():
        raise InputError(f"none of the {len(results):,} deals of {results.agent} can be won")


class _CachingSolver(ViewSolver):
    """A solver that answers each question once, because many agents reach the same views of a deal."""

    def __init__(self) -> None:
        super().__init__(max_positions=MAX_POSITIONS)
        self._winnable, self._wins = functools.cache(super().winnable), functools.cache(super().wins)

    def winnable(self, view: View) -> int:
        return self._winnable(view)

    def wins(self, view: View, line: Iterable[int | str] = ()) -> int:
        return self._wins(view, tuple(line))


def _grade_deals(
    rules: Rules, deals: list[tuple[int, dict[int, Sequence[int]]]]
) -> list[tuple[int, float, dict[int, float]]]:
    """Return each deal with its optimal share and the summed costs of each of its games."""
    solver, graded = _CachingSolver(), []
    for deal, games in deals:
        start = Game.deal(deal, rules=rules)
        share = solver.wins(start.view()) / solver.winnable(start.view())
        costs = {index: _summed_costs(solver, start.copy(), actions) for index, actions in games.items()}
        graded.append((deal, share, costs))
    return graded


def _summed_costs(solver: ViewSolver, game: Game, actions: Sequence[int]) -> float:
    """Play a game that starts winnable, and add up its weighted costs.

    The moves between two reveals have the same weight, so their costs add up to the cost of the whole line.
    """
    total, view, line = 0.0, game.view(), list[int]()
    unseen = unseen_count(view)
    for action in actions:
        game.play(action)
        line.append(action)
        if unseen > 1 and unseen_count(after := game.view()) < unseen:
            total += _share(solver, view, solver.wins(view) - solver.wins(view, line))
            if not _is_winnable(game):
                return total
            view, line, unseen = after, [], unseen_count(after)
    return total if game.is_won else total + _share(solver, view, solver.wins(view))


def _share(solver: ViewSolver, view: View, layouts: int) -> float:
    """Divide by the view's winnable layouts, which need not be counted if there is nothing to divide."""
    return layouts / solver.winnable(view) if layouts else 0.0


def _is_winnable(game: Game) -> bool:
    status = solve(game).status
    if status == "unknown":
        raise UndecidedError(f"the solver could not decide this position:\n{game.to_text()}")
    return status == "winnable"
