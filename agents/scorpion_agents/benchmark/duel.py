"""Playing two agents on the same winnable deals until a sequential test shows which is better."""

import contextlib
import dataclasses
import numbers
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from scorpion_agents._util.progress import OnProgress, silent
from scorpion_agents.analysis.lines import move_table
from scorpion_agents.analysis.risk import SAMPLES, blend, deal_risks
from scorpion_agents.benchmark.deals import DealsArgument, choose_deals
from scorpion_agents.benchmark.execution.evaluation import open_evaluation
from scorpion_agents.benchmark.execution.pairing import (
    DEALS_PER_JOB,
    duel_deals,
    games_of,
    paired,
    resume_duel,
)
from scorpion_agents.benchmark.execution.prepared import PreparedAgent, prepare_agents
from scorpion_agents.benchmark.played import BATCH_SIZE, MOVE_SECONDS, Played, PlayOptions
from scorpion_agents.benchmark.statistics import sequential
from scorpion_agents.benchmark.statistics.tally import Tally
from scorpion_agents.benchmark.store.duels import open_duel_games
from scorpion_agents.policies.registry.lookup import recipe_for
from scorpion_agents.tables import caveat_lines, fault_lines
from scorpion_env import Games, InputError, Rules, UndecidedError
from scorpion_env._util.files import checked_path
from scorpion_env.errors import brief
from scorpion_env.kernels import Array
from scorpion_env.rules import SCORPION
from scorpion_env.suites import WINNABLE_SUITES

_SUITE = "validation-winnable"
_DEALS_UNDER_OTHER_RULES = range(WINNABLE_SUITES[_SUITE], WINNABLE_SUITES[_SUITE] + 1_000_000)
_WIDEST_BLEND, _BLEND_BINS = 2, 201  # The test needs a bounded score, and a sum of risks can exceed 1.


@dataclasses.dataclass(frozen=True)
class Duel:
    """The result of `duel`.

    Attributes:
        first: The first agent's name.
        second: The second agent's name.
        deals: The number of deals that both agents played. None of these deals is proven lost.
        winner: The better agent's name, or None.
        within_margin: Whether the interval lies within the margin. If this is False and there is no winner,
            the duel ran out of deals.
        difference: The first agent's share of the deals won, minus the second agent's. With `risk`, it is
            estimated by the blend of wins and risk.
        ci95: The 95% interval of the difference, which remains valid although the duel stopped early.
        first_wins: The number of deals that the first agent won.
        second_wins: The number of deals that the second agent won.
        notes: Any faults and caveats, as sentences.
        undecided: The number of these deals that the solver could not decide.
    """

    first: str
    second: str
    deals: int
    winner: str | None
    within_margin: bool
    difference: float
    ci95: tuple[float, float]
    first_wins: int
    second_wins: int
    notes: list[str]
    undecided: int = 0


