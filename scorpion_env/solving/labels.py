"""The verdicts of numbered deals, read from the labels that ship with the package or found by the solver."""

from collections.abc import Iterable

import numpy as np

from scorpion_env.core.arrays import Array
from scorpion_env.core.search.depth_first import UNKNOWN
from scorpion_env.rules import SCORPION, Rules, checked_rules
from scorpion_env.solver import solve_deals
from scorpion_env.suites import checked_deals, deal_array, shipped_labels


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
