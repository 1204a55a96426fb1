"""A report's methods: the runs that differ only in their training seed, scored and compared as one."""

import collections
import itertools
import os.path
import re
from typing import Any, NamedTuple

import numpy as np

from scorpion_agents.benchmark.report.entries import Entry
from scorpion_agents.benchmark.statistics.comparisons import compare
from scorpion_agents.benchmark.statistics.intervals import over_seeds
from scorpion_agents.benchmark.statistics.methods import over_seeds_and_deals
from scorpion_agents.policies.registry.builtin import VERSIONS
from scorpion_agents.tables import Table, deals_title, label, p_text, points_span, share, span
from scorpion_env.kernels import Array

_INTERVALS = "The intervals allow for the luck of both the training seeds and the deals."


class Method(NamedTuple):
    """An agent that stands alone is a method of one run."""

    runs: list[Entry]
    name: str  # for programs
    short: str  # for people

    @property
    def wins(self) -> Array:
        """Bool `(runs, winnable deals)`, in the order of the deals' numbers."""
        rows = [(run.results, np.array(run.results._winnable_rows())) for run in self.runs]
        return np.array([results.won[row[np.argsort(results.deals[row])]] for results, row in rows])


def find_methods(field: list[Entry]) -> tuple[list[Method], list[str]]:
    """The methods among results on the same deals, best first; and a note for each that cannot be pooled."""
    groups: dict[Any, dict[Any, list[Entry]]] = collections.defaultdict(dict)
    for place, entry in enumerate(field):
        method, seed = _method_and_seed(entry) or (place, None)
        groups[method].setdefault(seed, []).append(entry)
    found, notes = list[list[Entry]](), []
    for by_seed in groups.values():
        if clash := next((same for same in by_seed.values() if _differ(same)), None):
            names = " and ".join(run.name for run in clash)
            notes.append(
                f"{names} have one training seed but different games, so their method is not pooled."
            )
            found += [[run] for same in by_seed.values() for run in same]
        else:
            found.append([same[0] for same in by_seed.values()])  # the same games count once
    found.sort(key=lambda runs: -np.mean([run.results.wins for run in runs]))
    stems = [_stem(runs) for runs in found]
    is_clear = [
        len(runs) > 1 and stem and stems.count(stem) == 1 for runs, stem in zip(found, stems, strict=True)
    ]
    return [
        _named(runs, stem * bool(clear)) for runs, stem, clear in zip(found, stems, is_clear, strict=True)
    ], notes


def _method_and_seed(entry: Entry) -> tuple[Any, Any] | None:
    """Only what was declared, or a finished run folder, makes a training seed."""
    summary, settings = entry.summary, entry.summary["settings"]
    if summary["unfinished"] or entry.is_duel:
        return None
    # A user's own version and settings may name a checkpoint, so they can differ from seed to seed.
    builtin = (summary["version"], str(settings)) if summary["version"] in VERSIONS else None
    recorded = [str(settings.get(key)) for key in ("training_config", "features_version", "avoid_repeats")]
    method = (builtin, summary["sees_hidden_cards"], *recorded)
    if summary["train_seed"] is not None:
        return (entry.results.agent, *method), summary["train_seed"]
    if "training_config" in settings and "training_seed" in settings:
        return method, str(settings["training_seed"])
    return None


def _differ(entries: list[Entry]) -> bool:
    return len({np.sort(entry.results.deals[entry.results.won]).tobytes() for entry in entries}) > 1


def _stem(runs: list[Entry]) -> str:
    """The runs' one name or, for run folders, what their paths share."""
    names = [run.results.agent for run in runs]
    if len(set(names)) == 1:
        return names[0]
    return re.sub(r"[/\\_-]*(seed)?[_-]?[0-9]*$", "", os.path.commonprefix(names))  # noqa: RUF071


def _named(runs: list[Entry], stem: str) -> Method:
    if stem:
        return Method(runs, name := label(runs[0].summary | {"agent": stem}), name)
    names = sorted((label(run.summary), run.name) for run in runs)
    return Method(runs, *(", ".join(part) for part in zip(*names, strict=True)))


def has_shares(methods: list[Method]) -> bool:
    return methods[0].runs[0].summary["share_of_winnable"] is not None


