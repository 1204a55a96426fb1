"""A report's paired differences between methods, on the deals that both played."""

import dataclasses
import itertools
from typing import Any

import numpy as np

from scorpion_agents.benchmark.report import risks
from scorpion_agents.benchmark.report.entries import Entry
from scorpion_agents.benchmark.report.names import Labels
from scorpion_agents.benchmark.statistics.comparisons import compare
from scorpion_agents.benchmark.statistics.methods import over_seeds_and_deals
from scorpion_agents.tables import POOLED_INTERVALS, Table, difference, p_text
from scorpion_env import InputError
from scorpion_env.errors import unknown

Pair = tuple[Entry, Entry]

_MAX_PAIRS_SHOWN = 6


def differences(
    tasks: list[list[Entry]], runs: list[Entry], baseline: str | None, labels: Labels, notes: list[str]
) -> tuple[list[Table], dict[str, list[dict[str, Any]]]]:
    """Return the printed tables of differences, and the records of all the pairs by their JSON key.

    A method that cannot be compared with the baseline adds a sentence to `notes`.
    """
    if baseline is None:
        ranked = sorted(itertools.chain(*tasks), key=lambda method: -np.mean(method.shares))
        pairs = [pair for pair in itertools.combinations(ranked, 2) if _is_comparable(*pair)]
        run_pairs = [pair for pair in itertools.combinations(runs, 2) if _share_deals(*pair)]
    else:
        pairs = _baseline_pairs(tasks, baseline, labels, notes)
        run_pairs = [pair for first, second in pairs for pair in itertools.product(first.runs, second.runs)]
    shown = rows = [(first, second, _method_pair_record(first, second)) for first, second in pairs]
    if len(rows) > _MAX_PAIRS_SHOWN:
        # Each method keeps only its first pair, which is with the baseline or the next method in the ranking.
        shown = [next(group) for _, group in itertools.groupby(rows, key=lambda row: id(row[0]))]
    # Differences over the winnable deals and those over all deals get separate tables.
    scales = [[row for row in shown if row[2]["of_winnable"] == of_winnable] for of_winnable in (True, False)]
    tables = [_pair_table(scale, len(shown) == len(rows)) for scale in scales if scale]
    records = {
        "methods": [record for _, _, record in rows],
        "pairs": list(itertools.starmap(_run_pair_record, run_pairs)),
        "risk_pairs": risks.pair_table(run_pairs).records,
    }
    return [*tables, risks.pair_table((first, second) for first, second, _ in shown)], records


def _share_deals(first: Entry, second: Entry) -> bool:
    one, other = first.results, second.results
    return one.rules == other.rules and bool(np.isin(one.deals, other.deals).any())


def _is_comparable(first: Entry, second: Entry) -> bool:
    # One name on two overlapping sets of deals is one agent, which is not tested against itself.
    is_itself = first.stem == second.stem and len(np.setxor1d(first.results.deals, second.results.deals)) > 0
    # There is no sequential interval over training seeds.
    needs_sequential = (first.is_duel and second.is_pooled) or (second.is_duel and first.is_pooled)
    return _share_deals(first, second) and not is_itself and not needs_sequential


def _baseline_pairs(tasks: list[list[Entry]], baseline: str, labels: Labels, notes: list[str]) -> list[Pair]:
    """Return each method paired with the baseline."""
    if not isinstance(baseline, str):
        raise InputError(f"baseline must be the name of an agent or method, not a {type(baseline).__name__}")
    by_task = [_called(methods, baseline) or _called(methods, labels.find(baseline)) for methods in tasks]
    if several := next((found for found in by_task if len(found) > 1), None):
        raise InputError(f"the baseline {baseline!r} could be {' or '.join(one.short for one in several)}")
    if not any(by_task):
        raise unknown("baseline", baseline, [method.short for methods in tasks for method in methods])
    pairs = []
    for methods, own in zip(tasks, by_task, strict=True):
        for method in methods:
            if own and method is own[0]:
                continue
            # The baseline's games on the same deals are preferred to those on overlapping deals.
            candidates = (one for one in itertools.chain(own, *by_task) if _is_comparable(method, one))
            if other := next(candidates, None):
                pairs.append((method, other))
            else:
                notes.append(f"{method.short} has no games that can be paired with those of {baseline}.")
    if not pairs:
        raise InputError(f"no other agent played the same deals as the baseline {baseline!r}")
    return pairs


