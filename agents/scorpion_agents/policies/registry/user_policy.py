"""Loading a user's own policy, which is named as `module:attribute`."""

import functools
import importlib
import sys
from collections.abc import Mapping
from types import ModuleType
from typing import Any

from scorpion_agents.policies.agent import AVOID_REPEATS, takes
from scorpion_agents.policies.caller import RepeatAvoider, avoid_repeats
from scorpion_agents.policies.registry.sources import short_hash, source_hashes
from scorpion_agents.policies.sb3_models import adapted
from scorpion_env import InputError

# The import spec and the source hash of each user's module, from when it was first seen.
_imported: dict[str, tuple[Any, str]] = {}


def make_importable(folder: str) -> None:
    """Let Python import the modules in a folder, which is the user's working directory."""
    if folder not in sys.path:
        sys.path.insert(0, folder)
    importlib.invalidate_caches()


def import_target(target: str) -> tuple[ModuleType, Any]:
    """Import `module:attribute`, and return the module and the attribute."""
    name, _, attribute = target.partition(":")
    try:
        module = importlib.import_module(name.removesuffix(".py"))
        return module, functools.reduce(getattr, attribute.split("."), module)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        raise InputError(f"cannot load {target}: {type(error).__name__}: {error}") from error


def find_target(target: str, folder: str) -> tuple[Any, str]:
    """Import the attribute, and return it with a version that hashes its module and the module's imports."""
    make_importable(folder)
    module, found = import_target(target)
    hashes = source_hashes(module)
    _refuse_stale(hashes)
    own, *helpers = hashes.items()
    return found, f"source-{own[1]}" + (f"-{short_hash(repr(sorted(helpers)).encode())}" if helpers else "")


def _refuse_stale(hashes: dict[str, str]) -> None:
    """Refuse a module whose loaded code is older than its file, because the hash would not describe it."""
    for name, now in hashes.items():
        if module := sys.modules.get(name):
            spec, then = _imported.get(name, (None, now))
            if spec is module.__spec__ and then != now:  # Reloading a module gives it a new spec.
                raise InputError(
                    f"{module.__file__} was edited after it was imported; reload it, or restart Python"
                )
            _imported[name] = module.__spec__, now


def unchanged_target(target: str, folder: str, version: str) -> Any:
    """Import the attribute, and raise `InputError` unless its source still has that version."""
    attribute, found = find_target(target, folder)
    if found != version:
        raise InputError(
            f"{target}, or a module that it imports, has changed since the benchmark started; "
            "every machine needs the same copy"
        )
    return attribute


def build_user_policy(target: str, folder: str, version: str, settings: Mapping[str, Any]) -> Any:
    policy, given = unchanged_target(target, folder, version), dict(settings)
    guarded = None
    if not (isinstance(policy, type) and takes(policy, AVOID_REPEATS)):
        guarded = given.pop(AVOID_REPEATS, None)
    if guarded not in (None, True, False):
        raise InputError(f"{AVOID_REPEATS} must be true or false, not {guarded!r}")
    if guarded is False and isinstance(policy, RepeatAvoider):
        raise InputError(f"{target} is already wrapped in {AVOID_REPEATS}, so that cannot be set to false")
    if isinstance(policy, type):
        try:
            policy = policy(**given)
        except Exception as error:
            raise InputError(f"cannot create {target}: {type(error).__name__}: {error}") from error
    elif given:
        raise InputError(f"{target} is not a class, so it takes no settings but {AVOID_REPEATS}")
    if not callable(policy := adapted(policy)):
        raise InputError(f"{target} is not callable as policy(observation, action_mask)")
    return avoid_repeats(policy) if guarded else policy
