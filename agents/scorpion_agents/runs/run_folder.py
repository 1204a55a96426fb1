"""The files of a training run."""

import hashlib
import json
from pathlib import Path
from typing import Any

import tomli_w

from scorpion_agents.extras import package_versions
from scorpion_agents.folders import refuse_other_settings
from scorpion_agents.runs.config import TrainConfig
from scorpion_agents.runs.weights import TRAINED_FEATURES, Weights, load_weights
from scorpion_agents.settings import validated
from scorpion_env.errors import InputError
from scorpion_env.files import parse_stored, read_text, write_atomic

FORMAT_VERSION = 1
MANIFEST = "run.json"
BEST = "best.safetensors"
LATEST = "latest.safetensors"


def read_config(folder: Path) -> TrainConfig:
    path = folder / MANIFEST
    if not path.exists():
        raise InputError(f"{folder} is not a training run: it has no {MANIFEST}")
    config = parse_stored(read_text(path, 1024**2), str(path), FORMAT_VERSION).get("config")
    if not isinstance(config, dict):
        raise InputError(f"{path} has no config")
    return validated(TrainConfig, config, str(path))


def open_run(folder: Path, config: TrainConfig) -> Weights | None:
    """Record the config, and return the checkpoint to resume from, if any. Only `steps` may change."""
    latest = load_weights(folder / LATEST) if (folder / LATEST).exists() else None
    if (folder / "validation.csv").exists() if latest is None else "history" not in latest.notes:
        raise InputError(f"{folder} cannot be resumed without its own {LATEST}; choose another folder")
    if (folder / MANIFEST).exists():
        refuse_other_settings(folder, read_config(folder).model_dump(), config.model_dump(exclude={"steps"}))
    if latest is None or latest.notes["steps"] < config.steps:
        manifest = {
            "format_version": FORMAT_VERSION,
            "config": config.model_dump(),
            "features_version": TRAINED_FEATURES,
            "packages": package_versions("torch", "stable-baselines3", "sb3-contrib"),
        }
        write_atomic(folder / MANIFEST, json.dumps(manifest, indent=1) + "\n")
        write_atomic(folder / "config.toml", tomli_w.dumps(config.model_dump()))
    return latest


def write_history(folder: Path, history: list[dict[str, Any]]) -> None:
    lines = [",".join(history[0]), *(",".join(map(str, row.values())) for row in history)]
    write_atomic(folder / "validation.csv", "\n".join(lines) + "\n")


def provenance(folder: Path, weights: Weights) -> dict[str, Any]:
    """What lets a report group the runs that differ only in their seed."""
    config = read_config(folder)
    recipe = config.model_dump_json(exclude={"seed"}, exclude_defaults=True)
    return {
        "features_version": weights.features_version if config.network == "moves" else None,
        "training_config": hashlib.sha256(recipe.encode()).hexdigest()[:12],
        "training_seed": config.seed,
    }


def best_weights(folder: Path) -> Weights:
    read_config(folder)
    if not (folder / BEST).exists():
        raise InputError(f"{folder} has no weights yet; run its train command again")
    return load_weights(folder / BEST)
