"""A report's curves: scores by training frames, by a protocol's cells, and by CPU time."""

import collections
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from scorpion_agents._util.text import printable
from scorpion_agents.benchmark.report import names
from scorpion_agents.benchmark.report.methods import POOLED_INTERVALS, Method
from scorpion_agents.benchmark.report.protocol_curves import by_curve, curve_name
from scorpion_agents.benchmark.statistics.intervals import over_seeds_and_sample
from scorpion_agents.benchmark.store.protocol_manifest import ProtocolConfig
from scorpion_agents.policies.runs import folder as run_folder
from scorpion_agents.policies.weights import load_weights
from scorpion_agents.tables import Table, label, share
from scorpion_env import Rules, deal_verdicts, suite

CPU_AXIS = "CPU time per winnable deal"


class Curve(NamedTuple):
    """One method's scores. Each dict is keyed by the points on the x axis.

    Attributes:
        name: The method's name.
        shares: Each training seed's share of the deals.
        is_on_training_deals: Whether the method was scored on the deals that it was trained on.
        sizes: The number of deals that each share is of.
        intervals: The 95% interval of the mean share.
        is_baseline: Whether this is one of a protocol's baselines, which are not trained.
        is_constant: Whether this is a baseline that has the same score in every cell.
    """

    name: str
    shares: dict[Any, list[float]]
    is_on_training_deals: bool = False
    sizes: Mapping[Any, int] = {}
    intervals: Mapping[Any, tuple[float, float]] = {}
    is_baseline: bool = False
    is_constant: bool = False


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
    config: ProtocolConfig
    records: list[dict[str, Any]]
    folder: Path
    is_reference: bool


def _curve(name: str, shares: dict[Any, list[float]], sizes: dict[Any, int]) -> Curve:
    intervals = {point: over_seeds_and_sample(shares[point], sizes[point]) for point in shares}
    return Curve(name, shares, sizes=sizes, intervals=intervals)


def _deals_name(deals: str, rules: str) -> str:
    return deals if rules == "scorpion" else f"{deals} under {rules}"


def protocol_curves(config: ProtocolConfig, records: list[dict[str, Any]]) -> LearningCurves:
    """Return a protocol's scores by cell. Cells whose winnable deals are not known are left out."""
    curves = []
    for (agent, on), cells in by_curve([record for record in records if record["shares"]]).items():
        shares = {record["cell"]: record["shares"] for record in cells}
        curve = _curve(agent, shares, {record["cell"]: record["winnable"] for record in cells})
        is_baseline = cells[0]["agent"] in config.baselines
        scores = {(*record["shares"], record["winnable"]) for record in cells}
        is_constant = is_baseline and len(scores) == 1 and len(cells) == len(config.cells) > 1
        curve = curve._replace(is_on_training_deals=on == "trained")
        curves.append(curve._replace(is_baseline=is_baseline, is_constant=is_constant))
    deals = _deals_name(config.suite, config.shared.get("rules", "scorpion"))
    return LearningCurves(config.axis, deals, curves)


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
    def conditions(protocol: StoredProtocol) -> dict[Any, Any]:
        config = protocol.config
        sizes = {(record["cell"], record["on"]): record["winnable"] for record in protocol.records}
        return {None: (config.axis, config.suite, config.first, config.shared), **config.cells, **sizes}

    one, other = conditions(first), conditions(second)
    return all(one[key] == other[key] for key in one.keys() & other.keys())


def _experiment_curves(protocols: list[StoredProtocol], mark_reference: bool) -> LearningCurves:
    panels = [protocol_curves(protocol.config, protocol.records) for protocol in protocols]
    own_names = collections.Counter(
        name
        for panel, protocol in zip(panels, protocols, strict=True)
        for name in {curve.name for curve in panel.curves if not protocol.is_reference}
    )
    curves = []
    for protocol, panel in zip(protocols, panels, strict=True):
        for curve in panel.curves:
            suffix = f" [{protocol.folder}]" if own_names[curve.name] > 1 else ""
            if protocol.is_reference and mark_reference:
                suffix = " (reference)"
            curves.append(curve._replace(name=printable(curve.name + suffix)))
    return panels[0]._replace(curves=curves)


def use_method_intervals(
    panels: list[LearningCurves], methods: Iterable[Method]
) -> tuple[list[LearningCurves], set[int]]:
    """Give each cell whose games are in the report its method's interval, so that the two agree.

    Returns:
        The panels, and the `id` of each method that they show.
    """
    by_scores = {
        (method.stem.partition("/")[0], method.record["winnable"], *sorted(method.shares)): method
        for method in methods
        if method.of_winnable
    }
    shown = set()

    def interval(curve: Curve, cell: str) -> Any:
        learner = curve.name.partition(" ")[0]
        if method := by_scores.get((learner, curve.sizes[cell], *sorted(curve.shares[cell]))):
            shown.add(id(method))
            return method.record["share_ci95"]
        return curve.intervals[cell]

    def updated(curve: Curve) -> Curve:
        return curve._replace(intervals={cell: interval(curve, cell) for cell in curve.shares})

    return [panel._replace(curves=list(map(updated, panel.curves))) for panel in panels], shown


