"""Measuring CPU time without the time that Numba spends compiling."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

from numba.core import event


@contextlib.contextmanager
def on_compilation(start: Callable[[], None], end: Callable[[], None]) -> Iterator[None]:
    """Call `start` and `end` whenever Numba compiles a function in this thread, or loads one from a cache."""
    with event.install_listener("numba:compiler_lock", _Listener(start, end)):
        yield


class _Listener(event.Listener):  # type: ignore[misc]
    """Reports only the outermost compilation, because compiling a function also compiles its callees."""

    def __init__(self, start: Callable[[], None], end: Callable[[], None]) -> None:
        self._start, self._end = start, end
        self._thread, self._depth = threading.get_ident(), 0

    def on_start(self, _: object) -> None:
        if threading.get_ident() == self._thread:
            self._depth += 1
            if self._depth == 1:
                self._start()

    def on_end(self, _: object) -> None:
        if threading.get_ident() == self._thread and self._depth:
            self._depth -= 1
            if not self._depth:
                self._end()


@contextlib.contextmanager
def cpu_clock() -> Iterator[Callable[[], float]]:
    """Yield a clock of CPU seconds that stands still while Numba compiles."""
    # Other threads may be running other jobs, as on a Dask worker, so only the main thread counts them all.
    clock = time.process_time if threading.current_thread() is threading.main_thread() else time.thread_time
    compiling = 0.0

    def add(sign: int) -> None:
        nonlocal compiling
        compiling += sign * clock()

    with on_compilation(lambda: add(-1), lambda: add(1)):
        yield lambda: clock() - compiling
