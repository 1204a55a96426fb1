"""`champion-v1` and `champion-v2` can no longer be played, but their stored results still open."""

import shutil
from pathlib import Path

import pytest

from scorpion_agents import evaluate, load_agent, load_results, report
from scorpion_env import InputError, suite
from tests.support import SAMPLES

FINISHED = [
    ("champion-v1-bare-name", "champion-v1", "champion-v1"),
    ("champion-v2", "champion-v2", "champion-v2,samples=8,lines=10"),
]


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*.*") if path.suffix in (".csv", ".json")}


@pytest.mark.parametrize("name", ["champion-v1", "champion-v2,samples=8"])
def test_asking_for_a_retired_champion_names_its_successor(name):
    with pytest.raises(InputError, match="champion-v3"):
        load_agent(name)


@pytest.mark.parametrize(("sample", "version", "name"), FINISHED)
def test_stored_results_open_under_their_own_version(sample, version, name):
    (results,) = load_results(SAMPLES / sample)
    assert (results.version, len(results), results.wins) == (version, 3, 3)
    assert all(results.replay(deal).end().is_won for deal in results.deals)
    (row,) = report(SAMPLES / sample).to_json()["leaderboard"]
    assert (row["agent"], row["version"], row["wins"]) == (name, version, 3)


@pytest.mark.parametrize("sample", [sample for sample, *_ in FINISHED])
def test_stored_results_are_still_verified(sample, tmp_path):
    (games,) = shutil.copytree(SAMPLES / sample, tmp_path / "copy").glob("*.csv")
    games.write_text(games.read_text().replace(",won,", ",stuck,", 1))
    with pytest.raises(InputError, match="stored as stuck"):
        load_results(tmp_path / "copy")


def test_an_unfinished_folder_opens_with_its_verified_games(tmp_path):
    folder = shutil.copytree(SAMPLES / "champion-v2-unfinished", tmp_path / "copy")
    (results,) = load_results(folder)
    assert (results.version, tuple(results.deals)) == ("champion-v2", suite("validation-winnable")[:4])
    assert report(folder).to_json()["leaderboard"][0]["deals"] == 4
    (games,) = folder.glob("*.parts/0.csv")
    games.write_text(games.read_text().replace(",won,", ",stuck,", 1))
    with pytest.raises(InputError, match="stored as stuck"):
        load_results(folder)


def test_the_new_champion_adds_no_games_to_an_old_ones_folder(tmp_path):
    folder = shutil.copytree(SAMPLES / "champion-v2-unfinished", tmp_path / "copy")
    before, deals = contents(folder), suite("validation-winnable")[:12]
    stored = {"name": "champion-v2,samples=8,lines=10", "deals": deals, "batch_size": 2}
    with pytest.raises(InputError, match="champion-v2"):
        evaluate("champion,samples=8,lines=10", out=folder, **stored)
    assert contents(folder) == before
