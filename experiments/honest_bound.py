"""Measure how the bound on honest play depends on the number of layouts and the length of the shortlists.

python experiments/honest_bound.py [--first DEALS]
"""

import argparse

from publishing import publish

from scorpion_agents import bound

DEALS = 60
SHORTLISTS = {100: (0, 2, 3, 4, 6), 1000: (0, 2, 3, 4, 6), 10_000: (0, 3, 4)}  # for each number of layouts

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=DEALS, help="use this many deals, and only print")
    deals = parser.parse_args().first
    bound(deals=[5], layouts=2)  # Load the kernels before anything is timed.
    lengths, rows = sorted(set().union(*SHORTLISTS.values())), []
    for layouts, shortlists in SHORTLISTS.items():
        shares, seconds = dict.fromkeys(lengths, ""), []
        for shortlist in shortlists:
            found = bound(suite="validation-winnable", first=deals, layouts=layouts, shortlist=shortlist)
            shares[shortlist] = f"{found['share_of_winnable']:.1%}"
            seconds.append(found["cpu_seconds"] / deals)
            margin = f" ± {100 * 1.96 * found['standard_error']:.1f}" if found["standard_error"] else ""
            print(f"{layouts:,} layouts, shortlist {shortlist}: {shares[shortlist]}{margin}", flush=True)
        digits = 2 if min(seconds) < 0.1 else 1
        time_range = f"{min(seconds):.{digits}f}-{max(seconds):.{digits}f}"
        rows.append([f"{layouts:,}", *shares.values(), time_range])
    headings = [f"of {length}" if length else "no shortlist" for length in lengths]
    publish("bound-cost", ["layouts", *headings, "CPU seconds per deal"], rows, trial=deals != DEALS)
