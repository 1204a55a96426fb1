"""Reads the folder of a training run."""

import hashlib
import re
from pathlib import Path
from typing import Any

from pydantic import Field

from scorpion_agents._util.folders import FolderFormat
from scorpion_agents._util.settings import Settings, validated
from scorpion_agents.policies.runs.config import AnyConfig, FunctionConfig, checked_config
from scorpion_agents.policies.weights import Weights, features_version, is_users_module, load_weights
from scorpion_env._util.files import read_text
from scorpion_env.errors import InputError

RUN_FOLDER = FolderFormat("run.json", 3, "a training run")
MANIFEST = RUN_FOLDER.manifest
BEST = "best.safetensors"
LATEST = "latest.safetensors"
POLICY = "policy.safetensors"  # This is the torch module that a user's function returned.
POOL = "deals.txt"
HISTORY = "validation.csv"
TENSORBOARD = "tensorboard"
FILES = "files"  # This folder belongs to a user's function.

History = list[dict[str, Any]]  # These are the rows of a run's validation.csv.


class Outcome(Settings, extra="ignore"):
    """What `run.json` records about a run's code, and about the progress of a run that has no checkpoint.

    Attributes:
        history: One row for each validation so far.
        frames: The number of frames that the run played, or None until it is finished.
        source: The name of the user's function or network with a hash of its code, if that is known.
        policy: The agent's name that the function returned, if it returned a name.
    """

    history: History = Field(default=[])
    frames: int | None = None
    source: str | None = None
    policy: str | None = None


def read_run_manifest(folder: Path) -> dict[str, Any]:
    """Return the contents of the run's `run.json`."""
    if not RUN_FOLDER.exists(folder) and any(folder.glob(f"seed-*/{MANIFEST}")):
        raise InputError(f"{folder} is not a training run; name the runs in it as {folder}/seed-*")
    manifest = RUN_FOLDER.read(folder)
    if not isinstance(manifest.get("config"), dict):
        raise InputError(f"{folder / MANIFEST} has no config")
    return manifest


def read_config(folder: Path) -> AnyConfig:
    """Return the run's config. Keys that are missing from format 1 default to that format's behaviour."""
    return checked_config(read_run_manifest(folder)["config"], str(folder / MANIFEST))


def read_outcome(folder: Path) -> Outcome:
    """Return the outcome that the manifest records."""
    return validated(Outcome, read_run_manifest(folder), str(folder / MANIFEST))


def read_history(folder: Path) -> History:
    """Return the run's validations. They are not read from `validation.csv`, which users may edit."""
    if (folder / LATEST).exists():
        return list(load_weights(folder / LATEST).notes.get("history", []))
    return read_outcome(folder).history


def check_source(folder: Path, stored: str | None, source: str | None) -> None:
    """Raise `InputError` if the hashes show that a user's code has changed since it trained a run."""
    if stored and source and stored != source:
        raise InputError(
            f"{folder} was trained by {stored}, but the learner is now {source}. A learner whose code has "
            "changed needs another folder or name"
        )


def recipe_hash(folder: Path, *, latest: bool = False) -> str:
    """Return a hash that is equal for runs that differ only in their seed or their device."""
    manifest = read_run_manifest(folder)
    recipe = read_config(folder).model_dump_json(exclude={"seed", "device"}, exclude_defaults=True)
    recipe += str(manifest.get("deals_sha256") or "")
    recipe += LATEST if latest else ""
    recipe += str(manifest.get("earlier_budgets") or "")
    recipe += manifest.get("init", {}).get("weights", "")  # One path may hold different weights over time.
    if "function" in manifest["config"] or is_users_module(manifest["config"].get("network", "")):
        # Without a hash of the user's code, only the seeds of one folder are known to be alike.
        recipe += manifest.get("source") or re.sub(r"seed-[0-9]+$", "", str(folder.resolve()))
    return hashlib.sha256(recipe.encode()).hexdigest()[:12]


def provenance(folder: Path, *, latest: bool = False) -> dict[str, Any]:
    """Return the facts that results record about a run, which let a report pool its seeds."""
    config = read_config(folder)
    features = None
    if not isinstance(config, FunctionConfig) and config.network != "mlp":
        features = features_version(config.network)
    return {
        "features_version": features,
        "training_config": recipe_hash(folder, latest=latest),
        "training_seed": config.seed,
    }


def trained_frames(folder: Path) -> int:
    """Return the number of frames that the run had played at its last checkpoint.

    If the checkpoint was deleted, the count comes from the last validation, or else from the best weights.
    """
    if (frames := read_outcome(folder).frames) is not None:
        return frames
    if (folder / LATEST).exists():
        return int(load_weights(folder / LATEST).notes["steps"])
    if (history := folder / HISTORY).exists():
        first_column = re.findall(r"^[0-9]+", read_text(history, 64 * 1024**2), re.MULTILINE)
        return max(map(int, first_column), default=0)
    return int(load_weights(folder / BEST).notes.get("steps", 0))


def unfinished_frames(folder: Path) -> list[int] | None:
    """Return the numbers of frames played and planned, or `None` if the run is finished."""
    config, played = read_config(folder), trained_frames(folder)
    if isinstance(config, FunctionConfig):  # A function may return before its budget is spent.
        return [played, config.steps] if read_outcome(folder).frames is None else None
    return [played, config.steps] if played < config.steps else None


def run_weights(folder: Path, *, latest: bool) -> Weights:
    """Return the run's latest weights, or those with the best validation score."""
    if isinstance(config := read_config(folder), FunctionConfig):
        raise InputError(f"{folder} is a run of the function {config.function}, so it has no checkpoints")
    path = folder / (LATEST if latest else BEST)
    if not path.exists():
        raise InputError(f"{folder} has no weights yet; run its train command again")
    return load_weights(path)
