"""Writes a Minari data set in a subprocess, because a failed HDF5 write crashes the process that made it."""

import contextlib
import errno
import itertools
import os
import pickle
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

import h5py  # type: ignore[import-untyped]
import minari
from minari.data_collector import EpisodeBuffer

_EPISODES_PER_WRITE = 500
_WRITER_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import _serve; _serve()"


def write_episodes(
    episodes: Iterator[EpisodeBuffer], root: Path, metadata: dict[str, Any], shown_as: Path
) -> dict[str, int]:
    """Create a data set under `root`, and return its numbers of episodes and steps.

    `metadata` holds the arguments of `minari.create_dataset_from_buffers`. If a write fails, the `OSError`
    names the path `shown_as`, because `root` is a temporary folder.
    """
    batches = iter(lambda: list(itertools.islice(episodes, _EPISODES_PER_WRITE)), [])
    writer = subprocess.Popen(
        [sys.executable, "-c", _WRITER_PROGRAM, *map(str, sys.path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"MINARI_DATASETS_PATH": str(root.resolve())},
    )
    assert writer.stdin is not None
    try:
        with contextlib.suppress(BrokenPipeError):  # If the writer has stopped, its reply gives the cause.
            for message in itertools.chain([metadata], batches, [None]):
                pickle.dump(message, writer.stdin)
    except BaseException:
        writer.kill()
        raise
    finally:
        reply = writer.communicate()[0]
    outcome = pickle.loads(reply) if reply else f"the writer process ended with status {writer.returncode}"
    if isinstance(outcome, dict):
        return outcome
    # HDF5 puts the system's error number in its message, and does not always raise an OSError.
    number = re.search(r"errno (?:= )?([0-9]+)", outcome, re.IGNORECASE)
    code = int(number[1]) if number else errno.EIO
    raise OSError(code, os.strerror(code) if number else outcome, str(shown_as))


def _serve() -> None:
    """Run the writer process, which replies with the totals or with the text of the first error."""
    replies = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)

    def finish(outcome: object) -> NoReturn:
        try:
            replies.write(pickle.dumps(outcome))
        finally:
            os._exit(0)

    # Most writes fail while h5py is freeing an object, where it cannot raise an exception.
    sys.excepthook = lambda kind, error, _: finish(f"{kind.__name__}: {error}")
    sys.unraisablehook = lambda report: finish(str(report.exc_value))
    messages = iter(lambda: pickle.load(sys.stdin.buffer), None)
    dataset = minari.create_dataset_from_buffers(buffer=[], **next(messages))
    # Minari counts the stored episodes before it adds each one. In HDF5's default format that count takes
    # linear time, so the file, which is still empty, is made again in the format of HDF5 1.8.
    h5py.File(dataset.storage.data_path / "main_data.hdf5", "w", libver="v108").close()
    for batch in messages:
        dataset.update_dataset_from_buffer(batch)
    finish({"episodes": int(dataset.total_episodes), "steps": int(dataset.total_steps)})
