"""Playing a benchmark, and storing and resuming it."""

import contextlib
import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from scorpion_agents.adapters.sb3_models import Model
from scorpion_agents.benchmark.deals import Chosen
from scorpion_agents.benchmark.played import Conditions, Played
from scorpion_agents.benchmark.runner import Entrant
from scorpion_agents.benchmark.store import folder as store
from scorpion_agents.benchmark.store.checks import ROWS_A_CHECK, check_games
from scorpion_agents.benchmark.store.parts import rows_so_far, stored_from
from scorpion_agents.benchmark.store.rows import GAMES
from scorpion_agents.benchmark.store.transcripts import Transcripts
from scorpion_agents.benchmark.workers import Workers, open_workers
from scorpion_agents.progress import OnProgress
from scorpion_env import InputError
from scorpion_env.suites import Deals

_RECHECKED = 10


@dataclasses.dataclass
class Run:
    """Some agents on the same deals. `conditions` is final once `games` has been through every agent."""

    entrants: Sequence[Entrant]
    deals: Deals
    conditions: Conditions
    out: Path | None
    resume_unchecked: bool
    on_progress: OnProgress
    workers: Workers

    def games(self, index: int) -> Iterator[list[Played]]:
        """One agent's games in order, a block at a time: those that are stored, then new ones."""
        entrant, done = self.entrants[index], 0
        with contextlib.ExitStack() as stack:
            for games in self._blocks(index, stack):
                done += len(games)
                self.on_progress(entrant.identity.agent, done, len(self.deals), "deals")
                yield games

    def _blocks(self, index: int, stack: contextlib.ExitStack) -> Iterator[list[Played]]:
        entrant, done = self.entrants[index], 0
        path = self.out and store.games_file(self.out, index, entrant.identity)
        talks = entrant.transcripts is not None
        if talks:
            entrant.transcripts = Transcripts(path)
        for games in rows_so_far(path, GAMES, self.deals, ROWS_A_CHECK) if path else ():
            check_games(path, games, entrant.identity, self.conditions)  # type: ignore[arg-type]
            if not (done or entrant.is_builtin or talks or self.resume_unchecked):
                self._check_unchanged(entrant, games)
            done += len(games)
            yield games
        retries = entrant.options.retries if done < len(self.deals) else 0
        unchecked = self.resume_unchecked and done > 0 and not entrant.is_builtin
        if entrant.transcripts is not None:  # a model is never asked again, so it is never checked
            unchecked = entrant.transcripts.are_stored and done < len(self.deals)
        self._note(retries, unchecked=unchecked)
        new = stack.enter_context(contextlib.closing(entrant.play(self.deals, self.workers, done)))
        yield from stack.enter_context(stored_from(path, GAMES, len(self.deals), done, new)) if path else new

    def _note(self, retries: int, *, unchecked: bool) -> None:
        """Record in the manifest what this run has added to the conditions."""
        changes = {
            "retries": max(self.conditions.retries, retries),
            "resumed_unchecked": self.conditions.resumed_unchecked or unchecked,
        }
        if self.out and any(getattr(self.conditions, name) != value for name, value in changes.items()):
            store.amend_manifest(self.out, **changes)
            self.conditions = store.read_benchmark(self.out).conditions

    def _check_unchanged(self, entrant: Entrant, stored: list[Played]) -> None:
        """Play a few stored deals again: a user's policy can change outside its module, as weights do."""
        played = [game for game in stored if game.ending != "skipped"]
        clean = [game for game in played if not (game.failed_calls or game.note)]
        games = {game.deal: game for game in (clean or played)[:_RECHECKED]}
        # A batched policy's randomness depends on its whole job, except that a model has none.
        whole_job = entrant.is_batched and not isinstance(entrant.policy, Model)
        deals = self.deals[: entrant.job_size] if whole_job else np.array(list(games))
        again = itertools.chain.from_iterable(entrant.play(deals, self.workers)) if games else ()
        pairs = [(games[new.deal], new) for new in again if new.deal in games]
        # A call that fails now and then proves nothing, so long as another game is played through.
        decisive = [(old, new) for old, new in pairs if new.ending != "error"]
        for old, new in decisive or pairs:
            if (new.actions, new.ending) != (old.actions, old.ending):
                raise InputError(
                    f"{entrant.identity.agent} no longer plays deal {old.deal} as stored"
                    + (f" ({new.note})" if new.note else "")
                    + ": it has changed, or is random without using the seed given to its reset; choose "
                    "another folder or, if it cannot repeat its moves, pass --resume-unchecked"
                )


@contextlib.contextmanager
def open_run(
    entrants: Sequence[Entrant],
    chosen: Chosen,
    workers: int,
    scheduler: str | None,
    out: Path | None,
    resume_unchecked: bool,
    on_progress: OnProgress,
) -> Iterator[Run]:
    conditions = Conditions.of(entrants[0].options, fresh_deals=chosen.are_fresh)
    with contextlib.ExitStack() as stack:
        pool = stack.enter_context(open_workers(workers, scheduler))
        if out is not None:
            settings = store.bench_settings(
                [entrant.identity for entrant in entrants], chosen.deals, conditions
            )
            stack.enter_context(store.open_store(out, settings))
            identities, _, conditions = store.read_benchmark(out)
            for entrant, identity in zip(entrants, identities, strict=True):
                entrant.identity = identity  # the version that the games are stored under
        yield Run(entrants, chosen.deals, conditions, out, bool(resume_unchecked), on_progress, pool)
