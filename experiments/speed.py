"""Measure the speed of the envs, the planning API and training, each beside a baseline in the same run.

python experiments/speed.py [memory] [envs] [cards] [threads] [planning] [training] [--trial]

Random legal play is recorded first and then replayed, so the choice of action is not timed. Every step builds
its observation and mask, and resets are included. Each figure is the median over rounds that take the cases
in turn, and each ratio is shown with its quartiles. `envs` needs the package open-spiel. `--trial` runs one
round and publishes nothing.
"""

import argparse
import functools
import math
import random
import resource
import runpy
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from publishing import publish

from scorpion_env import STEP_LIMIT, Games, View, kernels, suite

Replayer = Callable[[], int]  # A replayer does the timed work and returns the number of steps.
ROUNDS = 15
ROWS = 1024


def open_spiel() -> Replayer:
    import pyspiel
    from open_spiel.python.observation import make_observation

    game, rng = pyspiel.load_game("solitaire"), np.random.default_rng(0)
    observer, games = make_observation(game), []
    for _ in range(40):
        state, moves = game.new_initial_state(), []
        while not state.is_terminal():
            moves.append((state.is_chance_node(), int(rng.choice(state.legal_actions()))))
            state.apply_action(moves[-1][1])
        games.append(moves)

    def replay() -> int:
        for moves in games:
            state = game.new_initial_state()
            for is_chance, action in moves:
                if not is_chance:
                    observer.set_from(state, 0)
                    state.legal_actions_mask()
                state.apply_action(action)
        return sum(not is_chance for moves in games for is_chance, _ in moves)

    return replay


def single_env() -> Replayer:
    env, rng, actions = gym.make("Scorpion-v0"), np.random.default_rng(0), []
    info = env.reset(seed=2**32)[1]
    for _ in range(50_000):
        actions.append(int(rng.choice(np.flatnonzero(info["action_mask"]))))
        *_, terminated, truncated, info = env.step(actions[-1])
        info = env.reset()[1] if terminated or truncated else info

    def replay() -> int:
        env.reset(seed=2**32)
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return len(actions)

    return replay


def random_legal(masks: Any, rng: np.random.Generator) -> Any:
    envs, actions = np.divmod(np.flatnonzero(masks), masks.shape[1])
    order, chosen = rng.permutation(len(envs)), np.zeros(len(masks), np.int64)
    chosen[envs[order]] = actions[order]
    return chosen


