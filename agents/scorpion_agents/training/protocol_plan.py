"""Planning a protocol's runs, and checking that the runs in one curve or one cell are comparable."""

import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from scorpion_agents._util.folders import refuse_other_settings
from scorpion_agents.benchmark.deals import choose_deals
from scorpion_agents.benchmark.store.protocol_manifest import FOLDER_NAME, ProtocolConfig, is_function
from scorpion_agents.policies.registry.lookup import find_agent
from scorpion_agents.policies.registry.user_policy import find_target
from scorpion_agents.policies.runs.folder import RUN_FOLDER, read_config, trained_frames, unfinished_frames
from scorpion_agents.training.budget import check_frames, check_planned_frames
from scorpion_agents.training.function_runs import FunctionRun, Learn, Learner, plan_task, read_function_run
from scorpion_agents.training.run_folder import check_run
from scorpion_agents.training.train import Run, plan_run
from scorpion_env import FIRST_TRAINING_DEAL, InputError, Rules
from scorpion_env.errors import brief
from scorpion_env.suites import Deals, deal_array

# A protocol scores a run's last weights, which these keys do not affect.
_VALIDATION_KEYS = {"validate_every", "validation_deals"}


class Cell(NamedTuple):
    """One learner's runs in one cell.

    The runs are scored on `deals["unseen"]`, and also on `deals["trained"]` if they have a fixed pool.
    """

    learner: Learner
    name: str
    runs: list[Run]
    deals: dict[str, Deals]
    results: Path

    @property
    def label(self) -> str:
        return f"{self.learner.name}/{self.name}"

    @property
    def rules(self) -> str:
        return self.runs[0].config.rules

    def function_run(self, run: Run) -> FunctionRun:
        return FunctionRun(self.learner, self.label, run, self.deals, self.results)

    def checked_frames(self, run: Run) -> int | None:
        """Check a stored run against the plan, and return its frames, or None if it is not finished."""
        if self.learner.learn is None:
            frames = _config_run_frames(run)
        else:
            frames = self.function_run(run).stored_frames()
        if frames is not None:
            check_frames(f"{self.label}, seed {run.config.seed}", run.config, frames)
        return frames


def _config_run_frames(run: Run) -> int | None:
    if RUN_FOLDER.exists(run.folder):  # `train` lets a run change its steps, but a protocol does not.
        stored = read_config(run.folder)
        refuse_other_settings(run.folder, {"steps": stored.steps}, {"steps": run.config.steps})
    has_checkpoint = check_run(run.folder, run.config, run.pool) is not None
    return trained_frames(run.folder) if has_checkpoint and not unfinished_frames(run.folder) else None


def plan(config: ProtocolConfig, functions: dict[str, Learn], cells: list[str], folder: Path) -> list[Cell]:
    """Return every learner's runs in the named cells, and refuse a plan that could be mislabelled."""
    _check_names(config)
    learners = [_find_learner(name, text, functions) for name, text in config.named_learners.items()]
    planned = [_plan_cell(config, learner, cell, folder) for learner in learners for cell in cells]
    for cell in planned:
        _check_unseen(cell, config.suite)
        if cell.learner.learn is None:
            check_planned_frames(cell.label, cell.runs[0].config)
    by_name = {name: [cell for cell in planned if cell.name == name] for name in cells}
    for first, *others in by_name.values():
        for other in others:
            _check_same_rules(first, other.learner.name, other.rules)
    for one, two in itertools.combinations(cells, 2):
        is_same = all(map(_train_alike, by_name[one], by_name[two]))
        if is_same and config.cells[one] != config.cells[two]:
            raise InputError(
                f"the cells {one} and {two} would give the same runs, because the keys in which they "
                "differ do not change the training"
            )
    return planned


def _check_names(config: ProtocolConfig) -> None:
    if len({*config.named_learners, *config.baselines}) < len(config.learners) + len(config.baselines):
        raise InputError("each learner and baseline needs a name of its own, since each gets a folder")
    for name in config.learners if isinstance(config.learners, dict) else ():
        if not re.fullmatch(FOLDER_NAME, name):
            raise InputError(f"a learner's name may only hold letters, digits and ._-, unlike {brief(name)}")
    for baseline in config.baselines:
        find_agent(baseline)


def _find_learner(name: str, text: str, functions: dict[str, Learn]) -> Learner:
    if name in functions:
        return Learner(name, text, functions[name])
    if not is_function(text):
        return Learner(name, text)
    learn, version = find_target(text, str(Path.cwd()))
    if not callable(learn):
        raise InputError(f"{text} is not callable as learn(task)")
    return Learner(name, text, learn, f"{text.replace('.py:', ':')} ({version})")


