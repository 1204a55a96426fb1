import csv
import json
import runpy
import signal
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from scorpion_agents import avoid_repeats, evaluate, load_agent
from scorpion_agents.sb3 import ScorpionVecEnv
from scorpion_agents.training.ppo import training
from scorpion_env import (
    Game,
    InputError,
    MoveFeatures,
    Views,
    action_mask,
    card_graph,
    move_features,
    solve,
    suite,
)
from tests.support import GRAPH, IDS, ROOT, random_actions, random_game


def weights(folder):
    return Path(folder, "best.safetensors").read_bytes()


@pytest.mark.slow
def test_the_demo_learns_to_beat_random_twice_over(scorpion):
    random, heuristic, trained = scorpion("demo", "--steps", 60_000, "--json").json
    assert (random["agent"], heuristic["agent"], trained["deals"]) == ("random", "heuristic", 10_000)
    assert trained["wins"] >= 2 * random["wins"]


def test_a_run_folder_is_whole_and_its_seed_repeats_it(scorpion, train):
    history = train("a").json["validation"]
    assert [row["steps"] for row in history] == [512, 1024]
    with Path("a/validation.csv").open() as file:
        assert [int(row["wins"]) for row in csv.DictReader(file)] == [row["wins"] for row in history]
    assert "torch" in json.loads(Path("a/run.json").read_text())["packages"]
    assert any(Path("a/tensorboard").iterdir())
    assert evaluate("a", deals=suite("validation")[:100]).wins == max(row["wins"] for row in history)
    scorpion("train", "a/config.toml", "--out", "b")
    train("c", "--seed", 1)
    assert weights("a") == weights("b") != weights("c")
    scorpion("bench", "a", "c", "--deals", "0-49", "--out", "results")
    assert scorpion("report", "results", "--json").json["seeds"][0]["runs"] == 2


def test_training_reports_the_share_of_winnable_deals(scorpion, train):
    best = train("run").json["best"]
    shown = scorpion("train", "tiny.toml", "--out", "run", "--steps", 1024)
    assert f"win {best['share_of_winnable']:.1%} of the winnable ones" in shown.out
    assert "of winnable validation deals" in shown.err


def test_ctrl_c_leaves_a_checkpoint_and_the_same_command_resumes(train, monkeypatch):
    learn, starts = MaskablePPO.learn, []

    def interrupted_learn(model, *arguments, **options):
        starts.append((model.num_timesteps, len(model.policy.optimizer.state)))
        if len(starts) == 3:
            signal.raise_signal(signal.SIGINT)
        return learn(model, *arguments, **options)

    monkeypatch.setattr(MaskablePPO, "learn", interrupted_learn)
    assert train("run").code == 130
    assert evaluate("run", deals=range(5)).summary()["faults"] == {}
    assert train("run", "--seed", 5).refuses("seed was 0")
    assert [row["steps"] for row in train("run").json["validation"]] == [512, 1024]
    assert starts[3] == (768, starts[2][1])


@pytest.mark.parametrize("config", ["stop_when_lost = true", "network = 'mlp'\ndeals = 'all'", GRAPH])
@pytest.mark.slow
def test_numpy_chooses_as_torch_does(train, monkeypatch, config):
    build, models = training.build_model, []
    monkeypatch.setattr(training, "build_model", lambda *given: models.append(build(*given)) or models[0])
    train("run", config=config, steps=512)
    agent = load_agent("run")
    for seed in range(300):
        game = random_game(seed)
        observation = game.observation()
        transform = dict if "mlp" in config else card_graph if "graph" in config else move_features
        shown, mask = transform(observation), action_mask(observation)
        agent.reset(seed=0, rules=game.rules)
        chosen = models[0].predict(shown, action_masks=mask, deterministic=True)[0]
        scores = agent.scores(Views.of([game.view()]))[0]
        assert scores[agent(observation, mask)] == pytest.approx(scores[chosen], abs=2e-4)  # Some moves tie.


