"""Benchmarking policies on fixed deals."""

import os
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from scorpion_agents._util.progress import OnProgress, silent
from scorpion_agents._util.text import printable
from scorpion_agents.benchmark.deals import DealsArgument, choose_deals
from scorpion_agents.benchmark.execution.evaluation import Evaluation, open_evaluation
from scorpion_agents.benchmark.execution.failures import CircuitBreaker
from scorpion_agents.benchmark.execution.game_buffer import finished_games, new_buffer
from scorpion_agents.benchmark.execution.game_loop import play_games
from scorpion_agents.benchmark.execution.prepared import prepare_agents
from scorpion_agents.benchmark.played import BATCH_SIZE, MOVE_SECONDS, Ending, Played, PlayOptions
from scorpion_agents.benchmark.results import Results
from scorpion_agents.benchmark.statistics.tally import Tally
from scorpion_agents.policies.registry.lookup import recipe_for
from scorpion_agents.policies.resolved import resolve_policy
from scorpion_agents.tables import fault_lines
from scorpion_env import Game, Games, InputError, Rules
from scorpion_env._util.files import checked_path
from scorpion_env.errors import brief


def evaluate(
    policy: Any,
    *,
    suite: str | None = None,
    deals: DealsArgument = None,
    first: int | None = None,
    rules: Rules | None = None,
    seed: int = 0,
    workers: int = 1,
    scheduler: str | None = None,
    env_id: str | None = None,
    transform: Callable[..., Any] | None = None,
    batched: bool = False,
    batch_size: int = BATCH_SIZE,
    winnable_only: bool = False,
    name: str | None = None,
    version: str | None = None,
    train_seed: int | None = None,
    move_seconds: float | None = MOVE_SECONDS,
    retries: int = 0,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    resume_unchecked: bool = False,
    on_progress: OnProgress = silent,
) -> Results:
    """Play a suite, or other deals, with one policy.

    The policy loses a deal if it plays an illegal move, raises an error, takes longer than `move_seconds`
    for a move, or reaches the step limit. A warning reports any such losses.

    Args:
        policy: A callable `policy(observation, action_mask)`, a class to instantiate once per worker, a
            Stable-Baselines3 model, or any name that `load_agent` accepts.
        suite: The name of a suite, such as `"validation-winnable"`. Give either this or `deals`.
        deals: Deal numbers with no repeats, a range as `"FIRST-LAST"`, a file of deal numbers, or
            `"fresh:N"` for N new deals that are not proven lost.
        first: The number of deals to play from the start of the suite or the list. The default is all.
        rules: The rules to play under. The default is plain Scorpion, unless the env id names a variant.
        seed: The benchmark's seed. The seed that the policy's `reset` receives is a hash of this seed and
            the deal's visible cards.
        workers: The number of local processes to play on.
        scheduler: The address of a Dask scheduler, to use in place of local processes.
        env_id: The env whose observations, masks and actions the policy uses. The default is the policy's
            attribute `env_id`, or the env that has a model's spaces, or else `Scorpion-v0`. With
            `ScorpionOpen-v0`, the results are labelled as seeing hidden cards.
        transform: A function that turns one observation into the policy's input, such as `move_features`.
            It is passed `rules=` if it has that parameter. For a batched policy, its results are stacked,
            unless it has the attribute `batched = True` and so takes the whole batch itself.
        batched: Whether the policy takes many games at once. The policy can declare this instead.
        batch_size: The largest number of games that a batched policy is given at once.
        winnable_only: Whether to skip the deals that are proven lost. They still count as losses.
        name: The agent's name in tables.
        version: A version label of your choice, which the results record.
        train_seed: The seed that the policy was trained with. A report pools results that have the same
            `name` and different training seeds as one method.
        move_seconds: The time limit for one call of the policy, or None for no limit.
        retries: How many times to repeat a call that raised an error, with exponential backoff.
        out: A folder in which to store the games as they are played.
        resume: Whether to continue from the games of your own policy that `out` already holds. The policy
            must first repeat some of them. Built-in agents and run folders resume without this flag.
        resume_unchecked: Whether to resume without making the policy repeat any game. The results record it.
        on_progress: A function that is called as `on_progress(title, done, total, remark)`.

    Returns:
        The games, with their win rate and its interval.

    Raises:
        InputError: If an argument is invalid or contradicts the policy, or `out` holds other results.
        PolicyError: If the policy's answers have the wrong shape, or it has a bug in game after game.
        PolicyOutageError: If the policy's calls keep failing in a way that may be transient.
        WorkerLostError: If a worker or the scheduler is lost.
    """
    (agent,) = prepare_agents(
        [recipe_for(policy).renamed(name, version, train_seed)],
        PlayOptions(seed, winnable_only, batch_size, retries, move_seconds),
        rules,
        env_id=env_id,
        transform=transform,
        batched=batched,
        on_workers=workers != 1 or scheduler is not None,
    )
    folder = None if out is None else checked_path(out)
    with open_evaluation(
        [agent],
        choose_deals(suite, deals, first, agent.policy.rules, folder),
        workers=workers,
        scheduler=scheduler,
        out=folder,
        resume=resume,
        resume_unchecked=resume_unchecked,
    ) as evaluation:
        games = [game for block in _games(evaluation, 0, on_progress) for game in block]
    _print_notes(evaluation)
    results = Results(agent.identity, evaluation.conditions, games, agent.transcripts)
    if any(game.note or game.failed_calls or game.ending == "step_limit" for game in games):
        warnings.warn("; ".join(fault_lines(results.summary())), stacklevel=2)
    return results


