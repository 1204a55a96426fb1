"""Scorpion in pure JAX, for training and search inside one `jit`. Requires the `jax` extra."""

import importlib.util as _util

if _util.find_spec("jax") is None:
    raise ModuleNotFoundError(
        "scorpion_env.jax needs the 'jax' extra; in the project's folder run: pip install \".[jax]\"",
        name="jax",
    )

from scorpion_env.jax.env import Scorpion, State
from scorpion_env.jax.position import Position

__all__ = ["Position", "Scorpion", "State"]
