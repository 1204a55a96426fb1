"""The kernel cache never goes stale, and no failure of the cache or of Numba's private parts ends a run."""

import concurrent.futures
import os
import subprocess
import sys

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
from scorpion_env.kernels import kernel, shared
from .constants import TENS

TABLE = np.array([TENS])

@kernel
def look_up():
    return TABLE[0]

@shared
def helper():
    return look_up()
"""
NJIT_CALLER = """
import numba
from trial.kernels import answer

@numba.njit(cache=True)
def twice():
    return 2 * answer()
"""
INDIRECT = {
    "overload": """
def helper(): ...

@numba.extending.overload(helper)
def implement():
    return lambda: TENS
""",
    "ufunc": """
@numba.vectorize
def add_tens(number):
    return number + TENS

helper = kernel(lambda: add_tens(0))
""",
    "jitclass": """
@numba.experimental.jitclass([("tens", numba.int64)])
class Box:
    def __init__(self):
        self.tens = TENS

helper = kernel(lambda: Box().tens)
""",
    "recursion": """
@numba.njit
def count(number):
    return 1 + count(number - 1) if number else 0

helper = kernel(lambda: count(TENS))
""",
}
CLOSURES = """
import numba
from scorpion_env.kernels import kernel

def make(number):
    return kernel(lambda: number)

