"""Every label on a report is true of what was run."""

from pathlib import Path

import pytest

from scorpion_agents import avoid_repeats, bench, compare, duel, evaluate, load_results, report
from scorpion_env import InputError, Replay, Rules, __version__
from tests.support import SAMPLES, last_legal


def run(seed, **more):
    return evaluate("random", suite="validation", first=200, seed=seed, **{"name": "mine"} | more)


def test_only_results_that_state_a_training_seed_are_pooled():
    assert report([run(0), run(1)]).to_json()["seeds"] == []
    runs = [run(seed, train_seed=seed) for seed in range(3)]
    (method,) = report([*runs, runs[0], run(3), run(4, train_seed=4, name="other")]).to_json()["seeds"]
    shares = [one.summary()["share_of_winnable"] for one in runs]
    assert (method["runs"], method["mean_share"]) == (3, pytest.approx(sum(shares) / 3))


def test_two_results_that_claim_one_seed_are_not_pooled():
    found = report([run(0, train_seed=0), run(1, train_seed=0), run(2, train_seed=1)]).to_json()
    assert found["seeds"] == [] and any("one training seed" in note for note in found["notes"])


def test_seeds_that_tie_still_get_an_interval():
    low, high = report([run(0, train_seed=seed) for seed in range(3)]).to_json()["seeds"][0]["ci95"]
    assert low < high


@pytest.mark.parametrize("more", [{"train_seed": -1}, {"train_seed": "one"}, {"version": "oracle-v1"}])
def test_a_label_that_cannot_be_true_is_refused(more):
    with pytest.raises(InputError):
        evaluate(last_legal, deals=[5], **more)


@pytest.mark.parametrize(
    ("deals", "suite"),
    [
        ({"suite": "test-winnable", "first": 3}, "test-winnable"),
        ({"deals": range(2_000_000, 2_000_003)}, "validation"),
        ({"deals": range(2_000_001, 2_000_003)}, None),
        ({"deals": [3_000_008], "rules": Rules(hidden_columns=3)}, None),
    ],
)
def test_a_report_names_the_suite_the_seed_and_the_release(deals, suite, tmp_path):
    evaluate("random", seed=41, out=tmp_path, **deals)
    found = report(tmp_path)
    assert found.to_json()["leaderboard"][0]["suite"] == suite
    for text in (found.to_markdown(), found.to_html()):
        assert "seed 41" in text and __version__ in text and (f"start of {suite}" in text) == bool(suite)
    assert "| 0.1.0 |" in report(SAMPLES / "results-v1").to_markdown()


def test_games_stored_under_a_name_that_has_moved_on_go_by_their_version(scorpion):
    scorpion("bench", "random", "--deals", "0-9", "--out", "out")
    Path("out/1-random.csv").rename("out/1-champion-samples-1.csv")
    manifest = Path("out/results.json")
    text = manifest.read_text().replace('"random"', '"champion,samples=1"')
    manifest.write_text(text.replace("random-v1", "champion-v1"))
    assert "champion-v1,samples=1" in scorpion("report", "out").out


def test_pairs_are_on_the_scale_of_the_bars():
    first, second = (evaluate(agent, suite="validation", first=400) for agent in ("heuristic", "random"))
    gap = first.summary()["share_of_winnable"] - second.summary()["share_of_winnable"]
    assert compare(first, second).share_difference == pytest.approx(gap)
    assert f"| {100 * gap:+.2f} |" in report([first, second]).to_markdown()


def test_a_suite_of_winnable_deals_has_its_figure_once_and_one_deal_is_singular(scorpion):
    shown = scorpion("bench", "random", "--suite", "test-winnable", "--first", 1, "--out", "out").out
    for text in (shown, report("out").to_html()):
        assert "of winnable" in text and "win rate" not in text and "1 deals" not in text
    assert "win rate" in scorpion("bench", "random", "--deals", "0-9").out


def test_agents_of_one_name_in_one_folder_are_told_apart(scorpion):
    bench([lambda *shown: last_legal(*shown), lambda *_: "deal"], deals=[5], out="out")
    assert len({row["agent"] for row in report("out").to_json()["leaderboard"]}) == 2
    assert scorpion("extract", "out", 5, "--agent", "<lambda>").refuses("<lambda> #")
    assert Replay.from_json(scorpion("extract", "out", 5, "--agent", "<lambda> #2").out).actions == (364,)


def test_a_new_report_leaves_no_table_of_an_earlier_one(tmp_path):
    (tmp_path / "out-bounds.csv").write_text("my own notes")
    report([run(0), run(1)]).save(tmp_path / "out.csv")
    written = report(run(0)).save(tmp_path / "out.csv")
    assert set(tmp_path.iterdir()) == {*written, tmp_path / "out-bounds.csv"}


@pytest.mark.filterwarnings("ignore:mine hit the step limit")
def test_runs_with_and_without_the_loop_guard_are_not_pooled():
    def play(policy, seed):
        return evaluate(policy, suite="validation", first=50, name="mine", train_seed=seed)

    assert report([play(last_legal, 0), play(avoid_repeats(last_legal), 1)]).to_json()["seeds"] == []


def test_a_duels_games_get_its_sequential_interval_and_no_p_value(tmp_path):
    played = duel("heuristic", "random", out=tmp_path)
    comparison, found = compare(*load_results(tmp_path)), report(tmp_path, risk=True, samples=1)
    assert comparison.sequential and comparison.p_value is None
    assert comparison.ci95 == comparison.share_ci95 == pytest.approx(played.ci95)
    for name in ("pairs", "methods"):
        (pair,) = found.to_json()[name]
        assert pair["p_value"] is None and pair["ci95"] == pytest.approx(played.ci95)
    assert "early stop" in found.to_markdown() and "Wilson" not in found.to_markdown()

    same_games = [evaluate(agent, deals=load_results(tmp_path)[0].deals) for agent in ("heuristic", "random")]
    fixed = report(same_games, risk=True, samples=1).to_json()
    for table, key in [("leaderboard", "share_ci95"), ("leaderboard", "risk_ci95"), ("risk_pairs", "ci95")]:
        assert found.to_json()[table][0][key][0] < fixed[table][0][key][0]


@pytest.mark.parametrize("more", [{"samples": 4}, {"seed": 0}, {"unseen": 3}, {"risk": True, "samples": 0}])
def test_an_argument_that_would_have_no_effect_is_refused(more):
    with pytest.raises(InputError, match=list(more)[-1]):
        report(evaluate("oracle", deals=[5]), **more)


@pytest.mark.parametrize("option", ["risk", "regret", "gap"])
def test_risk_regret_and_gap_say_when_they_cannot_be_given(option):
    assert "sees hidden cards" in report(evaluate("oracle", deals=[6]), **{option: True}).notes[1]
    with pytest.raises(InputError, match="stored games"):
        report(SAMPLES / "bound-v2", **{option: True})


@pytest.mark.slow
def test_curves_on_different_validation_deals_are_kept_apart_and_give_their_size(scorpion, train):
    train("runs/small", "--set", "validation_deals=100", steps=256)
    train("runs/big", "--set", "validation_deals=200", steps=256)
    big, small = report("runs").tables
    assert [table.records[0]["deals"] for table in (big, small)] == [23, 11]
    assert [axes.get_title().split()[0] for axes in report("runs").figure().axes] == ["23", "11"]
