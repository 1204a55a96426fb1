"""A user's own policy, named as `module:attribute`."""

import functools
import importlib
import sys
from collections.abc import Mapping
from typing import Any

from scorpion_agents.policies.agent import takes
from scorpion_agents.policies.caller import avoid_repeats
from scorpion_agents.policies.registry.sources import short_hash, source_hashes
from scorpion_agents.policies.sb3_models import is_sb3
from scorpion_env import InputError

AVOID_REPEATS = "avoid_repeats"  # the setting that asks for the loop guard, and records its use

_imported: dict[str, tuple[Any, str]] = {}


def find_target(target: str, folder: str) -> tuple[Any, str]:
    """The attribute, and its version: a hash of its module, then one of the modules that it imports."""
    if folder not in sys.path:
        sys.path.insert(0, folder)
    importlib.invalidate_caches()
    name, _, attribute = target.partition(":")
    try:
        module = importlib.import_module(name.removesuffix(".py"))
        found = functools.reduce(getattr, attribute.split("."), module)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        raise InputError(f"cannot load {target}: {type(error).__name__}: {error}") from error
    hashes = source_hashes(module)
    _refuse_stale(hashes)
    own, *helpers = hashes.items()
    return found, f"source-{own[1]}" + (f"-{short_hash(repr(sorted(helpers)).encode())}" if helpers else "")


def _refuse_stale(hashes: dict[str, str]) -> None:
    for name, now in hashes.items():
        if module := sys.modules.get(name):
            spec, then = _imported.get(name, (None, now))
            if spec is module.__spec__ and then != now:  # `importlib.reload` gives the module a new spec
                raise InputError(
                    f"{module.__file__} was edited after it was imported; reload it, or restart Python"
                )
            _imported[name] = module.__spec__, now


def build_user_policy(target: str, folder: str, version: str, settings: Mapping[str, Any]) -> Any:
    policy, found = find_target(target, folder)
    if found != version:
        raise InputError(
            f"{target}, or a module that it imports, is not as it was when the run started; "
            "every machine needs the same copy"
        )
    given = dict(settings)
    guarded = not (isinstance(policy, type) and takes(policy, AVOID_REPEATS)) and given.pop(
        AVOID_REPEATS, False
    )
    if isinstance(policy, type):
        try:
            policy = policy(**given)
        except Exception as error:
            raise InputError(f"cannot create {target}: {type(error).__name__}: {error}") from error
    elif given:
        raise InputError(f"{target} is not a class, so it takes no settings but {AVOID_REPEATS}")
    if not (callable(policy) or is_sb3(policy)):
        raise InputError(f"{target} is not callable as policy(observation, action_mask)")
    return avoid_repeats(policy) if guarded else policy
