"""The `MaskInObservation` wrapper, and the base class of this package's vector wrappers."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space

from scorpion_env.core.arrays import Array
from scorpion_env.core.cards import ACTIONS
from scorpion_env.errors import InputError, brief
from scorpion_env.observations.tableau import Observation
from scorpion_env.rules import Rules


def rules_of(env: Any, wrapper: str) -> Rules:
    """Return the rules of a Scorpion env or vector env, and refuse any other env."""
    rules = getattr(getattr(env, "unwrapped", None), "rules", None)
    if rules is None and isinstance(getattr(env, "unwrapped", None), gym.vector.VectorEnv):
        try:
            rules = env.unwrapped.get_attr("rules")[0]  # This is a sync or async vector env.
        except AttributeError:
            rules = None
    if not isinstance(rules, Rules):
        raise InputError(f"{wrapper} wraps a Scorpion env or vector env, not {brief(env)}")
    return rules


class BatchWrapper(gym.vector.VectorWrapper):
    """A vector wrapper that transforms observations, including those in `info["final_obs"]`."""

    def __init__(self, env: Any, single_space: spaces.Dict) -> None:
        super().__init__(env)
        self.single_observation_space = single_space
        self.observation_space = batch_space(single_space, env.num_envs)

    def _transform(self, observation: Any, info: dict[str, Any]) -> Observation:
        raise NotImplementedError

    def _transform_finals(self, finals: Array, ended: Array, info: dict[str, Any]) -> list[Observation]:
        raise NotImplementedError

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return self._transform(observation, info), info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observation, rewards, terminated, truncated, info = self.env.step(actions)
        if "final_obs" in info:
            ended, finals = np.flatnonzero(info["_final_obs"]), info["final_obs"].copy()
            finals[ended] = self._transform_finals(finals[ended], ended, info["final_info"])
            info = info | {"final_obs": finals}
        return self._transform(observation, info), rewards, terminated, truncated, info

    @property
    def autoreset_mode(self) -> Any:
        """The autoreset mode, which TorchRL reads from the outermost wrapper."""
        return self.metadata["autoreset_mode"]

    def action_masks(self) -> Array:
        batch: Any = self.env.unwrapped
        has_masks = hasattr(batch, "action_masks")
        masks: Array = batch.action_masks() if has_masks else np.stack(batch.call("action_masks"))
        return masks


class MaskInObservation(gym.Wrapper[Observation, int, Any, int], gym.utils.RecordConstructorArgs):
    """A wrapper that adds the action mask to each observation.

    The new observation is `{observation_key: observation, mask_key: mask}`, where the mask is a bool array.
    The default keys are those that Tianshou expects.

    Args:
        env: Any Scorpion env or vector env.
        observation_key: The key for the wrapped env's observation.
        mask_key: The key for the action mask.

    Raises:
        InputError: If `env` is not a Scorpion env, or the keys are not two different strings.
    """

    def __new__(cls, env: Any = None, observation_key: str = "obs", mask_key: str = "mask") -> Any:
        if isinstance(env, gym.vector.VectorEnv):
            return _BatchMaskInObservation(env, observation_key, mask_key)
        return super().__new__(cls)

    def __init__(self, env: Any, observation_key: str = "obs", mask_key: str = "mask") -> None:
        rules_of(env, "MaskInObservation")
        gym.utils.RecordConstructorArgs.__init__(self, observation_key=observation_key, mask_key=mask_key)
        gym.Wrapper.__init__(self, env)
        self.observation_space = _with_mask(
            env.observation_space, env.unwrapped.action_space, observation_key, mask_key
        )
        self._key, self._mask_key = observation_key, mask_key

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return {self._key: observation, self._mask_key: info["action_mask"] != 0}, info

    def step(self, action: int) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        shown = {self._key: observation, self._mask_key: info["action_mask"] != 0}
        return shown, reward, terminated, truncated, info

    def action_masks(self) -> Any:
        """Return the wrapped env's legal actions. MaskablePPO calls this method.

        Returns:
            A bool array with one entry for each action.
        """
        return self.env.get_wrapper_attr("action_masks")()


class _BatchMaskInObservation(BatchWrapper):
    def __init__(self, env: Any, observation_key: str, mask_key: str) -> None:
        rules_of(env, "MaskInObservation")
        actions = env.unwrapped.single_action_space
        super().__init__(env, _with_mask(env.single_observation_space, actions, observation_key, mask_key))
        self._key, self._mask_key = observation_key, mask_key

    def _transform(self, observation: Any, info: dict[str, Any]) -> Observation:
        # After a partial reset, the info covers only the envs that were reset.
        masks = info["action_mask"] != 0 if info["_action_mask"].all() else self.action_masks()
        return {self._key: observation, self._mask_key: masks}

    def _transform_finals(self, finals: Array, ended: Array, info: dict[str, Any]) -> list[Observation]:
        masks = info["action_mask"][ended] != 0
        return [{self._key: final, self._mask_key: mask} for final, mask in zip(finals, masks, strict=True)]


def _with_mask(
    space: spaces.Space[Any], actions: spaces.Space[Any], observation_key: str, mask_key: str
) -> spaces.Dict:
    if not (isinstance(observation_key, str) and isinstance(mask_key, str)) or observation_key == mask_key:
        raise InputError(f"the keys must be two different strings, not {brief((observation_key, mask_key))}")
    size = int(actions.n) if isinstance(actions, spaces.Discrete) else ACTIONS  # The text env masks all 365.
    return spaces.Dict({observation_key: _boxed(space), mask_key: spaces.Box(0, 1, (size,), np.bool_)})


def _boxed(space: spaces.Space[Any]) -> spaces.Space[Any]:
    """Replace each `MultiBinary`, which TorchRL misreads, with a `Box` of the same values."""
    if isinstance(space, spaces.Dict):
        return spaces.Dict([(key, _boxed(part)) for key, part in space.items()])
    return spaces.Box(0, 1, space.shape, np.int8) if isinstance(space, spaces.MultiBinary) else space
