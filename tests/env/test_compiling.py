"""The kernel cache cannot go stale, and nothing about it or Numba's private parts can crash a run."""

import os
import subprocess
import sys

import numba
import pytest

ASK = "from trial.kernels import answer; print(answer())"
KERNELS = """
from scorpion_env.kernels import kernel
from trial import constants
from trial.middle import helper

@kernel
def answer():
    return constants.HUNDREDS + helper() + {own}
"""
MIDDLE = """
import numpy as np
from scorpion_env.kernels import kernel
from .constants import TENS

TABLE = np.array([TENS])

@kernel
def helper():
    return TABLE[0]
"""


def python(code, folder, **environment):
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"} | environment
    return subprocess.run(
        [sys.executable, "-c", code], cwd=folder, env=environment, capture_output=True, text=True, check=True
    )


@pytest.fixture
def trial(tmp_path):
    """Writes a package whose kernel answers with these digits, runs code, and says whether it compiled."""
    package = tmp_path / "trial"
    package.mkdir()
    (package / "middle.py").write_text(MIDDLE)

    def run(digits, code=ASK):
        (package / "constants.py").write_text(f"HUNDREDS = {digits[0]}00\nTENS = {digits[1]}0\n")
        (package / "kernels.py").write_text(KERNELS.format(own=digits[2]))
        done = python(code, tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache"))
        return done.stdout.strip(), "compiling" in done.stderr

    return run


def test_the_cache_notices_an_edit_however_it_is_imported(trial, tmp_path):
    assert [trial(digits) for digits in ("111", "111", "211", "121")] == [
        ("111", True),
        ("111", False),
        ("211", True),
        ("121", True),
    ]
    # The helper was only ever a part of its caller, so the quick way through the compiler was taken.
    cached = {path.name.partition("-")[0] for path in tmp_path.rglob("*.nbi")}
    assert cached == {"kernels.answer"} or numba.version_info.short < (0, 68)


@pytest.mark.slow
def test_a_damaged_file_costs_one_compilation(trial, tmp_path):
    trial("111")
    (index,), (code,) = tmp_path.rglob("*.nbi"), tmp_path.rglob("*.nbc")
    index.write_bytes(b"")
    assert trial("111") == ("111", True)
    content = code.read_bytes()
    code.write_bytes(content[:2000] + bytes(100) + content[2100:])
    assert [trial("111"), trial("111")] == [("111", True), ("111", False)]


@pytest.mark.skipif(os.name != "posix", reason="it limits the size of files")
@pytest.mark.slow
def test_a_write_that_fails_leaves_no_old_code_under_a_new_name(trial):
    limited = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000)); "
    assert [trial("111"), trial("112", limited + ASK), trial("112")] == [("111", True), *[("112", True)] * 2]


@pytest.mark.slow
def test_an_edit_between_the_import_and_the_first_call(trial):
    edit = f"import trial.kernels; open('trial/kernels.py', 'w').write({KERNELS.format(own=2)!r}); "
    assert [trial("111", edit + ASK)[0], trial("112")[0]] == ["111", "112"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "removal",
    [
        "del caching.CompileResultCacheImpl, compiler.CompilerBase",
        "del caching.IndexDataCacheFile.load, codegen.CPUCodeLibrary.get_defined_functions",
    ],
)
def test_a_numba_without_the_private_names_only_compiles(trial, removal):
    code = f"from numba.core import caching, codegen, compiler; {removal}; {ASK}"
    assert trial("111", code)[0] == "111"


def test_heavy_libraries_load_only_when_needed(tmp_path):
    loaded = (
        "import sys; print([name for name in ('numba', 'torch', 'scorpion_agents') if name in sys.modules])"
    )
    show_help = "from scorpion_agents.cli import app; app(['--help'], standalone_mode=False)"
    assert python(f"{show_help}; {loaded}", tmp_path).stdout.endswith("['scorpion_agents']\n")
    assert python(f"import scorpion_env; {loaded}", tmp_path).stdout == "['numba']\n"
