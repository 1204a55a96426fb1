"""Train stock Stable-Baselines3 learners, and score three seeds of each.

python experiments/stock_learners.py FOLDER [LEARNER ...] [--trial]

Each run takes one to three CPU minutes. Its score is stored in FOLDER, so the same command resumes. The table
keeps its rows for the learners that are not named. The settings were tuned on `validation-winnable`. With
`--trial`, the runs are very short and the table is only printed.
"""

import argparse
import json
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from publishing import publish, published
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.utils import LinearSchedule

from scorpion_agents import avoid_repeats, evaluate
from scorpion_agents.benchmark.statistics.intervals import over_seeds
from scorpion_agents.sb3 import ScorpionVecEnv, TableauPolicy
from scorpion_agents.tables import share
from scorpion_env._util.files import write_atomic


class Size(NamedTuple):
    max_frames: int
    suite: str
    deals: int


PUBLISHED, TRIAL = Size(500_000, "test-winnable", 10_000), Size(8192, "validation-winnable", 20)
SEEDS = range(3)
ON_POLICY = {
    "learning_rate": LinearSchedule(3e-3, 0, 1),
    "n_steps": 16,
    "batch_size": 512,
    "n_epochs": 2,
    "gamma": 0.97,
    "gae_lambda": 0.8,
    "ent_coef": 0.01,
    "policy_kwargs": {
        "net_arch": {"pi": [64], "vf": [32]},
        "activation_fn": torch.nn.ReLU,
        "optimizer_kwargs": {"fused": True, "eps": 1e-5},
    },
}
OFF_POLICY = {
    "learning_rate": LinearSchedule(1e-3, 0, 1),
    "buffer_size": 50_000,
    "learning_starts": 5000,
    "batch_size": 256,
    "gamma": 0.9,
    "n_steps": 3,
    "train_freq": 1,
    "target_update_interval": 4000,
    "exploration_fraction": 0.2,
    "policy_kwargs": {"net_arch": [64], "optimizer_kwargs": {"fused": True}},
}
ON_TABLEAU = {
    "learning_rate": LinearSchedule(2e-3, 0, 1),
    "n_steps": 16,
    "batch_size": 256,
    "n_epochs": 1,
    "gae_lambda": 0.9,
}


class Learner(NamedTuple):
    algorithm: Any
    envs: int
    settings: dict[str, Any]
    policy: Any = "MlpPolicy"
    env_id: str = "ScorpionMoves-v0"
    frames: int = 500_000
    also_guarded: bool = False  # If true, a second row scores the same models with the loop guard.


LEARNERS = {
    "MaskablePPO": Learner(MaskablePPO, 256, ON_POLICY),
    "PPO": Learner(PPO, 256, ON_POLICY),
    "DQN": Learner(DQN, 64, OFF_POLICY),
    "TableauPolicy": Learner(MaskablePPO, 256, ON_TABLEAU, TableauPolicy, "Scorpion-v0", 400_000, True),
}


def run(learner: Learner, seed: int, size: Size) -> list[dict[str, Any]]:
    """Train one seed, and return the wins, the faults and the training time for each of its rows."""
    begun, frames = time.process_time(), min(learner.frames, size.max_frames)
    envs = ScorpionVecEnv(learner.envs, env_id=learner.env_id, deals="winnable")
    model = learner.algorithm(learner.policy, envs, seed=seed, device="cpu", **learner.settings)
    rollout = learner.envs * (1 if learner.algorithm is DQN else model.n_steps)
    model.learn(frames - frames % rollout)  # `learn` would round up to a whole rollout.
    seconds = time.process_time() - begun
    policies = [model, avoid_repeats(model)] if learner.also_guarded else [model]
    found = [evaluate(policy, suite=size.suite, first=size.deals).summary() for policy in policies]
    return [{"wins": one["wins"], "faults": one["faults"], "cpu_seconds": seconds} for one in found]


def row(name: str, runs: list[dict[str, Any]], deals: int) -> list[str]:
    shares = np.array([one["wins"] for one in runs]) / deals
    lost = [
        np.mean([one["faults"].get(fault, {}).get("count", 0) for one in runs]) / deals
        for fault in ("illegal", "step_limit")
    ]
    by_seed = ", ".join(f"{100 * one:.1f}" for one in shares)
    seconds = np.mean([one["cpu_seconds"] for one in runs])
    won = share(shares.mean(), over_seeds([one["wins"] for one in runs], deals)[2])
    return [name, *won, by_seed, *(f"{one:.1%}" for one in lost), f"{seconds:.0f}"]


def main(folder: Path, learners: list[str], *, trial: bool) -> None:
    torch.set_num_threads(1)
    torch.distributions.Distribution.set_default_validate_args(False)
    size, folder = (TRIAL, folder / "trial") if trial else (PUBLISHED, folder)
    folder.mkdir(parents=True, exist_ok=True)
    rows = {old[0]: old for old in published("stock-learners")}
    for name in learners:
        paths = [folder / f"{name}-{seed}.json" for seed in SEEDS]
        for seed, path in zip(SEEDS, paths, strict=True):
            if not path.exists():
                write_atomic(path, json.dumps(run(LEARNERS[name], seed, size)))
        by_row = zip(*(json.loads(path.read_text()) for path in paths), strict=True)
        for label, runs in zip([name, f"{name}, with the loop guard"], by_row, strict=False):
            rows[label] = row(label, list(runs), size.deals)
    headings = ["learner", "share won", "95% CI", "by seed", "illegal move", "step limit", "CPU seconds"]
    publish("stock-learners", headings, rows.values(), trial=trial)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("learners", nargs="*", default=list(LEARNERS))
    parser.add_argument("--trial", action="store_true")
    arguments = parser.parse_args()
    main(arguments.folder, arguments.learners, trial=arguments.trial)
