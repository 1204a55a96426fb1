"""Optimal play without hidden cards, as used by `solve`, `hint`, `analyse`, `bound` and `report --regret`."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest

from scorpion_agents import analyse, bound, endgame_regret, evaluate, hint, report
from scorpion_agents.benchmark.bound import _lower_limit
from scorpion_env import Game, InputError, Replay, Rules, action_to_text, solve, solve_view
from tests.honest_reference import best_chances, game_of, guesses, layouts_of
from tests.support import SAMPLES, WINNABLE_DEAL

FACE_UP = Rules(hidden_columns=0)
BOUND = ["bound", "--deals", "0-199", "--layouts", 50, "--json"]


def figures(found):
    return {name: value for name, value in found.items() if name != "cpu_seconds"}


def test_solve_and_hint_give_the_exact_chances_of_a_view(scorpion):
    table = guesses()[0]
    (chance, after), view = best_chances(table, 4000), game_of(table).view()
    Path("view.txt").write_text(view.to_text())
    solved, hinted = (scorpion(command, "view.txt", "--json").json for command in ("solve", "hint"))
    assert (solved["status"], solved["lower"], hinted["chance"]) == ("exact", float(chance), float(chance))
    expected = {action_to_text(action): float(value) for action, value in after.items()}
    assert {move: lower for move, (lower, _) in solved["moves"].items()} == expected
    assert {move["move"]: move["chance"] for move in hinted["moves"]} == expected
    assert expected[solved["move"]] == expected[hinted["moves"][0]["move"]] == float(chance)
    for command in ("solve", "hint"):
        assert f"wins {float(chance):.1%} of the time. That is exact." in scorpion(command, "view.txt").out
    assert scorpion("solve", "view.txt", "--out", "line.json").refuses("has none")


def test_an_opening_view_gets_an_interval_and_no_chance(scorpion):
    view = Game.deal(WINNABLE_DEAL).view()
    Path("view.txt").write_text(view.to_text())
    assert "Raise --max-positions" in scorpion("solve", "view.txt", "--max-positions", 1000).out
    assert hint(view).chance is None


def test_analyse_gives_a_losing_moves_exact_cost(scorpion):
    blames = set()
    for table in (layout for guess in guesses()[4:7] for layout in layouts_of(guess)):
        (chance, after), game = best_chances(table, 12_000), game_of(table)
        for action in after if solve(game).status == "winnable" else ():
            replay = Replay(position=game.to_text(), actions=[action])
            found, cost = analyse(replay), float(chance - after[action])
            assert found.costs == pytest.approx((cost,))
            if found.outcome == "thrown_away":
                assert found.blame in ("provable", "misjudged" if cost else "bad_luck")
                replay.save("game.json")
                words = f"cost {100 * cost:.3g} points" if cost else "best play"
                assert words in scorpion("analyse", "game.json").out
                blames.add(bool(cost))
    assert blames == {True, False}


class BestPlayer:
    takes_views = True

    def __call__(self, view, mask):
        action = solve_view(view, actions=[]).action
        return mask.argmax() if action is None else action


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*step limit")
def test_wins_and_regret_add_up_to_the_best_play():
    """With only the reserve hidden, the whole game is an endgame."""
    arguments = {"deals": range(160), "rules": FACE_UP}
    results, best = evaluate("random", **arguments), bound(layouts=6, **arguments)
    found = endgame_regret(results)
    totals = (results.won + found.by_deal[:, 0])[~np.isnan(found.by_deal[:, 0])]
    assert (found.deals, found.reached, found.inexact) == (best["views"], best["views"], 0)
    error = 3 * totals.std() / np.sqrt(len(totals))
    assert abs(totals.mean() - best["share_of_winnable"]) < error < found.lower / 2
    assert endgame_regret(evaluate(BestPlayer(), deals=range(8), rules=FACE_UP)).upper == 0


def test_a_regret_stays_a_share_when_the_search_runs_out_of_positions():
    results = evaluate("heuristic", deals=[5_000_000, 5_000_002], rules=Rules(hidden_columns=1))
    found = endgame_regret(results, max_positions=2000)
    assert found.inexact == found.deals == 2
    assert 0 <= found.ci95[0] <= found.lower < found.upper <= found.ci95[1] <= 1
    assert (np.diff(found.by_deal) < 2).all()  # The gap between the bounds is not counted at every move.


def test_a_regret_stays_a_share_when_one_game_costs_more_than_a_win():
    found = endgame_regret(evaluate("random", deals=range(12), rules=FACE_UP))
    assert np.nanmax(found.by_deal) > 1
    one = endgame_regret(evaluate("random", deals=[np.nanargmax(found.by_deal[:, 0])], rules=FACE_UP))
    assert (one.lower, one.upper, one.deals, one.ci95) == (1, 1, 1, None)


def test_a_few_flawless_endgames_do_not_prove_that_the_regret_is_small():
    found = endgame_regret(evaluate(BestPlayer(), deals=range(6), rules=FACE_UP))
    assert found.upper == found.ci95[0] == 0 and found.ci95[1] > 0.25


@pytest.mark.slow
def test_a_report_shows_each_honest_agents_regret(scorpion):
    scorpion("bench", "random", "oracle", "--deals", "0-19", "--rules", FACE_UP, "--out", "out")
    (record,) = scorpion("report", "out", "--regret", "--unseen", 3, "--json").json["regrets"]
    found = endgame_regret(evaluate("random", deals=range(20), rules=FACE_UP), unseen=3)
    assert (record["agent"], record["lower"], record["unseen"]) == ("random", found.lower, 3)
    assert found.lower > 0
    assert "regrets" not in scorpion("report", "out", "--json").json
    with pytest.raises(InputError, match="sees the hidden cards"):
        endgame_regret(evaluate("oracle", deals=range(9)))


@pytest.mark.slow
def test_a_bound_is_the_same_on_workers_and_when_resumed(scorpion):
    whole = scorpion(*BOUND, "--out", "whole").json
    assert whole["share_of_winnable"] < whole["upper95"] < 1
    assert figures(scorpion(*BOUND, "--workers", 2).json) == figures(whole)
    shutil.copytree("whole", "part", ignore=shutil.ignore_patterns("bounds.csv"))
    start = "".join(Path("whole/bounds.csv").read_text().splitlines(keepends=True)[:81])
    Path("part/bounds.parts").mkdir()
    Path("part/bounds.parts/0.csv").write_text(start)
    assert scorpion("report", "part").refuses("unfinished")
    assert figures(scorpion(*BOUND, "--out", "part").json) == figures(whole)
    assert Path("part/bounds.csv").read_text().startswith(start)  # Even the CPU times are unchanged.
    assert scorpion(*BOUND, "--out", "whole", "--shortlist", 5).refuses("shortlist")


def test_an_edited_bound_is_refused(scorpion):
    shutil.copytree(SAMPLES / "bound-v2", "out")
    with Path("out/bounds.csv").open() as file:
        rows = list(csv.reader(file))
    rows[1 + WINNABLE_DEAL][rows[0].index("wins")] = "1"
    with Path("out/bounds.csv").open("w") as file:
        csv.writer(file).writerows(rows)
    assert scorpion("report", "out").refuses("checksum")
    assert scorpion("bound", "--deals", "0-29", "--layouts", 50, "--shortlist", 4, "--out", "out").refuses(
        "checksum"
    )


def test_a_stored_bound_is_a_ceiling_for_results_under_its_rules():
    same, other = (evaluate("random", deals=range(20), rules=rules) for rules in (Rules(), FACE_UP))
    (record,) = report(SAMPLES / "bound-v2").to_json()["bounds"]
    with (SAMPLES / "bound-v2" / "bounds.csv").open() as file:
        shares = [
            int(row["wins"]) / int(row["layouts"]) for row in csv.DictReader(file) if int(row["layouts"])
        ]
    assert (record["views"], record["share_of_winnable"]) == (len(shares), pytest.approx(np.mean(shares)))
    assert "Ceiling of honest play" in report([same, SAMPLES / "bound-v2"]).to_html()
    assert "Ceiling of honest play" not in report([other, SAMPLES / "bound-v2"]).to_html()


@pytest.mark.parametrize("views", [5, 50, 500])
def test_the_limit_is_too_low_at_most_one_time_in_twenty(views):
    rng = np.random.default_rng(0)
    for losses, mean in [
        (rng.beta(2, 12, (400, views)), 1 / 7),
        (1.0 * (rng.random((400, views)) < 0.1), 0.1),
    ]:
        limits = np.array([_lower_limit(row) for row in losses])
        assert (limits > mean).mean() <= 0.05
        assert views < 500 or limits.mean() > 0.6 * mean


def test_bad_input(scorpion):
    assert scorpion("bound", "--deals", "0-4", "--layouts", 10).refuses("none of the 5 deals")
    assert scorpion("bound", "--deals", "0-9", "--layouts", 0).refuses("layouts")
    with pytest.raises(InputError, match="unseen"):
        endgame_regret(evaluate("random", deals=range(9)), unseen=11)
