"""`scorpion play` without a browser: what it answers, what it refuses, and how it starts and stops."""

import concurrent.futures
import contextlib
import http.client
import json
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from urllib.parse import urlsplit

import httpx
import numpy as np
import pytest
import uvicorn

from scorpion_agents import evaluate, load_agent
from scorpion_agents.cli import main
from scorpion_agents.web import study, table
from scorpion_agents.web.app import make_app
from scorpion_agents.web.starts import Opening
from scorpion_env import Game, Replay, Rules, action_to_text, solve

SIX = {"deal": "6"}


@pytest.fixture
def client(url):
    with httpx.Client(base_url=url, timeout=300, trust_env=False) as connected:
        yield connected


@pytest.fixture
def local_client():
    """Return a client of a server in this process, so that a test can patch the server's functions."""
    server = uvicorn.Server(uvicorn.Config(make_app(Opening(), ["*"]), log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        with httpx.Client(base_url=address, timeout=300, trust_env=False) as connected:
            yield connected
        server.should_exit = True
        thread.join()


def ask(client, route, **fields):
    answer = client.post(f"/api/{route}", json=fields)
    assert answer.status_code == 200, answer.text
    return answer.json()


@pytest.mark.parametrize(
    ("route", "fields"),
    [("table", {}), ("hint", {}), ("table", {"move": "KC>1"}), ("table", {"move": "2C>4"})],
)
def test_no_answer_in_play_depends_on_the_hidden_cards(client, route, fields):
    games = [Game.deal(0), Game.deal(0).view().sample(np.random.default_rng(1))]
    starts = [{"position": game.to_text()} for game in games]
    one, other = (client.post(f"/api/{route}", json={"start": start, **fields}) for start in starts)
    assert starts[0] != starts[1] and one.text == other.text
    assert one.status_code == (400 if fields else 200)


@pytest.mark.parametrize(
    ("link", "start", "score"),
    [
        ("deal=7", {"deal": "7", "rules": "scorpion"}, None),
        (f"deal={2**63 - 1}&rules=wasp", {"deal": str(2**63 - 1), "rules": "wasp"}, None),
        ("deal=7&rules=scorpion-tiny", {"deal": "7", "rules": "scorpion-tiny"}, None),
        (
            "deal=pysol:24&rules=scorpion,lift_suits%3Dfalse&moves=52&seconds=245",
            {"deal": "pysol:24", "rules": "scorpion,lift_suits=false"},
            {"moves": 52, "seconds": 245},
        ),
        (
            "position=OiBLUyBRUyBKUyBUUyA5UyA4UyA3UyA2UyA1UyA0UyAzUyAyUwo6IEFTCjoKOgo6CjoKOgo",
            {"position": ": KS QS JS TS 9S 8S 7S 6S 5S 4S 3S 2S\n: AS\n" + ":\n" * 5, "rules": "scorpion"},
            None,
        ),
    ],
)
def test_links_keep_their_format(client, link, start, score):
    assert ask(client, "link", text=link) == {"start": start, "challenge": score}
    assert ask(client, "share", start=start, score=score) == {"link": link}


@pytest.mark.parametrize(
    ("route", "fields", "complaint"),
    [
        ("link", {"text": "rules=wasp"}, "either a deal or a position"),
        ("link", {"text": "deal=1&deal=2"}, "deal twice"),
        ("link", {"text": "dael=1"}, "did you mean 'deal'"),
        ("link", {"text": f"deal={2**63}"}, "from 0 to 9,223,372,036,854,775,807"),
        ("link", {"text": "deal=1&moves=50"}, "seconds is missing"),
        ("link", {"text": "deal=1&moves=50&seconds=-1"}, "whole number"),
        (
            "link",
            {"text": "deal=1&moves=99999&seconds=1"},
            "moves to beat must be a whole number from 0 to 10,000",
        ),
        ("link", {"text": f"deal=1&moves=1&seconds={10**9}"}, "from 0 to 999,999,999"),
        ("link", {"text": "deal=1&rules=spider"}, "unknown rules"),
        ("link", {"text": "position=é"}, "damaged"),
        ("link", {"text": "position=OiBLUw"}, "7 columns"),
        ("link", {"text": "deal=\ud800"}, "ud800"),
        ("table", {}, "start is missing"),
        ("table", {"start": {"deal": 6}}, "valid string"),
        ("table", {"start": {"deal": "table.txt"}}, "a deal is a number"),
        ("table", {"start": {"served": "0"}}, "no longer has open"),
        ("table", {"start": SIX, "moves": ["deal", "deal"]}, "move 2, deal"),
        ("table", {"start": SIX, "moves": ["deal"] * 10_001}, "at most 10000"),
        ("watch", {"start": SIX, "agent": "my_policy:play"}, "unknown agent"),
        ("watch", {"start": SIX, "agent": "./runs/ppo"}, "unknown agent"),
        ("watch", {"start": SIX, "agent": "planner,samples=100000"}, "unknown agent"),
        ("watch", {"start": SIX | {"rules": "wasp"}, "agent": "ppo"}, "ppo cannot play this variant"),
        ("replay", {"text": "{"}, "not valid JSON"),
        ("replay", {"content": "é"}, "Base64"),
        ("new", {"rules": "wasp", "number": "1,00"}, "such as pysol:7, not '1,00'"),
        ("new", {"rules": "wasp", "number": "pysol:0"}, "such as pysol:7, not 'pysol:0'"),
        ("new", {"rules": "scorpion-tiny", "number": "pysol:7"}, "PySolFC's games have 52 cards"),
        ("link", {"text": "deal=pysol:7&rules=scorpion-small"}, "PySolFC's games have 52 cards"),
        ("new", {"rules": "scorpion-tiny,lift_suits=false"}, "cannot be won with 3 columns"),
        ("table", {"start": SIX | {"rules": "scorpion-tiny"}, "move": "KS>4"}, "no column 4"),
    ],
)
def test_a_bad_request_gets_a_message(client, route, fields, complaint):
    answer = client.post(
        f"/api/{route}", content=json.dumps(fields), headers={"content-type": "application/json"}
    )
    assert answer.status_code == 400 and complaint in answer.json()["error"]


@pytest.mark.parametrize(
    ("body", "kind", "status"),
    [
        (b"{", "application/json", 400),
        (b"[]", "application/json", 400),
        (b"\xff\xfe\xfd", "application/json", 400),
        (b"[" * 100_000, "application/json", 400),
        (b" " * 3_000_000, "application/json", 413),
        (b"{}", "text/plain", 415),
    ],
    ids=["cut short", "a list", "not text", "deep", "oversized", "a form's type"],
)
def test_the_server_outlives_a_malformed_body(client, body, kind, status):
    answer = client.post("/api/table", content=body, headers={"content-type": kind})
    assert answer.status_code == status and "request" in answer.json()["error"]
    assert ask(client, "table", start=SIX)["reserve"]


def test_only_the_pages_files_are_served_and_only_under_this_machines_names(client):
    assert "default-src 'self'" in client.get("/").headers["content-security-policy"]
    assert client.get("/main.js").headers["content-type"].startswith("text/javascript")
    assert client.get("/app.py").status_code == client.post("/api/other", json={}).status_code == 404
    assert client.get("/", headers={"host": "localhost"}).status_code == 200
    assert client.get("/", headers={"host": "other.invalid"}).status_code == 400


@pytest.mark.parametrize("agent", ["random", "heuristic", "oracle"])
def test_a_watched_agent_plays_as_in_the_benchmark(client, agent):
    expected = evaluate(load_agent(agent), deals=[6]).replay(6).actions
    assert ask(client, "watch", start=SIX, agent=agent)["moves"] == [action_to_text(one) for one in expected]


@pytest.mark.parametrize("name", ["scorpion-tiny", "scorpion-small", "ranks=4,columns=5,hidden_rows=1"])
def test_a_small_deck_is_dealt_hinted_and_watched(client, name):
    start, rules = ask(client, "winnable", rules=name), Rules.from_text(name)
    assert solve(Game.deal(start["deal"], rules=rules)).status == "winnable"
    shown = ask(client, "table", start=start)
    assert tuple(column["hidden"] + len(column["cards"]) for column in shown["columns"]) == rules.heights
    assert ask(client, "hint", start=start)["move"] in shown["legal"]
    assert ask(client, "watch", start=start, agent="oracle")["outcome"] == "won"


def test_the_oracle_is_labelled_and_resigns_a_lost_deal(client):
    assert "sees hidden cards" in ask(client, "setup")["agents"]["oracle"]
    played = ask(client, "watch", start={"deal": "0"}, agent="oracle")
    assert (played["moves"], played["stopped"], played["outcome"]) == ([], "resigned", "lost_from_start")


def test_a_hint_tells_a_hopeless_game_from_one_that_is_proven_lost(client):
    assert not Game.deal(217).view().is_provably_lost()
    assert ask(client, "hint", start={"deal": "217"})["outlook"] == "likely_lost"
    assert ask(client, "hint", start={"deal": "1"})["outlook"] == "lost"


def test_a_download_keeps_the_rules_and_the_start(client):
    text = ask(client, "download", start={"deal": "pysol:3", "rules": "wasp"}, moves=["deal"])["text"]
    assert Replay.from_json(text) == Replay(deal="pysol:3", rules=Rules.named("wasp"), actions=["deal"])


def test_an_agent_that_thinks_too_long_is_stopped(local_client, monkeypatch):
    monkeypatch.setattr(study, "THINKING_SECONDS", 0)
    played = ask(local_client, "watch", start=SIX, agent="planner")
    assert (played["moves"], played["stopped"]) == ([], "time_limit")


@pytest.mark.parametrize("typed", ["1000", "1,000", " 1 000 ", "1\u202f000", "1'000", "#1000"])
def test_a_deal_is_read_as_players_type_it(client, typed):
    assert ask(client, "new", rules="scorpion", number=typed)["deal"] == "1000"


@pytest.mark.slow
def test_abandoned_agents_stop_and_make_way(local_client, monkeypatch):
    started, stopped, real = threading.Semaphore(0), threading.Semaphore(0), study.play_game

    def endless_game(agent, game, resign):
        if agent != "heuristic-v1":
            started.release()
            while not resign():
                time.sleep(0.01)
            stopped.release()
        return real(agent, game, resign=resign)

    monkeypatch.setattr(study, "play_game", endless_game)
    monkeypatch.setattr(study, "THINKING_SECONDS", 240)
    address, body = local_client.base_url, json.dumps({"start": SIX, "agent": "random"})
    for _ in range(3):  # This is more searches than may run at once.
        with contextlib.closing(http.client.HTTPConnection(address.host, address.port)) as page:
            page.request("POST", "/api/watch", body, {"content-type": "application/json"})
            assert started.acquire(timeout=120)
        assert stopped.acquire(timeout=120)
    assert ask(local_client, "watch", start=SIX, agent="heuristic")["outcome"] == "won"


@pytest.mark.slow
def test_slow_hints_hold_up_no_move_and_cannot_pile_up(local_client, monkeypatch):
    client = local_client
    thinking, release, real = threading.Semaphore(0), threading.Event(), table.hint

    def slow_hint(view):
        thinking.release()
        release.wait(120)
        return real(view)

    monkeypatch.setattr(table, "hint", slow_hint)
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        hints = [pool.submit(ask, client, "hint", start=SIX) for _ in range(4)]
        try:
            assert all(thinking.acquire(timeout=120) for _ in hints)
            assert not ask(client, "table", start=SIX, move="deal")["reserve"]
            assert client.post("/api/hint", json={"start": SIX}).status_code == 503
            assert not any(hint.done() for hint in hints)
        finally:
            release.set()
        assert all(hint.result() == ask(client, "hint", start=SIX) for hint in hints)


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
@pytest.mark.slow
def test_play_opens_the_browser_on_the_game_and_stops_cleanly():
    script = (
        "import signal, webbrowser; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "webbrowser.open = lambda url: print('opened', url, flush=True);"
        "from scorpion_agents.cli import main; main(['play', 'pysol:3', '--rules', 'wasp', '--port', '0'])"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http://\S+", process.stdout.readline())[0]
            assert urlsplit(url).hostname == "127.0.0.1" and process.stdout.readline() == f"opened {url}\n"
            with httpx.Client(base_url=url, timeout=300, trust_env=False) as client:
                assert ask(client, "setup")["opening"] == {"deal": "pysol:3", "rules": "wasp"}
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
        finally:
            process.kill()


@pytest.mark.slow
def test_play_refuses_a_busy_port_a_bad_deal_and_a_view(capsys, tmp_path):
    (view := tmp_path / "seen.txt").write_text(Game.deal(0).view().to_text())
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy = ["--no-browser", "--port", str(taken.getsockname()[1])]
        for game, complaint in (("6", "another --port"), ("pysol:0", "from 1"), (str(view), "full position")):
            with pytest.raises(SystemExit) as stop:
                main(["play", game, *busy])
            assert stop.value.code == 2 and complaint in capsys.readouterr().err
