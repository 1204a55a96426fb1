import json
import shutil
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from scorpion_agents import evaluate, load_results, optimality_gap, protocol, report, train_seeds
from scorpion_agents import train as train_in_python
from scorpion_agents.training import budget
from scorpion_env import InputError, Rules, deal_verdicts
from scorpion_env.envs.vector import ScorpionVectorEnv
from tests.support import ROOT, SAMPLES, TINY, write

PROTOCOL = """axis = "pool"
suite = "validation"
first = 200
seeds = 2
learners = ["tiny.toml"]
baselines = ["heuristic"]
shared = { steps = 256 }
cells = { few = { deals = 5 }, other = { rules = "scorpion,hidden_columns=6", deals = "all" } }
"""


@pytest.fixture
def steps_taken(monkeypatch):
    """The rules and the deals of every step of training."""
    step, taken = ScorpionVectorEnv.step, []

    def noted(envs, actions):
        found = step(envs, actions)
        taken.append((envs.games.rules, set(found[4]["deal"].tolist())))
        return found

    monkeypatch.setattr(ScorpionVectorEnv, "step", noted)
    return taken


def listed(folder):
    return list(map(int, Path(folder, "deals.txt").read_text().split()))


def test_a_count_trains_on_that_many_winnable_deals_and_scores_them(train, steps_taken):
    (row,) = train("run", config="deals = 7", steps=512).json["validation"]
    pool = listed("run")
    assert pool == (2**32 + np.flatnonzero(deal_verdicts(range(2**32, 2**32 + 500)))[:7]).tolist()
    assert set().union(*(deals for _, deals in steps_taken)) == set(pool)
    assert row["share_of_trained_on"] == round(evaluate("run", deals=pool).wins / 7, 5)


def test_a_file_of_deals_is_kept_with_the_run_and_may_not_change(scorpion, steps_taken):
    Path("lab").mkdir()
    write("lab/tiny.toml", TINY + "steps = 256\ndeals = 'mine.csv'")
    Path("lab/mine.csv").write_bytes("deal,note\r\n11,a\r\n5,b\r\n5,c\r\n".encode("utf-8-sig"))
    assert scorpion("train", "lab/tiny.toml", "--out", "run").code == 0
    assert listed("run") == [5, 11] == sorted(set().union(*(deals for _, deals in steps_taken)))
    write("lab/mine.csv", "5\n6\n")
    assert scorpion("train", "lab/tiny.toml", "--out", "run").refuses("trained on other deals")
    assert scorpion("train", "run/config.toml", "--out", "run", "--steps", 512).code == 0
    train_in_python("lab/tiny.toml", "other", deals=range(5, 7))
    assert listed("other") == [5, 6]
    scorpion("bench", "run", "other", "--deals", "0-19", "--out", "results")
    assert len({one.summary()["settings"]["training_config"] for one in load_results("results")}) == 2


def test_stages_change_the_rules_in_turn_and_resume_in_the_right_one(train, steps_taken):
    config = "stages = [{rules = 'wasp', steps = 256}, {rules = 'scorpion,hidden_columns=1', steps = 300}]\n"
    config += "deals = '0-99'"
    train("run", config=config, steps=600)
    train("run", config=config, steps=1024)
    expected = [Rules.from_text("wasp"), Rules(hidden_columns=1), Rules(hidden_columns=1), Rules()]
    assert [rules for rules, _ in steps_taken[::16]] == expected
    assert evaluate("run", deals=range(5)).summary()["faults"] == {}


def test_a_run_plays_its_best_weights_or_its_latest(scorpion, train):
    train("early", steps=256)
    train("run", steps=512)
    last = evaluate("run", deals=range(5))
    shutil.copy("early/best.safetensors", "run/best.safetensors")
    versions = [evaluate(agent, deals=range(5)).version for agent in ("run", "early", "run,latest=true")]
    assert versions[0] == versions[1] != versions[2] == last.version
    scorpion("bench", "run", "run,latest=true", "--deals", "0-9", "--out", "results")
    assert not scorpion("report", "results", "--json").json.get("seeds")


