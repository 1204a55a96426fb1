"""A run's learning curve and its log for TensorBoard, which are the same for every kind of learner."""

import importlib.util
import time
import warnings
from typing import Any

from scorpion_agents.benchmark.evaluate import bench
from scorpion_agents.policies.runs.folder import TENSORBOARD, History
from scorpion_agents.training.run_folder import Run
from scorpion_env import Rules


class RunLog:
    """Validates a run's policy, and records the scores.

    Attributes:
        history: One row for each validation so far.
        other_seconds: The CPU time that the run has spent in earlier sessions and in other processes.
    """

    def __init__(self, run: Run, history: History, other_seconds: float = 0) -> None:
        self._run, self.history, self.other_seconds = run, history, other_seconds
        self._start = time.process_time()
        # TensorBoard reads a run's files in the order of their names.
        self._events = run.folder / TENSORBOARD / f"events.out.tfevents.{time.time():.6f}"

    @property
    def cpu_seconds(self) -> float:
        return round(self.other_seconds + time.process_time() - self._start, 1)

    @property
    def last_score(self) -> tuple[str, float]:
        """The name and value of the last share of winnable deals or, if that is unknown, of the win rate."""
        row = self.history[-1]
        column = "win_rate" if row["share_of_winnable"] == "" else "share_of_winnable"
        return column, row[column]

    def validate(self, policy: Any, steps: int) -> float:
        """Play the run's validation deals, add a row to `history`, and return the row's main score."""
        config, pool, seconds = self._run.config, self._run.pool, self.cpu_seconds
        deals, rules = config.validation_deals, Rules.from_text(config.rules)
        (played,) = bench([policy], suite="validation", first=deals, rules=rules, winnable_only=True)
        if faults := {kind: fault["count"] for kind, fault in played["faults"].items()}:
            warnings.warn(f"the policy had faults in its validation games: {faults}", stacklevel=2)
        row = {
            "steps": steps,
            "deals": deals,
            "wins": played["wins"],
            "win_rate": played["wins"] / deals,
            "share_of_winnable": _rounded(played["share_of_winnable"]),
            "cpu_seconds": seconds,
        }
        if pool is not None:
            (own,) = bench([policy], deals=pool[:deals], rules=rules, winnable_only=True)
            row["share_of_trained_on"] = _rounded(own["share_of_winnable"])
        self.history.append(row)
        column, score = self.last_score
        if importlib.util.find_spec("tensorboard"):  # A user's function does not need the `train` extra.
            self.write_scalars({f"validation/{column}": score}, steps)
        return score

    def write_scalars(self, scalars: dict[str, float], steps: int) -> None:
        """Append values to the TensorBoard log.

        torch's own writer uses a background thread, which dies with a traceback when the disk is full.
        """
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.compat.proto.summary_pb2 import Summary
        from tensorboard.summary.writer.record_writer import RecordWriter

        values = [Summary.Value(tag=tag, simple_value=value) for tag, value in scalars.items()]
        event = Event(wall_time=time.time(), step=steps, summary=Summary(value=values))
        self._events.parent.mkdir(exist_ok=True)
        with self._events.open("ab") as file:
            if not file.tell():
                header = Event(wall_time=event.wall_time, file_version="brain.Event:2")
                RecordWriter(file).write(header.SerializeToString())
            RecordWriter(file).write(event.SerializeToString())


def _rounded(share: float | None) -> float | str:
    return "" if share is None else round(share, 5)
