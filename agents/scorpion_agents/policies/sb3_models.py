"""A Stable-Baselines3 model as a policy. This module imports neither that library nor torch.

A model must be shown exactly the input that it was trained on. Its spaces tell which env that input came
from. They do not tell whether `VecNormalize` rescaled it, so that is checked separately.
"""

import concurrent.futures
import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium as gym
import numpy as np

from scorpion_agents.policies import env_ids
from scorpion_agents.policies.agent import declarations, takes
from scorpion_agents.policies.transforms import Transform, is_custom, is_normaliser
from scorpion_env import InputError, MoveFeatures, Rules, card_graph, move_feature_names, move_features
from scorpion_env.errors import brief
from scorpion_env.kernels import ACTIONS, Array

_FEATURE_VERSIONS = (1, 2)


def is_sb3(policy: Any) -> bool:
    return hasattr(policy, "predict") and hasattr(policy, "action_space")


def adapted(policy: Any) -> Any:
    """Wrap a model, or a model's network, as a batched policy. Return anything else unchanged."""
    if not is_sb3(policy):
        return policy
    is_recurrent = hasattr(getattr(policy, "policy", policy), "lstm_actor")
    return _RecurrentModel(policy) if is_recurrent else Model(policy)


class Model:
    """Plays a model deterministically, and passes it the action masks if it takes them."""

    batched = True

    def __init__(self, model: Any) -> None:
        self.__name__ = type(model).__name__
        vars(self).update(declarations(model))
        # Only the network is kept, so that the model's envs are not sent to workers.
        self.network = getattr(model, "policy", model)
        self._takes_masks = takes(self.network.predict, "action_masks")
        self._rules: dict[str, Rules] = {}
        self._normaliser, self._is_scale_known = _find_normaliser(model)

    def reset(self, *, seed: int, rules: Rules) -> None:
        self._rules = {"rules": rules} if takes(self.network.predict, "rules") else {}

    def choose_input(
        self, env_id: str | None, transform: Transform | None, rules: Rules
    ) -> tuple[str, list[Transform]]:
        """Return the env whose observations the model needs, and the transforms to apply to them."""
        actions = self.network.action_space
        if transform is not None and is_custom(transform):
            # The user's transform is responsible for the observation, so only the actions can be checked.
            env_id = env_id or (env_ids.PLAIN if actions == gym.spaces.Discrete(ACTIONS) else env_ids.MOVES)
            _check_actions(actions, env_id, rules)
            return env_id, [transform]
        env_id, steps = _matching_input(self.network, env_id, rules)
        if transform is not None and is_normaliser(transform):
            return env_id, [*steps, transform]
        # The spaces have already settled the input, so one of our transforms only has to agree with them.
        needed = card_graph if env_id == env_ids.CARDS else move_features if steps else None
        if transform is not None and getattr(transform, "func", transform) is not needed:
            raise InputError(f"this model observes {env_id}, so it does not take that transform")
        if not self._is_scale_known:
            raise _unknown_scale()
        return env_id, steps if self._normaliser is None else [*steps, self._normaliser.normalize_obs]

    def check_scale(self, observe: Callable[[], Any]) -> None:
        """Refuse a user's transform that leaves out a normalisation which the model needs.

        Args:
            observe: A function that applies the transform to some observation.
        """
        if (self._is_scale_known and self._normaliser is None) or _calls_normaliser(observe):
            return
        if not self._is_scale_known:
            raise _unknown_scale()
        raise InputError(
            "this model was trained behind VecNormalize, so your transform must end with "
            "model.get_vec_normalize_env().normalize_obs"
        )

    def _predict(self, observation: Any, masks: Array, **more: Any) -> Any:
        more |= {"action_masks": masks} if self._takes_masks else {}
        return self.network.predict(observation, deterministic=True, **self._rules, **more)

    def __call__(self, observation: Any, masks: Array) -> Any:
        return self._predict(observation, masks)[0]


class _RecurrentModel(Model):
    """Keeps each game's LSTM state from one move to the next."""

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self._states: dict[int, Array] = {}

    def reset(self, *, seed: int, rules: Rules) -> None:
        self._states = {}

    def __call__(self, observation: Any, masks: Array, slots: Array | None = None) -> Any:
        games = list(range(len(np.atleast_2d(masks)))) if slots is None else slots.tolist()
        layers, _, width = self.network.lstm_hidden_state_shape
        blank = np.zeros((2, layers, width), np.float32)
        state = np.stack([self._states.get(game, blank) for game in games], axis=2)
        starts = np.array([game not in self._states for game in games])
        actions, after = self._predict(observation, masks, state=tuple(state), episode_start=starts)
        self._states |= zip(games, np.moveaxis(np.stack(after), 2, 0).copy(), strict=True)
        return actions