def _plan_cell(config: ProtocolConfig, learner: Learner, name: str, folder: Path) -> Cell:
    label, shared = f"{learner.name}/{name}", config.shared
    if learner.learn is None:
        first = plan_run(learner.given_as, folder / "runs" / label, shared | config.cells[name])
    else:
        if any("reward" in cell for cell in config.cells.values()):
            # When cells compare rewards, a function may not choose its own in the cell that sets none.
            shared = {"reward": "shaped"} | shared
        first = plan_task(label, folder / "runs" / label, shared, config.cells[name])
    rules = Rules.from_text(first.config.rules)
    deals = {"unseen": choose_deals(config.suite, None, config.first, rules).deals}
    if first.pool is not None:
        deals["trained"] = first.pool
    runs = first.with_seeds(config.seeds_of.get(label, config.seeds))
    return Cell(learner, name, runs, deals, folder / "results" / label)


def _check_unseen(cell: Cell, suite: str) -> None:
    """Raise `InputError` if a cell would be scored on deals that it can train on."""
    scored = deal_array(cell.deals["unseen"])
    # Without a fixed pool, a run draws its deals from FIRST_TRAINING_DEAL upwards.
    overlap = np.intersect1d(scored, cell.deals.get("trained", scored[scored >= FIRST_TRAINING_DEAL]))
    if len(overlap):
        raise InputError(
            f"{cell.label} would train on {len(overlap):,} of the deals of {suite} that it is scored on, "
            f"such as {overlap[0]}. Choose other training deals or another suite"
        )


def _check_same_rules(cell: Cell, other_learner: str, other_rules: str) -> None:
    if other_rules != cell.rules:
        raise InputError(
            f"in the cell {cell.name}, {cell.learner.name} would be scored under {cell.rules} and "
            f"{other_learner} under {other_rules}. The learners of one cell must have the same rules"
        )


def _train_alike(one: Cell, other: Cell) -> bool:
    """Return whether two cells would train the same weights."""

    def settings(run: Run) -> dict[str, Any]:
        values = run.config.model_dump(exclude=_VALIDATION_KEYS)
        return values if run.pool is None else values | {"deals": run.pool.tobytes()}

    return settings(one.runs[0]) == settings(other.runs[0])


def check_stored(
    planned: Sequence[Cell],
    config: ProtocolConfig,
    records: Sequence[dict[str, Any]],
    folder: Path,
    *,
    resume: bool,
) -> None:
    """Raise `InputError` unless what the folder holds can be published together with the planned runs.

    A learner's runs in all cells form one curve. Each of its stored runs must therefore match the learner
    as it is now, even in a cell or with a seed that this call does not ask for.
    """
    asked = {cell.label: cell for cell in planned}
    for learner in {cell.learner.name: cell.learner for cell in planned}.values():
        published = {record["cell"] for record in records if record["agent"] == learner.name}
        for name in config.cells:
            label = f"{learner.name}/{name}"
            seeds = _stored_seeds(folder / "runs" / label)
            if seeds:
                _check_seeds(asked.get(label) or _plan_cell(config, learner, name, folder), seeds)
            # Neither a function's behaviour nor a deleted run can be checked, so the user must vouch for it.
            is_deleted = name in published and not seeds and label not in asked
            if not resume and (is_deleted or (seeds and learner.learn)):
                raise InputError(
                    f"{folder} already holds results of {learner.name}, and cannot tell whether the learner "
                    "has changed. If it has not, pass resume=True (--resume); otherwise choose another "
                    "folder or name"
                )
    for cell in planned:
        for other in folder.glob(f"runs/*/{cell.name}"):
            for seed in _stored_seeds(other)[:1]:
                _check_same_rules(cell, other.parent.name, _stored_rules(other / f"seed-{seed}"))
    for baseline in config.baselines:
        for stored in folder.glob(f"results/{baseline}/*/unseen/*/"):
            key, version = f"the baseline {baseline}", find_agent(baseline).identity.version
            refuse_other_settings(folder, {key: stored.name}, {key: version})


def _stored_seeds(folder: Path) -> list[int]:
    """Return the seeds for which a cell's folder holds the manifest of either kind of run."""
    names = [path.stem for path in folder.glob("seed-*.json")]
    names += [path.parent.name for path in folder.glob(f"seed-*/{RUN_FOLDER.manifest}")]
    return sorted({int(found[1]) for name in names if (found := re.fullmatch(r"seed-([0-9]+)", name))})


def _stored_rules(folder: Path) -> str:
    stored = read_function_run(folder)
    return read_config(folder).rules if stored is None else str(stored.task["rules"])


def _check_seeds(cell: Cell, seeds: list[int]) -> None:
    """Raise `InputError` unless the stored run of each of these seeds matches the cell's plan."""
    first = cell.runs[0]
    for seed in seeds:
        config = first.config.model_copy(update={"seed": seed})
        cell.checked_frames(first._replace(config=config, folder=first.folder.with_name(f"seed-{seed}")))
