"""The manifest of a results folder, in every format version. docs/reference/files.md describes it."""

import contextlib
import dataclasses
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
import pydantic

from scorpion_agents._util.extras import package_versions
from scorpion_agents._util.folders import FolderFormat, refuse_other_settings
from scorpion_agents._util.settings import RulesText, Seed, Settings, validated
from scorpion_agents.benchmark.played import BATCH_SIZE, FRESH_DEALS, Conditions, suite_of
from scorpion_agents.policies.agent import UNVERSIONED, Identity
from scorpion_agents.policies.registry.builtin import RETIRED, VERSIONS
from scorpion_env import STEP_LIMIT, InputError, Rules, solver_limit
from scorpion_env.errors import brief, whole_number
from scorpion_env.rules import SCORPION
from scorpion_env.suites import Deals, checked_deals

RESULTS_FOLDER = FolderFormat("results.json", 4, "a results folder")
MANIFEST = RESULTS_FOLDER.manifest
_GAME_KINDS = ("bench", "duel")
# The settings that must be equal for a benchmark to be resumed.
_MUST_MATCH = ("kind", "rules", "seed", "winnable_only", "batch_size", "fresh_deals", "step_limit", "deals")


class Benchmark(NamedTuple):
    agents: list[Identity]
    deals: Deals
    conditions: Conditions


class _StoredAgent(Settings, extra="ignore"):
    agent: str
    version: str
    settings: dict[str, Any]
    sees_hidden_cards: bool
    train_seed: Seed | None = None
    unfinished: Annotated[list[int], pydantic.Field(min_length=2, max_length=2)] | None = None

    @pydantic.model_validator(mode="after")
    def _fits_its_version(self) -> Self:
        version = self.version.partition("+")[0]  # A search may add the hash of a user's weights.
        if (builtin := VERSIONS.get(version)) is not None:
            validated(builtin.settings, self.settings, self.version)
        elif version not in RETIRED:
            return self
        if self.sees_hidden_cards != (builtin is not None and builtin.sees_hidden_cards):
            sight = "does not see" if self.sees_hidden_cards else "sees"
            raise ValueError(f"{self.version} {sight} hidden cards, but sees_hidden_cards says otherwise")
        return self


class _StoredBenchmark(Settings, extra="ignore"):
    rules: RulesText
    seed: Seed
    winnable_only: bool
    batch_size: pydantic.PositiveInt
    retries: pydantic.NonNegativeInt
    fresh_deals: bool
    resumed_unchecked: bool
    undecided_left_out: bool
    releases: list[str]
    step_limit: Literal[200]
    agents: list[_StoredAgent] = pydantic.Field(min_length=1)


def distinct_deals(deals: Iterable[int], rules: Rules) -> Deals:
    """Check the deals, and refuse any repeat, because repeats would make the intervals too narrow."""
    numbers = checked_deals(deals, rules)
    if isinstance(numbers, np.ndarray):
        ordered = np.sort(numbers)
        if len(repeats := ordered[1:][ordered[1:] == ordered[:-1]]):
            raise InputError(f"deal {repeats[0]} is listed more than once")
    return numbers


def _conditions_to_json(conditions: Conditions) -> dict[str, Any]:
    fields = dataclasses.asdict(conditions)
    del fields["suite"]  # A reader works the suite out from the deals, so that it cannot be wrong.
    kind = "duel" if fields.pop("duel") else "bench"
    return {"kind": kind, **fields, "rules": str(conditions.rules), "step_limit": STEP_LIMIT}


def deals_to_json(deals: Deals) -> Any:
    if isinstance(deals, range) and deals.step == 1:
        return {"first": deals[0], "last": deals[-1]}
    return np.asarray(deals).tolist()


def games_file(folder: Path, index: int, identity: Identity) -> Path:
    return folder / f"{index + 1}-{re.sub(r'[^A-Za-z0-9]+', '-', identity.agent).strip('-')[-40:]}.csv"


def holds_games(path: Path) -> bool:
    """Return whether a games file exists, or else its first rows or a language model's answers do."""
    return path.exists() or any(path.parent.glob(f"{path.stem}.*/[0-9]*"))


@contextlib.contextmanager
def _damage_named(folder: Path) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, InputError) as error:
        raise InputError(f"{folder / MANIFEST} is damaged: {type(error).__name__}: {error}") from None


def read_manifest(folder: Path) -> dict[str, Any]:
    """Return the manifest, with any keys that its format version lacks filled in."""
    stored = RESULTS_FOLDER.read(folder)
    if stored.get("kind") != "bench":
        return stored
    if stored["format_version"] < 2:
        stored = {
            "batch_size": BATCH_SIZE,
            "retries": 0,
            "fresh_deals": False,
            "resumed_unchecked": False,
        } | stored
    if stored["format_version"] < 3:
        with _damage_named(folder):
            # These formats drew fresh deals only from those that the solver decided.
            gives_up = solver_limit(Rules.from_text(stored["rules"])) < solver_limit(SCORPION)
            stored["undecided_left_out"] = gives_up and stored["fresh_deals"] is True
            stored["releases"] = [stored["packages"]["scorpion-env"]] if "packages" in stored else []
    return stored


