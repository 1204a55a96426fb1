"""Protocols, which train learners under several conditions and seeds, and score every run on a suite."""

import dataclasses
import os
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from scorpion_agents._util.extras import require
from scorpion_agents._util.progress import OnProgress, silent
from scorpion_agents._util.settings import find_config, read_toml, validated
from scorpion_agents.benchmark.evaluate import bench
from scorpion_agents.benchmark.execution.workers import MAX_WORKERS
from scorpion_agents.benchmark.report.curves import curve_table, protocol_curves
from scorpion_agents.benchmark.report.figures import draw
from scorpion_agents.benchmark.statistics.intervals import over_seeds_and_sample
from scorpion_agents.benchmark.store import protocol_manifest as manifest
from scorpion_agents.benchmark.store.protocol_manifest import PROTOCOL_FOLDER, ProtocolConfig
from scorpion_agents.policies.registry.lookup import find_agent, latest_of_run
from scorpion_agents.tables import Table
from scorpion_agents.training.function_runs import Learn, learn_all
from scorpion_agents.training.protocol_plan import Cell, check_stored, plan
from scorpion_agents.training.train import train_all
from scorpion_env import InputError, Rules
from scorpion_env._util.files import checked_path, write_atomic
from scorpion_env.errors import brief, unknown, whole_number

LearnerArgument = str | os.PathLike[str] | Learn
Record = dict[str, Any]

_UNDERSPENT_BELOW = 0.9  # A run that plays less than this share of its budget is labelled.


@dataclasses.dataclass(frozen=True)
class Curves:
    """The results of a call to `protocol`.

    Attributes:
        axis: The name of the condition that the protocol's cells vary.
        records: One dict for each `agent`, `cell` and set of deals (`on`, which is "unseen" or "trained").
            It has the counts `deals`, `winnable` and `unknown`, each seed's share of the winnable deals in
            `shares`, their `mean` and its `ci95`. A learner's record has the most `frames` that a seed
            played, and also `fewest_frames` if a seed left more than a tenth of its budget unused. If the
            policy misbehaved, `faults` counts each kind of fault over all seeds.
    """

    axis: str
    records: list[Record]
    _config: ProtocolConfig | None = dataclasses.field(default=None, repr=False, compare=False)

    @property
    def table(self) -> Table:
        """The records as the table that `scorpion protocol` prints."""
        # An object that an earlier release pickled has no config.
        config = self._config or ProtocolConfig.model_construct(axis=self.axis, suite="the suite")
        return curve_table(protocol_curves(config, self.records))


def protocol(
    name: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    learners: Sequence[LearnerArgument] | Mapping[str, LearnerArgument] | None = None,
    cells: Sequence[str] | None = None,
    seeds: int | None = None,
    workers: int = 1,
    resume: bool = False,
    on_progress: OnProgress = silent,
) -> Curves:
    """Train each learner in each cell of a protocol over several seeds, and score the final policies.

    A cell is one experimental condition, such as a frame budget. Calling this again with the same folder
    resumes it, and may add learners, cells and seeds. A record's interval is over both the training seeds
    and the deals, and is the same one that `report` gives.

    Args:
        name: The name of a bundled protocol, or the path of a TOML file.
        out: The folder for the runs, the games, `protocol.json` and `protocol.png`.
        learners: Learners to use in place of the protocol's own. Each is a training config or a
            `"module:function"`. A dict gives them names, and may also hold functions `learn(task)`, which
            take a `Task` and return a policy.
        cells: The names of the cells to run. By default, all cells are run.
        seeds: The number of seeds for every cell, in place of the protocol's own numbers.
        workers: The number of processes that train and score.
        resume: Whether to keep the stored results of learner functions. This declares that the functions
            have not changed. A `"module:function"` whose source files have changed is refused regardless.
        on_progress: A function that is called as `on_progress(title, done, total, remark)`.

    Returns:
        The records of the learners and cells that this call asked for.

    Raises:
        InputError: If the protocol is invalid, if the folder holds another experiment or another version
            of a learner, or if a run would overspend its frames, play none, skip a stage or train on the
            deals that it is scored on.
    """
    folder, workers = checked_path(out), whole_number("workers", workers, 1, MAX_WORKERS)
    config, functions = _load_config(name, learners, seeds)
    planned = plan(config, functions, _chosen_cells(config, cells), folder)
    function_runs = [cell.function_run(run) for cell in planned if cell.learner.learn for run in cell.runs]
    config_runs = [run for cell in planned if not cell.learner.learn for run in cell.runs]
    if config_runs:
        require("train", "training")
    with PROTOCOL_FOLDER.lock(folder):
        if not PROTOCOL_FOLDER.exists(folder):
            manifest.write_protocol(folder, config, [])
        earlier, kept = manifest.read_protocol(folder)
        combined = manifest.combine_configs(folder, earlier, config)
        check_stored(planned, combined, kept, folder, resume=resume)
        learn_all(function_runs, workers, on_progress)  # Functions go first, as new code is likelier to fail.
        if config_runs:
            train_all(config_runs, workers, on_progress)
        records = []
        for done, cell in enumerate(planned):
            on_progress("scoring", done, len(planned), "cells")
            records += _score_learner(cell, workers)
            if cell.learner.name == planned[-1].learner.name:
                records += [_score_baseline(name, cell, folder, workers) for name in config.baselines]
        on_progress("scoring", len(planned), len(planned), "cells")
        # Earlier releases stored intervals with the deals held fixed, so every interval is computed again.
        published = list(map(_with_mean, manifest.merge_records(kept, records)))
        picture = folder / "protocol.png"
        if published != kept or not picture.exists():
            write_atomic(picture, draw([protocol_curves(combined, published)], "png"))
            manifest.write_protocol(folder, combined, published)
    for record in records:
        _warn_about(record)
    return Curves(config.axis, records, config)


