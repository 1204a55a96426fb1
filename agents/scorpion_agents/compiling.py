"""Compile every kernel ahead of time, for a container image or the nodes of a cluster."""

import contextlib
import copy
import io
import operator
import sys
import tempfile
import warnings
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import loky
import numpy as np

from scorpion_agents._util.extras import require
from scorpion_agents._util.progress import OnProgress, silent
from scorpion_agents.analysis.hint import hint
from scorpion_agents.analysis.postmortem import analyse
from scorpion_agents.benchmark.evaluate import evaluate
from scorpion_agents.benchmark.execution.workers import open_workers
from scorpion_agents.policies.caller import avoid_repeats
from scorpion_agents.policies.moves import deadlocked
from scorpion_agents.policies.registry.builtin import VERSIONS
from scorpion_agents.policies.registry.lookup import builtin_recipe
from scorpion_agents.training.apprentice.self_play import Job, play_games
from scorpion_agents.training.train import train
from scorpion_env import (
    DEAL,
    MOVE_FEATURE_NAMES,
    Game,
    Games,
    IllegalMoveError,
    InputError,
    Replay,
    Rules,
    View,
    Views,
    kernels,
    move_features,
    render,
    solve,
    solve_sample,
    solve_view,
)

_WINNABLE_DEAL = 5
_HARD_DEAL = 25_062  # The search of this deal outgrows the solver's first table.
_PAST_FIRST_TABLE = 200_000
_MAX_WORKERS = 4  # More workers would mostly compile the same shared kernels twice.
_SMALL_SEARCH = {"samples": 60, "lines": 20, "simulations": 10}
_SHORT_PPO = {"envs": 2, "rollout_steps": 2, "batch_size": 4, "device": "cpu"}


def compile_kernels(*, on_progress: OnProgress = silent) -> None:
    """Compile and cache every kernel, so that no later process has to compile.

    This uses each part of the project once, on up to four cores. The kernels for training are included if
    the `train` extra is installed.

    Args:
        on_progress: A function that is called after each part, with the name of the task, the number of
            parts done, the total number of parts and the name of the unit.
    """
    # The slowest parts come first. Adjacent parts run at the same time, so they use different shared kernels.
    parts = [
        _best_play,
        _apprentice,
        _training,
        _planners,
        _kernels_api,
        _positions,
        _batches,
        _envs,
        _policies,
    ]
    printed: set[str] = set()
    on_progress("compiling", 0, len(parts), "parts")
    with open_workers(min(loky.cpu_count(), _MAX_WORKERS)) as pool:
        run: Callable[[Any], Any] = _notices_of if pool.are_remote else operator.call
        for done, notices in enumerate(pool.map(run, parts), 1):
            for line in notices or ():
                if line not in printed:
                    printed.add(line)
                    print(line, file=sys.stderr)
            on_progress("compiling", done, len(parts), "parts")


def _notices_of(part: Callable[[], None]) -> list[str]:
    """Run a part and return the lines that it printed, so that the caller can drop the duplicates."""
    with contextlib.redirect_stderr(io.StringIO()) as text:
        part()
    return text.getvalue().splitlines()


def _envs() -> None:
    env, envs = gym.make("Scorpion-v0"), gym.make_vec("Scorpion-v0", 2)
    env.reset(seed=0)
    env.step(DEAL)
    envs.reset(seed=0)
    for version in (1, 2):
        move_features(envs.step(np.full(2, DEAL))[0], version=version)
    gym.make("ScorpionCards-v0", hidden_info=True).reset(seed=0)
    moves = gym.make("ScorpionMoves-v0")
    moves.reset(seed=0)
    moves.step(0)
    for name in ("ScorpionCards-v0", "ScorpionMoves-v0"):
        envs = gym.make_vec(name, 2, autoreset_mode="SameStep", max_episode_steps=1)
        envs.reset(seed=0)
        envs.step(np.zeros(2, np.int64))


def _positions() -> None:
    game = Game.from_text(Game.deal("pysol:1").to_text())
    View.from_observation(game.observation()).sample(np.random.default_rng(0))
    render.to_table(game)
    render.to_png(game)
    game.play(DEAL)
    with contextlib.suppress(IllegalMoveError):
        game.play(DEAL)
    _ = game.is_over, game.is_won
    solve(Game.deal(_WINNABLE_DEAL))
    solve(Game.deal(_HARD_DEAL), max_positions=_PAST_FIRST_TABLE)


def _batches() -> None:
    views = Views.from_observation(copy.copy(Games.deal([_WINNABLE_DEAL])).observation())
    views.outcomes([DEAL])
    views.fill(views.sample(np.random.default_rng(0)).hidden_cards())
    views.move_risks(np.random.default_rng(0), samples=1)


