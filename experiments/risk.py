"""Check that the estimate by risk is unbiased, and measure its variance and its CPU time.

    python experiments/risk.py [DEALS]

The published table uses the first 50,000 deals of `validation-winnable`. With another number of deals, the
script only prints the table.
"""

import sys
import time

from publishing import publish

from scorpion_agents import evaluate
from scorpion_env.kernels import Array

DEALS = 50_000
HEADINGS = ["agent", "deals", "layouts", "wins", "by risk", "difference", "variance, and the win's"]
HEADINGS += ["CPU per deal"]
SAMPLES = {1: 1, 16: 10}  # One layout per move is tried on all deals, and 16 layouts on a tenth of them.


def with_interval(values: Array) -> str:
    return f"{100 * values.mean():+.2f} ± {196 * values.std(ddof=1) / len(values) ** 0.5:.2f}"


if __name__ == "__main__":
    deals = int(sys.argv[1]) if sys.argv[1:] else DEALS
    rows = []
    for agent in ("heuristic", "ppo"):
        scores_by_samples = {}
        for samples, divisor in SAMPLES.items():
            results = evaluate(agent, suite="validation-winnable", first=deals // divisor)
            start = time.process_time()
            scores = scores_by_samples[samples] = 1 - results.risks(samples, seed=samples)
            cost = (time.process_time() - start) / len(results)
            with_one_layout = scores_by_samples[1][: len(scores)]
            rows.append(
                [
                    f"`{agent}`",
                    f"{len(results):,}",
                    samples,
                    f"{results.win_rate:.2%}",
                    f"{scores.mean():.2%}",
                    with_interval(scores - results.won),
                    f"{scores.var():.3f}, {results.won.var():.3f}",
                    f"{1e3 * cost:.0f} ms",
                ]
            )
            print(
                f"{agent}, {samples} layouts minus one: {with_interval(scores - with_one_layout)}; "
                f"a game takes {1e3 * results.summary()['cpu_seconds_a_winnable_deal']:.2f} ms",
                flush=True,
            )
    publish("risk", HEADINGS, rows, trial=deals != DEALS)
