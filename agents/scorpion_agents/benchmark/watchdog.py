"""A time limit on a policy's call, so that one that never returns cannot hang a run."""

import contextlib
import signal
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from scorpion_env.kernels import Array

Timed = Callable[..., Any]  # (function, *arguments) -> what the function returns


class Overdue(BaseException):
    """Not an Exception, so that a policy's own `except Exception` does not swallow it."""

    def __init__(self, seconds: float) -> None:
        super().__init__(f"no move after {seconds:g} seconds")


@contextlib.contextmanager
def watchdog(seconds: float | None, deadline: Array) -> Iterator[Timed]:
    """Gives `timed(function, *arguments)`, which raises Overdue if the call took too long, however it ended.

    An alarm cuts the call short where there is one. `deadline[0]` is for a supervisor, who can kill.
    """
    if seconds is None:
        yield lambda function, *arguments: function(*arguments)
        return

    with _alarm(seconds) as set_alarm:

        def timed(function: Callable[..., Any], *arguments: Any) -> Any:
            deadline[0] = due = time.monotonic() + seconds
            try:
                set_alarm(seconds)
                answer = function(*arguments)
            except Exception:
                if time.monotonic() < due:
                    raise
            finally:
                deadline[0] = 0
                set_alarm(0)
            if time.monotonic() >= due:
                raise Overdue(seconds)
            return answer

        yield timed


@contextlib.contextmanager
def _alarm(seconds: float) -> Iterator[Callable[[float], object]]:
    """It needs Unix and the main thread. It rings again and again, in case the policy catches it."""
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
