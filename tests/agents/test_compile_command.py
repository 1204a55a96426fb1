import os
import subprocess
import sys

import pytest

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
bench(["champion-v1,samples=60", "pomcp"], deals=[6, 11])
results = evaluate("random", deals=range(20))
report(results, risk=True, samples=1).to_markdown()
analyse(results.replay(6)), hint(Game.deal(1).view()), render.to_png(Game.deal(1)), solve(Game.deal(9)).reason
bound(deals=[5], layouts=300), endgame_regret(evaluate('heuristic', deals=[5, 6, 11]))
evaluate(avoid_repeats(runpy.run_path({example!r})["TreeSearch"](5)), deals=[5])
"""


@pytest.mark.slow
def test_nothing_compiles_after_scorpion_compile(tmp_path):
    def stderr(*arguments):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        command = [sys.executable, *arguments]
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stderr

    assert "compiling kernels" in stderr("-m", "scorpion_agents", "compile")
    before = set(tmp_path.rglob("*.nbi"))
    stderr("-c", USES.format(example=str(ROOT / "examples" / "tree_search.py")))
    assert {path.name for path in set(tmp_path.rglob("*.nbi")) - before} == set()
