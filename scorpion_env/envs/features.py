"""Features of the legal moves, as a wrapper."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import batch_space

from scorpion_env.core.cards import DEAL
from scorpion_env.errors import InputError, brief
from scorpion_env.features import move_feature_names, move_features, move_slots
from scorpion_env.observation import Observation
from scorpion_env.rules import Rules


def feature_space(rules: Rules, version: int) -> gym.spaces.Dict:
    slots = move_slots(rules)
    return gym.spaces.Dict(
        actions=gym.spaces.Box(-1, DEAL, (slots,), np.int16),
        features=gym.spaces.Box(-1, 1, (slots, len(move_feature_names(version))), np.float32),
    )


def _rules_of(env: Any) -> Rules:
    rules = getattr(getattr(env, "unwrapped", None), "rules", None)
    if rules is None and hasattr(getattr(env, "unwrapped", None), "get_attr"):  # Gymnasium's own batches
        rules = env.unwrapped.get_attr("rules")[0]
    if not isinstance(rules, Rules):
        raise InputError(f"MoveFeatures wraps a Scorpion env or batch, not {brief(env)}")
    if "tableau" not in getattr(env.unwrapped.observation_space, "spaces", ()):
        raise InputError("move features are made from the tableau: wrap Scorpion-v0, not another observation")
    return rules


class MoveFeatures(gym.ObservationWrapper[Observation, int, Observation], gym.utils.RecordConstructorArgs):
    """Replaces each observation with its `move_features`. Given a batch, it returns a batch."""

    def __new__(cls, env: Any = None, *, version: int = 1) -> Any:
        if isinstance(env, gym.vector.VectorEnv):
            return _BatchMoveFeatures(env, version)
        return super().__new__(cls)

    def __init__(self, env: Any, *, version: int = 1) -> None:
        self._rules, self._version = _rules_of(env), version
        gym.utils.RecordConstructorArgs.__init__(self, version=version)
        gym.ObservationWrapper.__init__(self, env)
        self.observation_space = feature_space(self._rules, version)

    def observation(self, observation: Observation) -> Observation:
        return move_features(observation, rules=self._rules, version=self._version)

    def action_masks(self) -> Any:
        return self.env.get_wrapper_attr("action_masks")()


class _BatchMoveFeatures(gym.vector.VectorWrapper):
    def __init__(self, env: Any, version: int) -> None:
        self._rules, self._version = _rules_of(env), version
        super().__init__(env)
        self.single_observation_space = feature_space(self._rules, version)
        self.observation_space = batch_space(self.single_observation_space, env.num_envs)

    def _features(self, observation: Any) -> Observation:
        return move_features(observation, rules=self._rules, version=self._version)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return self._features(observation), info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observation, rewards, terminated, truncated, info = self.env.step(actions)
        if "final_obs" in info:
            ended, finals = np.flatnonzero(info["_final_obs"]), info["final_obs"].copy()
            stacked = self._features(
                {key: np.stack([finals[index][key] for index in ended]) for key in observation}
            )
            for row, index in enumerate(ended):
                finals[index] = {key: part[row] for key, part in stacked.items()}
            info = info | {"final_obs": finals}
        return self._features(observation), rewards, terminated, truncated, info

    def action_masks(self) -> Any:
        batch: Any = self.env.unwrapped
        return (
            batch.action_masks() if hasattr(batch, "action_masks") else np.stack(batch.call("action_masks"))
        )
