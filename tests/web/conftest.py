import contextlib
import os
import re
import shutil
import subprocess
import sys

import pytest

from scorpion_env import Game, Replay, action_to_text, solve

_PROGRAMS = {"chromium": ["chromium", "chromium-browser"], "firefox": ["firefox-esr", "firefox"]}
_CHROMIUM = {"args": ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]}
# This channel drives an ordinary Firefox, through WebDriver BiDi.
_FIREFOX = {"channel": "moz-firefox", "firefox_user_prefs": {"ui.prefersReducedMotion": 1}}


@contextlib.contextmanager
def _serving(*arguments):
    command = [sys.executable, "-m", "scorpion_agents", "play", "--no-browser", "--port", "0", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"http://\S+", process.stdout.readline())[0]
        finally:
            process.kill()


@pytest.fixture(scope="session")
def serving():
    """Return a context manager that runs `scorpion play` with extra arguments, and yields its address."""
    return _serving


@pytest.fixture(scope="session")
def url():
    with _serving() as address:
        yield address


@pytest.fixture(scope="session")
def winning_moves():
    """Return moves that win deal 6."""
    return [action_to_text(action) for action in solve(Game.deal(6)).actions]


# The scope is not the session, because Playwright's event loop keeps other tests from starting their own.
@pytest.fixture(
    scope="module", params=[pytest.param(name, marks=pytest.mark.slow) for name in ("chromium", "firefox")]
)
def browser(request):
    program = next(filter(None, map(shutil.which, _PROGRAMS[request.param])), None)
    if program is None:
        required = os.environ.get("SCORPION_REQUIRE_BROWSER") == "1"
        (pytest.fail if required else pytest.skip)(f"these tests need {request.param} on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=120_000)  # a first hint waits for its kernels to compile
    with sync_playwright() as playwright:
        options = _CHROMIUM if request.param == "chromium" else _FIREFOX
        launched = playwright[request.param].launch(executable_path=program, **options)
        yield launched
        launched.close()


@pytest.fixture
def chromium_only(browser):
    if browser.browser_type.name != "chromium":
        pytest.skip("Playwright cannot send Firefox a touch or a double click, or see its downloads")


@pytest.fixture
def profile(browser):
    """Return a function that makes a fresh browser profile from Playwright's context options."""
    contexts = []

    def make(**options):
        if browser.browser_type.name == "chromium":
            options = {"reduced_motion": "reduce"} | options
        else:  # Firefox's driver does not support these two options.
            options = {key: options[key] for key in options.keys() - {"reduced_motion", "is_mobile"}}
        contexts.append(browser.new_context(**options))
        contexts[-1].set_default_timeout(120_000)
        return contexts[-1]

    yield make
    for context in contexts:
        context.close()


class Tab:
    """A browser tab, with methods that act as a player would."""

    def __init__(self, page):
        self.page = page
        self.message = page.locator("#message")

    def settle(self):
        self.page.wait_for_function("() => document.getElementById('board').ariaBusy === 'false'")

    def card(self, name):
        return self.page.locator(f"#columns [data-card='{name}']")

    def spot(self, target):
        """Return a visible point of a card, given by name, or of a column, given by its number from 1."""
        self.settle()
        selector = f".column:nth-child({target})" if isinstance(target, int) else f"[data-card='{target}']"
        box = self.page.evaluate("s => document.querySelector(s).getBoundingClientRect().toJSON()", selector)
        return box["x"] + 20, box["y"] + 8

    def centre(self, selector):
        """Scroll an element into view, and return its centre."""
        self.page.locator(selector).scroll_into_view_if_needed()
        box = self.page.locator(selector).bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def open_dialogs(self):
        return self.page.locator("dialog[open]").evaluate_all("all => all.map(one => one.id)")

    def tap(self, *targets):
        for target in targets:
            self.page.mouse.click(*self.spot(target))
        self.settle()

    def play(self, *moves):
        for move in moves:
            if move == "deal":
                self.press("Reserve")
            else:
                self.tap(move[:2], int(move[3]))

    def press(self, name):
        """Click a button of the open dialog, or else of the page."""
        self.settle()  # A pending answer may still open or close a dialog.
        dialog = self.page.locator("dialog[open]")
        (dialog if dialog.count() else self.page).get_by_role("button", name=re.compile(f"^{name}")).click()
        self.settle()

    def keys(self, *keys):
        self.settle()
        for key in keys:
            self.page.keyboard.press(key)
        self.settle()

    def drag(self, card, point):
        """Drag a card to a point, and keep the mouse button down."""
        self.page.mouse.move(*self.spot(card))
        self.page.mouse.down()
        self.page.mouse.move(*point, steps=3)

    def delay_requests(self, route):
        """Make the page's requests of this kind wait for `release`, as if the server were slow."""
        self.page.evaluate(
            """route => {
                const [send, gate, ends] = [window.fetch, Promise.withResolvers(), []];
                window.release = () => (gate.resolve(), Promise.all(ends));
                window.fetch = (address, options) => {
                    if (address !== `api/${route}`) return send(address, options);
                    const answer = gate.promise.then(() => send(address, options));
                    ends.push(answer.then(() => "answered", () => "abandoned"));
                    const calledOff = new Promise((_, reject) =>
                        options.signal?.addEventListener("abort", () => reject(options.signal.reason)));
                    return Promise.race([answer, calledOff]);
                };
            }""",
            route,
        )

    @contextlib.contextmanager
    def offline(self, route=""):
        """Make the page's requests fail, or only those of one kind, as if the server were gone."""
        self.settle()
        self.page.evaluate(
            """route => {
                const send = (window.online = window.fetch);
                window.fetch = (address, options) =>
                    address.startsWith(`api/${route}`) ? Promise.reject(Error()) : send(address, options);
            }""",
            route,
        )
        yield
        self.settle()
        self.page.evaluate("() => { window.fetch = window.online; }")

    def release(self):
        """Let the delayed requests proceed, and return how each one ended."""
        return self.page.evaluate("release()")

    def focus(self):
        """Return the name of the focused card, or else the id of the focused element."""
        self.settle()
        return self.page.evaluate("document.activeElement.dataset.card ?? document.activeElement.id")

    def columns(self):
        self.settle()
        return self.page.eval_on_selector_all(
            ".column",
            "all => all.map(c => [...c.querySelectorAll('.card, .back')].map(c => c.dataset.card ?? '??'))",
        )

    def shows(self, game):
        lines = game.view().to_text().splitlines()
        return self.columns() == [line.split()[1:] for line in lines if line.startswith(":")]

    def marked(self, kind):
        """Return the card names and column numbers that have this CSS class."""
        self.settle()
        return self.page.eval_on_selector_all(
            f"#columns .{kind}",
            "all => all.map(one => one.dataset.card ?? [...one.parentElement.children].indexOf(one) + 1)",
        )


@pytest.fixture
def open_replay(tmp_path):
    """Return a function that opens the given moves of deal 6 as a replay file."""

    def choose(tab, moves):
        Replay(deal=6, actions=moves).save(path := tmp_path / f"{len(moves)}.json")
        if not tab.page.locator("#study").is_visible():
            tab.press("Study")
        tab.page.set_input_files("#replay-file", path)

    return choose


@pytest.fixture
def visit(profile, url):
    """Return a function that opens tabs in one profile. A script error or outside request fails the test."""
    contexts, faults, sites = [], [], []

    def open_tab(link="", *, at=url, **options):
        if not contexts:
            contexts.append(profile(**options))
        sites.append(at)
        page = contexts[0].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: any(site in sent.url for site in sites) or faults.append(sent.url))
        page.goto(link if link.startswith("http") else at + link)
        tab = Tab(page)
        tab.settle()
        return tab

    yield open_tab
    assert not faults
