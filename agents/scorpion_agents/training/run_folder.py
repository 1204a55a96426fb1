"""Starting and resuming the folder of a training run."""

import hashlib
from pathlib import Path
from typing import Any

import tomli_w

from scorpion_agents._util.extras import package_versions
from scorpion_agents._util.folders import refuse_other_settings
from scorpion_agents.policies.runs.config import RunConfig
from scorpion_agents.policies.runs.folder import (
    HISTORY,
    LATEST,
    POOL,
    RUN_FOLDER,
    read_config,
    read_run_manifest,
)
from scorpion_agents.policies.weights import APPRENTICE_FEATURES, TRAINED_FEATURES, Weights, load_weights
from scorpion_env._util.files import write_atomic
from scorpion_env.errors import InputError
from scorpion_env.kernels import Array


def _as_stored(config: RunConfig, pool: Array | None) -> tuple[RunConfig, str | None, str | None]:
    """The config, the text of the pool's file, and its hash."""
    listed = None if pool is None else "".join(f"{deal}\n" for deal in pool.tolist())
    if listed and isinstance(config.deals, str):  # the copy here stands for the file, wherever that goes
        config = config.model_copy(update={"deals": POOL})
    return config, listed, listed and hashlib.sha256(listed.encode()).hexdigest()


def check_run(folder: Path, config: RunConfig, pool: Array | None) -> Weights | None:
    """Any checkpoint to resume from. Only `device` may change, and `steps` to more than are done."""
    latest = load_weights(folder / LATEST) if (folder / LATEST).exists() else None
    if (folder / HISTORY).exists() if latest is None else "history" not in latest.notes:
        raise InputError(f"{folder} cannot be resumed without its own {LATEST}; choose another folder")
    if not RUN_FOLDER.exists(folder):
        return latest
    stored, (config, _, digest) = read_config(folder), _as_stored(config, pool)
    refuse_other_settings(folder, stored.model_dump(), config.model_dump(exclude={"steps", "device"}))
    if read_run_manifest(folder).get("deals_sha256") != digest:
        raise InputError(f"{folder} was trained on other deals, listed in its {POOL}; choose another folder")
    if latest and stored.steps != config.steps <= latest.notes["steps"]:
        raise InputError(
            f"{folder} has trained for {latest.notes['steps']:,} frames with steps = {stored.steps:,}, so it "
            f"cannot become a run of {config.steps:,}; choose another folder"
        )
    return latest


def start_run(folder: Path, config: RunConfig, pool: Array | None) -> Weights | None:
    """Record the config, and return any checkpoint to resume from."""
    latest = check_run(folder, config, pool)
    if latest:  # a crash may have come between the two files
        write_history(folder, latest.notes["history"])
    if latest is None or latest.notes["steps"] < config.steps:
        config, listed, digest = _as_stored(config, pool)
        manifest = {
            "config": config.model_dump(),
            "earlier_budgets": _earlier_budgets(folder, config, latest.notes["steps"]) if latest else [],
            "deals_sha256": digest,
            "features_version": APPRENTICE_FEATURES if config.network == "apprentice" else TRAINED_FEATURES,
            "packages": package_versions("torch", "stable-baselines3", "sb3-contrib"),
        }
        RUN_FOLDER.write(folder, manifest)
        write_atomic(folder / "config.toml", tomli_w.dumps(config.model_dump()))
        if listed:
            write_atomic(folder / POOL, listed)
    return latest


def _earlier_budgets(folder: Path, config: RunConfig, done: int) -> list[dict[str, int]]:
    """The learning rate falls over `steps`, so a run whose `steps` changed is unlike one that began so."""
    before = read_config(folder).steps
    changed = [{"steps": before, "until": done}] if before != config.steps else []
    return [*read_run_manifest(folder).get("earlier_budgets", []), *changed]


def write_history(folder: Path, history: list[dict[str, Any]]) -> None:
    rows = [history[0] if history else ["steps"], *(row.values() for row in history)]
    write_atomic(folder / HISTORY, "".join(",".join(map(str, row)) + "\n" for row in rows))