def stored_deals(folder: Path, stored: dict[str, Any]) -> Deals:
    with _damage_named(folder):
        deals, rules = stored["deals"], Rules.from_text(stored["rules"])
        if isinstance(deals, dict):
            first, last = (whole_number(f"the {end} deal", deals[end], 0) for end in ("first", "last"))
            return distinct_deals(range(first, last + 1), rules)
        if not isinstance(deals, list):
            raise InputError(f"its deals are {brief(deals)}")
        return distinct_deals(deals, rules)


def read_benchmark(folder: Path) -> Benchmark:
    stored = read_manifest(folder)
    if stored.get("kind") not in _GAME_KINDS:
        raise InputError(f"{folder} holds no benchmark: its kind is {stored.get('kind')!r}")
    fields = validated(_StoredBenchmark, stored, f"{folder / MANIFEST} is damaged").model_dump(
        exclude={"step_limit"}
    )
    agents, deals = [Identity(**agent) for agent in fields.pop("agents")], stored_deals(folder, stored)
    fields |= {"rules": Rules.from_text(fields["rules"]), "releases": tuple(fields["releases"])}
    fields |= {"suite": suite_of(deals, fields["rules"]), "duel": stored["kind"] == "duel"}
    return Benchmark(agents, deals, Conditions(**fields))


def stored_fresh_deals(folder: Path) -> Deals | None:
    """Return the deals that the folder lists, if they can have been drawn as fresh deals."""
    if not RESULTS_FOLDER.exists(folder):
        return None
    deals = stored_deals(folder, read_manifest(folder))
    return deals if isinstance(deals, np.ndarray) and deals.min() >= FRESH_DEALS.start else None


@contextlib.contextmanager
def open_store(
    folder: Path | None, settings: dict[str, Any], keys: Iterable[str] | None = None
) -> Iterator[None]:
    """Lock a folder that is new or was made with the same settings. `keys` limits which are compared."""
    if folder is None:
        yield
        return
    with RESULTS_FOLDER.lock(folder):
        if RESULTS_FOLDER.exists(folder):
            wanted = {key: settings[key] for key in keys or settings}
            refuse_other_settings(folder, read_manifest(folder), wanted)
        else:
            RESULTS_FOLDER.write(folder, settings | {"packages": package_versions()})
        yield


@contextlib.contextmanager
def open_benchmark(folder: Path, benchmark: Benchmark) -> Iterator[None]:
    """Lock a folder that is new or was made for these agents, deals and conditions."""
    agents, deals, conditions = benchmark
    settings = {
        **_conditions_to_json(conditions),
        "agents": list(map(dataclasses.asdict, agents)),
        "deals": deals_to_json(deals),
    }
    if RESULTS_FOLDER.exists(folder) and read_manifest(folder).get("kind") in _GAME_KINDS:
        read_benchmark(folder)  # If the manifest is damaged, report that and not a difference in settings.
    with open_store(folder, settings, _MUST_MATCH):
        stored = read_benchmark(folder).agents
        for old, new in zip(stored, agents, strict=False):
            refuse_other_settings(folder, vars(old), _what_must_match(old, new))
        refuse_other_settings(
            folder, {"the number of agents": len(stored)}, {"the number of agents": len(agents)}
        )
        yield


def _what_must_match(old: Identity, new: Identity) -> dict[str, Any]:
    """Return the fields to compare. A run may have finished since, and its seed may be stated late."""
    keys = ["agent", "version", "settings", "sees_hidden_cards"]
    if old.train_seed is not None:
        keys.append("train_seed")
    # Format 2 versioned a policy object by a hash of its code, and format 1 did not hash a module's imports.
    if (new.version == UNVERSIONED and re.fullmatch(r"(code|text)(-[0-9a-f]{6,12})+", old.version)) or (
        new.version.startswith("source-") and new.version.rpartition("-")[0] == old.version
    ):
        keys.remove("version")
    return {key: getattr(new, key) for key in keys}


def amend_manifest(
    folder: Path, conditions: Conditions, agents: Sequence[Identity] = (), deals: Deals | None = None
) -> None:
    """Update the manifest of a locked folder. The file is not touched if nothing in it would change."""
    stored = read_manifest(folder)
    changes = _conditions_to_json(conditions) | {"releases": list(conditions.releases)}
    changes |= {"agents": list(map(dataclasses.asdict, agents))} if agents else {}
    changes |= {} if deals is None else {"deals": deals_to_json(deals)}
    if stored | changes != stored:
        RESULTS_FOLDER.write(folder, stored | changes)
