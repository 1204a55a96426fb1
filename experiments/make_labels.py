"""Solve the suites and the winnable pool, and rewrite the verdicts that ship with the package.

python experiments/make_labels.py [suites] [pool] [trial]

The default is `suites pool`. The pool takes half a CPU hour. Its blocks are cached in `SCORPION_CACHE`, so
the same command resumes. `trial` solves one block of the pool, compares it with the file, and writes nothing.
"""

import base64
import json
import sys

import numpy as np

from scorpion_env import solve_deals
from scorpion_env._util.files import write_atomic
from scorpion_env.core.search.depth_first import UNKNOWN, WINNABLE
from scorpion_env.rules import SCORPION
from scorpion_env.solving import winnable_pool
from scorpion_env.suites import LABELS, SUITES, WINNABLE_DEALS, WINNABLE_SUITES

LABELLED = ("test-large", "validation")  # The suite `test` is the start of `test-large`.
FIRST_MILLION = range(1_000_000)  # Users often choose these when they want many deals.
DEALS_PER_WIN = 9  # About one deal in eight is winnable, so nine leaves a margin.


def compute_labels() -> str:
    """Solve the labelled deals, and return the text of the labels file, which has one bit per deal."""
    blocks = []
    ranges = [FIRST_MILLION, *(SUITES[name] for name in LABELLED)]
    ranges += [range(first, first + DEALS_PER_WIN * WINNABLE_DEALS) for first in WINNABLE_SUITES.values()]
    for deals in ranges:
        verdicts = solve_deals(deals)[0]
        if deals.start in WINNABLE_SUITES.values():
            verdicts = verdicts[: np.flatnonzero(verdicts == WINNABLE)[WINNABLE_DEALS - 1] + 1]
        if UNKNOWN in verdicts:
            raise RuntimeError("the solver left a deal of a suite undecided")
        bits = base64.b64encode(np.packbits(verdicts == WINNABLE).tobytes()).decode()
        blocks.append({"first": deals.start, "deals": len(verdicts), "winnable": bits})
    return json.dumps({"format_version": 1, "rules": str(SCORPION), "blocks": blocks}, indent=1) + "\n"


def suites() -> None:
    write_atomic(LABELS, compute_labels())


def pool() -> None:
    blocks = (winnable_pool.solved_bits(block, SCORPION) for block in range(winnable_pool.BLOCKS))
    write_atomic(winnable_pool.SHIPPED, b"".join(blocks))


def trial() -> None:
    if not winnable_pool.SHIPPED.read_bytes().startswith(winnable_pool.solved_bits(0, SCORPION)):
        sys.exit("the first block of the shipped pool differs from the solver's verdicts")
    print("The first block of the shipped pool matches the solver's verdicts.")


if __name__ == "__main__":
    parts = {"suites": suites, "pool": pool, "trial": trial}
    for part in sys.argv[1:] or ["suites", "pool"]:
        parts[part]()
