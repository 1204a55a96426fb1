"""The winnable deals of the training pool `deals="winnable"`, and of the winnable suites.

The pool ships with the package for plain Scorpion. Under other rules it is solved on demand and cached on
disk, and deals that the solver cannot decide are left out. A suite for scoring refuses such deals instead,
because leaving out the hardest deals would flatter every agent.
"""

import contextlib
import functools
import hashlib
import os
from pathlib import Path

import numpy as np

from scorpion_env._util.files import write_atomic
from scorpion_env.core.arrays import Array
from scorpion_env.core.deal import FIRST_TRAINING_DEAL
from scorpion_env.core.search.depth_first import UNKNOWN, WINNABLE
from scorpion_env.errors import InputError, UndecidedError
from scorpion_env.rules import SCORPION, Rules
from scorpion_env.solving.labels import deal_verdicts
from scorpion_env.suites import WINNABLE_SUITES

# The pool is loaded or solved one block of deals at a time, so the first reset waits for only one block.
BLOCKS, _BLOCK = 4096, 4096
# This file holds one bit per deal. Solving the deals instead would nearly double the time of a `ppo` run.
SHIPPED = Path(__file__).with_name("winnable_pool.bits")
_TRIAL_BLOCKS = 16  # There is no pool under rules that leave this many blocks without a winnable deal.
_SUITE_SPAN = 2_000_000  # This is the distance from the start of `test-winnable` to that of the next suite.
_SUITE_BLOCK = 500


def winnable_block(block: int, rules: Rules) -> Array:
    """Return the numbers of the winnable deals in a block. There may be none if wins are rare."""
    if rules == SCORPION:
        bits = np.fromfile(SHIPPED, np.uint8, count=_BLOCK // 8, offset=block * _BLOCK // 8)
    else:
        bits = np.frombuffer(solved_bits(block, rules), np.uint8)
    if not (bits.any() or any(any(solved_bits(trial, rules)) for trial in range(_TRIAL_BLOCKS))):
        raise InputError(f"too few deals can be won under {rules} to make a winnable pool")
    return FIRST_TRAINING_DEAL + _BLOCK * block + np.flatnonzero(np.unpackbits(bits))


def first_of_pool(count: int, rules: Rules) -> Array:
    """Return the pool's `count` lowest deal numbers, or the whole pool if it is smaller."""
    found, total = [], 0
    for block in range(BLOCKS):
        found.append(winnable_block(block, rules))
        total += len(found[-1])
        if total >= count:
            break
    return np.concatenate(found)[:count]


def first_of_suite(name: str, count: int, rules: Rules) -> Array:
    """Return the first `count` deals of a winnable suite, by solving deals from its start."""
    start, kind = WINNABLE_SUITES[name], name.partition("-")[0]
    advice = f"use the suite {kind}, and play only its winnable deals"
    found, missing = [], count
    for block_start in range(start, start + _SUITE_SPAN, _SUITE_BLOCK):
        verdicts = _suite_block(block_start, rules)
        places = np.flatnonzero(verdicts)[:missing]  # These deals are winnable or undecided.
        if len(undecided := places[verdicts[places] == UNKNOWN]):
            raise UndecidedError(
                f"{name} is not known under {rules}, because the solver cannot decide deal "
                f"{block_start + undecided[0]:,}; {advice}"
            )
        found.append(block_start + places)
        missing -= len(places)
        if not missing:
            return np.concatenate(found)
    raise InputError(
        f"{name} has no {count:,} deals under {rules}: only {count - missing:,} of the {_SUITE_SPAN:,} deals "
        f"that are set aside for it are winnable; ask for fewer with `first`, or {advice}"
    )


@functools.lru_cache(maxsize=2 * _SUITE_SPAN // _SUITE_BLOCK)
def _suite_block(start: int, rules: Rules) -> Array:
    return deal_verdicts(range(start, start + _SUITE_BLOCK), rules=rules)


def solved_bits(block: int, rules: Rules) -> bytes:
    """Return one bit for each deal of a block, which is set if the solver wins the deal."""
    from platformdirs import user_cache_dir

    name = f"winnable-v1/{rules}/{block}.bits"
    path = Path(os.environ.get("SCORPION_CACHE") or user_cache_dir("scorpion-env")) / name
    stored = b""
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
    bits = stored[: _BLOCK // 8]
    if stored != _with_checksum(bits, name):  # The file is missing, damaged or for other rules.
        deals = FIRST_TRAINING_DEAL + _BLOCK * block + np.arange(_BLOCK, dtype=np.int64)
        bits = np.packbits(deal_verdicts(deals, rules=rules) == WINNABLE).tobytes()
        with contextlib.suppress(OSError):  # Without a cache, the block is simply solved again next time.
            write_atomic(path, _with_checksum(bits, name))
    return bits


def _with_checksum(bits: bytes, name: str) -> bytes:
    return bits + hashlib.sha256(name.encode() + bits).digest()
