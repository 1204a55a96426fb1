"""Ctrl-C, SIGTERM and a full disk lose little, leave nothing behind, and change no result."""

import contextlib
import functools
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
import torch

from scorpion_agents import evaluate, train
from scorpion_agents.benchmark.execution.workers import Workers
from scorpion_agents.errors import WorkerLostError
from scorpion_agents.policies.weights import load_weights
from scorpion_agents.training.ppo import training as ppo
from tests.support import GRAPH, SAMPLES, TINY, write

APPRENTICE = """
network = "apprentice"
layers = [16, 8]
jobs = 2
games = 8
batch_size = 64
validate_every = 900
validation_deals = 100
"""
STAGES = "stages = [{rules = 'wasp', steps = 700}]\ndeals = '0-999'\n"
STOPS_ITSELF = """
import signal
calls = 0

def policy(observation, mask):
    global calls
    if (calls := calls + 1) == 3000:
        signal.raise_signal(signal.SIGTERM)
    return mask.nonzero()[0][-1]
"""


def outcome_of(folder):
    rows = Path(folder, "validation.csv").read_text().splitlines()
    weights = [load_weights(Path(folder, f"{name}.safetensors")).fingerprint() for name in ("best", "latest")]
    return weights, [row.split(",")[:5] for row in rows]


def frames_saved(folder):
    return load_weights(Path(folder, "latest.safetensors")).notes["steps"]


@pytest.mark.parametrize(
    "config",
    [
        pytest.param(TINY + STAGES, id="moves"),
        pytest.param(APPRENTICE, id="apprentice"),
        pytest.param(TINY + GRAPH, id="graph", marks=pytest.mark.slow),
        pytest.param(TINY + "network = 'mlp'\nlayers = [4]\ndeals = 'all'", id="mlp", marks=pytest.mark.slow),
    ],
)
@pytest.mark.slow
def test_a_run_that_is_stopped_at_every_update_equals_an_unbroken_one(scorpion, monkeypatch, config):
    monkeypatch.setattr(ppo, "_FRAMES_PER_PERIOD", 1200)
    monkeypatch.setattr(ppo, "_MIN_STEPS_PER_PERIOD", 1)
    write("small.toml", "steps = 1700\n" + config)
    train("small.toml", "unbroken")
    saved = [0]
    while saved[-1] < 1700:
        with pytest.raises(KeyboardInterrupt):
            train("small.toml", "stopped", on_progress=interrupt_once())
        saved.append(frames_saved("stopped"))
        assert saved[-1] > saved[-2]
        assert evaluate("stopped", deals=range(3)).summary()["faults"] == {}
    assert len(saved) > 4
    assert outcome_of("stopped") == outcome_of("unbroken")


def interrupt_once():
    first = iter([True])
    return lambda *_: next(first, False) and signal.raise_signal(signal.SIGINT)


def test_an_unfinished_run_of_release_0_2_plays_and_resumes(scorpion):
    for name in ("unbroken", "stopped"):
        shutil.copytree(SAMPLES / "run-v2-unfinished", name)
    assert evaluate("stopped", deals=[5]).replay(5).actions[:8] == (280, 102, 105, 332, 364, 260, 71, 189)
    stored = outcome_of("unbroken")
    assert [row["steps"] for row in train("unbroken/config.toml", "unbroken")] == [64, 128, 192, 256]
    with pytest.raises(KeyboardInterrupt):
        train("stopped/config.toml", "stopped", on_progress=interrupt_once())
    assert frames_saved("stopped") == 192
    train("stopped/config.toml", "stopped")
    assert outcome_of("stopped") == outcome_of("unbroken") != stored


def global_state():
    generators = random.getstate(), np.random.get_state(), torch.get_rng_state().numpy()
    flags = torch.backends.cudnn.deterministic, torch.backends.cudnn.benchmark
    return generators, flags, torch.get_num_threads(), signal.getsignal(signal.SIGINT)


