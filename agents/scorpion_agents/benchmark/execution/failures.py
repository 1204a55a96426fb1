"""What happens when a policy's calls fail: retries with exponential backoff, and a circuit breaker."""

import sys
import time
import traceback
from collections.abc import Callable
from concurrent.futures import CancelledError
from pathlib import Path
from types import FrameType
from typing import TypeVar

import tenacity
from numba.core.errors import NumbaError

from scorpion_agents.benchmark.execution.watchdog import Overdue
from scorpion_agents.errors import PolicyError, PolicyOutageError
from scorpion_env import InputError

T = TypeVar("T")

# The waits are 0.25, 1, 4, 16 and then 60 seconds. The jitter spreads out threads that failed together.
_BACKOFF = tenacity.wait_exponential(0.25, max=60, exp_base=4) + tenacity.wait_random(0, 0.05)
_NEVER_RETRIED = (KeyboardInterrupt, Overdue, CancelledError, PolicyError)
_MIN_FAILURES, _MAX_TRIES = 3, 10
_LIBRARY_PACKAGES = {"scorpion_agents", "scorpion_env", "tenacity", "concurrent", "contextlib", "torch"}

# A client library derives its own errors from these, so only the exact types are taken for bugs.
_BUGS = {
    *(
        ArithmeticError,
        AssertionError,
        AttributeError,
        ImportError,
        IndexError,
        KeyError,
        ModuleNotFoundError,
    ),
    *(NameError, NotImplementedError, OverflowError, RecursionError, RuntimeError, StopIteration),
    *(TypeError, UnboundLocalError, ValueError, ZeroDivisionError),
}


def with_retries(
    call: Callable[[], T],
    retries: int,
    on_retry: Callable[[], None],
    sleep: Callable[[float], object] | None = None,
) -> T:
    """Return the call's answer, or raise its last error. A call that ran out of time is not retried."""
    if not retries:  # Going through tenacity takes longer than calling a quick policy.
        return call()
    return tenacity.Retrying(
        sleep=sleep or time.sleep,  # type: ignore[arg-type]
        stop=tenacity.stop_after_attempt(retries + 1),
        wait=_BACKOFF,
        retry=tenacity.retry_if_not_exception_type(_NEVER_RETRIED),
        before_sleep=lambda _: on_retry(),
        reraise=True,
    )(call)


def is_bug(error: BaseException) -> bool:
    """Return whether the error is a programming error, as opposed to one that may be transient."""
    return type(error) in _BUGS or isinstance(error, InputError | NumbaError)


def release_frames(error: BaseException | None) -> None:
    """Free the local variables that the error's traceback holds, such as the tensors of a failed batch."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        traceback.clear_frames(error.__traceback__)
        error = error.__context__ or error.__cause__


def _is_users(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__", "").partition(".")[0] not in _LIBRARY_PACKAGES


def describe(error: BaseException) -> str:
    """Return the error in one line, with the last place that it passed through in the policy's own file."""
    places = [
        (Path(frame.f_code.co_filename).name, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if _is_users(frame)
    ]
    own = [f" ({file}, line {line})" for file, line in places if file == places[0][0]]
    text = traceback.TracebackException(type(error), error, None)  # This survives a broken `__str__`.
    return f"{type(error).__name__}: {text}" + "".join(own[-1:])


def _users_traceback(error: BaseException) -> str:
    """Return the error's traceback, starting at the user's own code if the error passed through any."""
    start = error.__traceback__
    while start is not None and not _is_users(start.tb_frame):
        start = start.tb_next
    return "".join(traceback.format_exception(type(error), error, start or error.__traceback__))


class CircuitBreaker:
    """Stops a benchmark once game after game is lost to failed calls, with no answer in between.

    It also prints the traceback of the policy's first bug. It does that when play goes on, because the
    error that stops a benchmark carries the traceback itself.
    """

    def __init__(self, retries: int = 0) -> None:
        self._tries_per_game = retries + 1
        self._failures = self._games = 0
        self._first_bug: str | None = None  # It becomes empty once it has been printed.

    def failed(self, error: BaseException) -> None:
        """Record that a call raised an error."""
        if self._first_bug is None and is_bug(error):
            self._first_bug = _users_traceback(error)

    def print_first_bug(self) -> None:
        if self._first_bug:
            print(f"The policy raised an error:\n{self._first_bug}", end="", file=sys.stderr)
            self._first_bug = ""

    def answered(self) -> None:
        """Record that a call returned an answer."""
        self._failures = self._games = 0
        if self._first_bug:
            self.print_first_bug()

    def lost(self, games: int, error: BaseException) -> None:
        """Record that a failed call lost some games, and stop the benchmark if that keeps happening."""
        self._failures += 1
        self._games += games
        if self._failures < _MIN_FAILURES or self._games * self._tries_per_game <= _MAX_TRIES:
            return
        if is_bug(error):
            bug = PolicyError(
                f"the policy raised an error in {self._games:,} games in a row: {describe(error)}"
            )
            bug.add_note(_users_traceback(error))  # Unlike a cause, a note survives the trip from a worker.
            raise bug
        raise PolicyOutageError(
            f"the policy's calls keep failing, so the benchmark was stopped after {self._games:,} games in a "
            f"row: {describe(error)}. If the failures are transient, set retries"
        ) from error
