"""The package as users get it: built, installed in a clean environment and run from another folder."""

import itertools
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
import tomllib
import urllib.request

import pytest

from tests.support import ROOT

AGENTS = [
    "random",
    "heuristic",
    "rollout",
    "ppo",
    "ppo-mlp",
    "ppo-graph",
    "apprentice",
    "planner,samples=20",
    "champion,samples=20",
    "oracle",
]
PINNED = ["--constraint", ROOT / "constraints.txt"]
STEP = """
import gymnasium, scorpion_env
envs = gymnasium.make_vec("Scorpion-v0", 2)
envs.reset(seed=0)
print(envs.step([364, 364])[0]["tableau"].sum())
"""

SPAWNING_SCRIPT = """
import multiprocessing
import gymnasium as gym
from scorpion_agents import evaluate

if __name__ == "__main__":
    multiprocessing.set_start_method("spawn")
    envs = gym.make_vec("Scorpion-v0", 2, "async", vector_kwargs={"context": "spawn"})
    assert envs.reset(seed=3)[1]["deal"].tolist() == [3, 4]
    envs.close()
    one, two = (evaluate("heuristic", deals=range(200), workers=count) for count in (1, 2))
    assert one.wins == two.wins > 0
"""


class Install:
    def __init__(self, folder, *requirements):
        self.venv, self.work, self.home = folder / "venv", folder / "work", folder / "home"
        self.work.mkdir()
        self.home.mkdir()
        subprocess.run([sys.executable, "-m", "venv", self.venv], check=True)
        self.add(*requirements)

    def add(self, *requirements):
        subprocess.run([self.venv / "bin/pip", "install", "--quiet", *requirements], check=True)

    def start(self, program, *arguments, before=(), **options):
        environment = os.environ | {"XDG_CACHE_HOME": str(self.home)}
        command = [*before, self.venv / "bin" / program, *map(str, arguments)]
        return subprocess.Popen(
            command, cwd=self.work, env=environment, text=True, stdout=subprocess.PIPE, **options
        )

    def run(self, program, *arguments):
        process = self.start(program, *arguments)
        out = process.communicate(timeout=1200)[0]
        assert process.returncode == 0, out
        return out

    def scorpion(self, *arguments):
        return json.loads(self.run("scorpion", *arguments, "--json"))


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


def check_benchmark_and_solver(install):
    rows = install.scorpion("bench", *AGENTS, "--deals", "0-29", "--winnable-only")
    assert [row["faults"] for row in rows] == [{}] * len(AGENTS)
    assert rows[-1]["wins"] == rows[-1]["winnable"] > 0
    assert install.scorpion("solve", 5)["status"] == "winnable"


def check_training_and_page(install):
    assert install.scorpion("train", "ppo", "--out", "run", "--steps", 10_000)["steps"] >= 10_000
    assert install.scorpion("bench", "run", "--deals", "0-9")[0]["deals"] == 10
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        port = spare.getsockname()[1]
    server = install.start("scorpion", "play", "--no-browser", "--port", port)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        for _ in range(600):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.2)
        page = direct.open(f"http://127.0.0.1:{port}/", timeout=120).read().decode()
        script = re.search(r'<script[^>]* src="/?([^"]+)"', page)[1]
        assert direct.open(f"http://127.0.0.1:{port}/{script}", timeout=120).read()
    finally:
        server.kill()
        server.communicate()


def test_the_wheel(wheel, tmp_path):
    install = Install(tmp_path, wheel, *PINNED)

    # Three processes compile at once in a read-only install. Root must drop its right to ignore file modes.
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    subprocess.run(["chmod", "-R", "a-w", install.venv], check=True)
    racers = [install.start("python", "-c", STEP, before=unprivileged) for _ in range(3)]
    answers = {racer.communicate(timeout=600)[0] for racer in racers}
    again = install.start("python", "-c", STEP, before=unprivileged, stderr=subprocess.PIPE).communicate()
    subprocess.run(["chmod", "-R", "u+w", install.venv], check=True)
    assert answers == {again[0]} != {""}
    assert "compiling" not in again[1]
    assert not any(install.venv.rglob("*.nbc"))

    # These commands must work with only the base dependencies.
    check_benchmark_and_solver(install)
    (install.work / "spawning.py").write_text(SPAWNING_SCRIPT)
    install.run("python", "spawning.py")
    demo = install.start("scorpion", "demo", stderr=subprocess.PIPE)
    assert "[train]" in demo.communicate()[1]
    assert demo.returncode == 2


def test_an_install_from_git(tmp_path):
    # Older pip takes no URL without a host.
    install = Install(tmp_path, f"scorpion-env[train,play] @ git+file://localhost{ROOT}", *PINNED)
    check_benchmark_and_solver(install)
    check_training_and_page(install)


def lower_bounds():
    """Return every requirement that a user can install, pinned to its lower bound."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [needs for extra, needs in project["optional-dependencies"].items() if extra != "dev"]
    needs = list(itertools.chain(project["dependencies"], *extras))
    assert [need for need in needs if ">=" not in need] == []
    return [need.replace(">=", "==") for need in needs]


def test_the_oldest_of_every_dependency(wheel, tmp_path):
    oldest = lower_bounds()
    if not os.environ.get("SCORPION_OLDEST_TORCH"):  # PyPI's build for Linux is several GB.
        pinned = re.search(r"^torch==.*", (ROOT / "constraints.txt").read_text(), re.MULTILINE)[0]
        oldest = [pinned if need.startswith("torch==") else need for need in oldest]
    # Compiling every module of these packages to bytecode would take longer than their tests.
    install = Install(tmp_path, "--no-compile", wheel, *oldest, "pytest", "hypothesis", "httpx", "pandas")
    for folder in ("tests", "docs", "experiments"):
        shutil.copytree(ROOT / folder, install.work / folder, ignore=shutil.ignore_patterns("__pycache__"))
    install.run("python", "-m", "pytest", "-q", "--import-mode=importlib", "-m", "not slow", "tests/env")
    install.run(
        "python", "-m", "pytest", "-q", "--import-mode=importlib", "tests/agents/test_dependencies.py"
    )
    port = ["tests/libraries/test_jax.py", "-k", "lifts or pool or scans"]
    install.run("python", "-m", "pytest", "-q", "--import-mode=importlib", *port)
    check_benchmark_and_solver(install)
    check_training_and_page(install)
