"""Learning curves, from a protocol's folder or from training runs."""

import collections
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from scorpion_agents.benchmark.report.protocol_curves import by_curve
from scorpion_agents.benchmark.store.protocol_manifest import ProtocolConfig
from scorpion_agents.policies.runs import folder as run_folder
from scorpion_agents.policies.weights import load_weights
from scorpion_agents.tables import Table
from scorpion_env import Rules, deal_verdicts, suite


class Curve(NamedTuple):
    name: str
    shares: dict[Any, list[float]]  # at each point of the axis, each seed's share of the winnable deals
    is_on_training_deals: bool = False
    sizes: Mapping[Any, int] = {}  # The number of deals behind each share.


class LearningCurves(NamedTuple):
    axis: str  # its points are numbers, or the names of a protocol's cells
    deals: str  # which were played
    curves: list[Curve]


def protocol_curves(config: ProtocolConfig, records: list[dict[str, Any]]) -> LearningCurves:
    curves = [
        Curve(
            agent,
            {record["cell"]: record["shares"] for record in curve},
            on == "trained",
            {record["cell"]: record["winnable"] for record in curve},
        )
        for (agent, on), curve in by_curve(records).items()
    ]
    return LearningCurves(config.axis, config.suite, curves)


def run_curves(folders: list[Path]) -> list[LearningCurves]:
    """Each run's validations. Finished runs that differ only in their seed make one curve."""
    groups: dict[Any, dict[int, Path]] = collections.defaultdict(dict)
    for folder in folders:
        recipe = folder if run_folder.unfinished_frames(folder) else run_folder.recipe_hash(folder)
        seed = run_folder.read_config(folder).seed
        groups[recipe if seed not in groups.get(recipe, ()) else folder][seed] = folder
    panels = collections.defaultdict(list)  # Only curves on the same validation deals share a panel.
    for runs in (list(group.values()) for group in groups.values()):
        histories = [_validations(folder) for folder in runs]
        shared = sorted(set.intersection(*map(set, histories)))
        name = _name(runs) + " (unfinished)" * bool(run_folder.unfinished_frames(runs[0]))
        if not shared:
            continue
        config, size = run_folder.read_config(runs[0]), _winnable_deals(runs[0])
        shares = {frames: [history[frames] for history in histories] for frames in shared}
        deals = f"the first {config.validation_deals:,} of validation ({config.rules}), {size:,} winnable"
        panels[deals].append(Curve(name, shares, sizes=dict.fromkeys(shares, size)))
    return [LearningCurves("frames", deals, curves) for deals, curves in panels.items()]


def _winnable_deals(folder: Path) -> int:
    config = run_folder.read_config(folder)
    deals = suite("validation")[: config.validation_deals]
    return int((deal_verdicts(deals, rules=Rules.from_text(config.rules)) == 1).sum())


def _name(runs: list[Path]) -> str:
    is_set_of_seeds = len(runs) > 1 and all(
        run.name.startswith("seed-") and run.parent == runs[0].parent for run in runs
    )
    return str(runs[0].parent) if is_set_of_seeds else ", ".join(map(str, runs))


def _validations(folder: Path) -> dict[int, float]:
    """From the checkpoint, since a spreadsheet may have had its way with `validation.csv`."""
    rows = load_weights(folder / run_folder.LATEST).notes.get("history", [])
    return {row["steps"]: row["share_of_winnable"] for row in rows if row.get("share_of_winnable", "") != ""}


def curve_table(chart: LearningCurves) -> Table:
    records, cells = [], []
    for curve in chart.curves:
        name = curve.name + ", on its training deals" * curve.is_on_training_deals
        for point, shares in curve.shares.items():
            if shares:
                mean, low, high = float(np.mean(shares)), min(shares), max(shares)
                records.append(
                    {"agent": name, "at": point, "runs": len(shares), "mean": mean, "low": low, "high": high}
                )
                at = point if isinstance(point, str) else f"{point:,}"
                spread = f"{100 * low:.1f}-{high:.1%}" if len(shares) > 1 else "-"
                records[-1]["deals"] = curve.sizes[point]
                cells.append([name, at, str(len(shares)), f"{curve.sizes[point]:,}", f"{mean:.1%}", spread])
    headings = ["agent", chart.axis, "seeds", "winnable deals", "of winnable", "range of seeds"]
    return Table(
        "curves", f"Share of the winnable deals of {chart.deals}, by {chart.axis}", headings, cells, records
    )
