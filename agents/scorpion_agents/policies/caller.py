"""Calling a policy, with the loop guard if it has asked for one."""

from typing import Any

import numpy as np

from scorpion_agents.policies.answers import UNREADABLE, batch_of, single_answer, to_action, to_actions
from scorpion_agents.policies.env_ids import translate_answer, translate_answers
from scorpion_agents.policies.loop_guard import LoopGuard, LoopGuards
from scorpion_agents.policies.player import Player
from scorpion_agents.policies.resolved import Guarded, ResolvedPolicy, default_rules, resolve_policy
from scorpion_agents.policies.sb3_models import adapted
from scorpion_env import Game, Games, InputError, Rules, View, Views, kernels
from scorpion_env.errors import brief
from scorpion_env.kernels import Array


class PolicyCaller:
    """The only route from a game to a policy. It passes on an observation or a view, and an action mask.

    Its answers are in the actions of `Scorpion-v0`, but they are not checked, so one may be illegal or may
    not be an action at all.
    """

    def __init__(self, policy: ResolvedPolicy) -> None:
        self.policy = policy
        self._guard, self._guards = LoopGuard(), LoopGuards()

    def reset(self, seed: int) -> None:
        self._guard, self._guards = LoopGuard(), LoopGuards()
        if hasattr(self.policy.function, "reset"):
            self.policy.function.reset(seed=seed, rules=self.policy.rules)

    def ask_one(self, game: Game | View, mask: Array) -> Any:
        """Return the policy's answer for one game."""
        if not self.policy.guarded:
            return self._answer(game, mask)
        position = kernels.to_positions(game)
        answer = self._answer(game, self._guard.narrowed(position, mask))
        try:
            action = to_action(answer)
        except InputError:  # An unreadable answer is kept, for the error message.
            return answer
        return self._guard.confirmed(position, action)

    def ask_all(self, games: Games | Views, masks: Array, slots: Array) -> Array:
        """Return a batched policy's answer for each game. `slots` identifies each game between calls."""
        if not self.policy.guarded:
            return self._answers(games, masks, slots)
        positions = kernels.to_positions(games)
        answers = self._answers(games, self._guards.narrowed(positions, slots, masks), slots)
        actions = self._guards.confirmed(positions, slots, to_actions(answers))
        unreadable = actions == UNREADABLE
        return np.where(unreadable, answers.astype(object), actions) if unreadable.any() else actions

    def _answer(self, game: Game | View, mask: Array) -> Any:
        observation, mask, slot_actions = self.policy.observe(game, mask)
        answer = single_answer(self.policy.function(observation, mask))
        if self.policy.env_id is None:
            return answer
        return translate_answer(self.policy.env_id, answer, slot_actions, self.policy.rules)

    def _answers(self, games: Games | Views, masks: Array, slots: Array) -> Array:
        observations, masks, slot_actions = self.policy.observe_all(games, masks)
        more = {"slots": slots.copy()} if self.policy.takes_slots else {}
        answers = batch_of(self.policy.function(observations, masks, **more), len(games))
        if self.policy.env_id is None:
            return answers
        return translate_answers(self.policy.env_id, answers, slot_actions, self.policy.rules)


class RepeatAvoider(Guarded):
    """What `avoid_repeats` returns. The benchmark unwraps it, so these methods serve a user's own loop."""

    _caller: PolicyCaller | None = None

    def reset(self, *, seed: int, rules: Rules) -> None:
        self._caller = PolicyCaller(resolve_policy(self, rules))
        self._caller.reset(seed)

    def __call__(self, observation: Any, action_mask: Array, slots: Array | None = None) -> Any:
        caller = self._caller = self._caller or PolicyCaller(resolve_policy(self, default_rules([self])))
        masks = np.array(action_mask, np.bool_)  # The policy may write to its mask, so it gets a copy.
        if not isinstance(observation, View | Views):
            kind = View if masks.ndim == 1 else Views
            observation = kind.from_observation(observation, rules=caller.policy.rules)
        shape = (kernels.ACTIONS,) if isinstance(observation, View) else (len(observation), kernels.ACTIONS)
        if masks.shape != shape:
            raise InputError(f"the action mask must have the shape {shape}, not {masks.shape}")
        if isinstance(observation, View):
            return caller.ask_one(observation, masks)
        return caller.ask_all(
            observation, masks, np.arange(len(masks)) if slots is None else np.asarray(slots)
        )


def avoid_repeats(policy: Any) -> Any:
    """Give a policy the loop guard that the built-in agents use.

    The guard removes two kinds of move from the action mask: those that return to an earlier position, and
    those that keep shifting whole columns. If the policy plays such a move anyway, the first allowed move
    is played instead. Results record that the guard was used.

    Args:
        policy: A callable `policy(observation, action_mask)`, or a Stable-Baselines3 model.

    Returns:
        The guarded policy. If you play it in a loop of your own, call its `reset(seed=..., rules=...)`
        before each deal, and give it the observations of `Scorpion-v0`.

    Raises:
        InputError: If `policy` is a class, or cannot be called.
    """
    if isinstance(policy, Player | RepeatAvoider):
        return policy
    if isinstance(policy, type) or not callable(adapted(policy)):
        raise InputError(f"avoid_repeats takes a policy that is ready to call, not {brief(policy)}")
    return RepeatAvoider(policy)
