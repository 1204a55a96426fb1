"""Measure the time to the first step and the first hint, with an empty and with a warm kernel cache.

python experiments/start_up.py [--trial]

`--trial` times only the first step of an env, once, and publishes nothing. The script needs Unix. The time
by the clock is meaningful only on an idle machine.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time

from publishing import publish

ENV = "import gymnasium, scorpion_env; env = gymnasium."
# Each case has the code to run, and the number of rounds whose median is published.
FIRST_USES = {
    "first step of an env": (ENV + "make('Scorpion-v0'); env.reset(seed=0); env.step(364)", 3),
    "first step of a vector env": (ENV + "make_vec('Scorpion-v0', 1); env.reset(); env.step([364])", 3),
    "first hint": ("import scorpion_agents as a, scorpion_env as e; a.hint(e.Game.deal(5).view())", 1),
}


def run_python(cache: str, *arguments: str) -> float:
    """Run Python with this kernel cache, and return the CPU seconds of the process and its workers."""
    environment = os.environ | {"NUMBA_CACHE_DIR": cache, "OMP_NUM_THREADS": "1"}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *arguments], env=environment, stdout=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def first_use_row(name: str, code: str, rounds: int) -> list[str]:
    empty, warm = [], []
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as cache:
            empty.append(run_python(cache, "-c", code))
            warm.append(run_python(cache, "-c", code))
    return [name, f"{statistics.median(empty):.1f}", f"{statistics.median(warm):.1f}"]


def compile_rows() -> list[list[str]]:
    with tempfile.TemporaryDirectory() as cache:
        start = time.perf_counter()
        cpu_seconds = run_python(cache, "-m", "scorpion_agents", "compile")
        seconds = time.perf_counter() - start
    return [
        ["`scorpion compile`", f"{cpu_seconds:.0f}", ""],
        [f"the same, by the clock on {os.cpu_count()} cores", f"{seconds:.0f}", ""],
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trial", action="store_true")
    trial = parser.parse_args().trial
    if trial:
        name, (code, _) = next(iter(FIRST_USES.items()))
        rows = [first_use_row(name, code, rounds=1)]
    else:
        rows = [first_use_row(name, *case) for name, case in FIRST_USES.items()] + compile_rows()
    publish("start-up", ["", "empty cache", "warm cache"], rows, trial=trial)
