"""The trainer of a PPO run."""

import functools
from typing import Any

import numpy as np
from stable_baselines3.common.logger import DISABLED, Logger
from stable_baselines3.common.utils import ConstantSchedule

from scorpion_agents.policies.runs.config import TrainConfig
from scorpion_agents.policies.torch_module import load_module, module_tensors
from scorpion_agents.policies.weights import Weights, is_module
from scorpion_agents.training import torch_state
from scorpion_agents.training.ppo.model import actor_module, build_model, find_device
from scorpion_agents.training.ppo.module_check import check_module
from scorpion_agents.training.run_log import RunLog
from scorpion_env import InputError, Rules
from scorpion_env.kernels import Array

# Resuming replays every move since the envs were made. To bound that work, a run makes new envs after this
# many frames, or after this many steps of each env if that is longer.
_FRAMES_PER_PERIOD, _MIN_STEPS_PER_PERIOD = 2**22, 1024


class PpoTrainer:
    """Trains with MaskablePPO, one rollout at a time. It implements `checkpoints.Trainer`."""

    def __init__(self, config: TrainConfig, pool: Array | None) -> None:
        find_device(config.device)
        if is_module(config.network):
            check_module(config)
        self.config, self._pool, self._envs_expired = config, pool, False

    @functools.cached_property
    def _model(self) -> Any:
        return build_model(self.config, 0, self._pool)

    def start_from(self, weights: Weights) -> None:
        load_module(actor_module(self._model, self.config), weights)

    def update(self, steps: int, log: RunLog) -> int:
        config, logger = self.config, Logger(None, [])
        if self._envs_expired:
            self.restore(Weights(config.network, Rules(), self.actor() | self.state(), {"steps": steps}))
        logger.set_level(DISABLED)  # A disabled logger keeps its values when MaskablePPO dumps them.
        self._model.set_logger(logger)
        remaining = 1 - steps / config.steps if config.anneal else 1
        self._model.lr_schedule = ConstantSchedule(config.learning_rate * remaining)
        # Our own policies read the legal moves from the observation, so they need no masks.
        use_masking = config.network not in ("moves", "graph")
        self._model.learn(config.rollout_frames, reset_num_timesteps=False, use_masking=use_masking)
        after: int = self._model.num_timesteps
        _check_finite(self._model.policy, after)
        self._envs_expired = after >= config.steps or _period(config, after) != _period(config, steps)
        shown = [key for key, excluded in logger.name_to_excluded.items() if "tensorboard" not in excluded]
        log.write_scalars({key: logger.name_to_value[key] for key in shown}, after)
        return after

    def actor(self) -> dict[str, Array]:
        return module_tensors(actor_module(self._model, self.config))

    def state(self) -> dict[str, Array]:
        state = torch_state.training_state(self._model.policy, self._model.policy.optimizer)
        if not self._envs_expired:
            state["games.actions"] = np.array(self._model.env.actions)
            state |= torch_state.generator_states(self._model.device)
        return state

    def restore(self, checkpoint: Weights) -> None:
        """Build the model that the checkpoint describes, with new games if none were in progress."""
        state, steps = checkpoint.tensors, checkpoint.notes["steps"]
        actions = state.get("games.actions", np.empty(0))
        self._model = build_model(self.config, steps - actions.size, self._pool)
        self._model.num_timesteps = steps
        self.start_from(checkpoint)  # Only the actor's tensors include a module's buffers.
        torch_state.restore_state(self._model.policy, self._model.policy.optimizer, state)
        if actions.size:
            self._model.env.actions = list(actions)
            torch_state.restore_generators(state, self._model.device)


def _check_finite(policy: Any, steps: int) -> None:
    """Raise `InputError` if an update has ruined the network, so that it never replaces a checkpoint."""
    faulty = [name for name, part in policy.named_parameters() if not part.isfinite().all()]
    faulty += [name for name, part in policy.named_buffers() if part.isnan().any()]
    if faulty:
        raise InputError(
            f"the update at frame {steps:,} made {faulty[0]} NaN or infinite; any earlier checkpoint is kept"
        )


def _period(config: TrainConfig, steps: int) -> tuple[str, int]:
    """Return a key that changes whenever the run needs new envs."""
    return config.rules_at(steps), steps // max(_FRAMES_PER_PERIOD, _MIN_STEPS_PER_PERIOD * config.envs)
