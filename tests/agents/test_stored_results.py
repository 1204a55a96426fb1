import csv
import errno
import io
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import minari
import numpy as np
import pytest

from scorpion_agents import evaluate, export_dataset, load_agent, load_results
from scorpion_env import Game, Games, InputError, Replay, action_mask, solve
from tests.support import SAMPLES, last_legal

SLOW_POLICY = """
import os, time, pathlib
from scorpion_agents import load_agent

class Slow:
    '''Random play, slow while the file `dawdle` exists. One process dies for each file `die`.'''

    def __init__(self):
        self.inner = load_agent("random")

    def reset(self, *, seed, rules):
        here = pathlib.Path(__file__).parent
        time.sleep(0.01 * (here / "dawdle").exists())
        try:
            (here / "die").unlink()
        except FileNotFoundError:
            return self.inner.reset(seed=seed, rules=rules)
        os.kill(os.getpid(), 9)

    def __call__(self, observation, mask):
        return self.inner(observation, mask)
"""
BENCH = ["bench", "slow:Slow", "--deals", "0-1499", "--out", "out", "--resume", "--json"]


def games(results):
    return results.to_frame().drop(columns="cpu_seconds").to_dict("records")


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_parts():
    return any(Path("out").glob("*.parts/*.csv"))


@pytest.fixture
def launch(scorpion):
    """Starts a module in a process of its own, and kills it when the test ends."""
    Path("slow.py").write_text(SLOW_POLICY)
    started = []

    def start(module, *arguments, **environment):
        command = [sys.executable, "-m", module, *arguments]
        started.append(subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | environment))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture(scope="module")
def unbroken():
    return games(evaluate("random", deals=range(1500)))


@pytest.mark.slow
def test_a_killed_run_resumes_with_the_same_results(scorpion, launch, unbroken):
    Path("dawdle").touch()
    process = launch("scorpion_agents", *BENCH)
    wait_for(has_parts)
    assert scorpion(*BENCH).refuses("in use")
    process.kill()
    process.wait()
    Path("dawdle").unlink()
    assert scorpion("report", "out").refuses("unfinished")
    kept = Path("out/1-slow-Slow.parts/0.csv").read_text()
    assert scorpion(*BENCH, "--workers", 2).json[0]["deals"] == 1500
    assert games(load_results("out")[0]) == unbroken
    assert Path("out/1-slow-Slow.csv").read_text().startswith(kept)  # CPU times too, so none was played again


@pytest.mark.slow
def test_a_dead_worker_stops_the_run_cleanly(scorpion, launch, unbroken):
    Path("die").touch()
    outcome = scorpion(*BENCH, "--workers", 2)
    assert (outcome.code, "worker was lost" in outcome.err) == (1, True)
    scorpion(*BENCH)
    assert games(load_results("out")[0]) == unbroken


@pytest.mark.parametrize("command", ["census", "bench random"])
def test_a_full_disk_loses_nothing(scorpion, monkeypatch, command):
    arguments = [*command.split(), "--deals", "0-299", "--json"]
    for failing_write in (1, 2, 3):  # the manifest, the rows, the joined file
        shutil.rmtree("out", ignore_errors=True)
        writes = iter(range(1, 100))

        def fsync(_, writes=writes, failing_write=failing_write):
            if next(writes) >= failing_write:
                raise OSError(errno.ENOSPC, "No space left on device")

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", fsync)
            outcome = scorpion(*arguments, "--out", "out")
        assert (outcome.code, "No space left" in outcome.err) == (1, True)
        resumed, fresh = (np.ravel(scorpion(*arguments, *more).json)[0] for more in (["--out", "out"], []))
        assert (resumed["ci95"], resumed["winnable"]) == (fresh["ci95"], fresh["winnable"])


