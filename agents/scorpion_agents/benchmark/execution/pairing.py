"""Playing a duel's games: two agents on the same winnable deals, for as long as the test needs them."""

import contextlib
import itertools
from collections.abc import Generator, Iterator
from pathlib import Path

import numpy as np

from scorpion_agents.benchmark.deals import Chosen
from scorpion_agents.benchmark.execution.evaluation import Evaluation
from scorpion_agents.benchmark.execution.prepared import PreparedAgent
from scorpion_agents.benchmark.execution.workers import Workers
from scorpion_agents.benchmark.played import Played
from scorpion_agents.benchmark.store.duels import DuelGames
from scorpion_agents.benchmark.store.folder import RESULTS_FOLDER, read_benchmark
from scorpion_env import InputError, Rules, deal_verdicts
from scorpion_env.kernels import Array
from scorpion_env.suites import Deals

DEALS_PER_JOB = 20
_DEALS_PER_SOLVE = 256


class Winnable:
    """Those deals of a list that are not proven lost. They are solved only when they are needed."""

    def __init__(self, deals: Deals, rules: Rules) -> None:
        self._deals, self._rules = deals, rules
        self._found: list[int] = []
        self._solved = 0

    def between(self, start: int, stop: int) -> Array:
        while len(self._found) < stop and self._solved < len(self._deals):
            size = max(stop - len(self._found), _DEALS_PER_SOLVE)
            block = np.asarray(self._deals[self._solved : self._solved + size])
            self._found += block[deal_verdicts(block, rules=self._rules) != 0].tolist()
            self._solved += len(block)
        return np.array(self._found[start:stop], np.int64)

    def jobs(self, agent: PreparedAgent, start: int) -> Iterator[Deals]:
        """Yield the jobs from index `start` on. They are small for an unbatched agent, which may be slow."""
        size = agent.options.batch_size if agent.policy.batched else DEALS_PER_JOB
        while len(job := self.between(start, start + size)):
            yield job
            start += size


def duel_deals(chosen: Chosen, rules: Rules, folder: Path | None) -> tuple[Winnable, Chosen]:
    """Return the deals to play, and those that the folder lists. A new folder lists only the first deal."""
    stored = None
    if folder is not None and RESULTS_FOLDER.exists(folder):
        _, stored, conditions = read_benchmark(folder)
        if not conditions.duel:
            raise InputError(f"{folder} is not marked as a duel's folder; choose another folder")
    deals = chosen.deals
    if stored is not None and chosen.are_fresh:
        deals = np.concatenate([stored, deals])[: len(deals)]
    winnable = Winnable(deals, rules)
    first = winnable.between(0, 1 if stored is None else len(stored))
    if not len(first):
        raise InputError("none of these deals can be won")
    if stored is not None and not np.array_equal(stored[: len(first)], first):
        raise InputError(f"{folder} holds games of other deals, or under other rules; choose another folder")
    return winnable, Chosen(first if stored is None else stored, chosen.are_fresh)


def resume_duel(evaluation: Evaluation, stored: DuelGames, winnable: Winnable) -> None:
    """Check that each agent may continue from its stored games, by the same check as in a benchmark."""
    for agent, path, games in zip(evaluation.agents, stored.paths, stored.games, strict=True):
        job = next(winnable.jobs(agent, 0))
        # A game with a failed call may have been played again outside its job, with other random numbers.
        sample = [game for game in games[: len(job)] if not game.failed_calls]
        evaluation.check_resumable(agent, path, sample, job)
    evaluation.record_new_games()
    stored.conditions = evaluation.conditions


def games_of(
    agent: PreparedAgent, stored: list[Played], winnable: Winnable, pool: Workers
) -> Generator[list[Played], None, None]:
    """Yield the agent's stored games, and then new ones.

    Each game that was lost to a failed call is played once more, alone. The sequential test needs
    independent deals, whereas one failed call can lose a whole batch.
    """
    stored = stored[: len(winnable.between(0, len(stored)))]  # This duel may ask for fewer deals.
    # A batched policy's randomness depends on its whole job, so a partly stored job is played again whole.
    known = len(stored) % agent.options.batch_size if agent.policy.batched else 0
    with contextlib.closing(agent.play_jobs(winnable.jobs(agent, len(stored) - known), pool)) as blocks:
        rest = (games if index else games[known:] for index, games in enumerate(blocks))
        for games in filter(None, itertools.chain([stored], rest)):
            failed = [place for place, game in enumerate(games) if game.ending == "error"]
            alone = (np.array([games[place].deal]) for place in failed)
            for place, (new,) in zip(failed, agent.play_jobs(alone, pool) if failed else (), strict=True):
                calls = games[place].failed_calls
                games[place] = new._replace(
                    failed_calls=new.failed_calls + calls, retried_calls=new.retried_calls + calls
                )
            yield games


def paired(
    first: Iterator[list[Played]], second: Iterator[list[Played]], most: int
) -> Iterator[tuple[list[Played], list[Played]]]:
    """Yield the two agents' games in blocks of equal length, as soon as both agents have played them."""
    ones, others = list[Played](), list[Played]()
    while (ones := ones or next(first, [])) and (others := others or next(second, [])):
        size = min(len(ones), len(others), most)
        yield ones[:size], others[:size]
        ones, others = ones[size:], others[size:]