def _called(methods: list[Entry], name: str | None) -> list[Entry]:
    """Return the methods that have this name or, if none has, those that had it before a folder was added."""
    exact = [method for method in methods if name in (method.short, method.name, method.full_name)]
    return exact or [method for method in methods if name == method.stem]


def _run_pair_record(first: Entry, second: Entry) -> dict[str, Any]:
    names = {"first": first.full_name, "second": second.full_name}
    return dataclasses.asdict(compare(first.results, second.results)) | names


def _method_pair_record(first: Entry, second: Entry) -> dict[str, Any]:
    """Return the difference, as a share of the winnable deals or, if those are not known, of all deals."""
    paired = compare(first.results, second.results)
    of_winnable = paired.winnable is not None
    estimate: tuple[Any, Any, Any] = paired.difference, paired.ci95, paired.p_value
    if first.is_pooled or second.is_pooled:
        deals = first.winnable_deals if of_winnable else first.results.deals
        deals = np.intersect1d(deals, second.results.deals)
        wins = [[run.results.won[run.rows(deals)] for run in method.runs] for method in (first, second)]
        estimate = over_seeds_and_deals(*map(np.array, wins))
    elif of_winnable:
        estimate = paired.share_difference, paired.share_ci95, paired.p_value
    record: dict[str, Any] = {"first": first.full_name, "second": second.full_name}
    record["difference"], record["ci95"], record["p_value"] = estimate
    record |= {"first_runs": len(first.runs), "second_runs": len(second.runs)}
    record |= {"deals": paired.winnable or paired.deals, "of_winnable": of_winnable}
    return record | {"rules": first.summary["rules"]}


def _pair_table(rows: list[tuple[Entry, Entry, dict[str, Any]]], is_complete: bool) -> Table:
    all_rules = list(dict.fromkeys(record["rules"] for _, _, record in rows))
    rows = sorted(rows, key=lambda row: all_rules.index(row[2]["rules"]))
    records = [record for _, _, record in rows]
    is_pooled = any(first.is_pooled or second.is_pooled for first, second, _ in rows)
    cells = [
        [
            first.name,
            second.name,
            record["rules"] if len(all_rules) > 1 else "-",
            f"{len(first.runs)} / {len(second.runs)}" if is_pooled else "-",
            f"{record['deals']:,}",
            *difference(record["difference"], record["ci95"]),
            p_text(record["p_value"]),
        ]
        for first, second, record in rows
    ]
    headings = ["first", "second", "rules", "seeds", "deals", "points", "95% CI", "p"]
    scale = "the winnable" if records[0]["of_winnable"] else "all"
    notes = [f"First minus second, in percentage points of {scale} deals that both played."]
    if not is_complete:
        notes.append("Each agent is compared with the next in the ranking.")
    if is_pooled:
        notes.append(POOLED_INTERVALS)
    if any(record["p_value"] is None for record in records):
        notes.append("A duel's games have no p, and a sequential interval that allows for the early stop.")
    if any(record["p_value"] is not None for record in records):
        test = "two-sided" if is_pooled else "from a two-sided exact McNemar test,"
        notes.append(f"p is {test} and is not corrected for the number of pairs.")
    name, note = "methods" if is_pooled else "pairs", " ".join(notes)
    return Table(name, "Paired differences", headings, cells, records, note, 2).without_empty_columns()
