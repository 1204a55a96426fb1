import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from scorpion_agents import builtin_agents, evaluate, load_results
from scorpion_agents.cli import app
from scorpion_env import Game, Replay, Rules, __version__, action_from_text, solve
from tests.support import DEAL_0, SAMPLES, WINNABLE_DEAL, with_hidden_cards_permuted

POLICY = """
import numpy as np

class Mine:
    def __init__(self, place=-1):
        self.place = place
        print("chatter")

    def __call__(self, observation, mask):
        return np.flatnonzero(mask)[self.place]
"""
BUGGY = """
def policy(observation, mask):
    return observation["tablo"]

def learn(task):
    envs = task.make_vec("Scorpion-v0")
    envs.step(envs.reset()[1]["action_mask"].argmax(1))
    return policy
"""


def test_the_version_is_printed_without_loading_numba():
    code = "import sys; from scorpion_agents.cli import app; app(['--version'], standalone_mode=False)"
    shown = subprocess.check_output(
        [sys.executable, "-c", f"{code}; print('numba' in sys.modules)"], text=True
    )
    assert shown.split() == ["scorpion-env", __version__, "False"]


def test_a_users_objects_are_collected_and_finalised_by_the_end_of_a_command(tmp_path):
    (tmp_path / "logged.py").write_text(
        "import gc\n"
        "class Log:\n"
        "    def __del__(self): print('closed', gc.isenabled())\n"
        "Log.shared = Log()\n"
        "def policy(observation, mask): return mask.argmax()\n"
    )
    command = [sys.executable, "-m", "scorpion_agents", "bench", "logged:policy", "--deals", "1"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True).endswith("closed True\n")


