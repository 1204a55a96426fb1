"""The state that training depends on: torch's settings, the random generators and the optimiser."""

import contextlib
import random
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import nn

from scorpion_env.kernels import Array


@contextlib.contextmanager
def training_settings() -> Iterator[None]:
    """Run torch on one thread inside the block, and restore the caller's global state afterwards.

    One thread is fastest for networks this small, and makes floating-point sums reproducible.
    Stable-Baselines3 seeds the global generators of Python, NumPy and every torch device, and sets two of
    cuDNN's flags, so all of those are restored too.
    """
    cudnn, accelerator = torch.backends.cudnn, torch.get_device_module()
    gpus = range(0 if accelerator is torch.cpu else accelerator.device_count())
    with contextlib.ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state(legacy=False))
        restore.callback(torch.set_rng_state, torch.get_rng_state())
        for gpu in gpus:
            restore.callback(accelerator.set_rng_state, accelerator.get_rng_state(gpu), gpu)
        for flag in ("deterministic", "benchmark"):
            restore.callback(setattr, cudnn, flag, getattr(cudnn, flag))
        restore.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)
        yield


def generator_states(device: torch.device) -> dict[str, Array]:
    """Return the states of the generators that sample actions and shuffle batches, for a checkpoint."""
    numpy_state: Any = np.random.get_state()
    states = {
        "random.torch": torch.get_rng_state().numpy(),
        "random.numpy": np.array([*numpy_state[1], numpy_state[2]], np.int64),
        "random.python": np.array(random.getstate()[1], np.int64),
    }
    if device.type != "cpu":
        states[f"random.{device.type}"] = torch.get_device_module(device).get_rng_state(device).numpy()
    return states


def restore_generators(states: dict[str, Array], device: torch.device) -> None:
    """Restore the result of `generator_states`."""
    torch.set_rng_state(torch.tensor(states["random.torch"]))
    *keys, position = states["random.numpy"].tolist()
    np.random.set_state(("MT19937", np.array(keys, np.uint32), position, 0, 0.0))
    if "random.python" in states:  # Only a user's network draws from it, and older checkpoints lack it.
        random.setstate((random.getstate()[0], tuple(states["random.python"].tolist()), None))
    # A checkpoint from another kind of device, or from release 0.2.0, has no state for this one.
    if (gpu_state := states.get(f"random.{device.type}")) is not None:
        torch.get_device_module(device).set_rng_state(torch.tensor(gpu_state), device)


def training_state(network: nn.Module, optimiser: torch.optim.Optimizer) -> dict[str, Array]:
    """Return every parameter and its optimiser state, as named arrays."""
    tensors = {}
    for name, parameter in network.named_parameters():
        tensors[f"model.{name}"] = parameter.numpy(force=True).copy()
        for key, value in optimiser.state[parameter].items():
            tensors[f"optimiser.{name}/{key}"] = value.numpy(force=True).copy()
    return tensors


def restore_state(network: nn.Module, optimiser: torch.optim.Optimizer, tensors: dict[str, Array]) -> None:
    """Load the result of `training_state` into a network and its optimiser."""
    for name, parameter in network.named_parameters():
        parameter.data.copy_(torch.tensor(tensors[f"model.{name}"]))
        for key, value in tensors.items():
            if key.startswith(f"optimiser.{name}/"):
                optimiser.state[parameter][key.rpartition("/")[2]] = torch.tensor(value)
    # Reloading the state moves each tensor to the device on which the optimiser expects it.
    optimiser.load_state_dict(optimiser.state_dict())
