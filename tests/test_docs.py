"""The manual's examples run, its links lead somewhere, and it agrees with the code."""

import ast
import json
import re
import shlex
import sys
import tomllib
from pathlib import Path

import pytest
from pymdownx.slugs import slugify
from typer.main import get_command

import scorpion_agents
import scorpion_env
from scorpion_agents.cli import app
from tests.libraries import manual
from tests.support import ROOT

PAGES = {
    str(path.relative_to(ROOT)): path.read_text()
    for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
}

WITH_EXAMPLES = [name for name, text in PAGES.items() if re.search(r"```(python|sh)", text)]

# Commands that start a server, need a cluster or take minutes are only parsed. The others are shortened.
_TOO_LONG = re.compile(
    r"^(play|demo|protocol)\b|\bbound\b|--scheduler|--config leaderboard|test-large|-1999999"
)
_SLOW = {"training", "benchmarking", "planning", "solver", "pictures"}
_SHORTER = {"train": ["--steps", "1"]}


def _cut_short(block):
    """Shorten a training example to one rollout. tests/test_training_examples.py runs it in full."""
    short, trains = re.subn(r"\.learn\([\d_]+\)", ".learn(4096)", block)
    return re.sub(r"first=\d+", "first=20", short) if trains else block


def command_lines(block):
    for line in block.splitlines():
        if line.startswith("scorpion "):
            yield shlex.split(line, comments=True)[1:]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "page",
    [
        pytest.param(name, marks=[pytest.mark.slow] * (Path(name).stem in _SLOW))
        for name in WITH_EXAMPLES
        if name not in manual.PAGES  # tests/libraries runs the examples on those pages.
    ],
)
def test_the_examples_run(page, scorpion):
    """A block that starts with `# file: NAME` is saved under that name, for later blocks to use."""
    namespace = {"__name__": "example"}
    sys.path.insert(0, str(Path.cwd()))
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", PAGES[page], re.MULTILINE | re.DOTALL):
        if named := re.match(r"# file: (\S+)", block):
            Path(named[1]).write_text(block)
        elif language == "python" and "dask_jobqueue" in block:
            compile(block, page, "exec")
        elif language == "python":
            exec(_cut_short(block), namespace)
        for words in command_lines(block) if language == "sh" else []:
            if _TOO_LONG.search(" ".join(words)):
                get_command(app).commands[words[0]].make_context(words[0], words[1:])
                continue
            words = re.sub(
                r"--suite \S+( --first \d+)?",
                "--deals 5000000-5000019",
                shlex.join([*words, *_SHORTER.get(words[0], [])]),
            )
            outcome = scorpion(*shlex.split(words))
            assert outcome.code == 0, (words, outcome.err)


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", PAGES[page])
    assert [target for target in targets if not (ROOT / page).parent.joinpath(target).exists()] == []


def test_every_page_that_the_source_names_exists():
    files = [*ROOT.glob("configs/**/*.toml")]
    files += [
        path for folder in ("scorpion_env", "agents", "examples") for path in (ROOT / folder).rglob("*.py")
    ]
    named = {
        found for path in files for found in re.findall(r"docs/[\w/-]+\.md(?:#[\w-]+)?", path.read_text())
    }
    anchors = {
        f"{page}#{slugify(case='lower')(heading, '-')}"
        for page, text in PAGES.items()
        for heading in re.findall(r"^#+ (.*)", text, re.MULTILINE)
    }
    assert named - PAGES.keys() - anchors == set()


def test_every_command_and_flag_is_documented():
    for name, command in get_command(app).commands.items():
        (row,) = re.findall(rf"^\| `{name}\b.*", PAGES["docs/reference/commands.md"], re.MULTILINE)
        flags = {flag for parameter in command.params for flag in parameter.opts if flag.startswith("--")}
        shared = {"--json", "--rules", "--seed", "--suite", "--deals", "--first"}
        assert flags - shared == set(re.findall(r"--[a-z-]+", row)) - shared


def test_every_feature_is_documented():
    names = {re.sub(r"^(now|change)_", "", name) for name in scorpion_env.MOVE_FEATURE_NAMES}
    assert names <= set(re.findall(r"`(\w+)`", PAGES["docs/reference/observations.md"]))


def test_the_leaderboard_agrees_with_its_copy_and_with_the_games_that_are_kept():
    short, table = (
        re.search(r"\| agent \| deals \|.*\n(\|.*\n)+", PAGES[page])[0]
        for page in ("README.md", "docs/results/leaderboard.md")
    )
    headings, names = (
        table.splitlines()[:2],
        {"oracle", "champion-v3", "apprentice", "ppo", "ppo-tableau", "heuristic", "random"},
    )
    assert short.splitlines() == headings + [row for row in table.splitlines()[2:] if row.split()[1] in names]
    bound = ROOT / "leaderboard" / "bound"
    (ceiling,) = scorpion_agents.report(bound).tables
    assert f"more than {ceiling.cells[0][1]}" in PAGES["README.md"]
    kept = [
        one
        for folder in set(ROOT.glob("leaderboard/*/")) - {bound}
        for one in scorpion_agents.load_results(folder)
    ]
    assert len(kept) >= 3
    for results in kept:
        assert tuple(results.deals) == scorpion_env.suite("test-winnable")[: len(results)]
        name = results.summary()["agent"]
        assert f"| {name} | {len(results):,} | {results.wins:,} | {results.win_rate:.1%} |" in table


def test_the_published_curves_are_of_the_bundled_protocols():
    published = list(ROOT.glob("agents/**/reference_curves/*/protocol.json"))
    assert published
    for path in published:
        stored = json.loads(path.read_text())
        bundled = tomllib.loads((ROOT / "configs" / "protocols" / f"{path.parent.name}.toml").read_text())
        assert bundled.items() <= stored["config"].items()


def test_the_agents_import_only_public_names_and_plumbing():
    plumbing = {"errors", "_util.files", "rules", "suites"}
    public = {
        "": {*scorpion_env.__all__},
        "kernels": {*scorpion_env.kernels.__all__},
        "render": {"art"},
        "version": {"__version__"},
    }
    for path in (ROOT / "agents").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("scorpion_env"):
                module, names = node.module.partition(".")[2], {alias.name for alias in node.names}
                assert module in plumbing or names <= public[module], path
