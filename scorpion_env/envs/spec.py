"""The `spec` and `rules` attributes of an env. Other libraries copy the spec and store it as JSON."""

import dataclasses
import enum
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from scorpion_env.envs.pools import DealPool, StartPool
from scorpion_env.games import Games
from scorpion_env.rules import Rules


class ScorpionSpec(EnvSpec):
    """A spec that converts its arguments to JSON only on request, because a large pool is slow to write."""

    def to_json(self) -> str:
        arguments = {name: _plain(value) for name, value in self.kwargs.items()}
        return EnvSpec.to_json(dataclasses.replace(self, kwargs=arguments))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, EnvSpec) and _fields(self) == _fields(other)


def _fields(spec: EnvSpec) -> dict[str, Any]:
    return vars(spec) | {"kwargs": _plain(spec.kwargs)}


def _plain(value: Any) -> Any:
    """Convert an argument to a JSON-compatible value that the env also accepts."""
    match value:
        case Rules():
            return str(value)
        case Games():
            return [game.to_text() for game in value]
        case range():
            return {"start": value.start, "stop": value.stop, "step": value.step}
        case enum.Enum():
            return value.value
        case np.generic() | np.ndarray():
            return value.tolist()
        case Mapping():
            return {key: _plain(item) for key, item in value.items()}
        case Iterable() if not isinstance(value, str):
            return [_plain(item) for item in value]
    return value


class EnvAttributes:
    """The attributes that single and vector envs share. Gymnasium sets `spec` after creating the env."""

    _pool: DealPool | StartPool | None

    @property
    def rules(self) -> Rules:
        """The variant that is played. It is fixed when the env is made."""
        rules: Rules = vars(self)["rules"]
        return rules

    @property
    def spec(self) -> Any:
        return vars(self).get("spec")

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        if spec is not None:
            given = {
                field.name: getattr(spec, field.name) for field in dataclasses.fields(spec) if field.init
            }
            spec = ScorpionSpec(**given)
            if isinstance(self._pool, DealPool) and isinstance(spec.kwargs.get("deals"), Iterator):
                spec.kwargs = spec.kwargs | {"deals": self._pool.deals}  # The iterator is used up.
        vars(self)["spec"] = spec
