"""A results folder and its manifest. docs/results.md describes the format."""

import contextlib
import dataclasses
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from scorpion_agents.benchmark.played import BATCH_SIZE, Conditions
from scorpion_agents.extras import package_versions
from scorpion_agents.folders import claimed, refuse_other_settings
from scorpion_agents.players.agent import Identity
from scorpion_agents.registry.builtin import VERSIONS
from scorpion_agents.settings import validated
from scorpion_env import STEP_LIMIT, InputError, Rules
from scorpion_env.errors import brief, whole_number
from scorpion_env.files import parse_stored, read_text, write_atomic
from scorpion_env.suites import Deals, checked_deals

FORMAT_VERSION = 2
MANIFEST = "results.json"
MAX_MANIFEST_BYTES = 256 * 1024**2
_NEW_IN_2 = {"batch_size": BATCH_SIZE, "retries": 0, "fresh_deals": False, "resumed_unchecked": False}


class Benchmark(NamedTuple):
    agents: list[Identity]
    deals: Deals
    conditions: Conditions


def distinct_deals(deals: str | Iterable[int], rules: Rules) -> Deals:
    """Checked deals with no repeats, which would make the intervals too narrow."""
    numbers = checked_deals(deals, rules)
    if isinstance(numbers, np.ndarray):
        ordered = np.sort(numbers)
        if len(repeats := ordered[1:][ordered[1:] == ordered[:-1]]):
            raise InputError(f"deal {repeats[0]} is listed more than once")
    return numbers


def bench_settings(agents: Sequence[Identity], deals: Deals, conditions: Conditions) -> dict[str, Any]:
    return {
        "kind": "bench",
        **vars(conditions),
        "rules": str(conditions.rules),
        "step_limit": STEP_LIMIT,
        "agents": [dataclasses.asdict(identity) for identity in agents],
        "deals": _deals_to_json(deals),
    }


def census_settings(deals: Deals, rules: Rules, max_positions: int) -> dict[str, Any]:
    return {
        "kind": "census",
        "rules": str(rules),
        "max_positions": max_positions,
        "deals": _deals_to_json(deals),
    }


def bound_settings(deals: Deals, method: dict[str, Any]) -> dict[str, Any]:
    return {"kind": "bound", **method, "deals": _deals_to_json(deals)}


def _deals_to_json(deals: Deals) -> Any:
    if isinstance(deals, range) and deals.step == 1:
        return {"first": deals[0], "last": deals[-1]}
    return np.asarray(deals).tolist()


def _deals_from_json(stored: Any, rules: Rules) -> Deals:
    if isinstance(stored, dict):
        first, last = (whole_number(f"the {end} deal", stored[end], 0) for end in ("first", "last"))
        return distinct_deals(range(first, last + 1), rules)
    if not isinstance(stored, list):
        raise InputError(f"its deals are {brief(stored)}")
    return distinct_deals(stored, rules)


def games_file(folder: Path, index: int, identity: Identity) -> Path:
    return folder / f"{index + 1}-{re.sub(r'[^A-Za-z0-9]+', '-', identity.agent).strip('-')[-40:]}.csv"


def _read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    if not path.exists():
        raise InputError(f"{folder} holds no results: it has no {MANIFEST}")
    stored = parse_stored(read_text(path, MAX_MANIFEST_BYTES), str(path), FORMAT_VERSION)
    return _NEW_IN_2 | stored if stored["format_version"] == 1 and stored.get("kind") == "bench" else stored


def read_benchmark(folder: Path) -> Benchmark:
    stored = _read_manifest(folder)
    if stored.get("kind") != "bench":
        raise InputError(f"{folder} holds no benchmark: its kind is {stored.get('kind')!r}")
    try:
        rules = Rules.from_text(stored["rules"])
        counts: Any = {
            name: whole_number(name, stored[name], 0) for name in ("seed", "batch_size", "retries")
        }
        flags = {name: stored[name] for name in ("winnable_only", "fresh_deals", "resumed_unchecked")}
        if any(type(flag) is not bool for flag in flags.values()) or stored["step_limit"] != STEP_LIMIT:
            raise InputError(f"its flags must be true or false, and its step_limit {STEP_LIMIT}")
        if not (agents := [_identity(agent) for agent in stored["agents"]]):
            raise InputError("it lists no agents")
        return Benchmark(
            agents, _deals_from_json(stored["deals"], rules), Conditions(rules, **counts, **flags)
        )
    except (KeyError, TypeError, AttributeError, InputError) as error:
        raise InputError(f"{folder / MANIFEST} is damaged: {type(error).__name__}: {error}") from None


