import json
from pathlib import Path

import numpy as np
import pytest

from scorpion_agents import TextPolicy, analyse, bench, duel, evaluate, hint, load_results, report
from scorpion_agents.benchmark.statistics import sequential
from scorpion_env import Game, Games, InputError, Replay, Rules, Views
from tests.support import SAMPLES, first_legal, last_legal


def exact_risks(replay):
    """The slow, obvious twin, for games in which only the reserve is hidden: every layout of every view."""
    game, risks = replay.start(), []
    for action in replay.actions:
        if Games.of([game]).verdicts()[0] != 1:
            break
        layouts = Views.of([game.view()]).sample(np.random.default_rng(0), 100)
        layouts = layouts[np.unique(layouts.keys(), return_index=True)[1]]
        layouts = layouts[layouts.verdicts() == 1]
        risks.append((layouts.step([action] * len(layouts)).verdicts() == 0).mean())
        game.play(action)
    return risks


def test_risks_are_the_shares_of_winnable_layouts_that_the_moves_lose():
    results = evaluate("random", deals=range(40), rules=Rules(hidden_columns=0))
    risks, frame = results.risks(samples=40), results.to_frame()
    assert (np.isnan(risks) == (frame["verdict"] != "winnable")).all()
    exact = [sum(exact_risks(results.replay(deal))) for deal in results.deals[~np.isnan(risks)]]
    assert len(set(exact)) > 2
    np.testing.assert_allclose(risks[~np.isnan(risks)], exact, atol=0.25)
    assert np.nanmean(risks) == pytest.approx(np.mean(exact), abs=0.03)


def test_risk_has_the_mean_of_losing_with_one_layout():
    results = evaluate(last_legal, suite="validation-winnable", first=600)
    gaps = results.risks(samples=1) - ~results.won
    assert abs(gaps.mean()) < 3 * gaps.std() / 600**0.5 < 0.12


def test_risks_repeat_on_any_threads():
    results = evaluate("heuristic", suite="validation-winnable", first=12)
    assert (
        results.risks(3).tolist() == results.risks(3, threads=2).tolist() != results.risks(3, seed=1).tolist()
    )


@pytest.mark.filterwarnings("ignore")
def test_a_game_that_stops_while_winnable_adds_one():
    assert evaluate(lambda *_: None, deals=[5]).risks().tolist() == [1]


@pytest.mark.slow
def test_a_report_puts_risk_beside_the_wins(scorpion):
    scorpion(
        "bench",
        "random",
        "heuristic",
        "oracle",
        "--suite",
        "validation-winnable",
        "--first",
        20,
        "--out",
        "out",
    )
    found = scorpion("report", "out", "--risk", "--samples", 2, "--json").json
    oracle, heuristic, random = found["leaderboard"]
    risks = evaluate("heuristic", suite="validation-winnable", first=20).risks(2)
    assert oracle["share_by_risk"] is None  # it can tell the layouts apart
    assert heuristic["risk_ci95"][0] < heuristic["share_by_risk"] == pytest.approx(1 - risks.mean())
    (pair,) = found["risk_pairs"]
    assert pair["difference"] == pytest.approx(heuristic["share_by_risk"] - random["share_by_risk"])
    assert sum(list(found["risk_stages"][0].values())[1:]) == pytest.approx(100 * risks.mean())
    written = report("out", risk=True, samples=1).save("report.html")
    assert "Where each agent loses its points" in written[0].read_text()


def test_analyse_gives_each_moves_risk(scorpion):
    results = evaluate("random", deals=range(40), rules=Rules(hidden_columns=0))
    replay = results.replay(results.to_frame().query("verdict == 'winnable' and not won")["deal"].iloc[0])
    found = analyse(replay)
    np.testing.assert_allclose(found.risks, exact_risks(replay), atol=0.12)
    assert len(found.risks) == found.move_number
    replay.save("lost.json")
    assert scorpion("analyse", "lost.json", "--json").json["risks"] == list(found.risks)
    assert f"{found.risks[-1]:.1%}" in scorpion("analyse", "lost.json").out


@pytest.mark.parametrize(
    "call", [lambda: hint(Game.deal(5)), lambda: analyse(None), lambda: analyse(Replay(deal=5), seed=-1)]
)
def test_hint_and_analyse_check_their_input(call):
    with pytest.raises(InputError):
        call()