def run_curves(folders: list[Path]) -> list[LearningCurves]:
    """Return the validation curves of training runs, with one panel for each set of validation deals.

    Finished runs that differ only in their seed make one curve.
    """
    by_recipe: dict[Any, dict[int, Path]] = collections.defaultdict(dict)
    for folder in folders:
        recipe = folder if run_folder.unfinished_frames(folder) else run_folder.recipe_hash(folder)
        seed = run_folder.read_config(folder).seed
        by_recipe[recipe if seed not in by_recipe.get(recipe, ()) else folder][seed] = folder
    groups = [list(group.values()) for group in by_recipe.values()]
    stems = [names.common_stem([names.run_name(str(run)) for run in runs]) for runs in groups]
    shown = names.unambiguous(stems, [", ".join(map(str, runs)) for runs in groups])
    panels = collections.defaultdict(list)
    for runs, name in zip(groups, shown, strict=True):
        histories = list(map(_validations, runs))
        if not (frames := sorted(set.intersection(*map(set, histories)))):
            continue
        config, rows = run_folder.read_config(runs[0]), list(histories[0].values())
        of_winnable = rows[0].get("share_of_winnable", "") != ""
        size = _winnable_count(rows, config.rules) if of_winnable else config.validation_deals
        column = "share_of_winnable" if of_winnable else "win_rate"
        shares = {point: [history[point][column] for history in histories] for point in frames}
        name += " (unfinished)" if run_folder.unfinished_frames(runs[0]) else ""
        panels[config.rules, of_winnable, size].append(_curve(name, shares, dict.fromkeys(shares, size)))
    return [
        LearningCurves("frames", _deals_name("validation", rules), curves, of_winnable)
        for (rules, of_winnable, _), curves in panels.items()
    ]


def _validations(folder: Path) -> dict[int, dict[str, Any]]:
    """Return a run's validations by frame, from its checkpoint, since `validation.csv` can be edited."""
    return {row["steps"]: row for row in load_weights(folder / run_folder.LATEST).notes.get("history", [])}


def _winnable_count(rows: list[dict[str, Any]], rules: str) -> int:
    """Return how many of a run's validation deals are winnable, which the run does not record."""
    best = max(rows, key=lambda row: row["wins"])
    if best["share_of_winnable"] > 0.2:  # The share has five decimals, so the quotient is then exact.
        return round(float(best["wins"] / best["share_of_winnable"]))
    verdicts = deal_verdicts(suite("validation")[: best["deals"]], rules=Rules.from_text(rules))
    return int((verdicts == 1).sum())


def cost_curves(methods: list[Method], labels: names.Labels) -> LearningCurves:
    """Return scores by CPU time on one set of deals, with a curve for each agent across its settings."""
    first = methods[0].record
    timed = [method for method in methods if method.record["cpu_seconds_a_winnable_deal"]]
    with_risk = [method for method in timed if method.record.get("risk_ci95")]
    score, interval = ("share_of_winnable", "share_ci95") if methods[0].of_winnable else ("win_rate", "ci95")
    if with_risk:
        timed, score, interval = with_risk, "share_by_risk", "risk_ci95"
    stems = [method.stem for method in timed]
    agents = collections.defaultdict(list)
    for method in sorted(timed, key=lambda method: method.record["cpu_seconds_a_winnable_deal"]):
        agent = method.stem.partition(",")[0] if stems.count(method.stem) == 1 else method.short
        agents[agent, method.record["sees_hidden_cards"]].append(method)
    curves = []
    for (agent, _), settings in sorted(agents.items()):
        name = settings[0].short
        if len(settings) > 1:
            name = label(settings[0].record | {"agent": labels.find(agent) or agent})
        points = {method.record["cpu_seconds_a_winnable_deal"]: method.record for method in settings}
        curve = Curve(
            name,
            {seconds: [record[score]] * record["runs"] for seconds, record in points.items()},
            sizes=dict.fromkeys(points, first["winnable" if methods[0].of_winnable else "deals"]),
            intervals={seconds: record[interval] for seconds, record in points.items()},
        )
        curves.append(curve)
    deals = _deals_name(first["suite"] or "the benchmark", first["rules"])
    return LearningCurves(CPU_AXIS, deals, curves, methods[0].of_winnable, bool(with_risk))


def relabelled(panel: LearningCurves, labels: names.Labels) -> LearningCurves:
    curves = [curve._replace(name=labels.find(curve.name) or curve.name) for curve in panel.curves]
    labels.check_distinct([curve.name for curve in panel.curves], [curve.name for curve in curves])
    return panel._replace(curves=curves)


def curve_table(panel: LearningCurves, name: str = "curves") -> Table:
    records, cells = [], []
    for curve in panel.curves:
        agent, rows = curve_name(curve.name, curve.is_on_training_deals), []
        for point, shares in curve.shares.items():
            mean, interval, size = float(np.mean(shares)), curve.intervals[point], curve.sizes[point]
            scores = {"mean": mean, "low": min(shares), "high": max(shares), "ci95": interval}
            sample = {"deals": size, "of_winnable": panel.of_winnable}
            records.append({"agent": agent, "at": point, "runs": len(shares)} | scores | sample)
            at = point if isinstance(point, str) else f"{point:,}"
            rows.append([agent, at, str(len(shares)), f"{size:,}", *share(mean, interval)])
        cells += [[agent, "any", *rows[0][2:]]] if curve.is_constant else rows
    scale = "winnable deals" if panel.of_winnable else "deals"
    headings = ["agent", printable(panel.axis), "seeds", scale, "won", "95% CI"]
    title = printable(f"Share of the {scale} of {panel.deals}, by {panel.axis}")
    note = f"Means over training seeds. {POOLED_INTERVALS}"
    return Table(name, title, headings, cells, records, note, 2 if panel.kind == "cells" else 1)
