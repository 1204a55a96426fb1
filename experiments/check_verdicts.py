"""Compare the solver and the shipped labels with another solver's verdicts on `test-large`.

python experiments/check_verdicts.py FILE      FILE lists the winnable deals, one a line
"""

import sys

import numpy as np

from scorpion_env import deal_verdicts, solve_deals, suite

if __name__ == "__main__":
    deals = suite("test-large")
    theirs = np.isin(deals, np.loadtxt(sys.argv[1], np.int64))
    ours = solve_deals(deals)[0]
    wrong, unknown = ((ours == 1) != theirs).sum(), (ours == -1).sum()
    stale = (deal_verdicts(deals) != ours).sum()
    print(f"{(ours == 1).sum():,} winnable; {wrong} differ, {unknown} unknown, {stale} stale labels")
    sys.exit(bool(wrong or unknown or stale))
