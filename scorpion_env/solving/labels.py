"""Which deals can be won: from the shipped labels where they apply, else from the solver."""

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

_LABELLED = ("test-large", "validation")  # `test` is the start of `test-large`
_FIRST_MILLION = range(1_000_000)  # what people type when they want many deals
_DEALS_A_WIN = 9  # a safe bound: about eight


def deal_verdicts(deals: str | Iterable[int], *, rules: Rules = SCORPION) -> Array:
    """int8, `(n,)`: 1 for a winnable deal, 0 for an unwinnable one, -1 if `solver_limit` does not decide it.

    It reads the shipped labels where they apply: docs/results/solver.md#checks.
    """
    numbers = deal_array(checked_deals(deals, rules))
    statuses = np.full(len(numbers), UNKNOWN, np.int8)
    if checked_rules(rules) == SCORPION:
        for first, labels in shipped_labels().items():
            inside = (numbers >= first) & (numbers < first + len(labels))
            statuses[inside] = labels[numbers[inside] - first]
    rest = statuses == UNKNOWN
    if rest.any():
        statuses[rest] = solve_deals(numbers[rest], rules=rules)[0]
    return statuses


def compute_labels() -> str:
    """The text of the labels file, solved afresh: a bit for each deal, set if it can be won."""
    blocks = []
    ranges = [_FIRST_MILLION, *(SUITES[name] for name in _LABELLED)]
    ranges += [range(first, first + _DEALS_A_WIN * WINNABLE_DEALS) for first in WINNABLE_SUITES.values()]
    for deals in ranges:
        statuses = solve_deals(deals)[0]
        if deals.start in WINNABLE_SUITES.values():
            statuses = statuses[: np.flatnonzero(statuses == WINNABLE)[WINNABLE_DEALS - 1] + 1]
        if UNKNOWN in statuses:
            raise RuntimeError("the solver left a deal of a suite undecided")
        bits = base64.b64encode(np.packbits(statuses == WINNABLE).tobytes()).decode()
        blocks.append({"first": deals.start, "deals": len(statuses), "winnable": bits})
    return json.dumps({"format_version": 1, "rules": str(SCORPION), "blocks": blocks}, indent=1) + "\n"
