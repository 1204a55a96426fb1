"""The time limit on a policy's call, so that a call that never returns cannot hang a benchmark."""

import contextlib
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from scorpion_agents._util.clock import on_compilation
from scorpion_env.kernels import Array

Timed = Callable[[Callable[[], Any]], Any]  # It calls the function, and returns its result.


class Overdue(BaseException):
    """A call ran out of time. This is not an `Exception`, so that a policy does not catch it by accident."""

    def __init__(self, seconds: float) -> None:
        super().__init__(f"no move after {seconds:g} seconds")


@contextlib.contextmanager
def watchdog(seconds: float | None, deadline: Array) -> Iterator[Timed]:
    """Yield a function `timed(call)`, which raises `Overdue` if the call took too long, however it ended.

    Where the system has alarms, one interrupts the call. The time limit is also written to `deadline[0]`, so
    that a supervisor can kill a process that does not respond to the alarm.
    """
    if seconds is None:
        yield lambda call: call()
        return

    with _alarm(seconds) as set_alarm:
        timer = _Timer(seconds, deadline, set_alarm)
        # The timer pauses while Numba compiles, because otherwise a cold cache would lose every deal.
        with on_compilation(timer.pause, timer.resume):
            yield timer.timed


class _Timer:
    def __init__(self, seconds: float, deadline: Array, set_alarm: Callable[[float], object]) -> None:
        self._seconds, self._deadline, self._set_alarm = seconds, deadline, set_alarm
        self._left = math.inf

    def timed(self, call: Callable[[], Any]) -> Any:
        try:
            self._run(self._seconds)
            answer = call()
        except Exception:
            if self._stop() > 0:
                raise
            raise Overdue(self._seconds) from None
        finally:
            left = self._stop()
        if left <= 0:
            raise Overdue(self._seconds)
        return answer

    def _run(self, seconds: float) -> None:
        self._deadline[0] = time.monotonic() + seconds
        self._set_alarm(max(seconds, 1e-3))

    def _stop(self) -> float:
        """Stop the timer, and return the seconds that were left, or infinity if it was not running."""
        due, self._deadline[0] = float(self._deadline[0]), 0
        self._set_alarm(0)
        return due - time.monotonic() if due else math.inf

    def pause(self) -> None:
        self._left = self._stop()

    def resume(self) -> None:
        if self._left < math.inf:
            self._run(self._left)


@contextlib.contextmanager
def _alarm(seconds: float) -> Iterator[Callable[[float], object]]:
    """Yield a function that sets an alarm, which repeats in case the policy catches it.

    Alarms need Unix and the main thread. Elsewhere, the function does nothing.
    """
    if not hasattr(signal, "setitimer") or threading.current_thread() is not threading.main_thread():
        yield lambda _: None
        return

    def ring(*_: object) -> None:
        raise Overdue(seconds)

    handler, timer = signal.signal(signal.SIGALRM, ring), signal.setitimer(signal.ITIMER_REAL, 0)
    try:
        yield lambda delay: signal.setitimer(signal.ITIMER_REAL, delay, max(seconds, 0.1))
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
        signal.setitimer(signal.ITIMER_REAL, *timer)
