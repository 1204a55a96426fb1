"""The training pool `deals="winnable"`.

The pool ships with the package for plain Scorpion. Under other rules it is solved on demand and cached on
disk, and deals that the solver cannot decide are left out.
"""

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

# The pool is loaded or solved one block of deals at a time, so the first reset waits for only one block.
BLOCKS, _BLOCK = 4096, 4096
# This file holds one bit per deal. Solving the deals instead would nearly double the time of a `ppo` run.
SHIPPED = Path(__file__).with_name("winnable_pool.bits")


def winnable_block(block: int, rules: Rules) -> Array:
    """Return the numbers of the winnable deals in a block."""
    if rules == SCORPION:
        bits = np.fromfile(SHIPPED, np.uint8, count=_BLOCK // 8, offset=block * _BLOCK // 8)
    else:
        bits = np.frombuffer(solved_bits(block, rules), np.uint8)
    if not bits.any():
        raise InputError(f"too few deals can be won under {rules} to make a winnable pool")
    return FIRST_TRAINING_DEAL + _BLOCK * block + np.flatnonzero(np.unpackbits(bits))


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
