"""A report's curves: scores by a protocol's cells and by CPU time, and the table of any curves."""

import collections
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from scorpion_agents._util.text import printable
from scorpion_agents.benchmark.report import names
from scorpion_agents.benchmark.report.entries import Entry
from scorpion_agents.benchmark.statistics.intervals import over_seeds_and_sample
from scorpion_agents.benchmark.store.protocol_manifest import ProtocolConfig
from scorpion_agents.tables import POOLED_INTERVALS, Table, label, score_keys, share

CPU_AXIS = "CPU time per winnable deal"
_CPU_KEY = "cpu_seconds_a_winnable_deal"
_RUN_KEYS = ("frames", "fewest_frames", "faults")
_TRAINING_DEALS = "its training deals"


class Curve(NamedTuple):
    """One method's scores. Each dict is keyed by the points on the x axis.

    Attributes:
        name: The method's name.
        shares: Each training seed's share of the deals.
        is_on_training_deals: Whether the method was scored on the deals that it was trained on.
        details: The number of `deals` that each share is of, and the `ci95` of the mean share. A protocol's
            cell may also have the keys `frames`, `fewest_frames` and `faults` of its record.
        is_baseline: Whether this is one of a protocol's baselines, which are not trained.
        is_constant: Whether this is a baseline that has the same score in every cell.
        cell: For a protocol with `scored_on`, the name of its axis and of the cell that trained the method.
            The points on the x axis are then the rules that the method was scored on.
    """

    name: str
    shares: dict[Any, list[float]]
    is_on_training_deals: bool = False
    details: Mapping[Any, dict[str, Any]] = {}
    is_baseline: bool = False
    is_constant: bool = False
    cell: tuple[str, str] | None = None

    @property
    def legend(self) -> str:
        name = f"{self.name}, {' '.join(self.cell)}" if self.cell else self.name
        return f"{name}, on its training deals" if self.is_on_training_deals else name


class LearningCurves(NamedTuple):
    """The curves of one panel of a figure. Pickled reports refer to this class and to `Curve`.

    Attributes:
        axis: The name of the x axis, whose points are numbers or the names of a protocol's cells.
        deals: The name of the deals that were played.
        curves: The curves.
        of_winnable: Whether the shares are of the winnable deals, or of all the deals.
        by_risk: Whether the shares are estimated by risk.
    """

    axis: str
    deals: str
    curves: list[Curve]
    of_winnable: bool = True
    by_risk: bool = False

    @property
    def kind(self) -> str:
        """The kind of figure that shows these curves."""
        if any(isinstance(point, str) for curve in self.curves for point in curve.shares):
            return "cells"
        return "cost" if self.axis == CPU_AXIS else "curves"


class StoredProtocol(NamedTuple):
    """The contents of a protocol's folder. `is_reference` marks the curves that ship with the package."""

    config: ProtocolConfig
    records: list[dict[str, Any]]
    folder: Path
    is_reference: bool


def point_details(shares: list[float], deals: int) -> dict[str, Any]:
    return {"ci95": over_seeds_and_sample(shares, deals) if shares else None, "deals": deals}


def deals_name(deals: str, rules: str) -> str:
    return deals if rules == "scorpion" else f"{deals} under {rules}"


def protocol_curves(config: ProtocolConfig, records: list[dict[str, Any]]) -> LearningCurves:
    """Return a protocol's scores by cell. A cell has no shares if its winnable deals are not known."""
    if config.scored_on:
        return _transfer_curves(config, records)
    by_curve = collections.defaultdict(list)
    for record in records:
        by_curve[label({"sees_hidden_cards": False} | record), record["on"]].append(record)
    curves, all_cells = [], {record["cell"] for record in records}
    for (agent, on), cells in by_curve.items():
        curve = record_curve(agent, {one["cell"]: one for one in cells}, is_on_training_deals=on == "trained")
        is_baseline = cells[0]["agent"] in config.baselines
        scores = {(*record["shares"], record["winnable"]) for record in cells}
        is_constant = is_baseline and len(scores) == 1 and len(cells) == len(all_cells) > 1
        curves.append(curve._replace(is_baseline=is_baseline, is_constant=is_constant))
    deals = deals_name(config.suite, config.shared.get("rules", "scorpion"))
    return LearningCurves(config.axis, deals, curves)


def _transfer_curves(config: ProtocolConfig, records: list[dict[str, Any]]) -> LearningCurves:
    """Return a curve for each learner in each cell, whose points are the rules that it was scored on."""
    by_curve: dict[Any, dict[str, Any]] = collections.defaultdict(dict)
    for record in records:
        cell = None if record["agent"] in config.baselines else (printable(config.axis), record["cell"])
        agent = label({"sees_hidden_cards": False} | record)
        by_curve[agent, cell][record.get("rules", _TRAINING_DEALS)] = record
    curves = []
    for (agent, cell), by_rules in sorted(by_curve.items(), key=lambda curve: curve[0][1] is None):
        curves.append(record_curve(agent, by_rules, is_baseline=cell is None, cell=cell))
    return LearningCurves("scored on", config.suite, curves)


def record_curve(name: str, records: Mapping[Any, dict[str, Any]], **fields: Any) -> Curve:
    """Return the curve that has one of a protocol's records at each point."""
    details = {
        at: point_details(record["shares"], record["winnable"])
        | {key: record[key] for key in _RUN_KEYS if key in record}
        for at, record in records.items()
    }
    return Curve(name, {at: record["shares"] for at, record in records.items()}, details=details, **fields)


