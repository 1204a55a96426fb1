"""A user's function gets the same kind of run as a config."""

import json
import shutil
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from scorpion_agents import avoid_repeats, evaluate, load_results, protocol, report, train, train_seeds
from scorpion_env import InputError, Rules
from tests.support import SAMPLES, TINY, last_legal, write

pytestmark = pytest.mark.usefixtures("scorpion")  # for its empty folder

SMALL = {"steps": 200, "validation_deals": 100}
HEAD = 'axis = "a"\nsuite = "validation"\nfirst = 60\nseeds = 1\nlearners = ["ppo"]\n'
CELLS = "cells = { usual = {}, none = { reveal_reward = 0 }, more = { reveal_reward = 3 } }"
SAMPLE_PROTOCOL = (
    "scored_on = ['scorpion-tiny', 'scorpion']\ncells.a = { steps = 200, validation_deals = 20 }"
)
MODULE = """
import torch
from scorpion_agents import avoid_repeats


class Net(torch.nn.Module):
    env_id = "ScorpionMoves-v0"

    def __init__(self, width=4):
        super().__init__()
        self.layers = torch.nn.Sequential(torch.nn.Linear(3, width), torch.nn.Linear(width, 1))

    def forward(self, observation, mask):
        scores = self.layers(torch.tensor(observation[:, :3]))[:, 0]
        return int(scores.where(torch.tensor(mask != 0), -torch.inf).argmax())


def learn(task, width=4, change=""):
    envs = task.make_vec("Scorpion-v0", 8, autoreset_mode="SameStep")
    envs.reset()
    while task.frames < task.steps:
        envs.step(envs.action_masks().argmax(1))
    net = Net(width)
    exec(change)
    return avoid_repeats(net)
"""


def spend(task, frames=None, envs=8):
    """Play until that many frames, or the whole budget, are spent, and return the rewards."""
    vector, rewards = task.make_vec("Scorpion-v0", envs, autoreset_mode="SameStep"), []
    vector.reset()
    while task.frames < (frames or task.steps):
        rewards += list(vector.step(vector.action_masks().argmax(1))[1])
    return rewards


