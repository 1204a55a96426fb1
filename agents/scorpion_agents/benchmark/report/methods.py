"""A report's methods. A method is an agent pooled over the runs that differ only in their training seed."""

import collections
import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from scorpion_agents.benchmark.report import names
from scorpion_agents.benchmark.report.entries import Entry
from scorpion_agents.benchmark.statistics.intervals import over_seeds, over_seeds_and_sample
from scorpion_agents.benchmark.statistics.methods import over_seeds_and_deals
from scorpion_agents.tables import OF_ALL, Table, label, leaderboard, score_keys
from scorpion_env.kernels import Array

_SCORE_KEYS = ["share_of_winnable", "share_ci95", "sees_hidden_cards", "rules", "suite", "deals", "winnable"]
_SCORE_KEYS += ["unknown", "win_rate", "ci95", "share_by_risk", "risk_ci95", "cpu_seconds_a_winnable_deal"]
_SCORE_KEYS += ["runs", "training_seeds", "play_seeds"]


def group_by_task(entries: list[Entry]) -> list[list[Entry]]:
    """Group the entries by task, which is a set of deals under one set of rules, and sort them by wins."""
    tasks = collections.defaultdict(list)
    for entry in entries:
        # A duel's intervals are of another kind, and results that left deals out are on another scale.
        scale = entry.is_duel, entry.summary["undecided_left_out"]
        tasks[entry.results.rules, np.sort(entry.results.deals).tobytes(), scale].append(entry)
    return [sorted(task, key=lambda entry: -entry.results.wins) for task in tasks.values()]


def find_methods(entries: list[Entry], labels: names.Labels, notes: list[str]) -> list[Entry]:
    """Return the methods of one task, best first. Runs that cannot be pooled add a sentence to `notes`."""
    groups: dict[Any, dict[Any, list[Entry]]] = collections.defaultdict(dict)
    for entry in entries:
        groups[_method_key(entry)].setdefault(str(entry.training_seed), []).append(entry)
    found = []
    for by_seed in groups.values():
        if clash := next((same for same in by_seed.values() if _won_different_deals(same)), None):
            listed = " and ".join(run.name for run in clash)
            notes.append(f"{listed} have one training seed but different games, so they are not pooled.")
            found += [[run] for same in by_seed.values() for run in same]
        else:
            # Results that repeat a seed's games count once. Sorting by length first puts 9 before 10.
            found.append([by_seed[seed][0] for seed in sorted(by_seed, key=lambda seed: (len(seed), seed))])
    found.sort(key=lambda runs: -np.mean([run.results.wins for run in runs]))
    return _named_methods(found, labels)


def _method_key(entry: Entry) -> Any:
    """Return a key that is equal only for entries that differ in nothing but their training seed."""
    summary, settings = entry.summary, entry.summary["settings"]
    is_declared = summary["train_seed"] is not None
    is_run_folder = "training_config" in settings and "training_seed" in settings
    if summary["unfinished"] or entry.is_duel or not (is_declared or is_run_folder):
        return entry.short
    # The version and the other settings may differ from seed to seed, as a checkpoint's path does.
    recorded = [str(settings.get(key)) for key in ("training_config", "features_version", "avoid_repeats")]
    return entry.results.agent if is_declared else None, summary["sees_hidden_cards"], *recorded


def _won_different_deals(entries: list[Entry]) -> bool:
    return len({np.sort(entry.results.deals[entry.results.won]).tobytes() for entry in entries}) > 1


def _named_methods(found: list[list[Entry]], labels: names.Labels) -> list[Entry]:
    """Name each method by what its runs' names share or, if that is ambiguous, by listing its runs."""
    stems = [names.common_stem([run.stem for run in runs]) for runs in found]
    methods = []
    for runs, stem in zip(found, stems, strict=True):
        full = ", ".join(sorted(run.summary["agent"] for run in runs))
        short = ", ".join(sorted(run.short for run in runs))
        # The stem can serve as the name only if no other method of this task has it.
        is_clear = stem and stems.count(stem) == 1
        if is_clear and len(runs) > 1:
            full = names.common_stem([run.results.agent for run in runs]) or stem
            new = labels.find(stem, full)
            full, short = new or full, new or stem
        elif is_clear and not runs[0].summary["unfinished"]:
            short = names.without_seed(short)
        risks = runs[0].risks if len(runs) == 1 else None
        summary = _pooled_summary(runs) | {"agent": full}
        methods.append(Entry(runs[0].results, summary, short, stem, risks, tuple(runs)))
    labels.check_distinct(range(len(methods)), [method.name for method in methods])
    return methods


