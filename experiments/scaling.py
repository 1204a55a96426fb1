"""Measure how the time and memory of `scorpion bench` grow with the number of deals.

python experiments/scaling.py [--trial]

The script needs Unix and an idle machine. `--trial` plays 100 deals and publishes nothing.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time

from publishing import publish


def bench(*arguments: str) -> tuple[float, float, float]:
    """Run the command, and return its seconds by the clock, its CPU seconds and its peak megabytes."""
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        command = [sys.executable, "-m", "scorpion_agents", "bench", *arguments, "--out", out]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise RuntimeError(f"{command} failed")
        return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trial", action="store_true")
    trial = parser.parse_args().trial
    bench("heuristic", "--deals", "0-9")  # This fills the kernel cache.
    rows = []
    for count in [100] if trial else [100_000, 1_000_000]:
        clock, cpu, megabytes = bench("heuristic", "--deals", f"0-{count - 1}")
        rows.append([f"{count:,} deals", f"{clock:.0f}", f"{cpu:.0f}", f"{megabytes:.0f} MB"])
    publish("scaling", ["`heuristic` on", "seconds", "CPU seconds", "peak memory"], rows, trial=trial)
