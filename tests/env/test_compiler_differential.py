"""A user's kernel behaves exactly as the same function does under `numba.njit`, on either pipeline."""

import collections
import sys

import numba
import numpy as np
import pytest
from numba import typed

from scorpion_env import Games, kernels
from scorpion_env.core.compiler import cache
from scorpion_env.core.compiler.pipeline import compile_entry
from scorpion_env.kernels import kernel, local, record, shared, unrolled

pytestmark = [
    pytest.mark.skipif(numba.config.DISABLE_JIT, reason="it compares two compilers"),
    pytest.mark.filterwarnings("ignore::numba.NumbaPendingDeprecationWarning"),
]

njit = numba.njit(error_model="numpy")
Pair = collections.namedtuple("Pair", "first second")
ROW = record(("count", np.int64), ("cells", np.int16, 4))
TABLE = np.arange(5)


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(cache, "_folders", lambda _: ([tmp_path], tmp_path))
    monkeypatch.setattr(cache.notices, "_printed", set())
    yield
    assert "failed" not in capsys.readouterr().err


def numbers():
    return (np.arange(6),)


def rows():
    return (np.array([(2, [1, 2, 3, 4]), (3, [5, 6, 7, 8])], ROW),)


def fill(array):
    array[1:3] = 7
    array[0] += 1


def add_in_place(array):
    array += 1


def shift(array):
    array[1:] = array[:-1]


def count_up(array):
    for index in range(2):
        yield array[index:]


def refuse(array):
    if array[1]:
        raise ValueError("refused", array[1])


def catch(array):
    try:
        raise ValueError
    except Exception:
        return array[1]


def use_local(array):
    row = local(ROW)
    row.cells[:] = array[2]
    return row.cells[1]


def copy_local(array):
    row, counts, _, _ = local(ROW), np.zeros(2), 0, 0
    row.cells[:] = array[2]
    return row.cells.copy(), row.cells[array[:2]], counts


def append(items):
    items.append(4)
    return len(items)


