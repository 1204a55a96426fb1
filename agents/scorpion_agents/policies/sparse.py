"""The product of a sparse vector and a dense matrix, for layers whose inputs are mostly zero.

Every sum is accumulated in one fixed order, so the result does not depend on the batch or on the processor.
The moves of released agents depend on that order.
"""

import numpy as np

from scorpion_env.kernels import Array, kernel

_UNROLLED = 4  # This many inputs are added in each pass over the sums.


@kernel
def drop_zeros(inputs: Array, size: int, indices: Array, values: Array) -> int:
    """Write the nonzero entries of `inputs[:size]` to `indices` and `values`, and return their number.

    The loop has no branch, so it may also overwrite the slot after the last entry.
    """
    count = 0
    for index in range(size):
        value = inputs[index]
        indices[count], values[count] = index, value
        count += value != 0
    return count


@kernel
def add_inputs(matrix: Array, indices: Array, values: Array, count: int, sums: Array) -> None:
    """Add `values[:count] @ matrix[indices[:count]]` to `sums`."""
    width, whole = matrix.shape[1], count - count % _UNROLLED
    for step in range(count // _UNROLLED):
        at = _UNROLLED * step
        a, b, c, d = values[at], values[at + 1], values[at + 2], values[at + 3]
        # With an unsigned index, Numba omits its check for negative indices.
        row_a, row_b = matrix[np.uint64(indices[at])], matrix[np.uint64(indices[at + 1])]
        row_c, row_d = matrix[np.uint64(indices[at + 2])], matrix[np.uint64(indices[at + 3])]
        for unit in range(width):
            sums[unit] += (a * row_a[unit] + b * row_b[unit]) + (c * row_c[unit] + d * row_d[unit])
    for at in range(whole, count):
        a, row_a = values[at], matrix[indices[at]]
        for unit in range(width):
            sums[unit] += a * row_a[unit]
