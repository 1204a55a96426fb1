"""Output arrays for the vector env.

Touching newly mapped memory costs more than a step does. So a large array is lent out, and used
again once nothing refers to it any more, which no caller can tell from a new array.
"""

import sys
import sysconfig
from typing import Any

import numpy as np

from scorpion_env._util.records import blank_positions
from scorpion_env.core.arrays import Array
from scorpion_env.rules import Rules

_LARGE = 64 * 1024  # bytes; the allocator itself reuses anything smaller
_SPARES = 4
_COUNTS_ARE_EXACT = sys.implementation.name == "cpython" and not sysconfig.get_config_var("Py_GIL_DISABLED")


class ArrayPool:
    def __init__(self, shape: tuple[int, ...], dtype: Any, *, fresh: bool) -> None:
        self._shape, self._dtype, self._fresh = shape, np.dtype(dtype), fresh
        self._owned: list[Array] = [np.empty(shape, dtype)]
        self._unused = self._references(0)
        self._always_new = fresh and (self._owned[0].nbytes < _LARGE or not _COUNTS_ARE_EXACT)

    def _references(self, index: int) -> int:
        return sys.getrefcount(self._owned[index])

    def lend(self) -> Array:
        """An array to fill. It is a view, and every further view of it refers to the owned array too."""
        if self._always_new:
            return np.empty(self._shape, self._dtype)
        if not self._fresh:
            return self._owned[0][...]
        for index in range(len(self._owned)):
            if self._references(index) == self._unused:
                return self._owned[index][...]
        self._owned = [np.empty(self._shape, self._dtype), *self._owned[: _SPARES - 1]]
        return self._owned[0][...]

    def __getstate__(self) -> dict[str, Any]:
        return {"shape": self._shape, "dtype": self._dtype, "fresh": self._fresh}

    def __setstate__(self, state: dict[str, Any]) -> None:
        ArrayPool.__init__(self, **state)


Lender = ArrayPool  # the name in a vector env that was pickled by 0.1.0


def without_stray_bytes(positions: Array, rules: Rules) -> Array:
    """NumPy's copy of a record leaves its padding unset, and a game's key holds those bytes too."""
    clean = blank_positions(rules, len(positions))
    for field in clean.dtype.names or ():
        clean[field] = positions[field]
    return clean
