"""Solve the suites and the winnable pool, and rewrite the verdicts that ship with the package.

python experiments/make_labels.py [suites] [pool] [trial]

The default is `suites pool`. The pool takes half a CPU hour. Its blocks are cached in `SCORPION_CACHE`, so
the same command resumes. `trial` solves one block of the pool, compares it with the file, and writes nothing.
"""

import sys

from scorpion_env._util.files import write_atomic
from scorpion_env.rules import SCORPION
from scorpion_env.solving import winnable_pool
from scorpion_env.solving.labels import compute_labels
from scorpion_env.suites import LABELS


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
