"""Compiled kernels on disk.

Numba's own cache misses a change in another file, and gives one file name to different code in turn.
Here the name holds a digest of everything that went into the code, and the content has a checksum. So
a file is the right code, or it is not used.
"""

import contextlib
import functools
import hashlib
import pickle
import sys
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.caching import CompileResultCacheImpl, IndexDataCacheFile, NullCache
from numba.core.serialize import dumps

from scorpion_env.core.compiler.digest import digest

_SETTINGS = ("BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT")
# Read on import, so that it is the compiler that is running.
_COMPILER = hashlib.sha256(Path(__file__).with_name("pipeline.py").read_bytes()).hexdigest()


def install(kernel: Any, *, light: bool) -> None:
    kernel._cache = _Cache(kernel, light)


@functools.cache
def _announce() -> None:
    print("scorpion-env: compiling kernels; later runs load them from a cache.", file=sys.stderr)


class _Cache(NullCache):  # type: ignore[misc]
    """Nothing here raises: a damaged file or a full disk only costs a compilation."""

    def __init__(self, kernel: Any, light: bool) -> None:
        self._kernel, self._light = kernel, light
        self._files: dict[Any, Any] = {}

    @functools.cached_property
    def _format(self) -> Any:
        return CompileResultCacheImpl(self._kernel.py_func)

    @property
    def cache_path(self) -> str:
        return str(self._format.locator.get_cache_path())

    def _file(self, signature: Any, context: Any) -> Any:
        versions = (sys.version, numba.__version__, llvmlite.__version__, np.__version__, _COMPILER)
        settings = tuple(getattr(numba.config, name, None) for name in _SETTINGS)
        machine = context.codegen().magic_tuple()
        key = digest(self._kernel, self._light, repr(signature), versions, settings, machine)
        name = f"{self._kernel.__module__.rpartition('.')[2]}.{self._kernel.__name__}-{key[:24]}"
        return IndexDataCacheFile(self.cache_path, name, key)

    def load_overload(self, signature: Any, context: Any) -> Any:
        with contextlib.suppress(Exception):
            file = self._files[signature] = self._file(signature, context)
            code, checksum = file.load("code")
            if hashlib.sha256(code).digest() == checksum:
                if b"NRT_" in code:  # only then, since loading Numba's runtime doubles the start-up
                    context.refresh()
                return self._format.rebuild(context, pickle.loads(code))
        _announce()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(Exception):
            if self._format.check_cachable(compiled):
                file, code = self._files[signature], dumps(self._format.reduce(compiled))
                self._format.locator.ensure_cache_path()
                file.flush()  # the index may be damaged
                file.save("code", (code, hashlib.sha256(code).digest()))