def batch(size: int, name: str = "Scorpion-v0", **options: Any) -> Replayer:
    envs, rng, actions = gym.make_vec(name, size, **options), np.random.default_rng(0), []
    info = envs.reset(seed=2**32)[1]
    for _ in range(max(60, 1_000_000 // size)):
        actions.append(
            random_legal(info["action_mask"].view(bool), rng) if info else rng.integers(2, size=size)
        )
        info = envs.step(actions[-1])[4]

    def replay() -> int:
        held: Any = envs.reset(seed=2**32)
        for action in actions:
            held = envs.step(action)  # A training loop keeps one step's arrays during the next step.
        del held
        return size * len(actions)

    return replay


def rates(
    cases: dict[str, Replayer], clock: Callable[[], float] = time.process_time, rounds: int = ROUNDS
) -> dict[str, list[float]]:
    """Return the steps per second of each case in each round."""
    found: dict[str, list[float]] = {name: [] for name in cases}
    for _ in range(rounds + 1):
        for name, replay in cases.items():
            start = clock()
            found[name].append(replay() / (clock() - start))
    return {name: values[1:] for name, values in found.items()}  # The first round loads the kernels.


def rate(values: list[float]) -> str:
    """Format the median of the rates."""
    median = statistics.median(values)
    if median >= 1e6:
        digits = 1 if median < 2e7 else 0
        return f"{median / 1e6:.{digits}f} million"
    return f"{float(f'{median:.3g}'):,.0f}"


def ratio(values: list[float], beside: list[float]) -> str:
    """Format the median and the quartiles of the ratios between two cases."""
    if values is beside:
        return "1"
    low, median, high = np.quantile(np.divide(values, beside), [0.25, 0.5, 0.75])
    digits = 2 if median < 2 else 1 if median < 10 else 0
    return f"{median:.{digits}f} ({low:.{digits}f}-{high:.{digits}f})"


def rows_of(found: dict[str, list[float]]) -> list[list[str]]:
    """Return each case's name, its rate and its ratio to the first case."""
    first = next(iter(found.values()))
    return [[name, rate(values), ratio(values, first)] for name, values in found.items()]


def show(found: dict[str, list[float]], unit: str) -> None:
    for name, median, times in rows_of(found):
        print(f"{name:48}{median:>14} {unit}, times the first: {times}", flush=True)


def against(ours: Replayer, theirs: Replayer, rounds: int) -> tuple[str, str]:
    """Return our rate, and its ratio to theirs."""
    found = rates({"theirs": theirs, "ours": ours}, rounds=rounds)
    return rate(found["ours"]), ratio(found["ours"], found["theirs"])


def repeated(work: Callable[[], object], size: int, times: int = 1) -> Replayer:
    def replay() -> int:
        for _ in range(times):
            work()
        return size * times

    return replay


def stepping_games() -> Replayer:
    """Return a replayer of twenty random moves, in games that last at least that long."""
    start, rng, moves = Games.deal(range(2**32, 2**32 + 8 * ROWS)), np.random.default_rng(0), []
    games = start
    for _ in range(20):
        moves.append(np.where(games.is_over, -1, random_legal(games.action_mask(), rng)))
        games = games.step(moves[-1])
    rows = np.flatnonzero(moves[-1] >= 0)[:ROWS]
    start, moves = start[rows], [actions[rows] for actions in moves]

    def play() -> None:
        games = start
        for actions in moves:
            games = games.step(actions)
            games.action_mask()

    return repeated(play, len(start) * len(moves), 50)


def tree_search_on_game(root: View, simulations: int, exploration: float) -> None:
    """Run the search of examples/tree_search.py with `Game` and `View` in place of the kernels."""
    rng, pick = np.random.default_rng(0), random.Random(0).choice
    nodes = {root: ([0] * len(root.legal_actions()), [0.0] * len(root.legal_actions()))}
    for _ in range(simulations):
        game, path = root.sample(rng), list[tuple[list[float], int]]()
        while len(path) < STEP_LIMIT and (actions := game.legal_actions()):
            if (view := game.view()) not in nodes:
                nodes[view] = [0] * len(actions), [0.0] * len(actions)
                break
            visits, totals = nodes[view]
            spread = math.log(sum(visits) + 1)
            bounds = [
                total / count + exploration * math.sqrt(spread / count) if count else math.inf
                for count, total in zip(visits, totals, strict=True)
            ]
            move = bounds.index(max(bounds))
            visits[move] += 1
            path.append((totals, move))
            game.play(actions[move])
        for _ in range(STEP_LIMIT):
            if not (actions := game.legal_actions()):
                break
            game.play(pick(actions))
        reward = 1.0 if game.is_won else 0.5 / (1 + int(game.observation()["face_down"].sum()))
        for totals, move in path:
            totals[move] += reward


def tree(rounds: int) -> tuple[str, str]:
    example = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "tree_search.py"))
    views, stream = Games.deal(suite("validation-winnable")[:4]).views(), kernels.new_stream(0)
    on_game = functools.partial(tree_search_on_game, simulations=1000, exploration=example["EXPLORATION"])
    roots = kernels.to_positions(views)
    on_kernels = repeated(lambda: [example["search"](root, 1000, stream) for root in roots], 4000, 10)
    return against(on_kernels, repeated(lambda: list(map(on_game, views)), 4000), rounds)


def sampling(rounds: int) -> tuple[str, str]:
    views, rng = Games.deal(suite("validation")[:ROWS]).views(), np.random.default_rng(0)
    listed = list(views)
    one_by_one = repeated(lambda: [view.sample(rng) for view in listed], ROWS, 5)
    return against(repeated(lambda: views.sample(rng), ROWS, 200), one_by_one, rounds)


