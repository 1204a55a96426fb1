"""Running a user's policy, on a worker, in a process of its own.

That process can be killed when a call runs out of time, even inside native code, and it imports the user's
code afresh for each benchmark. The two processes share the game buffer through a memory-mapped file.
"""

import contextlib
import functools
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import cloudpickle
import numpy as np

from scorpion_agents.benchmark.execution.failures import CircuitBreaker
from scorpion_agents.benchmark.execution.game_buffer import UNFINISHED, buffer_type, forfeit_to_error
from scorpion_agents.benchmark.execution.game_loop import play_games
from scorpion_agents.benchmark.execution.watchdog import Overdue
from scorpion_agents.benchmark.execution.workers import child_process
from scorpion_agents.benchmark.played import PlayOptions
from scorpion_agents.errors import WorkerLostError
from scorpion_agents.policies.resolved import ResolvedPolicy
from scorpion_env import Games, InputError
from scorpion_env.kernels import Array

_GRACE_SECONDS = (
    0.5  # The policy's process gets this long to interrupt the call itself, which saves a restart.
)
_POLL_SECONDS = 0.05


def load_policy(pickled: bytes) -> ResolvedPolicy:
    """Build a policy on a worker, from the pickle of its build function and its resolution."""
    try:
        build, resolved = cloudpickle.loads(pickled)
        policy: ResolvedPolicy = resolved.with_function(build())
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"a worker cannot load the policy: {type(error).__name__}: {error}") from None
    return policy


class Supervisor:
    """Plays games in a child process, and restarts that process whenever it has to be killed."""

    def __init__(self, pickled: bytes, options: PlayOptions) -> None:
        self._serve = functools.partial(_serve, pickled, options)
        self._seconds = options.move_seconds or 0
        self._cleanup = contextlib.ExitStack()
        self._child: tuple[Any, Any] | None = None  # The process, and the pipe to it.

    def __call__(self, games: Games) -> Array:
        with tempfile.TemporaryDirectory(prefix="scorpion-", ignore_cleanup_errors=True) as folder:
            path = Path(folder, "games")
            buffer = _shared_buffer(path, len(games), "w+")
            while (buffer["ending"] == UNFINISHED).any():
                if (error := self._play(games, path, buffer)) is not None:
                    raise error
            return buffer.copy()

    def close(self) -> None:
        self._child = None
        self._cleanup.close()

    def _play(self, games: Games, path: Path, buffer: Array) -> BaseException | None:
        """Play until the games end or a call has to be killed. Return any error that stops the benchmark."""
        process, pipe = self._child = self._child or self._cleanup.enter_context(child_process(self._serve))
        try:
            pipe.send((games, path))
            while not 0 < (deadline := buffer["deadline"][0]) < time.monotonic() - _GRACE_SECONDS:
                if pipe.poll(_POLL_SECONDS):
                    error: BaseException | None = pipe.recv()
                    return error
                if not process.is_alive():  # A child of that process may be holding the pipe open.
                    raise EOFError
        except (EOFError, OSError):
            self.close()
            return WorkerLostError("a worker was lost (the policy's process has gone)")
        self.close()
        if buffer["deadline"][0] == deadline:  # Otherwise the call ended just before it was killed.
            rows = np.flatnonzero(buffer["in_call"])
            buffer["failed_calls"][rows[:1]] += 1
            forfeit_to_error(buffer, rows, Overdue(self._seconds))
        buffer["deadline"][0], buffer["in_call"] = 0, False
        return None


def _shared_buffer(path: Path, games: int, mode: Literal["w+", "r+"]) -> Array:
    return np.asarray(np.memmap(path, buffer_type(games), mode, shape=1)).reshape(())


def _serve(pickled: bytes, options: PlayOptions, pipe: Any) -> None:
    """Play each job that arrives, and reply with None or an error. This runs in the policy's process."""
    policy: Callable[[], ResolvedPolicy] = functools.cache(functools.partial(load_policy, pickled))
    breaker = CircuitBreaker(options.retries)
    while True:
        games, path = pipe.recv()
        reply = None
        try:
            play_games(policy(), games, _shared_buffer(path, len(games), "r+"), options, breaker)
        except BaseException as error:
            reply = error
        sys.stdout.flush()
        pipe.send(reply)
