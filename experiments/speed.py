"""Steps per CPU second beside the peers, all in one run. `envs` needs open-spiel, and `jax` pgx.

Random legal play is recorded first and then replayed under the clock, so the choice of action is not
counted. Every step builds its observation and mask, and resets are counted. Each figure is the median
of rounds that take the cases in turn, and each ratio has its quartiles over those rounds.

python experiments/speed.py [envs] [cards] [threads] [planning] [verdicts] [referee] [training]
                            [graph] [memory] [jax]
"""

import cProfile
import functools
import math
import pstats
import random
import resource
import runpy
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from publishing import publish

from scorpion_env import DEAL, STEP_LIMIT, Game, Games, View, kernels, solve, suite

Replayer = Callable[[], int]  # does the timed work, and returns the number of steps
ROUNDS = 15
ROWS = 1024


def open_spiel(*, as_array: bool) -> Replayer:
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
                    observer.set_from(state, 0) if as_array else state.observation_tensor(0)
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
            held = envs.step(action)  # a training loop holds one step's arrays during the next
        del held
        return size * len(actions)

    return replay


def filling(size: int) -> Replayer:
    """No game at all: only the 1,093 bytes of a step written to new arrays."""

    def replay() -> int:
        steps = max(20, 1_000_000 // size)
        for _ in range(steps):
            held = [np.full((size, width), 1, np.int8) for width in (364, 364, 365)]
        del held
        return size * steps

    return replay


def rates(
    cases: dict[str, Replayer], clock: Callable[[], float] = time.process_time, rounds: int = ROUNDS
) -> dict[str, list[float]]:
    found: dict[str, list[float]] = {name: [] for name in cases}
    for _ in range(rounds + 1):
        for name, replay in cases.items():
            start = clock()
            found[name].append(replay() / (clock() - start))
    return {name: values[1:] for name, values in found.items()}  # the first round loads the kernels


def rate(values: list[float]) -> str:
    median = statistics.median(values)
    if median >= 1e6:
        return f"{median / 1e6:.{int(median < 2e7)}f} million"
    return f"{float(f'{median:.3g}'):,.0f}"


def ratio(values: list[float], beside: list[float]) -> str:
    if values is beside:
        return "1"
    low, median, high = np.quantile(np.divide(values, beside), [0.25, 0.5, 0.75])
    digits = sum(median < limit for limit in (2, 10))
    return f"{median:.{digits}f} ({low:.{digits}f}-{high:.{digits}f})"


def rows_of(found: dict[str, list[float]]) -> list[list[str]]:
    """Each case's name, its rate, and its ratio to the first."""
    first = next(iter(found.values()))
    return [[name, rate(values), ratio(values, first)] for name, values in found.items()]


def show(found: dict[str, list[float]], unit: str) -> None:
    for name, median, times in rows_of(found):
        print(f"{name:48}{median:>14} {unit}, times the first: {times}", flush=True)


def against(
    ours: Replayer, theirs: Replayer, clock: Callable[[], float] = time.process_time, rounds: int = ROUNDS
) -> tuple[str, str]:
    """Our rate, and its ratio to theirs."""
    found = rates({"theirs": theirs, "ours": ours}, clock, rounds)
    return rate(found["ours"]), ratio(found["ours"], found["theirs"])


def repeated(work: Callable[[], object], size: int, times: int = 1) -> Replayer:
    def replay() -> int:
        for _ in range(times):
            work()
        return size * times

    return replay


def stepping_games() -> Replayer:
    """Twenty moves of random play, in games that are all still going."""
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


def move_verdicts_in_python(games: list[Game]) -> None:
    for game in games:
        for action in game.legal_actions():
            game.play(action)
            solve(game)
            game.undo()


def verdicts() -> None:
    deals, rng = Games.deal(suite("validation")[:ROWS]), np.random.default_rng(0)
    later = winnable = Games.deal(suite("validation-winnable")[:ROWS])
    for _ in range(10):
        later = later.step(np.where(later.is_over, -1, random_legal(later.action_mask(), rng)))
    positions = {
        "`validation` deals": deals,
        "`validation-winnable` deals": winnable,
        "those, ten random moves on": later,
    }
    rows = []
    for name, games in positions.items():
        in_python = repeated(functools.partial(move_verdicts_in_python, list(games)), ROWS)
        one, two = (repeated(functools.partial(games.verdicts, threads=count), ROWS, 2) for count in (1, 2))
        moves = against(repeated(games.move_verdicts, ROWS), in_python, rounds=7)
        rows.append([name, *moves, against(two, one, time.perf_counter)[1]])
    headings = [
        "positions",
        "`move_verdicts`, games per CPU second",
        "times play, `solve` and undo in Python",
    ]
    publish("verdicts", [*headings, "`verdicts` on two threads, times one"], rows)


def tree_search_on_game(root: View, simulations: int, exploration: float) -> None:
    """The search of examples/tree_search.py, on `Game` and `View`."""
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


def tree() -> tuple[str, str]:
    example = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "tree_search.py"))
    views, stream = Games.deal(suite("validation-winnable")[:4]).views(), kernels.new_stream(0)
    on_game = functools.partial(tree_search_on_game, simulations=1000, exploration=example["EXPLORATION"])
    roots = kernels.to_positions(views)
    on_kernels = repeated(lambda: [example["search"](root, 1000, stream) for root in roots], 4000, 10)
    return against(on_kernels, repeated(lambda: list(map(on_game, views)), 4000), rounds=7)


