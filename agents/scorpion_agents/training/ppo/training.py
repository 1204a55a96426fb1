"""The training loop of a PPO run."""

from pathlib import Path
from typing import Any

import numpy as np
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule

from scorpion_agents._util.progress import OnProgress
from scorpion_agents.policies.runs.config import TrainConfig
from scorpion_agents.policies.runs.folder import RUN_FOLDER
from scorpion_agents.policies.weights import Weights, is_module
from scorpion_agents.training.checkpoints import Checkpoints, restore_state, training_state
from scorpion_agents.training.ppo.model import actor_weights, build_model, find_device, load_actor
from scorpion_agents.training.ppo.module_check import check_module
from scorpion_agents.training.run_folder import History
from scorpion_agents.training.scalars import ScalarLog
from scorpion_agents.training.stops import ShouldStop
from scorpion_agents.training.torch_state import generator_states, restore_generators, training_settings
from scorpion_agents.training.warm_start import check_same_shapes, initial_weights
from scorpion_env import InputError, Rules
from scorpion_env.kernels import Array

# Resuming replays every move since the envs were made. To bound that work, a run makes new envs after this
# many frames, or after this many steps of each env if that is longer.
_FRAMES_PER_PERIOD, _MIN_STEPS_PER_PERIOD = 2**22, 1024


def train_ppo(
    config: TrainConfig, pool: Array | None, folder: Path, on_progress: OnProgress, should_stop: ShouldStop
) -> History:
    """Train into `folder`, or resume from its checkpoint. A resumed run equals an uninterrupted one."""
    find_device(config.device)
    with training_settings():
        initial = _check_network(config, pool, folder)
    with RUN_FOLDER.lock(folder), training_settings():
        checkpoints = Checkpoints(folder, config, pool, initial)
        steps, state, model = checkpoints.steps, checkpoints.state, None
        # Our own policies read the legal moves from the observation, so they need no masks.
        use_masking = config.network not in ("moves", "graph")
        logger = Logger(None, [ScalarLog(folder)])
        stopped = should_stop()
        while steps < config.steps and not stopped:
            on_progress("training", steps, config.steps, checkpoints.progress_note)
            if model is None:
                model = _restored_model(config, steps, pool, state)
                model.set_logger(logger)
                if initial and not steps:
                    load_actor(model, config, initial)
            remaining = 1 - steps / config.steps if config.anneal else 1
            model.lr_schedule = ConstantSchedule(config.learning_rate * remaining)
            model.learn(config.rollout_frames, reset_num_timesteps=False, use_masking=use_masking)
            _check_finite(model, checkpoints.steps)
            before, steps = steps, model.num_timesteps
            envs_expire = steps >= config.steps or _period(config, steps) != _period(config, before)
            validate, stopped = checkpoints.validation_is_due(before, steps), should_stop()
            if validate or envs_expire or stopped:
                actor = actor_weights(model, config, {"steps": steps})
                state = actor.tensors | training_state(model.policy, model.policy.optimizer)
                if not envs_expire:
                    envs: Any = model.env
                    state |= {"games.actions": np.array(envs.actions), **generator_states(model.device)}
                checkpoints.save(actor, state, validate=validate)
            if validate:
                logger.record(*checkpoints.last_score)
                logger.dump(steps)
            if envs_expire:
                model = None
        on_progress("training", steps, config.steps, checkpoints.progress_note)
    return checkpoints.history


def _check_network(config: TrainConfig, pool: Array | None, folder: Path) -> Weights | None:
    """Refuse a faulty module or `init` before the folder is changed, and return the initial weights."""
    if is_module(config.network):
        check_module(config)
    if initial := initial_weights(config, folder):
        model: Any = build_model(config, 0, pool)
        model.predict(model.env.reset())  # This gives lazy layers their shapes.
        check_same_shapes(initial, actor_weights(model, config, {}))
    return initial


def _check_finite(model: MaskablePPO, saved_steps: int) -> None:
    """Raise `InputError` if an update has ruined the network, so that it never replaces a checkpoint."""
    faulty = [name for name, part in model.policy.named_parameters() if not part.isfinite().all()]
    faulty += [name for name, part in model.policy.named_buffers() if part.isnan().any()]
    if faulty:
        kept = f"; the checkpoint from frame {saved_steps:,} is kept" if saved_steps else ""
        raise InputError(
            f"the update at frame {model.num_timesteps:,} made {faulty[0]} NaN or infinite{kept}"
        )


def _period(config: TrainConfig, steps: int) -> tuple[str, int]:
    """Return a key that changes whenever the run needs new envs."""
    return config.rules_at(steps), steps // max(_FRAMES_PER_PERIOD, _MIN_STEPS_PER_PERIOD * config.envs)


def _restored_model(
    config: TrainConfig, steps: int, pool: Array | None, state: dict[str, Array]
) -> MaskablePPO:
    """Return the model that a checkpoint's `state` describes, with new games if none were in progress."""
    actions = state.get("games.actions", np.empty(0))
    model = build_model(config, steps - actions.size, pool)
    model.num_timesteps = steps
    if state:
        if is_module(config.network):  # Only the actor's tensors include a module's buffers.
            load_actor(model, config, Weights(config.network, Rules(), state, {}))
        restore_state(model.policy, model.policy.optimizer, state)
    if actions.size:
        envs: Any = model.env
        envs.actions = list(actions)
        restore_generators(state, model.device)
    return model
