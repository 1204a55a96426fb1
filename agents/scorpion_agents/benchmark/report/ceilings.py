"""A report's tables on optimal play without hidden cards: whole-game bounds, and regret in the endgames."""

from typing import Any

from scorpion_agents._util.progress import OnProgress
from scorpion_agents.benchmark.regret import endgame_regret
from scorpion_agents.benchmark.report.entries import Entry
from scorpion_agents.benchmark.report.risks import has_risk
from scorpion_agents.tables import Table, label, upper_limit


def bound_table(records: list[dict[str, Any]]) -> Table:
    cells = [
        [
            record["rules"],
            upper_limit(record["upper95"]),
            f"{record['share_of_winnable']:.1%}",
            record["suite"] or f"{record['first_deal']:,} to {record['last_deal']:,}",
            *(f"{record[key]:,}" for key in ("deals", "views", "layouts")),
            str(record["seed"]),
        ]
        for record in records
    ]
    note = (
        "Shares of the winnable deals. The limit is a one-sided 95% limit on the average over deals, so an "
        "agent may exceed it on a small sample. Each deal that is not proven lost gives one view, for which "
        "layouts are sampled with the seed. Stored bounds are verified by checksum, and not searched again."
    )
    headings = ["rules", "limit", "mean bound", "deals from", "deals", "views", "layouts", "seed"]
    return Table("bounds", "The most that honest play can win", headings, cells, records, note)


def regret_table(entries: list[Entry], unseen: int, on_progress: OnProgress) -> Table:
    records, cells = [], []
    for entry in entries:
        if not has_risk(entry.summary):
            continue
        regret = endgame_regret(entry.results, unseen=unseen, on_progress=on_progress)
        figures = {name: value for name, value in vars(regret).items() if name != "by_deal"}
        records.append(figures | {"agent": label(entry.summary)})
        points = " to ".join(dict.fromkeys(f"{100 * end:.2f}" for end in (regret.lower, regret.upper)))
        interval = " to ".join(f"{100 * end:.2f}" for end in regret.ci95) if regret.ci95 else "-"
        counts = (f"{count:,}" for count in (regret.deals, regret.reached, regret.inexact))
        cells.append([entry.name, points, interval, *counts])
    note = (
        "Percentage points of the winnable deals that the best honest play would add, if it took over once "
        f"at most {unseen} cards are unseen. An endgame counts if the game could still be won there. The "
        "intervals treat the number of deals as fixed."
    )
    headings = ["agent", "points", "95% CI", "winnable deals", "endgames", "not exact"]
    return Table("regrets", "Regret in the endgames", headings, cells, records, note)
