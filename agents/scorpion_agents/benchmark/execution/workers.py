"""Running jobs in this process, in local processes or on Dask, through one interface."""

import collections
import concurrent.futures
import contextlib
import dataclasses
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any, TypeVar

from scorpion_agents._util.extras import require
from scorpion_agents.errors import WorkerLostError
from scorpion_env import __version__
from scorpion_env.errors import InputError, whole_number

T = TypeVar("T")
Submit = Callable[..., Any]  # It takes a function and its arguments, and returns a future.

MAX_WORKERS = 512
_JOBS_AHEAD = 16  # This many jobs per worker hide one slow job, and still use little memory.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# Without this, loky mistakes a large model or solver table for a memory leak, and restarts the worker.
_NO_RESTARTS = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}


@dataclasses.dataclass(frozen=True)
class Workers:
    """A pool that runs jobs. With the default fields, they run in this process."""

    _submit: Submit | None = None
    _size: Callable[[], int] = lambda: 1
    _lost: tuple[Any, ...] = ()
    # This calls a function on each worker that outlives the pool, so that the worker can free its memory.
    tell_all: Callable[[Callable[[], None]], object] = lambda _: None
    jobs_ahead: int = _JOBS_AHEAD
    _cancels: bool = True

    @property
    def are_remote(self) -> bool:
        return self._submit is not None

    def map(self, job: Callable[[Any], T], inputs: Iterable[Any]) -> Generator[T, None, None]:
        """Yield the job's result for each input, in order."""
        if self._submit is None:
            yield from map(job, inputs)
            return
        running: collections.deque[Any] = collections.deque()
        try:
            for item in inputs:
                running.append(self._submit(_run_job, __version__, job, item))
                while len(running) > self.jobs_ahead * self._size():
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        except self._lost as error:
            raise WorkerLostError(f"a worker was lost, or its scheduler ({type(error).__name__})") from error
        finally:
            with contextlib.suppress(Exception):  # The scheduler may have gone.
                for future in running if self._cancels else ():
                    future.cancel()


def _run_job(version: str, job: Callable[[Any], T], item: Any) -> T:
    if version != __version__:  # A worker can join a cluster after the first check.
        raise InputError(f"a worker has scorpion-env {__version__}, but this run needs {version}")
    return job(item)


@contextlib.contextmanager
def open_workers(workers: int = 1, scheduler: str | None = None) -> Iterator[Workers]:
    workers = whole_number("workers", workers, 1, MAX_WORKERS)
    if scheduler is not None:
        if workers != 1:
            raise InputError("give either a number of workers or a scheduler, not both")
        with _cluster(scheduler) as remote:
            yield remote
    elif workers == 1:
        yield Workers()
    else:
        with _process_pool(workers) as pool:
            # A cancelled job makes loky's shutdown fail before it has killed the workers.
            yield Workers(pool.submit, lambda: workers, (concurrent.futures.BrokenExecutor,), _cancels=False)


@contextlib.contextmanager
def _process_pool(size: int) -> Iterator[Any]:
    """Yield an executor whose processes end when it closes, or when this process is killed."""
    import loky  # Unlike multiprocessing, loky neither forks nor runs the user's script again.

    earlier_threads = set(threading.enumerate())
    with _lifeline() as lifeline:
        pool = loky.ProcessPoolExecutor(
            size, initializer=_follow_parent, initargs=(lifeline,), env=_ONE_THREAD | _NO_RESTARTS
        )
        try:
            yield pool
        finally:
            pool.shutdown(kill_workers=True)  # Any job that is still running is no longer wanted.
            # loky does not wait for this thread, whose semaphores leak if a deferred SIGTERM comes next.
            for thread in set(threading.enumerate()) - earlier_threads:
                if thread.name == "QueueFeederThread":
                    thread.join(timeout=1)


@contextlib.contextmanager
def child_process(serve: Callable[[Any], None]) -> Iterator[tuple[Any, Any]]:
    """Start a process that runs `serve(pipe)`, and yield that process with this end of the pipe.

    A worker uses this in place of a pool, because it would leak a pool's semaphores when it is killed.
    """
    from loky.backend.process import LokyProcess
    from loky.backend.utils import kill_process_tree

    ours, theirs = multiprocessing.Pipe()
    with _lifeline() as lifeline, ours:
        process = LokyProcess(target=_run_child, args=(lifeline, serve, theirs), env=_ONE_THREAD)
        with theirs:
            process.start()
        try:
            yield process, ours
        finally:
            kill_process_tree(process)


def _run_child(lifeline: Any, serve: Callable[[Any], None], pipe: Any) -> None:
    _follow_parent(lifeline)
    with contextlib.suppress(EOFError, ConnectionError):  # The parent has gone.
        serve(pipe)


@contextlib.contextmanager
def _lifeline() -> Iterator[Any]:
    """Yield the reading end of a pipe that closes when this process ends, on any system."""
    multiprocessing.current_process().daemon = False  # A Dask worker is a daemon, which may have no children.
    reading, writing = multiprocessing.Pipe(duplex=False)
    with reading, writing:
        yield reading


def _follow_parent(lifeline: Any) -> None:
    """Leave Ctrl-C and SIGTERM to the parent process, and exit as soon as the parent does."""

    def watch() -> None:
        with contextlib.suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: None)  # Unlike SIG_IGN, a handler is not inherited.
    threading.Thread(target=watch, daemon=True).start()


@contextlib.contextmanager
def _cluster(address: str) -> Iterator[Workers]:
    require("cluster", "a scheduler")
    import distributed

    # This function is nested so that it is pickled by value, which works on a worker that lacks the package.
    def installed_version() -> str:
        try:
            from scorpion_env.version import __version__ as version
        except ImportError:
            return "not installed"
        return version

    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        for worker, version in client.run(installed_version).items():
            if version != __version__:
                raise InputError(
                    f"scorpion-env is {version} on the worker {worker}, but this run needs {__version__}"
                )

        def tell_all(function: Callable[[], None]) -> None:
            with contextlib.suppress(Exception):  # The cluster may have gone.
                client.run(function, on_error="ignore")

        def submit(*call: Any) -> Any:
            with _scheduler_watched():
                return client.submit(*call, pure=False)

        def threads() -> int:
            with _scheduler_watched():
                return max(1, sum(client.nthreads().values()))

        lost = (
            distributed.KilledWorker,
            concurrent.futures.CancelledError,
            distributed.comm.core.CommClosedError,
        )
        yield Workers(submit, threads, lost, tell_all)


@contextlib.contextmanager
def _scheduler_watched() -> Iterator[None]:
    """Report any error as a lost scheduler. The calls inside must not run any of the user's code."""
    try:
        yield
    except Exception as error:
        raise WorkerLostError(f"the Dask scheduler was lost ({type(error).__name__}: {error})") from error
