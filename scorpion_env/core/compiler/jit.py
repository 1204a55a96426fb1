"""The decorators that compile kernels.

The fast pipeline and the cache use private parts of Numba, so they run only on the versions of Numba that
they were tested with. On any other version, a kernel is a plain `numba.njit` function without a cache.
"""

import importlib
from collections.abc import Callable
from typing import Any, Literal, TypeVar, cast

import numba

from scorpion_env.core.compiler import notices

F = TypeVar("F", bound=Callable[..., Any])

# Before adding a version, run tests/env/test_compiler*.py and tests/env/test_compiling.py on it.
TESTED_NUMBA = ("0.61", "0.62", "0.63", "0.64", "0.65", "0.66", "0.67", "0.68")


def kernel(function: F) -> F:
    """Compile a function with Numba on first use, and cache its machine code on disk.

    The function behaves as it would under `numba.njit(nogil=True, error_model="numpy")`. In particular, a
    division by zero does not raise an exception. Unlike `numba.njit(cache=True)`, the cache notices a change
    in any function or constant that the kernel uses.

    A kernel compiles faster, and runs without reference counting, if it only computes with numbers, indexes
    arrays and records, calls other such kernels and returns numbers. Numba's default pipeline compiles every
    other kernel, such as one that allocates an array, returns an array or raises an exception.

    Args:
        function: A function that Numba can compile in nopython mode.

    Returns:
        The compiled function, which can be called from Python, from other kernels and from `numba.njit` code.
    """
    return _compile(function, "plain")


def shared(function: F) -> F:
    """Compile a function as `kernel` does, but only once for all the kernels that call it.

    The code of an ordinary kernel is optimised again inside each caller. This decorator saves that time for
    a large function with several callers, but the compiler can then no longer inline the function.

    Args:
        function: A function that Numba can compile in nopython mode.

    Returns:
        The compiled function.
    """
    return _compile(function, "shared")


def unrolled(function: F) -> F:
    """Compile a function exactly as `shared` does. Short loops are unrolled under either decorator.

    Args:
        function: A function that Numba can compile in nopython mode.

    Returns:
        The compiled function.
    """
    return shared(function)


def inlined(function: F) -> F:
    """Compile a kernel that is always inlined into its callers, which runs faster but compiles slower."""
    return _compile(function, "inlined")


def light(function: F) -> F:
    """Compile a kernel with little optimisation, because Python takes longer to call it than it runs."""
    return _compile(function, "light")


def specialised(function: F, *arguments: Any) -> F:
    """Return the kernel's entry point for the types of `arguments`.

    The entry point skips Numba's type check, which takes half the time of a short call. The caller must
    therefore pass exactly these types.
    """
    if numba.config.DISABLE_JIT:
        return function
    return cast(F, cast(Any, function).compile(tuple(map(numba.typeof, arguments))))


def _compile(function: F, kind: Literal["plain", "shared", "inlined", "light"]) -> F:
    if numba.config.DISABLE_JIT:
        return function
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    if ".".join(numba.__version__.split(".")[:2]) not in TESTED_NUMBA:
        notices.untested_numba(TESTED_NUMBA[-1])
        return cast(F, compiled)
    compiled.kernel_kind = kind
    try:
        _prefer_fast_pipeline(compiled)
        compiled._cache = _module("cache").KernelCache(compiled)
    except Exception as error:
        notices.fell_back(function, error)
    return cast(F, compiled)


def _prefer_fast_pipeline(kernel: Any) -> None:
    compile_by_default = kernel._compiler._compile_core

    def compile_core(arguments: Any, return_type: Any) -> Any:
        failure = None
        try:
            if compiled := _module("pipeline").compile_entry(kernel, arguments, return_type):
                return compiled
        except Exception as error:
            failure = error
        # If the kernel itself is at fault, the default pipeline raises the clearer error.
        compiled = compile_by_default(arguments, return_type)
        _module("escapes").refuse_escaping_local(compiled)
        if failure:
            notices.fell_back(kernel, failure)
        return compiled

    kernel._compiler._compile_core = compile_core


def _module(name: str) -> Any:
    """Import a sibling module on demand, so that a process with a warm cache never loads the pipeline."""
    return importlib.import_module(f"{__package__}.{name}")
