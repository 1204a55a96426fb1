"""`champion-v3` beside two quick agents, in Scorpion II and the other hidden-column variants.

python experiments/hidden_columns.py [WORKERS]

Games go to results/hidden-columns, and resume.
"""

import sys

from measuring import QUICK_CHAMPION, SAMPLES, cells, gain_cells, winnable_deals
from publishing import publish

from scorpion_agents import evaluate
from scorpion_agents.tables import duration
from scorpion_env import Rules

FOLDER, DEALS = "results/hidden-columns", 200
PEERS = ("heuristic-v1", "apprentice-v1,any_rules=true")
NAMES = {3: "3, Scorpion II"}
HEADINGS = ["hidden columns", "`heuristic`", "`apprentice`", "`champion`", "lead, by the blend", "CPU/deal"]


def row(columns: int, workers: int) -> list[str]:
    rules = Rules(hidden_columns=columns)
    winnable, undecided = winnable_deals(rules, tried=1000)
    deals = winnable[:DEALS]
    assert len(deals) == DEALS and not undecided
    *_, peer, ours = played = [
        evaluate(agent, deals=deals, rules=rules, workers=workers, out=f"{FOLDER}/{columns}-{agent}")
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
    workers = int(sys.argv[1]) if sys.argv[1:] else 1
    variants = [columns for columns in range(8) if Rules(hidden_columns=columns) != Rules()]
    publish("hidden-columns", HEADINGS, [row(columns, workers) for columns in variants])