# Each case is a function, and a function that makes its arguments.
FAST = {
    "numbers": (lambda a, b: (a // b, (a > b, None)), lambda: (7, 0)),
    "a slice that stays inside": (lambda a: len(a[2:]) + a[2:][0], numbers),
    "writing to an argument": (fill, numbers),
    "a strided array": (lambda a: a[1], lambda: (np.arange(6.0)[::-2],)),
    "a record": (lambda row: row.cells[row.count], lambda: (rows()[0][0],)),
    "a tuple of arrays": (lambda both: both[0][1] + both[1][2], lambda: ((np.arange(3), np.arange(4)),)),
    "a named tuple": (lambda pair: pair.first[pair.second], lambda: (Pair(np.arange(3), 2),)),
    "a global array": (lambda a: TABLE[a[3]], numbers),
    "local memory": (use_local, numbers),
}
DEFAULT = {
    "the argument": (lambda a: a, numbers),
    "a slice": (lambda a: a[:2], numbers),
    "a slice in a tuple": (lambda a: (1, (a[:2], 2)), numbers),
    "a slice in a named tuple": (lambda a: Pair(a[:2], 2), numbers),
    "an optional slice": (lambda a: a[:2] if a[1] else None, numbers),
    "a mixed tuple": (lambda both: both[0][both[1]], lambda: ((np.ones(3), 2),)),
    "a transpose": (lambda a: a.T, lambda: (np.arange(6).reshape(2, 3),)),
    "a global slice": (lambda a: TABLE[a[3] :], numbers),
    "a returned record": (lambda a: a[1], rows),
    "an array in a record": (lambda a: a[1].cells[1:], rows),
    "a string": (lambda text: text[1:] + "!", lambda: ("abc",)),
    "a constant string": (lambda: "abc", tuple),
    "a list of slices": (lambda a: [a[:index] for index in range(3)], numbers),
    "a reflected list": (append, lambda: ([1, 2],)),
    "a typed list": (append, lambda: (typed.List([1, 2]),)),
    "a dict": (lambda a: {1: a[:2]}[1], numbers),
    "allocation": (lambda a: np.zeros(a[2])[0], numbers),
    "array arithmetic": (lambda a: (a + a)[1], numbers),
    "arithmetic in place": (add_in_place, numbers),
    "an overlapping copy": (shift, numbers),
    "an index array": (lambda a: a[a][1], numbers),
    "a method": (lambda a: a.copy()[1], numbers),
    "a generator": (count_up, numbers),
    "an exception": (refuse, numbers),
    "a caught exception": (catch, numbers),
    "a default argument": (lambda a, index=2: a[index], numbers),
    "star arguments": (lambda *arrays: arrays[0][1], numbers),
    "copies of local memory": (copy_local, numbers),
}
SLOW = {"a string", "a typed list", "a dict", "an overlapping copy"}
CASES = [pytest.param(case, marks=[pytest.mark.slow] if case in SLOW else []) for case in FAST | DEFAULT]


def outcome(function, make_arguments):
    """Return the result, the arguments after the call, and the references to them that the call leaked."""
    try:
        function(*make_arguments())  # Compiling leaves garbage that refers to the arguments.
    except ValueError as error:
        return error.args
    arguments = make_arguments()
    arrays = [argument for argument in arguments if isinstance(argument, np.ndarray)]
    before = list(map(sys.getrefcount, arrays))
    result = function(*arguments)
    text = repr(list(result) if hasattr(result, "__next__") else result)
    del result
    return text, repr(arguments), np.subtract(list(map(sys.getrefcount, arrays)), before).tolist()


def took_the_fast_pipeline(function):
    (compiled,) = function.overloads.values()
    return not compiled.target_context.enable_nrt


@pytest.mark.parametrize("case", CASES)
def test_a_kernel_equals_njit_both_when_compiled_and_when_loaded(case):
    function, make_arguments = (FAST | DEFAULT)[case]
    compiled, loaded = kernel(function), kernel(function)
    expected = outcome(njit(function), make_arguments)
    assert outcome(compiled, make_arguments) == expected
    assert outcome(loaded, make_arguments) == expected
    assert took_the_fast_pipeline(compiled) == (case in FAST)
    assert loaded.stats.cache_hits


CALLEES = {
    "number": lambda a, index: a[index],
    "slice": lambda a, index: a[:index],
    "exception": lambda a, index: len(range(0, 5, a[index] - 2)),
}


@pytest.mark.parametrize("result", CALLEES)
@pytest.mark.parametrize(
    ("outer", "inner"), [(kernel, kernel), (kernel, shared), (shared, njit), (njit, kernel), (njit, unrolled)]
)
def test_calls_between_the_pipelines(outer, inner, result):
    def build(outer, inner):
        callee = inner(CALLEES[result])
        return outer(lambda a: (callee(a, 2), 1)), lambda a: callee(a, 2)

    # The callee is also called from Python afterwards, in case its caller left it compiled wrongly.
    ours, expected = (
        [outcome(one, numbers) for one in build(*pair)] for pair in ((outer, inner), (njit, njit))
    )
    assert ours == expected


def test_keyword_default_and_star_arguments_between_kernels():
    plain, with_default = kernel(lambda a, b: a - b), shared(lambda a, b=10: a - b)
    calls = [lambda: plain(b=1, a=5), lambda: plain(*(5, 1)), lambda: with_default(14)]
    assert [kernel(call)() for call in calls] == [4, 4, 4]
    assert plain(b=1, a=5) == 4


@kernel
def factorial(number):
    return number * factorial(number - 1) if number else 1


def test_recursion():
    assert factorial(5) == 120


def return_record():
    return local(ROW)


def return_field(flag=True):
    row = local(ROW)
    return 1, row.cells[:2] if flag else row.cells[2:]


def yield_count():
    row = local(ROW)
    row.count = 0
    yield 1
    yield row.count


@pytest.mark.parametrize("function", [return_record, return_field, yield_count])
def test_local_memory_that_escapes_is_refused(function):
    with pytest.raises(numba.TypingError, match=r"memory from local\(\)"):
        kernel(function)()


def test_the_public_kernels_take_the_fast_pipeline():
    """`test_compile_command.py` checks every kernel in the project, from an empty cache."""
    game, actions = kernels.to_positions(Games.deal([5]))[0], np.zeros(kernels.MAX_MOVES, np.int16)
    for function, arguments in [(kernels.list_moves, (game, actions)), (kernels.play, (game, 0))]:
        assert compile_entry(function, tuple(map(numba.typeof, arguments)), None)
