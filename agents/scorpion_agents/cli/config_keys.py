"""Parsing of the option `--set KEY=VALUE`."""

import tomllib
from typing import Any

from scorpion_env import InputError
from scorpion_env.errors import brief

# These are arguments of `train` itself, so a config key with the same name would collide with them.
_NOT_KEYS = ("config", "out", "seeds", "workers", "scheduler", "resume", "on_progress")


def changed_keys(settings: list[str], flags: dict[str, Any]) -> dict[str, Any]:
    """Return the config keys that were changed, either with `--set` or with an option of their own."""
    changes = {key: value for key, value in flags.items() if value is not None}
    for setting in settings:
        key, _, text = (part.strip() for part in setting.partition("="))
        if not key or not text:
            raise InputError(f"--set takes KEY=VALUE, such as reward=sparse, not {brief(setting)}")
        if key in _NOT_KEYS:
            raise InputError(f"--set changes the keys of a config, and {key} is not one")
        if key in changes:
            raise InputError(f"{key} is given twice")
        changes[key] = _value(key, text)
    return changes


def _value(key: str, text: str) -> Any:
    """Parse the text as a TOML value. Text that is not TOML, such as `sparse`, is taken as a string."""
    try:
        (value,) = tomllib.loads(f"value = {text}").values()
    except (ValueError, RecursionError):
        if text[0] in "[{'\"":
            raise InputError(f"--set {key}: {brief(text)} is not a valid TOML value") from None
        return text
    return value
