"""Runs of a user's function `learn(task)` in a protocol.

The policy that the function returns cannot be stored, so it is scored in the process that trained it.
Only the games and a small manifest, `seed-N.json`, are kept.
"""

import hashlib
import itertools
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle

from scorpion_agents._util.folders import FolderFormat, refuse_other_settings
from scorpion_agents._util.progress import OnProgress, silent
from scorpion_agents._util.settings import Settings, validated
from scorpion_agents.benchmark.evaluate import evaluate
from scorpion_agents.benchmark.execution.workers import open_workers
from scorpion_agents.benchmark.results import load_results
from scorpion_agents.policies.runs.config import ApprenticeConfig, TrainConfig
from scorpion_agents.training.budget import Budget
from scorpion_agents.training.pools import fixed_pool
from scorpion_agents.training.task import Task
from scorpion_agents.training.train import Run
from scorpion_env import InputError, Rules
from scorpion_env.errors import unknown
from scorpion_env.suites import Deals, deal_array

_TASK_KEYS = ("steps", "seed", "rules", "stages", "deals", "reward")

Learn = Callable[[Task], Any]


class Learner(NamedTuple):
    """A learner of a protocol.

    Attributes:
        name: Its name in the protocol's folder and records.
        given_as: The training config or the `module:function` that the protocol gives for it.
        learn: The function, or None for a training config.
        source: For a `module:function`, its name with a hash of its source code.
    """

    name: str
    given_as: str
    learn: Learn | None = None
    source: str | None = None


class StoredRun(Settings, extra="ignore"):
    """The contents of `seed-N.json`. Format 1 has no `source`."""

    task: dict[str, Any]
    frames: int
    source: str | None = None


def _manifest_of(folder: Path) -> FolderFormat:
    # The manifest lies beside the run's folder, because that folder belongs to the learner.
    return FolderFormat(f"{folder.name}.json", 2, "a cell of a protocol")


def read_function_run(folder: Path) -> StoredRun | None:
    """Return the manifest of the function run in that folder, or None if no run there has been scored."""
    manifest = _manifest_of(folder)
    if not manifest.exists(folder.parent):
        return None
    return validated(StoredRun, manifest.read(folder.parent), str(folder.parent / manifest.manifest))


class FunctionRun(NamedTuple):
    """One seed of a learner function in one cell."""

    learner: Learner
    name: str  # This is LEARNER/CELL, so that a report pools only the seeds of one cell.
    run: Run
    deals: dict[str, Deals]
    results: Path

    def results_on(self, on: str) -> Path:
        """Return the folder of the games on the `unseen` or the `trained` deals."""
        return self.results / on / self.run.folder.name

    def task_settings(self) -> dict[str, Any]:
        """Return the settings that a stored run must share with this one."""
        hashes = {
            f"{on}_deals_sha256": hashlib.sha256(str(deal_array(deals).tolist()).encode()).hexdigest()
            for on, deals in self.deals.items()
        }
        return self.run.config.model_dump(include=set(_TASK_KEYS)) | hashes

    def stored_frames(self) -> int | None:
        """Return the frames of the stored run, if there is one, after checking that it matches this run."""
        if (stored := read_function_run(self.run.folder)) is None:
            return None
        refuse_other_settings(self.run.folder, stored.task, self.task_settings())
        if stored.source and self.learner.source and stored.source != self.learner.source:
            raise InputError(
                f"{self.run.folder} was trained by {stored.source}, but the learner is now "
                f"{self.learner.source}. A function whose code has changed needs another folder or name"
            )
        return stored.frames

    def summary(self, on: str) -> dict[str, Any]:
        """Return the summary of the stored games, after checking that they belong to this run."""
        folder, config = self.results_on(on), self.run.config
        results = load_results(folder)[0]
        summary = results.summary()
        refuse_other_settings(
            folder,
            summary | {"rules": str(results.rules), "deals": results.deals.tolist()},
            {"agent": self.name, "train_seed": config.seed, "rules": config.rules}
            | {"deals": deal_array(self.deals[on]).tolist()},
        )
        return summary

    def is_finished(self) -> bool:
        """Return whether the run is scored, with no deal lost to a failed call of its policy."""
        if self.stored_frames() is None:
            return False
        return not any("error" in self.summary(on)["faults"] for on in self.deals)