def learn(task, agent="heuristic", envs=8):
    spend(task, task.steps // 2, envs)
    task.validate("random")
    spend(task, envs=envs)
    return agent


def share(agent, **options):
    return round(evaluate(agent, suite="validation", first=100, **options).summary()["share_of_winnable"], 5)


def test_a_function_gets_the_folder_and_the_curve_of_a_config():
    write("tiny.toml", TINY)
    theirs, ours = train("tiny.toml", "theirs", steps=256, deals=3), train(learn, "ours", deals=3, **SMALL)
    assert list(ours[0]) == list(theirs[0])
    assert [(row["steps"], row["share_of_winnable"]) for row in ours] == [
        (104, share("random")),
        (200, share("heuristic")),
    ]
    assert {path.name for path in Path("ours").glob("[!.]*")} == {
        *("run.json", "config.toml", "validation.csv", "deals.txt", "files", "tensorboard")
    }
    assert len(Path("ours/validation.csv").read_text().splitlines()) == 3
    for folder, history in (("ours", ours), ("theirs", theirs)):
        log = EventAccumulator(f"{folder}/tensorboard").Reload()
        assert [(point.step, point.value) for point in log.Scalars("validation/share_of_winnable")] == [
            (row["steps"], pytest.approx(row["share_of_winnable"])) for row in history
        ]
    assert {"train/value_loss", "time/fps"} <= set(log.Tags()["scalars"])
    (axes,) = report(["ours", "theirs"]).figure("curves").axes
    assert [list(line.get_xdata()) for line in axes.lines[:2]] == [[104, 200], [256]]


def test_a_policy_that_is_not_kept_anywhere_gives_a_warning():
    with pytest.warns(UserWarning, match="but not the policy"):
        train(lambda task: learn(task, avoid_repeats(last_legal)), "run", **SMALL)


def test_validation_is_free_and_has_the_runs_rules():
    def check(task):
        assert task.validate(last_legal) == share(last_legal, rules=Rules.named("scorpion-tiny"))
        assert task.frames == 0
        return learn(task)

    assert [row["steps"] for row in train(check, "run", rules="scorpion-tiny", **SMALL)] == [0, 104, 200]


def test_validation_never_shows_hidden_cards_or_deal_numbers():
    def peeking(observation, mask):
        raise AssertionError("it was shown a game")

    def check(task):
        for policy in ("oracle", peeking):
            with pytest.raises(InputError, match="sees hidden cards"):
                task.validate(policy)
        with pytest.warns(UserWarning, match=r"validation games: \{'illegal': 11\}$"):
            assert task.validate(lambda observation, mask: int(mask.argmin())) == 0
        spend(task)
        return "oracle"

    peeking.env_id = "ScorpionOpen-v0"
    assert [row["steps"] for row in train(check, "run", **SMALL)] == [0]


def test_settings_reach_the_function_from_the_command_line(scorpion):
    command = ["train", f"{__name__}:learn", "--steps", 200, "--set", "validation_deals=100", "--json"]
    run = scorpion(*command, "--out", "run", "--set", "agent=random", "--set", "envs=50").json
    assert [(row["steps"], row["share_of_winnable"]) for row in run["validation"]][1] == (
        200,
        share("random"),
    )
    assert run["validation"][0]["steps"] == 100
    assert tomllib.loads(Path("run/config.toml").read_text())["function_args"] == {
        "agent": "random",
        "envs": 50,
    }
    assert scorpion("train", "run/config.toml", "--out", "run", "--json").json == run
    assert scorpion(*command, "--out", "run").refuses("function_args was")
    assert scorpion("train", "run/config.toml", "--out", "run", "--steps", 400).refuses("steps was 200")
    assert scorpion("train", "ppo", "--out", "run").refuses("both a config and a function")


@pytest.mark.parametrize(
    ("function", "changes", "cause"),
    [
        (learn, {"env": 4}, "did you mean 'envs'"),
        (learn, {"learning_rate": 0.1}, "does not declare it"),
        (learn, {"function_args": {"rate": 1}}, "does not declare it"),
        (learn, {"task": 1}, "does not declare it"),
        (learn, {"agent": None}, "function_args must be a table"),
        (learn, {"reward": "sparse", "suit_reward": 1}, "would ignore suit_reward"),
        (learn, {"workers": 2}, "one core"),
        (learn, {"deals": "1000000-1000009"}, "suite test"),
        (lambda task, rate: None, {}, "missing a required argument: 'rate'"),
        ("torch.nn:Identity", {}, "is a network, not a function"),
        ("ppo", {"function": "mine:learn"}, "unknown setting 'function'"),
    ],
)
def test_a_setting_that_cannot_take_effect_is_refused(function, changes, cause):
    with pytest.raises(InputError, match=cause):
        train(function, "run", **changes)
    assert not Path("run").exists()


def test_a_function_may_take_any_key_or_one_that_the_run_has_too():
    def anything(task, **settings):
        assert (task.steps, settings) == (200, {"steps": 5, "net": {"width": 8}, "epochs": 2})
        return learn(task)

    train(anything, "run", function_args={"steps": 5}, epochs=2, **{"net.width": np.int64(8)}, **SMALL)


def test_a_parameter_named_seed_gets_each_runs_seed():
    seeds = []
    train_seeds(lambda task, seed=0: seeds.append(seed) or learn(task), "runs", 2, seed=3, **SMALL)
    assert seeds == [3, 4]


def test_a_finished_run_of_a_function_object_is_kept_only_when_told_to():
    history = train(learn, "many/seed-0", **SMALL)
    with pytest.raises(InputError, match="resume=True"):
        train(learn, "many/seed-0", **SMALL)
    with pytest.raises(InputError, match="resume=True"):
        train_seeds(learn, "many", 1, seed=1, **SMALL)
    assert train(lambda task: 1 / 0, "many/seed-0", resume=True, **SMALL) == history


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda task, envs: learn(task, envs=envs), "overspent"),
        (lambda task, envs: "random", "played no frames"),
    ],
)
def test_a_refused_run_stays_unfinished_and_can_start_again_with_other_settings(scorpion, function, cause):
    with pytest.raises(InputError, match=cause):
        train(function, "run", envs=500, **SMALL)
    assert scorpion("bench", "run", "--deals", "0-9").refuses("no policy yet")
    assert train(learn, "run", **SMALL)[-1]["steps"] == 200


def test_the_reward_keys_reach_the_envs_and_cannot_be_overridden():
    def check(task):
        for option in ({"reveal_reward": 0.5}, {"reward": "sparse"}):
            with pytest.raises(InputError, match="leave out the option"):
                task.make_sb3_vec("Scorpion-v0", **option)
        paid.append(max(spend(task)))
        return "random"

    paid = []
    write("p.toml", HEAD + f"shared.steps = 200\nshared.validation_deals = 20\n{CELLS}")
    protocol("p.toml", "out", learners={"mine": check})
    assert paid == [pytest.approx(0.05), 0, 3]


