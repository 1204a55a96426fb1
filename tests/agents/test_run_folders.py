"""A run folder holds only the run that was asked for, and every setting takes effect or is refused."""

import json
import re
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

from scorpion_agents import train as train_in_python
from scorpion_agents import train_seeds
from scorpion_agents.policies.runs.config import ApprenticeConfig, TrainConfig
from scorpion_agents.policies.weights import load_weights
from scorpion_env import InputError, Rules, suite
from tests.support import SAMPLES, TINY, write


def files(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("[!.]*") if path.is_file()}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"steps": 256}, "cannot become a run of 256"),
        ({"steps": 500}, "cannot become a run of 500"),
        ({"seed": 1}, "seed was 0"),
        ({"rules": "wasp"}, "rules was"),
        ({"gamma": 0.5}, "gamma was"),
        ({"deals": range(6)}, "other deals"),
        ({"deals": "winnable"}, "deals was"),
    ],
)
def test_a_finished_run_refuses_other_settings(scorpion, change, cause):
    write("tiny.toml", TINY + "steps = 512\ndeals = '0-4'")
    history, before = train_in_python("tiny.toml", "run"), files("run")
    with pytest.raises(InputError, match=cause):
        train_in_python("tiny.toml", "run", **change)
    assert train_in_python("tiny.toml", "run") == history
    assert files("run") == before


@pytest.mark.parametrize("sample", ["run-v1", "run-v2", "run-v2-apprentice"])
def test_a_stored_run_is_unchanged_and_refuses_fewer_steps(scorpion, sample):
    shutil.copytree(SAMPLES / sample, "run")
    assert len(scorpion("train", "run/config.toml", "--out", "run", "--json").json["validation"]) == 1
    assert scorpion("train", "run/config.toml", "--out", "run", "--steps", 7).refuses("cannot become")
    assert all(
        content == (SAMPLES / sample / path.name).read_bytes() for path, content in files("run").items()
    )


def test_the_advised_benchmark_has_none_of_the_deals_that_picked_the_best_weights(scorpion):
    write("tiny.toml", TINY + "steps = 256")
    advice = scorpion("train", "tiny.toml", "--out", "run").out
    assert set(suite(re.search(r"--suite (\S+)", advice)[1])).isdisjoint(suite("validation"))


def test_a_change_of_steps_is_recorded(train):
    for steps in (256, 512, 512, 1024):
        assert train("run", steps=steps).json["steps"] == steps
    assert json.loads(Path("run/run.json").read_text())["earlier_budgets"] == [
        {"steps": 256, "until": 256},
        {"steps": 512, "until": 512},
    ]


def test_a_stopped_run_does_not_pass_for_a_finished_shorter_one(scorpion):
    write("tiny.toml", TINY)
    with pytest.raises(KeyboardInterrupt):
        train_in_python(
            "tiny.toml", "run", on_progress=lambda _, done, *__: done or signal.raise_signal(signal.SIGINT)
        )
    assert scorpion("train", "tiny.toml", "--out", "run", "--steps", 256).refuses("cannot become")


def test_the_seeds_of_a_folder_share_one_config(scorpion):
    write("tiny.toml", TINY + "steps = 256")
    train_seeds("tiny.toml", "many", 1, seed=1)
    before = files("many")
    for seeds, change, cause in [
        (1, {"gamma": 0.5}, "gamma was"),
        (1, {"steps": 512}, "steps was"),
        (2, {"gamma": 0.5}, "gamma was"),
        (2, {"steps": 100}, "cannot become"),
    ]:
        with pytest.raises(InputError, match=cause):
            train_seeds("tiny.toml", "many", seeds, **change)
        assert files("many") == before
    assert list(train_seeds("tiny.toml", "many", 1)) == [Path("many/seed-0")]


@pytest.mark.parametrize("source", ["results-v1", "replay-v1.json"])
def test_stored_games_are_not_exported_as_of_other_rules(scorpion, source):
    assert scorpion("export", SAMPLES / source, "--rules", "wasp", "--out", "sets").refuses("not wasp")