@pytest.fixture
def scheduler(launch):
    import distributed

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    with distributed.LocalCluster(n_workers=0, **options) as cluster:

        def add_worker(**environment):
            count = len(cluster.scheduler.workers)
            flags = ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--host", "127.0.0.1"]
            worker = launch("dask", "worker", cluster.scheduler_address, *flags, **environment)
            wait_for(lambda: len(cluster.scheduler.workers) > count)
            return worker

        yield cluster.scheduler_address, add_worker


@pytest.mark.slow
def test_dask_gives_the_same_results_though_a_worker_is_killed(scorpion, launch, scheduler, unbroken):
    address, add_worker = scheduler
    doomed, _ = add_worker(), add_worker()
    Path("dawdle").touch()
    process = launch("scorpion_agents", *BENCH, "--scheduler", address)
    wait_for(has_parts)
    doomed.kill()
    Path("dawdle").unlink()
    assert process.wait(180) == 0
    assert games(load_results("out")[0]) == unbroken
    census = ["census", "--deals", "0-999", "--json"]
    assert scorpion(*census, "--scheduler", address).json == scorpion(*census).json
    bound = ["bound", "--deals", "0-99", "--layouts", 20, "--json"]
    assert scorpion(*bound, "--scheduler", address).json["upper95"] == scorpion(*bound).json["upper95"]
    train = ["train", SAMPLES / "run-v2-apprentice" / "config.toml", "--steps", 500, "--out"]
    assert scorpion(*train, "far", "--scheduler", address).code == scorpion(*train, "near").code == 0
    assert Path("far/best.safetensors").read_bytes() == Path("near/best.safetensors").read_bytes()


@pytest.mark.slow
def test_a_lost_scheduler_is_no_fault_of_the_user(scorpion, launch):
    scheduler = launch(
        "dask",
        "scheduler",
        "--host",
        "127.0.0.1",
        "--port",
        "0",
        "--no-dashboard",
        "--scheduler-file",
        "s.json",
    )
    wait_for(lambda: Path("s.json").exists() and Path("s.json").read_text().endswith("}"))
    address = json.loads(Path("s.json").read_text())["address"]
    launch(
        "dask",
        "worker",
        address,
        "--nthreads",
        "1",
        "--no-dashboard",
        "--host",
        "127.0.0.1",
        "--death-timeout",
        "5",
    )
    Path("dawdle").touch()
    process = launch("scorpion_agents", *BENCH, "--scheduler", address)
    wait_for(has_parts)
    scheduler.kill()
    assert process.wait(180) == 1


@pytest.mark.slow
def test_a_dask_worker_on_another_version_is_refused(scorpion, scheduler):
    address, add_worker = scheduler
    Path("old/scorpion_env").mkdir(parents=True)
    Path("old/scorpion_env/__init__.py").touch()
    Path("old/scorpion_env/version.py").write_text("__version__ = '0.0.1'")
    add_worker(PYTHONPATH=str(Path("old").resolve()))
    assert scorpion("census", "--deals", "0-9", "--scheduler", address).refuses("is 0.0.1 on the worker")


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ("random --deals 0-9 --seed 1", "seed was 0"),
        ("random --deals 0-19", "deals was"),
        ("random --deals 0-9 --rules wasp", "rules was"),
        ("heuristic --deals 0-9", "agent was"),
    ],
)
def test_a_folder_from_other_settings_is_refused(scorpion, other, cause):
    scorpion("bench", "random", "--deals", "0-9", "--out", "out")
    assert scorpion("bench", *other.split(), "--out", "out").refuses(cause)


def test_an_edited_policy_or_a_folder_of_other_files_is_refused(scorpion, launch):
    command = ["bench", "slow:Slow", "--deals", "0-9", "--out"]
    assert scorpion(*command, ".").refuses("holds other files")
    scorpion(*command, "out")
    Path("slow.py").write_text(SLOW_POLICY + "# edited")
    assert scorpion(*command, "out").refuses("edited after it was imported")
    del sys.modules["slow"]
    assert scorpion(*command, "out").refuses("version was")