def _identity(stored: dict[str, Any]) -> Identity:
    identity = Identity(**{field.name: stored[field.name] for field in dataclasses.fields(Identity)})
    if [type(value) for value in vars(identity).values()] != [str, str, dict, bool]:
        raise InputError("an agent's entry has a value of the wrong type")
    if (builtin := VERSIONS.get(identity.version)) is not None:
        validated(builtin.settings, identity.settings, identity.version)
        if identity.sees_hidden_cards != builtin.sees_hidden_cards:
            sight = "sees" if builtin.sees_hidden_cards else "does not see"
            raise InputError(f"{identity.version} {sight} hidden cards, but sees_hidden_cards says otherwise")
    return identity


def read_bound(folder: Path) -> tuple[dict[str, Any], Deals] | None:
    """The manifest and the deals, if the folder holds a bound."""
    stored = _read_manifest(folder)
    if stored.get("kind") != "bound":
        return None
    try:
        return stored, _deals_from_json(stored["deals"], Rules.from_text(stored["rules"]))
    except (KeyError, InputError) as error:
        raise InputError(f"{folder / MANIFEST} is damaged: {type(error).__name__}: {error}") from None


def stored_version(folder: Path | None, index: int) -> str:
    """Of the agent at that place in a benchmark that has begun there; otherwise empty."""
    if folder is None or not (folder / MANIFEST).exists() or _read_manifest(folder).get("kind") != "bench":
        return ""
    return "".join(agent.version for agent in read_benchmark(folder).agents[index : index + 1])


def stored_fresh_deals(folder: Path) -> Deals | None:
    stored = _read_manifest(folder) if (folder / MANIFEST).exists() else {}
    if stored.get("kind") in ("census", "bound"):
        return _deals_from_json(stored.get("deals"), Rules())
    return read_benchmark(folder).deals if stored.get("fresh_deals") else None


@contextlib.contextmanager
def open_store(folder: Path, settings: dict[str, Any]) -> Iterator[None]:
    """Hold a folder that is new, or was started with these very settings."""
    with claimed(folder, MANIFEST):
        if (folder / MANIFEST).exists():
            _refuse_changes(folder, settings)
        else:
            _write_manifest(folder, settings | {"packages": package_versions()})
        yield


def _write_manifest(folder: Path, stored: dict[str, Any]) -> None:
    manifest = {"format_version": FORMAT_VERSION, **stored} | {"format_version": FORMAT_VERSION}
    write_atomic(folder / MANIFEST, json.dumps(manifest, indent=1) + "\n")


def amend_manifest(folder: Path, **changes: Any) -> None:
    _write_manifest(folder, _read_manifest(folder) | changes)


def _refuse_changes(folder: Path, settings: dict[str, Any]) -> None:
    stored, wanted = _read_manifest(folder), dict(settings)
    if stored.get("kind") == settings["kind"] == "bench":
        old_agents, new_agents = read_benchmark(folder).agents, wanted.pop("agents")
        for old, new in zip(old_agents, new_agents, strict=False):
            same = {"version": old.version} if _may_be_same_code(old.version, new["version"]) else {}
            refuse_other_settings(folder, vars(old), new | same)
        refuse_other_settings(
            folder, {"the number of agents": len(old_agents)}, {"the number of agents": len(new_agents)}
        )
        del wanted["retries"], wanted["resumed_unchecked"]  # these may rise; the manifest keeps the highest
    refuse_other_settings(folder, stored, wanted)


def _may_be_same_code(old: str, new: str) -> bool:
    """Whether only playing some deals again can tell: an object's settings include its counters, and
    version 1 hashed neither objects nor the modules that a policy imports.
    """
    if new.startswith("code-"):
        return old == "unversioned" or old.rpartition("-")[0] == new.rpartition("-")[0]
    return new.startswith("source-") and new.rpartition("-")[0] == old
