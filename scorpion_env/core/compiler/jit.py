"""The decorators that compile kernels.

The cache and the pipeline use private parts of Numba. Where a release of Numba lacks them, kernels
are plain `numba.njit` functions: the same answers, after a longer compilation.
"""

import contextlib
import importlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile `function` on first use, without the GIL, and cache it on disk.

    Unlike `numba.njit(cache=True)`, this notices a change in any function or constant that it uses.
    A kernel cannot allocate, so it pays for no reference counting: use `local`, or pass arrays in.
    """
    return _compile(function)


def inlined(function: F) -> F:
    """A kernel that is copied into its callers: faster to run and slower to compile, so for a step only."""
    return _compile(function, inline=True)


def light(function: F) -> F:
    """A kernel that is hardly optimised, because Python takes longer to call it than it takes to run."""
    return _compile(function, light=True)


def specialised(function: F, *arguments: Any) -> F:
    """The kernel for arguments of exactly these types. It skips the type check, which is half of a call."""
    if numba.config.DISABLE_JIT:
        return function
    return cast(F, cast(Any, function).compile(tuple(map(numba.typeof, arguments))))


def _compile(function: F, *, light: bool = False, inline: bool = False) -> F:
    if numba.config.DISABLE_JIT:
        return function
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    with contextlib.suppress(Exception):
        importlib.import_module(f"{__package__}.pipeline").install(compiled, light=light, inline=inline)
    with contextlib.suppress(Exception):  # also if there is no folder to write to
        importlib.import_module(f"{__package__}.cache").install(compiled, light=light)
    return cast(F, compiled)