@pytest.mark.slow
def test_seeds_are_runs_of_their_own_that_a_report_pools(scorpion, train):
    runs = train("many", "--seeds", 3, "--seed", 4, steps=256).json
    assert [run["out"] for run in runs] == [f"many/seed-{seed}" for seed in (4, 5, 6)]
    train("one", "--seed", 5, steps=256)
    assert Path("one/best.safetensors").read_bytes() == Path("many/seed-5/best.safetensors").read_bytes()
    assert scorpion("bench", "many", "--deals", "0-9").refuses("many/seed-*")
    assert train("one", "--seeds", 2).refuses("single run")
    assert train("none", "--seeds", 0).refuses("seeds")
    scorpion("bench", *(run["out"] for run in runs), "--deals", "0-99", "--out", "many/results")
    assert scorpion("report", "many/results", "--json").json["seeds"][0]["runs"] == 3


@pytest.mark.slow
def test_seeds_on_workers_give_the_same_weights(scorpion):
    write("tiny.toml", TINY)
    runs = [train_seeds("tiny.toml", f"on-{count}", 2, workers=count, steps=256) for count in (1, 2)]
    here, there = ([(folder / "best.safetensors").read_bytes() for folder in run] for run in runs)
    assert here == there


def test_a_protocol_trains_scores_draws_and_resumes(scorpion, steps_taken):
    write("tiny.toml", TINY)
    write("mine.toml", PROTOCOL)
    records = scorpion("protocol", "mine.toml", "--out", "out", "--json").json
    found = {(record["agent"], record["cell"], record["on"]): record for record in records}
    assert len(found) == len(records) == 5
    deals = {"suite": "validation", "first": 200, "rules": Rules(hidden_columns=6), "winnable_only": True}
    shares = [
        evaluate(f"out/runs/tiny/other/seed-{seed},latest=true", **deals).summary()["share_of_winnable"]
        for seed in (0, 1)
    ]
    assert found["tiny", "other", "unseen"]["shares"] == shares
    assert found["tiny", "other", "unseen"]["mean"] == pytest.approx(np.mean(shares))
    assert found["heuristic", "other", "unseen"]["ci95"] == list(
        evaluate("heuristic", **deals).summary()["share_ci95"]
    )
    assert found["tiny", "few", "trained"]["deals"] == 5
    assert json.loads(Path("out/protocol.json").read_text())["records"] == records
    assert Image.open("out/protocol.png").width > 600
    steps_taken.clear()
    printed = scorpion("protocol", "mine.toml", "--out", "out").out
    assert "on its training deals" in printed and not steps_taken
    assert printed.partition("\n\n")[0] in scorpion("report", "out").out
    curves = scorpion("report", "out", "--json").json["curves"]
    assert sorted(one["ci95"] for one in curves) == sorted(one["ci95"] for one in records)


@pytest.mark.slow
def test_a_dear_cell_has_fewer_seeds_until_more_are_asked_for(scorpion):
    write("tiny.toml", TINY)
    write("mine.toml", PROTOCOL + 'seeds_of = { "tiny/few" = 1 }')
    for flags, expected in [([], [1, 1, 2]), (["--seeds", 2], [2, 2, 2])]:
        records = scorpion("protocol", "mine.toml", "--out", "out", *flags, "--json").json
        assert [len(record["shares"]) for record in records if record["agent"] == "tiny"] == expected


@pytest.mark.slow
def test_a_protocols_folder_gains_learners_and_seeds_and_loses_none(scorpion):
    for name in ("tiny.toml", "other.toml"):
        write(name, TINY)
    write("mine.toml", PROTOCOL.partition("cells")[0] + "cells = { plain = {} }")
    scorpion("protocol", "mine.toml", "--out", "out")
    for learner in ("other.toml", "tiny.toml"):
        asked = scorpion(
            "protocol", "mine.toml", "--out", "out", "--learner", learner, "--seeds", 1, "--json"
        )
        assert [(one["agent"], len(one["shares"])) for one in asked.json] == [
            (learner[:-5], 1),
            ("heuristic", 1),
        ]
    stored = json.loads(Path("out/protocol.json").read_text())
    assert {one["agent"]: (len(one["shares"]), one.get("frames")) for one in stored["records"]} == {
        "tiny": (2, 256),
        "heuristic": (1, None),
        "other": (1, 256),
    }
    assert (stored["config"]["learners"], stored["config"]["seeds_of"]) == (
        ["tiny.toml", "other.toml"],
        {"tiny/plain": 2},
    )
    found = scorpion("report", "out/results", "--json").json
    assert (len(found["leaderboard"]), [one["runs"] for one in found["seeds"]]) == (4, [2])
    assert [one["share_ci95"] for one in found["method_scores"] if one["runs"] == 2] == [
        stored["records"][0]["ci95"]
    ]


