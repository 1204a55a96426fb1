"""A user's policy on a worker runs in a process of its own.

So it can be killed when it overruns, even in native code, and each run imports its code afresh. The two
processes share the scoresheet as a file, and pass requests and replies through pipes.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import IO, Any, Literal

import cloudpickle
import numpy as np

from scorpion_agents.benchmark.played import PlayOptions
from scorpion_agents.benchmark.referee import referee
from scorpion_agents.benchmark.scoresheet import UNFINISHED, forfeit_to_error, sheet_type
from scorpion_agents.benchmark.watchdog import Overdue
from scorpion_agents.errors import WorkerLostError
from scorpion_env import Games, InputError
from scorpion_env.kernels import Array

_GRACE_SECONDS = 0.5  # for the policy's own process to cut the call short, which saves a restart
_POLL_SECONDS = 0.05
_GONE = "the policy's process has gone"
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import _serve; _serve()"


class Supervisor:
    def __init__(self, parcel: bytes, options: PlayOptions) -> None:
        """`parcel` holds the function that builds the policy, and the options with their transform."""
        self._parcel, self._seconds = parcel, options.move_seconds or 0
        self._process: subprocess.Popen[bytes] | None = None

    def play(self, games: Games) -> Array:
        with tempfile.TemporaryDirectory(prefix="scorpion-", ignore_cleanup_errors=True) as folder:
            path = Path(folder, "sheet")
            sheet = _shared_sheet(path, len(games), "w+")
            while (sheet["ending"] == UNFINISHED).any():
                self._send((games, path))
                self._wait(sheet)
            return sheet.copy()

    def close(self) -> None:
        if (process := self._process) is not None:
            self._process = None
            process.kill()
            process.wait()

    def _send(self, request: Any) -> None:
        messages = [request]
        if self._process is None:
            command = [sys.executable, "-c", _START, *map(str, sys.path)]
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            self._replies: queue.SimpleQueue[Any] = queue.SimpleQueue()
            threading.Thread(target=_relay, args=(self._process.stdout, self._replies), daemon=True).start()
            messages = [self._parcel, request]
        assert self._process.stdin is not None
        try:
            self._process.stdin.write(b"".join(map(pickle.dumps, messages)))
            self._process.stdin.flush()
        except OSError:
            self._replies.put(_GONE)

    def _wait(self, sheet: Array) -> None:
        while not 0 < (deadline := sheet["deadline"][0]) < time.monotonic() - _GRACE_SECONDS:
            try:
                reply = self._replies.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                # A process that the policy forked may hold the pipe open after its parent has died.
                if self._process is not None and self._process.poll() is None:
                    continue
                reply = _GONE if self._replies.empty() else self._replies.get()
            if reply is None:
                return
            self.close()
            raise WorkerLostError(f"a worker was lost ({_GONE})") if reply == _GONE else InputError(reply)
        self.close()
        if sheet["deadline"][0] == deadline:  # or else the call ended just before the kill
            rows = np.flatnonzero(sheet["in_call"])
            sheet["failed_calls"][rows[:1]] += 1
            forfeit_to_error(sheet, rows, Overdue(self._seconds))
        sheet["deadline"][0], sheet["in_call"] = 0, False


def _shared_sheet(path: Path, games: int, mode: Literal["w+", "r+"]) -> Array:
    return np.asarray(np.memmap(path, sheet_type(games), mode, shape=1)).reshape(())


def _relay(pipe: IO[bytes], messages: queue.SimpleQueue[Any]) -> None:
    with pipe:
        try:
            while True:
                messages.put(pickle.load(pipe))
        except (EOFError, OSError, pickle.UnpicklingError):
            messages.put(_GONE)


def _serve() -> None:
    """The policy's process. It answers None when a job is done, or else with the text of an error."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The policy, and any process that it starts, must neither read the pipes nor print to them.
    pipe, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    parcel, requests = pickle.load(pipe), queue.SimpleQueue[Any]()

    def listen() -> None:
        _relay(pipe, requests)
        os._exit(0)  # the supervisor has gone

    threading.Thread(target=listen, daemon=True).start()
    try:
        build, options = cloudpickle.loads(parcel)
        policy = build()
    except Exception as error:
        cause = (
            ""
            if isinstance(error, InputError)
            else f"a worker cannot load the policy: {type(error).__name__}: "
        )
        replies.write(pickle.dumps(f"{cause}{error}"))
        os._exit(0)
    while (request := requests.get()) != _GONE:
        games, path = request
        referee(policy, games, _shared_sheet(path, len(games), "r+"), options)
        sys.stdout.flush()
        replies.write(pickle.dumps(None))