def score_table(methods: list[Method]) -> Table:
    """The leaderboard of methods. Its records have the keys that a chart of the leaderboard reads."""
    records, cells = [], []
    for method in methods:
        summary = method.runs[0].summary
        alone = summary["share_of_winnable"], summary["share_ci95"]
        mean, interval = over_seeds_and_deals(method.wins)[:2] if len(method.runs) > 1 else alone
        records.append(
            {
                "method": method.name,
                "runs": len(method.runs),
                "share_of_winnable": mean,
                "share_ci95": interval,
            }
            | {
                key: summary[key]
                for key in ("sees_hidden_cards", "rules", "suite", "deals", "winnable", "unknown")
            }
        )
        seeds = sorted(100 * run.summary["share_of_winnable"] for run in method.runs)
        spread = f"{seeds[0]:.1f}-{seeds[-1]:.1f}%" if len(seeds) > 1 else "-"
        cells.append([method.short, str(len(seeds)), *share(mean, interval), spread])
    headings = ["method", "seeds", "of winnable", "95% CI", "range of seeds"]
    title = f"Methods on {deals_title(methods[0].runs[0].summary)}"
    return Table("method_scores", title, headings, cells, records, f"Means over training seeds. {_INTERVALS}")


def method_pairs(fields: list[list[Method]]) -> Table:
    records, cells = [], []
    for first, second in (pair for methods in fields for pair in itertools.combinations(methods, 2)):
        difference, interval, p_value = _difference(first, second)
        names = {"first": first.name, "second": second.name}
        runs = {"first_runs": len(first.runs), "second_runs": len(second.runs)}
        records.append(names | {"difference": difference, "ci95": interval, "p_value": p_value} | runs)
        seeds = f"{len(first.runs)} / {len(second.runs)}"
        deals = f"{first.runs[0].summary['winnable']:,}"
        cells.append(
            [
                first.short,
                second.short,
                deals,
                seeds,
                f"{100 * difference:+.2f}",
                points_span(interval),
                p_text(p_value),
            ]
        )
    headings = ["first", "second", "winnable deals", "seeds", "points", "95% CI", "p"]
    note = (
        f"Percentage points of the winnable deals, first minus second. {_INTERVALS} "
        "A single run has no spread from training. p is not corrected for the number of pairs."
    )
    return Table("methods", "Differences between methods", headings, cells, records, note, 2)


def _difference(first: Method, second: Method) -> tuple[float, tuple[float, float], float | None]:
    if len(first.runs) > 1 or len(second.runs) > 1:
        return over_seeds_and_deals(first.wins, second.wins)
    pair = compare(first.runs[0].results, second.runs[0].results)
    assert pair.share_difference is not None and pair.share_ci95 is not None
    return pair.share_difference, pair.share_ci95, pair.p_value


def seed_tables(methods: list[Method]) -> list[Table]:
    """The spread of each pooled method, in one table for each scale."""
    pooled = [method.runs for method in methods if len(method.runs) > 1]
    return [
        _seed_table(
            [runs for runs in pooled if (runs[0].summary["share_of_winnable"] is not None) == known], known
        )
        for known in (True, False)
    ]


def _seed_table(methods: list[list[Entry]], of_winnable: bool) -> Table:
    records, cells = [], []
    for runs in methods:
        wins, first = [run.results.wins for run in runs], runs[0].summary
        rates = over_seeds(wins, first["deals"])
        shares = over_seeds(wins, first["winnable"]) if of_winnable else None
        record = {"agents": ", ".join(sorted(label(run.summary) for run in runs)), "runs": len(runs)}
        record |= zip(("mean_win_rate", "sd", "ci95"), rates, strict=True)
        record |= zip(("mean_share", "share_sd", "share_ci95"), shares or [None] * 3, strict=True)
        records.append(record)
        mean, spread, interval = shares or rates
        names = ", ".join(sorted(run.name for run in runs))
        deals = f"{first['winnable' if of_winnable else 'deals']:,}"
        cells.append([names, str(len(runs)), deals, f"{mean:.2%}", span(interval), f"{spread:.2%}"])
    headings = [
        "agents",
        "runs",
        "deals",
        "mean of winnable" if of_winnable else "mean win rate",
        "95% CI",
        "SD",
    ]
    note = (
        "Finished runs of one training config, or results of one name that state their train_seed. "
        "Student's t interval over the runs; the deals are held fixed."
    )
    return Table("seeds", "Over training seeds", headings, cells, records, note)
