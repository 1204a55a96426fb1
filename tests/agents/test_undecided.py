"""No figure silently omits deals that the solver could not decide, and no interval is too narrow."""

import json

import numpy as np
import pytest

from scorpion_agents import analyse, compare, duel, endgame_regret, evaluate, hint, load_results, report
from scorpion_agents.benchmark.statistics.intervals import bounded_interval
from scorpion_env import Game, Games, Rules, UndecidedError, deal_verdicts

WASP = Rules.named("wasp")
HARD = [5_000_021, 5_000_083]  # These are winnable, but the solver needs more than the benchmark's limit.


def test_fresh_deals_keep_the_undecided_ones(monkeypatch, tmp_path):
    monkeypatch.setattr(np.random, "default_rng", lambda seed=0, make=np.random.default_rng: make(seed))
    evaluate("heuristic", deals="fresh:40", rules=WASP, out=tmp_path)
    summary = load_results(tmp_path)[0].summary()
    assert (summary["winnable"] + summary["unknown"], summary["share_of_winnable"]) == (40, None)


def test_fresh_deals_of_format_2_give_no_share_where_undecided_ones_were_left_out(tmp_path):
    deals = 2**41 + np.flatnonzero(deal_verdicts(range(2**41, 2**41 + 5), rules=WASP) == 1)
    evaluate("heuristic", deals=deals, rules=WASP, out=tmp_path)
    manifest = json.loads((tmp_path / "results.json").read_text())
    (tmp_path / "results.json").write_text(json.dumps(manifest | {"format_version": 2, "fresh_deals": True}))
    found = report(tmp_path, risk=True).to_json()
    assert found["leaderboard"][0]["share_of_winnable"] is found["leaderboard"][0]["share_by_risk"] is None
    assert any("undecided" in note for note in found["notes"])


def test_a_duel_plays_the_undecided_deals_and_says_so():
    found = duel("heuristic", "random", deals=HARD, rules=WASP)
    assert (found.deals, found.undecided, "undecided" in found.notes[0]) == (2, 2, True)


def test_figures_over_the_winnable_deals_are_withheld_if_a_deal_is_undecided():
    results = evaluate("heuristic", deals=[*HARD, 5], rules=WASP)
    assert compare(results, results).share_difference is None
    for figure in (results.risks, lambda: endgame_regret(results)):
        with pytest.raises(UndecidedError):
            figure()


def test_risk_is_withheld_if_a_layout_is_undecided():
    results = evaluate(
        "heuristic", deals=np.flatnonzero(deal_verdicts(range(6), rules=WASP) == 1), rules=WASP
    )
    with pytest.raises(UndecidedError):
        results.risks()
    found = report(results, risk=True).to_json()
    assert found["leaderboard"][0]["share_by_risk"] is None
    assert any("no estimate by risk" in note for note in found["notes"])
    assert analyse(results.replay(2)).risks == ()
    with pytest.raises(UndecidedError):
        Games.deal([5]).views().move_risks(np.random.default_rng(0), max_positions=3, strict=True)


@pytest.mark.parametrize("first", [2, 3, 5, 10])
def test_an_interval_by_risk_is_wide_on_few_deals_and_stays_a_share(first):
    results = [evaluate("random", suite="validation-winnable", first=first, name=name) for name in "ab"]
    found = report(results, risk=True, samples=2).to_json()
    (low, high), (pair,) = found["leaderboard"][0]["risk_ci95"], found["risk_pairs"]
    assert 0 <= low <= found["leaderboard"][0]["share_by_risk"] <= high <= 1 and high - low > 0.25
    assert -1 <= pair["ci95"][0] < -0.25 and 0.25 < pair["ci95"][1] <= 1  # Every difference is 0.


@pytest.mark.parametrize("deals", [2, 5, 20, 100])
def test_that_interval_covers_a_skewed_mean(deals):
    """Most games risk little, and a few risk a lot."""
    scores = 1 - np.random.default_rng(0).gamma(0.6, 0.25 / 0.6, (400, deals))
    low, high = np.array([bounded_interval(row, 0, 1)[1] for row in scores]).T
    assert ((low <= 0.75) & (high >= 0.75)).mean() >= 0.93


def test_a_hint_says_how_many_of_its_layouts_were_undecided():
    advice = hint(Game.deal(3, rules=WASP).view())
    assert advice.winnable_layouts and advice.undecided_layouts
    assert f"could not decide {advice.undecided_layouts} of the others" in advice.message
