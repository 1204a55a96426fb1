import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

from scorpion_agents.cli.config_keys import changed_keys
from scorpion_agents.policies.runs.learner import find_learner
from tests.support import ROOT, TINY, write


def test_set_takes_toml_values_and_bare_words(train):
    settings = ["reward=sparse", "layers=[8, 8]", "learning_rate = 1e-3", "anneal=false", "deals=0-99"]
    settings += ["rules=scorpion,hidden_columns=2"]
    assert train("run", *(word for one in settings for word in ("--set", one)), steps=256).code == 0
    stored = tomllib.loads(Path("run/config.toml").read_text())
    keys = ("reward", "layers", "learning_rate", "anneal", "rules")
    assert [stored[key] for key in keys] == ["sparse", [8, 8], 0.001, False, "scorpion,hidden_columns=2"]
    assert len(Path("run/deals.txt").read_text().split()) == 100


def test_a_dotted_key_or_a_table_changes_only_its_own_entries(tmp_path):
    write(tmp_path / "mine.toml", "network = 'mine:Net'\nnetwork_args = { width = 8, depth = 2 }")
    learner = find_learner(tmp_path / "mine.toml")
    for changes, expected in [
        (changed_keys(["network_args.width=128"], {}), {"width": 128, "depth": 2}),
        (tomllib.loads("network_args.width = 128"), {"width": 128, "depth": 2}),
        ({"network_args": {"a.b": 1}}, {"width": 8, "depth": 2, "a.b": 1}),
        ({"network_args": {}}, {}),
    ]:
        assert learner.configured(changes).network_args == expected


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("reward", "KEY=VALUE"),
        ("=1", "KEY=VALUE"),
        ("rewrd=sparse", "did you mean 'reward'"),
        ("epochs=many", "epochs = 'many'"),
        ("layers=[8,", "not a valid TOML value"),
        ("epochs.first=1", "epochs = "),
        ("steps=5", "steps is given twice"),
        ("out=elsewhere", "out is not one"),
    ],
)
def test_a_bad_setting_is_refused(train, setting, cause):
    assert train("run", "--set", setting).refuses(cause)
    assert not Path("run").exists()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("bash"), reason="the array job is a bash script")
def test_the_manuals_array_job_gives_a_method_for_each_rate(scorpion):
    script = re.search(r"```bash\n(.*?)```", (ROOT / "docs/guides/clusters.md").read_text(), re.DOTALL)[1]
    write("tiny.toml", TINY + "steps = 256")
    for job in (0, 1, 3, 4):
        echoed = f'scorpion() {{ echo "$@"; }}; SLURM_ARRAY_TASK_ID={job}\n{script}'
        lines = subprocess.run(["bash", "-c", echoed], capture_output=True, text=True, check=True).stdout
        for line in lines.replace("train ppo", "train tiny.toml").replace("10000", "50").splitlines():
            assert scorpion(*line.split()).code == 0
    (pair,) = scorpion("report", "results/sweep", "--json").json["methods"]
    assert {pair["first"], pair["second"]} == {"runs/sweep/rate-0.0005", "runs/sweep/rate-0.002"}
