"""Stores the policy that a user's function returned, where that needs no pickling, and builds it again.

A torch module is stored as its class's name, its constructor's arguments and its `state_dict`. The arguments
are those of the function's settings that the constructor declares. The module is stored only if building it
again from these parts gives an equal module, so a run never plays anything but what it returned.
"""

import contextlib
import sys
from pathlib import Path
from typing import Any

from scorpion_agents._util.text import printable
from scorpion_agents.policies.agent import takes
from scorpion_agents.policies.caller import avoid_repeats
from scorpion_agents.policies.resolved import Guarded
from scorpion_agents.policies.runs.config import FunctionConfig
from scorpion_agents.policies.runs.folder import FILES, POLICY, read_outcome
from scorpion_agents.policies.weights import Weights, is_module, load_weights
from scorpion_env import InputError, Rules

_TORCH_PARTS = ("_parameters", "_buffers", "_modules")


def store_module(folder: Path, policy: Any, config: FunctionConfig) -> bool:
    """Write the policy to the run folder if it is a torch module that can be built again exactly.

    Return whether it was written.
    """
    module, torch = policy.policy if isinstance(policy, Guarded) else policy, sys.modules.get("torch")
    if not (torch and isinstance(module, torch.nn.Module)) or type(module).__module__ == "__main__":
        return False
    from scorpion_agents.policies.torch_module import module_tensors

    name = f"{type(module).__module__}:{type(module).__qualname__}"
    arguments = {key: value for key, value in config.function_args.items() if takes(type(module), key)}
    notes, is_same = {"avoid_repeats": module is not policy, "training": module.training}, False
    with contextlib.suppress(Exception):  # The constructor and the attributes are the user's own code.
        weights = Weights(name, Rules.from_text(config.rules), module_tensors(module), notes, arguments)
        is_same = is_module(name) and _contents(build_policy(weights)) == _contents(policy)
    if is_same:
        weights.save(folder / POLICY)
    return is_same


def stored_module(folder: Path) -> Weights:
    """Return the weights that `store_module` wrote, or raise an `InputError` that says what to do instead."""
    outcome = read_outcome(folder)
    if outcome.frames is None:
        raise InputError(f"{folder} has no policy yet; run its train command again")
    if outcome.policy is not None:
        raise InputError(
            f"the function of {folder} returned the agent {printable(outcome.policy)}. Loading it may "
            "run code, which loading a run never does, so name the agent itself in place of the run"
        )
    if not (folder / POLICY).exists():
        raise InputError(
            f"the function of {folder} returned a policy that cannot be stored without pickling. Return a "
            "torch module whose importable class builds it from the function's settings. Otherwise, save it "
            f"in task.folder and name it, as {folder / FILES / 'model.zip'} or as module:attribute"
        )
    return load_weights(folder / POLICY)


def build_policy(weights: Weights) -> Any:
    """Return the policy that `store_module` stored. Only a subclass of `torch.nn.Module` is instantiated."""
    from scorpion_agents.policies.torch_module import restored_module

    module = restored_module(weights)
    module.train(bool(weights.notes.get("training")))
    return avoid_repeats(module) if weights.notes.get("avoid_repeats") else module


def _contents(policy: Any) -> list[Any]:
    """Return everything that a module holds apart from its parameters, which `load_module` checks."""
    if isinstance(policy, Guarded):  # The wrapper may carry declarations of its own, such as `env_id`.
        declared = {key: value for key, value in vars(policy).items() if key not in ("policy", "_caller")}
        return [declared, *_contents(policy.policy)]
    attributes = [
        (type(part), {key: value for key, value in vars(part).items() if key not in _TORCH_PARTS})
        for part in policy.modules()
    ]
    formats = [(tensor.device, tensor.dtype) for tensor in policy.state_dict().values()]
    return [attributes, formats, [buffer.tolist() for buffer in policy.buffers()]]
