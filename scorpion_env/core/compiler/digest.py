"""A hash of everything that a function's compiled code depends on.

The hash covers the loaded bytecode and, recursively, the values of the names that it uses. It reads no source
file, so it follows every style of import, and a file that was edited after its import cannot mislead it.
"""

import hashlib
import sys
import types
import weakref
from collections.abc import Iterator
from typing import Any

import numba
import numpy as np
from numba.core.typing.templates import builtin_registry

# The code of these libraries is not hashed, because the cache key includes their versions.
_LIBRARIES = {"numba", "numpy", "llvmlite", *sys.stdlib_module_names}


class UnknownDependencyError(Exception):
    """The function uses an object whose code the hash cannot see, such as a `jitclass` or a custom ufunc."""


def digest(*things: Any) -> str:
    seen: dict[Any, int] = {}
    return hashlib.sha256("\0".join(_describe(things, frozenset(), seen)).encode()).hexdigest()


def _describe(thing: Any, names: frozenset[str], seen: dict[Any, int]) -> Iterator[str]:
    """Yield strings that identify an object. Of its attributes, only those in `names` are described."""
    if hasattr(thing, "py_func") or hasattr(thing, "_defn"):  # It is a compiled function or an intrinsic.
        yield repr((getattr(thing, "targetoptions", None), getattr(thing, "kernel_kind", None)))
        yield repr(getattr(thing, "locals", None))
        yield from _describe_named(getattr(thing, "py_func", None) or thing._defn, names, seen)
    elif isinstance(thing, numba.types.Type):
        yield thing.name
        # The key of an omitted argument holds the address of its default value.
        is_omitted = isinstance(thing, numba.types.Omitted)
        yield from _describe(thing.value if is_omitted else thing.key, names, seen)
    elif hasattr(thing, "class_type"):
        raise UnknownDependencyError(thing)
    elif isinstance(thing, types.FunctionType):
        yield from _describe_named(thing, names, seen)
        yield from _describe_overloads(thing, seen)
    elif isinstance(thing, types.ModuleType | type):
        yield from _describe_named(thing, names, seen)
    elif isinstance(thing, types.CodeType):
        yield thing.co_code.hex() + repr((thing.co_names, thing.co_varnames, thing.co_argcount))
        yield from _describe(thing.co_consts, names, seen)
    elif isinstance(thing, tuple):
        yield f"{getattr(thing, '_fields', '')}{len(thing)}"
        for item in thing:
            yield from _describe(item, names, seen)
    elif isinstance(thing, np.ndarray):
        yield f"{thing.dtype!r}{thing.shape}{hashlib.sha256(thing.tobytes()).hexdigest()}"
    elif isinstance(thing, np.dtype) and thing.fields:
        yield str(thing.itemsize) + repr(sorted(thing.fields.items()))
    elif isinstance(thing, frozenset):
        yield repr(sorted(map(repr, thing)))
    elif type(thing).__module__.startswith("numba.") or isinstance(thing, weakref.ref):
        raise UnknownDependencyError(thing)
    else:
        yield repr(thing)


def _describe_overloads(function: Any, seen: dict[Any, int]) -> Iterator[str]:
    """Describe the implementations that `numba.extending.overload` has registered for a user's function."""
    if str(function.__module__).partition(".")[0] in _LIBRARIES:
        return
    for registered, kind in builtin_registry.globals:
        if registered is function:
            for template in kind.templates:
                yield from _describe_named(template._overload_func, frozenset(), seen)


def _describe_named(thing: Any, names: frozenset[str], seen: dict[Any, int]) -> Iterator[str]:
    """Describe a function, a module or a class. `seen` numbers those that are already described."""
    is_module = isinstance(thing, types.ModuleType)
    module, key = (thing.__name__, (thing, names)) if is_module else (str(thing.__module__), thing)
    yield f"{module}.{thing.__name__}:{seen.get(key)}"
    if key in seen or module.partition(".")[0] in _LIBRARIES:
        return
    seen[key] = len(seen)
    namespace = vars(thing)
    if isinstance(thing, types.FunctionType):
        names, namespace = frozenset(_names(thing.__code__)), thing.__globals__
        cells = tuple(cell.cell_contents for cell in thing.__closure__ or ())
        yield from _describe((thing.__code__, thing.__defaults__, cells), names, seen)
    elif not is_module:
        yield repr(getattr(thing, "_fields", None))
    for name in sorted(names & namespace.keys()):
        yield name
        yield from _describe(namespace[name], names, seen)


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names(constant)
