"""The `MoveFeatures` wrapper."""

import functools
from typing import Any

import gymnasium as gym
import numpy as np

from scorpion_env.core.arrays import Array
from scorpion_env.core.cards import DEAL
from scorpion_env.envs.move_lists import MoveLists
from scorpion_env.envs.vector import ScorpionVectorEnv
from scorpion_env.envs.wrappers import BatchWrapper, rules_of
from scorpion_env.errors import InputError
from scorpion_env.observations.features import blank_features, move_feature_names, move_features, move_slots
from scorpion_env.observations.tableau import Observation
from scorpion_env.rules import Rules


def feature_space(rules: Rules, version: int) -> gym.spaces.Dict:
    slots = move_slots(rules)
    return gym.spaces.Dict(
        actions=gym.spaces.Box(-1, DEAL, (slots,), np.int16),
        features=gym.spaces.Box(-1, 1, (slots, len(move_feature_names(version))), np.float32),
    )


def _rules_of(env: Any) -> Rules:
    rules = rules_of(env, "MoveFeatures")
    if "tableau" not in getattr(env.unwrapped.observation_space, "spaces", ()):
        raise InputError("move features are made from the tableau: wrap Scorpion-v0, not another observation")
    return rules


class MoveFeatures(gym.ObservationWrapper[Observation, int, Observation], gym.utils.RecordConstructorArgs):
    """A wrapper that replaces each observation with its `move_features`.

    The new observation is a dict with `actions` (int16, `(slots,)`) and `features` (float32, `(slots,
    features)`). The action space is unchanged, so `step` takes an entry of `actions`, not a slot.

    Args:
        env: An env or a vector env that observes the tableau, such as `Scorpion-v0` or `Wasp-v0`.
        version: The version of the features, 1 or 2.

    Raises:
        InputError: If `env` does not observe the tableau, or is a vector env that mixes rules.
    """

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
        """Return the wrapped env's legal actions. MaskablePPO calls this method.

        Returns:
            A bool array of shape `(365,)`.
        """
        return self.env.get_wrapper_attr("action_masks")()


class _BatchMoveFeatures(BatchWrapper):
    def __init__(self, env: Any, version: int) -> None:
        self._rules, self._version = _rules_of(env), version
        may_mix = isinstance(env.unwrapped, gym.vector.SyncVectorEnv | gym.vector.AsyncVectorEnv)
        if may_mix and len(set(env.unwrapped.get_attr("rules"))) > 1:
            raise InputError("MoveFeatures cannot wrap a vector env that mixes rules; wrap each env instead")
        super().__init__(env, feature_space(self._rules, version))

    @functools.cached_property
    def _lists(self) -> MoveLists:
        return MoveLists(self.num_envs, move_slots(self._rules), threads=self.unwrapped._threads)  # type: ignore[attr-defined]

    def _transform(self, observation: Any, info: dict[str, Any]) -> Observation:
        # The fast path reads the env's positions directly, so it would bypass any wrapper in between.
        if self._version != 1 or type(self.env) is not ScorpionVectorEnv:
            return self._features_of(observation)
        features = self._lists.features(self.env._positions)
        return {"actions": self._lists.last_actions(), "features": features}

    def _features_of(self, observation: Any) -> Observation:
        rules = getattr(self.unwrapped, "rules", self._rules)  # A curriculum changes the rules.
        return move_features(observation, rules=rules, version=self._version)

    def _transform_finals(self, finals: Array, ended: Array, info: dict[str, Any]) -> list[Observation]:
        if "action_mask" in info and not np.count_nonzero(info["action_mask"].take(ended, 0)):
            # Most episodes end without a legal move, so there is nothing to describe.
            stacked = blank_features(len(finals), self._rules, self._version)
        else:
            stacked = self._features_of(
                {key: np.array([final[key] for final in finals]) for key in finals[0]}
            )
        pairs = zip(stacked["actions"], stacked["features"], strict=True)
        return [{"actions": actions, "features": features} for actions, features in pairs]
