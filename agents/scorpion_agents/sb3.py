"""For Stable-Baselines3: the native batch as a `VecEnv`, and the graph network. Needs the `train` extra."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvObs, VecEnvStepReturn

from scorpion_agents.graphs.batch import GraphBatch
from scorpion_agents.networks.graph import CardGraphNetwork, CardGraphPolicy
from scorpion_env import Games, InputError, MoveFeatures, move_features
from scorpion_env.kernels import Array

__all__ = ["CardGraphNetwork", "CardGraphPolicy", "GraphBatch", "ScorpionVecEnv"]

Observation = dict[str, Any]

_INFO_KEYS = ("deal", "revealed", "suits", "is_success", "illegal_action", "hidden_cards")


class ScorpionVecEnv(VecEnv):
    """`num_envs` games of `env_id`. Other keyword arguments go to `gym.make_vec`.

    With `features=True` the observations are `move_features`.
    """

    def __init__(
        self, num_envs: int = 1, *, env_id: str = "Scorpion-v0", features: bool = False, **options: Any
    ) -> None:
        if not options.get("copy", True) or "autoreset_mode" in options:
            raise InputError(
                "Stable-Baselines3 needs fresh arrays and resets by itself: leave out copy and autoreset_mode"
            )
        batch: Any = gym.make_vec(env_id, num_envs, autoreset_mode=AutoresetMode.DISABLED, **options)
        if not hasattr(type(batch), "games"):
            raise InputError(f"{env_id} is not a Scorpion env")
        self._batch, self._features = batch, features
        space = (MoveFeatures(batch) if features else batch).single_observation_space  # type: ignore[union-attr]
        super().__init__(num_envs, space, batch.single_action_space)

    @property
    def games(self) -> Games:
        """A copy of the positions, hidden cards included."""
        games: Games = self._batch.games
        return games

    def _shown(self, observation: Observation) -> Observation:
        return move_features(observation, rules=self._batch.rules) if self._features else observation

    def _ends_early(self) -> Array | bool:
        return False

    def reset(self) -> VecEnvObs:
        if all(options == self._options[0] for options in self._options):
            observation, info = self._batch.reset(seed=self._seeds, options=self._options[0])
        else:
            observation, info = self._batch.reset(seed=self._seeds)
            for index, options in enumerate(self._options):
                if options:
                    chosen = np.arange(self.num_envs) == index
                    observation, own = self._batch.reset(options=options | {"reset_mask": chosen})
                    info = {key: np.where(chosen, own[key].T, info[key].T).T for key in _keys(info)}
        self.reset_infos = _split(info)
        self._reset_seeds()
        self._reset_options()
        return self._shown(observation)

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observation, rewards, terminated, truncated, info = self._batch.step(self._actions)
        terminated = terminated | self._ends_early()
        done, infos = terminated | truncated, _split(info)
        if done.any():
            finals = self._shown({key: part[done] for key, part in observation.items()})
            observation, info = self._batch.reset(options={"reset_mask": done})
            starts = _split({key: info[key][done] for key in _keys(info)})
            for row, index in enumerate(np.flatnonzero(done).tolist()):
                infos[index]["terminal_observation"] = {key: part[row] for key, part in finals.items()}
                infos[index]["TimeLimit.truncated"] = not terminated[index]
                self.reset_infos[index] = starts[row]
        return self._shown(observation), rewards.astype(np.float32), done, infos

    def action_masks(self) -> Array:
        """The legal actions of every env, as bool."""
        masks: Array = self._batch.action_masks()
        return masks

    def get_images(self) -> Any:
        return self._batch.render()

    def close(self) -> None:
        self._batch.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self._batch, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError("the games of a native batch have no attributes of their own to set")

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name not in ("action_masks", "render"):
            raise AttributeError(f"the games of a native batch have no method {method_name!r}")
        results = getattr(self._batch, method_name)(*args, **kwargs)
        return [results[index] for index in self._get_indices(indices)]

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]


def _split(info: dict[str, Any]) -> list[dict[str, Any]]:
    columns = {key: info[key].tolist() if info[key].ndim == 1 else info[key] for key in _keys(info)}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _keys(info: dict[str, Any]) -> list[str]:
    return [key for key in _INFO_KEYS if key in info]