def _load_config(
    name: str | os.PathLike[str], learners: Any, seeds: int | None
) -> tuple[ProtocolConfig, dict[str, Learn]]:
    """Return the protocol with the caller's changes, and the learners that were passed as functions."""
    values = read_toml(find_config(name if isinstance(name, str) else str(checked_path(name)), "protocols"))
    changes: dict[str, Any] = {} if seeds is None else {"seeds": seeds, "seeds_of": {}}
    functions: dict[str, Learn] = {}
    if isinstance(learners, Mapping):
        functions = {key: learner for key, learner in learners.items() if callable(learner)}
        changes["learners"] = {key: _learner_text(learner) for key, learner in learners.items()}
    elif learners is not None:
        if isinstance(learners, str) or not isinstance(learners, Sequence) or any(map(callable, learners)):
            raise InputError("learners must be a list of training configs, or a dict such as {'mine': learn}")
        changes["learners"] = list(map(str, learners))
    config = validated(ProtocolConfig, values | changes, str(name))

    # `seeds_of` may also name the file's own learners, which the caller may have replaced.
    names = {*config.named_learners}
    if config.seeds_of and values.get("learners"):
        names |= validated(ProtocolConfig, values, str(name)).named_learners.keys()
    for key in config.seeds_of:
        learner, _, cell = key.partition("/")
        if learner not in names or cell not in config.cells:
            raise InputError(f"seeds_of has {key!r}, which is not LEARNER/CELL for any learner and cell")
    return config, functions


def _learner_text(learner: Any) -> str:
    if not callable(learner):
        return str(learner)
    return f"{learner.__module__}:{getattr(learner, '__qualname__', type(learner).__name__)}"


def _chosen_cells(config: ProtocolConfig, cells: Sequence[str] | None) -> list[str]:
    if cells is None:
        return list(config.cells)
    if isinstance(cells, str) or not cells:
        raise InputError(f"cells is a list of at least one name, not {brief(cells)}")
    names = list(map(str, cells))
    for name in names:
        if name not in config.cells:
            raise unknown("cell", name, config.cells)
    return [name for name in config.cells if name in names]


def _score_learner(cell: Cell, workers: int) -> list[Record]:
    frames = [count for run in cell.runs if (count := cell.checked_frames(run)) is not None]
    spent = {"frames": max(frames)}
    if min(frames) < _UNDERSPENT_BELOW * cell.runs[0].config.steps:
        spent["fewest_frames"] = min(frames)
    records = []
    for on in cell.deals:
        if cell.learner.learn:
            summaries = [cell.function_run(run).summary(on) for run in cell.runs]
        else:
            agents = {f"{cell.label}/{run.folder.name}": latest_of_run(run.folder) for run in cell.runs}
            summaries = [_play(*named, cell, on, cell.results, workers) for named in agents.items()]
        records.append({"agent": cell.learner.name, "cell": cell.name, "on": on} | _pool(summaries) | spent)
    return records


def _score_baseline(name: str, cell: Cell, folder: Path, workers: int) -> Record:
    summary = _play(name, find_agent(name), cell, "unseen", folder / "results" / name / cell.name, workers)
    return {"agent": name, "cell": cell.name, "on": "unseen"} | _pool([summary])


def _play(name: str, agent: Any, cell: Cell, on: str, results: Path, workers: int) -> dict[str, Any]:
    (summary,) = bench(
        {name: agent},
        deals=cell.deals[on],
        rules=Rules.from_text(cell.rules),
        winnable_only=True,
        workers=workers,
        out=results / on / agent.identity.version,
    )
    return summary


def _pool(summaries: list[dict[str, Any]]) -> Record:
    """Combine the summaries of runs that differ only in their seed."""
    first, shares = summaries[0], [summary["share_of_winnable"] for summary in summaries]
    record = {key: first[key] for key in ("deals", "winnable", "unknown")}
    if any(summary["sees_hidden_cards"] for summary in summaries):
        record["sees_hidden_cards"] = True
    faults = Counter[str]()
    for summary in summaries:
        faults.update({kind: fault["count"] for kind, fault in summary["faults"].items()})
    if faults:
        record["faults"] = dict(faults)
    return _with_mean(record | {"shares": [] if None in shares else shares})


def _with_mean(record: Record) -> Record:
    """Return the record with the `mean` of its shares and its `ci95`, which are None if it has no shares."""
    if not (shares := record["shares"]):
        return record | {"mean": None, "ci95": None}
    interval = over_seeds_and_sample(shares, record["winnable"])
    return record | {"mean": float(np.mean(shares)), "ci95": list(interval)}


def _warn_about(record: Record) -> None:
    label = f"{record['agent']}/{record['cell']}"
    if failed := record.get("faults", {}).get("error"):
        warnings.warn(
            f"{label} lost {failed:,} of its games on the {record['on']} deals to failed calls of its "
            "policy. Resuming the protocol repeats the runs that had such failures",
            stacklevel=3,
        )
    if "fewest_frames" in record and record["on"] == "unseen":
        warnings.warn(
            f"{label} did not use its whole budget: one seed played only {record['fewest_frames']:,} frames. "
            "Only frames in the task's own envs are counted",
            stacklevel=3,
        )
