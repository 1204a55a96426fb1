"""An adapter from the vector env to Tianshou. Requires `pip install tianshou`."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from tianshou.data import Batch
from tianshou.env import BaseVectorEnv

from scorpion_env import InputError
from scorpion_env.errors import as_array, brief
from scorpion_env.kernels import Array

__all__ = ["TianshouEnvs"]


class TianshouEnvs(BaseVectorEnv):  # type: ignore[misc]
    """An adapter that lets Tianshou's `Collector` use the vector env.

    Wrap the vector env in `MaskInObservation` first, so that the policy receives the action mask.

    Args:
        envs: A vector env from `gym.make_vec`, with or without wrappers.

    Raises:
        InputError: If `envs` is not this package's vector env, uses same-step autoreset, or takes its
            actions as text.
    """

    is_async = False

    def __init__(self, envs: Any) -> None:
        if not isinstance(envs, gym.vector.VectorEnv) or not hasattr(type(envs.unwrapped), "games"):
            raise InputError(f"TianshouEnvs takes the vector env from gym.make_vec, not {brief(envs)}")
        if envs.metadata["autoreset_mode"] == AutoresetMode.SAME_STEP:
            raise InputError("Tianshou resets the envs itself, so leave out autoreset_mode='SameStep'")
        if not isinstance(envs.unwrapped.single_action_space, gym.spaces.Discrete):
            raise InputError("Tianshou does not support text actions; use an id other than ScorpionText-v0")
        self._envs: Any = envs
        self._members: Any = envs.unwrapped
        self.env_num, self.is_closed, self._was_reset = envs.num_envs, False, False

    def get_env_attr(self, key: str, id: Any = None) -> list[Any]:
        if key == "observation_space":  # The wrappers may have changed this space.
            return [self._envs.single_observation_space for _ in self._wrap_id(id)]
        return [getattr(self._members.envs[index], key) for index in self._wrap_id(id)]

    def set_env_attr(self, key: str, value: Any, id: Any = None) -> None:
        for index in self._wrap_id(id):
            setattr(self._members.envs[index], key, value)

    def seed(self, seed: int | list[int] | None = None) -> list[list[int | None]]:
        """Seed every env and its action space, and reset the games as Tianshou's own vector envs do.

        Args:
            seed: A seed for each env, or one number, in which case env `i` gets `seed + i`.

        Returns:
            For each env, a list that holds its seed.
        """
        self._envs.reset(seed=seed)
        self._was_reset = True
        for env in self._members.envs:
            env.action_space.seed(env.np_random_seed)
        return [[env.np_random_seed] for env in self._members.envs]

    def reset(self, env_id: Any = None, *, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        rows = np.asarray(self._wrap_id(env_id))
        if not self._was_reset:  # A vector env accepts a reset_mask only after a full reset.
            self._envs.reset()
            self._was_reset = True
        chosen = np.isin(np.arange(self.env_num), rows)
        observation, info = self._envs.reset(seed=seed, options=(options or {}) | {"reset_mask": chosen})
        return _rows_of(observation, rows), _infos(info, rows)

    def step(self, action: Any, id: Any = None) -> tuple[Any, Array, Array, Array, Any]:
        rows, given = np.asarray(self._wrap_id(id)), as_array("actions", action)
        if given.shape != rows.shape:
            raise InputError(
                f"step needs an action for each of the {len(rows)} envs, not shape {given.shape}"
            )
        actions = np.ma.masked_all(self.env_num, given.dtype)
        actions[rows] = given
        observation, rewards, terminated, truncated, info = self._envs.step(actions)
        infos = _infos(info | {"env_id": np.arange(self.env_num)}, rows)
        return _rows_of(observation, rows), rewards[rows], terminated[rows], truncated[rows], infos

    def render(self, **kwargs: Any) -> list[Any]:
        return list(self._envs.render())

    def close(self) -> None:
        self._envs.close()
        self.is_closed = True


def _rows_of(observation: Any, rows: Array) -> Any:
    return (Batch(observation) if isinstance(observation, dict) else observation)[rows]


def _infos(info: dict[str, Any], rows: Array) -> Any:
    """Split a batched `info` into one dict for each row, as the collector expects."""
    columns = {key: Batch(part) if isinstance(part, dict) else part for key, part in info.items()}
    keys = [key for key in info if key[0] != "_"]
    return np.array([{key: columns[key][row] for key in keys} for row in rows.tolist()])
