"""What we ask of each dependency beyond the env's. tests/installed runs these at the lower bounds too."""

import errno
import importlib
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import minari
import numpy as np
import pytest
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from scorpion_agents import evaluate, train
from tests.support import GRAPH, ROOT, SAMPLES, TINY, write

SCORPION = [sys.executable, "-m", "scorpion_agents"]


def test_help_explains_the_arguments(scorpion):
    shown = scorpion("train", "--help").out
    assert "A TOML file" in shown
    assert "\\[" not in shown


def test_the_cleanrl_example_reports_the_true_returns():
    page = (ROOT / "docs" / "guides" / "libraries.md").read_text()
    example = re.search(r"## CleanRL.*?```python\n(.*?)```", page, re.DOTALL)[1]
    counting = """
    totals += rewards
    true_returns += totals[terminated | truncated].tolist()
    totals[terminated | truncated] = 0
    """
    names = {"totals": np.zeros(64), "true_returns": []}
    exec(example + counting, names)
    assert len(names["true_returns"]) > 200
    np.testing.assert_allclose(names["returns"], names["true_returns"], atol=1e-5)


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.ENOSYS])
def test_a_file_system_without_locks_is_not_a_folder_in_use(scorpion, monkeypatch, number):
    def flock(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", flock)
    outcome = scorpion("census", "--deals", "0-9", "--out", "out")
    # With ENOSYS, filelock goes over to a lock that is a plain file.
    assert outcome.refuses("does not support locks") if number == errno.ENOLCK else outcome.code == 0


@pytest.mark.slow
def test_the_page_is_served_on_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    command = [*SCORPION, "play", "--no-browser", "--host", "::1", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://\[::1\]:\d+/", server.stdout.readline())[0]
            assert httpx.get(url, trust_env=False, timeout=120).status_code == 200
        finally:
            server.kill()


@pytest.mark.slow
def test_workers_need_no_pgrep(tmp_path):
    command = [*SCORPION, "bench", "random", "--deals", "0-99", "--workers", "2"]
    done = subprocess.run(command, env=os.environ | {"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert done.returncode == 0
    assert not re.search("kill|pgrep|psutil|Traceback", done.stderr)


@pytest.mark.parametrize(
    "config",
    [TINY, TINY + GRAPH, TINY + "network = 'mlp'", None],
    ids=["moves", "graph", "mlp", "apprentice"],
)
def test_each_learner_trains_resumes_and_logs(scorpion, config):
    write("small.toml", config or (SAMPLES / "run-v2-apprentice" / "config.toml").read_text())
    train("small.toml", "run", steps=1)
    history = train("small.toml", "run", steps=512)
    events = EventAccumulator("run/tensorboard").Reload()
    losses = [
        "loss",
        "policy_gradient_loss",
        "value_loss",
        "entropy_loss",
        "approx_kl" if config else "verdict_loss",
    ]
    assert {f"train/{name}" for name in losses} <= set(events.Tags()["scalars"])
    logged = events.Scalars("validation/share_of_winnable")
    assert [(event.step, round(event.value, 5)) for event in logged] == [
        (row["steps"], row["share_of_winnable"]) for row in history
    ]


@pytest.mark.slow
def test_results_are_reported_drawn_and_exported(scorpion):
    assert scorpion("bench", "random", "heuristic", "--deals", "0-49", "--out", "out").code == 0
    assert scorpion("report", "out", "--out", "report.html").code == 0
    assert "heuristic" in Path("report.html").read_text()
    scorpion("extract", "out", 5, "--agent", "random", "--out", "game.json")
    assert scorpion("replay", "game.json", "--out", "game.gif").code == 0
    with Image.open("game.gif") as picture:
        assert picture.n_frames > 1
    made = scorpion("export", "game.json", "--out", "sets", "--json").json
    assert len(minari.MinariDataset(Path(made["path"], "data"))[0]) == made["steps"] > 0
    write("tiny.toml", TINY)
    write(
        "own.toml",
        "axis = 'x'\nsuite = 'validation'\nfirst = 50\nseeds = 2\nlearners = ['tiny.toml']\n"
        "cells = { one = { steps = 256 } }",
    )
    assert scorpion("protocol", "own.toml", "--out", "curves").code == 0
    assert Path("curves/protocol.png").read_bytes().startswith(b"\x89PNG")


def test_a_window_opens():
    import gymnasium as gym
    import pygame

    with gym.make("Scorpion-v0", render_mode="human") as env:
        env.reset(seed=0)
        assert pygame.surfarray.array3d(pygame.display.get_surface()).std() > 0


def test_dask_plays_the_same_games():
    import distributed

    options = {"host": "127.0.0.1", "dashboard_address": None, "processes": False, "protocol": "tcp"}
    with distributed.LocalCluster(n_workers=1, **options) as cluster:
        there = evaluate("heuristic", deals=range(200), scheduler=cluster.scheduler_address)
    assert there.wins == evaluate("heuristic", deals=range(200)).wins > 0


def test_openspiel_accepts_the_game():
    pyspiel = pytest.importorskip("pyspiel", reason="the openspiel extra is not installed")
    importlib.import_module("scorpion_agents.openspiel")
    pyspiel.random_sim_test(pyspiel.load_game("python_scorpion"), num_sims=1, serialize=True, verbose=False)
