"""Count the deals that can be won with every card known, under each of the main rule sets.

python experiments/winnability.py [--workers N] [--first DEALS]
"""

import argparse

from publishing import publish

from scorpion_agents import census
from scorpion_agents.tables import span
from scorpion_env import Rules

DEALS = {
    "scorpion": 2_000_000,
    "scorpion,lift_suits=false": 100_000,
    "scorpion,reserve=when_stuck": 100_000,
    "scorpion-ii": 100_000,
    "wasp": 10_000,
}
MAX_POSITIONS = {"wasp": 200_000}
ELSEWHERE = {
    "scorpion,lift_suits=false": "at least 12.8% of 1,000 deals "
    "([playsolitaire.io](https://playsolitaire.io/wasp-solitaire))",
    "scorpion,reserve=when_stuck": "about 9% of 20,000 deals, under another site's rules "
    "([adnamsale/Solitaire](https://github.com/adnamsale/Solitaire))",
    "wasp": "at least 77.9% of 1,000 deals, without lifting (playsolitaire.io, as above)",
}
HEADINGS = ["rules", "deals", "winnable", "unknown", "95% interval", "published elsewhere"]


def row(rules: str, deals: int, workers: int) -> list[str]:
    found = census(
        deals=range(deals),
        rules=Rules.from_text(rules),
        max_positions=MAX_POSITIONS.get(rules),
        workers=workers,
    )
    counts = [f"{found[count]:,}" for count in ("deals", "winnable", "unknown")]
    return [
        f"`{rules}`",
        *counts,
        span(found["ci95"], 2 if deals >= 100_000 else 1),
        ELSEWHERE.get(rules, ""),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--first", type=int, help="solve this many deals per row, and only print the table")
    options = parser.parse_args()
    trial = options.first is not None
    rows = [row(rules, options.first if trial else deals, options.workers) for rules, deals in DEALS.items()]
    publish("winnability", HEADINGS, rows, trial=trial)