def test_numpy_values_paths_and_tuples_are_settings_too(scorpion):
    write("tiny.toml", TINY)
    write("deals.txt", "5\n6\n")
    plain = {
        "seed": 1,
        "steps": 512,
        "gamma": 0.5,
        "anneal": False,
        "layers": [8, 4],
        "deals": "deals.txt",
        "network": "moves",
        "stages": [{"rules": "wasp", "steps": 256}],
    }
    fancy = {
        "seed": np.int64(1),
        "steps": np.array(512, np.uint16),
        "gamma": np.float32(0.5),
        "anneal": np.False_,
        "layers": np.array([8, 4]),
        "deals": Path("deals.txt"),
        "network": np.str_("moves"),
        "stages": ({"rules": Rules.from_text("wasp"), "steps": np.int32(256)},),
    }
    train_in_python("tiny.toml", "plain/seed-1", **plain)
    train_seeds(Path("tiny.toml"), Path("fancy"), np.int64(1), workers=np.int64(1), **fancy)
    for name in ("run.json", "best.safetensors"):
        assert Path("fancy/seed-1", name).read_bytes() == Path("plain/seed-1", name).read_bytes()
    for seed in (np.float64(1.5), np.True_, np.int64(-1)):
        with pytest.raises(InputError, match="seed = "):
            train_in_python("tiny.toml", "bad", seed=seed)


@pytest.mark.parametrize(
    ("network", "advice"), [("'aprentice'", "did you mean 'apprentice'"), ("[7]", "mlp, graph, apprentice")]
)
def test_an_unknown_network_is_told_of_them_all(train, network, advice):
    assert train("run", config=f"network = {network}\njobs = 2").refuses(advice)


def test_a_stored_run_with_a_skipped_stage_resumes_with_a_warning(scorpion):
    shutil.copytree(SAMPLES / "run-v2-unfinished", "run")
    manifest, stages = json.loads(Path("run/run.json").read_text()), [{"rules": "scorpion", "steps": 250}]
    manifest["config"]["stages"] = stages
    write("run/run.json", json.dumps(manifest))
    for out, steps in [("new", 256), ("run", 255)]:
        with pytest.raises(InputError, match="would be skipped"):
            train_in_python("run/config.toml", out, stages=stages, steps=steps)
    with pytest.warns(UserWarning, match="would be skipped"):
        assert train_in_python("run/config.toml", "run", stages=stages)[-1]["steps"] == 256


@pytest.mark.parametrize(
    ("config", "options", "cause"),
    [
        ("apprentice", {"deals": "all"}, "only on winnable deals"),
        ("apprentice", {"device": "cpu"}, "device"),
        ("ppo", {"gama": None}, "did you mean 'gamma'"),
        ("ppo", {"scheduler": "unused"}, "one core"),
        ("ppo", {"seeds": 2}, "seeds"),
    ],
)
def test_an_argument_that_cannot_take_effect_is_refused(scorpion, config, options, cause):
    with pytest.raises(InputError, match=cause):
        train_in_python(config, "run", **options)
    assert not Path("run").exists()


SHARED_CHANGES = {
    "seed": 1,
    "steps": 1500,
    "rules": "wasp",
    "deals": "0-99",
    "layers": [8, 8],
    "batch_size": 32,
    "learning_rate": 0.01,
    "entropy_weight": 0.5,
    "validate_every": 1,
    "validation_deals": 7,
}
PPO_CHANGES = {
    "stages": [{"rules": "wasp", "steps": 256}],
    "reward": "potential",
    "stop_when_lost": True,
    "network": "mlp",
    "envs": 8,
    "rollout_steps": 8,
    "epochs": 1,
    "anneal": False,
    "gamma": 0.5,
    "gae_lambda": 0.5,
    "optimizer": "muon",
    "clip_range": 0.001,
}
APPRENTICE_CHANGES = {
    "channels": 16,
    "jobs": 2,
    "games": 2,
    "layouts": 2,
    "td_lambda": 0.1,
    "value_weight": 0.9,
    "verdict_weight": 0.9,
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "config", "changes"),
    [
        (TrainConfig, "envs = 16\nrollout_steps = 16\nbatch_size = 64", PPO_CHANGES),
        (ApprenticeConfig, "network = 'apprentice'\njobs = 1\ngames = 4", APPRENTICE_CHANGES),
    ],
    ids=["ppo", "apprentice"],
)
def test_every_config_key_changes_the_run(scorpion, kind, config, changes):
    def outcome(out, **change):
        history = train_in_python("small.toml", out, **change)
        return load_weights(Path(out, "latest.safetensors")).fingerprint(), [row["deals"] for row in history]

    write("small.toml", config + "\nsteps = 512\nlayers = [4]\nvalidation_deals = 5")
    changes, unchanged = SHARED_CHANGES | changes, outcome("base")
    in_test_own_networks = {"network_args", "init", "reveal_reward", "suit_reward", "win_reward"}
    assert kind.model_fields.keys() - changes.keys() <= {"device", "network", *in_test_own_networks}
    assert [key for key, value in changes.items() if outcome(key, **{key: value}) == unchanged] == []