def _pooled_summary(runs: list[Entry]) -> dict[str, Any]:
    """Return the first run's summary, with the means of all the runs in place of its scores and CPU time."""
    summary: dict[str, Any] = runs[0].summary | {"runs": len(runs)}
    summary["play_seeds"] = sorted({run.results.seed for run in runs})
    summary["training_seeds"] = [run.training_seed for run in runs if run.training_seed is not None]
    if len(runs) == 1:
        return summary
    for key in ("win_rate", "share_of_winnable", "cpu_seconds_a_winnable_deal"):
        if summary[key] is not None:
            summary[key] = float(np.mean([run.summary[key] for run in runs]))
    for score, interval, size in {OF_ALL, score_keys(summary)}:
        summary[interval] = over_seeds_and_sample([run.summary[score] for run in runs], summary[size])
    if "share_by_risk" in summary:
        scores = [1 - run.risks.total for run in runs if run.risks is not None]
        by_risk = pooled_mean(runs, scores) if len(scores) == len(runs) else (None, None)
        summary["share_by_risk"], summary["risk_ci95"] = by_risk
    return summary


def pooled_mean(runs: Sequence[Entry], by_deal: list[Array]) -> tuple[float, tuple[float, float]]:
    """Return the mean of the runs' values on the winnable deals, and its interval, clipped to `[0, 1]`."""
    table = np.array([row[run.rows(run.winnable_deals)] for run, row in zip(runs, by_deal, strict=True)])
    mean, interval, _ = over_seeds_and_deals(table[:, ~np.isnan(table[0])])  # NaN marks an ungraded deal.
    mean, low, high = np.clip([mean, *interval], 0, 1).tolist()
    return mean, (low, high)


def score_table(methods: list[Entry]) -> Table:
    """Return the leaderboard of one task, which is named `method_scores` if any runs are pooled."""
    table = leaderboard([method.summary | {"agent": method.short} for method in methods])
    if not methods[0].summary["suite"]:
        deals = methods[0].results.deals
        table = table._replace(note=f"{table.note} The deals range from {deals.min():,} to {deals.max():,}.")
    if not any(method.is_pooled for method in methods):
        return table
    keys = [key for key in _SCORE_KEYS if key in methods[0].summary]
    records = [{"method": one.full_name} | {key: one.summary[key] for key in keys} for one in methods]
    return table._replace(name="method_scores", records=records)


def seed_record(method: Entry) -> dict[str, Any]:
    """Return the spread of a pooled method's runs. Unlike the tables, its intervals hold the deals fixed."""
    wins, first = [run.results.wins for run in method.runs], method.summary
    shares = (None, None, None) if first["share_of_winnable"] is None else over_seeds(wins, first["winnable"])
    record = {"agents": ", ".join(sorted(run.full_name for run in method.runs)), "runs": len(wins)}
    record |= zip(("mean_win_rate", "sd", "ci95"), over_seeds(wins, first["deals"]), strict=True)
    record |= zip(("mean_share", "share_sd", "share_ci95"), shares, strict=True)
    return record | {"deals": first["deals"], "winnable": first["winnable"]}


def task_scores(
    tasks: Sequence[list[Entry]], learners: Collection[str], labels: names.Labels
) -> tuple[dict[str, list[float] | None], ...]:
    """Return each task's shares of the winnable deals by method, with None where they are not known."""
    scores = []
    for methods in tasks:
        keys = [method.name for method in methods]
        if len(tasks) > 1:
            keys = names.unambiguous([_name_across_tasks(one, learners, labels) for one in methods], keys)
        shares = [None if one.summary["share_of_winnable"] is None else one.shares for one in methods]
        scores.append(dict(zip(keys, shares, strict=True)))
    return tuple(scores)


def _name_across_tasks(method: Entry, learners: Collection[str], labels: names.Labels) -> str:
    """Return the method's name without the folder or the protocol's cell, which differ from task to task."""
    learner = method.stem.partition("/")[0]
    if learner in learners:
        return label(method.summary | {"agent": labels.find(learner) or learner})
    return method.name if "[" in method.stem else re.sub(r" \[.*\]", "", method.name)
