"""A training run, from its config to its folder."""

import contextlib
import signal
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import configure
from stable_baselines3.common.utils import ConstantSchedule

from scorpion_agents.benchmark.evaluate import bench
from scorpion_agents.folders import claimed
from scorpion_agents.learning.model import (
    actor_weights,
    build_model,
    find_device,
    restore_training_state,
    training_state,
)
from scorpion_agents.players.network import network_player
from scorpion_agents.progress import OnProgress
from scorpion_agents.runs import run_folder
from scorpion_agents.runs.config import TrainConfig
from scorpion_agents.runs.weights import Weights
from scorpion_env.kernels import Array

History = list[dict[str, Any]]


def train_ppo(config: TrainConfig, pool: Array | None, folder: Path, on_progress: OnProgress) -> History:
    """Train into `folder`, or go on from its checkpoint. Ctrl-C saves a checkpoint, then raises."""
    find_device(config.device)
    with claimed(folder, run_folder.MANIFEST), _interrupts_noted() as interrupted:
        latest = run_folder.open_run(folder, config, pool)
        steps, history = (latest.notes["steps"], latest.notes["history"]) if latest else (0, [])
        if steps >= config.steps:
            on_progress("training", steps, config.steps, _remark(history))
            return history
        torch.set_num_threads(1)  # faster for so small a network, and the sums come out the same everywhere
        model, stage = build_model(config, steps, pool), config.rules_at(steps)
        if latest:
            restore_training_state(model, latest.tensors)
        model.set_logger(configure(str(folder / "tensorboard"), ["tensorboard"]))
        clock_zero = time.process_time() - (history[-1]["cpu_seconds"] if history else 0)
        while steps < config.steps and not interrupted.is_set():
            on_progress("training", steps, config.steps, _remark(history))
            if stage != config.rules_at(steps):
                state, logger = training_state(model), model.logger
                model, stage = build_model(config, steps, pool), config.rules_at(steps)
                restore_training_state(model, state)
                model.set_logger(logger)
            model.lr_schedule = ConstantSchedule(
                config.learning_rate * (1 - config.anneal * steps / config.steps)
            )
            model.learn(config.envs * config.rollout_steps, reset_num_timesteps=False)
            due = model.num_timesteps // config.validate_every > steps // config.validate_every
            steps = model.num_timesteps
            if due or steps >= config.steps or interrupted.is_set():
                _checkpoint(model, config, pool, folder, history, time.process_time() - clock_zero)
        model.logger.close()
        on_progress("training", steps, config.steps, _remark(history))
    if steps < config.steps:
        raise KeyboardInterrupt
    return history


def _remark(history: History) -> str:
    return "frames" + (f", validation {history[-1]['win_rate']:.2%}" if history else "")


def _rounded(share: float | None) -> float | str:
    return "" if share is None else round(share, 5)


def _checkpoint(
    model: MaskablePPO,
    config: TrainConfig,
    pool: Array | None,
    folder: Path,
    history: History,
    seconds: float,
) -> None:
    steps, deals = model.num_timesteps, config.validation_deals
    actor = actor_weights(model, config, {"steps": steps})
    player = network_player(actor)
    (played,) = bench([player], suite="validation", first=deals, rules=actor.rules, winnable_only=True)
    wins, share = played["wins"], played["share_of_winnable"]
    if all(wins >= row["wins"] for row in history):
        actor.save(folder / run_folder.BEST)
    history.append(
        {
            "steps": steps,
            "deals": deals,
            "wins": wins,
            "win_rate": wins / deals,
            "share_of_winnable": _rounded(share),
            "cpu_seconds": round(seconds, 1),
        }
    )
    if pool is not None:
        (own,) = bench([player], deals=pool[:deals], rules=actor.rules, winnable_only=True)
        history[-1]["share_of_trained_on"] = _rounded(own["share_of_winnable"])
    notes = {"steps": steps, "history": history}
    Weights(actor.network, actor.rules, actor.tensors | training_state(model), notes).save(
        folder / run_folder.LATEST
    )
    run_folder.write_history(folder, history)
    model.logger.record("validation/win_rate", wins / deals)
    model.logger.dump(steps)


@contextlib.contextmanager
def _interrupts_noted() -> Iterator[threading.Event]:
    """Hold back the first Ctrl-C until the update is over; a second one stops at once."""
    interrupted = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield interrupted
        return

    def note(*_: object) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    before = signal.signal(signal.SIGINT, note)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, before)
