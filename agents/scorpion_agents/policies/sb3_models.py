"""A Stable-Baselines3 model as a policy. This imports neither that library nor torch."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from scorpion_env import MOVE_FEATURE_NAMES, Games, InputError, Rules, card_graph, move_features
from scorpion_env.kernels import ACTIONS, Array

_OUR_TRANSFORMS = (None, move_features, card_graph)

Transform = Callable[..., Any] | None


def is_sb3(policy: Any) -> bool:
    return hasattr(policy, "predict") and hasattr(policy, "action_space")


def adapted(policy: Any) -> Any:
    """A model, or a model's network, as a batched policy. Anything else stays as it is."""
    if not is_sb3(policy):
        return policy
    return (_RecurrentModel if hasattr(getattr(policy, "policy", policy), "lstm_actor") else Model)(policy)


def _is_normaliser(transform: Transform) -> bool:
    return getattr(transform, "__name__", "") == "normalize_obs"


def _are_equal(one: Any, other: Any) -> bool:
    if isinstance(one, dict) and isinstance(other, dict):
        return all(np.array_equal(one[key], other.get(key, ())) for key in one)
    return np.array_equal(one, other)


def _was_normalised(model: Any, space: Any) -> bool:
    """A saved model keeps a raw observation if it was behind VecNormalize, and the last that it was shown."""
    raw, shown = (getattr(model, name, None) for name in ("_last_original_obs", "_last_obs"))
    if raw is None:
        return False
    if shown is None:  # loading it with an env has dropped that; an off-policy model always keeps a raw one
        return not hasattr(model, "replay_buffer")
    parts = (
        [(raw[key], shown[key], space[key]) for key in raw]
        if isinstance(raw, dict)
        else [(raw, shown, space)]
    )
    return any(
        before.dtype != after.dtype or (after.dtype.kind == "f" and not all(map(part.contains, after)))
        for before, after, part in parts
    )


class Model:
    """Plays deterministically, and is passed its masks if it takes them."""

    batched = True

    def __init__(self, model: Any) -> None:
        self.__name__ = type(model).__name__
        self._network = getattr(model, "policy", model)  # the model's envs need not travel to workers
        self._space = getattr(self._network, "observation_space", None)
        self._takes_masks = "action_masks" in inspect.signature(self._network.predict).parameters
        wrapper = model.get_vec_normalize_env() if hasattr(model, "get_vec_normalize_env") else None
        self._wrapper = wrapper if wrapper is not None and wrapper.norm_obs else None
        self._lost_statistics = wrapper is None and _was_normalised(model, self._space)

    @property
    def own_transform(self) -> Transform:
        """For a model that was trained behind `MoveFeatures`."""
        parts = getattr(self._space, "spaces", {})
        if set(parts) != {"actions", "features"}:
            return None
        version = 1 if parts["features"].shape[-1] == len(MOVE_FEATURE_NAMES) else 2
        return functools.partial(move_features, version=version)

    def env_id_for(self, transform: Transform, rules: Rules) -> str | None:
        """The env whose spaces the model has. A user's transform starts from the tableau or the moves."""
        slots, keys = (
            getattr(self._network.action_space, "n", ACTIONS),
            set(getattr(self._space, "spaces", ())),
        )
        if slots != ACTIONS:
            if slots != move_features(Games.deal([], rules=rules).views())["actions"].shape[1]:
                raise InputError(f"this model has {slots} actions, which no env has under the rules {rules}")
            return "ScorpionMoves-v0"
        if self._space is None or not (transform is None or _is_normaliser(transform)):
            return None
        if not (self.own_transform or keys & {"tableau", "neighbours"}):
            raise InputError(
                "this model observes what no env shows; pass the transform that it was trained behind"
            )
        return (
            "ScorpionOpen-v0"
            if "reserve_cards" in keys
            else "ScorpionCards-v0"
            if "neighbours" in keys
            else None
        )

    def steps(self, transform: Transform) -> tuple[Transform, Transform]:
        """What turns an env's observation into the model's input, and what then scales it."""
        if _is_normaliser(transform):
            return self.own_transform, transform
        return transform or self.own_transform, self.normaliser(transform)

    def normaliser(self, transform: Transform) -> Transform:
        """What to apply after `transform`, for a model that was trained behind VecNormalize."""
        return self._wrapper.normalize_obs if self._wrapper and transform in _OUR_TRANSFORMS else None

    def check_scale(self, transform: Transform, shown: Callable[[], Any]) -> None:
        """Refuse to show raw observations to a model that was trained on normalised ones.

        `shown()` is some observation after `transform`.
        """
        if self._lost_statistics and transform in _OUR_TRANSFORMS:
            raise InputError(
                "this model was trained behind VecNormalize, but its statistics are not here; pass "
                "transform=VecNormalize.load(path, env).normalize_obs, or load the model with that env"
            )
        if not self._wrapper or self.normaliser(transform) or _is_normaliser(transform):
            return
        normalised, self._wrapper.norm_obs = shown(), False
        try:
            ignores_wrapper = _are_equal(normalised, shown())
        finally:
            self._wrapper.norm_obs = True
        if ignores_wrapper:
            raise InputError(
                "this model was trained behind VecNormalize, so your transform must end with "
                "model.get_vec_normalize_env().normalize_obs"
            )

    def _predict(self, observation: Any, masks: Array, **more: Any) -> Any:
        more |= {"action_masks": masks} if self._takes_masks else {}
        return self._network.predict(observation, deterministic=True, **more)

    def __call__(self, observation: Any, masks: Array) -> Any:
        return self._predict(observation, masks)[0]


class _RecurrentModel(Model):
    """Each game keeps its own LSTM state from move to move."""

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self._states: dict[int, Array] = {}

    def reset(self, *, seed: int, rules: Rules) -> None:
        self._states = {}

    def __call__(self, observation: Any, masks: Array, slots: Array | None = None) -> Any:
        games = list(range(len(np.atleast_2d(masks)))) if slots is None else slots.tolist()
        layers, _, width = self._network.lstm_hidden_state_shape
        blank = np.zeros((2, layers, width), np.float32)
        state = np.stack([self._states.get(game, blank) for game in games], axis=2)
        starts = np.array([game not in self._states for game in games])
        actions, after = self._predict(observation, masks, state=tuple(state), episode_start=starts)
        self._states |= zip(games, np.moveaxis(np.stack(after), 2, 0).copy(), strict=True)
        return actions
