"""Loads a model that Stable-Baselines3 saved. This unpickles the file, so the user must have named it."""

import io
import pickle
import warnings
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.utils import ConstantSchedule
from stable_baselines3.common.vec_env import VecNormalize

from scorpion_agents.policies.caller import RepeatAvoider
from scorpion_env import InputError

# Playing needs none of these, and a pickled schedule may not load under another version of Python.
_TRAINING_ONLY = ("learning_rate", "lr_schedule", "clip_range", "clip_range_vf", "exploration_schedule")


class SavedModel(BaseAlgorithm):
    """The policy of a model that any algorithm saved, without its buffers. The file names no algorithm.

    The benchmark treats it as any other model. For a user's own loop, it borrows the methods that
    call any policy on the observations of `Scorpion-v0`. These add the loop guard only to a `RepeatAvoider`.
    """

    _caller, reset, __call__ = None, RepeatAvoider.reset, RepeatAvoider.__call__

    def __init__(self, policy: Any, **_: Any) -> None:
        super().__init__(policy, None, learning_rate=0, device="cpu")

    def _setup_model(self) -> None:
        spaces = self.observation_space, self.action_space
        self.policy = self.policy_class(*spaces, ConstantSchedule(0), **self.policy_kwargs)

    def set_parameters(self, load_path_or_dict: Any, *_: Any, **__: Any) -> None:
        self.policy.load_state_dict(load_path_or_dict["policy"])

    def learn(self, *_: Any, **__: Any) -> Any:
        raise InputError("this model can only play; to train it, load it with its own algorithm's class")

    def use_normaliser(self, normaliser: Any) -> None:
        """Normalise the observations with an unpickled `VecNormalize`."""
        if not isinstance(normaliser, VecNormalize) or normaliser.observation_space != self.observation_space:
            raise InputError("vec_normalize must be a saved VecNormalize with the model's observation space")
        # Only `set_venv` restores these attributes, and they are needed to pickle the object again.
        normaliser.class_attributes, normaliser.returns = {}, np.zeros(0)
        self._vec_normalize_env, self.norm_obs = normaliser, normaliser.norm_obs


def load_model(name: str, content: bytes, statistics: bytes | None, norm_obs: bool | None) -> SavedModel:
    """Return the model that a file's `content` holds, behind the pickled `VecNormalize` if one is given."""
    declared: dict[str, Any] = {} if norm_obs is None else {"norm_obs": norm_obs}
    try:
        with warnings.catch_warnings(), torch.random.fork_rng(devices=[]):
            # The library would go on with a default in place of the object, such as another activation.
            warnings.filterwarnings("error", "Could not deserialize")
            skipped = dict.fromkeys(_TRAINING_ONLY)
            model = SavedModel.load(io.BytesIO(content), device="cpu", custom_objects=skipped, **declared)
        if statistics is not None:
            model.use_normaliser(pickle.loads(statistics))
    except Exception as error:
        raise InputError(f"cannot load the model {name}: {type(error).__name__}: {error}") from error
    return model
