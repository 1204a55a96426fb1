"""The fast pipeline's shortcuts give the same types and values as Numba's default pipeline."""

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scorpion_env.core.compiler.pipeline import compile_entry
from scorpion_env.kernels import kernel, record

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="it compares two compilers")

GRID = record(("count", np.int8), ("cells", np.int16, (3, 5)))


def arithmetic(a, b):
    return min(a, b), max(b, 3), a + 1, a * b, a // b, b % 7, a < b, a / b, b**2


def loops(start, stop, step):
    total = last = 0
    for last in range(start, stop):
        total = 3 * total + last
    for index in range(stop):
        total += index
    for index in range(start, stop, step):
        total = 5 * total - index
    return total, last


def indexing(grids, table, row, column):
    grid = grids[-1]
    grid.cells[row, column] = 70_000
    table[row, np.uint8(2)] += grid.cells[-1, 0] + len(grid.cells[row])
    table[row][column] = True
    return grid.cells[row, column], table[0, -1], table.T[column, row], table[row, 1:][0], grid.cells.shape


def both(function):
    return kernel(function), numba.njit(error_model="numpy")(function)


ARITHMETIC, LOOPS, INDEXING = map(both, (arithmetic, loops, indexing))


def test_these_functions_take_the_fast_pipeline():
    calls = [
        (ARITHMETIC, (1, 2)),
        (LOOPS, (1, 2, 3)),
        (INDEXING, (np.zeros(2, GRID), np.zeros((3, 5)), 0, 0)),
    ]
    for (ours, _), arguments in calls:
        assert compile_entry(ours, tuple(map(numba.typeof, arguments)), None)


@pytest.mark.parametrize(
    ("first", "second"), [("i8", "i8"), ("u1", "i2"), ("u8", "i8"), ("f4", "f4"), ("f4", "i8")]
)
@given(data=st.data())
def test_arithmetic(first, second, data):
    a, b = (np.frombuffer(data.draw(st.binary(min_size=8, max_size=8)), kind)[0] for kind in (first, second))
    ours, stock = (repr(function(a, b)) for function in ARITHMETIC)
    assert ours == stock
    assert ARITHMETIC[0].nopython_signatures == ARITHMETIC[1].nopython_signatures


@given(st.integers(-9, 9), st.integers(-9, 9), st.integers(-3, 3).filter(bool))
def test_loops(start, stop, step):
    assert LOOPS[0](start, stop, step) == loops(start, stop, step)


@given(st.integers(-3, 2), st.integers(-5, 4))
def test_indexing(row, column):
    def outcome(function):
        grids, table = np.zeros(2, GRID), np.arange(15, dtype=np.float32).reshape(3, 5)
        grids["cells"] = np.arange(30).reshape(2, 3, 5)
        return function(grids, table, row, column), grids["cells"].tolist(), table.tolist()

    assert outcome(INDEXING[0]) == outcome(INDEXING[1])