def _inputs(env_id: str | None, rules: Rules) -> Iterator[tuple[str, gym.Space[Any], list[Transform]]]:
    """Yield each env that a model may have been trained on, with its observation space and transforms."""
    for name in [env_id] if env_id else [env_ids.PLAIN, env_ids.MOVES, env_ids.CARDS, env_ids.OPEN]:
        env = gym.make(name, rules=rules)
        yield name, env.observation_space, []
        for version in _FEATURE_VERSIONS if name in env_ids.TABLEAU_IDS else ():
            space = MoveFeatures(env, version=version).observation_space
            yield name, space, [functools.partial(move_features, version=version)]


def _matching_input(network: Any, env_id: str | None, rules: Rules) -> tuple[str, list[Transform]]:
    for name, space, steps in _inputs(env_id, rules):
        if space == network.observation_space:
            _check_actions(network.action_space, name, rules)
            return name, steps
    if network.action_space != gym.spaces.Discrete(ACTIONS):
        _check_actions(network.action_space, env_ids.MOVES, rules)
    raise InputError(
        f"this model's observation space is not that of {env_id or 'any Scorpion env'} under the rules "
        f"{rules}. If it was trained behind a wrapper, such as NormalizeObservation, pass a transform that "
        f"turns one observation into the model's input. Its space is {brief(network.observation_space)}"
    )


def _check_actions(actions: Any, env_id: str, rules: Rules) -> None:
    if actions != (wanted := gym.make(env_id, rules=rules).action_space):
        raise InputError(
            f"this model has {getattr(actions, 'n', actions)} actions, but the action space of {env_id} "
            f"under the rules {rules} is {brief(wanted)}"
        )


def _find_normaliser(model: Any) -> tuple[Any, bool]:
    """Return the `VecNormalize` that the model needs or None, and whether that answer is certain."""
    declared = getattr(model, "norm_obs", None)  # `load(path, norm_obs=False)` sets this attribute.
    if declared is False:
        return None, True
    if not hasattr(model, "get_vec_normalize_env"):  # A bare network has no record of its training.
        return None, False
    # Stable-Baselines3 saves a raw observation with an on-policy model only if it had a `VecNormalize`.
    # It saves one with every off-policy model that has been trained.
    may_be_normalised = model._last_original_obs is not None or bool(declared)  # noqa: SLF001
    if (wrapper := model.get_vec_normalize_env()) is None:
        last = model._last_obs  # noqa: SLF001
        return None, not may_be_normalised or (not declared and last is not None and _is_raw(last))
    if not wrapper.norm_obs:
        return None, True
    statistics = wrapper.obs_rms.values() if isinstance(wrapper.obs_rms, dict) else [wrapper.obs_rms]
    has_statistics = all(part.count >= 1 for part in statistics)
    return wrapper, not model.num_timesteps or (may_be_normalised and has_statistics)


def _is_raw(observation: Any) -> bool:
    """Return whether an observation has evidently not been through `VecNormalize`."""
    if isinstance(observation, dict):
        return all(map(_is_raw, observation.values()))
    if observation.dtype != np.float32:  # Whatever `VecNormalize` rescales becomes float32.
        return True
    # The envs' only floats are move features. Rescaling would change those that are either 0 or 1.
    for names in map(move_feature_names, _FEATURE_VERSIONS):
        if observation.ndim == 3 and observation.shape[-1] == len(names):
            flags = observation[..., [names.index("deals"), names.index("turns_up")]]
            return bool(np.isin(flags, (0, 1)).all() and np.abs(observation).max() <= 1)
    return False


def _calls_normaliser(function: Callable[[], Any]) -> bool:
    """Return whether the function calls `VecNormalize.normalize_obs`."""
    called = set()

    def trace() -> None:
        sys.setprofile(lambda frame, *_: called.add(frame.f_code.co_qualname))
        function()

    # A profiler belongs to one thread, so a new thread leaves any profiler of the caller's in place.
    with concurrent.futures.ThreadPoolExecutor(1) as thread:
        thread.submit(trace).result()
    return "VecNormalize.normalize_obs" in called


def _unknown_scale() -> InputError:
    return InputError(
        "this model may have been trained behind VecNormalize, but those statistics are not here. If it was, "
        "pass transform=VecNormalize.load(path, env).normalize_obs, or load the model with that env. If its "
        "observations were not normalised, declare that with load(path, norm_obs=False), or set its "
        "attribute norm_obs to False. For a saved file, name the agent model.zip,vec_normalize=FILE or "
        "model.zip,norm_obs=false"
    )
