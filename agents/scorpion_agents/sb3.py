"""A vector env, two policies and a buffer for Stable-Baselines3. This module needs the `train` extra."""

import functools
import warnings
from collections import UserList
from collections.abc import Iterable, Iterator
from typing import Any, cast

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvObs, VecEnvStepReturn

from scorpion_agents.policies.graph.batch import GraphBatch
from scorpion_agents.policies.graph.network import CardGraphNetwork, CardGraphPolicy
from scorpion_agents.policies.ppo.move_buffer import MoveBuffer
from scorpion_agents.policies.ppo.move_network import MovePolicy
from scorpion_agents.policies.ppo.network_policy import NetworkPolicy, TableauPolicy
from scorpion_env import Games, InputError, MoveFeatures
from scorpion_env.errors import brief
from scorpion_env.kernels import Array

__all__ = [
    "CardGraphNetwork",
    "CardGraphPolicy",
    "GraphBatch",
    "MoveBuffer",
    "MovePolicy",
    "NetworkPolicy",
    "ScorpionVecEnv",
    "TableauPolicy",
]


class ScorpionVecEnv(VecEnv):
    """The compiled vector env, as a Stable-Baselines3 `VecEnv`.

    It resets an env in the step that ends its episode, as `DummyVecEnv` does, but steps all the games in one
    compiled call. The infos of a step are a list-like sequence of ordinary dicts, which are built when the
    sequence is first used.

    Args:
        num_envs: The number of games that are played at once.
        env_id: The id of any Scorpion env except `ScorpionText-v0`.
        features: Whether to observe `move_features` in place of the tableau, as `MovePolicy` requires.
        **options: Keyword arguments for `gym.make_vec`, such as `rules`, `deals`, `reward` and `threads`.
            `copy`, `autoreset_mode` and `vectorization_mode` cannot be changed.

    Raises:
        InputError: If the env id or an option is not supported.
    """

    _autoreset_mode = AutoresetMode.SAME_STEP

    def __init__(
        self, num_envs: int = 1, *, env_id: str = "Scorpion-v0", features: bool = False, **options: Any
    ) -> None:
        if not options.get("copy", True) or "autoreset_mode" in options:
            raise InputError("Stable-Baselines3 fixes both copy and autoreset_mode, so leave them out")
        if not isinstance(features, bool | np.bool_):
            raise InputError(f"features must be True or False, not {brief(features)}")
        if env_id == "ScorpionText-v0":
            raise InputError("Stable-Baselines3 takes no text observations, so it cannot use ScorpionText-v0")
        if options.get("vectorization_mode") in ("sync", "async"):
            raise InputError("ScorpionVecEnv uses the compiled vector env, so leave out vectorization_mode")
        batch: Any = gym.make_vec(env_id, num_envs, autoreset_mode=self._autoreset_mode, **options)
        if not hasattr(type(batch), "games"):
            raise InputError(f"{env_id} is not a Scorpion env")
        self._batch, self._features = batch, features
        super().__init__(num_envs, self._wrapped.single_observation_space, batch.single_action_space)
        self.metadata = self.envs[0].metadata

    @property
    def games(self) -> Games:
        """A copy of the current positions, including their hidden cards."""
        games: Games = self._batch.games
        return games

    @functools.cached_property
    def _wrapped(self) -> Any:
        return MoveFeatures(self._batch) if self._features else self._batch

    def reset(self) -> VecEnvObs:
        # `VecEnv.seed(s)` stores s, s + 1 and so on. Only the first is passed on, because with the whole list
        # the runs with seeds s and s + 1 would share most of their deals.
        seed = self._seeds[0]
        if all(options == self._options[0] for options in self._options):
            observation, info = self._wrapped.reset(seed=seed, options=self._options[0])
            self.reset_infos = split_info(info)
        else:
            if not self.reset_infos[0]:  # A vector env accepts a reset_mask only after a full reset.
                self._batch.reset()
            plain = np.array([not options for options in self._options])
            for index in np.flatnonzero(~plain).tolist():
                alone = np.arange(self.num_envs) == index
                observation = self._reset_some(alone, seed, self._options[index])
            if plain.any():  # These come last, because each seeded reset restarts the pool of deals.
                observation = self._reset_some(plain, seed, {})
        self._reset_seeds()
        self._reset_options()
        return cast(VecEnvObs, observation)

    def _reset_some(self, chosen: Array, seed: int | None, options: dict[str, Any]) -> Any:
        observation, info = self._wrapped.reset(seed=seed, options=options | {"reset_mask": chosen})
        self._record_resets(info, np.flatnonzero(chosen))
        return observation

    def _record_resets(self, info: dict[str, Any], indices: Array) -> None:
        for index, start in zip(indices.tolist(), split_info(info, indices), strict=True):
            self.reset_infos[index] = start

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observation, rewards, terminated, truncated, info = self._wrapped.step(self._actions)
        done = terminated | truncated
        ended = done.nonzero()[0]
        if len(ended):
            self._record_resets(info, ended)
        infos: Any = _LazyList(_step_infos(info, ended, terminated))
        return observation, rewards.astype(np.float32), done, infos

    def action_masks(self) -> Array:
        """Return the legal actions of every env.

        Returns:
            A bool array of shape `(num_envs, action_space.n)`.
        """
        masks: Array = self._batch.action_masks()
        return masks

    def get_images(self) -> Any:
        if self.render_mode != "rgb_array":
            warnings.warn(f"images need render_mode='rgb_array', not {self.render_mode!r}", stacklevel=2)
            return [None] * self.num_envs
        return list(self._batch.render())

    def close(self) -> None:
        self._batch.close()

    @functools.cached_property
    def envs(self) -> list[Any]:
        """One object for each env, which exposes its attributes but cannot be reset or stepped alone."""
        for env in self._batch.envs if self._features else ():
            env.observation_space = self.observation_space
        return list(self._batch.envs)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self.envs[index], attr_name) for index in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        for index in self._get_indices(indices):
            setattr(self.envs[index], attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name == "action_masks" and indices is None:  # MaskablePPO calls this at every step.
            return _list_rows(self.action_masks())
        return [method(*args, **kwargs) for method in self.get_attr(method_name, indices)]

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]


