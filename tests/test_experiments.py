"""Each table of results in the manual is written by a script in experiments/, and the scripts import."""

import importlib
import re
import runpy

import pytest

from tests.support import ROOT

SCRIPTS = sorted(ROOT.glob("experiments/*.py"))
NEED_TORCH = {"stock_learners"}
NAMES = [pytest.param(one.stem, marks=pytest.mark.slow if one.stem in NEED_TORCH else ()) for one in SCRIPTS]
PAGE = """Before.

<!-- table: one -->
| a | b |
|--:|---|
| 1 | 2 |

<!-- table: one-more -->
| c |
|---|
| 3 |
"""


@pytest.fixture(autouse=True)
def beside_the_scripts(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "experiments")


@pytest.fixture
def publishing(tmp_path, monkeypatch):
    """Return the `publishing` module, pointed at a scratch manual of two pages."""
    module = importlib.import_module("publishing")
    monkeypatch.setattr(module, "ROOT", tmp_path)
    (tmp_path / "docs").mkdir()
    for page in ("README.md", "docs/page.md"):
        (tmp_path / page).write_text(PAGE)
    return module


@pytest.mark.parametrize("name", NAMES)
def test_every_script_imports(name):
    assert importlib.import_module(name).__doc__


def test_the_markers_are_the_names_that_the_scripts_publish():
    pages = "".join(page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")])
    code = "".join(script.read_text() for script in SCRIPTS)
    curves = {path.parent.name for path in ROOT.glob("agents/**/reference_curves/*/protocol.json")}
    markers = set(re.findall(r"^<!-- table: (.*) -->$", pages, re.MULTILINE))
    assert markers == set(re.findall(r'\bpublish\(\s*"(.*?)"', code)) | curves


def test_every_table_of_figures_has_a_marker():
    pages = "".join(page.read_text() for page in ROOT.glob("docs/results/*.md"))
    tables = re.findall(r"^(?!\|)(.*)\n((?:\|.*\n)+)", pages, re.MULTILINE)
    measured = [(above, table) for above, table in tables if re.search(r"\| [-+]?\d", table)]
    assert measured
    assert [table for above, table in measured if not above.startswith("<!-- table: ")] == []


def test_the_stored_curves_give_the_tables_of_their_page(publishing, tmp_path, monkeypatch):
    page, text = tmp_path / "docs/learning.md", (ROOT / "docs/results/learning.md").read_text()
    text = re.sub(r"<!-- table: transfer-gaps -->\n(\|.*\n)+", "", text)  # Gaps need the games themselves.
    first, last = text.split("## Reference curves")
    page.write_text(first + "## Reference curves" + re.sub(r"\d\.\d \(", "(", last))
    assert page.read_text() != text
    monkeypatch.setattr("sys.argv", ["publish_curves.py"])
    runpy.run_module("publish_curves", run_name="__main__")
    assert page.read_text() == text


def test_publishing_replaces_that_table_on_every_page_and_nothing_else(publishing, tmp_path):
    rows = [["", r"\1"], ["5", "6"]]
    publishing.publish("one", ["x", "y"], rows)
    expected = PAGE.replace("| a | b |", "| x | y |").replace("| 1 | 2 |", "| | \\1 |\n| 5 | 6 |")
    assert [page.read_text() for page in tmp_path.rglob("*.md")] == [expected] * 2
    assert publishing.published("one") == rows


def test_a_trial_or_a_mistake_changes_no_page(publishing, tmp_path, capsys):
    publishing.publish("one", ["x", "y"], [[5, 6]], trial=True)
    assert "| 5 | 6 |" in capsys.readouterr().out
    with pytest.raises(LookupError, match="table: two"):
        publishing.publish("two", ["x"], [[5]])
    with pytest.raises(ValueError, match="2 columns"):
        publishing.publish("one", ["x", "y"], [[5]])
    assert [page.read_text() for page in tmp_path.rglob("*.md")] == [PAGE] * 2
