"""The built-in agents by version. A released version always plays the same moves with its defaults."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from scorpion_agents._util.settings import Settings
from scorpion_agents.policies.deal_last import DealLastPlayer
from scorpion_agents.policies.heuristic import HeuristicPlayer
from scorpion_agents.policies.networks import network_player
from scorpion_agents.policies.optimal import OptimalPlayer
from scorpion_agents.policies.oracle import Oracle
from scorpion_agents.policies.random_player import RandomPlayer
from scorpion_agents.policies.search.champion_v3 import ChampionV3, ChampionV3Settings
from scorpion_agents.policies.search.pimc import PimcPlayer, PimcSettings
from scorpion_agents.policies.search.pomcp import PomcpPlayer, PomcpSettings
from scorpion_agents.policies.search.rollout import RolloutPlayer, RolloutSettings
from scorpion_agents.policies.weights import Weights, load_weights

WEIGHTS = Path(__file__).with_name("weights")


class NetworkSettings(Settings):
    any_rules: bool = False


class BuiltIn(NamedTuple):
    """One version of a built-in agent.

    Attributes:
        settings: The model that validates its settings.
        build: A function that builds the agent from its settings.
        sees_hidden_cards: Whether the agent knows the hidden cards.
        with_weights: For a search, a function that builds it with the weights of a user's network.
    """

    settings: type[Settings]
    build: Callable[[Any], Any]
    sees_hidden_cards: bool = False
    with_weights: Callable[[Weights, Any], Any] | None = None


@functools.cache
def shipped_weights(name: str) -> Weights:
    return load_weights(WEIGHTS / f"{name}.safetensors")


def _shipped(name: str, settings: NetworkSettings) -> Any:
    return network_player(shipped_weights(name), any_rules=settings.any_rules)


VERSIONS = {
    "random-v1": BuiltIn(Settings, lambda _: RandomPlayer()),
    "deal-last-v1": BuiltIn(Settings, lambda _: DealLastPlayer()),
    "heuristic-v1": BuiltIn(Settings, lambda _: HeuristicPlayer()),
    "rollout-v1": BuiltIn(RolloutSettings, RolloutPlayer),
    "pomcp-v1": BuiltIn(PomcpSettings, PomcpPlayer),
    "ppo-v1": BuiltIn(NetworkSettings, lambda settings: _shipped("ppo-v1", settings)),
    "ppo-mlp-v1": BuiltIn(NetworkSettings, lambda settings: _shipped("ppo-mlp-v1", settings)),
    "ppo-graph-v1": BuiltIn(NetworkSettings, lambda settings: _shipped("ppo-graph-v1", settings)),
    "ppo-tableau-v1": BuiltIn(NetworkSettings, lambda settings: _shipped("ppo-tableau-v1", settings)),
    "apprentice-v1": BuiltIn(NetworkSettings, lambda settings: _shipped("apprentice-v1", settings)),
    "planner-v1": BuiltIn(PimcSettings, PimcPlayer),
    "champion-v3": BuiltIn(
        ChampionV3Settings,
        lambda settings: ChampionV3(shipped_weights("apprentice-v1"), settings, may_drop=True),
        with_weights=ChampionV3,
    ),
    "optimal-v1": BuiltIn(Settings, lambda _: OptimalPlayer()),
    "oracle-v1": BuiltIn(Settings, lambda _: Oracle(), sees_hidden_cards=True),
}
# Versions that can no longer be played, but whose stored results still open. None saw hidden cards.
RETIRED = ("champion-v1", "champion-v2")
NEWEST = {version.rpartition("-v")[0]: version for version in VERSIONS}  # A later entry wins.


def builtin_agents() -> dict[str, str]:
    """List the built-in agents.

    Returns:
        A dict from each agent's bare name to the version that the name stands for.
    """
    return dict(NEWEST)
