"""The fixed suites of deals, and checks of the deals that users supply."""

import base64
import functools
import itertools
import operator
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np

from scorpion_env._util.files import parse_stored
from scorpion_env.core.arrays import Array
from scorpion_env.errors import InputError, require_flat, unknown, whole_number
from scorpion_env.rules import SCORPION, Rules, checked_rules

SUITES = {
    "test": range(1_000_000, 1_010_000),
    "test-large": range(1_000_000, 1_100_000),
    "validation": range(2_000_000, 2_010_000),
}
# Each of these holds the first WINNABLE_DEALS winnable deals from the given number.
WINNABLE_SUITES = {"test-winnable": 3_000_000, "validation-winnable": 5_000_000}
WINNABLE_DEALS = 100_000
TRAINING_SUITE = "train-winnable"
SUITE_NAMES = (*SUITES, *WINNABLE_SUITES, TRAINING_SUITE)
LABELS = Path(__file__).with_name("labels.json")

STEP_LIMIT = 200
"""The default limit on the steps of an episode, and the limit on the moves of a benchmark game."""
MAX_DEALS = 100_000_000
_TOO_MANY = f"at most {MAX_DEALS:,} deals can be given at once"
_BLOCK = 1 << 16

Deals: TypeAlias = range | Array


@functools.cache
def shipped_labels() -> dict[int, Array]:
    """Return the precomputed verdicts of plain Scorpion, as 0/1 arrays keyed by their first deal."""
    blocks = parse_stored(LABELS.read_text(), LABELS.name, 1)["blocks"]
    return {
        block["first"]: np.unpackbits(
            np.frombuffer(base64.b64decode(block["winnable"]), np.uint8), count=block["deals"]
        )
        for block in blocks
    }


def suite(name: str, *, rules: Rules = SCORPION, first: int | None = None) -> Sequence[int]:
    """Look up the deal numbers of a suite.

    | name | deals |
    |---|---|
    | `validation` | 10,000 deals from 2,000,000 |
    | `test`, `test-large` | 10,000 and 100,000 deals from 1,000,000 |
    | `validation-winnable` | the first 100,000 winnable deals from 5,000,000 |
    | `test-winnable` | the first 100,000 winnable deals from 3,000,000 |
    | `train-winnable` | the training pool `deals="winnable"`, from `2**32` |

    The winnable suites depend on the rules. Those of plain Scorpion ship with the package. Under other rules
    the deals are solved when they are needed, so pass `first` if you need only a few.

    Args:
        name: The name of the suite.
        rules: The variant that will be played.
        first: The most deals to return, from the start of the suite. The default is all of them.

    Returns:
        The deal numbers, as a tuple for the winnable suites and as a range for the others.

    Raises:
        InputError: If there is no such suite, or too few deals are winnable under these rules to fill it.
        UndecidedError: If the solver cannot decide a deal that might belong to `validation-winnable` or
            `test-winnable`, as happens in Wasp. `train-winnable` leaves such deals out.
    """
    deals = _suite(name, rules, first)
    return deals if isinstance(deals, range) else tuple(deals.tolist())


def _suite(name: str, rules: Rules, first: int | None) -> Deals:
    checked_rules(rules)
    count = MAX_DEALS if first is None else whole_number("first", first, 1)
    if not isinstance(name, str) or name not in SUITE_NAMES:
        # "winnable" is the envs' name for the training pool, so its user must not be sent to the test suite.
        is_pool = str(name).strip().lower() == "winnable"
        raise unknown("suite", name, [TRAINING_SUITE] if is_pool else SUITE_NAMES)
    if name in SUITES:
        return SUITES[name][:count]
    if name in WINNABLE_SUITES and rules == SCORPION:
        start = WINNABLE_SUITES[name]
        return start + np.flatnonzero(shipped_labels()[start].view(np.bool_))[:count]
    from scorpion_env.solving import winnable_pool  # The solver imports this module.

    if name == TRAINING_SUITE:
        return winnable_pool.first_of_pool(count, rules)
    return winnable_pool.first_of_suite(name, min(count, WINNABLE_DEALS), rules)


def checked_deals(
    deals: str | Iterable[int], rules: Rules, first: int | None = None, *, may_be_empty: bool = False
) -> Deals:
    """Check a suite's name or some deal numbers, and return the deals as a range or an int64 array.

    With `first`, return at most that many deals, and solve no more of a winnable suite than that needs.
    """
    if isinstance(deals, str):
        return _suite(deals, rules, first)
    if first is not None:
        return checked_deals(deals, rules, may_be_empty=may_be_empty)[: whole_number("first", first, 1)]
    require_flat("deals", deals)
    is_iterator = isinstance(deals, Iterator)
    if not (isinstance(deals, range) or (isinstance(deals, np.ndarray) and deals.dtype.kind in "iu")):
        deals = _read_in_blocks(deals)
    if len(deals[MAX_DEALS : MAX_DEALS + 1]):
        raise InputError(_TOO_MANY)
    if not len(deals) and not may_be_empty:
        cause = (
            "the iterator is empty or already used up; pass a list" if is_iterator else "the list is empty"
        )
        raise InputError(f"there are no deals: {cause}")
    if len(deals):
        for end in (deals[0], deals[-1]) if isinstance(deals, range) else (deals.min(), deals.max()):
            whole_number("a deal number", end, 0)
    return deals if isinstance(deals, range) else np.array(deals, np.int64)


def _read_in_blocks(deals: Iterable[int]) -> Array:
    """Read deal numbers into an array in blocks, because Python's ints take five times as much memory."""
    if isinstance(deals, itertools.count | itertools.cycle) or operator.length_hint(deals) > MAX_DEALS:
        raise InputError(_TOO_MANY)
    waiting, blocks = iter(deals), [np.zeros(0, np.int64)]
    while block := list(itertools.islice(waiting, _BLOCK)):
        if _BLOCK * (len(blocks) - 1) + len(block) > MAX_DEALS:
            raise InputError(_TOO_MANY)
        if set(map(type, block)) != {int} or max(block) >= 2**63 or min(block) < 0:
            block = [whole_number("a deal number", deal, 0) for deal in block]
        blocks.append(np.array(block, np.int64))
    return np.concatenate(blocks)


def deal_array(deals: Deals) -> Array:
    if not isinstance(deals, range):
        return np.ascontiguousarray(deals)
    if len(deals) < 2:  # The step of such a range may be too large for int64.
        return np.array(deals, np.int64)
    return deals.start + deals.step * np.arange(len(deals), dtype=np.int64)
