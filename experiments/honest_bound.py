"""The bound on honest play against its cost, and along the ladder of hidden columns.

python experiments/honest_bound.py [cost] [ladder]
"""

import sys
from typing import Any

from measuring import winnable_deals
from publishing import publish

from scorpion_agents import bound, evaluate
from scorpion_agents.tables import upper_limit
from scorpion_env import Rules

COST_VIEWS = 60
SHORTLISTS = {100: (0, 2, 3, 4, 6), 1000: (0, 2, 3, 4, 6), 10_000: (0, 3, 4)}  # by the number of layouts
LADDER_LAYOUTS, LADDER_VIEWS, PLAYED = 1000, 200, 2000
EXACT_VIEWS = 50  # with one hidden column, where all 720 layouts are solved in full


def mean(found: dict[str, Any]) -> str:
    error = found["standard_error"]
    return f"{found['share_of_winnable']:.1%}" + (f" ± {100 * 1.96 * error:.1f}" if error else "")


def cost() -> None:
    bound(deals=[5], layouts=2)  # loads the kernels
    lengths, rows = sorted(set().union(*SHORTLISTS.values())), []
    for layouts, shortlists in SHORTLISTS.items():
        shares, seconds = dict.fromkeys(lengths, ""), []
        for shortlist in shortlists:
            found = bound(suite="validation-winnable", first=COST_VIEWS, layouts=layouts, shortlist=shortlist)
            shares[shortlist] = f"{found['share_of_winnable']:.1%}"
            seconds.append(found["cpu_seconds"] / COST_VIEWS)
            print(f"{layouts:,} layouts, shortlist {shortlist}: {mean(found)}", flush=True)
        digits = 2 if min(seconds) < 0.1 else 1
        rows.append(
            [f"{layouts:,}", *shares.values(), f"{min(seconds):.{digits}f}-{max(seconds):.{digits}f}"]
        )
    headings = [f"of {length}" if length else "no shortlist" for length in lengths]
    publish("bound-cost", ["layouts", *headings, "CPU seconds per deal"], rows)


def ladder() -> None:
    rows = []
    for columns in range(8):
        rules = Rules(hidden_columns=columns)
        winnable, _ = winnable_deals(rules, tried=5000)
        deals = winnable[:PLAYED]
        views = EXACT_VIEWS if columns == 1 else LADDER_VIEWS
        found = bound(deals=deals[:views], rules=rules, layouts=LADDER_LAYOUTS)
        played = evaluate("ppo,any_rules=true", deals=deals, rules=rules)
        wins = f"{played.win_rate:.1%} ({100 * played.ci95[0]:.1f}-{100 * played.ci95[1]:.1f})"
        wins += f", of {len(played):,}" * (len(played) < PLAYED)
        name = f"{columns}, plain Scorpion" if rules == Rules() else columns
        rows.append([name, wins, mean(found), upper_limit(found["upper95"]), found["cut_short"]])
    headings = [
        "hidden columns",
        "`ppo` wins",
        "the bound's mean",
        "its one-sided limit",
        "searches cut short",
    ]
    publish("bound-ladder", headings, rows)


if __name__ == "__main__":
    parts = {"cost": cost, "ladder": ladder}
    for part in sys.argv[1:] or parts:
        parts[part]()