@pytest.mark.parametrize("columns", [80, 50])
def test_help_shows_each_commands_whole_summary(scorpion, monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    shown = scorpion("--help").out
    assert max(map(len, shown.splitlines())) <= columns
    for name, command in get_command(app).commands.items():
        summary = command.help.partition("\n\n")[0]
        assert " ".join([name, *summary.split()]) in " ".join(shown.split())


def test_the_help_of_bench_names_every_built_in_agent(scorpion):
    words = re.findall(r"[\w-]+", re.sub(r"-\s+", "-", scorpion("bench", "--help").out))
    assert set(builtin_agents()) <= set(words)


@pytest.mark.parametrize(
    "command",
    [
        "bench buggy:policy --deals 0-99 --out out",
        "duel buggy:policy random",
        "endgames buggy:policy --first 100",
        "protocol mine.toml --learner buggy:learn --out out",
        pytest.param("bench buggy:policy --deals 0-99 --workers 2", marks=pytest.mark.slow),
    ],
)
def test_a_bug_in_a_policy_shows_its_traceback_and_is_no_outage(scorpion, command):
    Path("buggy.py").write_text(BUGGY)
    Path("mine.toml").write_text("axis = 'x'\nsuite = 'validation-winnable'\nfirst = 100\ncells.a.steps = 1")
    outcome = scorpion(*command.split())
    assert (outcome.code, outcome.out) == (2, "")
    assert 'buggy.py", line 3, in policy' in outcome.err
    assert "KeyError: 'tablo'" in outcome.err
    assert "goes on where" not in outcome.err


def test_a_policys_env_id_sets_the_rules_unless_they_are_given(scorpion):
    Path("variant.py").write_text(POLICY + "    env_id = 'ScorpionII-v0'")
    bench = ["bench", "variant:Mine", "--deals", "0-9", "--json"]
    assert scorpion(*bench).json[0]["rules"] == "scorpion-ii"
    assert scorpion(*bench, "--rules", "scorpion").refuses("ScorpionII-v0")
    scorpion("duel", "variant:Mine", "random", "--first", 5, "--out", "out")
    assert str(load_results("out")[0].rules) == "scorpion-ii"


def test_bench_lists_the_agents_as_typed(scorpion):
    Path("mine.py").write_text(POLICY)
    agents = ["oracle", "mine:Mine,place=-1", "heuristic"]
    rows = scorpion("bench", *agents, "--deals", "0-99", "--json").json
    assert [row["agent"] for row in rows] == agents
    assert (rows[2]["version"], rows[2]["deals"]) == ("heuristic-v1", 100)
    assert rows[2]["wins"] == evaluate("heuristic", deals=range(100)).wins
    assert "oracle (sees hidden cards)" in scorpion("bench", "oracle", "--deals", "0-9").out


@pytest.mark.slow
def test_bench_from_a_config(scorpion):
    Path("plans").mkdir()
    Path("plans/deals.txt").write_text("5\n6\n")
    Path("plans/mine.toml").write_text('agents = ["random"]\r\ndeals = "deals.txt"\r\n', encoding="utf-16")
    assert scorpion("bench", "--config", "plans/mine.toml", "--json").json[0]["deals"] == 2
    assert len(scorpion("bench", "--config", "leaderboard", "--deals", "9", "--json").json) == 13


@pytest.mark.parametrize(
    "content",
    [
        b"5\n6\n1000011\n",
        b"\xef\xbb\xbfdeal\r\n5\r\n6\r\n1000011\r\n\r\n",
        "5\n6\n1000011".encode("utf-16"),
        "My favourite deals \xe9\n5, 6, 1000011  # three\n".encode("cp1252"),
        b'name;Deal\na;5\nb;6.0\nc;"1,000,011"\n;\n',
        b"5\n6\n1,000,011\n",
        b'"","deal"\n"1",5\n"2",6\n"3",1000011\n',
        b"my best deals\n5 6 1000011\n",
        b"5, 6,\n1000011\n",
        b'deal,note\n5,"two\nlines"\n6,\n1000011,\n',
    ],
)
def test_deal_lists_as_people_save_them(scorpion, content):
    Path("deals.csv").write_bytes(content)
    scorpion("bench", "random", "--deals", "deals.csv", "--out", "out")
    assert json.loads(Path("out/results.json").read_text())["deals"] == [5, 6, 1000011]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("5\n1.00001E+06\n", "line 2"),
        ("1,234,567\n", "one number or several"),
        ("5\n-6\n", "line 2"),
        ("deals: 1 2 3\n4 5 6\n", "a title or deals"),
        ("5\n#N/A\n", "line 2"),
        ("deal,note\n#REF!,a\n6,b\n", "line 2"),
        ("deal\nn/a\n6\n", "line 2"),
        ("5\n5\n", "more than once"),
        ("seed,wins\n5,1\n", "head the column"),
        ('"","x"\n"1",1000003\n"2",1000004\n', "head the column"),
        ('"","x"\n"1",1000003\n', "head the column"),
        (",0\n0,1000003\n1,1000004\n", "head the column"),
        ("deal wins\n1000003 7\n1000004 9\n", "head the column"),
        ("1000003\t7\n1000004\t9\n", "head the column"),
        ('"deal","wins"\n"1",1000003,7\n', "3 cells"),
        ("name,deal\na,5\nb,6\nTotal,11\n", "row of totals"),
        ("seed,wins\n1000003,\n1000004,9\n", "head the column"),
        ("deal wins moves\n1000003 7\n1000004 9 31\n", "head the column"),
        ('"x"\n"1" 1000003\n', "head the column"),
        ("l,000,003\n1,000,004\n", "a title or deals"),
        ("Hard deals: 1000003, 1000004\n1000005\n", "a title or deals"),
        ("l000003\n1000004\n", "a title or deals"),
        ("# none\n", "no deal numbers"),
    ],
)
def test_doubtful_deal_lists_are_refused(scorpion, content, cause):
    Path("deals.csv").write_text(content)
    assert scorpion("census", "--deals", "deals.csv").refuses(cause)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("bench random", "--suite"),
        ("bench random --suite tset", "did you mean 'test'"),
        ("bench random --deals 9-1", "backwards"),
        ("bench random --deals 0-999999999999", "at most"),
        ("bench random --deals 1 --rules wasp,gaps=2", "unknown rules field"),
        ("bench random --deals 1 --workers 0", "workers"),
        ("bench random --deals 1 --resume", "nothing to resume"),
        ("duel random heuristic --resume-unchecked", "nothing to resume"),
        ("bench random --deals 1 --suite test", "either a suite"),
        ("census --deals 1 --workers 2 --scheduler unused", "not both"),
        ("train ppo --out run --seeds 2 --scheduler unused", "--seeds"),
        ("bench ppo --deals 1 --rules wasp", "any_rules"),
        ("solve missing.txt", "cannot read missing.txt"),
        ("solve 99999999999999999999", "deal number"),
        ("solve .", "cannot read"),
        ("analyse missing.json", "cannot read"),
        ("report .", "no results.json"),
        ("train pop --out run", "unknown config"),
    ],
)
def test_bad_input_exits_2_with_the_cause(scorpion, command, cause):
    assert scorpion(*command.split()).refuses(cause)


