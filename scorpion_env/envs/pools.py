"""Pools of deals or start positions. Each pass uses every item once, in a seeded random order."""

import functools
from collections.abc import Iterable, Iterator

import numpy as np

from scorpion_env._util.records import take
from scorpion_env.core.arrays import Array
from scorpion_env.envs.options import EnvOptions
from scorpion_env.games import Games
from scorpion_env.rules import Rules
from scorpion_env.solving.winnable_pool import BLOCKS, winnable_block
from scorpion_env.suites import Deals, checked_deals, deal_array


@functools.lru_cache(maxsize=1)
def _read_iterator(deals: Iterator[int], rules: Rules) -> Deals:
    """Read an iterator once. Gymnasium's sync and async modes pass the same one to every env."""
    return checked_deals(deals, rules)


class DealPool:
    def __init__(self, deals: str | Iterable[int], rules: Rules) -> None:
        self._rules = rules
        if isinstance(deals, Iterator):
            deals = _read_iterator(deals, rules)  # type: ignore[arg-type]
        self._deals = None if isinstance(deals, str) and deals == "winnable" else checked_deals(deals, rules)
        self.restart(None)

    @property
    def deals(self) -> Deals | str:
        return "winnable" if self._deals is None else self._deals

    def restart(self, seed: int | None) -> None:
        self._rng = np.random.default_rng(seed)
        self._blocks: list[int] = []
        self._waiting = np.empty(0, np.int64)

    def take(self, count: int) -> Array:
        """Return the next `count` deal numbers."""
        while len(self._waiting) < count:
            self._waiting = np.concatenate([self._waiting, self._rng.permutation(self._next_block())])
        taken, self._waiting = self._waiting[:count], self._waiting[count:]
        return taken

    def _next_block(self) -> Array:
        if self._deals is not None:
            return deal_array(self._deals)
        if not self._blocks:
            self._blocks = self._rng.permutation(BLOCKS).tolist()
        return winnable_block(self._blocks.pop(), self._rules)


class StartPool:
    def __init__(self, starts: Games) -> None:
        self._starts, self._rows = starts, DealPool(range(len(starts)), starts.rules)

    def restart(self, seed: int | None) -> None:
        self._rows.restart(seed)

    def take(self, count: int) -> Array:
        """Return the next `count` positions."""
        return take(self._starts._positions, self._rows.take(count))


def open_pool(options: EnvOptions) -> DealPool | StartPool | None:
    if options.starts is not None:
        return StartPool(options.starts)
    return None if options.deals is None else DealPool(options.deals, options.rules)
