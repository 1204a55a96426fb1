"""How far `champion-v3` and its quick setting are ahead of `champion-v2`, and at what cost.

python experiments/champion_gain.py [WORKERS]

The settings and the measure, which is the blend, were fixed before the test suite was played. The two
defaults' games are read from `leaderboard`. The quick setting's go to results/champion-gain, and resume.
"""

import sys

from measuring import QUICK_CHAMPION, cells, cpu_seconds, gain_cells
from publishing import ROOT, publish

from scorpion_agents import evaluate, load_results
from scorpion_agents.tables import duration

DEALS, TIMED_DEALS, SAMPLES = 2000, 100, 32
HEADINGS = ["agent", "% won", "by wins", "by risk", "blend", "CPU/deal", "as a ratio"]

if __name__ == "__main__":
    workers = int(sys.argv[1]) if sys.argv[1:] else 1
    (old,), (new,) = (load_results(ROOT / f"leaderboard/champion-v{version}") for version in (2, 3))
    out = ROOT / "results/champion-gain"
    quick = evaluate(QUICK_CHAMPION, suite="test-winnable", first=DEALS, workers=workers, out=out)
    old_risks, old_seconds = old.risks(SAMPLES, threads=workers), cpu_seconds("champion-v2", TIMED_DEALS)
    rows = []
    for name, ours in {"champion-v3": new, QUICK_CHAMPION: quick}.items():
        gaps = gain_cells(ours, old, old_risks - ours.risks(SAMPLES, threads=workers))
        seconds = cpu_seconds(name, TIMED_DEALS)
        won = cells(ours.win_rate, ours.ci95, ".1f")
        rows.append([f"`{name}`", won, *gaps, duration(seconds), f"{seconds / old_seconds:.2f}"])
    publish("champion-gain", HEADINGS, rows)
