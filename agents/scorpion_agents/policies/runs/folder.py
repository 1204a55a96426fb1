"""Reads the folder of a training run."""

import hashlib
import re
from pathlib import Path
from typing import Any

from scorpion_agents._util.folders import FolderFormat
from scorpion_agents.policies.runs.config import RunConfig, checked_config
from scorpion_agents.policies.weights import FEATURES_VERSIONS, Weights, load_weights
from scorpion_env._util.files import read_text
from scorpion_env.errors import InputError

RUN_FOLDER = FolderFormat("run.json", 2, "a training run")
MANIFEST = RUN_FOLDER.manifest
BEST = "best.safetensors"
LATEST = "latest.safetensors"
POOL = "deals.txt"
HISTORY = "validation.csv"


def read_run_manifest(folder: Path) -> dict[str, Any]:
    """Return the contents of the run's `run.json`."""
    if not RUN_FOLDER.exists(folder) and any(folder.glob(f"seed-*/{MANIFEST}")):
        raise InputError(f"{folder} is not a training run; name the runs in it as {folder}/seed-*")
    manifest = RUN_FOLDER.read(folder)
    if not isinstance(manifest.get("config"), dict):
        raise InputError(f"{folder / MANIFEST} has no config")
    return manifest


def read_config(folder: Path) -> RunConfig:
    """Return the run's config. Keys that are missing from format 1 default to that format's behaviour."""
    return checked_config(read_run_manifest(folder)["config"], str(folder / MANIFEST))


def recipe_hash(folder: Path, *, latest: bool = False) -> str:
    """Return a hash that is equal for runs that differ only in their seed or their device."""
    manifest = read_run_manifest(folder)
    recipe = read_config(folder).model_dump_json(exclude={"seed", "device"}, exclude_defaults=True)
    recipe += str(manifest.get("deals_sha256") or "")
    recipe += LATEST if latest else ""
    recipe += str(manifest.get("earlier_budgets") or "")
    return hashlib.sha256(recipe.encode()).hexdigest()[:12]


def provenance(folder: Path, weights: Weights, *, latest: bool) -> dict[str, Any]:
    """Return the facts that results record about a run, which let a report pool its seeds."""
    config = read_config(folder)
    return {
        "features_version": FEATURES_VERSIONS[weights.network] if config.network != "mlp" else None,
        "training_config": recipe_hash(folder, latest=latest),
        "training_seed": config.seed,
    }


def trained_frames(folder: Path) -> int:
    """Return the number of frames that the run had played at its last checkpoint.

    If the checkpoint was deleted, the count comes from the last validation, or else from the best weights.
    """
    if (folder / LATEST).exists():
        return int(load_weights(folder / LATEST).notes["steps"])
    if (history := folder / HISTORY).exists():
        first_column = re.findall(r"^[0-9]+", read_text(history, 64 * 1024**2), re.MULTILINE)
        return max(map(int, first_column), default=0)
    return int(load_weights(folder / BEST).notes.get("steps", 0))


def unfinished_frames(folder: Path) -> list[int] | None:
    """Return the numbers of frames played and planned, or `None` if the run is finished."""
    played, planned = trained_frames(folder), read_config(folder).steps
    return [played, planned] if played < planned else None


def run_weights(folder: Path, *, latest: bool) -> Weights:
    """Return the run's latest weights, or those with the best validation score."""
    read_config(folder)  # This raises a clear error if the folder is not a run.
    path = folder / (LATEST if latest else BEST)
    if not path.exists():
        raise InputError(f"{folder} has no weights yet; run its train command again")
    return load_weights(path)
