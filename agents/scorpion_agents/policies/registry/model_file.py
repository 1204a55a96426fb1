"""The agent `model.zip`. Finding it only reads and hashes its files, and building it unpickles them."""

import functools
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from scorpion_agents._util.extras import require
from scorpion_agents._util.settings import Settings, validated
from scorpion_agents.policies.caller import avoid_repeats
from scorpion_agents.policies.registry.sources import short_hash
from scorpion_agents.policies.registry.user_policy import make_importable
from scorpion_env import InputError


class _ModelSettings(Settings):
    norm_obs: bool | None = None
    vec_normalize: str | None = None
    avoid_repeats: bool = False


def find_model(name: str, settings: dict[str, Any]) -> tuple[str, Callable[[], Any]]:
    """Return a version that hashes the model's files, and a picklable function that loads the model."""
    chosen, content = validated(_ModelSettings, settings, name), _read(name)
    if not zipfile.is_zipfile(name):
        raise InputError(f"{name} is not a saved Stable-Baselines3 model, because it is not a zip file")
    if chosen.norm_obs is not None and (chosen.norm_obs or chosen.vec_normalize is not None):
        raise InputError(f"{name} takes either norm_obs=false or vec_normalize=FILE")
    require("train", "playing a Stable-Baselines3 model")
    statistics = None if chosen.vec_normalize is None else _read(chosen.vec_normalize)
    # The function holds the files' contents, so that a worker on another machine needs no copy of them.
    build = functools.partial(_build, name, content, statistics, chosen, str(Path.cwd()))
    return f"model-{short_hash(content + (statistics or b''))}", build


def _read(name: str) -> bytes:
    if not Path(name).is_file():
        raise InputError(f"there is no file {name}")
    return Path(name).read_bytes()


def _build(name: str, content: bytes, statistics: bytes | None, chosen: _ModelSettings, folder: str) -> Any:
    from scorpion_agents.policies.registry.saved_model import load_model

    make_importable(folder)  # The model may name the user's own classes.
    model = load_model(name, content, statistics, chosen.norm_obs)
    return avoid_repeats(model) if chosen.avoid_repeats else model