def _list_rows(batch: Array) -> list[Array]:
    """Return `list(batch)`, in a form that `np.stack` can join again without visiting each row."""
    first, others = batch[0].view(_FirstRow), list(batch[1:])
    first.batch, first.others = batch, others
    return [first, *others]


class _FirstRow(np.ndarray[Any, Any]):
    """The first of a batch's rows, which overrides `np.stack` for the list of all those rows.

    MaskablePPO stacks the list of masks at every step, and NumPy takes longer to join the rows than the env
    takes to step the games. In all other uses, the row behaves like a plain array.
    """

    batch: Array
    others: list[Array] | None = None  # A slice or a copy of the row keeps this default.

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function is np.stack and len(args) == 1 and not kwargs and self._is_whole_batch(args[0]):
            return self.batch.copy()  # The rows are views, so the batch holds any change to their values.
        return super().__array_function__(function, types, args, kwargs)

    def _is_whole_batch(self, rows: Any) -> bool:
        if self.others is None or len(rows) != len(self.batch):
            return False
        return all(row is own for row, own in zip(rows, [self, *self.others], strict=True))

    def __array_wrap__(self, array: Array, context: Any = None, return_scalar: bool = False) -> Any:
        return array if array.ndim else array[()]  # The results of operations are plain arrays and scalars.

    def __reduce_ex__(self, protocol: Any) -> Any:
        return np.array, (np.asarray(self),)  # A pickle does not refer to this class.


class _LazyList(UserList[Any]):
    """A list that consumes its iterable on first use. Its copies and pickles are ordinary lists."""

    def __init__(self, items: Iterable[Any]) -> None:
        self._items = items

    @functools.cached_property
    def data(self) -> list[Any]:  # type: ignore[override]
        return list(self._items)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.data)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self.data,)

    def copy(self) -> Any:
        return self.data.copy()

    __copy__ = copy


def _step_infos(info: dict[str, Any], ended: Array, terminated: Array) -> Iterator[dict[str, Any]]:
    """Yield each env's info. For the `ended` envs, `info` describes the reset and nests the last step."""
    infos = split_info(info | {"TimeLimit.truncated": np.zeros_like(terminated)})
    if len(ended):
        finals = split_info(info["final_info"] | {"TimeLimit.truncated": ~terminated}, ended)
        for index, final in zip(ended.tolist(), finals, strict=True):
            infos[index] = final | {"terminal_observation": info["final_obs"][index]}
    yield from infos


def split_info(info: dict[str, Any], indices: Array | None = None) -> list[dict[str, Any]]:
    """Return a dict for each env in a vector env's info, or for each of these envs."""
    columns = {
        key: column if indices is None else column.take(indices, 0)
        for key, column in info.items()
        if not key.startswith(("_", "final_"))
    }
    # Filling copies of one dict, a key at a time, takes half as long as building each dict from its items.
    blank = dict.fromkeys(columns, False)
    infos = [blank.copy() for _ in range(len(columns["deal"]))]
    for key, column in columns.items():
        if column.dtype == np.bool_ and column.ndim == 1 and not np.count_nonzero(column):
            continue
        for one, value in zip(infos, column.tolist() if column.ndim == 1 else column, strict=False):
            one[key] = value
    return infos
