"""`scorpion play` compiles hints in another process, and tells a player who asks before they are ready."""

import concurrent.futures
import os
import subprocess
import sys
import threading

import psutil
import pytest
from playwright.sync_api import expect

from scorpion_agents.web import routes
from scorpion_agents.web.starts import Opening, Start

pytestmark = pytest.mark.slow


def test_a_hint_waits_until_it_is_compiled_or_says_that_it_is_not():
    def ask(**fields):
        asked = routes.HintRequest(start=Start(deal="5"), **fields)
        return routes.give_hint(asked, routes.Context(Opening(), threading.Event(), ready))

    ready = threading.Event()
    with concurrent.futures.ThreadPoolExecutor() as pool:
        patient = pool.submit(ask)
        try:
            assert ask(wait=False) == {"compiling": True} and not patient.done()
        finally:
            ready.set()
        assert patient.result()["move"] and patient.result() == ask(wait=False)


def test_the_page_says_that_a_hint_is_too_early_and_then_shows_it(visit):
    tab = visit("#deal=5")
    tab.delay_requests("hint")
    tab.page.evaluate(
        """() => {
            const [send, tooEarly] = [window.fetch, Response.json({ compiling: true })];
            window.fetch = async (address, options) =>
                JSON.parse(options.body).wait === false ? tooEarly : send(address, options);
        }"""
    )
    tab.press("Hint")
    expect(tab.message).to_contain_text("Hints are still being compiled")
    tab.release()
    expect(tab.message).to_contain_text("Hint: ")


def test_play_starts_compiling_unasked_and_that_ends_with_it(tmp_path):
    command = [sys.executable, "-m", "scorpion_agents", "play", "--no-browser", "--port", "0"]
    empty_cache = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=empty_cache) as server:
        try:
            assert b"http://" in server.stdout.readline()
            (compiler,) = psutil.Process(server.pid).children()
            assert "scorpion_agents.web.compiling" in compiler.cmdline()
        finally:
            server.kill()
    while not has_ended(compiler):
        psutil.wait_procs([compiler], 0.1)
    assert not list(tmp_path.rglob("*stuck_cards*")), "it went on to the end of the hint"


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
