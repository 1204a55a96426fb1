"""A protocol's settings, and the file `protocol.json`, which stores those settings with the records."""

import hashlib
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, field_validator

from scorpion_agents._util.folders import FolderFormat, refuse_other_settings
from scorpion_agents._util.settings import RulesText, Settings, validated
from scorpion_agents.policies.runs.config import AnyConfig, is_function
from scorpion_agents.policies.runs.folder import check_source
from scorpion_env import InputError
from scorpion_env.kernels import Array

PROTOCOL_FOLDER = FolderFormat("protocol.json", 2, "a protocol's folder")
MANIFEST = PROTOCOL_FOLDER.manifest

FOLDER_NAME = r"^\w[\w.-]{0,63}$"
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


def merge_records(earlier: list[dict[str, Any]], records: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return both lists of records as one. A new record replaces an old one unless it has fewer seeds."""
    kept: dict[Any, dict[str, Any]] = {}
    for record in [*earlier, *records]:
        key = record["agent"], record["cell"], record["on"], record.get("rules")
        if len(record["shares"]) >= len(kept.get(key, record)["shares"]):
            kept[key] = record
    return list(kept.values())


def read_protocol(folder: Path) -> tuple[ProtocolConfig, list[dict[str, Any]]]:
    """Return the config and the records of a protocol's folder."""
    stored = validated(_Stored, PROTOCOL_FOLDER.read(folder), str(folder / MANIFEST))
    return stored.config, [record.model_dump() for record in stored.records]


def write_protocol(folder: Path, config: ProtocolConfig, records: list[dict[str, Any]]) -> None:
    """Write `protocol.json`, with `seeds_of` set to the number of seeds that each record really has."""
    seeds = {
        f"{one['agent']}/{one['cell']}": len(one["shares"])
        for one in records
        if one["agent"] not in config.baselines
    }
    exceptions = {key: count for key, count in seeds.items() if count not in (0, config.seeds)}
    config = config.model_copy(update={"seeds_of": exceptions}) if records else config
    PROTOCOL_FOLDER.write(folder, {"config": config.model_dump(), "records": records})
