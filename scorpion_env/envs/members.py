"""Proxies for the single envs of a vector env, which `get_attr`, `set_attr` and `call` use."""

import copy
import dataclasses
import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from scorpion_env._util.records import from_bytes
from scorpion_env.core.arrays import Array
from scorpion_env.envs.seeds import drawn_seeds
from scorpion_env.game import Game
from scorpion_env.rules import Rules

if TYPE_CHECKING:
    from scorpion_env.envs.vector import ScorpionVectorEnv

_VECTOR_ARGUMENTS = (
    "num_envs",
    "vectorization_mode",
    "autoreset_mode",
    "copy",
    "threads",
    "max_episode_steps",
    "disable_env_checker",
)


class Member:
    """One env of a vector env. It has the attributes of a single env, except `reset` and `step`."""

    def __init__(self, batch: "ScorpionVectorEnv", index: int) -> None:
        self._batch, self._index, self._rows = batch, index, slice(index, index + 1)
        self._generator: np.random.Generator | None = None

    @property
    def unwrapped(self) -> "Member":
        return self

    def get_wrapper_attr(self, name: str) -> Any:
        return getattr(self, name)

    @property
    def rules(self) -> Rules:
        return self._batch.rules

    @property
    def render_mode(self) -> str | None:
        return self._batch.render_mode

    @functools.cached_property
    def action_space(self) -> Any:
        return copy.deepcopy(self._batch.single_action_space)  # Each copy has its own random generator.

    @functools.cached_property
    def observation_space(self) -> Any:
        return copy.deepcopy(self._batch.single_observation_space)

    @functools.cached_property
    def metadata(self) -> dict[str, Any]:
        return {key: value for key, value in self._batch.metadata.items() if key != "autoreset_mode"}

    @property
    def spec(self) -> Any:
        if (spec := self._batch.spec) is None:
            return None
        limit = spec.kwargs.get("max_episode_steps")
        own = {name: value for name, value in spec.kwargs.items() if name not in _VECTOR_ARGUMENTS}
        return dataclasses.replace(spec, kwargs=own, max_episode_steps=None if limit == -1 else limit)

    @property
    def np_random_seed(self) -> int:
        return int(self._batch._env_seeds[self._index])

    @property
    def np_random(self) -> np.random.Generator:
        self._generator = self._generator or np.random.default_rng(self.np_random_seed)
        return self._generator

    @np_random.setter
    def np_random(self, rng: np.random.Generator) -> None:
        self._batch._seed(np.array([self._index]), drawn_seeds(rng, 1))
        self._generator, self._batch._env_seeds[self._index] = rng, -1  # -1 means an unknown seed.

    @property
    def game(self) -> Game:
        self._batch._require_reset("asking for the game")
        return Game._at(from_bytes(self._batch._positions[self._rows].tobytes()), self.rules)

    def action_masks(self) -> Array:
        self._batch._require_reset("action_masks")
        mask: Array = self._batch._masks_of(self._batch._positions[self._rows])[0]
        return mask

    def render(self) -> Any:
        if self.render_mode != "human":
            return self._batch._render(self._rows)[0]
        return None if self._index else self._batch.render()[0]  # One window shows every env.
