import gymnasium as gym
import minari
import numpy as np
import pytest

from scorpion_env import Games, Rules, action_mask
from tests.libraries.manual import run_section


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("Scorpion-v0", {"rules": Rules()}),
        ("Scorpion-v0", {"rules": Rules.from_text("scorpion-small,empty_column=any")}),
        ("ScorpionTiny-v0", {}),
        ("ScorpionCards-v0", {"deals": range(100)}),
        ("ScorpionText-v0", {"starts": Games.deal([1, 2])}),
    ],
)
def test_minari_collects_a_data_set_and_recovers_its_env(name, arguments, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env = minari.DataCollector(gym.make(name, **arguments))
    for seed, options in [(2**64 - 1, None), (None, None), (7, {"minari_autoseed": False})]:
        env.reset(seed=seed, options=options)
        env.step("deal" if "Text" in name else 364)
    dataset = env.create_dataset("mine/games-v0")
    recovered = minari.load_dataset("mine/games-v0").recover_environment()
    assert len(dataset) == 3
    for episode, about in zip(dataset, dataset.storage.get_episode_metadata(range(3)), strict=True):
        shown = episode.observations
        first = shown[0] if "Text" in name else {key: part[0] for key, part in shown.items()}
        np.testing.assert_equal(recovered.reset(seed=int(about["seed"]))[0], first)


@pytest.mark.filterwarnings("ignore")
def test_the_manual(scorpion, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    assert run_section("Minari", scorpion)["recovered"].reset()[1]["deal"] < 100


def test_the_export_of_a_small_deck_replays_in_its_recovered_env(scorpion, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "sets"))
    rules = Rules.from_text("scorpion-tiny,reserve=when_stuck")
    assert (
        scorpion("export", "random", "--deals", "0-4", "--rules", str(rules), "--name", "tiny-v0").code == 0
    )
    dataset = minari.load_dataset("tiny-v0")
    env = dataset.recover_environment()
    assert (len(dataset), env.unwrapped.rules) == (5, rules)
    for deal, episode in enumerate(dataset):
        shown = [env.reset(seed=deal)[0], *(env.step(action)[0] for action in episode.actions)]
        np.testing.assert_equal(episode.observations["tableau"], np.array([one["tableau"] for one in shown]))
        assert (action_mask(episode.observations, rules=rules) == episode.infos["action_mask"]).all()


def test_an_export_uses_the_hdf5_format_that_counts_its_episodes_in_constant_time(scorpion, tmp_path):
    assert scorpion("export", "random", "--deals", "0-2", "--out", tmp_path).code == 0
    (path,) = tmp_path.rglob("*.hdf5")
    assert path.read_bytes()[:9] == b"\x89HDF\r\n\x1a\n\x02"  # The last byte is the superblock's version.
    assert len(list(minari.MinariDataset(path.parent))) == 3


def test_an_export_is_listed_under_its_namespaces(scorpion, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "sets"))
    minari.namespace.create_namespace("lab", "Ours")
    for name in ("scorpion/a-v0", "lab/cards/b-v0", "bare-v0"):
        assert scorpion("export", "random", "--deals", "0-1", "--name", name).code == 0
    assert minari.namespace.list_local_namespaces() == ["lab", "lab/cards", "scorpion"]
    assert minari.namespace.get_namespace_metadata("lab") == {"description": "Ours"}
    assert len(minari.list_local_datasets()) == 3
