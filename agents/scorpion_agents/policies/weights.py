"""Trained weights, stored as safetensors files whose header names the network and the rules."""

import dataclasses
import hashlib
import itertools
import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from scorpion_agents.policies.graph.shapes import actor_shapes, checked_widths
from scorpion_env import Rules, kernels, move_feature_names
from scorpion_env._util.files import parse_stored, write_atomic
from scorpion_env.errors import InputError
from scorpion_env.kernels import Array

FORMAT_VERSION = 1
MAX_WEIGHTS_BYTES = 1024**3

ACTOR = "actor."  # The names of the tensors that play begin with this.
# Each kind of network reads this version of the move features or of the card graph.
FEATURES_VERSIONS = {"moves": 1, "mlp": 1, "graph": 1, "apprentice": 2}
MAX_UNITS = 2048  # This is the greatest width of a layer.
CHANNELS_AT_ONCE, MAX_CHANNELS = 16, 64  # These apply to the apprentice's cycle layer.
_OBSERVATION_SIZE = 2 * kernels.COLUMNS * kernels.DECK + 2 + kernels.SUITS


def features_version(network: str) -> int:
    return FEATURES_VERSIONS.get(network, 1)  # A torch module reads an env's own observation.


def is_module(network: str) -> bool:
    """Return whether a network is a torch module, named as `module:Class`, and not one of the fixed kinds."""
    return re.fullmatch(r"[\w.]+:[\w.]+", network) is not None


def is_users_module(network: str) -> bool:
    """Return whether a network is a torch module from outside this package."""
    return is_module(network) and not network.startswith("scorpion_agents.")


@dataclasses.dataclass(frozen=True)
class Weights:
    """The contents of a weights file.

    Attributes:
        network: The kind of network: "moves", "mlp", "graph" or "apprentice", or a torch module's
            `module:Class`.
        rules: The rules that the network was trained for.
        tensors: The layers that play are named `actor.N.weight` and `actor.N.bias`, and a module's whole
            `state_dict` has the same prefix. A checkpoint also holds the tensors that resume training.
        notes: Facts about the training run, such as its frame count, as JSON values.
        arguments: The keyword arguments of a module's class.
    """

    network: str
    rules: Rules
    tensors: dict[str, Array]
    notes: dict[str, Any]
    arguments: dict[str, Any] = dataclasses.field(default_factory=dict)

    def actor(self) -> dict[str, Array]:
        """Return the tensors that play, under their names without the prefix."""
        names = sorted(name for name in self.tensors if name.startswith(ACTOR))
        return {name.removeprefix(ACTOR): self.tensors[name] for name in names}

    def layers(self) -> list[tuple[Array, Array]]:
        """Return each layer's matrix, of shape `(inputs, outputs)`, and its bias. A module has none."""
        count = 0 if is_module(self.network) else sum(name.endswith(".weight") for name in self.actor())
        layers = []
        for index in range(count):
            matrix = np.array(self.tensors[f"actor.{index}.weight"].T, np.float32, order="C")
            # Only a graph network may lack a bias. For any other, the empty one fails the check on loading.
            default = np.zeros(matrix.shape[1:] if self.network == "graph" else 0)
            bias = self.tensors.get(f"actor.{index}.bias", default)
            layers.append((matrix, np.array(bias, np.float32)))
        return layers

    def fingerprint(self) -> str:
        """Return a short hash of the layers that play."""
        content = b"".join(part.tobytes() for layer in self.layers() for part in layer)
        if is_module(self.network):
            content = json.dumps([self.network, self.arguments, *self.actor()]).encode()
            content += b"".join(part.tobytes() for part in self.actor().values())
        return hashlib.sha256(content).hexdigest()[:12]

    def save(self, path: Path) -> None:
        header = {
            "format_version": FORMAT_VERSION,
            "network": self.network,
            "features_version": features_version(self.network),
            "rules": str(self.rules),
            "notes": self.notes,
        }
        if is_module(self.network):
            header["arguments"] = self.arguments
        write_atomic(path, safetensors.numpy.save(self.tensors, {"scorpion": json.dumps(header)}))


