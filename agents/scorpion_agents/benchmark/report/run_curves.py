"""A report's learning curves: the validation scores of training runs by frame, beside the reference's."""

import collections
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from scorpion_agents._util.text import printable
from scorpion_agents.benchmark.report import names
from scorpion_agents.benchmark.report.curves import (
    Curve,
    LearningCurves,
    StoredProtocol,
    deals_name,
    point_details,
    record_curve,
)
from scorpion_agents.policies.runs import folder as run_folder
from scorpion_agents.policies.runs.folder import History
from scorpion_env import Rules, deal_verdicts, suite


def panels(runs: list[Path], protocols: Sequence[StoredProtocol]) -> list[LearningCurves]:
    """Return one panel for each set of validation deals.

    If the user has runs, each of their panels also shows the reference's curves under the same rules.
    """
    references = [protocol for protocol in protocols if protocol.is_reference]
    ours = [run for run in runs if any(one.folder in run.parents for one in references)]
    own, published = _curves([run for run in runs if run not in ours]), _curves(ours)
    found = []
    for (rules, of_winnable, _), curves in (own or published).items():
        deals, added = deals_name("validation", rules), []
        if own and of_winnable:
            same = [curve for key, some in published.items() if key[:2] == (rules, True) for curve in some]
            added = [curve._replace(name=f"{curve.name} (reference)") for curve in same]
            for protocol in references:
                if not same and (finals := _final_scores(protocol, rules)):
                    deals, added = f"{deals} (reference: {protocol.config.suite})", added + finals
        found.append(LearningCurves("frames", deals, curves + added, of_winnable))
    return found


def _curves(folders: list[Path]) -> dict[tuple[str, bool, int], list[Curve]]:
    """Return the runs' curves by their rules, by whether the winnable deals are known, and by sample size.

    Finished runs that differ only in their seed make one curve.
    """
    histories = {folder: rows for folder in folders if (rows := run_folder.read_history(folder))}
    # A recipe is a config without its seed. An unfinished run, or a repeated seed, gets a curve of its own.
    by_recipe: dict[Any, dict[int, Path]] = collections.defaultdict(dict)
    for folder in histories:
        recipe = folder if run_folder.unfinished_frames(folder) else run_folder.recipe_hash(folder)
        seed = run_folder.read_config(folder).seed
        by_recipe[recipe if seed not in by_recipe.get(recipe, ()) else folder][seed] = folder
    groups = [list(group.values()) for group in by_recipe.values()]
    stems = [names.common_stem([names.run_name(str(run)) for run in runs]) for runs in groups]
    shown = names.unambiguous(stems, [", ".join(map(str, runs)) for runs in groups])
    curves = collections.defaultdict(list)
    for runs, name in zip(groups, shown, strict=True):
        config, rows = run_folder.read_config(runs[0]), histories[runs[0]]
        of_winnable = rows[0].get("share_of_winnable", "") != ""
        size = _winnable_count(rows, config.rules) if of_winnable else config.validation_deals
        shares = _pooled([histories[run] for run in runs], "share_of_winnable" if of_winnable else "win_rate")
        if init := getattr(config, "init", ""):  # The frames that trained those weights are not on the axis.
            name += printable(f" (starting from {init})")
        name += " (unfinished)" if run_folder.unfinished_frames(runs[0]) else ""
        details = {point: point_details(shares[point], size) for point in shares}
        curves[config.rules, of_winnable, size].append(Curve(name, shares, details=details))
    return curves


def _pooled(histories: list[History], column: str) -> dict[int, list[float]]:
    """Return each seed's score at each point of a curve.

    Seeds may validate after different numbers of frames. Each validation of the seed with the fewest is then
    grouped with the nearest validation of every other seed, and placed at the mean of their frames.
    """
    seeds = [{row["steps"]: row[column] for row in rows} for rows in histories]
    *earlier, _ = min(seeds, key=len)
    groups = [[min(seed, key=lambda steps: abs(steps - point)) for seed in seeds] for point in earlier]
    groups.append(list(map(max, seeds)))  # The last point always has the final policies.
    return {
        round(float(np.mean(group))): [seed[steps] for seed, steps in zip(seeds, group, strict=True)]
        for group in groups
    }


def _winnable_count(rows: History, rules: str) -> int:
    """Return how many of a run's validation deals are winnable, which the run does not record."""
    best = max(rows, key=lambda row: row["wins"])
    if best["share_of_winnable"] > 0.2:  # The share has five decimals, so the quotient is then exact.
        return round(float(best["wins"] / best["share_of_winnable"]))
    verdicts = deal_verdicts(suite("validation")[: best["deals"]], rules=Rules.from_text(rules))
    return int((verdicts == 1).sum())


def _final_scores(protocol: StoredProtocol, rules: str) -> list[Curve]:
    """Return a protocol's scores under these rules by frames, for a reference that has no validations.

    The cells that differ only in their budget make one curve, and any other cell is a single point.
    """
    config, by_name = protocol.config, collections.defaultdict[str, dict[int, Any]](dict)
    for record in protocol.records:
        cell = config.cells[record["cell"]]
        settings: dict[str, Any] = {"rules": "scorpion"} | config.shared | cell
        all_rules = {Rules.from_text(text) for text in (rules, settings["rules"], record.get("rules", rules))}
        if len(all_rules) == 1 and record["on"] == "unseen" and record["agent"] not in config.baselines:
            name = record["agent"] + ("" if cell.keys() <= {"steps", "rules"} else f"/{record['cell']}")
            by_name[name][settings["steps"]] = record
    return [record_curve(f"{name} (reference, final scores)", points) for name, points in by_name.items()]
