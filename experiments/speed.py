"""Steps per CPU second beside the peers, all in one run. Needs `pip install open-spiel`.

Random legal play is recorded first and then replayed under the clock, so the choice of action is not
counted. Every step builds its observation and mask, and resets are counted. Each figure is the median
of rounds that take the cases in turn.

python experiments/speed.py [envs] [threads] [training] [startup] [memory]
"""

import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

import scorpion_env  # noqa: F401

Replayer = Callable[[], int]  # does the timed work, and returns the number of steps
ROUNDS = 15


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
) -> dict[str, float]:
    found: dict[str, list[float]] = {name: [] for name in cases}
    for _ in range(rounds):
        for name, replay in cases.items():
            start = clock()
            found[name].append(replay() / (clock() - start))
    return {name: statistics.median(values) for name, values in found.items()}


def show(found: dict[str, float], unit: str) -> None:
    """Each rate, and its ratio to the first."""
    for name, rate in found.items():
        print(f"{name:48}{rate:14,.0f} {unit}{rate / next(iter(found.values())):10.2f}x")
    print()


def envs() -> None:
    sizes = (256, 1024, 4096, 65_536)
    cases = {
        "OpenSpiel solitaire, observation_tensor": open_spiel(as_array=False),
        "OpenSpiel solitaire, observer into an array": open_spiel(as_array=True),
        "one env through gym.make": single_env(),
        **{f"batch of {size:,}": batch(size) for size in sizes},
        "batch of 1,024, copy=False": batch(1024, copy=False),
        **{f"CartPole-v1 batch of {size:,}": batch(size, "CartPole-v1") for size in sizes[:2]},
        **{f"filling new arrays for {size:,}": filling(size) for size in sizes},
    }
    show(rates(cases), "steps/CPU s")


def threads() -> None:
    cases = {f"batch of 16,384, threads={count}": batch(16_384, threads=count) for count in (1, 2)}
    show(rates(cases, time.perf_counter, 9), "steps/s")


def training() -> None:
    import torch
    from sb3_contrib import MaskablePPO

    from scorpion_agents.learning.model import build_model
    from scorpion_agents.runs.config import load_config
    from scorpion_agents.sb3 import ScorpionVecEnv

    def frames_of(model: MaskablePPO, frames: int) -> Replayer:
        def learn() -> int:
            before = model.num_timesteps
            return model.learn(frames, reset_num_timesteps=False).num_timesteps - before

        model.learn(1)  # loads the kernels
        return learn

    torch.set_num_threads(1)
    ours = load_config("ppo")
    same: dict[str, Any] = {
        "n_steps": ours.rollout_steps,
        "batch_size": ours.batch_size,
        "n_epochs": ours.epochs,
    }
    models = {
        "stock MaskablePPO on gym.make": (MaskablePPO("MultiInputPolicy", gym.make("Scorpion-v0")), 4096),
        "stock network, our batch and PPO settings": (
            MaskablePPO("MultiInputPolicy", ScorpionVecEnv(ours.envs), **same),
            16_384,
        ),
        "train ppo": (build_model(ours, 0), 65_536),
    }
    show(rates({name: frames_of(*case) for name, case in models.items()}, rounds=3), "frames/CPU s")


def startup() -> None:
    def process(code: str) -> Replayer:
        return lambda: 1 + subprocess.run([sys.executable, "-c", code], check=True).returncode

    first_step = (
        "import gymnasium, scorpion_env; e = gymnasium.make('Scorpion-v0'); e.reset(seed=0); e.step(364)"
    )
    process(first_step)()
    found = rates(
        {"peer": process("import gymnasium, numba"), "ours": process(first_step)}, time.perf_counter, 9
    )
    print(f"import gymnasium, numba: {1 / found['peer']:.2f} s")
    print(f"import to first step: {1 / found['ours']:.2f} s, {found['peer'] / found['ours']:.2f}x\n")


def memory() -> None:
    replay, steps = batch(1024), 0
    for goal in (10**6, 10**7, 10**8):
        while steps < goal:
            steps += replay()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print(f"peak memory after {steps:,} steps: {peak / 1024:.1f} MB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (memory, envs, threads, training, startup)}
    for part in sys.argv[1:] or parts:
        parts[part]()
