"""A user's function as a protocol's learner."""

import copy
import json
import pickle
import re
import shutil
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from scorpion_agents import evaluate, load_results, protocol, report, train
from scorpion_agents.benchmark.store.protocol_manifest import read_protocol
from scorpion_env import InputError, MoveFeatures, Rules, deal_verdicts, move_features
from tests.support import ROOT, SAMPLES, TINY, last_legal, write
from tests.test_examples import example

pytestmark = pytest.mark.usefixtures("scorpion")  # for its empty folder

HEAD = 'axis = "a"\nsuite = "validation"\nfirst = 60\nseeds = 1\nlearners = ["tiny.toml"]\n'
STAGED = "stages = [{ rules = 'scorpion,hidden_columns=0', steps = 400 }], steps = 800, deals = '0-99'"
SHORT_STAGE = STAGED.replace("400 }", "410 }, { rules = 'wasp', steps = 50 }")
MODULE = """
def learn(task):
    print("learning")
    envs = task.make_vec("Scorpion-v0", 4)
    info = envs.reset()[1]
    while task.frames < task.steps:
        info = envs.step(info["action_mask"].argmax(1))[4]
    return "random"
"""


def run(learn, cell="steps = 200", out="out", more="", **options):
    write("mine.toml", f"{HEAD}{more}\n[cells]\na = {{ {cell} }}\nb = {{ steps = 100, deals = 'all' }}")
    learners = learn if isinstance(learn, dict) else {"mine": learn}
    return protocol("mine.toml", out, learners=learners, **{"cells": ["a"]} | options).records


def within(check, cell="steps = 200"):
    """Call `check(task)` as a learner, and then spend the rest of the budget."""
    return run(lambda task: check(task) or spend(task), cell)


def spend(task, frames=None, envs=8):
    """Play until that many frames, or the whole budget, are spent, and return a policy."""
    last = task.steps if frames is None else frames
    list(play(task.make_vec("Scorpion-v0", envs, autoreset_mode="SameStep"), lambda: task.frames >= last))
    return "random"


def play(envs, until):
    """The first legal move, over and over. Yields each step."""
    envs.reset()
    while not until():
        yield envs.step(envs.action_masks().argmax(1))


def learn(task):
    (task.folder / "log.txt").write_text(str(task.seed))
    list(play(task.make_vec("ScorpionMoves-v0", 8, max_episode_steps=20), lambda: task.frames >= task.steps))
    return ["heuristic", "random"][task.seed % 2]


def never(task):
    raise AssertionError("it was trained again")


def test_each_seeds_policy_is_scored_and_only_a_cells_seeds_are_pooled():
    records = run(learn, cells=None, seeds=2)
    expected = [
        evaluate(agent, suite="validation", first=60).summary()["share_of_winnable"]
        for agent in ("heuristic", "random")
    ]
    assert [(one["cell"], one["shares"]) for one in records] == [("a", expected), ("b", expected)]
    assert 200 <= records[0]["frames"] < 208
    assert Path("out/runs/mine/a/seed-1/files/log.txt").read_text() == "1"
    (pair,) = report("out").to_json()["methods"]
    assert (pair["first"], pair["second"], pair["first_runs"]) == ("mine/a", "mine/b", 2)


def test_stored_results_are_kept_only_when_told_to():
    first = run(learn)
    for options in ({}, {"cells": ["b"]}, {"seeds": 2}):
        with pytest.raises(InputError, match="resume=True"):
            run(never, **options)
    assert run(never, resume=True) == first
    seeds = []
    run(lambda task: seeds.append(task.seed) or spend(task), resume=True, seeds=2)
    assert seeds == [1]
    with pytest.raises(InputError, match="the cell a"):
        run(never, "steps = 300", resume=True)


def test_another_runs_results_or_manifest_are_refused():
    run(learn, seeds=2)
    shutil.copytree("out", "copy")
    shutil.copytree(
        "out/results/mine/a/unseen/seed-0", "out/results/mine/a/unseen/seed-1", dirs_exist_ok=True
    )
    shutil.copy("copy/runs/mine/a/seed-0/run.json", "copy/runs/mine/a/seed-1")
    for out in ("out", "copy"):
        with pytest.raises(InputError, match="seed was 0"):
            run(never, out=out, seeds=2, resume=True)