@pytest.mark.parametrize("error", [None, MemoryError])
@pytest.mark.parametrize("config", [TINY, APPRENTICE], ids=["ppo", "apprentice"])
def test_training_leaves_the_callers_global_state_unchanged(scorpion, request, config, error):
    def on_progress(_, done, *__):
        torch.backends.cudnn.deterministic = True  # Stable-Baselines3 sets this on a GPU.
        if done and error:
            raise error

    request.addfinalizer(functools.partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(2)
    write("small.toml", config)
    before = global_state()
    with pytest.raises(error) if error else contextlib.nullcontext():
        train("small.toml", "run", steps=1, on_progress=on_progress)
    np.testing.assert_equal(global_state(), before)


def test_a_crash_changes_no_weights_of_ppo(scorpion):
    def crash(_, done, *__):
        if done == 768:
            raise MemoryError

    write("tiny.toml", TINY + "steps = 1024")
    train("tiny.toml", "unbroken")
    with pytest.raises(MemoryError):
        train("tiny.toml", "crashed", on_progress=crash)
    assert frames_saved("crashed") == 512
    train("tiny.toml", "crashed")
    assert outcome_of("crashed") == outcome_of("unbroken")


def test_sigterm_reaches_the_callers_handler_once_the_checkpoint_is_saved(scorpion):
    def terminate_twice(_, done, *__):
        for _ in range(2 * (done == 512)):
            signal.raise_signal(signal.SIGTERM)

    write("tiny.toml", TINY)
    found = []
    before = signal.signal(signal.SIGTERM, lambda *_: found.append(frames_saved("run")))
    try:
        with pytest.raises(KeyboardInterrupt):
            train("tiny.toml", "run", on_progress=terminate_twice)
    finally:
        signal.signal(signal.SIGTERM, before)
    assert found == [768]


def test_an_apprentice_saves_when_its_workers_are_lost(scorpion, monkeypatch):
    rounds, play = iter([True]), Workers.map

    def lose_the_second(*given):
        if not next(rounds, False):
            raise WorkerLostError
        return play(*given)

    write("small.toml", APPRENTICE)
    monkeypatch.setattr(Workers, "map", lose_the_second)
    with pytest.raises(WorkerLostError):
        train("small.toml", "run")
    assert 0 < frames_saved("run") < 900


@pytest.mark.filterwarnings("ignore")
def test_sigterm_keeps_a_benchmarks_games_and_removes_an_exports_draft(scorpion):
    handler = signal.getsignal(signal.SIGTERM)
    for command, module in (("bench", "first"), ("export", "second")):
        write(f"{module}.py", STOPS_ITSELF)
        assert scorpion(command, f"{module}:policy", "--deals", "0-999", "--out", command).code == 143
    assert len(next(Path("bench").glob("*.parts/0.csv")).read_text().splitlines()) > 50
    assert list(Path("export").iterdir()) == []
    assert signal.getsignal(signal.SIGTERM) == handler


@contextlib.contextmanager
def job(*arguments):
    """Run Python in its own process group, as a cluster does."""
    with subprocess.Popen(
        [sys.executable, *arguments], stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def terminate_when(process, patterns, *, group):
    """Send SIGTERM once the files exist, and return the exit status when all descendants have ended."""
    while not all(any(Path().glob(pattern)) for pattern in patterns):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.05)
    assert psutil.Process(process.pid).children()
    (os.killpg if group else os.kill)(process.pid, signal.SIGTERM)
    errors = process.communicate(timeout=300)[1]
    assert "Traceback" not in errors and "leaked" not in errors, errors
    return process.returncode


@pytest.mark.slow
def test_sigterm_saves_each_seed_on_its_worker(scorpion):
    write("tiny.toml", TINY.replace("512", "1_000_000"))
    command = "-m scorpion_agents train tiny.toml --seeds 3 --workers 2 --out many"
    with job(*command.split()) as process:
        assert (
            terminate_when(process, [f"many/seed-{seed}/tensorboard" for seed in (0, 1)], group=True) == 143
        )
    assert frames_saved("many/seed-0") > 0 < frames_saved("many/seed-1")
    assert not Path("many/seed-2").exists()


@pytest.mark.slow
def test_sigterm_ends_a_script_once_its_apprentice_is_saved(scorpion):
    write("tiny.toml", APPRENTICE.replace("900", "1_000_000"))
    script = (
        "from pathlib import Path; from scorpion_agents import train; "
        "train('tiny.toml', 'run', workers=2, on_progress=lambda _, done, *__: done and Path('busy').touch())"
    )
    with job("-c", script) as process:
        assert terminate_when(process, ["busy"], group=True) == -signal.SIGTERM
    assert frames_saved("run") > 0


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    ["bench random --deals 0-9999999", "census --deals 0-99999999", "bound --deals 0-999999 --layouts 20"],
)
def test_sigterm_leaves_no_worker_behind(scorpion, command):
    with job("-m", "scorpion_agents", *command.split(), "--workers", "2", "--out", "out") as process:
        assert terminate_when(process, ["out/*.parts/0.csv"], group=False) == 143
    assert not any(Path("out").rglob("*.tmp"))


def on_a_full_disk(command, room):
    """Run a command whose files cannot grow past `room` bytes, and return its error message."""
    script = (
        "import resource, sys; from scorpion_agents.cli import main; "
        f"resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room})); main(sys.argv[1:])"
    )
    done = subprocess.run([sys.executable, "-Bc", script, *command.split()], capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False), done.stderr
    (line,) = [line for line in done.stderr.splitlines() if "File too large" in line]
    assert line.startswith("scorpion: ")
    return line


@pytest.mark.slow
@pytest.mark.parametrize("room", [100, 200_000])
def test_export_on_a_full_disk_says_so_and_leaves_no_draft(scorpion, room):
    command = "export random --deals 0-40 --out sets"
    assert scorpion(*command.split()).code == 0  # This also caches the kernels.
    shutil.rmtree("sets")
    assert on_a_full_disk(command, room).endswith("games-v0'")
    assert list(Path("sets").iterdir()) == []


@pytest.mark.slow
def test_training_goes_on_after_a_full_disk(scorpion):
    write("tiny.toml", TINY.replace("512", "4096") + "steps = 4096")  # The log fills the disk first.
    train("tiny.toml", "unbroken")
    assert "goes on where" in on_a_full_disk("train tiny.toml --out run", 2000)
    train("tiny.toml", "run")
    assert outcome_of("run") == outcome_of("unbroken")


@pytest.mark.parametrize(
    "command",
    [
        f"report {SAMPLES}/results-v1 --out kept.html",
        f"extract {SAMPLES}/results-v1 1 --agent random --out kept.json",
        pytest.param(f"replay {SAMPLES}/replay-v1.json --out kept.gif", marks=pytest.mark.slow),
        "show 5 --out kept.png",
        "solve 5 --out kept.json",
    ],
    ids=lambda command: command.split()[0],
)
def test_a_full_disk_keeps_the_file_that_was_there(scorpion, monkeypatch, command):
    def fsync(_):
        raise OSError(28, "No space left on device")

    write(name := command.split()[-1], "old")
    monkeypatch.setattr(os, "fsync", fsync)
    outcome = scorpion(*command.split())
    assert (outcome.code, outcome.err) == (1, f"scorpion: [Errno 28] No space left on device: '{name}'\n")
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [(name, "old")]
