"""Measure how much the estimate by risk narrows the interval of a small text benchmark.

    python experiments/text_risk.py [DEALS]

`ppo` stands in for a capable language model: it parses the position in each prompt, and answers in text.
The manual's figures use 100 deals.
"""

import re
import sys

import numpy as np
from scipy import stats

from scorpion_agents import TextPolicy, avoid_repeats, evaluate, load_agent
from scorpion_env import View, Views, action_from_text
from scorpion_env.kernels import Array

network = load_agent("ppo")


def complete(prompt: str) -> str:
    table = re.findall(r"^(?:Column \d:|Reserve: \?).*", prompt, re.MULTILINE)
    (scores,) = network.scores(Views.of([View.from_text("\n".join(table).replace("empty", ""))]))
    moves: list[str] = re.findall("Legal moves: (.*)", prompt)[0].split(", ")
    return f"Move: {max(moves, key=lambda move: scores[action_from_text(move)])}"


def worth(won: Array, kept: Array) -> float:
    """Return the number of games that an estimate by wins would need for an equally narrow interval."""
    return float(len(kept) * np.var(won) / np.var(kept))


if __name__ == "__main__":
    deals = int(sys.argv[1]) if sys.argv[1:] else 100
    results = evaluate(avoid_repeats(TextPolicy(complete)), suite="test-winnable", first=deals)
    kept = 1 - results.risks(samples=64)
    low, high = stats.t.interval(0.95, len(kept) - 1, kept.mean(), stats.sem(kept))
    scores = results.won, kept
    least, most = stats.bootstrap(
        scores, worth, paired=True, rng=np.random.default_rng(0)
    ).confidence_interval
    print(results)
    print(f"by risk: {kept.mean():.1%} ({low:.1%} to {high:.1%})")
    print(f"worth {worth(*scores):.0f} games ({least:.0f} to {most:.0f})")
