"""A planned run, and its folder: creating the folder, or checking that an existing one can be resumed."""

import hashlib
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w

from scorpion_agents._util.extras import package_versions
from scorpion_agents._util.folders import refuse_other_settings
from scorpion_agents.benchmark.results import Results
from scorpion_agents.policies.runs import folder as stored_run
from scorpion_agents.policies.runs.config import AnyConfig, FunctionConfig
from scorpion_agents.policies.runs.folder import HISTORY, LATEST, POOL, RUN_FOLDER, read_config
from scorpion_agents.policies.runs.folder import History as History
from scorpion_agents.policies.runs.learner import Learner
from scorpion_agents.policies.weights import FEATURES_VERSIONS, Weights, load_weights
from scorpion_env._util.files import write_atomic
from scorpion_env.errors import InputError
from scorpion_env.kernels import Array


class Run(NamedTuple):
    """A planned training run.

    Attributes:
        learner: The config or the function that is trained.
        config: The learner's settings for this run.
        pool: The fixed training deals, if the run has any.
        folder: The run folder.
        name: The run's name in error messages.
        score: A protocol's function that takes the run and the policy that a learner function has returned,
            and returns that policy's results by the folder in which to store them.
    """

    learner: Learner
    config: AnyConfig
    pool: Array | None
    folder: Path
    name: str
    score: Callable[["Run", Any], dict[Path, Results]] | None = None

    def with_seed(self, seed: int, folder: Path) -> "Run":
        return self._replace(config=self.config.model_copy(update={"seed": seed}), folder=folder)

    def check(self, *, same_steps: bool = False) -> bool:
        """Check that the folder can hold this run, and return whether the run there is finished."""
        outcome = stored_run.read_outcome(self.folder) if RUN_FOLDER.exists(self.folder) else None
        if outcome and (outcome.frames is not None if self.learner.learn else same_steps):
            refuse_other_settings(self.folder, dict(read_config(self.folder)), {"steps": self.config.steps})
            stored_run.check_source(self.folder, outcome.source, self.learner.source)
        if latest := check_run(self.folder, self.config, self.pool):
            return bool(latest.notes["steps"] >= self.config.steps)
        return outcome is not None and outcome.frames is not None


def _as_stored(config: AnyConfig, pool: Array | None) -> tuple[AnyConfig, str | None, str | None]:
    """Return the config as the folder stores it, the text of the pool's file, and that text's hash."""
    listed = None if pool is None else "".join(f"{deal}\n" for deal in pool.tolist())
    # The folder refers to its own copy of the deals, since the original file may move.
    if listed and isinstance(config.deals, str):
        config = config.model_copy(update={"deals": POOL})
    return config, listed, listed and hashlib.sha256(listed.encode()).hexdigest()


def check_run(folder: Path, config: AnyConfig, pool: Array | None) -> Weights | None:
    """Check that the folder can hold this run, and return its latest checkpoint, if it has one.

    A resumed run may change `device`, and may set `steps` to more frames than it has played. An unfinished
    run of a function starts afresh, so it may change anything. Any other change raises `InputError`.
    """
    stored = read_config(folder) if RUN_FOLDER.exists(folder) else None
    is_function = isinstance(config, FunctionConfig)
    if stored and isinstance(stored, FunctionConfig) != is_function:
        raise InputError(
            f"{folder} would hold the runs of both a config and a function; choose another folder"
        )
    latest = load_weights(folder / LATEST) if (folder / LATEST).exists() else None
    can_resume = "history" in latest.notes if latest else is_function or not (folder / HISTORY).exists()
    if not can_resume:
        raise InputError(f"{folder} cannot be resumed without its own {LATEST}; choose another folder")
    if stored is None or (is_function and stored_run.unfinished_frames(folder)):
        return latest
    config, _, digest = _as_stored(config, pool)
    wanted = config.model_dump(exclude={"steps", "device", "function"})
    refuse_other_settings(folder, stored.model_dump(), wanted)
    if RUN_FOLDER.read(folder).get("deals_sha256") != digest:
        raise InputError(f"{folder} was trained on other deals, listed in its {POOL}; choose another folder")
    if latest and config.steps != stored.steps and config.steps <= latest.notes["steps"]:
        raise InputError(
            f"{folder} has trained for {latest.notes['steps']:,} frames with steps = {stored.steps:,}, so it "
            f"cannot become a run of {config.steps:,}; choose another folder"
        )
    return latest


def start_run(folder: Path, config: AnyConfig, pool: Array | None) -> Weights | None:
    """Write the run's config and manifest, and return its latest checkpoint, if it has one."""
    latest = check_run(folder, config, pool)
    if latest:  # A crash may have happened between writing the checkpoint and writing the history.
        write_history(folder, latest.notes["history"])
    if latest is None or latest.notes["steps"] < config.steps:
        config, listed, digest = _as_stored(config, pool)
        values = config.model_dump(exclude_none=True)
        manifest = {
            "config": values,
            "earlier_budgets": _earlier_budgets(folder, config, latest.notes["steps"]) if latest else [],
            "deals_sha256": digest,
            "features_version": FEATURES_VERSIONS[values["network"]] if "network" in values else None,
            "packages": package_versions("torch", "stable-baselines3", "sb3-contrib"),
        }
        RUN_FOLDER.write(folder, manifest)
        write_atomic(folder / "config.toml", tomli_w.dumps(values))
        if listed:
            write_atomic(folder / POOL, listed)
    return latest


def set_aside(folder: Path) -> None:
    """Rename an earlier attempt's folder, so that no learner can resume from uncounted frames."""
    if folder.exists() and any(folder.iterdir()):
        candidates = (folder.with_name(f"stopped-{count}-{folder.name}") for count in itertools.count(1))
        folder.rename(next(path for path in candidates if not path.exists()))


def _earlier_budgets(folder: Path, config: AnyConfig, done: int) -> list[dict[str, int]]:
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
