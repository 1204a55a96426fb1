"""Builds a MaskablePPO model from a config, and extracts the weights that choose moves."""

from typing import Any, cast

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from torch import nn

from scorpion_agents.policies import env_ids
from scorpion_agents.policies.graph.network import CardGraphPolicy
from scorpion_agents.policies.ppo.move_buffer import MoveBuffer
from scorpion_agents.policies.ppo.move_network import MovePolicy
from scorpion_agents.policies.ppo.muon import Muon
from scorpion_agents.policies.ppo.network_policy import NetworkPolicy
from scorpion_agents.policies.runs.config import TrainConfig
from scorpion_agents.policies.torch_module import blind_caller, new_module
from scorpion_agents.policies.weights import is_module
from scorpion_agents.training.ppo.env import training_env
from scorpion_env import InputError
from scorpion_env.kernels import Array

_POLICIES: dict[str, Any] = {"moves": MovePolicy, "mlp": "MultiInputPolicy", "graph": CardGraphPolicy}


def find_device(name: str) -> str:
    """Resolve "auto" to a device, and raise `InputError` if the named device does not exist."""
    if name == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if (device.index or 0) >= torch.get_device_module(device).device_count():
        raise InputError(f"torch finds no device {name} here; set device to 'auto' or 'cpu'")
    return name


def _policy(config: TrainConfig) -> tuple[Any, dict[str, Any], str]:
    """Return the config's policy class, its keyword arguments, and the env that it reads."""
    if not is_module(config.network):
        env_id = env_ids.CARDS if config.network == "graph" else env_ids.PLAIN
        return _POLICIES[config.network], {"net_arch": config.layers}, env_id
    caller = blind_caller(new_module(config.network, config.network_args))
    keywords = {"network_class": type(caller.module), "network_kwargs": config.network_args}
    return NetworkPolicy, keywords, caller.env_id


def build_model(config: TrainConfig, steps_done: int, pool: Array | None = None) -> MaskablePPO:
    """Return a new model, with envs under the rules that apply after `steps_done` frames.

    `pool` holds the deal numbers if the config has a fixed pool.
    """
    # The seed depends on the frame count, so that each new set of envs plays different deals.
    seed = int(np.random.SeedSequence([config.seed, steps_done]).generate_state(1)[0])
    policy, policy_kwargs, env_id = _policy(config)
    if config.optimizer == "muon":
        policy_kwargs["optimizer_class"] = Muon
    model = MaskablePPO(
        policy,
        training_env(config, config.rules_at(steps_done), pool, env_id),
        learning_rate=config.learning_rate,
        n_steps=config.rollout_steps,
        batch_size=config.batch_size,
        n_epochs=config.epochs,
        gamma=config.gamma,
        gae_lambda=config.gae_lambda,
        clip_range=config.clip_range,
        ent_coef=config.entropy_weight,
        policy_kwargs=policy_kwargs,
        rollout_buffer_class=MoveBuffer if config.network == "moves" else None,
        stats_window_size=1000,
        seed=seed,
        device=find_device(config.device),
    )
    model.num_timesteps = steps_done
    return model


def actor_module(model: MaskablePPO, config: TrainConfig) -> nn.Module:
    """Return the whole of a user's module, or the layers of another network that choose moves."""
    policy: Any = model.policy
    if is_module(config.network):
        return cast(nn.Module, policy.network)
    if config.network == "graph":
        network = policy.network
        modules = [network.embed, *network.layers, network.crossing, *network.scorer]
    elif config.network == "moves":
        modules = policy.scorer
    else:
        modules = [*policy.mlp_extractor.policy_net, policy.action_net]
    return nn.ModuleList(module for module in modules if isinstance(module, nn.Linear))
