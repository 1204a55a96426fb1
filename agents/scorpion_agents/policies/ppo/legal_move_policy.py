"""The base classes of our MaskablePPO policies."""

import inspect
import traceback
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableMultiInputActorCriticPolicy
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BaseModel
from stable_baselines3.common.torch_layers import CombinedExtractor
from torch import Tensor, nn

from scorpion_env import InputError
from scorpion_env.errors import brief
from scorpion_env.kernels import ACTIONS, Array

MASKED_LOGIT = -1e9
# Stable-Baselines3's policy keywords that our networks do not implement, with the value that describes them.
_FIXED_KEYWORDS: dict[str, Any] = {
    "activation_fn": nn.ReLU,
    "ortho_init": False,
    "features_extractor_class": CombinedExtractor,
    "features_extractor_kwargs": {},
    "share_features_extractor": True,
    "normalize_images": True,
}


def is_loading() -> bool:
    """Return whether Stable-Baselines3 is rebuilding a saved model.

    The library calls the same constructor for new and saved models, so only the call stack tells them apart.
    """
    loaders = (BaseAlgorithm.load.__code__, BaseModel.load.__code__)
    return any(frame.f_code in loaders for frame, _ in traceback.walk_stack(inspect.currentframe()))


def tracing_error(module: nn.Module) -> InputError:
    """Return the error for a module whose trace would be valid only for the example input."""
    return InputError(
        f"{type(module).__name__} cannot be traced or exported, because the shapes of its tensors depend "
        "on the position; save it with model.save or state_dict instead"
    )


def _allowed_slots(actions: Tensor, masks: Any) -> Array:
    """Return which of the listed actions `(n, slots)` the masks allow."""
    listed = actions.numpy(force=True)
    masks = (
        torch.as_tensor(masks).numpy(force=True).astype(np.bool_, copy=False).reshape(len(listed), ACTIONS)
    )
    allowed: Array = masks.take(listed + ACTIONS * np.arange(len(listed))[:, None]) & (listed >= 0)
    # With `use_masking=False`, MaskablePPO passes masks that allow every action.
    counts = masks.sum(1, dtype=np.int16)
    if ((counts != allowed.sum(1)) & (counts != ACTIONS)).any():
        raise InputError(
            "the action mask allows a move that the observation does not list; check that the "
            "observation was made under the env's rules, and that no wrapper changes its actions"
        )
    return allowed


def _probabilities(log_probs: Tensor) -> Tensor:
    # On a CPU, `exp` takes several times as long, because it underflows on the masked slots.
    return log_probs.softmax(1)


def _sampled_slots(log_probs: Tensor) -> Tensor:
    # Two samples are faster than one, for which torch draws a random number for every slot.
    return _probabilities(log_probs).multinomial(2, replacement=True)[:, :1]


