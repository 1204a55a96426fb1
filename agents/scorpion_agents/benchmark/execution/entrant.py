"""An agent's deals cut into jobs, and played here or on workers."""

import dataclasses
import functools
import threading
import uuid
import warnings
from collections.abc import Callable, Generator, Iterator
from typing import Any

import cloudpickle
import numpy as np

from scorpion_agents.benchmark.execution.conversations import Conversation, open_threads
from scorpion_agents.benchmark.execution.outages import CircuitBreaker
from scorpion_agents.benchmark.execution.referee import referee
from scorpion_agents.benchmark.execution.scoresheet import games_on, new_sheet
from scorpion_agents.benchmark.execution.supervisor import Supervisor
from scorpion_agents.benchmark.execution.workers import Workers
from scorpion_agents.benchmark.played import STATUSES, Played, PlayOptions
from scorpion_agents.benchmark.store.transcripts import Transcripts
from scorpion_agents.errors import PolicyOutageError
from scorpion_agents.policies.agent import Agent, Identity
from scorpion_agents.policies.caller import PolicyCaller, settle_env_id
from scorpion_agents.policies.env_ids import OPEN
from scorpion_agents.policies.registry.lookup import Recipe
from scorpion_agents.policies.sb3_models import Model
from scorpion_agents.policies.text_policy import TextPolicy
from scorpion_env import FIRST_TRAINING_DEAL, Games, InputError, deal_verdicts, endgames
from scorpion_env.kernels import Array
from scorpion_env.suites import Deals, deal_array

# The size of a job never depends on the workers, so neither does what a batched policy is shown.
_DEALS_ALONE = 50
_BATCHES_A_JOB = 8
_DEALS_A_WINNABLE_ONE = 8
_MOST_DEALS_A_JOB = 1 << 17
_WARM_UP_DEAL = FIRST_TRAINING_DEAL - 1

Play = Callable[[Games], Array]  # games -> their scoresheet

# On a worker: how each of its threads plays for each run, until the run says that it is over.
_players: dict[tuple[str, int], Play | Supervisor] = {}


class Entrant:
    """An agent that is built and checked, so that a mistake in it costs no games."""

    def __init__(self, recipe: Recipe, options: PlayOptions) -> None:
        self.is_known_by_content = recipe.is_known_by_content
        self._build, self.built = recipe.build, recipe.build()
        # Settled once, so that a policy cannot ask for the hidden cards after it has been labelled.
        env_id = settle_env_id(self.built, options.env_id, options.transform, options.rules)
        self.identity, self.options = (
            _labelled(recipe.identity, env_id),
            dataclasses.replace(options, env_id=env_id),
        )
        caller = PolicyCaller(self.built, options.rules, options.transform, env_id)
        self.policy = caller.policy
        self.is_builtin = isinstance(caller.policy, Agent)
        self.is_batched = options.batched or caller.traits.batched
        self.transcripts = Transcripts() if isinstance(caller.policy, TextPolicy) else None
        if self.transcripts is not None and (options.transform or options.batched):
            raise InputError("a TextPolicy takes neither transform nor batched; see its prompt and in_flight")
        if self.is_builtin:
            caller.policy.check_rules(options.rules)
            if options.transform or (options.batched and not caller.traits.batched):
                raise InputError("a built-in agent takes neither transform nor batched")
        if isinstance(caller.policy, Model):
            probe = Games.deal([_WARM_UP_DEAL], rules=options.rules)
            caller.policy.check_scale(options.transform, lambda: caller.shown(probe, probe.action_mask())[0])
        elif options.retries and self.is_batched and caller.traits.takes_slots and not self.is_builtin:
            warnings.warn(
                "a policy that takes slots is never asked twice, so retries do nothing", stacklevel=2
            )

    @property
    def job_size(self) -> int:
        if not self.is_batched:
            return _DEALS_ALONE
        spare = _DEALS_A_WINNABLE_ONE if self.options.winnable_only else 1
        return min(_BATCHES_A_JOB * self.options.batch_size * spare, _MOST_DEALS_A_JOB)

    def play(self, deals: Deals, workers: Workers, start: int = 0) -> Generator[list[Played], None, None]:
        """The games from index `start` on, a job at a time and in order."""
        return self.play_jobs(jobs_of(deals, start, self.job_size), workers)

    def play_jobs(self, jobs: Iterator[Deals], workers: Workers) -> Generator[list[Played], None, None]:
        try:
            yield from self._play_jobs(jobs, workers)
        except PolicyOutageError as error:
            raise PolicyOutageError(f"{self.identity.agent}: {error}") from error.__cause__

    def _play_jobs(self, jobs: Iterator[Deals], workers: Workers) -> Iterator[list[Played]]:
        if self.transcripts is not None:
            yield from self._converse(jobs, workers, self.transcripts)
            return
        if not workers.are_remote:
            play = _player(self.built, self.options)
            yield from (_play_deals(play, self.options, job) for job in jobs)
            return
        try:
            parcel = cloudpickle.dumps((self._build, self.options))
        except Exception as error:
            raise InputError(
                f"the policy cannot be sent to workers ({error}); name it as module:attribute"
            ) from error
        run, plain = uuid.uuid4().hex, dataclasses.replace(self.options, transform=None)
        try:
            yield from workers.map(
                functools.partial(_play_on_worker, run, parcel, self.is_builtin, plain), jobs
            )
        finally:
            workers.tell_all(functools.partial(_forget, run))

    def _converse(
        self, jobs: Iterator[Deals], workers: Workers, transcripts: Transcripts
    ) -> Iterator[list[Played]]:
        """A game at a time, so that a slow answer holds up no other game."""
        if workers.are_remote:
            warnings.warn(
                "a TextPolicy plays in this process, not on workers: see its in_flight", stacklevel=2
            )
        breaker = CircuitBreaker(self.options.retries)
        with open_threads(self.policy.in_flight) as (threads, stop):

            def play(deal: Deals) -> list[Played]:
                talk = Conversation(self.built, self.options, transcripts, stop, breaker, int(deal[0]))
                return _play_deals(talk.play, self.options, deal)

            # A skipped deal takes a place in the queue, but no thread for long.
            ahead = workers.jobs_ahead * (_DEALS_A_WINNABLE_ONE if self.options.winnable_only else 1)
            deals = (deal for job in jobs for deal in jobs_of(job, 0, 1))
            yield from dataclasses.replace(threads, jobs_ahead=ahead).map(play, deals)


