"""Move features computed directly from an env's positions, without building the tableau."""

import functools

import numpy as np

from scorpion_env._util.threads import run_in_parts
from scorpion_env.core.arrays import Array
from scorpion_env.core.features.v1 import LOOKAHEAD
from scorpion_env.core.position import POSITION
from scorpion_env.core.slots import describe_games
from scorpion_env.envs.buffers import ArrayPool
from scorpion_env.observations.features import MOVE_FEATURE_NAMES

_WORDS = np.dtype((np.int64, POSITION.itemsize // 8))


class MoveLists:
    """Computes version 1 of `move_features` for `count` games.

    It caches the features of each game, so after a partial reset only the changed games are recomputed.
    """

    def __init__(self, count: int, slots: int, fresh: bool = True, threads: int = 1) -> None:
        self._arguments, self._threads = (count, slots, fresh, threads), threads
        shape = (count, slots, len(MOVE_FEATURE_NAMES))
        seen, rows = np.zeros(count, POSITION), np.empty(shape, np.float32)
        self._actions = np.empty((count, slots), np.int16)
        # The cache holds the games of the last call, and their lookaheads, legal actions and features.
        lookaheads = np.zeros(count, LOOKAHEAD)
        self._cache = (seen, seen.view(_WORDS), lookaheads, self._actions, rows, rows.view(np.int64))
        self._pool = ArrayPool(shape, np.float32, fresh=fresh)

    def features(self, positions: Array) -> Array:
        """Return float32 `(count, slots, features)`, with a row for each legal move and zero padding."""
        features = self._pool.lend()
        arrays = positions, positions.view(_WORDS), self._cache, features.view(np.int64)
        run_in_parts(functools.partial(describe_games, *arrays), len(positions), self._threads)
        return features

    def last_actions(self) -> Array:
        """Return int16 `(count, slots)`, with the action of each row of the latest features, or -1."""
        return self._actions.copy()

    def __reduce__(self) -> tuple[type["MoveLists"], tuple[int, int, bool, int]]:
        return MoveLists, self._arguments
