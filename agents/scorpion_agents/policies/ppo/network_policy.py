"""A MaskablePPO policy for any torch module that maps observations to logits and values."""

import inspect
import traceback
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.torch_layers import FlattenExtractor
from torch import Tensor, nn

from scorpion_agents.policies import env_ids
from scorpion_agents.policies.agent import takes
from scorpion_agents.policies.ppo.legal_move_policy import MASKED_LOGIT, ScoringPolicy
from scorpion_agents.policies.torch_module import ModuleCaller, create_module, is_being_traced, is_tracing
from scorpion_agents.tableau import TableauNetwork
from scorpion_env import InputError, Rules, View, Views


class NetworkPolicy(ScoringPolicy):
    """A MaskablePPO policy that trains your own torch module.

    The module's `forward(observation, action_mask)` gets a batch of `n` observations, as tensors with the
    env's own dtypes and shapes, and a bool mask of shape `(n, actions)`. It also gets `rules=` if it has that
    parameter. It returns logits of shape `(n, actions)` and values of shape `(n,)`, and the policy masks the
    logits. The module's attribute `env_id` names the env that it reads, and is `"Scorpion-v0"` by default.

    Where MaskablePPO gives no mask, the policy computes the mask from the observation and the rules.

    Args:
        observation_space: The env's observation space.
        action_space: The env's action space.
        lr_schedule: The learning rate schedule.
        network_class: A subclass of `torch.nn.Module`.
        network_kwargs: The keyword arguments of `network_class`.
        **kwargs: `optimizer_class` and `optimizer_kwargs`. The other policy keywords of Stable-Baselines3
            are not supported, because the module defines the whole network.

    Attributes:
        network: The module.
        rules: The rules of the env that the model was last trained on. They are saved with the model.

    Raises:
        InputError: If the env is not the module's, or a keyword argument is not supported.
    """

    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        lr_schedule: Any,
        network_class: type[nn.Module] | None = None,
        network_kwargs: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        if network_class is None:
            raise InputError("NetworkPolicy needs your module's class as network_class in policy_kwargs")
        if key := min(kwargs.keys() - {"optimizer_class", "optimizer_kwargs"}, default=None):
            raise InputError(f"{type(self).__name__} does not support {key}; remove it from policy_kwargs")
        self._network_class, self._network_kwargs = network_class, network_kwargs or {}
        self.rules = Rules()
        if not isinstance(observation_space, spaces.Dict):  # The base class builds an extractor, unused here.
            kwargs["features_extractor_class"] = FlattenExtractor
        self._check_optimizer(kwargs)
        super().__init__(observation_space, action_space, lr_schedule, **kwargs)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        saved = super()._get_constructor_parameters()
        kept = ("observation_space", "action_space", "lr_schedule", "optimizer_class", "optimizer_kwargs")
        network = {"network_class": self._network_class, "network_kwargs": self._network_kwargs}
        # A subclass may fix the network, and then does not take these two keywords.
        own = {key: value for key, value in network.items() if takes(type(self), key)}
        return {key: saved[key] for key in kept} | own

    def get_extra_state(self) -> Tensor:
        # Most code that reads a `state_dict` expects only tensors, so the text is stored as its bytes.
        return torch.tensor(list(str(self.rules).encode()), dtype=torch.uint8)

    def set_extra_state(self, state: Tensor) -> None:
        self.rules = Rules.from_text(bytes(state.tolist()).decode())

    def _build_networks(self) -> None:
        self.network = create_module(self._network_class, self._network_kwargs)
        self._caller = ModuleCaller(self.network)
        env_id, name = self._caller.env_id, type(self.network).__name__
        if next(self.network.parameters(), None) is None:
            raise InputError(f"{name} has no parameters to train")
        # The number of slots in ScorpionMoves-v0 depends on the rules, and Wasp's rules give the most.
        envs = (gym.make(env_id, rules=rules) for rules in ("scorpion", "wasp"))
        own = self.observation_space, self.action_space
        if not any((env.observation_space, env.action_space) == own for env in envs):
            raise InputError(f"{name} reads {env_id}, but this env has other spaces; set the class's env_id")
        space: Any = self.observation_space
        parts: Any = space.spaces if isinstance(space, spaces.Dict) else {"": space}
        self._formats = {
            key: (torch.from_numpy(np.empty(0, part.dtype)).dtype, part.shape) for key, part in parts.items()
        }

    def set_training_mode(self, mode: bool) -> None:
        # MaskablePPO calls this before every rollout, and a model's env may be replaced between rollouts.
        self.rules = _training_rules(self) or self.rules
        super().set_training_mode(mode)

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
        rules: Rules | None = None,
    ) -> Any:
        """Choose an action for one observation, or for each of a batch.

        Args:
            observation: An observation of the module's env, or a batch of them.
            state: Unused, because the policy has no memory.
            episode_start: Unused.
            deterministic: Whether to choose the most likely action, in place of sampling one.
            action_masks: The allowed actions. By default these are the legal ones.
            rules: The rules of the game. By default these are the rules that the observation records, or
                else the policy's `rules`.

        Returns:
            The action or actions, and `state`.
        """
        trained_under = self.rules
        if rules is None and (action_masks is None or self._caller.takes_rules):
            rules = _recorded_rules(observation)
        self.rules = rules or trained_under
        try:
            return super().predict(observation, state, episode_start, deterministic, action_masks)
        finally:
            self.rules = trained_under

    def _log_probs(self, observation: Any, masks: Any = None) -> tuple[Tensor, Tensor, Tensor]:
        # The rollout buffer adds an axis to scalars. The copies keep the module from changing the buffer.
        parts = observation if isinstance(observation, dict) else {"": observation}
        parts = {
            key: parts[key].to(dtype, copy=True).reshape(-1, *shape)
            for key, (dtype, shape) in self._formats.items()
        }
        observation, actions = parts.get("", parts), torch.arange(self._action_count, device=self.device)
        if masks is not None:
            masks = masks if isinstance(masks, Tensor) else torch.as_tensor(np.asarray(masks))
            masks = masks.to(self.device, torch.bool).reshape(-1, self._action_count)
        # With `use_masking=False`, MaskablePPO passes masks that allow every action.
        if masks is None or (not is_being_traced() and masks[0].all() and masks.all()):
            masks = self._legal_actions(observation)
        logits, values = self._caller(observation, masks, self.rules, MASKED_LOGIT)
        # The values are copied, because a view of a parameter requires a gradient even under `no_grad`.
        return actions.expand_as(logits), logits.log_softmax(1), values[:, None].clone()

    def _legal_actions(self, observation: Any) -> Tensor:
        if self._caller.env_id == env_ids.MOVES:  # Only an empty slot has a row of zeros.
            masks: Tensor = observation.ne(0).any(2)
        elif self._caller.env_id == env_ids.CARDS:
            masks = observation["action_mask"].clone()
        else:
            masks = _tableau_masks(observation, self.rules).to(self.device)
        return masks


