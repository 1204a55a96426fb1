"""A report's entries. An entry is one run's games on one set of deals, or a method that pools runs."""

import re
from typing import Any, NamedTuple

import numpy as np

from scorpion_agents._util.text import printable
from scorpion_agents.analysis.risk import DealRisks
from scorpion_agents.benchmark.report import names
from scorpion_agents.benchmark.results import Results
from scorpion_agents.benchmark.statistics import sequential
from scorpion_agents.tables import label, score_keys
from scorpion_env.kernels import Array


class Entry(NamedTuple):
    """One run's results, or those of a method. A method pools runs that differ only in their training seed.

    Attributes:
        results: The games. For a method these are its first run's, which has the same deals as the others.
        summary: The summary, whose `agent` is the full name that JSON and CSV give. A method's summary has
            the means over its runs, and their intervals.
        short: The name that tables and figures show.
        stem: The short name without the folder, seed or user's label that may have been added to it.
        risks: The risks of one run's moves, if the report estimates them.
        runs: A method's runs, in the order of their training seeds. An agent that has no training seeds is a
            method of one run.
    """

    results: Results
    summary: dict[str, Any]
    short: str
    stem: str
    risks: DealRisks | None = None
    runs: tuple["Entry", ...] = ()

    @property
    def name(self) -> str:
        """The short name, marked if the agent sees hidden cards."""
        return label(self.summary | {"agent": self.short})

    @property
    def full_name(self) -> str:
        return label(self.summary)

    @property
    def is_pooled(self) -> bool:
        return len(self.runs) > 1

    @property
    def shares(self) -> list[float]:
        """The main score of each of a method's runs."""
        return [run.summary[score_keys(run.summary)[0]] for run in self.runs]

    @property
    def is_duel(self) -> bool:
        return bool(self.summary["duel"])

    @property
    def training_seed(self) -> Any:
        """The seed that the user declared or that the run folder recorded, or None."""
        declared = self.summary["train_seed"]
        return self.summary["settings"].get("training_seed") if declared is None else declared

    @property
    def winnable_deals(self) -> Array:
        return np.array([game.deal for game in self.results._games if game.verdict == "winnable"])

    def rows(self, deals: Array) -> Array:
        """Return where each of the deals is among this entry's games, in the order of the deals' numbers."""
        return np.intersect1d(self.results.deals, deals, return_indices=True)[1]


def make_entries(found: list[tuple[str, Results]], labels: names.Labels) -> tuple[list[Entry], list[str]]:
    """Return an entry for each of the results, and notes that explain any shortened folder names."""
    summaries = [_summary(results) for _, results in found]
    agents = [summary["agent"] for summary in summaries]
    stems = names.unambiguous(list(map(_short_name, summaries)), agents)
    # Runs of one name are told apart by their declared training seeds, then by rules, and then by folder.
    seeded = list(stems)
    for index, summary in enumerate(summaries):
        if stems.count(stems[index]) > 1 and summary["train_seed"] is not None:
            seeded[index] += f" [seed {summary['train_seed']}]"
    origins = [origin for origin, _ in found]
    keys = [(name, summary["rules"]) for name, summary in zip(seeded, summaries, strict=True)]
    paths = names.shortened(
        [origin for key, origin in zip(keys, origins, strict=True) if keys.count(key) > 1]
    )
    marks = [
        printable(paths[origin]) if keys.count(key) > 1 else key[1]
        for key, origin in zip(keys, origins, strict=True)
    ]
    shorts = names.with_folders(seeded, marks)
    entries = []
    for index, full in enumerate(names.with_folders(agents, origins)):
        (_, results), short = found[index], shorts[index]
        new = labels.find(short, full)
        entries.append(Entry(results, summaries[index] | {"agent": new or full}, new or short, stems[index]))
    labels.check_distinct(range(len(entries)), [entry.short for entry in entries])
    return entries, [f"[{part}] is the folder {path}." for path, part in paths.items() if part != path]


def _summary(results: Results) -> dict[str, Any]:
    """Return the summary. A duel's number of deals was not fixed, so its intervals are made sequential."""
    summary = results.summary()
    if summary["duel"]:
        summary["ci95"] = list(sequential.interval_of(results.won, 0, 1))
        if summary["share_ci95"] is not None:
            summary["share_ci95"] = list(sequential.interval_of(results.won[results._winnable_rows()], 0, 1))
    return summary


def _short_name(summary: dict[str, Any]) -> str:
    """Return the agent's name without the loop guard's setting, and without a run folder's full path."""
    agent = re.sub(r",\s*avoid_repeats\s*=\s*true", "", summary["agent"], flags=re.IGNORECASE)
    name, comma, settings = agent.partition(",")
    is_run_folder = "training_config" in summary["settings"]
    return (names.run_name(name) if is_run_folder else name) + comma + settings