def test_a_report_in_every_format(scorpion):
    rows = scorpion(
        "bench", "random", "heuristic", "oracle", "--deals", "0-299", "--out", "out", "--json"
    ).json
    hostile = "=1+1 <script>$x^$ | *"
    evaluate(last_legal, deals=range(300), name=hostile).save("mine")
    report = scorpion("report", "out", "mine", "--json").json
    assert report["leaderboard"][0] == rows[2]
    assert len(report["pairs"]) == 6
    for row, losses in zip(report["leaderboard"], report["losses"], strict=True):
        by_kind = losses["dealing"] + losses["filling_a_gap"] + losses["building"]
        assert losses["lost"] == by_kind == row["winnable"] - row["wins"]
    assert hostile in scorpion("report", "out", "mine").out
    assert "&lt;script&gt;\\$x^\\$ \\| \\*" in scorpion("report", "mine", "--format", "markdown").out
    assert (
        next(csv.DictReader(io.StringIO(scorpion("report", "mine", "--format", "csv").out)))["agent"]
        == "'" + hostile
    )
    scorpion("report", "out", "mine", "--out", "report.html")
    page = Path("report.html").read_text()
    assert (page.count("<figure>"), page.count("src="), page.count("<script")) == (2, 0, 0)


def test_a_report_averages_over_seeds(scorpion):
    runs = {}
    for seed in range(3):
        player = load_agent("random")
        player.reset(seed=seed, rules=None)
        runs[seed] = evaluate(
            lambda *shown, player=player: player(*shown), deals=range(300), name="mine", train_seed=seed
        )
        runs[seed].save(f"seed-{seed}")
    (group,) = scorpion("report", "seed-0", "seed-1", "seed-2", "--json").json["seeds"]
    assert (group["runs"], group["mean_win_rate"]) == (
        3,
        pytest.approx(np.mean([run.win_rate for run in runs.values()])),
    )


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("1-random.csv", ",winnable,stuck", ",winnable,won", "do not win"),
        ("1-random.csv", ",unwinnable,stuck", ",unwinnable,won", "do not win"),
        ("1-random.csv", ",winnable,stuck", ",unwinnable,stuck", "the solver finds it winnable"),
        ("1-random.csv", ",winnable,stuck", ",unknown,stuck", "the solver finds it winnable"),
        ("1-random.csv", ",unwinnable,stuck", ",unwinnable,skipped", "winnable_only"),
        ("1-random.csv", "stuck", "step_limit", "leave no legal move"),
        ("1-random.csv", " deal ", " deal deal ", "illegal"),
        ("1-random.csv", ",,0,0", ",oops,0,0", "a note"),
        ("1-random.csv", "\n7,", "\n77,", "sorted or edited"),
        ("1-random.csv", "stuck", "stick", "line 2"),
        ("2-oracle.csv", "resigned", "stuck", "leave a legal move"),
        ("results.json", '"sees_hidden_cards": true', '"sees_hidden_cards": false', "sees hidden cards"),
        ("results.json", '"fresh_deals": false', '"fresh_deals": true', "fresh"),
        ("results.json", '"step_limit": 200', '"step_limit": 900', "step_limit"),
        ("results.json", '"winnable_only": false', '"winnable_only": 0', "true or false"),
    ],
)
def test_every_reader_refuses_edited_results(scorpion, name, old, new, cause):
    bench = ["bench", "random", "oracle", "--deals", "0-49", "--out", "out"]
    scorpion(*bench)
    path = Path("out", name)
    path.write_text(path.read_text().replace(old, new, 1))
    for command in (bench, ["report", "out"], ["extract", "out", 1], ["export", "out", "--out", "sets"]):
        assert scorpion(*command).refuses(cause), command
    with pytest.raises(InputError, match=cause):
        load_results("out")


