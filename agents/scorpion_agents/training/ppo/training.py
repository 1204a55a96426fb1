"""A run of MaskablePPO, from its config to its folder."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule

from scorpion_agents._util.progress import OnProgress
from scorpion_agents.policies.runs.config import TrainConfig
from scorpion_agents.policies.runs.folder import RUN_FOLDER
from scorpion_agents.training.checkpoints import Checkpoints, History, restore_training_state, training_state
from scorpion_agents.training.ppo.model import actor_weights, build_model, find_device
from scorpion_agents.training.scalars import ScalarLog
from scorpion_agents.training.stops import Stopping
from scorpion_env.kernels import Array

# Resuming replays every move since the envs were made, so a long run makes them afresh now and then.
_FRAMES_A_PERIOD, _LEAST_STEPS_A_PERIOD = 2**22, 1024


def train_ppo(
    config: TrainConfig, pool: Array | None, folder: Path, on_progress: OnProgress, stopping: Stopping
) -> History:
    """Train into `folder`, or go on from its checkpoint. No stop changes the result."""
    find_device(config.device)
    with RUN_FOLDER.lock(folder):
        checkpoints = Checkpoints(folder, config, pool)
        steps, state, model = checkpoints.steps, checkpoints.state, None
        logger = Logger(None, [ScalarLog(folder)])
        torch.set_num_threads(1)  # faster for so small a network, and the sums come out the same everywhere
        stopped = stopping()
        while steps < config.steps and not stopped:
            on_progress("training", steps, config.steps, checkpoints.remark)
            if model is None:
                model = _model_at(config, steps, pool, state)
                model.set_logger(logger)
            model.lr_schedule = ConstantSchedule(
                config.learning_rate * (1 - config.anneal * steps / config.steps)
            )
            model.learn(config.envs * config.rollout_steps, reset_num_timesteps=False)
            before, steps = steps, model.num_timesteps
            games_end = steps >= config.steps or _period(config, steps) != _period(config, before)
            validate, stopped = checkpoints.is_due(before, steps), stopping()
            if validate or games_end or stopped:
                state = training_state(model.policy, model.policy.optimizer)
                state |= {} if games_end else _games_in_play(model)
                checkpoints.save(actor_weights(model, config, {"steps": steps}), state, validate=validate)
            if validate:
                logger.record(*checkpoints.last_score)
                logger.dump(steps)
            if games_end:
                model = None
        on_progress("training", steps, config.steps, checkpoints.remark)
    return checkpoints.history


def _period(config: TrainConfig, steps: int) -> tuple[str, int]:
    """The games start afresh whenever this changes."""
    return config.rules_at(steps), steps // max(_FRAMES_A_PERIOD, _LEAST_STEPS_A_PERIOD * config.envs)


def _games_in_play(model: MaskablePPO) -> dict[str, Array]:
    """The moves that led to them, and the generators that draw moves and shuffle batches."""
    envs: Any = model.env
    numpy_state: Any = np.random.get_state()
    return {
        "games.actions": np.array(envs.actions),
        "random.torch": torch.get_rng_state().numpy(),
        "random.numpy": np.array([*numpy_state[1], numpy_state[2]], np.int64),
    }


def _model_at(config: TrainConfig, steps: int, pool: Array | None, state: dict[str, Array]) -> MaskablePPO:
    """The model as `state` left it, with new games if it holds none."""
    actions = state.get("games.actions", np.empty(0))
    model = build_model(config, steps - actions.size, pool)
    model.num_timesteps = steps
    if state:
        restore_training_state(model.policy, model.policy.optimizer, state)
    if actions.size:
        envs: Any = model.env
        envs.actions = list(actions)
        torch.set_rng_state(torch.tensor(state["random.torch"]))
        *keys, position = state["random.numpy"].tolist()
        np.random.set_state(("MT19937", np.array(keys, np.uint32), position, 0, 0.0))
    return model