def _kernels_api() -> None:
    """Call the public kernels with the types that users pass: int64 numbers and int16 or int64 actions."""
    game, view, other = kernels.to_positions(Games.deal([_WINNABLE_DEAL] * 3))
    actions, steps = np.zeros((2, kernels.MAX_MOVES), np.int16)
    stream, solver = kernels.new_stream(0), kernels.new_solver(1000)
    kernels.hide(view)
    count = kernels.list_moves(view, actions)
    kernels.write_facts(view, actions, count, np.zeros(count, kernels.FACTS))
    kernels.write_features(view, actions, count, np.zeros((count, len(MOVE_FEATURE_NAMES)), np.float32))
    shown = Game.deal(0).observation()
    kernels.observe(view, shown["tableau"], shown["face_down"], shown["completed"])
    kernels.sample(other, view, stream)
    kernels.nth_layout(other, view, 0)
    kernels.random_below(stream, 2)
    for pair_kernel in (kernels.copy, kernels.shows, kernels.search_key):
        pair_kernel(other, game)
    for position_kernel in (
        kernels.is_won,
        kernels.is_deadlocked,
        kernels.hidden_count,
        kernels.unseen_count,
        kernels.hash_position,
    ):
        position_kernel(game)
    for action in (actions[0], DEAL):
        for move_kernel in (kernels.is_shift, kernels.is_reversible, kernels.breaks_pair, kernels.play):
            move_kernel(other, action)
    kernels.solve(game, solver)
    for line_kernel in (kernels.follow_line, kernels.mend_line):
        line_kernel(game, steps, kernels.winning_line(solver, steps), actions)
    outlook = np.zeros(kernels.OUTLOOK_SIZE, np.float32)
    count = kernels.list_moves(view, actions)
    cycles = np.zeros((1 + 2 * count, kernels.MAX_TRAITS), np.int16)
    kernels.write_outlook(view, outlook, cycles[0])
    kernels.write_effects(
        view, actions, count, outlook, np.zeros((count, kernels.EFFECTS_SIZE), np.float32), cycles
    )


def _play(searches: bool) -> None:
    """Play one deal with each built-in agent that searches, or with each one that does not."""
    for version, agent in VERSIONS.items():
        small = [f"{key}={size}" for key, size in _SMALL_SEARCH.items() if key in agent.settings.model_fields]
        # The agent ppo-tableau needs torch, and has no kernels of its own.
        if bool(small) == searches and version != "ppo-tableau-v1":
            rules = Rules.named("scorpion-tiny" if version == "optimal-v1" else "scorpion")
            evaluate(",".join([version, *small]), deals=[_WINNABLE_DEAL], rules=rules)


def _policies() -> None:
    _play(searches=False)
    with warnings.catch_warnings(action="ignore"):
        policy = avoid_repeats(lambda _, mask: mask.argmax())
        evaluate(policy, deals=[_WINNABLE_DEAL], env_id="ScorpionMoves-v0", move_seconds=None)
    deadlocked(Games.deal([0]))


def _planners() -> None:
    _play(searches=True)
    hint(Game.deal(_WINNABLE_DEAL).view())
    analyse(Replay(deal=_WINNABLE_DEAL, actions=[DEAL]))


def _best_play() -> None:
    solve_view(Game.deal(_WINNABLE_DEAL, rules=Rules(hidden_columns=0)).view())
    solve_view(Game.deal(_WINNABLE_DEAL).view(), max_positions=_PAST_FIRST_TABLE)
    solve_sample(Games.deal([_WINNABLE_DEAL]).views().sample(np.random.default_rng(0), 100))


def _apprentice() -> None:
    """Use the apprentice and its self-play, which the workers of a cluster run without torch."""
    apprentice = builtin_recipe("apprentice", {}, "").build()
    apprentice.values(Games.deal([0]).views())
    play_games(Job(apprentice.network, Rules(), None, games=1, layouts=1, td_lambda=0.5, seed=(0,)))


def _training() -> None:
    """Train each bundled network briefly, because a network's sizes are part of some kernels' types."""
    try:
        require("train", "training")
    except InputError:
        return
    short: dict[str, dict[str, Any]] = dict.fromkeys(("ppo", "ppo-graph"), _SHORT_PPO)
    for config, changes in (short | {"apprentice": {"jobs": 1, "games": 1}}).items():
        with tempfile.TemporaryDirectory() as folder:
            train(config, folder, steps=1, validation_deals=1, **changes)
