"""Put finished protocols into the manual: their records, their pictures and their tables.

python experiments/publish_curves.py [FOLDER...]

Each folder is named after the bundled protocol that ran into it. Every table is then written from
the records in docs/curves.
"""

import json
import sys
from pathlib import Path
from typing import Any

from publishing import ROOT, marked_pages, publish

from scorpion_agents.benchmark.report.protocol_curves import by_curve
from scorpion_env._util.files import write_atomic


def table(axis: str, records: list[dict[str, Any]]) -> tuple[list[str], list[list[str]]]:
    """A row for each cell, and a column for each curve."""
    curves = by_curve(records)
    unseen = {record["cell"]: record for record in records if record["on"] == "unseen"}
    has_lost_deals = any(record["winnable"] < record["deals"] for record in unseen.values())
    rows = {cell: [cell] + [f"{record['winnable']:,}"] * has_lost_deals for cell, record in unseen.items()}
    for curve in curves.values():
        for record in curve:
            shares = (100 * share for share in (record["mean"], *record["ci95"]))
            rows[record["cell"]].append("{:.1f} ({:.1f}-{:.1f})".format(*shares))
    names = [f"`{agent}`" + " on its own deals" * (on == "trained") for agent, on in curves]
    return [axis, *["winnable deals"] * has_lost_deals, *names], list(rows.values())


if __name__ == "__main__":
    for folder in map(Path, sys.argv[1:]):
        marked_pages(folder.name)  # fails before anything is copied, if no page has its table
        records, picture = ((folder / name).read_bytes() for name in ("protocol.json", "protocol.png"))
        write_atomic(ROOT / f"docs/curves/{folder.name}.json", records)
        write_atomic(ROOT / f"docs/images/protocol-{folder.name}.png", picture)
    for path in sorted(ROOT.glob("docs/curves/*.json")):
        stored = json.loads(path.read_text())
        publish(path.stem, *table(stored["config"]["axis"], stored["records"]))
