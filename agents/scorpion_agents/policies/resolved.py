"""Working out, once, how a policy is to be called."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from scorpion_agents.policies import env_ids
from scorpion_agents.policies.agent import AVOID_REPEATS, DECLARATIONS, Agent, Identity, declarations, takes
from scorpion_agents.policies.sb3_models import Model, adapted
from scorpion_agents.policies.text_policy import TextPolicy
from scorpion_agents.policies.transforms import (
    Transform,
    first_row,
    is_custom,
    is_ours,
    stack,
    takes_batches,
)
from scorpion_env import FIRST_TRAINING_DEAL, Game, Games, InputError, Rules, View, Views
from scorpion_env.errors import brief
from scorpion_env.kernels import Array
from scorpion_env.rules import SCORPION, checked_rules

SPARE_DEAL = FIRST_TRAINING_DEAL - 1  # A deal that is in no suite and no training pool.


class Guarded:
    """A policy that has asked for the loop guard. `avoid_repeats` returns a subclass that can be called."""

    def __init__(self, policy: Any) -> None:
        self.policy = adapted(policy)
        self.__name__ = getattr(self.policy, "__name__", type(self.policy).__name__)


@dataclasses.dataclass(frozen=True)
class ResolvedPolicy:
    """A policy with everything that is needed to call it.

    `resolve_policy` reads the policy's attributes once, and no other code reads them. A policy therefore
    cannot ask for the hidden cards after its results have been labelled.

    Attributes:
        function: The callable that chooses actions, with any `avoid_repeats` wrapper removed.
        rules: The rules that it plays under.
        env_id: The env whose observations and actions it uses, or None for those of `Scorpion-v0`.
        transforms: The functions that are applied to each observation, in order.
        transforms_take_batches: Whether the transforms can be applied to a whole batch at once.
        guarded: Whether the loop guard narrows its action masks.
        batched: Whether it is given many games at once.
        takes_views: Whether it is given a `View` or `Views` in place of an observation.
        takes_slots: Whether it has the keyword `slots`, with which it keeps a state for each game of a batch.
        timed: Whether `move_seconds` applies to it.
        sees_hidden_cards: Whether it knows the hidden cards, from its env or by some means of its own.
    """

    function: Any
    rules: Rules
    env_id: str | None
    transforms: Sequence[Transform]
    transforms_take_batches: bool
    guarded: bool
    batched: bool
    takes_views: bool
    takes_slots: bool
    timed: bool
    sees_hidden_cards: bool

    @property
    def is_builtin(self) -> bool:
        return isinstance(self.function, Agent)

    @property
    def is_text(self) -> bool:
        return isinstance(self.function, TextPolicy)

    @property
    def may_repeat_calls(self) -> bool:
        """Whether a failed call may be made again. A policy with state may have changed it before failing."""
        return not (self.batched and self.takes_slots)

    def with_function(self, policy: Any) -> "ResolvedPolicy":
        """Return the same resolution for another copy of the policy, such as one that a worker has built."""
        return dataclasses.replace(self, function=_unwrapped(policy))

    def labelled(self, identity: Identity) -> Identity:
        """Return the identity with everything added that results must record about this policy."""
        settings = dict(identity.settings)
        if self.guarded:
            settings[AVOID_REPEATS] = True
        if self.is_text:
            settings |= {"legal_moves": self.function.legal_moves, "attempts": self.function.attempts}
        if self.env_id is not None:
            settings["env_id"] = self.env_id
        sees = identity.sees_hidden_cards or self.sees_hidden_cards
        return dataclasses.replace(identity, settings=settings, sees_hidden_cards=sees)

    def observe(self, game: Game | View, mask: Array) -> tuple[Any, Array, Array | None]:
        """Return the policy's input and mask for one game, and the action in each slot if it has slots."""
        if self.env_id is None:
            observation = as_views(game) if self.takes_views else game.observation()
            return self._transformed(observation, mask), mask, None
        observations, masks, slot_actions = env_ids.observe(self.env_id, game, mask[None])
        mask, actions = masks[0], None if slot_actions is None else slot_actions[0]
        return self._transformed(first_row(observations), mask), mask, actions

    def observe_all(self, games: Games | Views, masks: Array) -> tuple[Any, Array, Array | None]:
        """Return what `observe` does, for a batch of games."""
        if not self.transforms_take_batches:
            rows, row_masks, actions = zip(*map(self.observe, games, masks), strict=True)
            return stack(rows), np.stack(row_masks), None if actions[0] is None else np.stack(actions)
        if self.env_id is None:
            observations = as_views(games) if self.takes_views else games.observation()
            return self._transformed(observations, masks), masks, None
        observations, masks, slot_actions = env_ids.observe(self.env_id, games, masks)
        return self._transformed(observations, masks), masks, slot_actions

    def _transformed(self, observation: Any, mask: Array) -> Any:
        for transform in self.transforms:
            observation = transform(self._with_mask(observation, mask))
        return self._with_mask(observation, mask)

    def _with_mask(self, observation: Any, mask: Array) -> Any:
        """Apply the loop guard to the card graph's own copy of the mask."""
        own = observation.get("action_mask") if self.guarded and isinstance(observation, dict) else None
        if isinstance(own, np.ndarray) and own.dtype == np.bool_ and own.shape == mask.shape:
            return observation | {"action_mask": own & mask}
        return observation


