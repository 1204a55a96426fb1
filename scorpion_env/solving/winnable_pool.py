"""The pool `deals="winnable"`: shipped for plain Scorpion, and otherwise solved as needed and cached."""

import contextlib
import hashlib
import os
from pathlib import Path

import numpy as np

from scorpion_env._util.files import write_atomic
from scorpion_env.core.arrays import Array
from scorpion_env.core.deal import FIRST_TRAINING_DEAL
from scorpion_env.core.search.depth_first import WINNABLE
from scorpion_env.errors import InputError
from scorpion_env.rules import SCORPION, Rules
from scorpion_env.solving.labels import deal_verdicts

# A block at a time, so the first reset waits for one block only.
BLOCKS, _BLOCK = 4096, 4096
# Every block's bits, end to end. Solving them would nearly double the time of a run of `ppo`.
SHIPPED = Path(__file__).with_name("winnable_pool.bits")


def winnable_block(block: int, rules: Rules) -> Array:
    """The numbers of that block's winnable deals."""
    if rules == SCORPION:
        bits = np.fromfile(SHIPPED, np.uint8, count=_BLOCK // 8, offset=block * _BLOCK // 8)
    else:
        bits = np.frombuffer(solved_bits(block, rules), np.uint8)
    if not bits.any():
        raise InputError(f"too few deals can be won under {rules} to make a winnable pool")
    return FIRST_TRAINING_DEAL + _BLOCK * block + np.flatnonzero(np.unpackbits(bits))


def solved_bits(block: int, rules: Rules) -> bytes:
    """A bit for each deal of the block, set if the solver wins it."""
    from platformdirs import user_cache_dir

    name = f"winnable-v1/{rules}/{block}.bits"
    path = Path(os.environ.get("SCORPION_CACHE") or user_cache_dir("scorpion-env")) / name
    stored = b""
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
    bits = stored[: _BLOCK // 8]
    if stored != _sealed(bits, name):  # missing, damaged, or copied from other rules
        deals = FIRST_TRAINING_DEAL + _BLOCK * block + np.arange(_BLOCK, dtype=np.int64)
        bits = np.packbits(deal_verdicts(deals, rules=rules) == WINNABLE).tobytes()
        with contextlib.suppress(OSError):  # without a cache the block is just solved again
            write_atomic(path, _sealed(bits, name))
    return bits


def _sealed(bits: bytes, name: str) -> bytes:
    return bits + hashlib.sha256(name.encode() + bits).digest()