def test_a_pool_that_has_changed_is_refused():
    write("pool.txt", "5\n6\n")
    run(learn, "steps = 50, deals = 'pool.txt'")
    write("pool.txt", "5\n7\n")
    with pytest.raises(InputError, match="trained on other deals"):
        run(never, "steps = 50, deals = 'pool.txt'", resume=True)


@pytest.mark.parametrize("sample", ["protocol-function-v1", "protocol-function-v2"])
def test_a_stored_protocol_of_a_function_resumes_and_gains_a_cell(sample):
    shutil.copytree(SAMPLES / sample, "out")
    stored = json.loads(Path("out/protocol.json").read_text())["records"]
    assert run(never, resume=True) == stored
    assert run(spend, resume=True, cells=None)[:1] == stored


@pytest.mark.parametrize("edited", ["edited.py", "edited_helper.py", None])
def test_a_module_function_that_has_changed_is_refused_in_every_cell_and_seed(edited):
    write("edited_helper.py", "")
    write("edited.py", f"import edited_helper\n{MODULE}\nother = learn")
    first = run({"mine": "edited:learn"})
    assert run({"mine": "edited.py:learn"}, resume=True) == first
    if edited:
        write(edited, Path(edited).read_text() + "\nRATE = 0.5")
        del sys.modules["edited"], sys.modules["edited_helper"]
    for options in ({}, {"cells": ["b"]}, {"seeds": 2}):
        with pytest.raises(InputError, match="was trained by edited:learn"):
            run({"mine": "edited:learn" if edited else "edited:other"}, resume=True, **options)


def test_a_function_that_failed_can_be_repaired_in_the_same_folder():
    write("repaired.py", "def learn(task):\n    raise ValueError('a bug')")
    with pytest.raises(ValueError, match="a bug"):
        run({"mine": "repaired:learn"})
    write("repaired.py", MODULE)
    del sys.modules["repaired"]
    assert len(run({"mine": "repaired:learn"})) == 1


def test_a_run_that_lost_deals_to_failed_calls_is_labelled_and_repeated_on_resuming():
    def flaky(task):
        def policy(observation, mask):
            if failures and (task.seed, mask.sum()) == (1, 5):
                raise failures.pop()
            return last_legal(observation, mask)

        trained.append(task.seed)
        spend(task)
        return policy

    trained, failures = [], [RuntimeError("out of memory")]
    with pytest.warns(UserWarning) as caught:
        (record,) = run(flaky, seeds=2)
    assert record["faults"] == {"error": 1}
    assert any("mine/a lost 1 of its games" in str(warning.message) for warning in caught)
    (resumed,) = run(flaky, seeds=2, resume=True)
    assert trained == [0, 1, 1]
    assert "faults" not in resumed
    assert [resumed] == run(flaky, seeds=2, out="clean") == read_protocol(Path("out"))[1]


@pytest.mark.parametrize(
    ("frames", "envs", "cell", "cause"),
    [
        (0, 8, "steps = 200", "played no frames"),
        (1000, 4096, "steps = 1000", "overspent"),
        (400, 8, STAGED, "no frame in stage 2 of 2"),
        (800, 800, STAGED, "no frame in stage 2 of 2"),
        (800, 100, SHORT_STAGE, r"no frame in stage 2 of 3 \(wasp"),
    ],
)
def test_a_run_that_does_not_match_its_cell_gets_no_record(frames, envs, cell, cause):
    with pytest.raises(InputError, match=cause):
        run(lambda task: spend(task, frames, envs), cell)
    assert read_protocol(Path("out"))[1] == []
    assert not Path("out/results").exists()