@pytest.mark.parametrize(
    ("old", "new"), [("\n0,unwinnable", "\n0,winnable"), ("\n5,winnable", "\n5,unknown")]
)
def test_an_edited_census_is_refused(scorpion, old, new):
    command = ["census", "--deals", "0-19", "--out", "out", "--json"]
    assert scorpion(*command).json == scorpion(*command).json
    path = Path("out/verdicts.csv")
    path.write_text(path.read_text().replace(old, new, 1))
    assert scorpion(*command).refuses("the solver finds it")


def test_folders_of_version_1_resume(scorpion):
    folder = shutil.copytree(SAMPLES / "results-v1", Path("copy"))
    stored = json.loads((folder / "results.json").read_text())
    whole = [games(results) for results in load_results(folder)]
    (folder / "2-heuristic.parts").mkdir()
    rows = (folder / "2-heuristic.csv").read_text().splitlines(keepends=True)
    (folder / "2-heuristic.parts/0.csv").write_text("".join(rows[:11]))
    (folder / "2-heuristic.csv").unlink()
    deals = "{first}-{last}".format(**stored["deals"])
    assert scorpion("bench", "random", "heuristic", "--deals", deals, "--out", folder).code == 0
    assert [games(results) for results in load_results(folder)] == whole
    shutil.copytree(SAMPLES / "census-v1", "census")
    assert scorpion("census", "--deals", "0-19", "--out", "census", "--json").json["winnable"] == 4


@pytest.mark.slow
def test_dask_plays_the_code_as_it_is_now(scorpion, scheduler):
    address, add_worker = scheduler
    add_worker()
    mine = "import helper\ndef policy(_, mask):\n    return mask.nonzero()[0][helper.PLACE{}]\n"
    versions = set()
    for run, (place, more) in enumerate([("-1", ""), ("+ 0", ""), ("+ 0", " - 1")]):
        Path("helper.py").write_text(f"PLACE = {place}\n")
        Path("mine.py").write_text(mine.format(more))
        for name in ("mine", "helper"):
            sys.modules.pop(name, None)
        command = ["bench", "mine:policy", "--deals", "0-4", "--json", "--out"]
        versions.add(scorpion(*command, f"far-{run}", "--scheduler", address).json[0]["version"])
        scorpion(*command, f"near-{run}")
        assert games(load_results(f"far-{run}")[0]) == games(load_results(f"near-{run}")[0])
    assert len(versions) == 3


def test_results_saved_by_a_spreadsheet_read_the_same(scorpion):
    folder = shutil.copytree(SAMPLES / "results-v1", Path("copy"))
    for path in folder.glob("*.csv"):
        path.write_text(
            "Results\n" + path.read_text().replace(",", ";") + ";;;;;\n", "utf-16", newline="\r\n"
        )
    manifest = folder / "results.json"
    manifest.write_text(manifest.read_text(), "utf-8-sig", newline="\r\n")
    assert (
        scorpion("report", folder, "--json").json == scorpion("report", SAMPLES / "results-v1", "--json").json
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.slow
def test_a_data_set_loads_back_and_replays_in_its_own_env(scorpion, monkeypatch):
    rules = ["--rules", "scorpion-ii"]
    scorpion("bench", "random", "--deals", "0-2", "--out", "out", *rules)
    scorpion("extract", "out", 1, "--out", "one.json")
    assert Replay.load("one.json") == load_results("out")[0].replay(1)
    command = ["export", "oracle", "out", "one.json", "--deals", "0-11", *rules, "--out", "sets", "--json"]
    made = scorpion(*command).json
    assert scorpion(*command).refuses("already exists")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(Path("sets").resolve()))
    dataset = minari.load_dataset(made["dataset"])
    env, wins = dataset.recover_environment(), 0
    for episode in dataset:
        assert (
            episode.infos["action_mask"] == action_mask(episode.observations, rules=env.unwrapped.rules)
        ).all()
        env.reset(options={"deal": episode.infos["deal"][0]})
        for step, action in enumerate(episode.actions):
            observation, reward, terminated, *_ = env.step(action)
            assert (observation["tableau"] == episode.observations["tableau"][step + 1]).all()
            assert (reward, terminated) == (episode.rewards[step], episode.terminations[step])
        wins += episode.infos["is_success"][-1]
    assert dataset.total_episodes == made["episodes"] > 4
    assert wins >= made["episodes"] - 4


