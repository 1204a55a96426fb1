"""Finds what a run trains, which is a config or a user's function, and applies changes to its settings."""

import inspect
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from scorpion_agents._util.settings import find_config, merged, read_toml, validated
from scorpion_agents.policies.registry.user_policy import find_target, import_target, make_importable
from scorpion_agents.policies.runs.config import (
    AnyConfig,
    ApprenticeConfig,
    FunctionConfig,
    TrainConfig,
    checked_config,
    is_function,
)
from scorpion_agents.policies.weights import is_module, is_users_module
from scorpion_env._util.files import checked_path
from scorpion_env.errors import InputError, unknown

LearnerArgument = str | os.PathLike[str] | Callable[..., Any]

_CONFIG_KEYS = TrainConfig.model_fields | ApprenticeConfig.model_fields
_FUNCTION_KEYS = [key for key in FunctionConfig.model_fields if key != "function"]


class Learner(NamedTuple):
    """A training config or a function `learn(task, **settings)`.

    Attributes:
        name: The config's name or path, or the function as `module:function`.
        values: The config keys that the learner itself sets.
        learn: The function, or None for a config that one of our trainers runs.
        target: The function as `module:function`, if it was imported by that name.
    """

    name: str
    values: dict[str, Any]
    learn: Callable[..., Any] | None = None
    target: str | None = None

    def configured(self, changes: Mapping[str, Any]) -> AnyConfig:
        """Return the config with the changes applied. A value of `None` keeps a config key as it is."""
        known = _FUNCTION_KEYS if self.learn else _CONFIG_KEYS
        given = {key: value for key, value in changes.items() if value is not None or key not in known}
        if self.learn is not None:
            return self._function_config(self.learn, merged({}, given))
        if "function" in given:
            raise InputError(f"{self.name}: {unknown('setting', 'function', known)}")
        values = dict(self.values)
        if is_module(str(given.get("network"))):  # The layers describe the network that is being replaced.
            values.pop("layers", None)
        return checked_config(merged(values, given), self.name)

    def source(self, config: AnyConfig) -> str | None:
        """Return the name of the user's function or network with a hash of its code, if that is known."""
        target = self.target or getattr(config, "network", "")
        if not (self.target or is_users_module(target)):
            return None
        _, version = find_target(target, str(Path.cwd()))
        has_file = hasattr(import_target(target)[0], "__file__")  # A notebook's code cannot be hashed.
        return f"{target.replace('.py:', ':')} ({version})" if has_file else None

    def applicable(self, shared: Mapping[str, Any]) -> dict[str, Any]:
        """Return a protocol's shared keys without those that only our own trainers take."""
        if self.learn is None:
            return dict(shared)
        unused = _CONFIG_KEYS.keys() - _FUNCTION_KEYS - set(_keywords(self.learn))
        return {key: value for key, value in merged({}, shared).items() if key not in unused}

    def _function_config(self, learn: Callable[..., Any], changes: dict[str, Any]) -> AnyConfig:
        """Return the config in which every change that is not a key of the run is a function argument."""
        own = {key: changes.pop(key) for key in _FUNCTION_KEYS if key in changes}
        values = merged(self.values, own, {"function_args": changes} if changes else {})
        config = validated(FunctionConfig, values, self.name)
        signature, keywords = inspect.signature(learn), _keywords(learn)
        takes_any = any(one.kind is one.VAR_KEYWORD for one in signature.parameters.values())
        for key in config.function_args:
            if key not in keywords and not takes_any:
                raise InputError(
                    f"{self.name}: {key} cannot be set for a function that does not declare it "
                    f"({unknown('setting', key, [*keywords, *_FUNCTION_KEYS])})"
                )
        try:
            signature.bind("the task", **arguments_of(learn, config))
        except TypeError as error:
            raise InputError(f"{self.name} cannot be called as learn(task, **settings): {error}") from None
        return config


def _keywords(learn: Callable[..., Any]) -> list[str]:
    """Return the names of the function's keyword parameters, which follow the task."""
    parameters = list(inspect.signature(learn).parameters.values())[1:]
    return [one.name for one in parameters if one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY)]


def arguments_of(learn: Callable[..., Any], config: FunctionConfig) -> dict[str, Any]:
    """Return the function's keyword arguments. If `seed` kept its default, all seeds could train alike."""
    return ({"seed": config.seed} if "seed" in _keywords(learn) else {}) | config.function_args


def learner_name(learner: LearnerArgument) -> str:
    """Return the text under which a config, a `module:function` or a function object is recorded."""
    if callable(learner):
        return f"{learner.__module__}:{getattr(learner, '__qualname__', type(learner).__name__)}"
    return learner if isinstance(learner, str) else str(checked_path(learner))


def find_learner(learner: LearnerArgument) -> Learner:
    """Read a config, or import a function. A config may itself name a function, with the key `function`."""
    name = learner_name(learner)
    if callable(learner):
        return Learner(name, {"function": name}, learner)
    values = {"function": name} if is_function(name) else read_toml(find_config(name))
    if "function" not in values:
        return Learner(name, values)
    target = str(values["function"])
    if not is_function(target):
        raise InputError(f"{name}: function must be written as module:function, not {target!r}")
    make_importable(str(Path.cwd()))
    _, learn = import_target(target)
    if not callable(learn):
        raise InputError(f"{target} is not callable as learn(task)")
    if isinstance(learn, type) and hasattr(learn, "forward"):
        raise InputError(f"{target} is a network, not a function; train ppo with network={target} instead")
    return Learner(name, values, learn, target)
