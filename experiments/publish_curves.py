"""Publish the reference curves: bundle finished protocols, and write their tables and pictures in the manual.

python experiments/publish_curves.py [FOLDER...]

Each folder must be named after the bundled protocol that ran in it, and replaces that protocol's reference
curves in the package. Every table and picture is then made again from the bundled curves.
"""

import sys
from pathlib import Path
from typing import Any

from publishing import ROOT, marked_pages, publish

from scorpion_agents import report
from scorpion_agents.benchmark.report.sources import REFERENCE_CURVES
from scorpion_env._util.files import write_atomic


def table(axis: str, records: list[dict[str, Any]]) -> tuple[list[str], list[list[str]]]:
    """Return the headings and rows of a table with a row for each cell and a column for each curve."""
    agents = list(dict.fromkeys(record["agent"] for record in records))
    sizes = {record["at"]: f"{record['deals']:,}" for record in records if record["agent"] == agents[0]}
    columns = {"winnable deals": sizes} if len(set(sizes.values())) > 1 else {}
    for record in records:
        name, comma, deals = record["agent"].partition(",")
        percents = (100 * share for share in (record["mean"], *record["ci95"]))
        column = columns.setdefault(f"`{name}`{comma}{deals}", {})
        column[record["at"]] = "{:.1f} ({:.1f}-{:.1f})".format(*percents)
    rows = [[cell, *(column.get(cell, "") for column in columns.values())] for cell in sizes]
    return [axis, *columns], rows


if __name__ == "__main__":
    for folder in map(Path, sys.argv[1:]):
        marked_pages(folder.name)  # This fails before anything is copied if no page has the table.
        write_atomic(
            REFERENCE_CURVES / folder.name / "protocol.json", (folder / "protocol.json").read_bytes()
        )
    for name in sorted(path.parent.name for path in REFERENCE_CURVES.glob("*/protocol.json")):
        found = report(f"reference:{name}")
        (cells,) = found.tables
        publish(name, *table(cells.headings[1], cells.records))
        found.save(ROOT / f"docs/images/protocol-{name}.png", figure="cells")
