"""What risk adds to a hundred games that are played in words.

python experiments/text_risk.py

The stand-in for a capable model is `ppo`: it reads the table out of each prompt, and answers in text.
"""

import re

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
    """The number of games whose wins would give as narrow an interval."""
    return float(len(kept) * np.var(won) / np.var(kept))


if __name__ == "__main__":
    results = evaluate(avoid_repeats(TextPolicy(complete)), suite="test-winnable", first=100)
    kept = 1 - results.risks(samples=64)
    low, high = stats.t.interval(0.95, len(kept) - 1, kept.mean(), stats.sem(kept))
    scores = results.won, kept
    least, most = stats.bootstrap(
        scores, worth, paired=True, rng=np.random.default_rng(0)
    ).confidence_interval
    print(results)
    print(f"by risk: {kept.mean():.1%} ({low:.1%} to {high:.1%})")
    print(f"worth {worth(*scores):.0f} games ({least:.0f} to {most:.0f})")