def test_an_empty_config_is_refused(scorpion):
    Path("empty.toml").touch()
    assert scorpion("train", "empty.toml", "--out", "run").refuses("sets nothing")


def test_a_name_that_is_also_a_folder_is_refused(scorpion):
    Path("ppo").mkdir()
    assert scorpion("bench", "ppo", "--deals", "1").refuses("./ppo")
    assert scorpion("bench", "./ppo", "--deals", "1").refuses("not a training run")


def test_solve(scorpion):
    found = scorpion("solve", WINNABLE_DEAL, "--json", "--out", "win.json").json
    assert found["status"] == "winnable"
    assert list(Replay.load("win.json").actions) == [action_from_text(move) for move in found["moves"]]
    assert scorpion("analyse", "win.json", "--json").json["outcome"] == "won"
    assert "3D lies on the face-down 4D" in scorpion("solve", 9).out
    assert scorpion("solve", WINNABLE_DEAL, "--max-positions", 3, "--json").json["status"] == "unknown"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_a_position_file_in_any_encoding(scorpion, encoding):
    Path("game.txt").write_bytes(DEAL_0.replace("H", "♥").replace("\n", "\r\n").encode(encoding))
    assert scorpion("solve", "game.txt", "--json").json == scorpion("solve", 0, "--json").json


def test_an_oversized_file_is_refused(scorpion):
    Path("game.txt").write_text(" " * 70_000)
    assert scorpion("solve", "game.txt").refuses("larger than the limit")


def test_census(scorpion):
    found = scorpion("census", "--deals", "0-499", "--json").json
    winnable = sum(solve(Game.deal(deal)).status == "winnable" for deal in range(500))
    assert (found["winnable"], found["unwinnable"], found["unknown"]) == (winnable, 500 - winnable, 0)
    short = scorpion("census", "--deals", "0-499", "--max-positions", 5, "--json").json
    assert short["unknown"] >= winnable
    assert short["ci95"][0] < winnable / 500 < short["ci95"][1]


def test_a_hint_depends_on_the_view_alone(scorpion):
    game = Game.deal(WINNABLE_DEAL)
    Path("view.txt").write_text(game.view().to_text())
    Path("other.txt").write_text(with_hidden_cards_permuted(game, 0).to_text())
    advice = scorpion("hint", WINNABLE_DEAL, "--json").json
    assert (
        advice == scorpion("hint", "view.txt", "--json").json == scorpion("hint", "other.txt", "--json").json
    )
    assert sorted(action_from_text(move["move"]) for move in advice["moves"]) == game.legal_actions()
    assert advice["moves"] == sorted(advice["moves"], key=lambda move: -move["score"])