def test_a_protocols_folder_is_refused_for_another_experiment(scorpion):
    first = {
        "tiny.toml": TINY + "steps = 512",
        "mine.toml": PROTOCOL.partition("shared")[0] + "cells = { a = {} }",
    }
    for name, text in first.items():
        write(name, text)
    command = ["protocol", "mine.toml", "--out", "out", "--seeds", 1]
    scorpion(*command)
    published = Path("out/protocol.json").read_text()
    for name, old, new, cause in [
        ("tiny.toml", "steps = 512", "steps = 256", "steps was 512"),
        ("tiny.toml", "steps = 512", "steps = 1024", "steps was 512"),
        ("mine.toml", "a = {}", "a = { steps = 256 }", "the cell a"),
        ("mine.toml", "cells", "shared = { steps = 256 }\ncells", "shared"),
        ("mine.toml", "first = 200", "first = 100", "first was 200"),
    ]:
        write(name, first[name].replace(old, new))
        assert scorpion(*command).refuses(cause)
        write(name, first[name])
    assert Path("out/protocol.json").read_text() == published


TWO_BUDGETS = PROTOCOL.partition("shared")[0] + "cells = { a = { steps = 256 }, b = { steps = 512 } }"


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_a_curve_never_mixes_two_learners_and_a_finished_folder_stays_as_it_is(scorpion):
    write("tiny.toml", TINY)
    write("variant.toml", TINY + "rules = 'scorpion-ii'")
    write("mine.toml", TWO_BUDGETS)
    protocol("mine.toml", "out", cells=["a"])
    finished = files_in("out")
    protocol("mine.toml", "out", cells=["a"], seeds=1)
    with pytest.raises(InputError, match="same rules"):
        protocol("mine.toml", "out", cells=["a"], learners=["variant.toml"])
    write("tiny.toml", TINY + "learning_rate = 0.5")
    for options in ({"cells": ["a"]}, {"cells": ["b"]}, {"seeds": 3}):
        with pytest.raises(InputError, match="learning_rate was"):
            protocol("mine.toml", "out", resume=True, **options)
    assert files_in("out") == finished

    shutil.rmtree("out/runs")
    with pytest.raises(InputError, match="cannot tell whether the learner has changed"):
        protocol("mine.toml", "out", cells=["b"])


NETWORK = """
import torch


class Net(torch.nn.Module):
    def __init__(self, width, scale):
        super().__init__()
        self.logits = torch.nn.Parameter(torch.zeros(width, 365))

    def forward(self, observation, action_mask):
        logits = self.logits.sum(0).expand(len(action_mask), -1)
        return logits, logits[:, 0]
"""


def test_a_cell_sets_one_argument_of_a_users_network_whose_code_may_not_change(scorpion):
    write("network_of_a_protocol.py", NETWORK)
    write(
        "tiny.toml", TINY + "network = 'network_of_a_protocol:Net'\nnetwork_args = { width = 1, scale = 2 }"
    )
    write("mine.toml", TWO_BUDGETS.replace("steps = 256", "steps = 256, network_args.width = 3"))
    protocol("mine.toml", "out", cells=["a"], seeds=1)
    stored = json.loads(Path("out/runs/tiny/a/seed-0/run.json").read_text())
    assert stored["config"]["network_args"] == {"width": 3, "scale": 2}
    write("network_of_a_protocol.py", NETWORK.replace("sum", "mean"))
    del sys.modules["network_of_a_protocol"]
    with pytest.raises(InputError, match="was trained by network_of_a_protocol:Net"):
        protocol("mine.toml", "out", cells=["b"], seeds=1)


