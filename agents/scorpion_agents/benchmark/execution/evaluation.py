"""Playing some agents on the same deals, and storing and resuming their games."""

import contextlib
import dataclasses
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from scorpion_agents.benchmark.deals import Chosen
from scorpion_agents.benchmark.execution.prepared import PreparedAgent
from scorpion_agents.benchmark.execution.resuming import check_unchanged, replay_failed, scan_stored
from scorpion_agents.benchmark.execution.workers import Workers, open_workers
from scorpion_agents.benchmark.played import Conditions, Played
from scorpion_agents.benchmark.store import folder as store
from scorpion_agents.benchmark.store.checks import ROWS_PER_CHECK
from scorpion_agents.benchmark.store.parts import resumable_rows
from scorpion_agents.benchmark.store.rows import GAMES
from scorpion_agents.benchmark.store.transcripts import Transcripts
from scorpion_env import InputError, __version__
from scorpion_env.suites import Deals


@dataclasses.dataclass
class Evaluation:
    """A benchmark or a duel in progress.

    Attributes:
        agents: The agents that play.
        deals: The deals that the folder lists.
        conditions: What the results record. Resuming an agent's games can change them.
        workers: Where the games are played.
        out: The results folder, if there is one.
        resume_unchecked: Whether a user's policy is excused from repeating its stored games.
        notes: A sentence for each agent whose games were partly read from the folder.
    """

    agents: Sequence[PreparedAgent]
    deals: Deals
    conditions: Conditions
    workers: Workers
    out: Path | None
    resume_unchecked: bool
    notes: list[str] = dataclasses.field(default_factory=list)

    def games(self, index: int) -> contextlib.AbstractContextManager[Iterator[list[Played]]]:
        """Return one agent's games in order, a block at a time: first the stored ones, and then new ones."""
        agent, path = self.agents[index], None
        if self.out is not None:
            path = store.games_file(self.out, index, agent.identity)
            self._resume(agent, self.out, path)
        play = functools.partial(agent.play, self.deals, self.workers)
        return resumable_rows(path, GAMES, self.deals, ROWS_PER_CHECK, play)

    def check_resumable(self, agent: PreparedAgent, path: Path, sample: Sequence[Played], job: Deals) -> int:
        """Make a user's policy repeat a sample of its stored games, and return how many it repeated.

        If the policy is excused from this check, the conditions record that instead.
        """
        if agent.is_known_by_content or not store.holds_games(path):
            return 0
        if self._must_repeat(agent):
            return check_unchanged(agent, sample, job, self.workers)
        self.conditions = dataclasses.replace(self.conditions, resumed_unchecked=True)
        return 0

    def record_new_games(self) -> None:
        """Add this release and its retries to the conditions, because it is about to add games."""
        self.conditions = dataclasses.replace(
            self.conditions,
            retries=max(self.conditions.retries, self.agents[0].options.retries),
            releases=tuple(dict.fromkeys([*self.conditions.releases, __version__])),
        )

    def _must_repeat(self, agent: PreparedAgent) -> bool:
        return not self.resume_unchecked and not agent.policy.is_text  # No answer is ever paid for twice.

    def _resume(self, agent: PreparedAgent, out: Path, path: Path) -> None:
        stored = scan_stored(path, agent, self.deals, self.conditions)
        job = np.array([game.deal for game in stored.sample], np.int64)
        repeated = self.check_resumable(agent, path, stored.sample, job)
        if stored.failed or stored.total < len(self.deals):
            self.record_new_games()
            store.amend_manifest(out, self.conditions)
        replayed = replay_failed(
            path, agent, stored.failed, self.workers, is_checked=self._must_repeat(agent)
        )
        if not stored.total:
            return
        note = f"{stored.total - replayed:,} of {len(self.deals):,} games are stored ones from {out}"
        if repeated:
            note += f", of which {repeated:,} were played again and agree"
        if replayed:
            note += f"; {replayed:,} that were lost to a failed call were played again"
        self.notes.append(f"{agent.identity.agent}: {note}")


@contextlib.contextmanager
def open_evaluation(
    agents: Sequence[PreparedAgent],
    chosen: Chosen,
    *,
    workers: int,
    scheduler: str | None,
    out: Path | None,
    resume: bool,
    resume_unchecked: bool,
    duel: bool = False,
) -> Iterator[Evaluation]:
    """Start the workers and lock the results folder, which must be new or made with the same settings."""
    resume = resume or resume_unchecked
    if resume and out is None:
        raise InputError("there is nothing to resume without a results folder; pass out (--out)")
    conditions = Conditions.of(agents[0].policy.rules, agents[0].options, chosen.deals)
    conditions = dataclasses.replace(conditions, fresh_deals=chosen.are_fresh, duel=duel)
    with contextlib.ExitStack() as stack:
        pool = stack.enter_context(open_workers(workers, scheduler))
        if out is not None:
            benchmark = store.Benchmark([agent.identity for agent in agents], chosen.deals, conditions)
            stack.enter_context(store.open_benchmark(out, benchmark))
            conditions = _adopt_folder(out, agents, resume)
        yield Evaluation(agents, chosen.deals, conditions, pool, out, bool(resume_unchecked))


def _adopt_folder(out: Path, agents: Sequence[PreparedAgent], resume: bool) -> Conditions:
    """Connect each agent to its files in the folder, and return the folder's conditions."""
    identities, _, conditions = store.read_benchmark(out)
    for index, (agent, identity) in enumerate(zip(agents, identities, strict=True)):
        path = store.games_file(out, index, identity)
        if store.holds_games(path) and not (resume or agent.is_known_by_content):
            raise InputError(
                f"{out} already holds games of {identity.agent}, and nothing shows that this is the same "
                "policy; choose another folder or, if it is the same, pass resume=True (--resume)"
            )
        # An older format computed versions differently, and the games keep their stored version.
        agent.identity = dataclasses.replace(agent.identity, version=identity.version)
        if agent.transcripts is not None:
            agent.transcripts = Transcripts(path)
    if (current := [agent.identity for agent in agents]) != identities:
        store.amend_manifest(out, conditions, current)
    return conditions