def _labelled(identity: Identity, env_id: str | None) -> Identity:
    if env_id is None:
        return identity
    settings, sees = identity.settings | {"env_id": env_id}, identity.sees_hidden_cards or env_id == OPEN
    return dataclasses.replace(identity, settings=settings, sees_hidden_cards=sees)


def jobs_of(deals: Deals, start: int, size: int) -> Iterator[Deals]:
    return (deals[first : first + size] for first in range(start, len(deals), size))


def _player(policy: Any, options: PlayOptions) -> Play:
    breaker = CircuitBreaker(options.retries)

    def play(games: Games) -> Array:
        sheet = new_sheet(len(games))
        referee(policy, games, sheet, options, breaker)
        return sheet

    if isinstance(policy, Agent):  # load its kernels, so that the first deal is not charged for it
        play(Games.deal([_WARM_UP_DEAL], rules=options.rules))
    return play


@functools.cache
def _endgame_layouts(suite: str) -> Games:
    """A winnable layout of each view. Only an agent that sees hidden cards can tell which it is."""
    return endgames(suite).views.sample_winnable(np.random.default_rng(0), 1, max_draws=100_000)[0]


def _play_deals(play: Play, options: PlayOptions, deals: Deals) -> list[Played]:
    if options.endgames is not None:
        rows = deal_array(deals)
        return games_on(
            play(_endgame_layouts(options.endgames)[rows]), rows.tolist(), ["winnable"] * len(rows)
        )
    numbers, verdicts = deal_array(deals), deal_verdicts(deals, rules=options.rules)
    chosen = verdicts != 0 if options.winnable_only else np.ones(len(deals), np.bool_)
    sheet = play(Games.deal(numbers[chosen], rules=options.rules)) if chosen.any() else new_sheet(0)
    games = games_on(
        sheet, numbers[chosen].tolist(), [STATUSES[found] for found in verdicts[chosen].tolist()]
    )
    if chosen.all():
        return games
    played = iter(games)
    return [
        next(played) if is_chosen else Played(deal, "unwinnable", "skipped")
        for deal, is_chosen in zip(numbers.tolist(), chosen.tolist(), strict=True)
    ]


def _play_on_worker(
    run: str, parcel: bytes, is_builtin: bool, options: PlayOptions, deals: Deals
) -> list[Played]:
    key = run, threading.get_ident()
    if key not in _players:
        _players[key] = (
            _player(cloudpickle.loads(parcel)[0](), options) if is_builtin else Supervisor(parcel, options)
        )
    player = _players[key]
    return _play_deals(player.play if isinstance(player, Supervisor) else player, options, deals)


def _forget(run: str) -> None:
    for key in [key for key in _players if key[0] == run]:
        if isinstance(player := _players.pop(key), Supervisor):
            player.close()
