"""The built-in agents by version. A released version, with its defaults, plays the same for ever."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field

from scorpion_agents.players.heuristic import HeuristicPlayer
from scorpion_agents.players.network import network_player
from scorpion_agents.players.oracle import Oracle
from scorpion_agents.players.random_player import RandomPlayer
from scorpion_agents.runs.weights import Weights, load_weights
from scorpion_agents.search.champion_v1 import ChampionV1
from scorpion_agents.search.champion_v2 import ChampionV2
from scorpion_agents.search.planner import Planner
from scorpion_agents.search.pomcp import Pomcp
from scorpion_agents.search.rollout import RolloutPlayer
from scorpion_agents.search.worlds import Belief
from scorpion_agents.settings import Settings

WEIGHTS = Path(__file__).with_name("weights")
_TIE_BREAK = 1e-9  # too little trust in the guide to outweigh one vote


class NetworkSettings(Settings):
    any_rules: bool = False


class PlannerSettings(Settings):
    samples: int = Field(default=1200, ge=1, le=100_000)
    positions: int = Field(default=500, ge=1, le=1_000_000)
    trust: float = Field(default=0.0015, ge=0, le=1000)


class RolloutSettings(Settings):
    samples: int = Field(default=24, ge=1, le=100_000)


class PomcpSettings(Settings):
    simulations: int = Field(default=200, ge=1, le=1_000_000)
    exploration: float = Field(default=0.3, ge=0, le=1000)


class ChampionSettings(NetworkSettings):
    samples: int = Field(default=400, ge=1, le=100_000)
    positions: int = Field(default=500, ge=1, le=1_000_000)
    lines: int = Field(default=150, ge=1, le=10_000)
    playouts: bool = True
    trust: float = Field(default=0.002, ge=0, le=1000)


class ChampionV2Settings(ChampionSettings):
    trust: float = Field(default=0.001, ge=0, le=1000)
    lines: int = Field(default=120, ge=1, le=10_000)
    samples: int = Field(default=1600, ge=1, le=100_000)
    scouts: float = Field(default=0.05, gt=0, le=1)
    reveals: int = Field(default=2, ge=1, le=25)
    values: bool = True


class BuiltIn(NamedTuple):
    settings: type[Settings]
    build: Callable[[Any], Any]
    sees_hidden_cards: bool = False
    around: Callable[..., Any] | None = None  # builds the same search around other weights


@functools.cache
def _weights(name: str) -> Weights:
    return load_weights(WEIGHTS / f"{name}.safetensors")


def _shipped(name: str, settings: NetworkSettings) -> Any:
    return network_player(_weights(name), any_rules=settings.any_rules)


def _planner(settings: PlannerSettings) -> Planner:
    belief = Belief(settings.samples, settings.positions)
    return Planner(HeuristicPlayer(), max(settings.trust, _TIE_BREAK), belief)


def _search(settings: type[Settings], around: Callable[..., Any], network: str) -> BuiltIn:
    return BuiltIn(settings, lambda chosen: around(_weights(network), **dict(chosen)), around=around)


VERSIONS = {
    "random-v1": BuiltIn(Settings, lambda _: RandomPlayer()),
    "heuristic-v1": BuiltIn(Settings, lambda _: HeuristicPlayer()),
    "rollout-v1": BuiltIn(RolloutSettings, lambda settings: RolloutPlayer(settings.samples)),
    "pomcp-v1": BuiltIn(PomcpSettings, lambda settings: Pomcp(**dict(settings))),
    "ppo-v1": BuiltIn(NetworkSettings, lambda settings: _shipped("ppo-v1", settings)),
    "ppo-mlp-v1": BuiltIn(NetworkSettings, lambda settings: _shipped("ppo-mlp-v1", settings)),
    "ppo-graph-v1": BuiltIn(NetworkSettings, lambda settings: _shipped("ppo-graph-v1", settings)),
    "apprentice-v1": BuiltIn(NetworkSettings, lambda settings: _shipped("apprentice-v1", settings)),
    "planner-v1": BuiltIn(PlannerSettings, _planner),
    "champion-v1": _search(ChampionSettings, ChampionV1, "ppo-v1"),
    "champion-v2": _search(ChampionV2Settings, ChampionV2, "apprentice-v1"),
    "oracle-v1": BuiltIn(Settings, lambda _: Oracle(), sees_hidden_cards=True),
}
NEWEST = {version.rpartition("-v")[0]: version for version in VERSIONS}  # later entries win


def builtin_agents() -> dict[str, str]:
    """Each built-in agent's name, and the version that it stands for."""
    return dict(NEWEST)
