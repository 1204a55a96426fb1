"""Writes a run's losses and validation scores for TensorBoard."""

import time
from pathlib import Path
from typing import Any

from stable_baselines3.common.logger import KVWriter
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter


class ScalarLog(KVWriter):
    """A TensorBoard writer that appends to its file synchronously.

    torch's own writer uses a background thread, which dies with a traceback when the disk is full.
    """

    def __init__(self, folder: Path) -> None:
        # TensorBoard reads a run's files in the order of their names.
        self._path = folder / "tensorboard" / f"events.out.tfevents.{time.time():.6f}"

    def write(self, key_values: dict[str, Any], key_excluded: dict[str, Any], step: int = 0) -> None:
        scalars = [
            Summary.Value(tag=key, simple_value=value)
            for key, value in key_values.items()
            if "tensorboard" not in (key_excluded.get(key) or ())
        ]
        event = Event(wall_time=time.time(), step=step, summary=Summary(value=scalars))
        self._path.parent.mkdir(exist_ok=True)
        with self._path.open("ab") as file:
            if not file.tell():
                header = Event(wall_time=event.wall_time, file_version="brain.Event:2")
                RecordWriter(file).write(header.SerializeToString())
            RecordWriter(file).write(event.SerializeToString())

    def close(self) -> None:
        """Do nothing, because no file stays open between writes."""
