"""Compare the planner in examples/belief_planner.py with `apprentice`, and time `Views.fill`.

    python experiments/belief_gain.py [DEALS]

The published table uses the first 600 deals of `validation-winnable`. With another number of deals, the
script only prints the table. The measure was chosen before the run: it is the blend of the paired
differences by wins and by risk.
"""

import runpy
import sys
import time
import timeit

import numpy as np
from measuring import SUITE, gain_cells
from publishing import ROOT, publish
from scipy.stats import pearsonr

from scorpion_agents import evaluate
from scorpion_env import Games

DEALS, SAMPLES, ROWS = 600, 32, 20_000


def print_speeds() -> None:
    views, rng = Games.deal([0]).views(), np.random.default_rng(0)
    places = views.sample(rng, ROWS).hidden_cards()
    for name, call in {"sample": lambda: views.sample(rng, ROWS), "fill": lambda: views.fill(places)}.items():
        seconds = min(timeit.repeat(call, timer=time.process_time, number=1, repeat=20))
        print(f"{name}: {ROWS / seconds:,.0f} layouts a second")


if __name__ == "__main__":
    print_speeds()
    deals = int(sys.argv[1]) if sys.argv[1:] else DEALS
    planner = runpy.run_path(str(ROOT / "examples/belief_planner.py"))["BeliefPlanner"]()
    ours = evaluate(planner, suite=SUITE, first=deals, out=ROOT / f"results/belief-{deals}", resume=True)
    theirs = evaluate("apprentice", suite=SUITE, first=deals)
    by_wins = ours.won.astype(np.int64) - theirs.won
    by_risk = theirs.risks(SAMPLES) - ours.risks(SAMPLES)
    correlation = pearsonr(by_wins, by_risk)
    low, high = correlation.confidence_interval()
    print(ours, theirs, sep="\n")
    row = [
        *gain_cells(ours, theirs, by_risk),
        f"{correlation.statistic:+.2f} ({low:+.2f} to {high:+.2f})",
        f"{ours.summary()['cpu_seconds_a_winnable_deal']:.1f} s",
    ]
    publish(
        "belief-gain", ["by wins", "by risk", "blend", "correlation", "CPU/deal"], [row], trial=deals != DEALS
    )
