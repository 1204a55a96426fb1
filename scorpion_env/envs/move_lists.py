"""The legal moves of an env's games, and their features, with no tableau in between."""

import numpy as np

from scorpion_env._util.threads import run_in_parts
from scorpion_env.core import slots as kernels
from scorpion_env.core.arrays import Array
from scorpion_env.core.position import POSITION
from scorpion_env.envs.buffers import ArrayPool
from scorpion_env.observations.features import MOVE_FEATURE_NAMES


class MoveLists:
    """Version 1 of `move_features`, for `count` games.

    It keeps the last answer, so that resetting some games does not describe the others a second time.
    """

    def __init__(self, count: int, slots: int, fresh: bool = True, threads: int = 1) -> None:
        self._arguments, self._threads = (count, slots, fresh, threads), threads
        shape = (count, slots, len(MOVE_FEATURE_NAMES))
        self._seen = np.full((count, POSITION.itemsize // 8), -1, np.int64)
        self._actions, self._rows = np.empty((count, slots), np.int16), np.empty(shape, np.float32)
        self._pool = ArrayPool(shape, np.float32, fresh=fresh)

    def features(self, positions: Array) -> Array:
        """float32, `(count, slots, features)`: a row for each legal move, and then zeros."""
        words, features = positions.view(np.int64).reshape(self._seen.shape), self._pool.lend()

        def write(start: int, stop: int) -> None:
            actions, rows, part = self._actions[start:stop], self._rows[start:stop], slice(start, stop)
            kernels.describe_changed(positions[part], words[part], self._seen[part], actions, rows)
            kernels.copy_rows(actions, rows.view(np.uint8), features[part].view(np.uint8))

        if self._threads == 1:
            write(0, len(positions))
        else:
            run_in_parts(write, len(positions), self._threads)
        return features

    def last_actions(self) -> Array:
        """int16, `(count, slots)`: the action of each row of the last `features`, and then -1."""
        return self._actions.copy()

    def __reduce__(self) -> tuple[type["MoveLists"], tuple[int, int, bool, int]]:
        return MoveLists, self._arguments
