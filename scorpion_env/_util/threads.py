"""Share a batch or a search among threads."""

import functools
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

MAX_THREADS = 256
_PARTS_PER_THREAD = 32
_MAX_PART_SIZE = 256


@functools.cache
def _thread_pool(process: int, count: int) -> ThreadPoolExecutor:
    """Return a thread pool. It is cached by process, because a forked child inherits no threads."""
    return ThreadPoolExecutor(count, thread_name_prefix="scorpion")


def run_in_parts(work: Callable[[int, int], None], size: int, threads: int) -> None:
    """Call `work(start, stop)` over `range(size)`, one part on each thread."""
    if threads == 1:
        work(0, size)
        return
    edges = [size * part // threads for part in range(threads + 1)]
    pool = _thread_pool(os.getpid(), threads - 1)
    others = [pool.submit(work, edges[part], edges[part + 1]) for part in range(1, threads)]
    try:
        work(0, edges[1])
    finally:
        wait(others)
    for other in others:
        other.result()


def run_in_turns(work: Callable[[slice, threading.Event], None], size: int, threads: int) -> None:
    """Call `work(part, stop)` on small slices of `range(size)`, which the threads take from a queue.

    Small slices balance the load when some items take far longer than others. `work` should return soon after
    `stop` is set, which happens on Ctrl-C or an error.
    """
    stop = threading.Event()
    if threads == 1 or size < 2:
        work(slice(0, size), stop)
        return
    step = max(1, min(size // (threads * _PARTS_PER_THREAD), _MAX_PART_SIZE))
    starts, lock = iter(range(0, size, step)), threading.Lock()

    def work_on_parts() -> None:
        try:
            while not stop.is_set():
                with lock:
                    start = next(starts, None)
                if start is None:
                    return
                work(slice(start, min(start + step, size)), stop)
        except BaseException:
            stop.set()
            raise

    others = []
    try:
        others += [_thread_pool(os.getpid(), threads - 1).submit(work_on_parts) for _ in range(threads - 1)]
        work_on_parts()
        while wait(others, timeout=0.1).not_done:  # On some systems, Ctrl-C cannot interrupt a plain wait.
            pass
    finally:
        stop.set()
    for other in others:
        other.result()