@pytest.mark.parametrize("stop_when_lost", [False, True])
def test_stop_when_lost_ends_an_episode_on_the_move_that_deadlocks_it(train, monkeypatch, stop_when_lost):
    build, models = training.build_model, []
    monkeypatch.setattr(training, "build_model", lambda *given: models.append(build(*given)) or models[0])
    train("run", config=f"stop_when_lost = {str(stop_when_lost).lower()}", steps=256)
    envs, rng, cut_short = models[0].env.venv, np.random.default_rng(0), 0
    envs.reset()
    for _ in range(15):
        actions = random_actions(envs.action_masks(), rng)
        after = envs.games.step(actions)
        deadlocked = np.array([solve(game, max_positions=1).reason is not None for game in after])
        assert (envs.step(actions)[2] == (after.is_over | (deadlocked & stop_when_lost))).all()
        cut_short += (deadlocked & ~after.is_over).sum()
    assert cut_short > 0


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("learning_rat = 0.1", "did you mean 'learning_rate'"),
        ("gamma = nan", "gamma"),
        ("epochs = '2'", "epochs = '2'"),
        ("rules = 'wsap'", "did you mean 'wasp'"),
        ("reward = 'potential'\nstop_when_lost = true", "paid back"),
        ("network = 'graph'\nlayers = [32, 16]", "one width"),
        ("device = 'gpu'", "device"),
        ("device = 'cuda:99'", "no device cuda:99"),
        ("deals = '100'", "no quotes"),
        ("deals = 0", "count of deals"),
        ("deals = 'winable'", "not a range"),
        pytest.param(
            "deals = '3000000-3000001'\nrules = 'scorpion-tiny,ranks=3'",
            "are in the suite test-winnable",
            marks=pytest.mark.slow,
        ),
        ("deals = '999990-1000010'", "11 of these deals, such as 1000000, are in the suite test"),
        ("deals = '3000000-3000100'", "test-winnable"),
        ("deals = '0-99999999999'", "at most 1,000,000"),
        ("stages = [{rules = 'wasp', steps = 1024}]", "more than their sum"),
        ("stages = [{rules = 'wasp', steps = 800}]", "800 to 1,024, under scorpion, would be skipped"),
        ("stages = [{rules = 'wasp', steps = 1}, {rules = 'wasp', steps = 255}]", "1 to 256, under wasp"),
        ("layers = [", "not valid TOML"),
    ],
)
def test_a_bad_config_is_refused(train, config, cause):
    assert train("run", config=config).refuses(cause)
    assert not Path("run").exists()


@pytest.mark.parametrize("name", [path.stem for path in (ROOT / "configs").glob("*.toml")])
def test_the_bundled_configs_are_valid(scorpion, monkeypatch, name):
    # Without this library, training stops just after reading the config.
    monkeypatch.setitem(sys.modules, "sb3_contrib", None)
    assert scorpion("train", name, "--out", "run").refuses('pip install ".[train]"')


def test_a_run_without_its_checkpoint_is_not_overwritten(train):
    train("run", steps=256)
    Path("run/latest.safetensors").unlink()
    assert train("run").refuses("cannot be resumed")
    Path("run/latest.safetensors").write_bytes(weights("run"))
    assert train("run").refuses("cannot be resumed")


def test_damaged_weights_are_refused(scorpion, train):
    train("run", steps=256)
    Path("run/best.safetensors").write_bytes(weights("run")[:-100])
    assert scorpion("bench", "run", "--deals", "1").refuses("cannot use the weights")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", IDS)
def test_sb3s_env_checker_passes(name):
    check_env(gym.make(name))


def test_the_sb3_batch_equals_sb3s_own():
    ours = ScorpionVecEnv(4, features=True, max_episode_steps=20)
    theirs = DummyVecEnv([lambda: MoveFeatures(gym.make("Scorpion-v0", max_episode_steps=20))] * 4)
    for envs in (ours, theirs):
        envs.seed(7)
        envs.set_options([{}, {"deal": 1}, {}, {}])
    np.testing.assert_equal(ours.reset(), dict(theirs.reset()))
    for envs in (ours, theirs):  # By design, the two draw different later deals from one seed.
        envs.set_attr("np_random", np.random.default_rng(7))
    rng, endings = np.random.default_rng(0), set()
    for _ in range(100):
        masks = ours.env_method("action_masks")
        np.testing.assert_equal(masks, theirs.env_method("action_masks"))
        actions = random_actions(masks, rng)
        (*own, own_infos), (*other, other_infos) = ours.step(actions), theirs.step(actions)
        np.testing.assert_equal(own, [dict(other[0]), *other[1:]])
        for info, expected in zip(own_infos, other_infos, strict=True):
            np.testing.assert_equal(info, {key: expected[key] for key in info})
            assert ("terminal_observation" in info) == ("terminal_observation" in expected)
            endings.add(("terminal_observation" in info, info["TimeLimit.truncated"]))
    assert endings == {(False, False), (True, True), (True, False)}


