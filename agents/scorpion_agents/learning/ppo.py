"""A run of MaskablePPO, from its config to its folder."""

import time
from pathlib import Path

import torch
from stable_baselines3.common.logger import configure
from stable_baselines3.common.utils import ConstantSchedule

from scorpion_agents.folders import claimed
from scorpion_agents.learning.checkpoints import (
    History,
    interrupts_noted,
    remark,
    restore_training_state,
    save_checkpoint,
    training_state,
)
from scorpion_agents.learning.model import actor_weights, build_model, find_device
from scorpion_agents.progress import OnProgress
from scorpion_agents.runs import run_folder
from scorpion_agents.runs.config import TrainConfig
from scorpion_env.kernels import Array


def train_ppo(config: TrainConfig, pool: Array | None, folder: Path, on_progress: OnProgress) -> History:
    """Train into `folder`, or go on from its checkpoint. Ctrl-C saves a checkpoint, then raises."""
    find_device(config.device)
    with claimed(folder, run_folder.MANIFEST), interrupts_noted() as interrupted:
        latest = run_folder.open_run(folder, config, pool)
        steps, history = (latest.notes["steps"], latest.notes["history"]) if latest else (0, [])
        if steps >= config.steps:
            on_progress("training", steps, config.steps, remark(history))
            return history
        torch.set_num_threads(1)  # faster for so small a network, and the sums come out the same everywhere
        model, stage = build_model(config, steps, pool), config.rules_at(steps)
        if latest:
            restore_training_state(model.policy, model.policy.optimizer, latest.tensors)
        model.set_logger(configure(str(folder / "tensorboard"), ["tensorboard"]))
        clock_zero = time.process_time() - (history[-1]["cpu_seconds"] if history else 0)
        while steps < config.steps and not interrupted.is_set():
            on_progress("training", steps, config.steps, remark(history))
            if stage != config.rules_at(steps):
                state, logger = training_state(model.policy, model.policy.optimizer), model.logger
                model, stage = build_model(config, steps, pool), config.rules_at(steps)
                restore_training_state(model.policy, model.policy.optimizer, state)
                model.set_logger(logger)
            model.lr_schedule = ConstantSchedule(
                config.learning_rate * (1 - config.anneal * steps / config.steps)
            )
            model.learn(config.envs * config.rollout_steps, reset_num_timesteps=False)
            due = model.num_timesteps // config.validate_every > steps // config.validate_every
            steps = model.num_timesteps
            if due or steps >= config.steps or interrupted.is_set():
                save_checkpoint(
                    folder,
                    actor_weights(model, config, {"steps": steps}),
                    training_state(model.policy, model.policy.optimizer),
                    history,
                    deals=config.validation_deals,
                    pool=pool,
                    seconds=time.process_time() - clock_zero,
                )
                model.logger.record("validation/win_rate", history[-1]["win_rate"])
                model.logger.dump(steps)
        model.logger.close()
        on_progress("training", steps, config.steps, remark(history))
    if steps < config.steps:
        raise KeyboardInterrupt
    return history
