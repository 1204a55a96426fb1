"""Compare the learner in examples/pqn.py with `ppo`, and measure the CPU time of each run.

python experiments/pqn_beside_ppo.py FOLDER [--steps N]

Repeating the command resumes it, but underestimates the time of a `ppo` run that was interrupted.
"""

import argparse
import json
import runpy
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

from publishing import ROOT, publish

from scorpion_agents import protocol
from scorpion_agents.tables import share
from scorpion_env._util.files import write_atomic

LEARNERS = {"pqn": runpy.run_path(str(ROOT / "examples" / "pqn.py"))["learn"], "ppo": "ppo"}
TRIAL = (
    'axis = "frames"\nsuite = "validation-winnable"\nfirst = 200\nseeds = 2\ncells.trial.steps = {steps}\n'
)


def timed_protocol(
    name: str | Path, cells: list[str], folder: Path
) -> tuple[list[dict[str, Any]], dict[str, float]]:
    """Run a protocol, and return its records and the CPU seconds of each LEARNER/CELL/seed-N."""
    path, started = folder / "cpu.json", dict[str, float]()
    seconds: dict[str, float] = json.loads(path.read_text()) if path.exists() else {}

    def record_time(title: str, done: int, total: int, _: str) -> None:
        run = "/".join(Path(title).parts[-3:])
        if done < total:
            started.setdefault(run, time.process_time())
        elif run in started and title != "scoring":
            seconds[run] = time.process_time() - started[run]
            write_atomic(path, json.dumps(seconds, indent=1))

    curves = protocol(name, folder, learners=LEARNERS, cells=cells, resume=True, on_progress=record_time)
    return curves.records, seconds


def main(folder: Path, steps: int | None = None) -> None:
    if steps is None:
        records, seconds = timed_protocol("sample-efficiency", ["100k", "1M"], folder)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            trial = Path(scratch, "trial.toml")
            trial.write_text(TRIAL.format(steps=steps))
            records, seconds = timed_protocol(trial, ["trial"], folder)
    rows = []
    for record in records:
        runs = [f"{record['agent']}/{record['cell']}/seed-{seed}" for seed in range(len(record["shares"]))]
        rows.append(
            [
                record["agent"],
                f"{record['frames']:,}",
                *share(record["mean"], record["ci95"]),
                ", ".join(f"{100 * one:.1f}" for one in record["shares"]),
                f"{statistics.median(seconds[run] for run in runs):.0f} s",
            ]
        )
    headings = ["agent", "frames played", "share won", "95% CI", "by seed", "median CPU time"]
    publish("pqn", headings, rows, trial=steps is not None)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Compare PQN with ppo.")
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--steps", type=int, help="run a trial of this size, such as 32768, and publish nothing"
    )
    main(**vars(parser.parse_args()))
