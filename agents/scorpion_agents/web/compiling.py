"""Compile the hint's kernels while the player makes their first moves.

Numba holds the GIL and a global lock while it compiles, which would delay those moves. A second process
therefore fills the kernel cache, and the server only loads from that cache.
"""

import contextlib
import os
import subprocess
import sys
import threading
from collections.abc import Iterator

from scorpion_agents import hint
from scorpion_env import Game, Rules

_WINNABLE_DEAL = 5


@contextlib.contextmanager
def compiling_hints(rules: Rules) -> Iterator[threading.Event]:
    """Start the process, and yield an event that is set once hints under `rules` are compiled or it fails."""
    ready = threading.Event()
    command = [sys.executable, "-P", "-m", __name__, str(rules)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as process:

        def wait() -> None:
            assert process.stdout is not None
            process.stdout.readline()
            ready.set()

        threading.Thread(target=wait, daemon=True).start()
        try:
            yield ready
        finally:
            process.kill()
            ready.wait()


def _compile(rules: Rules) -> None:
    """Compile the hint for `rules` first, and then the remaining kernels, including those for endgames."""
    hint(Game.deal(_WINNABLE_DEAL, rules=rules).view())
    print("ready", flush=True)
    for other in (Rules(), Rules(hidden_columns=0)):
        hint(Game.deal(_WINNABLE_DEAL, rules=other).view())


def _exit_with_the_server() -> None:
    os.read(sys.stdin.fileno(), 1)  # This returns when the pipe closes, even if the server was killed.
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_exit_with_the_server, daemon=True).start()
    _compile(Rules.from_text(sys.argv[1]))