@pytest.mark.slow
def test_a_duel_stops_at_the_first_deal_that_settles_it(scorpion):
    found = scorpion("duel", "random", "heuristic-v1", "--json").json
    assert (found["winner"], found["ci95"][0] < found["difference"] < found["ci95"][1] < 0) == (
        "heuristic-v1",
        True,
    )
    wins = [
        evaluate(name, suite="validation-winnable", first=found["deals"]).wins
        for name in ("random", "heuristic")
    ]
    assert found["difference"] == pytest.approx((wins[0] - wins[1]) / found["deals"])
    cut_short = duel("random", "heuristic", max_deals=found["deals"] - 1)
    assert (cut_short.winner, cut_short.within_margin) == (None, False)
    assert json.dumps(
        scorpion("duel", "random", "heuristic-v1", "--workers", 2, "--json").json
    ) == json.dumps(found)


@pytest.mark.slow
def test_equal_agents_end_within_the_margin(scorpion):
    found = duel("heuristic", "heuristic-v1", margin=2)
    assert (found.winner, found.within_margin, max(map(abs, found.ci95)) <= 0.02) == (None, True, True)
    assert (
        "within the margin"
        in scorpion("duel", "heuristic", "heuristic", "--margin", 5, "--rules", "scorpion-ii").out
    )
    assert scorpion("duel", "random", "random", "--margin", -1).refuses("margin")
    assert scorpion("duel", "random", "random", "--deals", "0-1").refuses("can be won")
    assert not any(Path().iterdir())


@pytest.mark.parametrize("truth", [0, 0.1])
def test_the_sequence_rules_out_the_truth_at_most_one_time_in_twenty(truth):
    chances = [0.1, 0.8 - truth, 0.1 + truth]
    counts = np.random.default_rng(0).multinomial(1, chances, (400, 2000)).cumsum(1)
    assert 0 < sequential.rules_out(counts, truth).any(1).mean() <= 0.05
    assert sequential.rules_out(counts[:, -1], truth - 0.07).mean() > 0.95


def test_the_sequence_holds_for_differences_between_its_steps():
    rng = np.random.default_rng(0)
    gaps = np.where(
        rng.random((200, 600)) < 0.05, -0.95, rng.uniform(0, 0.1, (200, 600))
    )  # skewed, with mean 0
    counts = np.array([sequential.counts_of(row, 41).cumsum(0) for row in gaps])
    np.testing.assert_allclose(sequential.mean_of(counts[:, -1]), gaps.mean(1), atol=1e-12)
    assert sequential.rules_out(counts, 0).any(1).mean() <= 0.05
    assert sequential.rules_out(counts[:, -1], 0.06).mean() > 0.9


def test_a_duel_by_risk_estimates_the_blend_that_the_report_gives(scorpion):
    rules = ("--rules", "hidden_columns=0", "--deals", "0-59", "--margin", 0)
    found = scorpion("duel", "heuristic", "random", *rules, "--risk", "--out", "out", "--json").json
    (pair,) = report("out", risk=True).to_json()["risk_pairs"]
    by_wins = (found["first_wins"] - found["second_wins"]) / found["deals"]
    assert pair["deals"] == found["deals"]
    assert pair["blend"] == pytest.approx(by_wins / 4 + 3 * pair["difference"] / 4)
    assert by_wins != found["difference"] == pytest.approx(pair["blend"], abs=0.05)
    assert found["ci95"][0] < found["difference"] < found["ci95"][1]
    assert scorpion("duel", "heuristic", "random", *rules, "--risk", "--out", "out", "--json").json == found


def test_a_duel_by_risk_refuses_what_it_cannot_estimate(scorpion):
    assert scorpion("duel", "oracle", "random", "--risk").refuses("sees hidden cards")
    assert scorpion(
        "duel", "random", "random", "--risk", "--rules", "wasp", "--deals", "5000021-5000021"
    ).refuses("undecided")


