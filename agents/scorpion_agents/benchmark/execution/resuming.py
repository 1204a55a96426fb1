"""Resuming stored games: checking that the policy has not changed, and replaying the games that failed."""

import contextlib
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scorpion_agents.benchmark.execution.prepared import PreparedAgent
from scorpion_agents.benchmark.execution.workers import Workers
from scorpion_agents.benchmark.played import Conditions, Played
from scorpion_agents.benchmark.store.checks import ROWS_PER_CHECK, check_games
from scorpion_agents.benchmark.store.parts import replace_rows, rows_so_far
from scorpion_agents.benchmark.store.rows import GAMES
from scorpion_agents.errors import PolicyError, PolicyOutageError
from scorpion_env import InputError
from scorpion_env.suites import Deals

SAMPLE_SIZE = 10  # The number of games that an unbatched policy, which may be slow, has to repeat.


class StoredGames(NamedTuple):
    """What resuming needs to know about an agent's stored games.

    Attributes:
        total: The number of stored games.
        sample: The games that the policy must be able to repeat.
        failed: The games that were lost because a call raised an error or ran out of time.
    """

    total: int
    sample: list[Played]
    failed: list[Played]


def scan_stored(path: Path, agent: PreparedAgent, deals: Deals, conditions: Conditions) -> StoredGames:
    """Read and verify an agent's stored games."""
    total, sample, failed = 0, list[Played](), list[Played]()
    for job in rows_so_far(path, GAMES, deals, agent.job_size if agent.policy.batched else ROWS_PER_CHECK):
        check_games(path, job, agent.identity, conditions)
        total += len(job)
        failed += [game for game in job if game.ending == "error"]
        if not agent.policy.batched:
            sample = [*sample, *filter(_was_played, job)][:SAMPLE_SIZE]
        # A batched policy's randomness depends on its whole job, so prefer a job in which no call failed.
        elif not any(map(_was_played, sample)) or (_has_failures(sample) and not _has_failures(job)):
            sample = job
    return StoredGames(total, sample, failed)


def _was_played(game: Played) -> bool:
    return game.ending not in ("skipped", "error")


def _has_failures(job: Sequence[Played]) -> bool:
    return any(game.failed_calls for game in job)


def check_unchanged(agent: PreparedAgent, sample: Sequence[Played], job: Deals, workers: Workers) -> int:
    """Play `job`, which includes the sample's deals, and return how many of the sample's games agree.

    Raises:
        InputError: If any game differs from the stored one.
    """
    stored = {game.deal: game for game in sample if _was_played(game)}
    if not stored:
        return 0
    (again,) = agent.play_jobs(iter([job]), workers)
    pairs = [(stored[new.deal], new) for new in again if new.deal in stored]
    # An occasional failed call does not show that the policy has changed, if some other game is finished.
    decisive = [(old, new) for old, new in pairs if new.ending != "error"]
    for old, new in decisive or pairs:
        if (new.actions, new.ending) != (old.actions, old.ending):
            raise _policy_changed(agent, new)
    return len(decisive)


def replay_failed(
    path: Path, agent: PreparedAgent, failed: Sequence[Played], workers: Workers, *, is_checked: bool
) -> int:
    """Play the failed games again, store the new games in their place, and return how many there were."""
    if not failed:
        return 0
    replayed: dict[int, Played] = {}
    jobs = agent.play(np.array([game.deal for game in failed]), workers)
    try:
        # If these deals keep failing, they stay lost, so that the benchmark can go on to the other deals.
        with contextlib.suppress(PolicyError, PolicyOutageError), contextlib.closing(jobs):
            for old, new in zip(failed, itertools.chain.from_iterable(jobs), strict=True):
                shared = min(len(old.actions), len(new.actions))
                if is_checked and not agent.policy.batched and new.actions[:shared] != old.actions[:shared]:
                    replayed.clear()
                    raise _policy_changed(agent, new)
                replayed[new.deal] = new
    finally:
        replace_rows(path, GAMES, replayed)
    return len(replayed)


def _policy_changed(agent: PreparedAgent, game: Played) -> InputError:
    note = f" ({game.note})" if game.note else ""
    return InputError(
        f"{agent.identity.agent} no longer plays deal {game.deal} as stored{note}. Either the policy has "
        "changed, or it is random and does not use the seed given to its reset. Choose another folder or, "
        "if the policy cannot repeat its moves, pass --resume-unchecked"
    )
