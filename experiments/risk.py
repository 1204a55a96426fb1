"""Whether the risk score is unbiased, how much quieter than the win it is, and what it costs.

python experiments/risk.py [DEALS]      the first 50,000 of `validation-winnable` by default
"""

import sys
import time

import numpy as np

from scorpion_agents import evaluate
from scorpion_env.kernels import Array

SAMPLES = {1: 1, 16: 10}  # layouts a move, and the fraction of the deals that they get, as 1 in so many


def with_interval(values: Array) -> str:
    return f"{100 * values.mean():+.2f} +/- {196 * values.std(ddof=1) / len(values) ** 0.5:.2f}"


if __name__ == "__main__":
    deals = int(sys.argv[1]) if sys.argv[1:] else 50_000
    for agent in ("heuristic", "ppo"):
        one = np.empty(0)
        for samples, fraction in SAMPLES.items():
            results = evaluate(agent, suite="validation-winnable", first=deals // fraction)
            start = time.process_time()
            scores = 1 - results.risks(samples, seed=samples)
            cost, one = (time.process_time() - start) / len(results), one if len(one) else scores
            print(
                f"{agent:10} {len(results):,} deals, {samples:2} layouts: wins {results.win_rate:.2%}, "
                f"by risk {scores.mean():.2%}; less the wins {with_interval(scores - results.won)}, "
                f"less one layout {with_interval(scores - one[: len(scores)])}; "
                f"variance {scores.var():.3f} against {results.won.var():.3f}; {1e3 * cost:.1f} ms a deal, "
                f"a game {1e3 * results.summary()['cpu_seconds_a_winnable_deal']:.2f}",
                flush=True,
            )