def as_views(games: Game | View | Games | Views) -> View | Views:
    """Return the game, or the games, without the hidden cards."""
    if isinstance(games, Game):
        return games.view()
    return games.views() if isinstance(games, Games) else games


def default_rules(policies: Sequence[Any], env_id: str | None = None) -> Rules:
    """Return the rules of the first env id that names a variant, or else those of plain Scorpion."""
    named = (env_ids.variant_rules(_chosen_env_id(policy, env_id)) for policy in policies)
    return next(filter(None, named), SCORPION)


def resolve_policy(
    policy: Any,
    rules: Rules,
    env_id: str | None = None,
    transform: Transform | None = None,
    batched: bool = False,
) -> ResolvedPolicy:
    """Combine what a policy declares with the arguments of `evaluate`, and refuse any contradiction."""
    if transform is not None and not callable(transform):
        raise InputError(f"transform must be a function of the observation, not {brief(transform)}")
    function, declared = _unwrapped(policy), _declared(policy)
    env_id = _chosen_env_id(policy, env_id)
    env_ids.check_rules(env_id, checked_rules(rules))
    transforms = [] if transform is None else [transform]
    if isinstance(function, Agent | TextPolicy):
        if transform is not None or (batched and not declared["batched"]):
            kind = "a built-in agent" if isinstance(function, Agent) else "a TextPolicy"
            raise InputError(f"{kind} takes neither transform nor batched")
        if isinstance(function, Agent):
            function.check_rules(rules)
    elif isinstance(function, Model):
        env_id, transforms = function.choose_input(env_id, transform, rules)
    env_id = None if env_id in env_ids.TABLEAU_IDS else env_id
    if env_id is not None and (declared["takes_views"] or isinstance(function, Agent)):
        raise InputError(f"this policy is shown views, so it cannot also take the observations of {env_id}")
    if env_id not in (None, env_ids.OPEN) and any(map(is_ours, transforms)):
        raise InputError(f"that transform reads the tableau, which the observations of {env_id} do not hold")
    batched = bool(batched or declared["batched"])
    resolved = ResolvedPolicy(
        function=function,
        rules=rules,
        env_id=env_id,
        transforms=[
            functools.partial(one, rules=rules) if takes(one, "rules") else one for one in transforms
        ],
        transforms_take_batches=all(map(takes_batches, transforms)),
        guarded=isinstance(policy, Guarded),
        batched=batched,
        takes_views=bool(declared["takes_views"]),
        # A torch module's `__call__` takes any keyword, and passes it on to `forward`.
        takes_slots=takes(getattr(function, "forward", function), "slots"),
        timed=bool(declared["timed"]),
        sees_hidden_cards=bool(declared["sees_hidden_cards"]) or env_id == env_ids.OPEN,
    )
    if isinstance(function, Model) and transform is not None and is_custom(transform):
        games = Games.deal([SPARE_DEAL], rules=rules)
        function.check_scale(lambda: resolved.observe_all(games, games.action_mask()))
    return resolved


def _unwrapped(policy: Any) -> Any:
    return policy.policy if isinstance(policy, Guarded) else adapted(policy)


def _declared(policy: Any) -> dict[str, Any]:
    """Return the policy's declarations, which may be set on it or on its `avoid_repeats` wrapper."""
    declared = DECLARATIONS | declarations(_unwrapped(policy)) | declarations(policy)
    for name, value in declared.items():
        if name != "env_id" and not (np.isscalar(value) and value in (True, False)):
            raise InputError(f"a policy's attribute {name} must be True or False, not {brief(value)}")
    return declared


def _chosen_env_id(policy: Any, asked: str | None) -> str | None:
    """Return the env id that the argument or the policy gives. If both give one, their spaces must agree."""
    given = [env_ids.checked_env_id(one) for one in (asked, _declared(policy)["env_id"]) if one is not None]
    if len({env_ids.PLAIN if one in env_ids.TABLEAU_IDS else one for one in given}) > 1:
        raise InputError(f"env_id is {given[0]}, but the policy declares that it takes {given[1]}")
    return given[0] if given else None
