"""Opening pickles and saved Stable-Baselines3 models that name a class by a module that it has left."""

import functools
import importlib
import sys
import types
from typing import Any

_MOVED = {
    "benchmark.statistics.Comparison": "benchmark.statistics.comparisons",
    "benchmark.tally.Tally": "benchmark.statistics.tally",
    "learning.protocols.Curves": "training.protocols",
    "networks.graph.CardGraphNetwork": "policies.graph.network",
    "networks.graph.CardGraphPolicy": "policies.graph.network",
    "players.agent.Identity": "policies.agent",
}


def moved_class(module: str, name: str) -> Any:
    """Return the class that was once in `module`. This serves as that module's `__getattr__`."""
    home = _MOVED.get(f"{module.removeprefix('scorpion_agents.')}.{name}")
    if home is None:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"scorpion_agents.{home}"), name)


def register_old_modules() -> None:
    """Register an empty stand-in for each old module, so that nothing loads until a pickle asks for it."""
    gone = [
        "benchmark.tally",
        "learning",
        "learning.protocols",
        "networks",
        "networks.graph",
        "players",
        "players.agent",
    ]
    for name in (f"scorpion_agents.{name}" for name in gone):
        sys.modules[name] = module = types.ModuleType(name)
        vars(module)["__getattr__"] = functools.partial(moved_class, name)
