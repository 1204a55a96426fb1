"""A protocol's runs of a user's function. The policy is never stored, so each is scored where it learnt."""

import hashlib
import itertools
import json
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle

from scorpion_agents._util.folders import refuse_other_settings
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
from scorpion_env._util.files import parse_stored, read_text, write_atomic
from scorpion_env.errors import unknown
from scorpion_env.suites import Deals, deal_array

FORMAT_VERSION = 1
_TASK_KEYS = ("steps", "seed", "rules", "stages", "deals", "reward")

Learn = Callable[[Task], Any]


class _Receipt(Settings, extra="ignore"):
    task: dict[str, Any]
    frames: int


class FunctionRun(NamedTuple):
    learn: Learn
    name: str  # LEARNER/CELL, so that a report pools the seeds of one cell alone
    run: Run
    deals: dict[str, Deals]  # to score on: `unseen`, and maybe `trained`
    results: Path

    @property
    def receipt(self) -> Path:
        """Written last, so it shows that the run is scored."""
        return self.run.folder.with_suffix(".json")

    def results_on(self, on: str) -> Path:
        return self.results / on / self.run.folder.name

    def task(self) -> dict[str, Any]:
        hashes = {
            f"{on}_deals_sha256": hashlib.sha256(str(deal_array(deals).tolist()).encode()).hexdigest()
            for on, deals in self.deals.items()
        }
        return self.run.config.model_dump(include=set(_TASK_KEYS)) | hashes

    def frames(self) -> int:
        """Those really played, once the receipt is found to be for this task."""
        stored = parse_stored(read_text(self.receipt, 1024**2), str(self.receipt), FORMAT_VERSION)
        receipt = validated(_Receipt, stored, str(self.receipt))
        refuse_other_settings(self.run.folder, receipt.task, self.task())
        return receipt.frames

    def summary(self, on: str) -> dict[str, Any]:
        results = load_results(folder := self.results_on(on))[0]
        summary, config = results.summary(), self.run.config
        refuse_other_settings(
            folder,
            summary | {"rules": str(results.rules), "deals": results.deals.tolist()},
            {"agent": self.name, "train_seed": config.seed, "rules": config.rules}
            | {"deals": deal_array(self.deals[on]).tolist()},
        )
        return summary


def plan_task(name: str, folder: Path, shared: dict[str, Any], cell: dict[str, Any]) -> Run:
    """`shared` may hold settings for the configs beside it. A cell may not: its label would be untrue."""
    for key in shared | cell:
        if key not in (known := TrainConfig.model_fields | ApprenticeConfig.model_fields):
            raise InputError(f"{name}: {unknown('setting', key, known)}")
        if key in cell and key not in _TASK_KEYS:
            raise InputError(f"{name}: a function cannot be held to {key}, only to {', '.join(_TASK_KEYS)}")
    given = {key: value for key, value in (shared | cell).items() if key in _TASK_KEYS}
    config = validated(TrainConfig, given, name)
    return Run(config, fixed_pool(config, Path()), folder)


def check_stored(runs: Sequence[FunctionRun], *, resume: bool) -> None:
    """Other seeds and cells count too, since they would be published as the same learner."""
    for learner in dict.fromkeys(one.run.folder.parents[1] for one in runs):
        if not resume and any(learner.glob("*/seed-*.json")):
            raise InputError(
                f"{learner.parents[1]} already holds results of {learner.name}, and nothing shows that it is "
                "the same function; choose another folder or name or, if it is, pass resume=True (--resume)"
            )
    for one in runs:
        if one.receipt.exists():
            one.frames()


def learn_all(runs: Sequence[FunctionRun], workers: int, on_progress: OnProgress) -> None:
    waiting = [one for one in runs if not one.receipt.exists()]
    if workers == 1 or not waiting:
        for one in waiting:
            _learn_and_score(one, on_progress)
        return
    for one in waiting:
        try:
            cloudpickle.dumps(one.learn)
        except Exception as error:
            raise InputError(f"the learner of {one.name} cannot be sent to workers ({error})") from error
    with open_workers(workers) as pool:
        on_progress("training", 0, len(waiting), "runs")
        for done, _ in enumerate(pool.map(_learn_and_score, waiting), 1):
            on_progress("training", done, len(waiting), "runs")


def _learn_and_score(one: FunctionRun, on_progress: OnProgress = silent) -> None:
    config, folder = one.run.config, one.run.folder
    assert isinstance(config, TrainConfig)
    _start_afresh(one)

    def show(done: int) -> None:  # the bar fills only once the learner returns
        on_progress(str(folder), min(done, config.steps - 1), config.steps, "")

    budget = Budget(config, show)
    show(0)
    try:
        policy = one.learn(Task(one.run, budget))
    except Exception as error:
        if budget.overspent is None:
            error.add_note(f"in the learner of {one.name}, with seed {config.seed}")
            raise
    frames, rules = budget.frames, Rules.from_text(config.rules)
    if budget.overspent is not None:
        raise InputError(f"{one.name}, seed {config.seed}: {budget.overspent}") from budget.overspent
    if policy is None:
        raise InputError(f"the learner of {one.name} returned None, not a policy")
    on_progress(str(folder), config.steps, config.steps, f"{frames:,} frames played")
    scored = {
        on: evaluate(
            policy, deals=deals, rules=rules, winnable_only=True, name=one.name, train_seed=config.seed
        )
        for on, deals in one.deals.items()
    }
    if budget.frames != frames:
        raise InputError(f"the policy of {one.name} played the task's envs while it was being scored")
    for on, results in scored.items():
        results.save(one.results_on(on))
    receipt = {"format_version": FORMAT_VERSION, "task": one.task(), "frames": frames}
    write_atomic(one.receipt, json.dumps(receipt, indent=1) + "\n")


def _start_afresh(one: FunctionRun) -> None:
    """A learner that went on from a checkpoint of its own would have played frames that nobody counted."""
    folder = one.run.folder
    if folder.exists() and any(folder.iterdir()):
        aside = (folder.with_name(f"stopped-{count}-{folder.name}") for count in itertools.count(1))
        folder.rename(next(path for path in aside if not path.exists()))
    folder.mkdir(parents=True, exist_ok=True)
    for on in one.deals:
        if one.results_on(on).exists():
            shutil.rmtree(one.results_on(on))
