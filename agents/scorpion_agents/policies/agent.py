"""The base class of the built-in agents, and the identity under which results are recorded."""

import dataclasses
import inspect
from collections.abc import Callable
from typing import Any

from scorpion_env import Rules

UNVERSIONED = "unversioned"  # The version of a policy object, unless the caller gives it one.
AVOID_REPEATS = "avoid_repeats"  # The setting that asks for the loop guard, and that records its use.

# The attributes with which a policy declares how it is to be called, and their defaults.
DECLARATIONS: dict[str, Any] = {
    "batched": False,
    "takes_views": False,
    "timed": True,
    "sees_hidden_cards": False,
    "env_id": None,
}


@dataclasses.dataclass(frozen=True)
class Identity:
    """The agent that played some games, as the results record it.

    Attributes:
        agent: The name, as the user typed it.
        version: A built-in version, a hash of a run's weights or of a module's source, or the user's label.
        settings: The settings that affect the agent's moves.
        sees_hidden_cards: Whether the agent knew the hidden cards.
        train_seed: The training seed, if the user stated one.
        unfinished: The frames played and the frames planned, if the agent is a run that stopped early.
    """

    agent: str
    version: str
    settings: dict[str, Any] = dataclasses.field(default_factory=dict)
    sees_hidden_cards: bool = False
    train_seed: int | None = None
    unfinished: list[int] | None = None

    @property
    def label(self) -> str:
        """The name to show in tables."""
        return f"{self.agent} (sees hidden cards)" if self.sees_hidden_cards else self.agent


class Agent:
    """A built-in agent. Its search budget is a count and not a time, so its moves are reproducible."""

    batched = False
    takes_views = False
    timed = False
    sees_hidden_cards = False
    identity: Identity | None = None  # `load_agent` sets this.

    def check_rules(self, rules: Rules) -> None:
        """Raise `InputError` if this agent should not be used under `rules`."""


def declarations(policy: Any) -> dict[str, Any]:
    """Return those of the `DECLARATIONS` that the object itself sets."""
    # A wrapper that forwards attributes with `__getattr__` may be called differently from what it wraps.
    names = [name for name in DECLARATIONS if inspect.getattr_static(policy, name, None) is not None]
    return {name: getattr(policy, name) for name in names}


def takes(function: Callable[..., Any], keyword: str) -> bool:
    """Return whether the function has a parameter of that name."""
    try:
        return keyword in inspect.signature(function).parameters
    except (TypeError, ValueError):
        return False
