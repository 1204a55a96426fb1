"""Protocols: learners trained under each of some conditions, over seeds, and scored on a test suite."""

import dataclasses
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from scorpion_agents._util.extras import require
from scorpion_agents._util.folders import refuse_other_settings
from scorpion_agents._util.progress import OnProgress, silent
from scorpion_agents._util.settings import find_config, read_toml, validated
from scorpion_agents.benchmark.deals import choose_deals
from scorpion_agents.benchmark.evaluate import bench
from scorpion_agents.benchmark.execution.workers import MAX_WORKERS
from scorpion_agents.benchmark.report.curves import protocol_curves
from scorpion_agents.benchmark.report.figures import draw
from scorpion_agents.benchmark.report.protocol_curves import curve_table
from scorpion_agents.benchmark.statistics.intervals import over_seeds
from scorpion_agents.benchmark.store import protocol_manifest as manifest
from scorpion_agents.benchmark.store.protocol_manifest import ProtocolConfig
from scorpion_agents.policies.registry.lookup import Recipe, find_agent, latest_of_run
from scorpion_agents.policies.registry.user_policy import find_target
from scorpion_agents.policies.runs.folder import RUN_FOLDER, read_config, trained_frames
from scorpion_agents.tables import Table
from scorpion_agents.training import run_folder
from scorpion_agents.training.function_runs import FunctionRun, Learn, check_stored, learn_all, plan_task
from scorpion_agents.training.train import Run, plan_run, train_all
from scorpion_env import InputError, Rules
from scorpion_env._util.files import checked_path, write_atomic
from scorpion_env.errors import brief, unknown, whole_number
from scorpion_env.suites import Deals

Learner = str | os.PathLike[str] | Learn


@dataclasses.dataclass(frozen=True)
class Curves:
    """What `protocol` returns.

    Attributes:
        axis: What the protocol's cells vary.
        records: A dict for each `agent`, `cell` and set of deals (`on`), with each seed's share of the
            winnable deals in `shares`, their `mean` and its `ci95`.
    """

    axis: str
    records: list[dict[str, Any]]

    @property
    def table(self) -> Table:
        """The records as `scorpion protocol` prints them."""
        return curve_table(self.axis, self.records)


class _Cell(NamedTuple):
    """One learner's seeds in one cell."""

    learner: str
    cell: str
    runs: list[Run]
    deals: dict[str, Deals]  # to score on: `unseen`, and maybe `trained`
    function_runs: list[FunctionRun]  # empty for a config


def protocol(
    name: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    learners: Sequence[Learner] | Mapping[str, Learner] | None = None,
    cells: Sequence[str] | None = None,
    seeds: int | None = None,
    workers: int = 1,
    resume: bool = False,
    on_progress: OnProgress = silent,
) -> Curves:
    """Run a bundled protocol or a TOML file into `out`, or resume there. `cells` names the ones to run.

    A learner is a training config, a function `learn(task)` that returns a policy, or `module:function`.
    A dict gives them names. A function's stored results are taken up only with `resume=True`.
    """
    path = find_config(name if isinstance(name, str) else str(checked_path(name)), "protocols")
    folder, workers = checked_path(out), whole_number("workers", workers, 1, MAX_WORKERS)
    given: dict[str, Any] = {} if seeds is None else {"seeds": seeds, "seeds_of": {}}
    functions: dict[str, Learn] = {}
    if learners is not None:
        given["learners"], functions = _as_text(learners)
    config = validated(ProtocolConfig, read_toml(path) | given, str(name))
    planned = _plan(config, functions, _chosen_cells(config, cells), folder)
    function_runs = [run for one in planned for run in one.function_runs]
    config_runs = [run for one in planned if not one.function_runs for run in one.runs]
    if config_runs:
        require("train", "training")
    with manifest.PROTOCOL_FOLDER.lock(folder):
        is_new = not (folder / manifest.MANIFEST).exists()
        earlier, kept = (config, []) if is_new else manifest.read_protocol(folder)
        whole = manifest.joined(folder, earlier, config)
        check_stored(function_runs, resume=resume)
        _check_runs(config_runs)
        manifest.write_protocol(folder, whole, kept)
        learn_all(function_runs, workers, on_progress)  # first, since new code is the likelier to fail
        if config_runs:
            train_all(config_runs, workers, on_progress)
        records = []
        for done, one in enumerate(planned):
            on_progress("scoring", done, len(planned), "cells")
            baselines = config.baselines if one.learner == planned[-1].learner else []
            records += _score(one, baselines, folder, workers)
        on_progress("scoring", len(planned), len(planned), "cells")
        published = manifest.merged(kept, records)
        manifest.write_protocol(folder, whole, published)
        write_atomic(folder / "protocol.png", draw([protocol_curves(whole, published)], "png"))
    return Curves(config.axis, records)


def _as_text(learners: Any) -> tuple[list[str] | dict[str, str], dict[str, Learn]]:
    """The learners as a file would give them, and the functions among them by name."""
    if isinstance(learners, Mapping):
        functions = {name: one for name, one in learners.items() if callable(one)}
        return {
            name: f"{one.__module__}:{getattr(one, '__qualname__', type(one).__name__)}"
            if name in functions
            else str(one)
            for name, one in learners.items()
        }, functions
    if isinstance(learners, str) or not isinstance(learners, Sequence) or any(map(callable, learners)):
        raise InputError("learners is a list of training configs, or a dict such as {'mine': learn}")
    return list(map(str, learners)), {}