class TableauPolicy(NetworkPolicy):
    """A MaskablePPO policy that trains the network of `ppo-tableau` on `Scorpion-v0`'s own observation.

    Args:
        *args: The observation space, the action space and the learning rate schedule.
        network_kwargs: The `width` and `depth` of the `TableauNetwork`.
        **kwargs: `optimizer_class` and `optimizer_kwargs`.

    Raises:
        InputError: If the env is unsuitable, or a keyword argument is not supported.
    """

    def __init__(self, *args: Any, network_kwargs: dict[str, Any] | None = None, **kwargs: Any) -> None:
        if "network_class" in kwargs:
            raise InputError("TableauPolicy has a fixed network_class; use NetworkPolicy for another one")
        kwargs |= {"network_class": TableauNetwork, "network_kwargs": network_kwargs}
        super().__init__(*args, **kwargs)


@torch.compiler.disable(reason="the legal moves come from a compiled kernel")  # type: ignore[untyped-decorator]
def _tableau_masks(observation: dict[str, Tensor], rules: Rules) -> Tensor:
    if is_tracing() or torch.compiler.is_exporting():
        raise InputError("the legal moves cannot be traced or exported, so pass action_masks as an input")
    arrays = {key: part.numpy(force=True) for key, part in observation.items()}
    return torch.tensor(Views.from_observation(arrays, rules=rules).action_mask())


def _recorded_rules(observation: Any) -> Rules | None:
    """Return the rules that a tableau observation records in its dtype, if it still does."""
    tableau = observation.get("tableau") if isinstance(observation, dict) else None
    if not isinstance(tableau, np.ndarray) or not tableau.dtype.metadata:
        return None
    return (View if tableau.ndim == 2 else Views).from_observation(observation).rules


def _training_rules(policy: NetworkPolicy) -> Rules | None:
    """Return the rules of the env from which the caller is about to collect a rollout, if it is.

    Stable-Baselines3 shows a policy only the env's spaces, so only the call stack leads to the env itself.
    """
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        if frame.f_code.co_name == "predict":  # A callback is playing some other env.
            break
        model = frame.f_locals.get("self") if frame.f_code.co_name == "collect_rollouts" else None
        # `torch.compile` puts the policy inside another module.
        if isinstance(model, BaseAlgorithm) and model.env is not None and policy in model.policy.modules():
            first, *others = model.env.get_attr("rules")
            if any(rules != first for rules in others):
                raise InputError(f"{type(policy).__name__} needs all the envs to have the same rules")
            return Rules.from_text(str(first))
    return None