def test_a_protocols_cells_and_shared_keys_set_the_functions_parameters():
    cells = "cells = { a = { agent = 'random' }, b = {} }"
    write(
        "p.toml", HEAD + f"shared = {{ steps = 200, validation_deals = 20, envs = 50, epochs = 1 }}\n{cells}"
    )
    records = protocol("p.toml", "out", learners={"mine": learn}).records
    scores = [evaluate(one, suite="validation", first=60).summary() for one in ("random", "heuristic")]
    assert [record["mean"] for record in records] == [score["share_of_winnable"] for score in scores]
    assert {row["at"] for row in report("out").to_json()["run_curves"]} == {100, 200}


def test_seeds_that_validate_at_different_frames_make_one_curve_and_other_functions_do_not_join_it():
    train_seeds(lambda task: learn(task, envs=[50, 30][task.seed]), "runs/mine", 2, **SMALL)
    train(lambda task: learn(task), "runs/other", seed=2, **SMALL)
    found = [(row["agent"], row["at"], row["runs"]) for row in report("runs").to_json()["curves"]]
    assert found == [("mine", 110, 2), ("mine", 205, 2), ("other", 104, 1), ("other", 200, 1)]


@pytest.mark.parametrize(
    ("reference", "name", "frames"),
    [("sample-efficiency", "ppo", [10**5, 10**6, 10**7]), ("ladder", "ppo", [500_000])],
)
def test_a_run_is_drawn_beside_the_reference(reference, name, frames):
    found = report([SAMPLES / "run-v3-function", f"reference:{reference}"])
    ours = [row for row in found.to_json()["curves"] if row["agent"] == f"{name} (reference, final scores)"]
    assert [row["at"] for row in ours] == frames
    (axes,) = found.figure().axes
    assert axes.get_xlabel() == "frames" and len(axes.figure.legends[0].get_texts()) == 3


def test_bench_plays_a_returned_name_only_if_it_is_built_in(scorpion):
    shutil.copytree(SAMPLES / "run-v3-function", "run")
    assert evaluate("run", deals=range(20)).version == "heuristic-v1"
    assert scorpion("bench", "run,latest=true", "--deals", "0-9").refuses("takes no setting")
    manifest = json.loads(Path("run/run.json").read_text())
    for name, cause in [
        ("run/files/model.zip", "model.zip"),
        ("mine:policy", "mine:policy"),
        (None, "pickling"),
    ]:
        write("run/run.json", json.dumps(manifest | {"policy": name}))
        assert scorpion("bench", "run", "--deals", "0-9").refuses(cause)


@pytest.mark.parametrize("change", ["", "net.epsilon = 0.1", "net.layers.append(torch.nn.Tanh())"])
def test_a_returned_module_is_stored_only_if_its_class_builds_it_again(scorpion, monkeypatch, change):
    monkeypatch.delitem(sys.modules, "returns_a_module", raising=False)
    write("returns_a_module.py", MODULE)
    write(
        "p.toml", HEAD + f"cells.a = {{ steps = 200, validation_deals = 20, width = 7, change = '{change}' }}"
    )
    protocol("p.toml", "out", learners={"mine": "returns_a_module:learn"})
    run, (scored,) = "out/runs/mine/a/seed-0", load_results("out/results/mine/a/unseen/seed-0")
    if change:
        assert scorpion("bench", run, "--deals", "0-9").refuses("cannot be stored without pickling")
    else:
        again = evaluate(run, deals=scored.deals, winnable_only=True)
        assert list(again.to_frame()["moves"]) == list(scored.to_frame()["moves"])


def test_a_function_in_a_protocol_of_format_1_is_trained_again_without_losing_its_files():
    shutil.copytree(SAMPLES / "protocol-function-v1", "out")
    for seed in (0, 1):  # Seed 1 was interrupted, so it has files but no record.
        Path(f"out/runs/mine/a/seed-{seed}").mkdir()
        write(f"out/runs/mine/a/seed-{seed}/config.toml", "mine")
    write("p.toml", HEAD + "cells.a.steps = 200")
    (record,) = protocol("p.toml", "out", learners={"mine": learn}, seeds=2, resume=True).records
    assert len(record["shares"]) == 2
    for kept in ("seed-0", "stopped-1-seed-1"):
        assert Path("out/runs/mine/a", kept, "config.toml").read_text() == "mine"


def test_a_stored_protocol_that_scores_on_other_rules_resumes():
    shutil.copytree(SAMPLES / "protocol-v2", "out")
    stored = json.loads(Path("out/protocol.json").read_text())
    write("p.toml", HEAD.replace("60", "20") + SAMPLE_PROTOCOL)
    assert (
        protocol("p.toml", "out", learners={"mine": lambda task: 1 / 0}, resume=True).records
        == stored["records"]
    )
    assert [record["rules"] for record in stored["records"]] == ["scorpion-tiny", "scorpion"]
