"""A protocol's settings, and the file `protocol.json`, which stores those settings with the records."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, field_validator

from scorpion_agents._util.folders import FolderFormat, refuse_other_settings
from scorpion_agents._util.settings import RulesText, Settings, find_config, read_toml, validated
from scorpion_agents.benchmark.statistics.intervals import over_seeds_and_sample
from scorpion_agents.policies.runs.config import AnyConfig, is_function
from scorpion_agents.policies.runs.folder import check_source
from scorpion_agents.policies.runs.learner import learner_name
from scorpion_env import InputError
from scorpion_env._util.files import checked_path
from scorpion_env.errors import brief, unknown
from scorpion_env.kernels import Array

PROTOCOL_FOLDER = FolderFormat("protocol.json", 2, "a protocol's folder")
MANIFEST = PROTOCOL_FOLDER.manifest

FOLDER_NAME = r"^\w[\w.-]{0,63}$"
Record = dict[str, Any]
FolderName = Annotated[str, Field(pattern=FOLDER_NAME)]


def default_name(learner: str) -> str:
    """Return the name of a learner that the protocol does not name."""
    return learner.replace(".py:", ":").replace(":", ".") if is_function(learner) else Path(learner).stem


class ProtocolConfig(Settings):
    """The keys of a protocol's TOML file. docs/guides/protocols.md#your-own-protocol has an example."""

    axis: str = Field(max_length=64)
    suite: str
    first: int | None = None
    scored_on: list[RulesText] = Field(default=[], max_length=16)  # These replace each cell's own rules.
    seeds: int = 3
    seeds_of: dict[str, int] = Field(default={})  # This overrides `seeds` for a LEARNER/CELL.
    learners: list[str] | dict[str, str] = Field(min_length=1)
    baselines: list[FolderName] = Field(default=[])
    shared: dict[str, Any] = Field(default={})
    cells: dict[FolderName, dict[str, Any]] = Field(min_length=1, max_length=100)

    @field_validator("scored_on")
    @classmethod
    def _without_repeats(cls, rules: list[str]) -> list[str]:
        return list(dict.fromkeys(rules))

    @property
    def named_learners(self) -> dict[str, str]:
        if isinstance(self.learners, dict):
            return self.learners
        return {default_name(learner): learner for learner in self.learners}

    def chosen_cells(self, cells: Sequence[str] | None) -> list[str]:
        """Return the named cells in the protocol's own order, or all of them if `cells` is None."""
        if cells is None:
            return list(self.cells)
        if isinstance(cells, str) or not cells:
            raise InputError(f"cells is a list of at least one name, not {brief(cells)}")
        names = list(map(str, cells))
        for name in names:
            if name not in self.cells:
                raise unknown("cell", name, self.cells)
        return [name for name in self.cells if name in names]


def load_protocol(
    name: str | os.PathLike[str], learners: Any, seeds: int | None
) -> tuple[ProtocolConfig, dict[str, Any]]:
    """Return the protocol with the caller's changes, and the learners that were passed as functions."""
    values = read_toml(find_config(name if isinstance(name, str) else str(checked_path(name)), "protocols"))
    changes: dict[str, Any] = {} if seeds is None else {"seeds": seeds, "seeds_of": {}}
    functions = {}
    if isinstance(learners, Mapping):
        functions = {key: learner for key, learner in learners.items() if callable(learner)}
        changes["learners"] = {key: learner_name(learner) for key, learner in learners.items()}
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
    _check_names(config)
    return config, functions


def _check_names(config: ProtocolConfig) -> None:
    if len({*config.named_learners, *config.baselines}) < len(config.learners) + len(config.baselines):
        raise InputError("each learner and baseline needs a name of its own, since each gets a folder")
    for name in config.learners if isinstance(config.learners, dict) else ():
        if not re.fullmatch(FOLDER_NAME, name):
            raise InputError(f"a learner's name may only hold letters, digits and ._-, unlike {brief(name)}")


class _Record(Settings, extra="allow"):
    agent: str
    cell: str
    on: str
    shares: list[float]


class _Stored(Settings, extra="ignore"):
    config: ProtocolConfig
    records: list[_Record]


