"""An agent that is ready to play. Its deals are cut into jobs, which run in this process or on workers."""

import dataclasses
import functools
import threading
import uuid
from collections.abc import Callable, Generator, Iterator, Sequence

import cloudpickle
import numpy as np

from scorpion_agents.benchmark.execution.conversations import Conversation, open_threads
from scorpion_agents.benchmark.execution.failures import CircuitBreaker
from scorpion_agents.benchmark.execution.game_buffer import finished_games, new_buffer
from scorpion_agents.benchmark.execution.game_loop import play_games
from scorpion_agents.benchmark.execution.supervisor import Supervisor, load_policy
from scorpion_agents.benchmark.execution.workers import Workers
from scorpion_agents.benchmark.played import STATUSES, Played, PlayOptions, jobs_of
from scorpion_agents.benchmark.store.transcripts import Transcripts
from scorpion_agents.errors import PolicyError, PolicyOutageError
from scorpion_agents.policies.registry.lookup import Recipe
from scorpion_agents.policies.resolved import SPARE_DEAL, ResolvedPolicy, default_rules, resolve_policy
from scorpion_agents.policies.transforms import Transform
from scorpion_env import Games, InputError, Rules, deal_verdicts, endgames
from scorpion_env.kernels import Array
from scorpion_env.suites import Deals, deal_array

# A job's size never depends on the number of workers, so a batched policy always sees the same batches.
_UNBATCHED_JOB_SIZE = 50
_BATCHES_PER_JOB = 8
_DEALS_PER_WINNABLE_DEAL = 8
_MAX_JOB_SIZE = 1 << 17

Play = Callable[[Games], Array]  # It plays the games, and returns their buffer.

# A worker keeps each policy that it has built, by benchmark and thread, until that benchmark is over.
_loaded: dict[tuple[str, int], Play] = {}


class PreparedAgent:
    """An agent that has been built and checked, so that a mistake in it is found before any game is played.

    Attributes:
        identity: What the results record about the agent.
        policy: The policy, and how to call it.
        options: How the games are played.
        is_known_by_content: Whether the identity determines every move.
        transcripts: A language model's prompts and answers, or None for any other policy.
    """

    def __init__(self, recipe: Recipe, policy: ResolvedPolicy, options: PlayOptions) -> None:
        self.identity = policy.labelled(recipe.identity)
        self.policy, self.options = policy, options
        self.is_known_by_content = recipe.is_known_by_content
        self.transcripts = Transcripts() if policy.is_text else None
        self._build = recipe.build

    @property
    def job_size(self) -> int:
        if not self.policy.batched:
            return _UNBATCHED_JOB_SIZE
        return min(_BATCHES_PER_JOB * self.options.batch_size * self._deals_per_game, _MAX_JOB_SIZE)

    @property
    def _deals_per_game(self) -> int:
        return _DEALS_PER_WINNABLE_DEAL if self.options.winnable_only else 1

    def play(self, deals: Deals, workers: Workers, start: int = 0) -> Generator[list[Played], None, None]:
        """Yield the games of `deals[start:]` in order, one job at a time."""
        return self.play_jobs(jobs_of(deals, start, self.job_size), workers)

    def play_jobs(self, jobs: Iterator[Deals], workers: Workers) -> Generator[list[Played], None, None]:
        """Yield the games of each job, in order."""
        try:
            if self.transcripts is not None:
                yield from self._play_in_threads(jobs, workers, self.transcripts)
            elif workers.are_remote:
                yield from self._play_on_workers(jobs, workers)
            else:
                play = _in_this_process(self.policy, self.options)
                yield from (_play_deals(play, self.policy.rules, self.options, job) for job in jobs)
        except (PolicyError, PolicyOutageError) as error:
            error.args = (f"{self.identity.agent}: {error}",)
            raise

    def _play_on_workers(self, jobs: Iterator[Deals], workers: Workers) -> Iterator[list[Played]]:
        try:
            pickled = cloudpickle.dumps((self._build, self.policy.with_function(None)))
        except Exception as error:
            raise InputError(
                f"the policy cannot be sent to workers ({error}); name it as module:attribute"
            ) from error
        load = _load_builtin if self.policy.is_builtin else Supervisor
        start, key = functools.partial(load, pickled, self.options), uuid.uuid4().hex
        try:
            yield from workers.map(
                functools.partial(_play_on_worker, key, start, self.policy.rules, self.options), jobs
            )
        finally:
            workers.tell_all(functools.partial(_unload, key))

    def _play_in_threads(
        self, jobs: Iterator[Deals], workers: Workers, transcripts: Transcripts
    ) -> Iterator[list[Played]]:
        """Make each deal a job of its own, so that a slow answer does not hold up the other games."""
        breaker = CircuitBreaker(self.options.retries)
        with open_threads(self.policy.function.in_flight) as (threads, stop):

            def play(deal: Deals) -> list[Played]:
                conversation = Conversation(
                    self.policy, self.options, transcripts, stop, breaker, int(deal[0])
                )
                return _play_deals(conversation.play, self.policy.rules, self.options, deal)

            # Skipped deals take up places in the queue, so the queue has to be longer.
            threads = dataclasses.replace(threads, jobs_ahead=workers.jobs_ahead * self._deals_per_game)
            yield from threads.map(play, (deal for job in jobs for deal in jobs_of(job, 0, 1)))


