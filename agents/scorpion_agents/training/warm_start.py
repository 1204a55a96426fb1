"""Finds the weights that a run starts from, which its config names with the key `init`."""

import dataclasses
from pathlib import Path

from scorpion_agents.policies.registry.lookup import find_weights
from scorpion_agents.policies.runs.config import RunConfig
from scorpion_agents.policies.runs.folder import LATEST
from scorpion_agents.policies.weights import Weights
from scorpion_env import InputError


def initial_weights(config: RunConfig, folder: Path) -> Weights | None:
    """Return the weights that the run starts from, or `None` if it has no `init` or has a checkpoint.

    Their notes hold what the run records about them: their hash, and all the frames that trained them.
    """
    if not config.init or (folder / LATEST).exists():
        return None
    try:
        weights = find_weights(config.init)
    except InputError as error:
        raise InputError(f"init: {error}") from None
    if weights.network != config.network:
        raise InputError(
            f"init needs the same network, but {config.init} has {weights.network!r} and this run has "
            f"{config.network!r}"
        )
    frames = weights.notes.get("steps", 0) + weights.notes.get("init", {}).get("frames", 0)
    record = {"source": config.init, "weights": weights.fingerprint(), "frames": frames}
    return dataclasses.replace(weights, notes=record)


def check_same_shapes(initial: Weights, own: Weights) -> None:
    """Raise `InputError` unless the initial weights have the layers of the run's own network."""
    theirs, ours = ({name: part.shape for name, part in one.actor().items()} for one in (initial, own))
    for name in ours | theirs:
        if theirs.get(name) != ours.get(name):
            raise InputError(
                f"init needs the same network, but the weights of {initial.notes['source']} do not fit: "
                f"{name} has the shape {theirs.get(name)} there and {ours.get(name)} here; "
                "use the same layers or network_args"
            )
