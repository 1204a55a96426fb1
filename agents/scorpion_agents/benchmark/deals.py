"""Choosing the deals to play, from a suite, a list of numbers, a range, a file or a fresh draw."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from scorpion_agents.benchmark.deal_lists import read_deals, read_file
from scorpion_agents.benchmark.played import FRESH_DEALS
from scorpion_agents.benchmark.store.folder import distinct_deals, stored_fresh_deals
from scorpion_env import InputError, Rules, deal_verdicts
from scorpion_env.errors import brief, whole_number
from scorpion_env.kernels import Array
from scorpion_env.suites import SUITE_NAMES, Deals, checked_deals

DealsArgument: TypeAlias = Iterable[int] | str | os.PathLike[str] | None

MAX_FRESH_DEALS = 1_000_000
_DRAWS_PER_ROUND = 256
_HOPELESS_DRAWS = 100_000


class Chosen(NamedTuple):
    deals: Deals
    are_fresh: bool = False


def choose_deals(
    suite: str | None, deals: DealsArgument, first: int | None, rules: Rules, out: Path | None = None
) -> Chosen:
    """Return the deals that the arguments ask for. Fresh deals that `out` already lists are used again."""
    if (suite is None) == (deals is None):
        raise InputError("give either a suite (--suite NAME) or deals (--deals FIRST-LAST, FILE or fresh:N)")
    count = None if first is None else whole_number("first", first, 1)
    if isinstance(deals, str) and (fresh := re.fullmatch(r"\s*fresh\s*:\s*(.*?)\s*", deals, re.IGNORECASE)):
        if not re.fullmatch(r"[0-9][0-9,_]{0,20}", fresh[1]):
            raise InputError(f"fresh deals are asked for as fresh:1000, not {brief(deals)}")
        wanted = whole_number("the N of fresh:N", int(re.sub("[,_]", "", fresh[1])), 1, MAX_FRESH_DEALS)
        wanted, stored = min(wanted, count or wanted), None if out is None else stored_fresh_deals(out)
        return Chosen(stored if stored is not None and len(stored) == wanted else _draw(wanted, rules), True)
    if isinstance(deals, os.PathLike):
        deals = read_file(Path(deals))
    elif isinstance(deals, str) and (deals not in SUITE_NAMES or Path(deals).is_file()):
        deals = read_deals(deals, Path())
    if deals is None or isinstance(deals, str):
        numbers = checked_deals(str(suite) if deals is None else deals, rules, count)
    else:
        numbers = distinct_deals(deals, rules)
    if count is not None and count > len(numbers):
        raise InputError(f"the first {count:,} deals were asked for, but there are only {len(numbers):,}")
    return Chosen(numbers[:count])


def _draw(count: int, rules: Rules) -> Array:
    """Draw deals that are not proven lost from the system's entropy, so that no policy can know them.

    Undecided deals are kept, because they are the hardest and leaving them out would flatter every agent.
    """
    rng, found, drawn = np.random.default_rng(), dict[int, None](), 0
    while len(found) < count:
        if drawn > _HOPELESS_DRAWS and not found:
            raise InputError(f"none of {drawn:,} deals could be won under {rules}")
        deals = rng.integers(
            FRESH_DEALS.start, FRESH_DEALS.stop, size=min(count - len(found), _DRAWS_PER_ROUND) * 2
        )
        found |= dict.fromkeys(deals[deal_verdicts(deals, rules=rules) != 0].tolist())
        drawn += len(deals)
    return np.array(list(found)[:count], np.int64)