def load_weights(path: Path) -> Weights:
    """Read a weights file, and raise `InputError` if it is damaged or from a newer release."""
    try:
        if path.stat().st_size > MAX_WEIGHTS_BYTES:
            raise InputError(f"the file is larger than the limit of {MAX_WEIGHTS_BYTES:,} bytes")
        with safetensors.safe_open(path, "np") as file:
            header = parse_stored((file.metadata() or {}).get("scorpion", "{}"), "its header", FORMAT_VERSION)
            names = file.keys()
            tensors = {name: np.array(file.get_tensor(name)) for name in names}
        _check_supported(header["network"], header["features_version"])
        rules, arguments = Rules.from_text(header["rules"]), dict(header.get("arguments", {}))
        weights = Weights(header["network"], rules, tensors, header["notes"], arguments)
        _check_layers(weights)
    except (OSError, KeyError, TypeError, AttributeError, ValueError, safetensors.SafetensorError) as error:
        raise InputError(f"cannot use the weights in {path}: {error}") from None
    return weights


def _check_supported(network: str, version: int) -> None:
    if network not in FEATURES_VERSIONS and not is_module(network):
        raise InputError(f"this release has no network {network!r}; upgrade scorpion-env")
    if version != features_version(network):
        inputs = "a newer card graph" if network == "graph" else "newer move features"
        raise InputError(f"the network needs {inputs}; upgrade scorpion-env")


def _check_layers(weights: Weights) -> None:
    if is_module(weights.network):  # Only its class knows the shapes, and a buffer may hold infinities.
        if any(np.isnan(part).any() for part in weights.actor().values()):
            raise InputError("some weights are NaN")
        return
    layers = weights.layers()
    shapes = _expected_shapes(weights.network, [len(bias) for _, bias in layers])
    if [(matrix.shape, bias.shape) for matrix, bias in layers] != [(shape, shape[1:]) for shape in shapes]:
        raise InputError("the layers do not fit together")
    if not all(np.isfinite(part).all() for layer in layers for part in layer):
        raise InputError("some weights are not finite")


def _expected_shapes(network: str, widths: list[int]) -> list[tuple[int, int]]:
    """Return the `(inputs, outputs)` of each layer that this kind of network has at these widths."""
    if network == "graph":  # Four of its layers pass no messages: the embedding and the three of the head.
        return actor_shapes(checked_widths(widths[:1]), len(widths) - 4)
    if network == "apprentice":  # The channels come first, and the two heads have the same widths.
        return apprentice_shapes(sum(widths[:1]), widths[2 : (len(widths) + 1) // 2])
    if network == "moves":
        return list(
            itertools.pairwise([len(move_feature_names(FEATURES_VERSIONS["moves"])), *widths[:-1], 1])
        )
    return list(itertools.pairwise([_OBSERVATION_SIZE, *widths[:-1], kernels.ACTIONS]))


def apprentice_shapes(channels: int, widths: list[int]) -> list[tuple[int, int]]:
    """Return the shapes of the cycle, outlook and effects layers, the policy head and the value head."""
    if channels % CHANNELS_AT_ONCE or channels > MAX_CHANNELS:
        raise InputError(
            f"an apprentice's channels must be a multiple of {CHANNELS_AT_ONCE}, up to {MAX_CHANNELS}"
        )
    if not widths or max(widths) > MAX_UNITS:
        raise InputError(f"an apprentice needs at least one layer, with at most {MAX_UNITS:,} units in each")
    head = list(itertools.pairwise([*widths, 1]))
    outlook, effects = kernels.OUTLOOK_SIZE + channels, kernels.EFFECTS_SIZE + 2 * channels
    return [(len(kernels.CYCLE_TRAITS), channels), (outlook, widths[0]), (effects, widths[0]), *head, *head]
