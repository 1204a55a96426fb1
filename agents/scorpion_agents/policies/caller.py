"""Calling a policy in the way that it declares, with the loop guard if it has asked for one."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from scorpion_agents.policies import env_ids
from scorpion_agents.policies.agent import Agent, takes, traits_of
from scorpion_agents.policies.answers import UNREADABLE, batch_of, to_actions
from scorpion_agents.policies.loop_guard import LoopGuards
from scorpion_agents.policies.player import Player
from scorpion_agents.policies.sb3_models import Model, adapted
from scorpion_env import Game, Games, InputError, Rules, View, Views, card_graph, kernels, move_features
from scorpion_env.errors import brief
from scorpion_env.kernels import Array

_ONLY_SLOT = np.zeros(1, np.int64)


class PolicyCaller:
    """The only route from a game to a policy: it passes on an observation or a view, and a mask."""

    def __init__(
        self,
        policy: Any,
        rules: Rules,
        transform: Callable[..., Any] | None = None,
        env_id: str | None = None,
    ) -> None:
        """`env_id` is from `settle_env_id`."""
        self._guards = LoopGuards() if isinstance(policy, RepeatAvoider) else None
        self.policy = _unwrapped(policy)
        self.traits, self._rules, self._env_id = traits_of(self.policy), rules, env_id
        normaliser = None
        if isinstance(self.policy, Model):
            transform, normaliser = self.policy.steps(transform)
        if transform is not None and takes(transform, "rules"):
            transform = functools.partial(transform, rules=rules)
        self._transforms = [step for step in (transform, normaliser) if step is not None]

    @property
    def needs_slots(self) -> bool:
        return self.traits.takes_slots or self._guards is not None

    def reset(self, seed: int) -> None:
        self._guards = self._guards and LoopGuards()
        if hasattr(self.policy, "reset"):
            self.policy.reset(seed=seed, rules=self._rules)

    def ask_one(self, game: Game | View, mask: Array) -> Any:
        if self._guards is None:
            return self._answer(game, mask)
        view = kernels.to_positions(_hidden(game))
        answers = _alone(self._answer(game, self._guards.narrowed(view, _ONLY_SLOT, mask[None])[0]))
        return self._confirmed(self._guards, view, _ONLY_SLOT, answers)[0]

    def ask_all(self, games: Games | Views, masks: Array, slots: Array) -> Array:
        """An answer for each game, which need not be an action."""
        more = {"slots": slots.copy()} if self.traits.takes_slots else {}
        if self._guards is None:
            return self._answers(games, masks, more)
        views = kernels.to_positions(_hidden(games))
        answers = self._answers(games, self._guards.narrowed(views, slots, masks), more)
        return self._confirmed(self._guards, views, slots, answers)

    def _answer(self, game: Game | View, mask: Array) -> Any:
        observation, mask, slot_actions = self.shown(game, mask)
        answer = self.policy(observation, mask)
        return answer if self._env_id is None else env_ids.read(self._env_id, _alone(answer), slot_actions)[0]

    def _answers(self, games: Games | Views, masks: Array, more: dict[str, Array]) -> Array:
        observations, masks, slot_actions = self.shown(games, masks)
        answers = batch_of(self.policy(observations, masks, **more), len(games))
        return answers if self._env_id is None else env_ids.read(self._env_id, answers, slot_actions)

    def shown(self, games: Any, masks: Array) -> tuple[Any, Array, Array | None]:
        """The observation and the mask, of one game or of many; and any slots' actions."""
        slot_actions = None
        if self._env_id is None:
            shown = _hidden(games) if self.traits.takes_views else games.observation()
        elif isinstance(games, Games):
            shown, masks, slot_actions = env_ids.show(self._env_id, games, masks)
        else:
            shown, masks, slot_actions = env_ids.show(self._env_id, Games.of([games]), masks[None])
            shown, masks = env_ids.first_of(shown), masks[0]
        for transform in self._transforms:
            shown = transform(shown)
        return shown, masks, slot_actions

    @staticmethod
    def _confirmed(guards: LoopGuards, views: Array, slots: Array, answers: Array) -> Array:
        actions = guards.confirmed(views, slots, to_actions(answers))
        unreadable = actions == UNREADABLE
        return np.where(unreadable, answers.astype(object), actions) if unreadable.any() else actions


def _alone(answer: Any) -> Array:
    answers = np.empty(1, object)
    answers[0] = answer
    return answers


def _unwrapped(policy: Any) -> Any:
    return policy.policy if isinstance(policy, RepeatAvoider) else adapted(policy)


def declared_env_id(policy: Any) -> Any:
    own = policy.policy if isinstance(policy, RepeatAvoider) else policy
    return None if inspect.getattr_static(own, "env_id", None) is None else own.env_id


def settle_env_id(policy: Any, asked: Any, transform: Callable[..., Any] | None, rules: Rules) -> str | None:
    """The id that was asked for, or else the policy's own, or a model's. None is the tableau."""
    own = _unwrapped(policy)
    if asked is None and transform not in (card_graph, move_features):  # those two start from the tableau
        asked = declared_env_id(own) or (own.env_id_for(transform, rules) if isinstance(own, Model) else None)
    if asked is None:
        return None
    env_id = env_ids.checked_env_id(asked)
    if env_ids.own_rules(env_id) is not None and rules == Rules():
        raise InputError(
            f"{env_id} is not plain Scorpion; play it with the rules {env_ids.own_rules(env_id)}"
        )
    if env_id in env_ids.TABLEAU_IDS:
        return None
    if isinstance(own, Agent) or traits_of(own).takes_views:
        raise InputError(f"this policy is shown views, so it cannot also take the observations of {env_id}")
    return env_id


def _hidden(games: Game | View | Games | Views) -> View | Views:
    return games.view() if isinstance(games, Game) else games.views() if isinstance(games, Games) else games


class RepeatAvoider:
    """What `avoid_repeats` returns."""

    def __init__(self, policy: Any) -> None:
        self.policy = adapted(policy)
        self.__name__ = getattr(self.policy, "__name__", type(self.policy).__name__)
        self.batched, _, _, self.timed, self.sees_hidden_cards = traits_of(self.policy)
        self._rules = Rules()
        self._caller = PolicyCaller(self, self._rules)

    def reset(self, *, seed: int, rules: Rules) -> None:
        self._rules, self._caller = rules, PolicyCaller(self, rules)
        self._caller.reset(seed)

    def __call__(self, observation: Any, action_mask: Array, slots: Array | None = None) -> Any:
        masks = np.asarray(action_mask, np.bool_)
        if not isinstance(observation, View | Views):
            observation = (View if masks.ndim == 1 else Views).from_observation(
                observation, rules=self._rules
            )
        if isinstance(observation, View):
            return self._caller.ask_one(observation, masks)
        return self._caller.ask_all(observation, masks, np.arange(len(masks)) if slots is None else slots)


def avoid_repeats(policy: Any) -> Any:
    """The policy with the built-in agents' loop guard.

    Moves that go back to an earlier position, or shift columns on and on, are taken out of its mask. If
    it plays one all the same, the first move that is allowed is played instead.
    """
    if isinstance(policy, Player | RepeatAvoider):
        return policy
    if isinstance(policy, type) or not callable(adapted(policy)):
        raise InputError(f"avoid_repeats takes a policy that is ready to call, not {brief(policy)}")
    return RepeatAvoider(policy)