def test_an_apprentice_is_held_to_its_budget_before_training_or_else_after(scorpion, monkeypatch):
    write("mine.toml", TWO_BUDGETS)
    with pytest.raises(InputError, match="rounds of about"):
        protocol("mine.toml", "out", learners=["apprentice"])
    assert not Path("out").exists()
    monkeypatch.setattr(budget, "_TYPICAL_GAME_FRAMES", 0)  # The estimate before training is now too low.
    write("small.toml", "network = 'apprentice'\njobs = 1\ngames = 100\nlayers = [8]\nvalidation_deals = 5")
    with pytest.raises(InputError, match="overspent its budget of 256"):
        protocol("mine.toml", "out", learners=["small.toml"], cells=["a"], seeds=1)
    assert json.loads(Path("out/protocol.json").read_text())["records"] == []


def test_a_baseline_keeps_one_version_in_all_cells(scorpion, train):
    train("mine", steps=256)
    write("tiny.toml", TINY)
    write("mine.toml", TWO_BUDGETS.replace("heuristic", "mine"))
    protocol("mine.toml", "out", cells=["a"], seeds=1)
    train("mine", steps=1024)
    with pytest.raises(InputError, match="the baseline mine was"):
        protocol("mine.toml", "out", cells=["b"], seeds=1)


def test_a_protocol_leaves_the_callers_threads_and_generators_alone(scorpion):
    import torch

    def state():
        return torch.get_num_threads(), torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()

    write("tiny.toml", TINY)
    write("mine.toml", TWO_BUDGETS)
    before = state()
    protocol("mine.toml", "out", cells=["a"], seeds=1)
    assert state() == before


def test_the_endless_pools_are_never_scored_as_unseen(scorpion):
    write("tiny.toml", TINY)
    write("mine.toml", TWO_BUDGETS.replace('"validation"', '"train-winnable"'))
    assert scorpion("protocol", "mine.toml", "--out", "out").refuses("train on 200 of the deals")


@pytest.mark.slow
def test_an_unfinished_run_is_labelled_and_is_no_training_seed(scorpion):
    def stop_the_last(title, done, *_):
        if "seed-2" in title and done == 256 and not stops:
            stops.append(done)
            signal.raise_signal(signal.SIGINT)

    write("tiny.toml", TINY)
    stops = []
    with pytest.raises(KeyboardInterrupt):
        train_seeds("tiny.toml", "many", 3, steps=1024, on_progress=stop_the_last)
    runs = [f"many/seed-{seed}" for seed in range(3)]
    assert "seed-2 is an unfinished run" in scorpion("bench", *runs, "--deals", "0-49", "--out", "out").out
    found = scorpion("report", "out", "--json").json
    assert [one["agents"] for one in found["seeds"]] == [", ".join(runs[:2])]
    assert any("seed-2 is an unfinished run" in note for note in found["notes"])


@pytest.mark.slow
def test_a_stored_protocol_resumes_unless_it_is_newer(scorpion):
    stored = (SAMPLES / "protocol-v1.json").read_text()
    write("tiny.toml", TINY)
    write("mine.toml", PROTOCOL)
    Path("out").mkdir()
    write("out/protocol.json", stored.replace('"format_version": 1', '"format_version": 3'))
    assert scorpion("protocol", "mine.toml", "--out", "out").refuses("upgrade scorpion-env")
    write("out/protocol.json", stored)
    records = scorpion("protocol", "mine.toml", "--out", "out", "--json").json
    assert records[-1] == json.loads(stored)["records"][-1]  # the baseline's, which no CPU changes


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        ("deals = 5", "dels = 5", "did you mean 'deals'"),
        ("seeds = 2", 'seeds_of = { "tiny/many" = 1 }', "LEARNER/CELL"),
        ("seeds = 2", 'seeds_of = { "tinny/few" = 1 }', "LEARNER/CELL"),
        ("steps = 256", "steps = 100", "overspent its budget of 100"),
        ("steps = 256", "steps = 512, stages = [{ rules = 'wasp', steps = 300 }]", "stage"),
        ("deals = 5", "deals = '2000199-2000300'", "train on 1 of the deals"),
        ("deals = 5", "deals = 'scored.txt'", "train on 1 of the deals"),
        ("deals = 5", "deals = '1000000-1000009'", "suite test"),
        ("deals = 5 }", "deals = 5 }, same = { deals = 5, validate_every = 7 }", "would give the same runs"),
        ("deals = 5 }", "deals = 5 }, same = { deals = 5, reward = 'shaped' }", "would give the same runs"),
        ('["tiny.toml"]', '["tiny.toml", "variant.toml"]', "same rules"),
        ("few =", "'../few' =", "cells"),
        ('"validation"', '"train-winnable"', "of the deals of train-winnable"),
        ('"heuristic"', '"heurstic"', "did you mean"),
        ("steps = 256", "steps = 256, init = 'ppo'", "would not be counted"),
        ('"heuristic"', '"ppo"', "trained under scorpion,"),
        ('["tiny.toml"]', '["tiny.toml", "./tiny.toml"]', "name of its own"),
    ],
)
def test_a_bad_protocol_is_refused_before_any_training(scorpion, before, after, cause):
    write("tiny.toml", TINY)
    write("variant.toml", TINY + "rules = 'scorpion-ii'")
    write("scored.txt", "5\n2000007\n")
    write("mine.toml", PROTOCOL.replace(before, after))
    assert scorpion("protocol", "mine.toml", "--out", "out").refuses(cause)
    assert not Path("out").exists()


