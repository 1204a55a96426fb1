"""MaskablePPO built from a config, and the layers of it that play."""

from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecMonitor
from torch import nn

from scorpion_agents.policies.graph.network import CardGraphPolicy
from scorpion_agents.policies.ppo.move_network import MovePolicy
from scorpion_agents.policies.runs.config import TrainConfig
from scorpion_agents.policies.weights import Weights
from scorpion_agents.training.checkpoints import actor_tensors
from scorpion_agents.training.ppo.buffer import MoveBuffer
from scorpion_agents.training.ppo.compiled import CompiledPPO
from scorpion_agents.training.ppo.resumable_env import ResumableEnv
from scorpion_agents.training.ppo.training_env import training_env
from scorpion_env import InputError, Rules
from scorpion_env.kernels import Array

_POLICIES: dict[str, Any] = {"moves": MovePolicy, "mlp": "MultiInputPolicy", "graph": CardGraphPolicy}


def find_device(name: str) -> str:
    if name == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if (device.index or 0) >= getattr(torch, device.type).device_count():
        raise InputError(f"torch finds no device {name} here; set device to 'auto' or 'cpu'")
    return name


def ppo_settings(config: TrainConfig) -> dict[str, Any]:
    """The config's settings of the update, by Stable-Baselines3's names, but for the learning rate."""
    return {
        "n_steps": config.rollout_steps,
        "batch_size": config.batch_size,
        "n_epochs": config.epochs,
        "gamma": config.gamma,
        "gae_lambda": config.gae_lambda,
        "clip_range": config.clip_range,
        "ent_coef": config.entropy_weight,
    }


def build_model(config: TrainConfig, steps_done: int, pool: Array | None = None) -> MaskablePPO:
    """For the stage that follows `steps_done`. `pool` holds the deals, if the config fixes them."""
    # With the steps, so that a resumed run, or a later stage, does not play the same deals again.
    seed = int(np.random.SeedSequence([config.seed, steps_done]).generate_state(1)[0])
    device = find_device(config.device)
    algorithm = CompiledPPO if (config.network, device) == ("moves", "cpu") else MaskablePPO
    model = algorithm(
        _POLICIES[config.network],
        ResumableEnv(VecMonitor(training_env(config, config.rules_at(steps_done), pool))),
        learning_rate=config.learning_rate,
        **ppo_settings(config),
        policy_kwargs={"net_arch": config.layers},
        rollout_buffer_class=MoveBuffer if config.network == "moves" else None,
        stats_window_size=1000,
        seed=seed,
        device=device,
    )
    model.num_timesteps = steps_done
    return model


def actor_weights(model: MaskablePPO, config: TrainConfig, notes: dict[str, Any]) -> Weights:
    """The layers that choose moves."""
    policy: Any = model.policy
    if config.network == "graph":
        modules = [
            policy.network.embed,
            *policy.network.layers,
            policy.network.crossing,
            *policy.network.scorer,
        ]
    elif config.network == "moves":
        modules = policy.scorer
    else:
        modules = [*policy.mlp_extractor.policy_net, policy.action_net]
    tensors = actor_tensors([module for module in modules if isinstance(module, nn.Linear)])
    return Weights(config.network, Rules.from_text(config.rules), tensors, notes)
