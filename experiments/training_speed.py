"""`train ppo` beside that of a release: its speed, and what it learns from the same frames.

git worktree add ../release 2ffe698
python experiments/training_speed.py ../release

The two run at once on one core. The release solves its pool of winnable deals as it goes, so it is timed in
a first run, and in a second that finds them in its cache. Linux only.
"""

import itertools
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from against_release import run_both
from publishing import ROOT, publish

from scorpion_agents import evaluate
from scorpion_agents.policies.runs.config import load_config
from scorpion_agents.training.ppo.model import build_model

FRAMES, SEEDS, DEALS = 30 * 8192, range(3), 4000
CONFIG = f"steps = {FRAMES}\nvalidate_every = {FRAMES // 10}\nvalidation_deals = 10\ndevice = 'cpu'\n"


class Timed:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.seconds = function, 0.0

    def __call__(self, *arguments: Any) -> Any:
        begun = time.process_time()
        answer = self.function(*arguments)
        self.seconds += time.process_time() - begun
        return answer


def beside(other: Path, scratch: Path) -> None:
    (config := scratch / "short.toml").write_text(CONFIG)
    rates, shares = np.zeros((2, 2, len(SEEDS))), np.zeros((2, len(SEEDS)))
    for seed, again in itertools.product(SEEDS, range(2)):
        os.environ["SCORPION_CACHE"] = str(scratch / f"cache-{seed}")
        outs = [scratch / f"{side}-{seed}-{again}" for side in ("old", "new")]
        command = ["train", str(config), "--seed", str(seed), "--json", "--out"]
        for side, (_, text) in enumerate(run_both([other, ROOT], [[*command, str(out)] for out in outs])):
            first, *_, last = json.loads(text)["validation"]  # by the first, everything is loaded
            frames, seconds = (last[key] - first[key] for key in ("steps", "cpu_seconds"))
            rates[again, side, seed] = frames / seconds
            if not again:
                played = evaluate(f"{outs[side]},latest=true", suite="validation-winnable", first=DEALS)
                shares[side, seed] = played.win_rate
    rows = [
        [name, *(f"{rate.mean().round(-2):,.0f}" for rate in pair), listed(pair[1] / pair[0], ".2f")]
        for name, pair in zip(["frames per CPU second", "with 0.1.0's pool cached"], rates, strict=True)
    ]
    rows.append(["share won, by seed", *(listed(side, ".1%") for side in shares), ""])
    publish("ppo-speed", ["`train ppo`", "0.1.0", "now", "ratio, by seed"], rows)


def listed(values: Iterable[float], style: str) -> str:
    return ", ".join(format(value, style) for value in values)


def env_alone() -> None:
    """Random legal play; choosing the actions is not counted."""
    envs, rng = gym.make_vec("ScorpionMoves-v0", 256), np.random.default_rng(0)
    info, step = envs.reset(seed=2**32)[1], Timed(envs.step)
    envs.step(np.zeros(256, np.int64))  # loads the kernels
    for _ in range(500):
        info = step(rng.integers(np.maximum(info["action_mask"].sum(1), 1)))[4]
    print(f"ScorpionMoves-v0, 256 envs: {500 * 256 / step.seconds:,.0f} steps per CPU second")


def env_share() -> None:
    model: Any = build_model(load_config("ppo", device="cpu"), 0).learn(1)
    model.env.step = step = Timed(model.env.step)
    (learn := Timed(lambda: model.learn(10 * 8192, reset_num_timesteps=False)))()
    print(f"the env, with its features, takes {step.seconds / learn.seconds:.0%} of train ppo")


if __name__ == "__main__":
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder:
        beside(Path(sys.argv[1]).resolve(), Path(folder))
        env_share()
        env_alone()
