"""Creates the folder of a training run, or checks that an existing one can be resumed."""

import hashlib
from pathlib import Path
from typing import Any

import tomli_w

from scorpion_agents._util.extras import package_versions
from scorpion_agents._util.folders import refuse_other_settings
from scorpion_agents.policies.runs.config import RunConfig
from scorpion_agents.policies.runs.folder import HISTORY, LATEST, POOL, RUN_FOLDER, read_config
from scorpion_agents.policies.weights import FEATURES_VERSIONS, Weights, load_weights
from scorpion_env._util.files import write_atomic
from scorpion_env.errors import InputError
from scorpion_env.kernels import Array

History = list[dict[str, Any]]  # These are the rows of a run's validation.csv.


def _as_stored(config: RunConfig, pool: Array | None) -> tuple[RunConfig, str | None, str | None]:
    """Return the config as the folder stores it, the text of the pool's file, and that text's hash."""
    listed = None if pool is None else "".join(f"{deal}\n" for deal in pool.tolist())
    # The folder refers to its own copy of the deals, since the original file may move.
    if listed and isinstance(config.deals, str):
        config = config.model_copy(update={"deals": POOL})
    return config, listed, listed and hashlib.sha256(listed.encode()).hexdigest()


def check_run(folder: Path, config: RunConfig, pool: Array | None) -> Weights | None:
    """Check that the folder can hold this run, and return its latest checkpoint, if it has one.

    A resumed run may change `device`, and may set `steps` to more frames than it has played. Any other change
    raises `InputError`.
    """
    latest = load_weights(folder / LATEST) if (folder / LATEST).exists() else None
    can_resume = "history" in latest.notes if latest else not (folder / HISTORY).exists()
    if not can_resume:
        raise InputError(f"{folder} cannot be resumed without its own {LATEST}; choose another folder")
    if not RUN_FOLDER.exists(folder):
        return latest
    stored, (config, _, digest) = read_config(folder), _as_stored(config, pool)
    refuse_other_settings(folder, stored.model_dump(), config.model_dump(exclude={"steps", "device"}))
    if RUN_FOLDER.read(folder).get("deals_sha256") != digest:
        raise InputError(f"{folder} was trained on other deals, listed in its {POOL}; choose another folder")
    if latest and config.steps != stored.steps and config.steps <= latest.notes["steps"]:
        raise InputError(
            f"{folder} has trained for {latest.notes['steps']:,} frames with steps = {stored.steps:,}, so it "
            f"cannot become a run of {config.steps:,}; choose another folder"
        )
    return latest


def start_run(folder: Path, config: RunConfig, pool: Array | None) -> Weights | None:
    """Write the run's config and manifest, and return its latest checkpoint, if it has one."""
    latest = check_run(folder, config, pool)
    if latest:  # A crash may have happened between writing the checkpoint and writing the history.
        write_history(folder, latest.notes["history"])
    if latest is None or latest.notes["steps"] < config.steps:
        config, listed, digest = _as_stored(config, pool)
        manifest = {
            "config": config.model_dump(),
            "earlier_budgets": _earlier_budgets(folder, config, latest.notes["steps"]) if latest else [],
            "deals_sha256": digest,
            "features_version": FEATURES_VERSIONS[config.network],
            "packages": package_versions("torch", "stable-baselines3", "sb3-contrib"),
        }
        RUN_FOLDER.write(folder, manifest)
        write_atomic(folder / "config.toml", tomli_w.dumps(config.model_dump()))
        if listed:
            write_atomic(folder / POOL, listed)
    return latest


def _earlier_budgets(folder: Path, config: RunConfig, done: int) -> list[dict[str, int]]:
    """Return the earlier values of `steps`, each with the frame up to which it applied.

    The learning rate schedule depends on `steps`, so an extended run differs from one that was never changed.
    """
    before = read_config(folder).steps
    changed = [{"steps": before, "until": done}] if before != config.steps else []
    return [*RUN_FOLDER.read(folder).get("earlier_budgets", []), *changed]


def write_history(folder: Path, history: History) -> None:
    """Write the validation rows as a CSV file."""
    rows = [history[0] if history else ["steps"], *(row.values() for row in history)]
    write_atomic(folder / HISTORY, "".join(",".join(map(str, row)) + "\n" for row in rows))