def duel(
    first: Any,
    second: Any,
    *,
    margin: float = 1.0,
    risk: bool = False,
    suite: str | None = None,
    deals: DealsArgument = None,
    max_deals: int | None = None,
    rules: Rules | None = None,
    seed: int = 0,
    workers: int = 1,
    scheduler: str | None = None,
    batch_size: int = BATCH_SIZE,
    move_seconds: float | None = MOVE_SECONDS,
    retries: int = 0,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    resume_unchecked: bool = False,
    on_progress: OnProgress = silent,
) -> Duel:
    """Play two agents until one is shown to be better, or they are shown to be within a margin.

    A sequential test examines the results after every deal. Deals that are proven lost are skipped.

    Args:
        first: A policy, as `evaluate` takes it.
        second: The other policy.
        margin: The difference, in percentage points, below which the agents count as equal.
        risk: Whether to decide by a blend of wins and risk, which needs fewer deals but more solving.
        suite: The name of a suite. The default is `validation-winnable` for plain Scorpion, and the deals
            from 5,000,000 under other rules.
        deals: Deal numbers, a range as `"FIRST-LAST"`, a file or `"fresh:N"`, in place of a suite.
        max_deals: The number of deals to take from the start of the suite or the list.
        rules: The rules to play under. The default is plain Scorpion, unless an env id names a variant.
        seed: The seed from which each policy's own seeds are derived.
        workers: The number of local processes to play on.
        scheduler: The address of a Dask scheduler, to use in place of local processes.
        batch_size: The largest number of games that a batched policy is given at once.
        move_seconds: The time limit for one call of a user's policy, or None for no limit.
        retries: How many times to repeat a call that raised an error.
        out: A folder in which to store the games. It must be new, or hold a duel of the same agents.
        resume: Whether to continue from the games of your own policies that `out` already holds.
        resume_unchecked: Whether to resume without making those policies repeat any game.
        on_progress: A function that is called as `on_progress(title, done, total, remark)`.

    Returns:
        The winner, if there is one, and the difference with its interval.

    Raises:
        InputError: If an argument is invalid or contradicts a policy, or `out` holds other results.
        UndecidedError: If `risk` is set and the solver cannot decide a deal.
    """
    if isinstance(margin, bool) or not isinstance(margin, numbers.Real) or not 0 <= margin < 100:
        raise InputError(f"the margin is in points, from 0 to below 100, not {brief(margin)}")
    agents = prepare_agents(
        [recipe_for(first), recipe_for(second)],
        PlayOptions(seed, False, batch_size, retries, move_seconds),
        rules,
        on_workers=workers != 1 or scheduler is not None,
    )
    _make_names_distinct(agents)
    rules, identities = agents[0].policy.rules, [agent.identity for agent in agents]
    if risk and (seeing := [identity.agent for identity in identities if identity.sees_hidden_cards]):
        raise InputError(f"{seeing[0]} sees hidden cards, so risk does not estimate its wins")
    if suite is None and deals is None:
        suite, deals = (_SUITE, None) if rules == SCORPION else (None, _DEALS_UNDER_OTHER_RULES)
    folder = None if out is None else checked_path(out)
    chosen = choose_deals(suite, deals, max_deals, rules)
    winnable, listed = duel_deals(chosen, rules, folder)
    names, tallies = [identity.agent for identity in identities], list(map(Tally, identities))
    scale, counts = (_WIDEST_BLEND, np.zeros(_BLEND_BINS)) if risk else (1, np.zeros(3))
    done, stored = 0, None
    with contextlib.ExitStack() as stack:
        evaluation = stack.enter_context(
            open_evaluation(
                agents,
                listed,
                workers=workers,
                scheduler=scheduler,
                out=folder,
                resume=resume,
                resume_unchecked=resume_unchecked,
                duel=True,
            )
        )
        # Any games that are played ahead are wasted when the test stops.
        pool = dataclasses.replace(evaluation.workers, jobs_ahead=1)
        if folder is not None:
            stored = stack.enter_context(
                open_duel_games(folder, identities, listed.deals, evaluation.conditions)
            )
            resume_duel(evaluation, stored, winnable)
        jobs = [
            stack.enter_context(contextlib.closing(games_of(agent, games, winnable, pool)))
            for agent, games in zip(agents, stored.games if stored else ([], []), strict=True)
        ]
        for ones, others in paired(jobs[0], jobs[1], DEALS_PER_JOB if risk else BATCH_SIZE):
            gaps = _blended_gaps(ones, others, rules, seed) if risk else _gaps(ones, others)
            running = counts + sequential.counts_of(gaps / scale, len(counts)).cumsum(0)
            settled = sequential.is_settled(running, margin / 100 / scale)
            used = int(settled.argmax()) + 1 if settled.any() else len(gaps)
            if stored is not None:
                stored.put(done, [ones[:used], others[:used]])
            counts, done = running[used - 1], done + used
            tallies[0].add(ones[:used])
            tallies[1].add(others[:used])
            low, high = np.clip(np.multiply(scale, sequential.interval(counts)), -1, 1).tolist()
            remark = f"deals, {100 * low:+.1f} to {100 * high:+.1f} points"
            on_progress("duel", done, done if settled.any() else len(chosen.deals), remark)
            if settled.any():
                break
    difference = float(np.clip(scale * sequential.mean_of(counts), -1, 1))
    has_winner = bool(sequential.rules_out(counts, 0))
    summaries = [tally.summary(evaluation.conditions) for tally in tallies]
    notes = [f"{summary['agent']} sees hidden cards" for summary in summaries if summary["sees_hidden_cards"]]
    if undecided := summaries[0]["unknown"]:
        notes.append(
            f"The solver left {undecided:,} of these deals undecided. They were played too, so the "
            "difference and the margin are shares of the deals that are not proven lost."
        )
    return Duel(
        first=names[0],
        second=names[1],
        deals=done,
        winner=names[difference < 0] if has_winner else None,
        within_margin=max(-low, high) <= margin / 100,
        difference=difference,
        ci95=(low, high),
        first_wins=summaries[0]["wins"],
        second_wins=summaries[1]["wins"],
        notes=notes
        + [line for summary in summaries for line in (*fault_lines(summary), *caveat_lines(summary))],
        undecided=undecided,
    )


def _make_names_distinct(agents: Sequence[PreparedAgent]) -> None:
    if agents[0].identity.agent == agents[1].identity.agent:
        for agent, place in zip(agents, ("first", "second"), strict=True):
            agent.identity = dataclasses.replace(agent.identity, agent=f"{agent.identity.agent} [{place}]")


def _gaps(ones: list[Played], others: list[Played]) -> Array:
    pairs = zip(ones, others, strict=True)
    return np.array([(one.ending == "won") - (other.ending == "won") for one, other in pairs])


def _blended_gaps(ones: list[Played], others: list[Played], rules: Rules, seed: int) -> Array:
    """Return each deal's difference by the blend of wins and risk."""

    def risk(game: Played) -> float:
        # Both games of a deal draw the same layouts until their moves differ, so those risks cancel.
        start, rng = Games.deal([game.deal], rules=rules), np.random.default_rng([seed, game.deal])
        return float(deal_risks(start, move_table([game.actions]), rng, SAMPLES, 1).total[0])

    if undecided := [game.deal for game in ones if game.verdict == "unknown"]:
        raise UndecidedError(
            f"the solver left deal {undecided[0]} undecided, so there is no estimate by risk"
        )
    by_risk = [
        0 if one.actions == other.actions else risk(other) - risk(one)
        for one, other in zip(ones, others, strict=True)
    ]
    return np.clip(blend(_gaps(ones, others), np.array(by_risk)), -_WIDEST_BLEND, _WIDEST_BLEND)
