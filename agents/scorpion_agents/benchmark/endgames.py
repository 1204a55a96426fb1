"""Grading one move in each position of an endgame suite against its exact value."""

import contextlib
import dataclasses
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from scorpion_agents._util.progress import OnProgress, silent
from scorpion_agents.benchmark.execution.prepared import prepare_agents
from scorpion_agents.benchmark.execution.workers import open_workers
from scorpion_agents.benchmark.played import BATCH_SIZE, MOVE_SECONDS, Played, PlayOptions
from scorpion_agents.benchmark.statistics.intervals import bounded_interval, wilson
from scorpion_agents.policies.registry.lookup import recipe_for
from scorpion_agents.tables import FAULTS
from scorpion_env import endgames
from scorpion_env.errors import whole_number
from scorpion_env.rules import SCORPION


def score_endgames(
    policy: Any,
    *,
    suite: str = "validation",
    first: int | None = None,
    seed: int = 0,
    workers: int = 1,
    scheduler: str | None = None,
    env_id: str | None = None,
    transform: Callable[..., Any] | None = None,
    batched: bool = False,
    batch_size: int = BATCH_SIZE,
    name: str | None = None,
    move_seconds: float | None = MOVE_SECONDS,
    retries: int = 0,
    on_progress: OnProgress = silent,
) -> dict[str, Any]:
    """Ask a policy for one move in each position of an endgame suite, and grade each move exactly.

    An illegal move or an error loses the position.

    Args:
        policy: A policy, as `evaluate` takes it.
        suite: The endgame suite, `"validation"` or `"test"`.
        first: The number of positions to use from the start of the suite. The default is all.
        seed: The seed from which the policy's own seeds are derived.
        workers: The number of local processes to play on.
        scheduler: The address of a Dask scheduler, to use in place of local processes.
        env_id: The env whose observations, masks and actions the policy uses.
        transform: A function that turns one observation into the policy's input.
        batched: Whether the policy takes many positions at once.
        batch_size: The largest number of positions that a batched policy is given at once.
        name: The agent's name in the result.
        move_seconds: The time limit for one call of the policy, or None for no limit.
        retries: How many times to repeat a call that raised an error.
        on_progress: A function that is called as `on_progress(title, done, total, remark)`.

    Returns:
        A dict with the number of `positions`, the `best_move_rate`, and the `regret`, which is the mean
        chance of winning that a move gave away. Their intervals are `best_move_ci95` and `regret_ci95`.
        `actions` lists each move, with -1 for an illegal move or an error, and `faults` counts those.
    """
    values = endgames(suite).values
    count = len(values) if first is None else whole_number("first", first, 1, len(values))
    (agent,) = prepare_agents(
        [recipe_for(policy).renamed(name)],
        PlayOptions(seed, False, batch_size, retries, move_seconds, endgames=suite),
        SCORPION,
        env_id=env_id,
        transform=transform,
        batched=batched,
        on_workers=workers != 1 or scheduler is not None,
    )
    games = list[Played]()
    with open_workers(workers, scheduler) as pool, contextlib.closing(agent.play(range(count), pool)) as jobs:
        for job in jobs:
            games += job
            on_progress(agent.identity.agent, len(games), count, "positions")
    actions = np.array([game.actions[0] if game.actions else -1 for game in games])
    optimal = np.nanmax(values[:count], 1)
    regrets = optimal - np.where(actions >= 0, values[np.arange(count), actions], 0)
    best, (regret, interval) = int((regrets == 0).sum()), bounded_interval(regrets, 0, float(optimal.mean()))
    return dataclasses.asdict(agent.identity) | {
        "suite": suite,
        "seed": agent.options.seed,
        "positions": count,
        "best_move_rate": best / count,
        "best_move_ci95": list(wilson(best, count)),
        "regret": regret,
        "regret_ci95": list(interval or (0.0, 1.0)),
        "cpu_seconds": sum(game.microseconds for game in games) / 1e6,
        "faults": _faults(agent.identity.agent, games),
        "actions": actions.tolist(),
    }


def _faults(agent: str, games: list[Played]) -> dict[str, dict[str, Any]]:
    faults = {}
    for fault in ("illegal", "error"):
        if lost := [game for game in games if game.ending == fault]:
            faults[fault] = {"count": len(lost), "first_position": lost[0].deal, "note": lost[0].note}
            warnings.warn(
                f"{agent} {FAULTS[fault]} in {len(lost):,} of {len(games):,} positions, which count as lost; "
                f"the first was row {lost[0].deal} ({lost[0].note})",
                stacklevel=3,
            )
    return faults