one, two = make(1), make(2)
both = numba.njit(lambda: (one(), two()))
"""


def cached(folder):
    return {path.name.partition("-")[0] for path in folder.rglob("*.nbc")}


def python(code, folder, *before, **environment):
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"} | environment
    return subprocess.run(
        [*before, sys.executable, "-c", code],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
        check=True,
    )


@pytest.fixture
def trial(tmp_path):
    """Return a function that writes a package whose kernel returns `digits`, and then runs `code`.

    The function returns the output, and whether anything had to be compiled.
    """
    package = tmp_path / "trial"
    package.mkdir()
    (package / "middle.py").write_text(MIDDLE)

    def run(digits, code=ASK, **environment):
        (package / "constants.py").write_text(f"HUNDREDS = {digits[0]}00\nTENS = {digits[1]}0\n")
        (package / "kernels.py").write_text(KERNELS.format(own=digits[2]))
        done = python(code, tmp_path, **{"NUMBA_CACHE_DIR": str(tmp_path / "cache")} | environment)
        run.notices = done.stderr
        return done.stdout.strip(), "compiling" in done.stderr

    return run


@pytest.mark.slow
def test_the_cache_notices_an_edit_however_it_is_imported(trial, tmp_path):
    assert [trial(digits) for digits in ("111", "111", "211", "121")] == [
        ("111", True),
        ("111", False),
        ("211", True),
        ("121", True),
    ]
    # `look_up` has no file of its own, which shows that the fast pipeline linked it into its caller.
    assert cached(tmp_path) == {"kernels.answer", "middle.helper"}
    assert "failed" not in trial.notices


@pytest.mark.slow
def test_a_shared_kernel_is_compiled_once_for_all_its_callers(trial, tmp_path):
    trial("111")
    (file,) = tmp_path.rglob("middle.helper-*")
    written = file.stat().st_ino, file.stat().st_mtime_ns
    assert trial("112") == ("112", True)
    assert (file.stat().st_ino, file.stat().st_mtime_ns) == written


@pytest.mark.slow
def test_a_damaged_file_costs_one_compilation(trial, tmp_path):
    trial("111")
    (entry,), (helper,) = tmp_path.rglob("kernels.answer-*"), tmp_path.rglob("middle.helper-*")
    helper.write_bytes(b"")
    assert trial("111") == ("111", False)  # The caller's file contains the shared kernel too.
    again = "; from scorpion_env.kernels import kernel; from trial.middle import helper"
    assert trial("111", f"{ASK}{again}; print(kernel(lambda: helper() + 1)(), answer())")[0] == "111\n11 111"
    content = entry.read_bytes()
    entry.write_bytes(content[:2000] + b"\xff" * 100 + content[2100:])
    assert [trial("111"), trial("111")] == [("111", True), ("111", False)]


@pytest.mark.slow
def test_processes_that_compile_at_once(trial, tmp_path):
    trial("111", "pass")
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        runs = [pool.submit(python, ASK, tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache")) for _ in range(3)]
    assert [run.result().stdout for run in runs] == ["111\n"] * 3
    assert trial("111") == ("111", False)


@pytest.mark.skipif(sys.platform != "linux", reason="it takes away root's right to ignore file modes")
@pytest.mark.slow
@pytest.mark.parametrize(("built_in", "run_with"), [("", ""), ("", "scratch"), ("cache", "cache")])
def test_a_read_only_image_loads_the_kernels_that_it_holds(trial, tmp_path, built_in, run_with):
    image, home = tmp_path / (built_in or "trial"), tmp_path / "home"
    assert trial("111", NUMBA_CACHE_DIR=built_in) == ("111", True)
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    environment = {"NUMBA_CACHE_DIR": run_with, "XDG_CACHE_HOME": str(home)}
    subprocess.run(["chmod", "-R", "a-w", image], check=True)
    try:
        done = python(ASK, tmp_path, *unprivileged, **environment)
    finally:
        subprocess.run(["chmod", "-R", "u+w", image], check=True)
    assert (done.stdout, done.stderr) == ("111\n", "")


@pytest.mark.slow
def test_numbas_own_cache_holds_the_shared_kernels_that_its_code_calls(trial, tmp_path):
    (tmp_path / "mine.py").write_text(NJIT_CALLER)
    trial("111")
    code = "import mine; print(mine.twice(), len(mine.twice.stats.cache_hits))"
    assert [trial("111", code)[0], trial("111", code)[0]] == ["222 0", "222 1"]


@pytest.mark.slow
def test_a_callee_can_print(trial, tmp_path):
    (tmp_path / "trial" / "middle.py").write_text(MIDDLE.replace("return TABLE", "print(7); return TABLE"))
    assert trial("111")[0] == "7\n111"


@pytest.mark.slow
def test_code_that_holds_an_address_is_not_cached(trial, tmp_path):
    (tmp_path / "trial" / "middle.py").write_text(MIDDLE.replace("[TENS]", "[TENS] * 10**6"))
    assert trial("111") == ("111", True)
    assert not cached(tmp_path)


@pytest.mark.skipif(os.name != "posix", reason="it limits the size of files")
@pytest.mark.slow
def test_a_write_that_fails_leaves_no_old_code_under_a_new_name(trial):
    limited = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000)); "
    assert [trial("111"), trial("112", limited + ASK)] == [("111", True), ("112", True)]
    assert "cannot cache kernels" in trial.notices
    assert trial("112") == ("112", True)


@pytest.mark.slow
def test_an_edit_between_the_import_and_the_first_call(trial):
    edit = f"import trial.kernels; open('trial/kernels.py', 'w').write({KERNELS.format(own=2)!r}); "
    assert [trial("111", edit + ASK)[0], trial("112")[0]] == ["111", "112"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "removal",
    [
        "import sys; sys.modules['scorpion_env.core.compiler.cache'] = None",
        "del compiler.CompilerBase",
        "del compiler.CompileResult._reduce",
        "del codegen.CPUCodeLibrary.get_defined_functions",
    ],
)
def test_a_numba_without_the_private_names_says_so_once_and_compiles(trial, removal):
    code = f"from numba.core import codegen, compiler; {removal}; {ASK}"
    assert trial("111", code)[0] == "111"
    assert trial.notices.count("default pipeline is used instead") == 1


@pytest.mark.slow
def test_an_untested_numba_neither_reads_nor_writes_the_cache(trial, tmp_path):
    trial("111")
    files = set(tmp_path.rglob("*.nb?"))
    private = "import sys; print('scorpion_env.core.compiler.pipeline' in sys.modules)"
    code = f"import numba; numba.__version__ = '0.999.0'; {ASK}; {private}"
    assert [trial(digits, code)[0] for digits in ("111", "121")] == ["111\nFalse", "121\nFalse"]
    assert trial.notices.count("not tested with Numba 0.999.0") == 1
    assert set(tmp_path.rglob("*.nb?")) == files


@pytest.mark.slow
def test_a_folder_that_only_claims_to_be_writable_is_passed_over(trial, tmp_path):
    (tmp_path / "file").touch()
    code = f"import os; os.access = lambda *_, **__: True; {ASK}"
    runs = [trial("111", code, NUMBA_CACHE_DIR=str(tmp_path / "file")) for _ in range(2)]
    assert runs == [("111", True), ("111", False)]


@pytest.mark.slow
@pytest.mark.parametrize("dependency", INDIRECT)
def test_the_cache_notices_an_edit_to_other_kinds_of_compiled_code(trial, tmp_path, dependency):
    header = "import numba\nfrom scorpion_env.kernels import kernel\nfrom .constants import TENS\n"
    (tmp_path / "trial" / "middle.py").write_text(header + INDIRECT[dependency])
    assert [trial(digits)[0] for digits in ("111", "121", "121")] == ["111", "121", "121"]


@pytest.mark.slow
def test_closures_that_were_cached_by_different_processes_stay_distinct(trial, tmp_path):
    (tmp_path / "mine.py").write_text(CLOSURES)
    for name in ("one", "two"):
        trial("111", f"import mine; mine.{name}()")
    assert trial("111", "import mine; print(mine.both())")[0] == "(1, 2)"


def test_heavy_libraries_load_only_when_needed(tmp_path):
    loaded = (
        "import sys; print([name for name in ('numba', 'torch', 'scorpion_agents') if name in sys.modules])"
    )
    show_help = "from scorpion_agents.cli import app; app(['--help'], standalone_mode=False)"
    assert python(f"{show_help}; {loaded}", tmp_path).stdout.endswith("['scorpion_agents']\n")
    assert python(f"import scorpion_env; {loaded}", tmp_path).stdout == "['numba']\n"
