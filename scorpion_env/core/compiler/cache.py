"""The cache of compiled kernels on disk.

Numba's own cache does not notice a change in another source file, reuses file names for different code, and
ignores read-only folders. Here a file's name contains a digest of everything that the code depends on, and
its content has a checksum, so a stale or damaged file is never used.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import sys
import uuid
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from numba.core.sigutils import normalize_signature

from scorpion_env.core.compiler import notices
from scorpion_env.core.compiler.digest import UnknownDependencyError, digest

_SETTINGS = ("BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT")
# The files are read on import, so the digest describes the running compiler even if they are edited later.
_COMPILER = digest(*(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))
_CHECKSUM_SIZE = hashlib.sha256().digest_size

# This maps the symbol of each shared kernel that this process has loaded to its code library.
libraries: dict[str, Any] = {}


def code_name(kernel: Any, *variant: Any) -> str | None:
    """Return a unique name for the kernel's machine code, or None if the kernel cannot be cached safely."""
    versions = (sys.version, numba.__version__, llvmlite.__version__, np.__version__, _COMPILER)
    settings = tuple(repr(getattr(numba.config, name, None)) for name in _SETTINGS)
    machine = kernel.targetctx.codegen().magic_tuple()
    try:
        key = digest(kernel, variant, versions, settings, machine)
    except UnknownDependencyError:
        return None
    return f"{kernel.__module__.rpartition('.')[2]}.{kernel.py_func.__code__.co_name.strip('<>')}-{key[:24]}"


def load(kernel: Any, name: str) -> Any:
    """Return the saved content and symbols, or None. Also load the shared kernels that the code calls."""
    for folder in _folders(kernel.py_func.__code__.co_filename)[0]:
        with contextlib.suppress(OSError):
            stored = (folder / f"{name}.nbc").read_bytes()
            checksum, code = stored[:_CHECKSUM_SIZE], stored[_CHECKSUM_SIZE:]
            if hashlib.sha256(code).digest() == checksum:
                if b"NRT_" in code:  # Loading Numba's runtime doubles the start-up time.
                    kernel.targetctx.refresh()
                content, symbols = pickle.loads(code)
                for symbol, library in symbols.items():
                    if symbol not in libraries:
                        libraries[symbol] = kernel.targetctx.codegen().unserialize_library(library)
                return content, symbols
    return None


def save(kernel: Any, name: str, content: Any, symbols: dict[str, Any]) -> None:
    """Save the content together with the shared kernels that it calls, so that it needs no other file."""
    folder = _folders(kernel.py_func.__code__.co_filename)[1]
    code, draft = dumps((content, symbols)), folder / f"{uuid.uuid4().hex}.tmp"
    try:
        draft.write_bytes(hashlib.sha256(code).digest() + code)
        draft.replace(folder / f"{name}.nbc")
    except OSError as error:
        notices.not_saved(folder, error)
        with contextlib.suppress(OSError):
            draft.unlink()


@functools.cache
def _folders(source: str) -> tuple[list[Path], Path]:
    """Return the folders to read, and the folder to write, for the kernels of a source file.

    The first writable folder is read and written. Read-only folders are read too, so that a container image
    keeps its kernels.
    """
    folders = [Path(numba.config.CACHE_DIR, "scorpion-env").absolute()] if numba.config.CACHE_DIR else []
    folders += [Path(source).absolute().with_name("__pycache__")] if Path(source).is_file() else []
    folders += [platformdirs.user_cache_path("scorpion-env") / "kernels"]
    destination = next(filter(_can_write, folders), folders[0])
    existing = filter(os.path.isdir, folders)
    read_only = [folder for folder in existing if not _can_write(folder)]
    return [destination, *read_only], destination


@functools.cache
def _can_write(folder: Path) -> bool:
    """Create the folder, and try to write in it. On Windows, `os.access` calls every folder writable."""
    probe = folder / f"{uuid.uuid4().hex}.tmp"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        probe.write_bytes(b"")
        probe.unlink()
    except OSError:
        return False
    return True


class KernelCache(NullCache):  # type: ignore[misc]
    """The cache interface of a Numba dispatcher. A failure here prints a notice and never raises."""

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel
        self._names: dict[Any, str | None] = {}

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            name = self._names[signature] = code_name(self._kernel, signature)
            if name and (found := load(self._kernel, name)):
                compiled = CompileResult._rebuild(context, *found[0])
                # Unpickling makes a new class for a named tuple that was defined in a script.
                if compiled.signature.args == tuple(normalize_signature(signature)[0]):
                    return compiled
        except Exception as error:
            notices.fell_back(self._kernel, error)
        notices.compiling()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            if (name := self._names[signature]) and not _holds_addresses(compiled):
                save(self._kernel, name, compiled._reduce(), getattr(compiled.library, "symbols", {}))
        except Exception as error:
            notices.fell_back(self._kernel, error)


def _holds_addresses(compiled: Any) -> bool:
    """Return whether the code needs addresses in this process, as large arrays and recursive calls do."""
    variables = compiled.library._final_module.global_variables
    is_recursive = any(variable.name.startswith(".numba.unresolved") for variable in variables)
    return bool(is_recursive or compiled.library.has_dynamic_globals or compiled.lifted)
