"""The `transform` that prepares an observation for a policy."""

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from scorpion_agents.policies.agent import declarations
from scorpion_env import card_graph, move_features

Transform = Callable[..., Any]


def is_ours(transform: Transform | None) -> bool:
    """Return whether it is `move_features` or `card_graph`, which both read the tableau observation."""
    function = transform.func if isinstance(transform, functools.partial) else transform
    return function is move_features or function is card_graph


def is_normaliser(transform: Transform | None) -> bool:
    """Return whether it is the method `normalize_obs` of a Stable-Baselines3 `VecNormalize`."""
    return getattr(transform, "__qualname__", "") == "VecNormalize.normalize_obs"


def is_custom(transform: Transform) -> bool:
    """Return whether it is a user's own function, so that nothing is known about what it returns."""
    return not (is_ours(transform) or is_normaliser(transform))


def takes_batches(transform: Transform) -> bool:
    """Return whether the transform may be given a whole batch, in place of one observation at a time."""
    return not is_custom(transform) or bool(declarations(transform).get("batched"))


def stack(rows: Sequence[Any]) -> Any:
    """Join the transformed observations of some games into a batch. Other objects are kept in a list."""
    first, torch = rows[0], sys.modules.get("torch")
    if isinstance(first, dict):
        return {key: stack([row[key] for row in rows]) for key in first}
    if isinstance(first, tuple):
        return tuple(map(stack, zip(*rows, strict=True)))
    if torch is not None and isinstance(first, torch.Tensor):
        return torch.stack(list(rows))
    return np.stack(rows) if hasattr(first, "shape") or isinstance(first, int | float | list) else list(rows)


def first_row(batch: Any) -> Any:
    """Return the first observation of a batch."""
    return {key: part[0] for key, part in batch.items()} if isinstance(batch, dict) else batch[0]