@pytest.mark.slow
@pytest.mark.parametrize("name", [path.stem for path in (ROOT / "configs" / "protocols").glob("*.toml")])
def test_the_bundled_protocols_are_valid(scorpion, monkeypatch, name):
    monkeypatch.setitem(sys.modules, "sb3_contrib", None)  # so it stops just after planning its runs
    assert scorpion("protocol", name, "--out", "out").refuses('pip install ".[train]"')


@pytest.mark.parametrize("sample", ["run-v1", "run-v2", "run-v3"])
def test_a_stored_run_of_each_format_trains_on(scorpion, sample):
    shutil.copytree(SAMPLES / sample, "run")
    history = scorpion("train", "run/config.toml", "--out", "run", "--steps", 512, "--json").json[
        "validation"
    ]
    assert [row["steps"] for row in history] == [256, 512]


TRANSFER = """axis = "trained on"
suite = "validation-winnable"
first = 30
seeds = 2
scored_on = ["scorpion-tiny", "scorpion"]
learners = ["tiny.toml"]
baselines = ["heuristic"]
shared = { steps = 256 }
cells = { tiny = { rules = "scorpion-tiny" }, full = {} }
"""


@pytest.mark.slow
def test_every_run_is_scored_on_each_of_the_rules_and_graded_on_the_small_deck(scorpion):
    write("tiny.toml", TINY)
    write("mine.toml", TRANSFER)
    curves = protocol("mine.toml", "with,comma")
    found = {(one["agent"], one["cell"], one["rules"]): one for one in curves.records}
    assert len(found) == 8
    shutil.copytree("with,comma/runs/tiny/full/seed-1", "copy")
    deals = {"suite": "validation-winnable", "first": 30, "rules": Rules.named("scorpion-tiny")}
    crossed = evaluate("copy,latest=true,any_rules=true", **deals)
    assert found["tiny", "full", "scorpion-tiny"]["shares"][1] == crossed.win_rate
    mean = f"{found['tiny', 'full', 'scorpion-tiny']['mean']:.1%}"
    assert len(curves.table.cells) == 6
    assert curves.table.cells[2][:5] == ["tiny, trained on full", "scorpion-tiny", "2", "30", mean]

    reported = report(Path("with,comma"), gap=True, first=10)
    assert reported.tables[0] == curves.table
    gaps = {row["agent"].partition(" ")[0]: row for row in reported.to_json()["gaps"]}
    assert {(row["rules"], row["deals"]) for row in gaps.values()} == {("scorpion-tiny", 10)}
    assert gaps["tiny/full/seed-1"]["gap"] == pytest.approx(optimality_gap(crossed).by_deal[:10].mean())
    assert any(note.startswith("There is no gap on scorpion,") for note in reported.notes)
    assert "rules" in next(table for table in reported.tables if table.name == "methods").headings
    (axes,) = reported.figure("cells").axes
    assert [tick.get_text() for tick in axes.get_xticklabels()] == ["scorpion-tiny", "scorpion"]

    finished = files_in("with,comma")
    assert protocol("mine.toml", "with,comma") == curves
    assert files_in("with,comma") == finished
    write("mine.toml", TRANSFER.replace('"scorpion"]', '"scorpion-small"]'))
    with pytest.raises(InputError, match="scored_on was"):
        protocol("mine.toml", "with,comma")