def sampling() -> tuple[str, str]:
    views, rng = Games.deal(suite("validation")[:ROWS]).views(), np.random.default_rng(0)
    listed = list(views)
    one_by_one = repeated(lambda: [view.sample(rng) for view in listed], ROWS, 5)
    return against(repeated(lambda: views.sample(rng), ROWS, 200), one_by_one)


def planning() -> None:
    search = "[tree search on the kernels](../../examples/tree_search.py), from 4 views"
    cases = [
        ("`Games.step` and `action_mask`", "steps", "the vector env", against(stepping_games(), batch(ROWS))),
        ("`Views.sample`", "layouts", "`View.sample`", sampling()),
        (search, "simulations", "the same search on `Game`", tree()),
    ]
    rows = [[name, f"{median} {unit}", beside, times] for name, unit, beside, (median, times) in cases]
    publish("planning", ["", "per CPU second", "beside", "ratio"], rows)


def referee() -> None:
    from scorpion_agents import evaluate

    def play() -> Any:
        return evaluate(
            lambda _, masks: np.where(masks[:, DEAL], DEAL, masks.argmax(1)),
            suite="test-large",
            first=50_000,
            batched=True,
            batch_size=ROWS,
        )

    steps = int(play().to_frame()["steps"].sum())
    show(
        rates({"native batch": batch(ROWS), "evaluate, a trivial batched policy": repeated(play, steps)}),
        "steps/CPU s",
    )


def envs() -> None:
    sizes = {f"vector env of {size:,}": size for size in (256, 1024, 4096, 65_536)}
    cases = {
        "OpenSpiel's `solitaire`, with an observer that writes to an array": open_spiel(as_array=True),
        "the same, with `observation_tensor`": open_spiel(as_array=False),
        "one env through `gym.make`": single_env(),
        "vector env of 256": batch(256),
        "vector env of 1,024": batch(1024),
        "vector env of 1,024, `copy=False`": batch(1024, copy=False),
        "vector env of 4,096": batch(4096),
        "vector env of 65,536": batch(65_536),
        "Gymnasium's `CartPole-v1`, vector env of 256": batch(256, "CartPole-v1"),
        "the same, vector env of 1,024": batch(1024, "CartPole-v1"),
    }
    found = rates(cases | {f"filling {name}": filling(size) for name, size in sizes.items()})
    filled = {name: rate(found.pop(f"filling {name}")) for name in sizes}
    rows = [[*row, filled.get(row[0], "")] for row in rows_of(found)]
    publish("steps", ["", "steps per CPU second", "times OpenSpiel", "only filling new arrays"], rows)


def cards() -> None:
    cases = {f"{name}, batch of {ROWS:,}": batch(ROWS, name) for name in ("Scorpion-v0", "ScorpionCards-v0")}
    show(rates(cases), "steps/CPU s")


def threads() -> None:
    cases = {f"batch of 16,384, threads={count}": batch(16_384, threads=count) for count in (1, 2)}
    show(rates(cases, time.perf_counter, 9), "steps/s")


def frames_of(model: Any, frames: int) -> Replayer:
    def learn() -> int:
        before = model.num_timesteps
        return int(model.learn(frames, reset_num_timesteps=False).num_timesteps - before)

    model.learn(1)  # loads the kernels
    return learn


def training() -> None:
    import torch
    from sb3_contrib import MaskablePPO

    from scorpion_agents.policies.runs.config import load_config
    from scorpion_agents.sb3 import ScorpionVecEnv
    from scorpion_agents.training.ppo.model import build_model

    torch.set_num_threads(1)
    ours = load_config("ppo")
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
    found = rates({name: frames_of(*case) for name, case in models.items()}, rounds=3)
    publish("training-speed", ["", "frames", "ratio"], rows_of(found))


def graph() -> None:
    import torch

    from scorpion_agents.policies.runs.config import load_config
    from scorpion_agents.training.ppo.model import build_model

    torch.set_num_threads(1)
    plain: Any = build_model(load_config("ppo-graph", device="cpu"), 0)
    plain.policy.network.compiled = False
    ours = frames_of(build_model(load_config("ppo-graph", device="cpu"), 0), 1)
    show(rates({"plain torch": frames_of(plain, 1), "train ppo-graph": ours}, rounds=5), "frames/CPU s")
    with cProfile.Profile(time.process_time) as profile:
        ours()
    parts = "|".join(["collect_rollouts", "step_wait", "graph_batch", "evaluate_actions", "run_backward"])
    pstats.Stats(profile).sort_stats("cumulative").print_stats(parts)


def memory() -> None:
    replay, steps = batch(1024), 0
    for goal in (10**6, 10**7, 10**8):
        while steps < goal:
            steps += replay()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print(f"peak memory after {steps:,} steps: {peak / 1024:.1f} MB")


def jax() -> None:
    """In a process of its own, which pins itself to one core."""
    subprocess.run([sys.executable, Path(__file__).with_name("jax_speed.py")], check=True)


if __name__ == "__main__":
    parts = {
        part.__name__: part
        for part in (memory, envs, cards, threads, planning, verdicts, referee, training, graph, jax)
    }
    for part in sys.argv[1:] or parts:
        parts[part]()
