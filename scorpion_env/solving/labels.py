"""The verdicts of numbered deals, read from the labels that ship with the package or found by the solver."""

import base64
import json
from collections.abc import Iterable

import numpy as np

from scorpion_env.core.arrays import Array
from scorpion_env.core.search.depth_first import UNKNOWN, WINNABLE
from scorpion_env.rules import SCORPION, Rules, checked_rules
from scorpion_env.solver import solve_deals
from scorpion_env.suites import (
    SUITES,
    WINNABLE_DEALS,
    WINNABLE_SUITES,
    checked_deals,
    deal_array,
    shipped_labels,
)

_LABELLED = ("test-large", "validation")  # The suite `test` is the start of `test-large`.
_FIRST_MILLION = range(1_000_000)  # Users often choose these when they want many deals.
_DEALS_PER_WIN = 9  # About one deal in eight is winnable, so nine leaves a margin.


def deal_verdicts(deals: str | Iterable[int], *, rules: Rules = SCORPION) -> Array:
    """Return whether each deal can be won with every card known.

    Under the default rules, the package ships the verdicts of the suites and of deals 0-999,999. All other
    deals are solved, with a limit of `solver_limit(rules)` positions each.

    Args:
        deals: Deal numbers, or the name of a suite.
        rules: The rules of the game.

    Returns:
        An int8 array of shape `(n,)`: 1 for winnable, 0 for unwinnable, and -1 for undecided.

    Raises:
        InputError: If a deal number or the suite's name is invalid, or `rules` is not a `Rules`.
    """
    numbers = deal_array(checked_deals(deals, rules))
    verdicts = np.full(len(numbers), UNKNOWN, np.int8)
    if checked_rules(rules) == SCORPION:
        for first, labels in shipped_labels().items():
            inside = (numbers >= first) & (numbers < first + len(labels))
            verdicts[inside] = labels[numbers[inside] - first]
    rest = verdicts == UNKNOWN
    if rest.any():
        verdicts[rest] = solve_deals(numbers[rest], rules=rules)[0]
    return verdicts


def compute_labels() -> str:
    """Solve the labelled deals, and return the text of the labels file, which has one bit per deal."""
    blocks = []
    ranges = [_FIRST_MILLION, *(SUITES[name] for name in _LABELLED)]
    ranges += [range(first, first + _DEALS_PER_WIN * WINNABLE_DEALS) for first in WINNABLE_SUITES.values()]
    for deals in ranges:
        verdicts = solve_deals(deals)[0]
        if deals.start in WINNABLE_SUITES.values():
            verdicts = verdicts[: np.flatnonzero(verdicts == WINNABLE)[WINNABLE_DEALS - 1] + 1]
        if UNKNOWN in verdicts:
            raise RuntimeError("the solver left a deal of a suite undecided")
        bits = base64.b64encode(np.packbits(verdicts == WINNABLE).tobytes()).decode()
        blocks.append({"first": deals.start, "deals": len(verdicts), "winnable": bits})
    return json.dumps({"format_version": 1, "rules": str(SCORPION), "blocks": blocks}, indent=1) + "\n"
