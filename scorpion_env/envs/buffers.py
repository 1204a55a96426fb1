"""Reusable output arrays for the vector env.

Writing to newly mapped memory takes longer than a step does. The env therefore reuses a large array once the
caller holds no reference to it, which the caller cannot tell apart from getting a new array.
"""

import sys
import sysconfig
from typing import Any

import numpy as np

from scorpion_env.core.arrays import Array

_LARGE = 64 * 1024  # The allocator already reuses blocks with fewer bytes than this.
_SPARES = 4
_COUNTS_ARE_EXACT = sys.implementation.name == "cpython" and not sysconfig.get_config_var("Py_GIL_DISABLED")


class ArrayPool:
    """Arrays of one shape and dtype. If `fresh` is false, the same array is always reused."""

    def __init__(self, shape: tuple[int, ...], dtype: Any, *, fresh: bool) -> None:
        self._shape, self._dtype, self._fresh = shape, np.dtype(dtype), fresh
        self._owned: list[Array] = [np.empty(shape, dtype)]
        self._unused = self._references(0)
        self._always_new = fresh and (self._owned[0].nbytes < _LARGE or not _COUNTS_ARE_EXACT)

    def _references(self, index: int) -> int:
        return sys.getrefcount(self._owned[index])

    def lend(self) -> Array:
        """Return an array to fill. It is a view, so any view of it also keeps the owned array in use."""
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


Lender = ArrayPool  # Vector envs pickled by 0.1.0 refer to the class by this name.
