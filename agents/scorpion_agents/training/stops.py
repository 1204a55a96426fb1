"""Defers Ctrl-C and SIGTERM until training has saved a checkpoint."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator

# Training polls this function, and saves a checkpoint and returns once the answer is true.
ShouldStop = Callable[[], bool]


@contextlib.contextmanager
def deferred_signals(on_stop: Callable[[], object] = lambda: None) -> Iterator[ShouldStop]:
    """Record Ctrl-C and SIGTERM inside the block, and deliver the first of them when the block ends.

    A second Ctrl-C interrupts at once. A second SIGTERM does not, because `timeout` and some schedulers send
    that signal first to a process and then to its group. `on_stop` is called when a signal arrives.
    """
    if threading.current_thread() is not threading.main_thread():
        yield lambda: False
        return
    received: list[int] = []

    def record(number: int, _: object) -> None:
        received.append(number)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        on_stop()

    before = {number: signal.signal(number, record) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield lambda: bool(received)
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
    if received:
        signal.raise_signal(received[0])
        # The caller's handler returned, but an unfinished run must not look like a finished one.
        raise KeyboardInterrupt
