"""What a report is made from: the results in its sources, each under a name of its own."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from scorpion_agents.analysis.risk import DealRisks
from scorpion_agents.benchmark.bound import stored_bound
from scorpion_agents.benchmark.report.curves import LearningCurves, protocol_curves, run_curves
from scorpion_agents.benchmark.results import Results, load_results
from scorpion_agents.benchmark.store import protocol_manifest
from scorpion_agents.benchmark.store.folder import MANIFEST, read_manifest
from scorpion_agents.policies.runs import folder as run_folder
from scorpion_env import InputError
from scorpion_env._util.files import checked_path
from scorpion_env.errors import brief

Source = str | os.PathLike[str] | Results


class Entry(NamedTuple):
    results: Results
    summary: dict[str, Any]  # its agent is a name that no other entry has
    name: str  # for people: its label, with no more of a folder's path than tells it apart
    risks: DealRisks | None = None

    @property
    def is_duel(self) -> bool:
        return bool(self.summary.get("duel"))


def winnable_counts(entries: Sequence[Entry]) -> str:
    """Return a sentence that gives the sample size of each entry's row."""
    counts = [f"{entry.summary['winnable']:,}" for entry in entries]
    if len(set(counts)) == 1:
        return f"Winnable deals in each row: {counts[0]}."
    return f"Winnable deals, row by row: {'; '.join(counts)}."


class Sources(NamedTuple):
    results: list[tuple[str, Results]]  # with where each came from
    bounds: list[dict[str, Any]]
    curves: list[LearningCurves]


def load_sources(sources: Source | Sequence[Source]) -> Sources:
    listed = [sources] if isinstance(sources, str | os.PathLike | Results) else sources
    if not isinstance(listed, Sequence) or not listed:
        raise InputError(f"a report needs at least one results folder, not {brief(sources)}")
    found, runs, seen = Sources([], [], []), list[Path](), set[Path]()
    for place, source in enumerate(listed, 1):
        if isinstance(source, Results):
            found.results.append((str(place), source))
            continue
        for path in _manifests(checked_path(source)):
            if path.resolve() in seen:
                continue
            seen.add(path.resolve())
            if path.name == run_folder.MANIFEST:
                runs.append(path.parent)
            elif path.name == protocol_manifest.MANIFEST:
                found.curves.append(protocol_curves(*protocol_manifest.read_protocol(path.parent)))
            elif limit := stored_bound(path.parent):
                found.bounds.append(limit)
            else:
                found.results.extend((str(path.parent), results) for results in load_results(path.parent))
    return found._replace(curves=[*found.curves, *run_curves(runs)])


def _manifests(folder: Path) -> list[Path]:
    """The folder's own results or else all that lies beneath it, where a protocol stands for its runs."""
    if (folder / MANIFEST).exists():
        return [folder / MANIFEST]
    results = [
        path for path in sorted(folder.rglob(MANIFEST)) if read_manifest(path.parent).get("kind") != "census"
    ]
    protocols = sorted(folder.rglob(protocol_manifest.MANIFEST))
    runs = [
        path
        for path in sorted(folder.rglob(run_folder.MANIFEST))
        if path.with_name(run_folder.LATEST).exists()
        and not any(one.parent in path.parents for one in protocols)
    ]
    # Its curves say which deals a learner was trained on, and a leaderboard of them would not.
    trained = {path for one in protocols for path in one.parent.glob(f"results/*/*/trained/*/{MANIFEST}")}
    return [*(path for path in results if path not in trained), *protocols, *runs] or [folder / MANIFEST]
