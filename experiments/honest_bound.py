"""The bound on honest play against its cost, and along the ladder of hidden columns.

python experiments/honest_bound.py [cost] [ladder]
"""

import sys
from typing import Any

import numpy as np

from scorpion_agents import bound, evaluate
from scorpion_agents.tables import span, upper_limit
from scorpion_env import Rules, deal_verdicts

COST_VIEWS = 60
SHORTLISTS = {100: (0, 2, 3, 4, 6), 1000: (0, 2, 3, 4, 6), 10_000: (0, 3, 4)}  # by the number of layouts
LADDER_LAYOUTS, LADDER_VIEWS, PLAYED = 1000, 200, 2000
EXACT_VIEWS = 50  # with one hidden column, where all 720 layouts are solved in full
FIRST_DEAL = 5_000_000


def mean(found: dict[str, Any]) -> str:
    return f"{found['share_of_winnable']:.1%} ± {100 * 1.96 * found['standard_error']:.1f}"


def cost() -> None:
    bound(deals=[5], layouts=2)  # loads the kernels
    for layouts, shortlists in SHORTLISTS.items():
        for shortlist in shortlists:
            found = bound(suite="validation-winnable", first=COST_VIEWS, layouts=layouts, shortlist=shortlist)
            seconds = found["cpu_seconds"] / COST_VIEWS
            print(
                f"{layouts:7,} layouts, shortlist {shortlist}: {mean(found)}, {seconds:.2f} s a view",
                flush=True,
            )


def ladder() -> None:
    for columns in range(8):
        rules = Rules(hidden_columns=columns)
        tried = round(5000 * 1.7**columns)  # each column makes a winnable deal that much rarer
        verdicts = deal_verdicts(range(FIRST_DEAL, FIRST_DEAL + tried), rules=rules)
        deals = FIRST_DEAL + np.flatnonzero(verdicts == 1)[:PLAYED]
        views = EXACT_VIEWS if columns == 1 else LADDER_VIEWS
        found = bound(deals=deals[:views], rules=rules, layouts=LADDER_LAYOUTS)
        played = evaluate("ppo,any_rules=true", deals=deals, rules=rules)
        print(
            f"| {columns} | {played.win_rate:.1%} ({span(played.ci95, 1)}) of {len(played):,} | "
            f"{mean(found)} of {found['views']:,} | "
            f"{upper_limit(found['upper95'])} | {found['cut_short']} cut short |",
            flush=True,
        )


if __name__ == "__main__":
    parts = {"cost": cost, "ladder": ladder}
    for part in sys.argv[1:] or parts:
        parts[part]()
