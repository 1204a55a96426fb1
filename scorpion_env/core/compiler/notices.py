"""Messages from the compiler to the user. Each is printed at most once per process."""

import re
import sys
from pathlib import Path
from typing import Any

import numba

_printed: set[str] = set()


def compiling() -> None:
    _print_once("compiling", "compiling kernels; later runs load them from a cache.")


def fell_back(kernel: Any, error: Exception) -> None:
    # Numba's errors span several lines and contain colour codes.
    text = re.sub(r"(\x1b\[\d+m|\s)+", " ", str(error)).strip()
    cause = f"{type(error).__name__}: {text[:200]}"
    _print_once(
        "fell back",
        f"the custom compiler pipeline failed for {kernel.__name__} on Numba {numba.__version__} ({cause}). "
        "Numba's default pipeline is used instead, which gives the same results but compiles more slowly.",
    )


def untested_numba(newest_tested: str) -> None:
    _print_once(
        "untested",
        f"this release was not tested with Numba {numba.__version__}, so kernels are not cached and every "
        f'process compiles them again. For a faster start, run: pip install "numba=={newest_tested}.*"',
    )


def not_saved(folder: Path, error: OSError) -> None:
    _print_once(
        "not saved",
        f"cannot cache kernels in {folder} ({error.strerror}), so the next run will compile them again. "
        "Set NUMBA_CACHE_DIR to use another folder.",
    )


def _print_once(subject: str, text: str) -> None:
    if subject not in _printed:
        _printed.add(subject)
        print(f"scorpion-env: {text}", file=sys.stderr)
