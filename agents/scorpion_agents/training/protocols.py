"""Protocols, which train learners under several conditions and seeds, and score every run on a suite."""

import dataclasses
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from scorpion_agents._util.extras import require
from scorpion_agents._util.folders import refuse_other_settings
from scorpion_agents._util.progress import OnProgress, silent
from scorpion_agents.benchmark.evaluate import bench
from scorpion_agents.benchmark.execution.workers import MAX_WORKERS
from scorpion_agents.benchmark.report.curves import curve_table, protocol_curves
from scorpion_agents.benchmark.report.figures import draw
from scorpion_agents.benchmark.results import load_results
from scorpion_agents.benchmark.store import protocol_manifest as manifest
from scorpion_agents.benchmark.store.protocol_manifest import PROTOCOL_FOLDER, ProtocolConfig, Record
from scorpion_agents.policies.registry.lookup import find_agent, latest_of_run
from scorpion_agents.policies.runs.folder import RUN_FOLDER
from scorpion_agents.policies.runs.learner import LearnerArgument
from scorpion_agents.tables import Table
from scorpion_agents.training.protocol_plan import Cell, check_stored, checked_frames, plan
from scorpion_agents.training.run_folder import DealSet, Run, set_aside
from scorpion_agents.training.train import train_all
from scorpion_env._util.files import checked_path, write_atomic
from scorpion_env.errors import whole_number
from scorpion_env.suites import deal_array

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
            policy misbehaved, `faults` counts each kind of fault over all seeds. A protocol with the key
            `scored_on` has an unseen record for each of those `rules`.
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

    To finish a rollout, a run may exceed its budget by a tenth (from 64 to 8,192 frames), or by 2% if that is
    more. A run that leaves more than a tenth of its budget unused is recorded with a warning.

    Args:
        name: The name of a bundled protocol, or the path of a TOML file.
        out: The folder for the runs, the games, `protocol.json` and `protocol.png`.
        learners: Learners to use in place of the protocol's own. Each is a training config or a
            `"module:function"`. A dict gives them names, and may also hold functions
            `learn(task, **settings)`, which take a `Task` and return a policy.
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
            of a learner, or if a run would overspend its frames, play none, skip a stage, start from `init`
            or train on the deals that it is scored on.
    """
    folder, workers = checked_path(out), whole_number("workers", workers, 1, MAX_WORKERS)
    config, functions = manifest.load_protocol(name, learners, seeds)
    planned = plan(config, functions, config.chosen_cells(cells), folder)
    config_runs = [run for cell in planned for run in cell.runs if not run.learner.learn]
    if config_runs:
        require("train", "training")
    with PROTOCOL_FOLDER.lock(folder):
        if not PROTOCOL_FOLDER.exists(folder):
            manifest.write_protocol(folder, config, [])
        earlier, kept = manifest.read_protocol(folder)
        combined = manifest.combine_configs(folder, earlier, config)
        check_stored(planned, combined, kept, folder, resume=resume)
        # Functions go first, because new code is likelier to fail.
        train_all([run for cell in planned for run in _waiting_functions(cell)], workers, on_progress)
        train_all(config_runs, workers, on_progress)
        records = []
        for done, cell in enumerate(planned):
            on_progress("scoring", done, len(planned), "cells")
            records += _score_learner(cell, workers)
            for baseline in config.baselines if cell.agent == planned[-1].agent else ():
                records += _score_baseline(baseline, cell, folder, workers)
        on_progress("scoring", len(planned), len(planned), "cells")
        published = manifest.merge_records(kept, records)
        picture = folder / "protocol.png"
        if published != kept or not picture.exists():
            write_atomic(picture, draw([protocol_curves(combined, published)], "png"))
            manifest.write_protocol(folder, combined, published)
    for record in records:
        _warn_about(record)
    return Curves(config.axis, records, config)


def _waiting_functions(cell: Cell) -> list[Run]:
    """Return the cell's function runs that are unfinished or lost deals to failed calls, ready to train."""
    waiting = []
    for run in (run for run in cell.runs if run.learner.learn):
        summaries = (_summary(run, scored) for scored in run.deal_sets)
        if checked_frames(run) is None or any("error" in summary["faults"] for summary in summaries):
            if manifest.read_old_run(run.folder) or not RUN_FOLDER.exists(run.folder):
                run.folder.with_suffix(".json").unlink(missing_ok=True)
                set_aside(run.folder)  # In format 1, the whole folder belonged to the function.
            waiting.append(run)
    return waiting


def _summary(run: Run, scored: DealSet, workers: int = 1) -> dict[str, Any]:
    """Return the summary of a finished run's games. A function's were stored when it returned its policy."""
    if not run.learner.learn:
        agent = latest_of_run(run.folder, any_rules="rules" in scored.keys)
        return _play(f"{run.name}/{run.folder.name}", agent, scored, scored.folder, workers)
    results = load_results(folder := scored.folder / run.folder.name)[0]
    wanted = {"agent": run.name, "train_seed": run.config.seed, "rules": str(scored.rules)}
    summary, wanted["deals"] = results.summary(), deal_array(scored.deals).tolist()
    refuse_other_settings(folder, summary | {"deals": results.deals.tolist()}, wanted)
    return summary


def _score_learner(cell: Cell, workers: int) -> list[Record]:
    frames = [checked_frames(run) or 0 for run in cell.runs]
    spent = {"frames": max(frames)}
    if min(frames) < _UNDERSPENT_BELOW * cell.runs[0].config.steps:
        spent["fewest_frames"] = min(frames)
    return [
        _record(cell.agent, cell, scored, [_summary(run, scored, workers) for run in cell.runs]) | spent
        for scored in cell.runs[0].deal_sets
    ]


def _score_baseline(name: str, cell: Cell, folder: Path, workers: int) -> list[Record]:
    agent, results = find_agent(name), folder / "results" / name / cell.name
    return [
        _record(name, cell, scored, [_play(name, agent, scored, results / scored.folder.name, workers)])
        for scored in cell.runs[0].deal_sets
        if scored.keys["on"] == "unseen"
    ]


def _record(agent: str, cell: Cell, scored: DealSet, summaries: list[dict[str, Any]]) -> Record:
    return manifest.pooled_record({"agent": agent, "cell": cell.name} | scored.keys, summaries)


def _play(name: str, agent: Any, scored: DealSet, results: Path, workers: int) -> dict[str, Any]:
    deals, rules, out = scored.deals, scored.rules, results / agent.identity.version
    return bench({name: agent}, deals=deals, rules=rules, winnable_only=True, workers=workers, out=out)[0]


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
