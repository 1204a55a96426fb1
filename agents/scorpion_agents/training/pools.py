"""The pools of training deals that the config key `deals` can name."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from scorpion_agents.benchmark.deal_lists import read_deals
from scorpion_agents.policies.runs.config import AnyConfig
from scorpion_env import FIRST_TRAINING_DEAL, InputError, Rules, suite
from scorpion_env.errors import whole_number
from scorpion_env.kernels import Array
from scorpion_env.suites import WINNABLE_SUITES

MAX_POOL = 1_000_000
# `deals = "all"` also uses a pool. Without one, an env's seed would choose its first deal, which could
# belong to a suite.
_ALL_DEALS = range(FIRST_TRAINING_DEAL, FIRST_TRAINING_DEAL + 2**23)


def fixed_pool(config: AnyConfig, base: Path) -> Array | None:
    """Return the sorted deals that a count, a range or a file names, or None for "winnable" and "all".

    A file name is relative to `base`. A pool that overlaps a test suite is refused.
    """
    if config.deals in ("winnable", "all"):
        return None
    if isinstance(config.deals, int):
        count = whole_number("a count of deals", config.deals, 1, MAX_POOL)
        return np.array(suite("train-winnable", rules=Rules.from_text(config.rules), first=count), np.int64)
    listed = read_deals(config.deals, base)
    if listed[MAX_POOL : MAX_POOL + 1]:
        raise InputError(f"a fixed pool holds at most {MAX_POOL:,} deals")
    pool = np.unique(np.array([whole_number("a deal number", deal, 0) for deal in listed], np.int64))
    for name, deals in _test_suites(pool, Rules.from_text(config.rules)):
        if len(shared := np.intersect1d(pool, deals)):
            raise InputError(
                f"{len(shared):,} of these deals, such as {shared[0]}, are in the suite {name}, which must "
                f"not be trained on; deals from {FIRST_TRAINING_DEAL:,} up are in no test suite"
            )
    return pool


def _test_suites(pool: Array, rules: Rules) -> Iterator[tuple[str, Sequence[int]]]:
    """Yield the name and the deals of each test suite that the pool might overlap."""
    for name in ("test", "test-large", "test-winnable"):
        yield name, suite(name)
    # A variant has its own `test-winnable`, which has to be solved, so only a pool near it is compared.
    if ((WINNABLE_SUITES["test-winnable"] <= pool) & (pool < WINNABLE_SUITES["validation-winnable"])).any():
        with contextlib.suppress(InputError):  # The suite does not exist under some rules.
            yield "test-winnable", suite("test-winnable", rules=rules)


def training_deals(config: AnyConfig, pool: Array | None) -> Array | str | range:
    """Return the `deals` argument for the envs of a run."""
    if pool is not None:
        return pool
    return "winnable" if config.deals == "winnable" else _ALL_DEALS
