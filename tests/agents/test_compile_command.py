import ast
import importlib
import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import numba
import pytest

import scorpion_agents
import scorpion_env
from scorpion_env import kernels
from tests.support import ROOT

USES = """
import runpy, gymnasium as gym, numpy as np
from scorpion_agents import *
from scorpion_env import *

games, rng = Games.deal(range(40), rules=Rules.named("wasp")), np.random.default_rng(0)
games.views().outcomes(games.action_mask().argmax(1))[0].is_provably_lost()
games.move_verdicts(max_positions=50, threads=2)
envs = MoveFeatures(gym.make_vec("ScorpionOpen-v0", 3, deals=range(9), illegal="raise"))
envs.reset(seed=0)
envs.step([DEAL] * 3)
[load_agent(name).scores(Games.deal([5, 6]).views()) for name in ("ppo-mlp", "ppo-graph", "apprentice")]
load_agent("apprentice").values(Games.deal([5]).views())
bench(["rollout", "planner,samples=9", "champion,samples=60", "oracle"], deals=[6, 11])
bench(["pomcp"], deals=[6, 11])
results = evaluate("random", deals=range(20))
report(results, risk=True, samples=1).to_markdown()
analyse(results.replay(6)), hint(Game.deal(1).view()), render.to_png(Game.deal(1)), solve(Game.deal(9)).reason
bound(deals=[5], layouts=300), endgame_regret(evaluate('heuristic', deals=[5, 6, 11]))
evaluate(avoid_repeats(runpy.run_path({example!r})["TreeSearch"](5)), deals=[5])
"""
TRAINING = """
import tomllib
from pathlib import Path
from scorpion_agents import evaluate, train

for config in Path({configs!r}).glob("*.toml"):
    short = dict(envs=4, rollout_steps=4, batch_size=8, stop_when_lost=True, stages=[])
    is_ppo = tomllib.loads(config.read_text()).get("network") != "apprentice"
    train(config, config.stem, steps=20, validation_deals=3, **short if is_ppo else dict(jobs=2, games=2))
    evaluate("./" + config.stem, deals=[5, 6])
"""


def python(folder, *arguments):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stderr


def kernels_that_python_calls():
    """Yield each kernel that an uncompiled function of either package refers to."""
    for package in (scorpion_env, scorpion_agents):
        root = Path(package.__file__).parent
        for path in root.rglob("*.py"):
            if path.stem.startswith("__"):
                continue
            try:
                module = importlib.import_module(
                    ".".join(path.relative_to(root.parent).with_suffix("").parts)
                )
            except (ImportError, scorpion_env.InputError):  # An adapter's library is not installed.
                continue
            for function in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(function, ast.FunctionDef) and not is_kernel(
                    getattr(module, function.name, None)
                ):
                    named = (value_of(node, module) for line in function.body for node in ast.walk(line))
                    yield from filter(is_kernel, named)


def is_kernel(thing):
    return isinstance(thing, numba.core.dispatcher.Dispatcher)


def value_of(node, module):
    if isinstance(node, ast.Attribute):
        owner = value_of(node.value, module)
        return vars(owner).get(node.attr) if inspect.ismodule(owner) else None
    return vars(module).get(node.id) if isinstance(node, ast.Name) else None


def file_stem(kernel):
    return f"{kernel.__module__.rpartition('.')[2]}.{kernel.__name__}"


@pytest.mark.slow
def test_nothing_compiles_after_scorpion_compile(tmp_path):
    notices = re.findall("scorpion(?:-env)?: .*", python(tmp_path, "-m", "scorpion_agents", "compile"))
    assert notices == ["scorpion-env: compiling kernels; later runs load them from a cache."]
    files = {path.name for path in tmp_path.rglob("*.nbc")}

    # Only code from Numba's default pipeline calls its runtime, NRT, to count references.
    assert [path.name for path in tmp_path.rglob("*.nbc") if b"NRT_" in path.read_bytes()] == []

    # Reading the source finds a kernel that the command missed.
    public = filter(is_kernel, (getattr(kernels, name) for name in kernels.__all__))
    wanted = set(map(file_stem, [*kernels_that_python_calls(), *public]))
    assert len(wanted) > 80
    assert wanted - {name.partition("-")[0] for name in files} <= {"deal.mix"}  # It runs uncompiled.

    # Using the project finds argument types that the command missed.
    python(tmp_path, "-c", USES.format(example=str(ROOT / "examples" / "tree_search.py")))
    python(tmp_path, "-c", TRAINING.format(configs=str(ROOT / "configs")))
    assert {path.name for path in tmp_path.rglob("*.nbc")} - files == set()
