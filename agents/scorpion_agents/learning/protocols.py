"""Protocols: learners trained under each of some conditions, over seeds, and scored on a test suite."""

import dataclasses
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from scorpion_agents.benchmark.deals import choose_deals
from scorpion_agents.benchmark.evaluate import bench
from scorpion_agents.benchmark.statistics import over_seeds
from scorpion_agents.folders import claimed
from scorpion_agents.learning.protocol_curves import curve_table, plot_curves
from scorpion_agents.learning.train import Run, plan_run, train_all
from scorpion_agents.progress import OnProgress, silent
from scorpion_agents.registry.lookup import Recipe, find_agent, latest_of_run
from scorpion_agents.runs.run_folder import POOL
from scorpion_agents.settings import Settings, find_config, read_toml, validated
from scorpion_agents.tables import Table
from scorpion_env import InputError, Rules
from scorpion_env.files import checked_path, parse_stored, read_text, write_atomic

FORMAT_VERSION = 1
MANIFEST = "protocol.json"

FolderName = Annotated[str, Field(pattern=r"^\w[\w.-]{0,63}$")]


class ProtocolConfig(Settings):
    axis: str = Field(max_length=64)
    suite: str
    first: int | None = None
    seeds: int = 3
    seeds_of: dict[str, int] = Field(default={})  # by LEARNER/CELL, where a run is too dear for `seeds`
    learners: list[str] = Field(min_length=1)
    baselines: list[FolderName] = Field(default=[])
    shared: dict[str, Any] = Field(default={})
    cells: dict[FolderName, dict[str, Any]] = Field(min_length=1, max_length=100)


@dataclasses.dataclass(frozen=True)
class Curves:
    """`records` has one for each agent, cell and set of deals, as `protocol.json` stores them."""

    axis: str
    records: list[dict[str, Any]]

    @property
    def table(self) -> Table:
        return curve_table(self.axis, self.records)


def protocol(
    name: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    learners: Sequence[str | os.PathLike[str]] | None = None,
    seeds: int | None = None,
    workers: int = 1,
    on_progress: OnProgress = silent,
) -> Curves:
    """Run a bundled protocol or a TOML file into `out`, or resume there. `learners` are training configs."""
    path, folder = (
        find_config(name if isinstance(name, str) else str(checked_path(name)), "protocols"),
        checked_path(out),
    )
    if isinstance(learners, str | os.PathLike):
        raise InputError("learners is a list of training configs")
    given: dict[str, Any] = {} if seeds is None else {"seeds": seeds, "seeds_of": {}}
    if learners is not None:
        given["learners"] = list(map(str, learners))
    config = validated(ProtocolConfig, read_toml(path) | given, str(name))
    cells = _plan(config, folder)
    with claimed(folder, MANIFEST):
        if (folder / MANIFEST).exists():
            parse_stored(read_text(folder / MANIFEST, 64 * 1024**2), str(folder / MANIFEST), FORMAT_VERSION)
        else:
            _store(folder, config, [])
        train_all([run for runs in cells.values() for run in runs], workers, on_progress)
        records = []
        for done, ((learner, cell), runs) in enumerate(cells.items()):
            on_progress("scoring", done, len(cells), "cells")
            records += _score(config, folder, learner, cell, runs, workers)
        on_progress("scoring", len(cells), len(cells), "cells")
        _store(folder, config, records)
        write_atomic(folder / "protocol.png", plot_curves(config.axis, records))
    return Curves(config.axis, records)


def _plan(config: ProtocolConfig, folder: Path) -> dict[tuple[str, str], list[Run]]:
    """Every run, by learner and cell, so that a mistake shows before any training."""
    names = [Path(learner).stem for learner in config.learners]
    if len({*names, *config.baselines}) < len(names) + len(config.baselines):
        raise InputError("each learner and baseline needs a name of its own, since each gets a folder")
    for baseline in config.baselines:
        find_agent(baseline)
    for key in config.seeds_of:
        if key.partition("/")[2] not in config.cells:
            raise InputError(f"seeds_of has {key!r}, which is not LEARNER/CELL for any of the cells")
    cells = {}
    for name, learner in zip(names, config.learners, strict=True):
        for cell, changes in config.cells.items():
            run = plan_run(learner, folder / "runs" / name / cell, config.shared | changes)
            choose_deals(config.suite, None, config.first, Rules.from_text(run.config.rules))
            cells[name, cell] = run.with_seeds(config.seeds_of.get(f"{name}/{cell}", config.seeds))
    return cells


def _score(
    config: ProtocolConfig, folder: Path, learner: str, cell: str, runs: list[Run], workers: int
) -> list[dict[str, Any]]:
    rules, unseen = Rules.from_text(runs[0].config.rules), {"suite": config.suite, "first": config.first}

    def record(agent: str, on: str, players: dict[str, Recipe], deals: dict[str, Any]) -> dict[str, Any]:
        summaries = []
        for name, player in players.items():
            out = folder / "results" / agent / cell / on / player.identity.version
            summaries += bench(
                {name: player}, rules=rules, winnable_only=True, workers=workers, out=out, **deals
            )
        return {"agent": agent, "cell": cell, "on": on} | _over_runs(summaries)

    trained = {f"{learner}/{cell}/{run.folder.name}": latest_of_run(run.folder) for run in runs}
    records = [record(learner, "unseen", trained, unseen)]
    if runs[0].pool is not None:
        records.append(record(learner, "trained", trained, {"deals": runs[0].folder / POOL}))
    if learner == Path(config.learners[-1]).stem:
        records += [record(name, "unseen", {name: find_agent(name)}, unseen) for name in config.baselines]
    return records


def _over_runs(summaries: list[dict[str, Any]]) -> dict[str, Any]:
    """The interval is over the seeds, or over the deals if there is one run."""
    first, shares = summaries[0], [summary["share_of_winnable"] for summary in summaries]
    counts = {key: first[key] for key in ("deals", "winnable", "unknown")}
    if None in shares:
        return counts | {"shares": [], "mean": None, "ci95": None}
    interval = over_seeds(shares)[2] if len(shares) > 1 else first["share_ci95"]
    return counts | {"shares": shares, "mean": float(np.mean(shares)), "ci95": list(interval)}


def _store(folder: Path, config: ProtocolConfig, records: list[dict[str, Any]]) -> None:
    stored = {"format_version": FORMAT_VERSION, "config": config.model_dump(), "records": records}
    write_atomic(folder / MANIFEST, json.dumps(stored, indent=1) + "\n")
