"""MaskablePPO built from a config, and its state as plain tensors."""

from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecMonitor
from torch import nn

from scorpion_agents.learning.buffer import MoveBuffer
from scorpion_agents.learning.training_env import training_env
from scorpion_agents.networks.graph import CardGraphPolicy
from scorpion_agents.networks.moves import MovePolicy
from scorpion_agents.runs.config import TrainConfig
from scorpion_agents.runs.weights import Weights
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


def build_model(config: TrainConfig, steps_done: int, pool: Array | None = None) -> MaskablePPO:
    """For the stage that follows `steps_done`. `pool` holds the deals, if the config fixes them."""
    # Hashed, because neighbouring seeds would share most of their streams.
    seed = int(np.random.SeedSequence([config.seed, steps_done]).generate_state(1)[0])
    model = MaskablePPO(
        _POLICIES[config.network],
        VecMonitor(training_env(config, config.rules_at(steps_done), pool)),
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
    tensors = {
        f"actor.{index}.{name}": _array(tensor)
        for index, layer in enumerate(module for module in modules if isinstance(module, nn.Linear))
        for name, tensor in layer.named_parameters()
    }
    return Weights(config.network, Rules.from_text(config.rules), tensors, notes)


def training_state(model: MaskablePPO) -> dict[str, Array]:
    """Every parameter, and the optimiser's state for it."""
    tensors = {}
    for name, parameter in model.policy.named_parameters():
        tensors[f"model.{name}"] = _array(parameter)
        for key, value in model.policy.optimizer.state[parameter].items():
            tensors[f"optimiser.{name}/{key}"] = _array(value)
    return tensors


def restore_training_state(model: MaskablePPO, tensors: dict[str, Array]) -> None:
    for name, parameter in model.policy.named_parameters():
        parameter.data.copy_(torch.tensor(tensors[f"model.{name}"]))
        for key, value in tensors.items():
            if key.startswith(f"optimiser.{name}/"):
                model.policy.optimizer.state[parameter][key.rpartition("/")[2]] = torch.tensor(value)
    # Loading puts each part of the state on the device that the optimiser wants it on.
    model.policy.optimizer.load_state_dict(model.policy.optimizer.state_dict())


def _array(tensor: torch.Tensor) -> Array:
    return tensor.detach().cpu().numpy().copy()
