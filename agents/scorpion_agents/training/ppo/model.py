"""Builds a MaskablePPO model from a config, and extracts the weights that choose moves."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableDictRolloutBufferSamples, MaskableRolloutBuffer
from stable_baselines3.common.buffers import RolloutBuffer
from torch import nn

from scorpion_agents.policies.graph.network import CardGraphPolicy
from scorpion_agents.policies.ppo.move_network import MovePolicy
from scorpion_agents.policies.runs.config import TrainConfig
from scorpion_agents.policies.weights import Weights
from scorpion_agents.training.checkpoints import actor_tensors
from scorpion_agents.training.ppo.env import training_env
from scorpion_env import InputError, Rules
from scorpion_env.kernels import Array

_POLICIES: dict[str, Any] = {"moves": MovePolicy, "mlp": "MultiInputPolicy", "graph": CardGraphPolicy}


class MoveBuffer(MaskableRolloutBuffer):
    """A rollout buffer for `MovePolicy` that drops the empty move slots, which are five in six.

    In its samples, `features` has one row for each legal move. It stores no action masks.
    """

    def __init__(self, buffer_size: int, observation_space: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(buffer_size, observation_space["actions"], *args, **kwargs)

    def reset(self) -> None:
        self._features: list[Array] = []
        RolloutBuffer.reset(self)

    def add(self, observation: Any, *args: Any, action_masks: Any = None, **kwargs: Any) -> None:  # type: ignore[override]
        self._features.append(observation["features"][observation["actions"] >= 0])
        RolloutBuffer.add(self, observation["actions"], *args, **kwargs)

    def get(self, batch_size: int | None = None) -> Iterator[Any]:  # type: ignore[override]
        features, listed = np.concatenate(self._features), self.observations.reshape(-1, *self.obs_shape)
        counts = (listed >= 0).sum(1)
        ends, order = counts.cumsum(), np.random.permutation(len(listed))
        columns = (self.actions, self.values, self.log_probs, self.advantages, self.returns)
        for batch in order.reshape(-1, batch_size or len(order)):
            sizes = counts[batch]
            # These are the rows of `features` that belong to the batch's frames, in the batch's order.
            rows = np.arange(sizes.sum()) + np.repeat(ends[batch] - sizes.cumsum(), sizes)
            observations = {
                "actions": self.to_torch(listed[batch], copy=False),
                "features": self.to_torch(features.take(rows, 0), copy=False),
            }
            fields = [self.to_torch(column.ravel()[batch], copy=False) for column in columns]
            yield MaskableDictRolloutBufferSamples._make([observations, *fields, None])


def find_device(name: str) -> str:
    """Resolve "auto" to a device, and raise `InputError` if the named device does not exist."""
    if name == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if (device.index or 0) >= torch.get_device_module(device).device_count():
        raise InputError(f"torch finds no device {name} here; set device to 'auto' or 'cpu'")
    return name


def build_model(config: TrainConfig, steps_done: int, pool: Array | None = None) -> MaskablePPO:
    """Return a new model, with envs under the rules that apply after `steps_done` frames.

    `pool` holds the deal numbers if the config has a fixed pool.
    """
    # The seed depends on the frame count, so that each new set of envs plays different deals.
    seed = int(np.random.SeedSequence([config.seed, steps_done]).generate_state(1)[0])
    model = MaskablePPO(
        _POLICIES[config.network],
        training_env(config, config.rules_at(steps_done), pool),
        learning_rate=config.learning_rate,
        n_steps=config.rollout_steps,
        batch_size=config.batch_size,
        n_epochs=config.epochs,
        gamma=config.gamma,
        gae_lambda=config.gae_lambda,
        clip_range=config.clip_range,
        ent_coef=config.entropy_weight,
        policy_kwargs={"net_arch": config.layers},
        rollout_buffer_class=MoveBuffer if config.network == "moves" else None,
        stats_window_size=1000,
        seed=seed,
        device=find_device(config.device),
    )
    model.num_timesteps = steps_done
    return model


def actor_weights(model: MaskablePPO, config: TrainConfig, notes: dict[str, Any]) -> Weights:
    """Return the layers that choose moves, without the critic."""
    policy: Any = model.policy
    if config.network == "graph":
        network = policy.network
        modules = [network.embed, *network.layers, network.crossing, *network.scorer]
    elif config.network == "moves":
        modules = policy.scorer
    else:
        modules = [*policy.mlp_extractor.policy_net, policy.action_net]
    tensors = actor_tensors([module for module in modules if isinstance(module, nn.Linear)])
    return Weights(config.network, Rules.from_text(config.rules), tensors, notes)
