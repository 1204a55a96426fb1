"""Local workers leave nothing behind."""

import os
import subprocess
import sys

import pytest

from tests.support import ROOT

PARENT = """
import os, sys, time
from scorpion_agents.benchmark.execution.workers import open_workers

def work(_):
    print("working", flush=True)
    time.sleep(100)

with open_workers(2) as pool:
    list(pool.map(work, range(2)))
"""


@pytest.mark.slow
@pytest.mark.parametrize(("answer", "code"), [("364 - mask[::-1].argmax()", 0), ("mask", 2)])
def test_a_users_policy_on_workers_leaks_no_semaphore(tmp_path, answer, code):
    (tmp_path / "mine.py").write_text(f"def policy(observation, mask):\n    return {answer}\n")
    command = [
        sys.executable,
        "-m",
        "scorpion_agents",
        "bench",
        "mine:policy",
        "--deals=0-199",
        "--workers=2",
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "leaked" in done.stderr) == (code, False), done.stderr


@pytest.mark.slow
def test_workers_exit_with_a_killed_parent_though_its_id_stays(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import os\nos.getppid = lambda parent=os.getppid(): parent"
    )  # Windows
    path = os.pathsep.join(map(str, [tmp_path, ROOT, ROOT / "agents"]))
    parent = subprocess.Popen(
        [sys.executable, "-c", PARENT],
        env=os.environ | {"PYTHONPATH": path},
        stdout=subprocess.PIPE,
        text=True,
    )
    assert "working" in parent.stdout.readline()
    parent.kill()
    parent.communicate(timeout=60)  # it returns once no worker holds the pipe