@pytest.mark.filterwarnings("ignore")
@pytest.mark.slow
def test_labels_judge_every_move_of_every_step_on_any_workers(scorpion):
    for workers in (1, 2):
        command = ["export", "random", "--deals", "4-5", "--labels", "--workers", workers, "--out", workers]
        assert scorpion(*command).code == 0
    here, there = (list(minari.MinariDataset(f"{root}/scorpion/games-v0/data")) for root in (1, 2))
    np.testing.assert_equal([episode.infos for episode in here], [episode.infos for episode in there])
    for episode in here:
        game, verdicts, risks = (
            Game.deal(episode.infos["deal"][0]),
            episode.infos["move_verdicts"],
            episode.infos["move_risks"],
        )
        assert len(verdicts) == len(risks) == len(episode.actions) + 1
        for step, played in enumerate(episode.actions):
            winning = []
            for action in game.legal_actions():
                game.play(action)
                winning += [action] * (solve(game).status == "winnable")
                game.undo()
            assert np.flatnonzero(verdicts[step]).tolist() == sorted(winning)
            assert (~np.isnan(risks[step]) == (game.action_mask() & bool(winning))).all()
            game.play(played)
    many = Games.deal([5]).views().move_risks(np.random.default_rng(0), samples=500)[0]
    assert np.nanmax(many) > 0.5
    np.testing.assert_allclose(here[1].infos["move_risks"][0], many, atol=0.35)


def test_a_policy_whose_weights_changed_is_refused(scorpion):
    Path("mine.py").write_text(
        "def policy(_, mask):\n    return mask.nonzero()[0][int(open('weights').read())]"
    )
    command = ["bench", "mine:policy", "--deals", "0-19", "--out", "out", "--resume", "--json"]
    Path("weights").write_text("-1")
    assert scorpion(*command).json == scorpion(*command).json
    Path("weights").write_text("0")
    assert scorpion(*command).refuses("no longer plays")
    Path("weights").unlink()
    assert scorpion(*command).refuses("FileNotFoundError")


def test_any_error_message_can_be_stored_and_export_reports_it(scorpion):
    Path("mine.py").write_text(
        "def policy(seen, _):\n    if seen['reserve']:\n        return 364\n    raise OSError('\\0 \\udc80')"
    )
    scorpion("bench", "mine:policy", "--deals", "0-2", "--out", "out")
    assert load_results("out")[0].summary()["faults"]["error"]["note"].startswith("OSError: ? ? (")
    assert (
        "raised an error in 3 of 3"
        in scorpion("export", "mine:policy", "--deals", "0-2", "--out", "sets").err
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.slow
def test_verdicts_can_be_exported_without_risks(scorpion):
    command = ["export", "heuristic", "--deals", "5-5"]
    for option in ("labels", "verdicts"):
        assert scorpion(*command, f"--{option}", "--out", option).code == 0
    full, alone = (
        minari.MinariDataset(f"{root}/scorpion/games-v0/data")[0].infos for root in ("labels", "verdicts")
    )
    del full["move_risks"]
    np.testing.assert_equal(alone, full)
    assert alone["move_verdicts"].any()
    assert "only one" in scorpion(*command, "--labels", "--verdicts", "--out", "both").err
    with pytest.raises(InputError, match="verdicts"):
        export_dataset(["heuristic"], deals=[5], labels="risks", out="risks")
