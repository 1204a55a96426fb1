"""Finding and loading the results, bounds, protocols and training runs that a report is made from."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from scorpion_agents.benchmark.bound import stored_bound
from scorpion_agents.benchmark.played import suite_of
from scorpion_agents.benchmark.report.curves import StoredProtocol
from scorpion_agents.benchmark.results import Results, load_results
from scorpion_agents.benchmark.store import protocol_manifest
from scorpion_agents.benchmark.store.folder import MANIFEST, read_manifest, stored_deals
from scorpion_agents.policies.runs import folder as run_folder
from scorpion_env import InputError, Rules
from scorpion_env._util.files import checked_path
from scorpion_env.errors import brief, unknown

Source = str | os.PathLike[str] | Results

REFERENCE_CURVES = Path(__file__).with_name("reference_curves")
_REFERENCE_PREFIX = "reference:"


class Sources(NamedTuple):
    results: list[tuple[str, Results]]  # Each comes with its folder, or its position among the sources.
    bounds: list[dict[str, Any]]
    protocols: list[StoredProtocol]
    runs: list[Path]


def load_sources(sources: Source | Sequence[Source]) -> Sources:
    """Load and verify everything in the sources. A folder that is named twice is loaded once."""
    listed = [sources] if isinstance(sources, str | os.PathLike | Results) else sources
    if not isinstance(listed, Sequence) or not listed:
        raise InputError(f"a report needs at least one results folder, not {brief(sources)}")
    found, seen = Sources([], [], [], []), set[Path]()
    for place, source in enumerate(listed, 1):
        if isinstance(source, Results):
            _add_results(found, str(place), source)
            continue
        for path in _manifests(_folder_of(source)):
            if path.resolve() not in seen:
                seen.add(path.resolve())
                _add_folder(found, path)
    return found


def _folder_of(source: str | os.PathLike[str]) -> Path:
    folder = checked_path(source)
    if not str(folder).startswith(_REFERENCE_PREFIX):
        return folder
    name = str(folder).removeprefix(_REFERENCE_PREFIX)
    bundled = {path.name: path for path in sorted(REFERENCE_CURVES.iterdir())}
    if name not in bundled:
        raise unknown("reference curve", name, bundled)
    return bundled[name]


def _manifests(folder: Path) -> list[Path]:
    """Return the folder's own results manifest or, if it has none, every manifest beneath it."""
    if (folder / MANIFEST).exists():
        return [folder / MANIFEST]
    results = [
        path for path in sorted(folder.rglob(MANIFEST)) if read_manifest(path.parent).get("kind") != "census"
    ]
    protocols = sorted(folder.rglob(protocol_manifest.MANIFEST))
    runs = [
        path
        for path in sorted(folder.rglob(run_folder.MANIFEST))
        if path.with_name(run_folder.LATEST).exists() or path.with_name(run_folder.HISTORY).exists()
    ]
    # Games on a run's own training deals would look like test scores in a leaderboard, so they are left out.
    trained = {path for one in protocols for path in one.parent.glob(f"results/*/*/trained/*/{MANIFEST}")}
    return [*(path for path in results if path not in trained), *protocols, *runs] or [folder / MANIFEST]


def _add_folder(found: Sources, manifest: Path) -> None:
    folder = manifest.parent
    if manifest.name == run_folder.MANIFEST:
        found.runs.append(folder)
    elif manifest.name == protocol_manifest.MANIFEST:
        is_reference = folder.parent == REFERENCE_CURVES
        found.protocols.append(StoredProtocol(*protocol_manifest.read_protocol(folder), folder, is_reference))
    elif bound := stored_bound(folder):
        deals = stored_deals(folder, read_manifest(folder))
        suite = suite_of(deals, Rules.from_text(bound["rules"]))
        found.bounds.append(
            bound | {"suite": suite, "first_deal": int(deals[0]), "last_deal": int(deals[-1])}
        )
    else:
        for results in load_results(folder):
            _add_results(found, str(folder), results)


def _add_results(found: Sources, origin: str, results: Results) -> None:
    """Add results unless they repeat earlier ones, as a protocol's baseline does in every cell."""
    if not any(_are_same_games(results, earlier) for _, earlier in found.results):
        found.results.append((origin, results))


def _are_same_games(first: Results, second: Results) -> bool:
    return (
        (first._identity, first.rules, first.seed) == (second._identity, second.rules, second.seed)
        and np.array_equal(first.deals, second.deals)
        and all(one.actions == other.actions for one, other in zip(first._games, second._games, strict=True))
    )
