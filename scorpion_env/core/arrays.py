"""Type aliases for the arrays and records that kernels work on."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any  # This is one element of a structured array.