class ScoringPolicy(MaskableMultiInputActorCriticPolicy):
    """A MaskablePPO policy whose subclasses implement `_build_networks` and `_log_probs`.

    It samples without `torch.distributions`, whose checks take longer than a small network does.
    """

    @staticmethod
    def _check_optimizer(keywords: dict[str, Any]) -> None:
        if "lr" in (keywords.get("optimizer_kwargs") or {}):
            raise InputError("optimizer_kwargs cannot set lr; pass learning_rate to MaskablePPO instead")

    def _build_networks(self) -> None:
        raise NotImplementedError

    def _log_probs(self, observation: Any, masks: Any = None) -> tuple[Tensor, Tensor, Tensor]:
        """Return each slot's action `(n, slots)` or -1, its log-probability, and the values `(n, 1)`."""
        raise NotImplementedError

    def _build(self, lr_schedule: Any) -> None:
        self._action_count = int(self.action_space.n)  # type: ignore[attr-defined]
        self._build_networks()
        options: dict[str, Any] = {"fused": True} if self.optimizer_class is torch.optim.Adam else {}
        options |= self.optimizer_kwargs | {"lr": lr_schedule(1)}
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def forward(
        self, obs: Any, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        actions, log_probs, values = self._log_probs(obs, action_masks)
        slot = log_probs.argmax(1, keepdim=True) if deterministic else _sampled_slots(log_probs)
        return actions.gather(1, slot)[:, 0].clamp(min=0), values, log_probs.gather(1, slot)[:, 0]

    def evaluate_actions(
        self, obs: Any, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        legal_actions, log_probs, values = self._log_probs(obs, action_masks)
        chosen = (log_probs * (legal_actions == actions[:, None])).sum(1)
        return values, chosen, -(_probabilities(log_probs) * log_probs).sum(1)

    def get_distribution(self, obs: Any, action_masks: Any = None) -> Any:
        actions, log_probs, _ = self._log_probs(obs, action_masks)
        # The empty slots, whose action is -1, are scattered into an extra column that is then dropped.
        logits = log_probs.new_full((len(actions), self._action_count + 1), MASKED_LOGIT)
        logits = logits.scatter(1, actions % (self._action_count + 1), log_probs)
        return self.action_dist.proba_distribution(logits[:, :-1])

    def predict_values(self, obs: Any) -> Tensor:
        values: Tensor = self._log_probs(obs)[2]
        return values

    def _predict(self, observation: Any, deterministic: bool = False, action_masks: Any = None) -> Tensor:
        return self.forward(observation, deterministic, action_masks)[0]


class LegalMovePolicy(ScoringPolicy):
    """A policy that scores only the legal moves. Its subclasses implement `_build_networks` and `_score`.

    About 99 actions in 100 are illegal in a typical position, so scoring all 365 would be wasteful.
    """

    _observation_keys: tuple[str, ...]
    _suitable_env: str  # Error messages recommend this env.
    _masks_empty_slots = False  # This is true if `_score` gives the padding the logit `MASKED_LOGIT`.

    def __init__(
        self, observation_space: Any, action_space: Any, lr_schedule: Any, net_arch: Any = None, **kwargs: Any
    ) -> None:
        name, keys = type(self).__name__, set(getattr(observation_space, "spaces", ()))
        if not keys.issuperset(self._observation_keys) or action_space != spaces.Discrete(ACTIONS):
            raise InputError(f"{name} cannot read this env: train it on {self._suitable_env}")
        # Release 0.2.0 ignored unsupported keywords but saved them, and those models must still load.
        if not is_loading():
            self._check_keywords(net_arch, kwargs)
        defaults: dict[str, Any] = {"activation_fn": nn.ReLU, "ortho_init": False}
        super().__init__(observation_space, action_space, lr_schedule, net_arch, **defaults | kwargs)

    def _check_keywords(self, net_arch: Any, keywords: dict[str, Any]) -> None:
        """Raise `InputError` for a policy keyword that would have no effect."""
        for key, fixed in _FIXED_KEYWORDS.items():
            if keywords.get(key) not in (None, fixed):
                raise InputError(
                    f"{type(self).__name__} does not support {key}={brief(keywords[key])}; "
                    f"remove {key} from policy_kwargs"
                )
        self._check_optimizer(keywords)

    def _score(self, observation: Any) -> tuple[Tensor, Tensor, Tensor]:
        """Return the legal actions `(n, slots)` padded with -1, their logits, and the values `(n, 1)`."""
        raise NotImplementedError

    @torch.compiler.disable(reason="tensor shapes depend on the position")  # type: ignore[untyped-decorator]
    def _log_probs(self, observation: Any, masks: Any = None) -> tuple[Tensor, Tensor, Tensor]:
        """Return the result of `_score`, with the logits masked and converted to log-probabilities.

        `masks` may exclude legal moves, as the loop guard's masks do.
        """
        if torch.jit.is_tracing() or torch.compiler.is_exporting():  # type: ignore[attr-defined, no-untyped-call]
            raise tracing_error(self)
        actions, scores, values = self._score(observation)
        if masks is not None:
            allowed = torch.as_tensor(_allowed_slots(actions, masks), device=actions.device)
            scores = scores.where(allowed, MASKED_LOGIT)
        elif not self._masks_empty_slots:
            scores = scores.where(actions >= 0, MASKED_LOGIT)
        return actions, scores.log_softmax(1), values