def _chosen_cells(config: ProtocolConfig, cells: Sequence[str] | None) -> list[str]:
    if cells is None:
        return list(config.cells)
    if isinstance(cells, str) or not cells:
        raise InputError(f"cells is a list of at least one name, not {brief(cells)}")
    for cell in (names := list(map(str, cells))):
        if cell not in config.cells:
            raise unknown("cell", cell, config.cells)
    return [cell for cell in config.cells if cell in names]


def _check_names(config: ProtocolConfig) -> None:
    if len({*config.named_learners, *config.baselines}) < len(config.learners) + len(config.baselines):
        raise InputError("each learner and baseline needs a name of its own, since each gets a folder")
    for name in config.learners if isinstance(config.learners, dict) else ():
        if not re.fullmatch(manifest.FOLDER_NAME, name):
            raise InputError(f"a learner's name is a folder's, of letters, digits and ._-, not {brief(name)}")
    for baseline in config.baselines:
        find_agent(baseline)
    for key in config.seeds_of:
        if key.partition("/")[2] not in config.cells:
            raise InputError(f"seeds_of has {key!r}, which is not LEARNER/CELL for any of the cells")


def _plan(config: ProtocolConfig, functions: dict[str, Learn], cells: list[str], folder: Path) -> list[_Cell]:
    """Every run, so that a mistake shows before any training."""
    _check_names(config)
    planned = []
    for name, learner in config.named_learners.items():
        learn = functions.get(name)
        if learn is None and manifest.is_function(learner):
            learn = find_target(learner, str(Path.cwd()))[0]
            if not callable(learn):
                raise InputError(f"{learner} is not callable as learn(task)")
        for cell in cells:
            label, changes = f"{name}/{cell}", config.cells[cell]
            if learn is None:
                first = plan_run(learner, folder / "runs" / label, config.shared | changes)
            else:
                first = plan_task(label, folder / "runs" / label, config.shared, changes)
            unseen = choose_deals(config.suite, None, config.first, Rules.from_text(first.config.rules))
            deals: dict[str, Deals] = {"unseen": unseen.deals}
            deals |= {} if first.pool is None else {"trained": first.pool}
            runs, results = first.with_seeds(config.seeds_of.get(label, config.seeds)), folder / "results"
            own = (
                []
                if learn is None
                else [FunctionRun(learn, label, run, deals, results / label) for run in runs]
            )
            planned.append(_Cell(name, cell, runs, deals, own))
    return planned


def _check_runs(runs: list[Run]) -> None:
    for run in runs:
        if RUN_FOLDER.exists(run.folder):  # a lone run may change its steps, but not these
            stored = read_config(run.folder)
            refuse_other_settings(run.folder, {"steps": stored.steps}, {"steps": run.config.steps})
        run_folder.check_run(run.folder, run.config, run.pool)


def _score(one: _Cell, baselines: list[str], folder: Path, workers: int) -> list[dict[str, Any]]:
    rules = Rules.from_text(one.runs[0].config.rules)

    def play(agent: str, on: str, name: str, player: Recipe) -> dict[str, Any]:
        out = folder / "results" / agent / one.cell / on / player.identity.version
        agents, deals = {name: player}, one.deals[on]
        return bench(agents, deals=deals, rules=rules, winnable_only=True, workers=workers, out=out)[0]

    def record(agent: str, on: str, summaries: list[dict[str, Any]]) -> dict[str, Any]:
        return {"agent": agent, "cell": one.cell, "on": on} | _over_runs(summaries)

    if one.function_runs:
        frames = max(run.frames() for run in one.function_runs)
        scores = {on: [run.summary(on) for run in one.function_runs] for on in one.deals}
    else:
        frames = max(trained_frames(run.folder) for run in one.runs)  # whole rollouts
        trained = {
            f"{one.learner}/{one.cell}/{run.folder.name}": latest_of_run(run.folder) for run in one.runs
        }
        scores = {on: [play(one.learner, on, *named) for named in trained.items()] for on in one.deals}
    return [
        *(record(one.learner, on, summaries) | {"frames": frames} for on, summaries in scores.items()),
        *(record(name, "unseen", [play(name, "unseen", name, find_agent(name))]) for name in baselines),
    ]


def _over_runs(summaries: list[dict[str, Any]]) -> dict[str, Any]:
    """The interval is over the seeds, or over the deals if there is one run."""
    first, shares = summaries[0], [summary["share_of_winnable"] for summary in summaries]
    counts = {key: first[key] for key in ("deals", "winnable", "unknown")}
    if any(summary["sees_hidden_cards"] for summary in summaries):
        counts["sees_hidden_cards"] = True
    if None in shares:
        return counts | {"shares": [], "mean": None, "ci95": None}
    interval = (
        over_seeds([one["wins"] for one in summaries], first["winnable"])[2]
        if len(shares) > 1
        else first["share_ci95"]
    )
    return counts | {"shares": shares, "mean": float(np.mean(shares)), "ci95": list(interval)}