def prepare_agents(
    recipes: Sequence[Recipe],
    options: PlayOptions,
    rules: Rules | None,
    *,
    env_id: str | None = None,
    transform: Transform | None = None,
    batched: bool = False,
    on_workers: bool = False,
) -> list[PreparedAgent]:
    """Build and resolve each agent, and refuse any argument that none of them could use."""
    built = [recipe.build() for recipe in recipes]
    rules = default_rules(built, env_id) if rules is None else rules
    policies = [resolve_policy(policy, rules, env_id, transform, batched) for policy in built]
    if on_workers and all(policy.is_text for policy in policies):
        raise InputError("a TextPolicy plays in this process, not on workers; set its in_flight instead")
    fallible = [policy for policy in policies if not policy.is_builtin]
    if options.retries and fallible and not any(policy.may_repeat_calls for policy in fallible):
        raise InputError("a policy that takes slots is never asked twice, so it cannot have retries")
    return [PreparedAgent(recipe, policy, options) for recipe, policy in zip(recipes, policies, strict=True)]


def _in_this_process(policy: ResolvedPolicy, options: PlayOptions) -> Play:
    breaker = CircuitBreaker(options.retries)

    def play(games: Games) -> Array:
        buffer = new_buffer(len(games))
        play_games(policy, games, buffer, options, breaker)
        return buffer

    if policy.is_builtin:  # A first game sets up its tables, which should not count as any deal's CPU time.
        play(Games.deal([SPARE_DEAL], rules=policy.rules))
    return play


def _load_builtin(pickled: bytes, options: PlayOptions) -> Play:
    return _in_this_process(load_policy(pickled), options)


@functools.cache
def _endgame_layouts(suite: str) -> Games:
    """Return a winnable layout of each view. The choice matters only to an agent that sees hidden cards."""
    return endgames(suite).views.sample_winnable(np.random.default_rng(0), 1, max_draws=100_000)[0]


def _play_deals(play: Play, rules: Rules, options: PlayOptions, deals: Deals) -> list[Played]:
    numbers = deal_array(deals)
    if options.endgames is not None:
        buffer = play(_endgame_layouts(options.endgames)[numbers])
        return finished_games(buffer, numbers.tolist(), ["winnable"] * len(numbers))
    verdicts = deal_verdicts(deals, rules=rules)
    chosen = verdicts != 0 if options.winnable_only else np.ones(len(deals), np.bool_)
    buffer = play(Games.deal(numbers[chosen], rules=rules)) if chosen.any() else new_buffer(0)
    statuses = [STATUSES[verdict] for verdict in verdicts[chosen].tolist()]
    games = finished_games(buffer, numbers[chosen].tolist(), statuses)
    if chosen.all():
        return games
    played = iter(games)
    return [
        next(played) if is_chosen else Played(deal, "unwinnable", "skipped")
        for deal, is_chosen in zip(numbers.tolist(), chosen.tolist(), strict=True)
    ]


def _play_on_worker(
    benchmark: str, start: Callable[[], Play], rules: Rules, options: PlayOptions, deals: Deals
) -> list[Played]:
    key = benchmark, threading.get_ident()
    if key not in _loaded:
        _loaded[key] = start()
    return _play_deals(_loaded[key], rules, options, deals)


def _unload(benchmark: str) -> None:
    for key in [key for key in _loaded if key[0] == benchmark]:
        if isinstance(play := _loaded.pop(key), Supervisor):
            play.close()