def bench(
    agents: Sequence[Any] | Mapping[str, Any],
    *,
    suite: str | None = None,
    deals: DealsArgument = None,
    first: int | None = None,
    rules: Rules | None = None,
    seed: int = 0,
    workers: int = 1,
    scheduler: str | None = None,
    batch_size: int = BATCH_SIZE,
    winnable_only: bool = False,
    move_seconds: float | None = MOVE_SECONDS,
    retries: int = 0,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    resume_unchecked: bool = False,
    on_progress: OnProgress = silent,
) -> list[dict[str, Any]]:
    """Play the same deals with each of several agents, and keep only their totals.

    No games are kept in memory, so any number of deals can be played. `load_results(out)` reads them back.

    Args:
        agents: A list of policies as `evaluate` takes them, or a dict from names to policies.
        suite: The name of a suite. Give either this or `deals`.
        deals: Deal numbers, a range as `"FIRST-LAST"`, a file of deal numbers, or `"fresh:N"`.
        first: The number of deals to play from the start of the suite or the list. The default is all.
        rules: The rules to play under. The default is plain Scorpion, unless an env id names a variant.
        seed: The seed from which each policy's own seeds are derived.
        workers: The number of local processes to play on.
        scheduler: The address of a Dask scheduler, to use in place of local processes.
        batch_size: The largest number of games that a batched policy is given at once.
        winnable_only: Whether to skip the deals that are proven lost. They still count as losses.
        move_seconds: The time limit for one call of a user's policy, or None for no limit.
        retries: How many times to repeat a call that raised an error.
        out: A folder in which to store the games as they are played.
        resume: Whether to continue from the games of your own policies that `out` already holds.
        resume_unchecked: Whether to resume without making those policies repeat any game.
        on_progress: A function that is called as `on_progress(title, done, total, remark)`.

    Returns:
        One summary for each agent, as `Results.summary` gives it.

    Raises:
        InputError: If an argument is invalid or contradicts a policy, or `out` holds other results.
        PolicyError: If a policy's answers have the wrong shape, or it has a bug in game after game.
        PolicyOutageError: If a policy's calls keep failing in a way that may be transient.
        WorkerLostError: If a worker or the scheduler is lost.
    """
    if isinstance(agents, str) or not isinstance(agents, Sequence | Mapping) or not agents:
        raise InputError(f"bench takes a list of at least one agent, not {brief(agents)}")
    folder = None if out is None else checked_path(out)
    named = list(agents.items()) if isinstance(agents, Mapping) else [(None, agent) for agent in agents]
    words = {agent.partition(",")[0].strip() for _, agent in named if isinstance(agent, str)}
    if folder is not None and any(Path(word).resolve() == folder.resolve() for word in words):
        raise InputError(
            f"--out {out} has the name of an agent; choose another, such as results/{folder.name}"
        )
    prepared = prepare_agents(
        [recipe_for(agent).renamed(name) for name, agent in named],
        PlayOptions(seed, winnable_only, batch_size, retries, move_seconds),
        rules,
        on_workers=workers != 1 or scheduler is not None,
    )
    with open_evaluation(
        prepared,
        choose_deals(suite, deals, first, prepared[0].policy.rules, folder),
        workers=workers,
        scheduler=scheduler,
        out=folder,
        resume=resume,
        resume_unchecked=resume_unchecked,
    ) as evaluation:
        tallies = [Tally(agent.identity) for agent in prepared]
        for index, tally in enumerate(tallies):
            for games in _games(evaluation, index, on_progress):
                tally.add(games)
    _print_notes(evaluation)
    return [tally.summary(evaluation.conditions) for tally in tallies]


def _games(evaluation: Evaluation, index: int, on_progress: OnProgress) -> Iterator[list[Played]]:
    done = 0
    with evaluation.games(index) as blocks:
        for games in blocks:
            done += len(games)
            on_progress(evaluation.agents[index].identity.agent, done, len(evaluation.deals), "deals")
            yield games


def _print_notes(evaluation: Evaluation) -> None:
    for note in evaluation.notes:
        print(printable(note), file=sys.stderr)


class Outcome(NamedTuple):
    """The result of `play_game`.

    Attributes:
        actions: The moves that were played.
        ending: `won`, `stuck`, `resigned`, `step_limit`, `illegal` or `error`.
        note: The illegal action or the error, if there was one.
    """

    actions: tuple[int, ...]
    ending: Ending
    note: str


def play_game(policy: Any, game: Game, *, seed: int = 0, resign: Callable[[], bool] = bool) -> Outcome:
    """Play one game from any position, in the same way as the benchmark does.

    Args:
        policy: A policy, as `evaluate` takes it.
        game: The position to start from. It is not changed.
        seed: The seed from which the policy's own seed is derived.
        resign: A function that is called before each move. The game ends as soon as it returns True.

    Returns:
        The moves that were played, and how the game ended.
    """
    games, buffer = Games.of([game]), new_buffer(1)
    resolved = resolve_policy(recipe_for(policy).build(), games.rules)
    play_games(resolved, games, buffer, PlayOptions(seed), CircuitBreaker(), resign)
    (played,) = finished_games(buffer, [-1], ["unknown"])
    return Outcome(tuple(played.actions), played.ending, played.note)
