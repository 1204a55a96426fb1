"""Compare `champion-v3` with `heuristic` and `apprentice` under other numbers of hidden columns.

    python experiments/hidden_columns.py [--workers N] [--trial DEALS]

The games are stored in results/hidden-columns, where an interrupted run resumes. With --trial, the script
plays that many deals in place of 200, and only prints the table.
"""

import argparse

from measuring import SAMPLES, cells, gain_cells, winnable_deals
from publishing import publish

from scorpion_agents import evaluate
from scorpion_agents.tables import duration
from scorpion_env import Rules

FOLDER, DEALS = "results/hidden-columns", 200
QUICK_CHAMPION = "champion-v3,samples=600,lines=250,playouts=false"
PEERS = ("heuristic-v1", "apprentice-v1,any_rules=true")
NAMES = {3: "3, Scorpion II"}
HEADINGS = ["hidden columns", "`heuristic`", "`apprentice`", "`champion`", "lead, by the blend", "CPU/deal"]


def row(columns: int, count: int, workers: int) -> list[str]:
    rules = Rules(hidden_columns=columns)
    winnable, undecided = winnable_deals(rules, tried=max(5 * count, 100))
    deals = winnable[:count]
    assert len(deals) == count and not undecided
    *_, peer, ours = played = [
        evaluate(agent, deals=deals, rules=rules, workers=workers, out=f"{FOLDER}/{count}/{columns}-{agent}")
        for agent in (*PEERS, QUICK_CHAMPION)
    ]
    by_risk = peer.risks(SAMPLES, threads=workers) - ours.risks(SAMPLES, threads=workers)
    return [
        NAMES.get(columns, str(columns)),
        *(cells(one.win_rate, one.ci95, ".1f") for one in played),
        gain_cells(ours, peer, by_risk)[-1],
        duration(ours.summary()["cpu_seconds_a_winnable_deal"]),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--trial", type=int, default=DEALS, dest="deals", metavar="DEALS")
    arguments = parser.parse_args()
    variants = [columns for columns in range(8) if Rules(hidden_columns=columns) != Rules()]
    rows = [row(columns, arguments.deals, arguments.workers) for columns in variants]
    publish("hidden-columns", HEADINGS, rows, trial=arguments.deals != DEALS)
