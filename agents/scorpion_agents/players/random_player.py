"""Uniformly random legal moves: the floor of the ladder."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from scorpion_agents.players.agent import Agent
from scorpion_env import Rules
from scorpion_env.errors import InputError
from scorpion_env.kernels import Array


class RandomPlayer(Agent):
    def __init__(self) -> None:
        self._bits = np.random.PCG64(0)

    def reset(self, *, seed: int, rules: Rules) -> None:
        self._bits = np.random.PCG64(seed)  # NumPy keeps raw streams the same across versions

    def __call__(self, observation: Mapping[str, Any], action_mask: Array) -> int:
        legal = np.flatnonzero(action_mask)
        if not len(legal):
            raise InputError("the game is over: there is no move to choose")
        return int(legal[int(self._bits.random_raw()) * len(legal) >> 64])
