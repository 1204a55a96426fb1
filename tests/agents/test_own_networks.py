"""A user's torch module, in a run folder and as a policy for MaskablePPO."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO

from scorpion_agents import evaluate, load_agent, report, train
from scorpion_agents.policies.weights import load_weights
from scorpion_agents.sb3 import NetworkPolicy, ScorpionVecEnv
from scorpion_env import Games, InputError, Rules, Views
from tests.agents import user_networks

SMALL = {"envs": 8, "rollout_steps": 8, "batch_size": 32, "validate_every": 128, "validation_deals": 20}
TINY, WASP = Rules.named("scorpion-tiny"), Rules.named("wasp")


@pytest.fixture
def run(scorpion):
    """Trains a small run in a folder that holds `mine.py`."""
    shutil.copy(user_networks.__file__, "mine.py")

    def start(out, network="mine:Net", **changes):
        train("ppo", out, network=network, **SMALL | {"steps": 256, "rules": "scorpion-tiny"} | changes)
        return load_weights(Path(out, "latest.safetensors"))

    return start


class StopError(Exception):
    pass


def stop_at(frame):
    def on_progress(_title, done, _total, _note):
        if done == frame:
            raise StopError

    return on_progress


def same_tensors(one, other):
    return one.keys() == other.keys() and all(np.array_equal(one[name], other[name]) for name in one)


def files(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("*.*") if "tfevents" not in path.name}


def test_a_run_resumes_bit_for_bit(run):
    whole = run("whole", "mine:Stateful")
    with pytest.raises(StopError):
        run("parts", "mine:Stateful", on_progress=stop_at(192))
    assert same_tensors(run("parts", "mine:Stateful").tensors, whole.tensors)
    assert whole.actor()["more.1.num_batches_tracked"] == 4 * 2 * 2  # Only the updates use training mode.


def test_a_run_plays_as_it_was_validated(run, scorpion):
    history = run("run", network_args={"width": 5}).notes["history"]
    assert load_weights(Path("run/best.safetensors")).actor()["body.weight"].shape == (5, 364)
    results = evaluate("run,latest=true", suite="validation", first=20, rules=TINY)
    assert results.to_frame()["won"].sum() == history[-1]["wins"] > 0
    assert scorpion("bench", "run", "--deals", "0-3").refuses("any_rules=true")
    assert scorpion("bench", "run,any_rules=true", "--deals", "0-3").code == 0


@pytest.mark.parametrize("env_id", ["Scorpion-v0", "ScorpionCards-v0", "ScorpionMoves-v0"])
def test_the_module_gets_the_envs_own_input(run, env_id):
    stages = [{"rules": "wasp", "steps": 64}]
    run("run", "mine:Spy", network_args={"env_id": env_id}, stages=stages, steps=128, stop_when_lost=True)
    calls = sys.modules["mine"].CALLS
    assert [rules for _, masks, rules in calls if len(masks) == 32] == [WASP] * 4 + [TINY] * 4
    envs = {rules: gym.make(env_id, rules=rules) for rules in (WASP, TINY)}
    for observation, masks, rules in calls:
        space = envs[rules].observation_space
        for key, part in observation.items() if isinstance(observation, dict) else [(None, observation)]:
            own = space if key is None else space[key]
            assert (part.dtype, part.shape) == (own.dtype, (len(masks), *own.shape))
        assert masks.dtype == bool and masks.any(1).all()
        if env_id == "Scorpion-v0":
            assert (masks == Views.from_observation(observation, rules=rules).action_mask()).all()
            assert len(np.unique(observation["tableau"][observation["face_down"] == 1])) <= 1
        else:
            legal = observation["action_mask"] if "Cards" in env_id else observation.any(2)
            assert (masks == legal).all()


def test_a_run_of_slots_plays_the_move_in_the_best_slot(run):
    run("run", "mine:Spy", network_args={"env_id": "ScorpionMoves-v0"}, steps=64)
    scores = load_agent("run").scores(Games.deal(range(30), rules=TINY).views())
    env = gym.make("ScorpionMoves-v0", rules=TINY).unwrapped
    for deal, row in enumerate(scores):
        env.reset(options={"deal": deal})
        env.step(np.flatnonzero(env.action_masks())[-1])
        expected = Games.deal([deal], rules=TINY)[0]
        expected.play(int(row.argmax()))
        assert env.game.to_text() == expected.to_text()


@pytest.mark.parametrize(
    ("network", "arguments", "cause"),
    [
        ("mine:Faulty", {"fault": "narrow"}, r"logits as a float tensor of shape \(3, 365\).*\(3, 52\)"),
        ("mine:Faulty", {"fault": "column"}, r"values as a float tensor of shape \(3,\).*\(3, 1\)"),
        ("mine:Faulty", {"fault": "squeezed"}, "for a batch of 1"),
        ("mine:Faulty", {"fault": "alone"}, r"the pair \(logits, values\)"),
        ("mine:Faulty", {"fault": "integers"}, "torch.int64"),
        ("mine:Faulty", {"fault": "array"}, "not ndarray"),
        ("mine:Faulty", {"fault": "nan"}, "logits that are NaN"),
        ("mine:Faulty", {"fault": "infinite"}, "values that are NaN or infinite"),
        ("mine:Faulty", {"fault": "unregistered"}, "same weights give different logits"),
        ("mine:Faulty", {"fault": "raises"}, r"KeyError: 'deal' \(mine.py, line"),
        ("mine:Net", {"wdith": 3}, "cannot create Net.*wdith"),
        ("mine:Spy", {"env_id": "ScorpionOpen-v0"}, "sees no hidden card"),
        ("mine:Spy", {"env_id": "ScorpionText-v0"}, "is passed tensors"),
        ("mine:Spy", {"env_id": "Wasp-v0"}, "Wasp-v0 is played with the rules"),
        ("mine:not_a_module", {}, "subclass of torch.nn.Module"),
        ("absent:Net", {}, "No module named 'absent'"),
        ("moves", {"width": 3}, "network_args has no effect"),
        ("mine:Net", {"width": None}, "network_args must be a table"),
    ],
)
def test_a_faulty_network_is_refused_before_the_run_starts(run, network, arguments, cause):
    with pytest.raises(InputError, match=cause):
        run("run", network, network_args=arguments)
    assert not Path("run").exists()
    assert "called" not in getattr(sys.modules.get("mine"), "CALLS", [])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"layers": [8]}, "layers has no effect"),
        ({"reward": "sparse", "suit_reward": 1}, "would ignore suit_reward"),
        ({"init": "heuristic"}, "not a trained network"),
        ({"init": "ppo"}, "init needs the same network"),
        ({"init": "mine:Net"}, "neither a run folder nor a built-in agent"),
        (
            {"init": "ppo", "network": "moves", "layers": [7, 7]},
            "cannot start from ppo: .*size mismatch for 0.weight",
        ),
    ],
)
def test_a_setting_that_cannot_apply_is_refused(run, changes, cause):
    with pytest.raises(InputError, match=cause):
        run("run", **changes)
    assert not Path("run").exists()


def test_each_reward_reaches_the_envs(run):
    changes = [{}, {"reveal_reward": 1}, {"suit_reward": 1}, {"win_reward": 2}]
    trained = [run(f"run-{index}", "moves", **change) for index, change in enumerate(changes)]
    assert len({weights.fingerprint() for weights in trained}) == len(changes)


def test_nan_weights_never_replace_a_checkpoint(run):
    def arm(_title, done, _total, _note):
        sys.modules["mine"].Faulty.armed = done >= 128

    settings = {"network_args": {"fault": "gradient"}, "validate_every": 64, "batch_size": 64, "epochs": 1}
    with pytest.raises(InputError, match=r"frame 192 made .* NaN .* checkpoint is kept"):
        run("run", "mine:Faulty", on_progress=arm, **settings)
    sys.modules["mine"].Faulty.armed = False
    assert same_tensors(*(run(out, "mine:Faulty", **settings).tensors for out in ("run", "healthy")))


def test_a_nan_at_play_time_is_not_scored_as_a_loss(run, scorpion):
    run("first", steps=64)
    sys.modules["mine"].Faulty.armed = False
    run("run", "mine:Faulty", network_args={"fault": "nan"}, steps=64)
    sys.modules["mine"].Faulty.armed = True
    assert scorpion("bench", "run", "--rules", TINY, "--deals", "0-2").refuses("logits that are NaN")


def test_a_changed_or_missing_module_loses_nothing(run, scorpion):
    with pytest.raises(StopError):
        run("run", on_progress=stop_at(192))
    before, source = files("run"), Path("mine.py").read_text()
    Path("mine.py").write_text(source.replace("width=8", "width=10"))
    del sys.modules["mine"]
    assert scorpion("bench", "run", "--rules", TINY, "--deals", "0-2").refuses(
        "size mismatch for body.weight"
    )
    with pytest.raises(InputError, match="do not fit mine:Net"):
        run("run")
    Path("mine.py").unlink()
    del sys.modules["mine"]
    assert scorpion("bench", "run", "--rules", TINY, "--deals", "0-2").refuses("No module named 'mine'")
    assert scorpion("report", "run").code == 0
    assert files("run") == before


def test_editing_the_module_changes_the_agents_version_but_does_not_stop_training(run):
    run("run", steps=64)
    version = load_agent("run").identity.version
    run("run", on_progress=lambda *_: Path("mine.py").write_text(Path("mine.py").read_text() + "\n"))
    del sys.modules["mine"]
    assert load_agent("run").identity.version.partition("+")[2] != version.partition("+")[2]


def test_only_runs_of_the_same_code_are_pooled(run, scorpion):
    run("runs/seed-0", seed=0)
    run("runs/seed-1", seed=1)
    with pytest.raises(StopError):
        run("runs/seed-2", seed=2, on_progress=stop_at(192))
    Path("mine.py").write_text(Path("mine.py").read_text().replace(".tanh()", ".sigmoid()"))
    del sys.modules["mine"]
    run("runs/seed-2", seed=2)  # This run has both versions of the code behind it.
    run("runs/seed-3", seed=3)
    assert [row["runs"] for row in report("runs").to_json()["curves"] if row["at"] == 256] == [2, 1, 1]
    scorpion("bench", *sorted(Path("runs").iterdir()), "--rules", TINY, "--deals", "0-9", "--out", "results")
    assert [method["runs"] for method in report("results").to_json()["seeds"]] == [2]


def test_a_module_replaces_the_layers_of_any_config(run):
    train("ppo-long", "run", network="mine:Net", steps=64, **SMALL)
    assert load_weights(Path("run/best.safetensors")).network == "mine:Net"


@pytest.mark.parametrize("network", ["mine:Stateful", "moves", "graph", "mlp"])
def test_init_starts_from_the_weights_and_is_recorded(run, network):
    source = run("source", network, steps=64)
    again = {"init": "source", "learning_rate": 1e-12, "seed": 1, "rules": "scorpion-small"}
    with pytest.raises(StopError):
        run("run", network, on_progress=stop_at(192), **again)
    shutil.rmtree("source")
    trained = run("run", network, **again).actor()
    learned = [name for name in trained if name.endswith(("weight", "bias"))]
    assert all(np.allclose(trained[name], source.actor()[name], atol=1e-6) for name in learned)
    record = {"source": "source", "weights": source.fingerprint(), "frames": 64}
    assert json.loads(Path("run/run.json").read_text())["init"] == record
    assert load_agent("run").identity.settings["init"] == record
    assert run("third", network, init="run,latest=true", steps=64).notes["init"]["frames"] == 64 + 256


def test_init_takes_a_built_in_agent(run):
    run("run", "moves", init="ppo", layers=[96, 64], learning_rate=1e-12, steps=64, rules="scorpion")
    views = Games.deal(range(20)).views()
    assert np.allclose(load_agent("run").scores(views), load_agent("ppo").scores(views), atol=1e-4)


def test_an_apprentice_starts_from_other_weights(scorpion):
    small = {"jobs": 1, "games": 4, "steps": 1, "validation_deals": 5, "learning_rate": 1e-12}
    with pytest.raises(InputError, match="other channels or layers"):
        train("apprentice", "run", init="apprentice", layers=[8], **small)
    train("apprentice", "run", init="apprentice", **small)
    views = Games.deal(range(20)).views()
    assert np.allclose(load_agent("run").scores(views), load_agent("apprentice").scores(views), atol=1e-3)
    assert "trained for 80,020,260 frames" in scorpion("bench", "run", "--deals", "0-2").out
    assert "starting from apprentice" in scorpion("report", "run").out


@pytest.mark.slow
def test_seeds_train_and_play_on_workers(run, scorpion):
    alone = run("alone", seed=1)
    shutil.copy("alone/config.toml", "own.toml")
    command = ["train", "own.toml", "--out", "seeds", "--seeds", "2", "--workers", "2"]
    subprocess.run([Path(sys.executable).with_name("scorpion"), *command], check=True)
    assert same_tensors(load_weights(Path("seeds/seed-1/latest.safetensors")).tensors, alone.tensors)
    here, there = (evaluate("alone", deals=range(40), rules=TINY, workers=workers) for workers in (1, 2))
    assert here.to_frame()["won"].tolist() == there.to_frame()["won"].tolist()


def model_of(network_class, envs, **keywords):
    keywords = {"network_class": network_class} | keywords
    return MaskablePPO(
        NetworkPolicy, envs, n_steps=8, batch_size=8, n_epochs=1, policy_kwargs=keywords, seed=0
    )


@pytest.mark.parametrize("use_masking", [True, False])
def test_the_policy_follows_the_rules_of_its_env(tmp_path, use_masking):
    calls = user_networks.CALLS
    calls.clear()
    model = model_of(user_networks.Spy, gym.make("Wasp-v0", max_episode_steps=5))
    model.learn(8, use_masking=use_masking).save(tmp_path / "model")
    model = MaskablePPO.load(tmp_path / "model")
    games = Games.deal(range(3), rules=TINY)
    assert model.policy.rules == WASP
    assert games.action_mask()[range(3), model.predict(games.observation())[0]].all()
    evaluate(model, deals=range(2))
    MaskablePPO.load(tmp_path / "model", ScorpionVecEnv(2, rules="scorpion-small")).learn(16)
    used = list(dict.fromkeys(str(rules) for *_, rules in calls))
    assert used == ["wasp", "scorpion-tiny", "scorpion", "scorpion-small"]
    for observation, masks, rules in calls:
        assert (masks == Views.from_observation(observation, rules=rules).action_mask()).all()


@pytest.mark.slow
def test_the_policy_can_be_compiled_and_exported():
    model = model_of(user_networks.Net, ScorpionVecEnv(2, rules=TINY))
    policy, model.policy = model.policy, torch.compile(model.policy, backend="eager")
    assert model.learn(16).policy.rules == TINY
    example, other = (
        (policy.obs_to_tensor(games.observation())[0], True, torch.tensor(games.action_mask()))
        for games in (Games.deal(range(5)), Games.deal(range(5, 10)))
    )
    assert torch.equal(torch.export.export(policy, example).module()(*other)[0], policy(*other)[0])


def test_the_policy_agrees_with_the_librarys_distribution(tmp_path):
    model_of(user_networks.Net, ScorpionVecEnv(1), network_kwargs={"width": 3}).policy.save(
        tmp_path / "policy"
    )
    policy, games = NetworkPolicy.load(tmp_path / "policy"), Games.deal(range(5))
    observation, masks = policy.obs_to_tensor(games.observation())[0], torch.tensor(games.action_mask())
    actions, values, log_probs = policy(observation, action_masks=masks)
    logits, expected = policy.network(observation, masks)
    exact = torch.distributions.Categorical(logits=logits.masked_fill(~masks, -torch.inf))
    assert torch.equal(values[:, 0], expected) and torch.allclose(log_probs, exact.log_prob(actions))
    assert torch.allclose(policy.evaluate_actions(observation, actions, masks)[2], exact.entropy(), atol=1e-6)
    assert torch.allclose(policy.get_distribution(observation).distribution.probs, exact.probs)


@pytest.mark.parametrize(
    ("env_id", "keywords", "cause"),
    [
        ("Scorpion-v0", {"net_arch": [8]}, "does not support net_arch"),
        ("Scorpion-v0", {"activation_fn": torch.nn.ReLU}, "does not support activation_fn"),
        ("Scorpion-v0", {"optimizer_kwargs": {"lr": 1}}, "cannot set lr"),
        ("ScorpionOpen-v0", {}, "Net reads Scorpion-v0"),
        ("ScorpionMoves-v0", {}, "Net reads Scorpion-v0"),
    ],
)
def test_the_policy_refuses_what_it_would_ignore(env_id, keywords, cause):
    with pytest.raises(InputError, match=cause):
        model_of(user_networks.Net, ScorpionVecEnv(1, env_id=env_id), **keywords)