@pytest.mark.filterwarnings("ignore:.*step limit")
@pytest.mark.parametrize("wrapped", [False, True])
def test_stock_maskable_ppo_trains_and_is_evaluated_with_its_masks(wrapped):
    env = gym.make("Scorpion-v0", illegal="raise")
    model = MaskablePPO(
        "MultiInputPolicy", MoveFeatures(env) if wrapped else env, n_steps=64, n_epochs=1
    ).learn(64)
    summary = evaluate(model, deals=range(30), transform=move_features if wrapped else None).summary()
    assert set(summary["faults"]) <= {"step_limit"}


@pytest.mark.filterwarnings("ignore:.*(illegal|step limit)")
@pytest.mark.slow
def test_a_model_is_shown_what_vec_normalize_showed_it(tmp_path):
    envs = VecNormalize(ScorpionVecEnv(4), norm_obs_keys=["tableau"])
    model = MaskablePPO("MultiInputPolicy", envs, n_steps=16, n_epochs=1, seed=0).learn(64)

    def moves(policy, **more):
        return list(evaluate(policy, deals=range(20), **more).to_frame()["moves"])

    expected = moves(
        lambda seen, masks: model.predict(envs.normalize_obs(seen), None, None, True, masks)[0], batched=True
    )
    assert moves(model) == moves(model, transform=envs.normalize_obs) == moves(model, workers=2) == expected
    model.save(tmp_path / "model")
    loaded = MaskablePPO.load(tmp_path / "model")
    assert moves(loaded, transform=envs.normalize_obs) == expected
    assert moves(model, transform=lambda seen: envs.normalize_obs(dict(seen))) == expected
    with pytest.raises(InputError, match=r"transform=VecNormalize\.load"):
        moves(loaded)
    with pytest.raises(InputError, match="must end with"):
        moves(model, transform=dict)


@pytest.mark.parametrize("norm_obs", [False, True])
@pytest.mark.parametrize(
    ("env_id", "network"), [("Scorpion-v0", "MultiInputPolicy"), ("ScorpionMoves-v0", "MlpPolicy")]
)
def test_a_loaded_model_needs_statistics_only_if_its_observations_were_normalised(
    tmp_path, env_id, network, norm_obs
):
    keys = ["tableau"] if norm_obs and env_id == "Scorpion-v0" else None
    envs = VecNormalize(ScorpionVecEnv(4, env_id=env_id), norm_obs=norm_obs, norm_obs_keys=keys)
    model = MaskablePPO(network, envs, n_steps=16, n_epochs=1, seed=0).learn(64)
    model.save(tmp_path / "model")
    loaded = avoid_repeats(MaskablePPO.load(tmp_path / "model"))
    if norm_obs:
        with pytest.raises(InputError, match="VecNormalize"):
            evaluate(loaded, deals=[5])
    after = evaluate(loaded, deals=[5], transform=envs.normalize_obs if norm_obs else None)
    assert after.replay(5) == evaluate(avoid_repeats(model), deals=[5]).replay(5)


def test_a_recurrent_model_keeps_each_games_state(monkeypatch):
    model = RecurrentPPO("MultiInputLstmPolicy", gym.make("Scorpion-v0"), n_steps=16, batch_size=16, seed=0)
    predict, states = model.policy.predict, []

    def legal_predict(observation, **more):
        """The untrained model would play illegally at once, so only its state is kept."""
        _, state = predict(observation, **more)
        states.extend(zip(map(bytes, observation["tableau"]), state[0][0], strict=True))
        return 364 - action_mask(observation)[:, ::-1].argmax(1), state

    monkeypatch.setattr(model.policy, "predict", legal_predict)
    results = evaluate(model, deals=range(6), batch_size=4)
    seen = dict(states)
    for deal in range(6):
        game, state = Game.deal(deal), None
        for action in results.replay(deal).actions:
            _, state = predict(game.observation(), state=state, deterministic=True)
            np.testing.assert_allclose(seen[bytes(game.observation()["tableau"])], state[0][0, 0], atol=1e-4)
            game.play(action)


@pytest.mark.filterwarnings("ignore:.*step limit")
@pytest.mark.slow
def test_the_single_file_ppo_learns():
    agent = runpy.run_path(str(ROOT / "examples" / "ppo_single_file.py"))["train"](50_000, 0)
    deals = {"deals": suite("validation")[:4000], "winnable_only": True}
    assert (
        evaluate(agent.play, transform=move_features, batched=True, **deals).wins
        > 2 * evaluate("random", **deals).wins
    )
