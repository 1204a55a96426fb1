"""`random-v1`: the weakest baseline, which picks uniformly among the moves that the mask allows."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from scorpion_agents.policies.agent import Agent
from scorpion_env import Rules, View
from scorpion_env.errors import InputError, whole_number
from scorpion_env.kernels import Array


class RandomPlayer(Agent):
    takes_views = True  # It reads only the mask, and a view is cheaper to build than an observation.

    def __init__(self) -> None:
        self._bits = np.random.PCG64(0)

    def reset(self, *, seed: int, rules: Rules) -> None:
        # NumPy keeps a bit generator's raw stream the same in every version, unlike a Generator's methods.
        self._bits = np.random.PCG64(whole_number("a seed", seed, 0, 2**64 - 1))

    def __call__(self, observation: Mapping[str, Any] | View, action_mask: Array) -> int:
        mask = np.asarray(action_mask)
        if not mask.ndim or mask.size != mask.shape[-1]:
            raise InputError(f"random needs the action mask of one game, not one of shape {mask.shape}")
        (legal,) = mask.ravel().nonzero()  # This is three times as fast as `flatnonzero`.
        if not len(legal):
            raise InputError("the game is over: there is no move to choose")
        return int(legal[self._bits.random_raw() * len(legal) >> 64])
