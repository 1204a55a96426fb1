"""Compare the solver and the shipped labels with another solver's verdicts on the suite `test-large`.

python experiments/check_verdicts.py FILE [--first N]

FILE lists the deals that the other solver found winnable, one per line.
"""

import argparse
import sys

import numpy as np

from scorpion_env import deal_verdicts, solve_deals, suite

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--first", type=int, help="check only this many deals")
    options = parser.parse_args()
    deals = suite("test-large")[: options.first]
    theirs = np.isin(deals, np.loadtxt(options.file, np.int64))
    ours = solve_deals(deals)[0]
    wrong, unknown = ((ours == 1) != theirs).sum(), (ours == -1).sum()
    stale = (deal_verdicts(deals) != ours).sum()
    print(f"{(ours == 1).sum():,} winnable; {wrong} differ, {unknown} unknown, {stale} stale labels")
    sys.exit(bool(wrong or unknown or stale))