class OldFunctionRun(Settings, extra="ignore"):
    """A finished run of a function in a protocol of format 1, which stored `seed-N.json` beside `seed-N`.

    That file has two formats of its own, and the first has no `source`.
    """

    task: dict[str, Any]
    frames: int
    source: str | None = None

    def check(self, folder: Path, config: AnyConfig, pool: Array | None, source: str | None) -> None:
        """Raise `InputError` unless this is the planned run. `combine_configs` checks the other keys."""
        wanted = config.model_dump(include={"seed", "steps", "rules", "function_args"})
        if pool is not None:
            wanted["trained_deals_sha256"] = hashlib.sha256(str(pool.tolist()).encode()).hexdigest()
        refuse_other_settings(folder, {"function_args": {}} | self.task, wanted)
        check_source(folder, self.source, source)


def read_old_run(folder: Path) -> OldFunctionRun | None:
    """Return the run that the file beside a seed's folder records, or None if there is no such file."""
    beside = FolderFormat(f"{folder.name}.json", 2, "a cell of a protocol")
    if not beside.exists(folder.parent):
        return None
    return validated(OldFunctionRun, beside.read(folder.parent), f"{folder}.json")


def combine_configs(folder: Path, earlier: ProtocolConfig, config: ProtocolConfig) -> ProtocolConfig:
    """Return a config that covers both the stored protocol and the new call.

    A folder can gain learners, baselines, cells and seeds. Any other change raises `InputError`.
    """
    fixed = {"axis", "suite", "first", "scored_on", "shared"}
    refuse_other_settings(folder, earlier.model_dump(), config.model_dump(include=fixed))
    for cell in earlier.cells.keys() & config.cells.keys():
        refuse_other_settings(
            folder, {f"the cell {cell}": earlier.cells[cell]}, {f"the cell {cell}": config.cells[cell]}
        )
    learners = earlier.named_learners | config.named_learners
    for name, learner in earlier.named_learners.items():
        if is_function(learner) != is_function(learners[name]):
            raise InputError(f"{folder} would hold both a config and a function named {name}")
    baselines = list(dict.fromkeys([*earlier.baselines, *config.baselines]))
    if clash := learners.keys() & baselines:
        raise InputError(f"{folder} would hold both a learner and a baseline named {clash.pop()}")
    needs_names = any(name != default_name(learner) for name, learner in learners.items())
    changes = {
        "learners": learners if needs_names else list(learners.values()),
        "baselines": baselines,
        "cells": earlier.cells | config.cells,
    }
    return config.model_copy(update=changes)


def pooled_record(keys: Record, summaries: list[dict[str, Any]]) -> Record:
    """Return the record with these keys for the summaries of runs that differ only in their seed."""
    first, shares = summaries[0], [summary["share_of_winnable"] for summary in summaries]
    record = keys | {key: first[key] for key in ("deals", "winnable", "unknown")}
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


def merge_records(earlier: list[Record], records: list[Record]) -> list[Record]:
    """Return both lists of records as one. A new record replaces an old one unless it has fewer seeds."""
    kept: dict[Any, dict[str, Any]] = {}
    for record in [*earlier, *records]:
        key = record["agent"], record["cell"], record["on"], record.get("rules")
        if len(record["shares"]) >= len(kept.get(key, record)["shares"]):
            kept[key] = record
    # Earlier releases stored intervals with the deals held fixed, so every interval is computed again.
    return list(map(_with_mean, kept.values()))


def read_protocol(folder: Path) -> tuple[ProtocolConfig, list[dict[str, Any]]]:
    """Return the config and the records of a protocol's folder."""
    stored = validated(_Stored, PROTOCOL_FOLDER.read(folder), str(folder / MANIFEST))
    return stored.config, [record.model_dump() for record in stored.records]


def write_protocol(folder: Path, config: ProtocolConfig, records: list[Record]) -> None:
    """Write `protocol.json`, with `seeds_of` set to the number of seeds that each record really has."""
    seeds = {
        f"{one['agent']}/{one['cell']}": len(one["shares"])
        for one in records
        if one["agent"] not in config.baselines
    }
    exceptions = {key: count for key, count in seeds.items() if count not in (0, config.seeds)}
    config = config.model_copy(update={"seeds_of": exceptions}) if records else config
    PROTOCOL_FOLDER.write(folder, {"config": config.model_dump(), "records": records})
