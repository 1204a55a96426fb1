"""Measure the CPU cost of the interfaces that users call, each as a multiple of a yardstick's cost.

python experiments/interfaces.py [--trial]

The envs replay recorded random play, so the choice of action is not timed. The vector envs have 256 games.
The cost of `evaluate` is counted per move. Each interface alternates with its yardstick for several rounds,
and the table shows the median ratio and its quartiles. The script needs the extras `train` and `window`.
`--trial` runs one round and publishes nothing.
"""

import argparse
import os
import warnings
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np
from measuring import SUITE
from publishing import publish
from speed import ROUNDS, Replayer, against, random_legal, repeated

from scorpion_agents import avoid_repeats, evaluate
from scorpion_env.kernels import Array

ENVS, BATCH_STEPS, DEALS = 256, 100, 200
SINGLE_STEPS = {None: 3000, "ansi": 1000, "rgb_array": 100}  # The keys are render modes.


def one_env(name: str, render_mode: str | None = None) -> Replayer:
    """Return a replayer of one env, which also renders after each step if it has a render mode."""
    env, rng, actions = gym.make(name, render_mode=render_mode), np.random.default_rng(0), []
    info = env.reset(seed=0)[1]
    for _ in range(SINGLE_STEPS[render_mode]):
        mask = info.get("action_mask", [1, 1])  # CartPole has two actions and no mask.
        actions.append(int(rng.choice(np.flatnonzero(mask))))
        *_, terminated, truncated, info = env.step(actions[-1])
        if terminated or truncated:
            info = env.reset()[1]

    def replay() -> None:
        env.reset(seed=0)
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if render_mode:
                env.render()
            if terminated or truncated:
                env.reset()

    return repeated(replay, len(actions))


def vector_env(name: str, **options: Any) -> Replayer:
    envs, rng, actions = gym.make_vec(name, ENVS, deals="winnable", **options), np.random.default_rng(0), []
    info = envs.reset(seed=0)[1]
    for _ in range(BATCH_STEPS):
        actions.append(random_legal(info["action_mask"], rng))
        info = envs.step(actions[-1])[4]

    def replay() -> None:
        envs.reset(seed=0)
        for action in actions:
            envs.step(action)

    return repeated(replay, ENVS * BATCH_STEPS, times=3)


def sb3_env(features: bool) -> Replayer:
    """Return a replayer of `ScorpionVecEnv` that reads the masks before each step, as MaskablePPO does."""
    from sb3_contrib.common.maskable.utils import get_action_masks

    from scorpion_agents.sb3 import ScorpionVecEnv

    envs, rng, actions = (
        ScorpionVecEnv(ENVS, features=features, deals="winnable"),
        np.random.default_rng(0),
        [],
    )
    envs.seed(0)
    envs.reset()
    for _ in range(BATCH_STEPS):
        actions.append(random_legal(envs.action_masks(), rng))
        envs.step(actions[-1])

    def replay() -> None:
        envs.seed(0)
        envs.reset()
        for action in actions:
            get_action_masks(envs)
            envs.step(action)

    return repeated(replay, ENVS * BATCH_STEPS, times=3)


def evaluation(policy: Any, **options: Any) -> Replayer:
    options |= {"suite": SUITE, "first": DEALS}
    results = evaluate(policy, **options)
    moves = sum(len(results.replay(deal).actions) for deal in results.deals.tolist())
    return repeated(lambda: evaluate(policy, **options), moves)


def first_legal(observation: Any, mask: Array) -> Any:
    return mask.argmax(-1)


def comparisons() -> Iterator[tuple[str, Replayer, str, Replayer]]:
    """Yield the name and the replayer of each interface, followed by those of its yardstick."""
    vector = "`Scorpion-v0` vector env", vector_env("Scorpion-v0")
    yield "`ScorpionMoves-v0` vector env", vector_env("ScorpionMoves-v0"), *vector
    yield "`ScorpionVecEnv`", sb3_env(features=False), *vector
    yield "`ScorpionVecEnv(features=True)`", sb3_env(features=True), *vector
    same_step = vector_env("Scorpion-v0", autoreset_mode="SameStep")
    yield "`SameStep` autoreset", same_step, "`NextStep` autoreset", vector[1]

    cart_pole = "one CartPole step", one_env("CartPole-v1")
    yield "one `ScorpionMoves-v0`", one_env("ScorpionMoves-v0"), *cart_pole
    yield "one `ScorpionCards-v0`", one_env("ScorpionCards-v0"), *cart_pole

    plain = "`evaluate` on `Scorpion-v0`", evaluation(first_legal)
    yield "`evaluate` with `avoid_repeats`", evaluation(avoid_repeats(first_legal)), *plain
    yield "`evaluate` on `ScorpionMoves-v0`", evaluation(first_legal, env_id="ScorpionMoves-v0"), *plain
    yield "`deal-last`", evaluation("deal-last"), "`heuristic`", evaluation("heuristic")

    cart_pole_frame = "the same in CartPole", one_env("CartPole-v1", "rgb_array")
    yield "a step with an `rgb_array` frame", one_env("Scorpion-v0", "rgb_array"), *cart_pole_frame
    yield "a step with an `ansi` frame", one_env("Scorpion-v0", "ansi"), *cart_pole


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trial", action="store_true")
    trial = parser.parse_args().trial
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")  # CartPole draws with pygame, which needs no screen.
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
    warnings.filterwarnings("ignore", "first_legal hit the step limit")  # It loops without the loop guard.
    rows = []
    for name, replay, yardstick_name, yardstick in comparisons():
        # The ratio of the costs is the yardstick's rate divided by the interface's rate.
        _, cost = against(yardstick, replay, rounds=1 if trial else ROUNDS)
        rows.append([name, yardstick_name, cost])
    publish("interfaces", ["", "yardstick", "times its cost"], rows, trial=trial)