def cell_curves(protocols: Sequence[StoredProtocol]) -> list[LearningCurves]:
    """Return one panel for each experiment. Folders of the same experiment share their panel."""
    experiments: list[list[StoredProtocol]] = []
    for protocol in protocols:
        same = (group for group in experiments if all(_is_same_experiment(protocol, one) for one in group))
        if (group := next(same, None)) is None:
            experiments.append(group := [])
        group.append(protocol)
    has_own = not all(protocol.is_reference for protocol in protocols)
    return [_experiment_curves(group, mark_reference=has_own) for group in experiments]


def _is_same_experiment(first: StoredProtocol, second: StoredProtocol) -> bool:
    """Return whether two protocols agree in their shared settings, and in every cell that both have."""

    def conditions(protocol: StoredProtocol) -> dict[Any, Any]:
        config = protocol.config
        sizes = {(one["cell"], one["on"], one.get("rules")): one["winnable"] for one in protocol.records}
        design = config.axis, config.suite, config.first, config.scored_on, config.shared
        return {None: design, **config.cells, **sizes}

    one, other = conditions(first), conditions(second)
    return all(one[key] == other[key] for key in one.keys() & other.keys())


def _experiment_curves(protocols: list[StoredProtocol], mark_reference: bool) -> LearningCurves:
    """Return the protocols' curves in one panel. A name that two folders use is followed by the folder."""
    own_names = [{record["agent"] for record in one.records} for one in protocols if not one.is_reference]
    curves = []
    for protocol in protocols:
        panel = protocol_curves(protocol.config, protocol.records)
        for curve in panel.curves:
            suffix = (
                f" [{protocol.folder}]"
                if sum(curve.name.partition(" ")[0] in used for used in own_names) > 1
                else ""
            )
            if protocol.is_reference and mark_reference:
                suffix = " (reference)"
            curves.append(curve._replace(name=printable(curve.name + suffix)))
    return panel._replace(curves=curves)


def cost_curves(methods: list[Entry], labels: names.Labels) -> LearningCurves:
    """Return one task's scores by CPU time, with a curve for each agent across its settings."""
    first, timed = methods[0].summary, [method for method in methods if method.summary[_CPU_KEY]]
    score, interval, size = score_keys(first)
    if with_risk := [method for method in timed if method.summary.get("risk_ci95")]:
        timed, score, interval = with_risk, "share_by_risk", "risk_ci95"
    stems, agents = [method.stem for method in timed], collections.defaultdict(list)
    for method in timed:
        agent = method.stem.partition(",")[0] if stems.count(method.stem) == 1 else method.short
        agents[label(method.summary | {"agent": labels.find(agent) or agent})].append(method)
    curves = []
    for agent, settings in sorted(agents.items()):
        points = {method.summary[_CPU_KEY]: method.summary for method in settings}
        shares = {seconds: [summary[score]] * summary["runs"] for seconds, summary in points.items()}
        details = {seconds: {"ci95": points[seconds][interval], "deals": first[size]} for seconds in points}
        curves.append(Curve(agent if len(settings) > 1 else settings[0].name, shares, details=details))
    deals = deals_name(first["suite"] or "the benchmark", first["rules"])
    return LearningCurves(CPU_AXIS, deals, curves, size == "winnable", bool(with_risk))


def relabelled(panel: LearningCurves, labels: names.Labels) -> LearningCurves:
    """Return the panel with the user's new names for its curves."""
    curves = [curve._replace(name=labels.find(curve.name) or curve.name) for curve in panel.curves]
    labels.check_distinct([curve.name for curve in panel.curves], [curve.name for curve in curves])
    return panel._replace(curves=curves)


def curve_table(panel: LearningCurves) -> Table:
    """Return a row for each point of each curve. A constant baseline has one row for all the cells."""
    records, cells = [], []
    for curve in panel.curves:
        rows = []
        for point, shares in curve.shares.items():
            details, mean = curve.details[point], float(np.mean(shares)) if shares else None
            if shares:
                record = {"agent": curve.legend, "at": point, "runs": len(shares), "mean": mean}
                record |= {"low": min(shares), "high": max(shares), "of_winnable": panel.of_winnable}
                records.append(record | details | ({"cell": curve.cell[1]} if curve.cell else {}))
            at = point if isinstance(point, str) else f"{point:,}"
            sample = [str(len(shares) or "-"), f"{details['deals']:,}"]
            rows.append([curve.legend, at, *sample, *share(mean, details["ci95"]), *_run_cells(details)])
        cells += [[curve.legend, "any", *rows[0][2:]]] if curve.is_constant else rows
    scale = "winnable deals" if panel.of_winnable else "deals"
    headings = ["agent", printable(panel.axis), "seeds", scale, "won", "95% CI", "frames played", "faults"]
    title = printable(f"Share of {scale} won on {panel.deals}, by {panel.axis}")
    note, text_columns = f"Means over training seeds. {POOLED_INTERVALS}", 2 if panel.kind == "cells" else 1
    return Table("curves", title, headings, cells, records, note, text_columns).without_empty_columns()


def _run_cells(details: dict[str, Any]) -> list[str]:
    """Return the cells for the frames that a protocol's runs played, and for their policies' faults."""
    frames = [f"{details[key]:,}" for key in ("fewest_frames", "frames") if key in details]
    faults = [f"{kind.replace('_', ' ')}: {count:,}" for kind, count in details.get("faults", {}).items()]
    return [" to ".join(dict.fromkeys(frames)) or "-", printable(", ".join(faults)) or "-"]
