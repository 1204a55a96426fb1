"""A report's figures on the best honest play: bounds on the whole game, and regret in the endgames."""

from typing import Any

from scorpion_agents._util.progress import OnProgress
from scorpion_agents.benchmark.regret import endgame_regret
from scorpion_agents.benchmark.report.entries import Entry, winnable_counts
from scorpion_agents.benchmark.report.risks import has_risk
from scorpion_agents.tables import Table, label, upper_limit


def bounds(records: list[dict[str, Any]]) -> Table:
    cells = [
        [
            record["rules"],
            upper_limit(record["upper95"]),
            f"{record['share_of_winnable']:.1%}",
            f"{record['views']:,}",
            f"{record['layouts']:,}",
        ]
        for record in records
    ]
    note = (
        "Shares of the winnable deals. The limit is one-sided, at 95%. It holds on average over deals, so a "
        "player may pass it on a few. A bound's rows are checked against their checksums, not searched again."
    )
    headings = ["rules", "limit", "mean bound", "views", "layouts"]
    return Table("bounds", "The most that honest play can win", headings, cells, records, note)


def regrets(entries: list[Entry], unseen: int, on_progress: OnProgress) -> Table:
    records, cells = [], []
    for entry in entries:
        if not has_risk(entry.summary):
            continue
        found = endgame_regret(entry.results, unseen=unseen, on_progress=on_progress)
        figures = {name: value for name, value in vars(found).items() if name != "by_deal"}
        records.append(figures | {"agent": label(entry.summary)})
        points = " to ".join(dict.fromkeys(f"{100 * end:.2f}" for end in (found.lower, found.upper)))
        interval = " to ".join(f"{100 * end:.2f}" for end in found.ci95) if found.ci95 else "-"
        cells.append([entry.name, points, interval, f"{found.reached:,}", f"{found.inexact:,}"])
    note = (
        "Points of the winnable deals that the best honest play would add, taking over once at most "
        f"{unseen} cards are unseen. An endgame counts if the game could be won there. Student's t interval. "
        f"{winnable_counts([entry for entry in entries if has_risk(entry.summary)])}"
    )
    headings = ["agent", "points", "95% CI", "endgames", "not exact"]
    return Table("regrets", "Regret in the endgames", headings, cells, records, note)
