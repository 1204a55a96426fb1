"""A saved Stable-Baselines3 model as an agent, and the options that name an agent's results."""

import importlib
import shutil
import sys
import zipfile
from pathlib import Path

import gymnasium as gym
import pytest
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.vec_env import VecNormalize

from scorpion_agents import avoid_repeats, evaluate, load_agent, load_results
from scorpion_agents.sb3 import MovePolicy, NetworkPolicy, ScorpionVecEnv
from scorpion_env import Games
from tests.agents import user_networks
from tests.support import ROOT

pytestmark = pytest.mark.filterwarnings("ignore:.*(illegal|step limit)")
SHORT = {"n_steps": 8, "batch_size": 8, "seed": 0}


def moves(policy, **more):
    results = policy if hasattr(policy, "wins") else evaluate(policy, deals=range(6), **more)
    return [game.actions for game in results._games]


def slots():
    return ScorpionVecEnv(1, env_id="ScorpionMoves-v0")


@pytest.mark.parametrize(
    "make",
    [
        lambda: MaskablePPO(MovePolicy, ScorpionVecEnv(1, features=True), **SHORT),
        lambda: PPO("MlpPolicy", slots(), **SHORT),
        lambda: A2C("MultiInputPolicy", gym.make("Scorpion-v0"), seed=0),
        lambda: DQN("MlpPolicy", slots(), buffer_size=10, seed=0),
        lambda: RecurrentPPO("MlpLstmPolicy", slots(), policy_kwargs={"lstm_hidden_size": 4}, **SHORT),
    ],
)
def test_a_file_plays_as_its_model_does(scorpion, make):
    (model := make()).save("model.zip")
    (summary,) = scorpion("bench", "model.zip", "--deals", "0-5", "--out", "results", "--json").json
    assert summary["version"].startswith("model-")
    assert moves(load_results("results")[0]) == moves(Path("model.zip")) == moves(model)
    saved, games = load_agent("model.zip"), Games.deal(range(6))
    assert vars(saved.policy).keys() == vars(model.policy).keys()
    assert all(
        (one == other).all()
        for one, other in zip(saved.policy.parameters(), model.policy.parameters(), strict=True)
    )
    first = saved(games.observation(), games.action_mask())
    assert all(played[0] == action for played, action in zip(moves(model), first, strict=True) if played)


def test_a_model_from_an_earlier_release_plays_with_the_loop_guard():
    path = ROOT / "tests/samples/move-policy-0.2.0.zip"
    assert moves(f"{path},avoid_repeats=true") == moves(avoid_repeats(MaskablePPO.load(path)))


def test_vec_normalize_is_declared_after_a_comma(scorpion):
    model = MaskablePPO("MlpPolicy", envs := VecNormalize(slots()), **SHORT).learn(32)
    model.save("model.zip")
    envs.save("statistics.pkl")
    assert scorpion("bench", "model.zip", "--deals", "0-5").refuses("model.zip,vec_normalize=FILE")
    assert (
        moves("model.zip,vec_normalize=statistics.pkl") == moves(model) != moves("model.zip,norm_obs=false")
    )
    VecNormalize(ScorpionVecEnv(1), norm_obs=False).save("other.pkl")
    for settings, cause in {
        "vec_normalize=other.pkl": "the model's observation space",
        "vec_normalize=absent.pkl": "there is no file absent.pkl",
        "vec_normalize=statistics.pkl,norm_obs=false": "either norm_obs=false or",
        "norm_obs=true": "either norm_obs=false or",
        "samples=3": "unknown setting",
    }.items():
        assert scorpion("bench", f"model.zip,{settings}", "--deals", "0-5").refuses(cause)


def test_every_command_takes_a_file(scorpion):
    pytest.importorskip("minari")
    agent = shutil.copy(ROOT / "tests/samples/move-policy-0.2.0.zip", "model.zip")
    assert scorpion("duel", agent, "random", "--first", 5).code == 0
    assert scorpion("endgames", agent, "--first", 2).code == 0
    assert scorpion("export", agent, "--deals", "0-2", "--name", "model-v0", "--out", "data").code == 0


def test_a_file_that_is_not_a_model_is_refused(scorpion):
    Path("text.zip").write_text("hello")
    zipfile.ZipFile("empty.zip", "w").close()
    for name, cause in {"text": "not a zip file", "empty": "cannot load", "absent": "no file"}.items():
        assert scorpion("bench", f"{name}.zip", "--deals", "0-5").refuses(cause)


def save_own_model():
    shutil.copy(user_networks.__file__, "mine.py")
    sys.path.insert(0, str(Path.cwd()))
    keywords = {"network_class": importlib.import_module("mine").Net}
    (model := MaskablePPO(NetworkPolicy, ScorpionVecEnv(1), policy_kwargs=keywords, **SHORT)).save(
        "model.zip"
    )
    del sys.path[0], sys.modules["mine"]
    return model


def test_a_users_class_is_found_and_stored_results_never_load_it(scorpion):
    save_own_model()
    assert scorpion("bench", "model.zip", "--deals", "0-5", "--out", "results").code == 0
    del sys.modules["mine"]
    assert scorpion("report", "results").code == 0
    assert scorpion("train", "ppo", "--out", "run", "--set", "init=model.zip").refuses("neither a run folder")
    assert "mine" not in sys.modules
    Path("mine.py").write_text("")
    assert scorpion("bench", "model.zip", "--deals", "0-5").refuses("Can't get attribute 'Net'")


@pytest.mark.slow
def test_a_file_plays_on_workers(scorpion):
    model = save_own_model()
    assert moves("model.zip", workers=2) == moves(model)


def test_bench_records_a_name_and_a_training_seed(scorpion):
    for seed, agent in enumerate(["random", "heuristic"]):
        named = "--name", "mine", "--train-seed", seed, "--out", f"seed-{seed}"
        (summary,) = scorpion("bench", agent, "--deals", "0-99", "--json", *named).json
        assert (summary["agent"], summary["train_seed"]) == ("mine", seed)
        assert load_results(f"seed-{seed}")[0].summary()["train_seed"] == seed
    assert scorpion("bench", "random", "heuristic", "--deals", "0-9", "--name", "x").refuses("one agent")
    assert scorpion("bench", "random", "--deals", "0-9", "--train-seed", -1).refuses("train_seed")