def planning(trial: bool) -> None:
    search = "[tree search on the kernels](../../examples/tree_search.py), from 4 views"
    rounds = 1 if trial else ROUNDS
    stepping = against(stepping_games(), batch(ROWS), rounds)
    cases = [
        ("`Games.step` and `action_mask`", "steps", "the vector env", stepping),
        ("`Views.sample`", "layouts", "`View.sample`", sampling(rounds)),
        (search, "simulations", "the same search on `Game`", tree(min(rounds, 7))),
    ]
    rows = [[name, f"{median} {unit}", beside, times] for name, unit, beside, (median, times) in cases]
    publish("planning", ["", "per CPU second", "beside", "ratio"], rows, trial=trial)


def envs(trial: bool) -> None:
    cases = {
        "OpenSpiel's `solitaire`, with an observer that writes to an array": open_spiel(),
        "one env through `gym.make`": single_env(),
        "vector env of 256": batch(256),
        "vector env of 1,024": batch(1024),
        "vector env of 65,536": batch(65_536),
        "Gymnasium's `CartPole-v1`, vector env of 256": batch(256, "CartPole-v1"),
        "the same, vector env of 1,024": batch(1024, "CartPole-v1"),
    }
    rows = rows_of(rates(cases, rounds=1 if trial else ROUNDS))
    publish("steps", ["", "steps per CPU second", "times OpenSpiel"], rows, trial=trial)


def cards(trial: bool) -> None:
    cases = {f"{name}, batch of {ROWS:,}": batch(ROWS, name) for name in ("Scorpion-v0", "ScorpionCards-v0")}
    show(rates(cases, rounds=1 if trial else ROUNDS), "steps/CPU s")


def threads(trial: bool) -> None:
    cases = {f"batch of 16,384, threads={count}": batch(16_384, threads=count) for count in (1, 2)}
    show(rates(cases, time.perf_counter, 1 if trial else 9), "steps/s")


def frames_of(model: Any, frames: int) -> Replayer:
    def learn() -> int:
        before = model.num_timesteps
        # `train` passes no masks to our own policy, which reads the legal moves from its observation.
        use_masking = "actions" not in model.observation_space.spaces
        model.learn(frames, reset_num_timesteps=False, use_masking=use_masking)
        return int(model.num_timesteps - before)

    model.learn(1)  # This loads the kernels.
    return learn


def training(trial: bool) -> None:
    import torch
    from sb3_contrib import MaskablePPO

    from scorpion_agents.policies.runs.config import TrainConfig
    from scorpion_agents.sb3 import ScorpionVecEnv
    from scorpion_agents.training.ppo.model import build_model

    torch.set_num_threads(1)
    ours = TrainConfig()  # The config `ppo` has every key at its default.
    same: dict[str, Any] = {
        "n_steps": ours.rollout_steps,
        "batch_size": ours.batch_size,
        "n_epochs": ours.epochs,
    }
    models = {
        "stock MaskablePPO on `gym.make`": (MaskablePPO("MultiInputPolicy", gym.make("Scorpion-v0")), 4096),
        "the stock network, with our batch and PPO settings": (
            MaskablePPO("MultiInputPolicy", ScorpionVecEnv(ours.envs), **same),
            16_384,
        ),
        "`train ppo`": (build_model(ours, 0), 65_536),
    }
    cases = {name: frames_of(model, 1 if trial else frames) for name, (model, frames) in models.items()}
    found = rates(cases, rounds=1 if trial else 3)
    publish("training-speed", ["", "frames", "ratio"], rows_of(found), trial=trial)


def memory(trial: bool) -> None:
    replay, steps = batch(1024), 0
    for goal in [10**6] if trial else [10**6, 10**7, 10**8]:
        while steps < goal:
            steps += replay()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print(f"peak memory after {steps:,} steps: {peak / 1024:.1f} MB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (memory, envs, cards, threads, planning, training)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=parts)
    parser.add_argument("--trial", action="store_true")
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part](arguments.trial)
