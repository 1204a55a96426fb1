"""A Stable-Baselines3 model as a policy. This imports neither that library nor torch."""

import inspect
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from scorpion_env import Rules, card_graph, move_features
from scorpion_env.kernels import Array

_NOT_THE_METHOD = ("policy", "env", "tensorboard_log", "verbose", "device")
_OUR_TRANSFORMS = (None, move_features, card_graph)

Transform = Callable[..., Any] | None


def is_sb3(policy: Any) -> bool:
    return hasattr(policy, "predict") and hasattr(policy, "action_space")


def adapted(policy: Any) -> Any:
    """A model, or a model's network, as a batched policy. Anything else stays as it is."""
    if not is_sb3(policy):
        return policy
    return (_RecurrentModel if hasattr(getattr(policy, "policy", policy), "lstm_actor") else Model)(policy)


class Model:
    """Plays deterministically, and is passed its masks if it takes them."""

    batched = True

    def __init__(self, model: Any) -> None:
        self.__name__ = type(model).__name__
        self._network = getattr(
            model, "policy", model
        )  # the model also holds its envs, which need not travel
        self._takes_masks = "action_masks" in inspect.signature(self._network.predict).parameters
        wrapper = model.get_vec_normalize_env() if hasattr(model, "get_vec_normalize_env") else None
        self._normalise = wrapper.normalize_obs if wrapper is not None and wrapper.norm_obs else None
        # A model that was loaded without its env keeps this one trace of VecNormalize.
        self._lost_statistics = wrapper is None and getattr(model, "_last_original_obs", None) is not None
        own = inspect.signature(type(model).__init__).parameters
        self.method = {self.__name__: str(self._network)} | {
            name: getattr(model, name, None) for name in own if name not in _NOT_THE_METHOD
        }

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"method": {}}

    def normaliser(self, transform: Transform) -> Transform:
        """What to apply after `transform`, for a model that was trained behind VecNormalize."""
        return self._normalise if transform in _OUR_TRANSFORMS else None

    def warn_of_scale(self, transform: Transform) -> None:
        if self._lost_statistics and transform in _OUR_TRANSFORMS:
            warnings.warn(
                "this model was trained behind VecNormalize, but its statistics are not here, so it is shown "
                "raw observations; pass transform=VecNormalize.load(path, env).normalize_obs",
                stacklevel=2,
            )
        elif self._normalise and not self.normaliser(transform) and transform != self._normalise:
            warnings.warn(
                "this model was trained behind VecNormalize, so your transform must end with "
                "model.get_vec_normalize_env().normalize_obs",
                stacklevel=2,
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
