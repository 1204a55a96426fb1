"""Publish the reference curves: bundle finished protocols, and write their tables and pictures in the manual.

python experiments/publish_curves.py [FOLDER...] [--gap-deals N]

Each folder must be named after the bundled protocol that ran in it, and replaces that protocol's reference
curves in the package, together with the validation scores of its runs. Every table and picture is then made
again from the bundled curves. A folder of `transfer` also gives the table of optimality gaps.
"""

import argparse
import shutil
from pathlib import Path
from typing import Any

from publishing import ROOT, marked_pages, publish

from scorpion_agents import report
from scorpion_agents.benchmark.report.sources import REFERENCE_CURVES
from scorpion_agents.policies.runs import folder as run_folder
from scorpion_agents.training.run_folder import write_history
from scorpion_env._util.files import write_atomic

GAP_DEALS = 1000


def bundle(folder: Path) -> None:
    """Copy a protocol's records into the package, with each run's manifest and validations but no weights."""
    target = REFERENCE_CURVES / folder.name
    shutil.rmtree(target / "runs", ignore_errors=True)
    write_atomic(target / "protocol.json", (folder / "protocol.json").read_bytes())
    for run in (path.parent for path in folder.glob(f"runs/*/*/seed-*/{run_folder.MANIFEST}")):
        if run_folder.unfinished_frames(run):
            continue
        history, copy = run_folder.read_history(run), target / run.relative_to(folder)
        outcome = {"history": history, "frames": run_folder.trained_frames(run)}
        run_folder.RUN_FOLDER.write(copy, run_folder.read_run_manifest(run) | outcome)
        write_history(copy, history)


def percent(mean: float, interval: list[float]) -> str:
    return "{:.1f} ({:.1f}-{:.1f})".format(*(100 * share for share in (mean, *interval)))


def transfer_key(record: dict[str, Any]) -> tuple[str, str, str]:
    """Return the learner, its cell and the rules scored on. A baseline has no cell."""
    return record["agent"].partition(",")[0], record.get("cell", ""), record["at"]


def transfer_table(scores: dict[tuple[str, str, str], str]) -> tuple[list[str], list[list[str]]]:
    """Return the headings and rows for scores that are keyed by `transfer_key`."""
    decks = list(dict.fromkeys(rules for _, _, rules in scores))
    rows = [
        [f"`{learner}`", cell, *(scores[learner, cell, rules] for rules in decks)]
        for learner, cell in dict.fromkeys(key[:2] for key in scores)
    ]
    return ["learner", "trained on", *(f"on `{rules}`" for rules in decks)], rows


def publish_gaps(folder: Path, deals: int) -> None:
    found = report(folder, gap=True, first=deals).to_json()
    gaps = {(record["agent"], record["rules"]): record for record in found["gaps"]}
    scores = {}
    for learner, cell, rules in map(transfer_key, found["curves"]):
        if gap := gaps.get((f"{learner}/{cell}", rules)):
            scores[learner, cell, rules] = percent(gap["gap"], gap["ci95"])
    publish("transfer-gaps", *transfer_table(scores), trial=deals != GAP_DEALS)


def table(axis: str, records: list[dict[str, Any]]) -> tuple[list[str], list[list[str]]]:
    """Return the headings and rows of a table with a row for each cell and a column for each curve."""
    if "cell" in records[0]:
        return transfer_table({transfer_key(one): percent(one["mean"], one["ci95"]) for one in records})
    agents = list(dict.fromkeys(record["agent"] for record in records))
    sizes = {record["at"]: f"{record['deals']:,}" for record in records if record["agent"] == agents[0]}
    columns = {"winnable deals": sizes} if len(set(sizes.values())) > 1 else {}
    for record in records:
        name, comma, deals = record["agent"].partition(",")
        column = columns.setdefault(f"`{name}`{comma}{deals}", {})
        column[record["at"]] = percent(record["mean"], record["ci95"])
    rows = [[cell, *(column.get(cell, "") for column in columns.values())] for cell in sizes]
    return [axis, *columns], rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--gap-deals", type=int, default=GAP_DEALS, help="With another number, only print.")
    arguments = parser.parse_args()
    for folder in arguments.folders:
        marked_pages(folder.name)  # This fails before anything is copied if no page has the table.
        bundle(folder)
        if folder.name == "transfer":
            publish_gaps(folder, arguments.gap_deals)
    for name in sorted(path.parent.name for path in REFERENCE_CURVES.glob("*/protocol.json")):
        found = report(f"reference:{name}")
        (cells,) = found.tables
        publish(name, *table(cells.headings[1], cells.records))
        found.save(ROOT / f"docs/images/protocol-{name}.png", figure="cells")