def test_a_hint_says_when_nothing_can_be_won(scorpion):
    assert "cannot be won" in scorpion("hint", 1).out
    assert scorpion("hint", 0, "--rules", "wasp", "--json").json["agent"] == "planner-v1"


@pytest.mark.slow
def test_analyse_names_the_losing_move(scorpion):
    results, blames = evaluate("random", deals=range(150), winnable_only=True), set()
    for deal in results.to_frame().query("verdict == 'winnable' and not won")["deal"][:8]:
        replay = results.replay(deal)
        replay.save("lost.json")
        found = scorpion("analyse", "lost.json", "--json").json
        game = Replay(deal=deal, actions=replay.actions[: found["move_number"] - 1]).end()
        alive = set()
        for action in game.legal_actions():
            game.play(action)
            alive |= {action} if solve(game).status == "winnable" else set()
            game.undo()
        assert set(map(action_from_text, found["alternatives"])) == alive != set()
        assert action_from_text(found["move"]) == replay.actions[found["move_number"] - 1] not in alive
        blames.add(found["blame"])
    assert len(blames) > 1


@pytest.mark.parametrize(("deal", "outcome"), [(9, "lost_from_start"), (WINNABLE_DEAL, "still_winnable")])
def test_analyse_with_no_move_to_blame(scorpion, deal, outcome):
    Replay(deal=deal).save("game.json")
    assert scorpion("analyse", "game.json", "--json").json["outcome"] == outcome


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 2}, "upgrade"),
        ({"moves": ["deal", "deal"]}, "move 2, deal"),
        ({"mooves": []}, "did you mean 'moves'"),
        ({"position": DEAL_0}, "either a deal or a position"),
    ],
)
def test_bad_replays_are_refused(scorpion, change, cause):
    Path("game.json").write_text(json.dumps({"format_version": 1, "deal": 0, "moves": []} | change))
    assert scorpion("analyse", "game.json").refuses(cause)


def test_files_of_every_released_format_still_open(scorpion):
    assert Replay.load(SAMPLES / "replay-v1.json").end().is_won
    assert scorpion("report", SAMPLES / "results-v1", "--json").json["leaderboard"][0]["deals"] == 20
    assert scorpion("report", SAMPLES / "results-v2", "--json").json["leaderboard"][0]["retried_calls"] > 0
    assert scorpion("bench", SAMPLES / "run-v1", "--deals", "0-19", "--json").json[0]["faults"] == {}


def test_a_hint_searches_harder_when_few_cards_are_hidden(scorpion):
    game = Game.deal(177, rules=Rules(hidden_columns=0))
    game.play("deal")
    Path("open.txt").write_text(game.to_text())
    assert solve(game).positions > 500
    assert scorpion("hint", "open.txt", "--json").json["winnable_layouts"] == 1


def test_no_output_replaces_results_or_a_folder(scorpion):
    assert scorpion("bench", "random", "--deals", "0-9", "--out", "random").refuses("name of an agent")
    scorpion("bench", "random", "--deals", "0-9", "--out", "out")
    assert scorpion("report", "out", "--format", "html", "--out", "out/results.json").refuses(
        "stored results"
    )
    assert scorpion("extract", "out", 1, "--out", "out/1-random.csv").refuses("stored results")
    assert scorpion("solve", WINNABLE_DEAL, "--out", ".").refuses("is a folder")
    assert scorpion("solve", WINNABLE_DEAL, "--out", "out/results.json").refuses("stored results")
    Path("game.txt").write_text(Game.deal(WINNABLE_DEAL).to_text())
    assert scorpion("solve", "game.txt", "--out", "game.txt").refuses("the position itself")


def test_solve_says_when_it_has_no_replay_to_write(scorpion):
    outcome = scorpion("solve", 9, "--out", "win.json", "--json")
    assert (outcome.json["status"], "win.json was not written" in outcome.err) == ("unwinnable", True)
