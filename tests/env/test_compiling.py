import os
import subprocess
import sys


def python(code, folder, **environment):
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"} | environment
    return subprocess.run(
        [sys.executable, "-c", code], cwd=folder, env=environment, capture_output=True, text=True, check=True
    )


def test_the_cache_notices_an_edit_in_another_file(tmp_path):
    package = tmp_path / "scorpion_trial"
    package.mkdir()
    (package / "middle.py").write_text("from scorpion_trial.constants import ANSWER\n")
    (package / "kernels.py").write_text(
        "from scorpion_env.kernels import kernel\nfrom scorpion_trial.middle import ANSWER\n"
        "@kernel\ndef answer():\n    return ANSWER\n"
    )
    runs = []
    for answer in (1, 1, 2):
        (package / "constants.py").write_text(f"ANSWER = {answer}\n")
        run = python("from scorpion_trial.kernels import answer; print(answer())", tmp_path)
        runs.append((int(run.stdout), "compiling" in run.stderr))
    assert runs == [(1, True), (1, False), (2, True)]


def test_heavy_libraries_load_only_when_needed(tmp_path):
    loaded = (
        "import sys; print([name for name in ('numba', 'torch', 'scorpion_agents') if name in sys.modules])"
    )
    show_help = "from scorpion_agents.cli import app; app(['--help'], standalone_mode=False)"
    assert python(f"{show_help}; {loaded}", tmp_path).stdout.endswith("['scorpion_agents']\n")
    assert python(f"import scorpion_env; {loaded}", tmp_path).stdout == "['numba']\n"