def test_a_duel_keeps_its_games_and_goes_on_from_them(tmp_path):
    whole = duel("random", "heuristic", batch_size=16)
    assert duel("random", "heuristic", batch_size=16, max_deals=5, out=tmp_path).deals == 5
    assert duel("random", "heuristic", batch_size=16, out=tmp_path) == whole
    files = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert duel("random", "heuristic", batch_size=16, max_deals=3, out=tmp_path).deals == 3
    assert files == {path: path.read_bytes() for path in tmp_path.iterdir()}
    stored = [(len(results), results.wins) for results in load_results(tmp_path)]
    assert stored == [(whole.deals, whole.first_wins), (whole.deals, whole.second_wins)]
    for other in ({"seed": 1}, {"suite": "validation"}, {"rules": Rules(3)}, {"deals": "fresh:5"}):
        with pytest.raises(InputError, match="another folder"):
            duel("random", "heuristic", batch_size=16, out=tmp_path, **other)
    with pytest.raises(InputError, match="another folder"):
        duel("heuristic", "random", batch_size=16, out=tmp_path)


def test_a_duel_and_a_benchmark_never_add_games_to_each_others_folder(tmp_path):
    agents, deals = ["random", "heuristic"], {"suite": "validation-winnable"}
    bench(agents, first=5, out=tmp_path / "bench", **deals)
    duel(*agents, max_deals=5, out=tmp_path / "duel", **deals)
    files = {path: path.read_bytes() for path in tmp_path.glob("*/*")}
    with pytest.raises(InputError, match="not marked as a duel"):
        duel(*agents, out=tmp_path / "bench", **deals)
    with pytest.raises(InputError, match="kind was 'duel'"):
        bench(agents, first=5, out=tmp_path / "duel", **deals)
    assert files == {path: path.read_bytes() for path in tmp_path.glob("*/*")}
    load_results(tmp_path / "duel")[0].save(tmp_path / "copy")
    marks = [load_results(tmp_path / name)[0].summary()["duel"] for name in ("bench", "duel", "copy")]
    assert marks == [False, True, True]


@pytest.mark.parametrize(("sample", "is_marked"), [("duel-v3", False), ("duel-v4", True)])
def test_a_duels_folder_of_each_format_opens(sample, is_marked):
    assert [results.summary()["duel"] for results in load_results(SAMPLES / sample)] == [is_marked] * 2
    assert "heuristic" in report(SAMPLES / sample).to_markdown()


def test_a_stopped_duel_can_be_reported_and_resumed(tmp_path):
    def stop(title, done, total, remark):
        if done >= 40:
            raise KeyboardInterrupt

    asked = {"max_deals": 60, "margin": 0, "out": tmp_path}
    with pytest.raises(KeyboardInterrupt):
        duel(last_legal, last_legal, on_progress=stop, **asked)
    assert [len(results) for results in load_results(tmp_path)] == [40, 40]
    with pytest.raises(InputError, match="resume=True"):
        duel(last_legal, last_legal, **asked)

    def changed(observation, mask):
        return first_legal(observation, mask)

    changed.__name__ = "last_legal"
    with pytest.raises(InputError, match="no longer plays"):
        duel(last_legal, changed, resume=True, **asked)
    manifest = (tmp_path / "results.json").read_bytes()
    assert duel(last_legal, last_legal, resume=True, **asked).deals == 60
    (tmp_path / "results.json").write_bytes(manifest)  # as a crash before the last write leaves it
    assert "without the check" in duel(last_legal, last_legal, resume_unchecked=True, **asked).notes[0]
    assert [len(results) for results in load_results(tmp_path)] == [60, 60]


def test_a_duel_on_fresh_deals_keeps_them(tmp_path):
    duel("heuristic", "heuristic", deals="fresh:4", out=tmp_path)
    before = load_results(tmp_path)[0].deals.tolist()
    duel("heuristic", "heuristic", deals="fresh:9", out=tmp_path)
    after = load_results(tmp_path)[0].deals.tolist()
    assert (after[:4], len(set(after))) == (before, 9)


def test_a_resumed_duel_asks_a_model_for_nothing_twice(tmp_path):
    prompts = []

    def complete(prompt):
        prompts.append(prompt)
        return "deal"

    duel(TextPolicy(complete), "random", max_deals=2, out=tmp_path)
    asked = len(prompts)
    duel(TextPolicy(complete), "random", max_deals=3, out=tmp_path, resume=True)
    assert 0 < len(prompts) - asked == asked / 2