@pytest.mark.parametrize(("frames", "cause"), [(0, "played no frames"), (4096, "overspent")])
def test_such_a_run_is_also_refused_if_an_earlier_release_stored_it(frames, cause):
    shutil.copytree(SAMPLES / "protocol-function-v1", "out")
    path = Path("out/runs/mine/a/seed-0.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"frames": frames}))
    with pytest.raises(InputError, match=cause):
        run(never, resume=True)


def test_a_seed_that_leaves_much_of_its_budget_unused_is_labelled():
    with pytest.warns(UserWarning, match="played only 16 frames"):
        (record,) = run(lambda task: spend(task, [200, 16][task.seed]), seeds=2)
    assert (record["frames"], record["fewest_frames"]) == (200, 16)
    table = report("out").tables[0]
    assert (table.headings[-1], table.cells[0][-1]) == ("frames played", "16 to 200")


def test_a_function_cannot_choose_its_reward_when_the_cells_compare_rewards():
    def sparse(task):
        task.make_vec("Scorpion-v0", reward="sparse")
        return spend(task)

    assert run(sparse)
    write("rewards.toml", HEAD + "shared.steps = 80\ncells = { shaped = {}, sparse = { reward = 'sparse' } }")
    with pytest.raises(InputError, match="leave out the option reward"):
        protocol("rewards.toml", "rewards", learners={"mine": sparse}, cells=["shaped"])


def test_the_envs_have_the_whole_vector_api_in_every_stage():
    def check(task):
        envs, sb3_envs = task.make_vec("Scorpion-v0", 2), task.make_sb3_vec("Scorpion-v0", 2)
        public = {name for name in dir(gym.make_vec("Scorpion-v0", 2)) if name[0] != "_"}
        envs.reset()
        assert [name for name in public if not hasattr(envs, name)] == []
        assert np.array_equal(envs.call("action_masks"), envs.action_masks())
        assert [rules.hidden_columns for rules in envs.get_attr("rules")] == [0, 0]
        envs.set_attr("tag", ["x", "y"])
        sb3_envs.set_attr("tag", "z")
        spend(task, 400)
        envs.reset(), sb3_envs.reset()
        assert envs.get_attr("rules") == (task.rules, task.rules)
        assert (envs.get_attr("tag"), sb3_envs.get_attr("tag")) == (("x", "y"), ["z", "z"])

    within(check, STAGED)


def test_the_vector_api_offers_no_uncounted_step_and_no_choice_of_deal():
    def check(task):
        envs, sb3_envs = task.make_vec("Scorpion-v0", 2), task.make_sb3_vec("Scorpion-v0", 2)
        envs.reset(), sb3_envs.reset()
        for call in (envs.call, sb3_envs.env_method):
            for method in ("step", "reset"):
                with pytest.raises(AttributeError, match=method):
                    call(method)
        with pytest.raises(InputError, match="reset option deal"):
            envs.unwrapped.reset(options={"deal": 2_000_000})
        for counted in (envs.unwrapped, sb3_envs.unwrapped):
            counted.step(counted.action_masks().argmax(1))
        assert task.frames == 4

    within(check)


def test_a_run_that_was_stopped_starts_afresh_and_keeps_its_files():
    def fail(task):
        learn(task)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(fail)
    within(lambda task: np.testing.assert_equal(list(task.folder.iterdir()), []))
    assert Path("out/runs/mine/a/seed-0/stopped-1-files/log.txt").exists()


@pytest.mark.parametrize("is_caught", [False, True])
def test_a_learner_that_overspends_over_all_its_envs_gets_no_record(is_caught):
    def greedy(task):
        envs = task.make_vec("Scorpion-v0", 10, autoreset_mode="SameStep")
        list(play(envs, lambda: task.frames >= 150))
        try:
            list(zip(range(15), play(copy.deepcopy(envs), bool), strict=False))
        except InputError:
            if not is_caught:
                raise
        return "random"

    with pytest.raises(InputError, match="mine/a, seed 0: the learner overspent its budget of 200"):
        run(greedy)
    assert json.loads(Path("out/protocol.json").read_text())["records"] == []
    assert not Path("out/results").exists()


@pytest.mark.parametrize(("mode", "frames"), [("NextStep", 36), ("SameStep", 48)])
def test_a_step_that_only_resets_is_no_frame(mode, frames):
    def check(task):
        envs = task.make_vec("Scorpion-v0", 4, autoreset_mode=mode, max_episode_steps=3, illegal="penalty")
        envs.reset()
        for _ in range(12):
            envs.step(np.zeros(4, int))
        envs.step(np.ma.masked_all(4, int))
        assert task.frames == frames

    within(check)


def test_the_envs_hold_the_cells_deals_rules_and_reward():
    def check(task):
        assert (task.steps, task.seed, task.rules) == (200, 7, rules)
        envs = task.make_vec("ScorpionCards-v0", 8, max_episode_steps=5, rules=task.rules, reward="sparse")
        steps = list(play(envs, lambda: task.frames >= task.steps))
        assert {deal for step in steps for deal in step[4]["deal"]} == set(pool)
        assert (envs.unwrapped.rules, sum(step[1].sum() for step in steps)) == (rules, 0)

    rules = Rules(hidden_columns=2)
    pool = 2**32 + np.flatnonzero(deal_verdicts(range(2**32, 2**32 + 50), rules=rules))[:3]
    records = within(check, f"steps = 200, seed = 7, deals = 3, reward = 'sparse', rules = '{rules}'")
    assert [(one["on"], one["deals"]) for one in records] == [("unseen", 60), ("trained", 3)]
    assert load_results("out/results/mine/a/trained/seed-7")[0].deals.tolist() == pool.tolist()


def test_what_would_change_the_conditions_or_escape_the_count_is_refused():
    def check(task):
        for make in (task.make_vec, task.make_sb3_vec):
            for option in ("deals", "starts", "reward", "wrappers", "vectorization_mode"):
                with pytest.raises(InputError, match=f"leave out.* {option}"):
                    make("Scorpion-v0", 2, **{option: "other"})
            for env_id, options in [("Scorpion-v0", {"rules": "wasp"}), ("Wasp-v0", {})]:
                with pytest.raises(InputError, match="sets the rules"):
                    make(env_id, 2, **options)
            with pytest.raises(InputError, match="Scorpion envs"):
                make("CartPole-v1", 2)
        with pytest.raises(InputError, match="reset option deal"):
            task.make_vec("Scorpion-v0", 2).reset(options={"deal": 0})
        with pytest.raises(InputError, match="reset option deal"):
            task.make_sb3_vec("Scorpion-v0", 2).set_options([{}, {"deal": 0}])
        with pytest.raises(InputError, match="pickled"):
            pickle.dumps(task.make_vec("Scorpion-v0", 2))

    within(check, "steps = 200, reward = 'sparse'")


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
def test_a_stage_ends_every_game_and_the_next_has_its_own_rules(mode):
    def check(task):
        envs = MoveFeatures(task.make_vec("Scorpion-v0", 8, autoreset_mode=mode, max_episode_steps=7))
        envs.reset()
        while task.frames < task.steps:
            before = task.frames
            shown, _, terminated, truncated, info = envs.step(envs.action_masks().argmax(1))
            if before < 400 <= task.frames:
                assert (terminated | truncated).all()
                assert mode != "SameStep" or all(final is not None for final in info["final_obs"])
                continue
            games = envs.unwrapped.games
            assert games.rules.hidden_columns == (0 if task.frames < 400 else 4)
            assert np.array_equal(shown["features"], move_features(games.views())["features"])
            if mode == "Disabled" and (terminated | truncated).any():
                envs.reset(options={"reset_mask": terminated | truncated})

    assert within(check, STAGED)[0]["frames"] >= 800


def test_stable_baselines3_gets_counted_envs_and_may_finish_its_rollout():
    from sb3_contrib import MaskablePPO

    def learn(task):
        envs = task.make_sb3_vec("ScorpionMoves-v0", 8)
        assert envs.get_attr("rules")[0].hidden_columns == 0
        model = MaskablePPO("MlpPolicy", envs, n_steps=36, batch_size=144, n_epochs=1).learn(task.steps)
        assert envs.get_attr("rules")[0] == task.rules
        return model

    assert run(learn, STAGED)[0]["frames"] == 864
    with pytest.raises(InputError, match="overspent"):
        run(lambda task: MaskablePPO("MlpPolicy", task.make_sb3_vec("ScorpionMoves-v0")).learn(1), out="big")


def test_a_policy_that_sees_hidden_cards_is_labelled_wherever_it_is_shown():
    (record,) = run(lambda task: spend(task) and "oracle")
    (curves,) = (table for table in report("out").tables if table.cells[0][1] == "a")
    assert (record["sees_hidden_cards"], curves.cells[0][0]) == (True, "mine (sees hidden cards)")


def test_a_function_runs_beside_a_config_and_neither_takes_the_others_name():
    write("tiny.toml", TINY)
    shared = "shared = { epochs = 1 }"
    records = run({"mine": learn, "theirs": "tiny.toml"}, more=shared)
    assert [one["agent"] for one in records] == ["mine", "theirs"]
    for learners in ({"mine": "tiny.toml"}, {"theirs": learn}):
        with pytest.raises(InputError, match="both a config and a function"):
            run(learners, more=shared, resume=True)


@pytest.mark.parametrize(
    ("learners", "options", "cause"),
    [
        ({"../up": learn}, {}, "a learner's name"),
        ({"mine": "a_number:seven"}, {}, "not callable"),
        ({"mine": "no_such_module:learn"}, {}, "cannot load"),
        (learn, {"cell": "learning_rate = 0.1"}, "learning_rate cannot be set for a function"),
        (learn, {"more": "shared = { stps = 1 }"}, "did you mean 'steps'"),
        (learn, {"cells": ["c"]}, "cell 'c'"),
        (learn, {"cells": "a"}, "cells is a list"),
    ],
)
def test_a_mistake_is_refused_before_any_training(learners, options, cause):
    write("a_number.py", "seven = 7")
    with pytest.raises(InputError, match=cause):
        run(learners, **options)
    assert not Path("out").exists()


def test_a_learner_that_returns_nothing_is_named():
    with pytest.raises(InputError, match="mine/a returned None"):
        run(lambda task: None)


def test_the_command_takes_a_function_and_cells(scorpion):
    write("my_learner.py", MODULE)
    write("mine.toml", HEAD + "cells = { a = { steps = 40 }, b = { steps = 80 } }")
    command = ["protocol", "mine.toml", "--out", "out", "--learner", "my_learner:learn", "--json"]
    (record,) = scorpion(*command, "--cell", "b").json
    assert (record["agent"], record["cell"]) == ("my_learner.learn", "b")
    assert scorpion(*command).refuses("--resume")
    assert scorpion(*command, "--resume").json[1] == record


@pytest.mark.slow
def test_workers_give_the_same_records():
    write("for_workers.py", MODULE)
    learners = {"named": "for_workers:learn", "given": lambda task: learn(task)}
    assert run(learners, out="there", seeds=2, workers=2) == run(learners, seeds=2)


@pytest.mark.slow
def test_the_pqn_example_learns():
    write(
        "mine.toml",
        HEAD.replace('"validation"', '"validation-winnable"').replace("60", "500") + "cells.a.steps = 60_000",
    )
    (record,) = protocol("mine.toml", "out", learners={"pqn": example("pqn")["learn"]}).records
    assert record["mean"] > 0.45  # dealing last, and otherwise playing at random, wins 0.32


def test_a_run_of_the_pqn_example_has_a_curve_and_can_be_played(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    history = train("pqn:learn", "run", steps=20_000, width=8, validation_deals=100)
    assert len(history) == 5
    assert evaluate("run", suite="validation", first=100).wins == history[-1]["wins"]


def test_the_guides_outline_runs():
    page, names = (ROOT / "docs/guides/protocols.md").read_text(), {}
    exec(re.search(r"# file: mine.py\n(.*?)```", page, re.DOTALL)[1], names)
    assert run(names["learn"], "steps = 200, deals = 'all'")[0]["frames"] == 256
    assert not load_results("out/results/mine/a/unseen/seed-0")[0].summary()["faults"]
