"""The manual's site: its link check, its navigation, and its behaviour in a browser."""

import functools
import http.server
import os
import re
import shutil
import subprocess
import sys
import threading
import tomllib

import pytest

from tests.support import ROOT

SETTINGS = (ROOT / "zensical.toml").read_text()


def make_docs(folder):
    """Run the commands of the Makefile's `docs` target in a folder, and return the last one's result."""
    recipe = re.search(r"^docs:.*\n((?:\t.*\n)+)", (ROOT / "Makefile").read_text(), re.MULTILINE)[1]
    for line in recipe.splitlines():
        program, *arguments = line.strip().removeprefix("$(BIN)/").split()
        command = [sys.executable, *([] if program == "python" else ["-m", program]), *arguments]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            break
    return done


def build_small_site(folder, text):
    """Build a site with the project's settings, but with only a home page and one page of this text."""
    settings = re.sub(r"(?ms)^nav = \[.*?^\]", 'nav = ["README.md", "docs/page.md"]', SETTINGS)
    (folder / "zensical.toml").write_text(settings)
    shutil.copytree(ROOT / "docs" / "_site", folder / "docs" / "_site")
    (folder / "README.md").write_text("# Home\n\n## A part\n")
    (folder / "example.py").write_text("answer = 42\n")
    (folder / "docs" / "page.md").write_text(f"# A page\n\n{text}\n")
    return make_docs(folder)


@pytest.mark.slow
def test_a_link_out_of_the_manual_leads_to_a_page(tmp_path):
    done = build_small_site(tmp_path, "[A link](../README.md#a-part) and [a script](../example.py)")
    assert done.returncode == 0, done.stderr
    page = (tmp_path / "site" / "docs" / "page.html").read_text()
    assert '<a href="../index.html#a-part">A link' in page
    assert '<a href="../example.html">a script' in page
    assert "answer" in (tmp_path / "site" / "example.html").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    "text",
    [
        "[A link](gone.md)",
        "[A link](../gone.py)",
        "[A link](../README.md#gone)",
        "[A link](#gone)",
        "![A picture](gone.png)",
        "::: example.gone",
    ],
)
def test_a_broken_link_fails_the_build(tmp_path, text):
    done = build_small_site(tmp_path, text)
    assert done.returncode != 0
    assert "gone" in re.sub(r"\x1b\[[\d;]*m", "", done.stdout + done.stderr)  # Zensical colours its messages.


def pages_in(entry):
    if isinstance(entry, str):
        return {entry}
    return set().union(*map(pages_in, entry.values() if isinstance(entry, dict) else entry))


def test_the_navigation_lists_exactly_the_pages_of_the_manual():
    pages = {path.relative_to(ROOT).as_posix() for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]}
    assert pages_in(tomllib.loads(SETTINGS)["project"]["nav"]) == pages | {"examples/tour.md"}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Build the whole site from a copy of the repository, serve it, and yield its address."""
    folder = tmp_path_factory.mktemp("site")
    outputs = shutil.ignore_patterns(".*", "__pycache__", "build", "dist", "site", "runs")
    shutil.copytree(ROOT, folder, ignore=outputs, dirs_exist_ok=True)
    done = make_docs(folder)
    assert done.returncode == 0, done.stdout + done.stderr
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder / "site")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture
def tab(site):
    """Yield a tab in Chromium, and fail the test if a page requests anything from outside the site."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        required = os.environ.get("SCORPION_REQUIRE_BROWSER") == "1"
        (pytest.fail if required else pytest.skip)("this test needs chromium on PATH")
    from playwright.sync_api import sync_playwright

    outside = []

    def block(route):
        outside.append(route.request.url)
        route.abort()

    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
        context = playwright.chromium.launch(executable_path=program, args=flags).new_context(base_url=site)
        context.set_default_timeout(120_000)
        context.route(lambda url: not url.startswith(site), block)
        yield context.new_page()
    assert outside == []


@pytest.mark.slow
def test_a_search_for_training_finds_the_training_guide_first(tab):
    tab.goto("index.html")
    tab.locator(".md-search__button").click()
    tab.get_by_role("combobox").fill("training")
    first = tab.locator("ol a[href*='h=training']").first.get_attribute("href")
    assert first.endswith("/docs/guides/training.html?h=training")


@pytest.mark.slow
@pytest.mark.parametrize(("system", "scheme"), [("light", "default"), ("dark", "slate")])
def test_the_pages_are_filled_in_and_follow_the_systems_colour_scheme(tab, system, scheme):
    tab.emulate_media(color_scheme=system)
    for page, content in [
        ("index.html", "img[src$='win.gif']"),
        ("docs/reference/api.html", "[id='scorpion_env.jax.Scorpion.step']"),
        ("examples/tour.html", "img[src^='data:image/png']"),
    ]:
        tab.goto(page)
        assert tab.locator(content).count()
        assert tab.locator("body").get_attribute("data-md-color-scheme") == scheme