def plan_task(name: str, folder: Path, shared: dict[str, Any], cell: dict[str, Any]) -> Run:
    """Return the run that a function is given in a cell.

    `shared` may hold keys that only apply to the protocol's other learners. A cell may not, because its
    label would then not describe the function's run.
    """
    known = TrainConfig.model_fields | ApprenticeConfig.model_fields
    for key in shared | cell:
        if key not in known:
            raise InputError(f"{name}: {unknown('setting', key, known)}")
        if key in cell and key not in _TASK_KEYS:
            raise InputError(
                f"{name}: {key} cannot be set for a function. Its cells may only set {', '.join(_TASK_KEYS)}"
            )
    given = {key: value for key, value in (shared | cell).items() if key in _TASK_KEYS}
    config = validated(TrainConfig, given, name)
    return Run(config, fixed_pool(config, Path()), folder)


def learn_all(runs: Sequence[FunctionRun], workers: int, on_progress: OnProgress) -> None:
    """Train and score the runs that are not finished."""
    waiting = [one for one in runs if not one.is_finished()]
    if workers == 1 or not waiting:
        for one in waiting:
            _learn_and_score(one, on_progress)
        return
    for one in waiting:
        try:
            cloudpickle.dumps(one.learner)
        except Exception as error:
            raise InputError(f"the learner of {one.name} cannot be sent to workers ({error})") from error
    with open_workers(workers) as pool:
        on_progress("training", 0, len(waiting), "runs")
        for done, _ in enumerate(pool.map(_learn_and_score, waiting), 1):
            on_progress("training", done, len(waiting), "runs")


def _learn_and_score(one: FunctionRun, on_progress: OnProgress = silent) -> None:
    config, folder = one.run.config, one.run.folder
    assert isinstance(config, TrainConfig) and one.learner.learn is not None
    _clear_folder(folder)

    def show(frames: int) -> None:
        # The progress bar is only completed once the learner has returned.
        on_progress(str(folder), min(frames, config.steps - 1), config.steps, "")

    budget = Budget(f"{one.name}, seed {config.seed}", config, show)
    show(0)
    try:
        policy = one.learner.learn(Task(one.run, budget))
    except Exception as error:
        if budget.refusal is not None:
            budget.check_finished()
        error.add_note(f"in the learner of {one.name}, with seed {config.seed}")
        raise
    if policy is None:
        raise InputError(f"the learner of {one.name} returned None, not a policy")
    budget.check_finished()
    frames, rules = budget.frames, Rules.from_text(config.rules)
    on_progress(str(folder), config.steps, config.steps, f"{frames:,} frames played")
    scored = {
        on: evaluate(
            policy, deals=deals, rules=rules, winnable_only=True, name=one.name, train_seed=config.seed
        )
        for on, deals in one.deals.items()
    }
    if budget.frames != frames:
        raise InputError(f"the policy of {one.name} played the task's envs while it was being scored")

    # The manifest marks the run as scored, so it is removed first and written last.
    manifest = _manifest_of(folder)
    (folder.parent / manifest.manifest).unlink(missing_ok=True)
    for on, results in scored.items():
        if one.results_on(on).exists():
            shutil.rmtree(one.results_on(on))
        results.save(one.results_on(on))
    stored = StoredRun(task=one.task_settings(), frames=frames, source=one.learner.source)
    manifest.write(folder.parent, stored.model_dump())


def _clear_folder(folder: Path) -> None:
    """Move an earlier attempt's files aside, so that the learner cannot resume from uncounted frames."""
    if folder.exists() and any(folder.iterdir()):
        candidates = (folder.with_name(f"stopped-{count}-{folder.name}") for count in itertools.count(1))
        folder.rename(next(path for path in candidates if not path.exists()))
    folder.mkdir(parents=True, exist_ok=True)
