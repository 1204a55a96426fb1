"""The agent `optimal` and `optimality_gap`."""

import _thread
import functools
import threading

import numpy as np
import pytest

from scorpion_agents import duel, evaluate, load_agent, load_results, optimality_gap, play_game
from scorpion_agents.benchmark import gap
from scorpion_env import InputError, Rules, UndecidedError, ViewSolver, solve
from tests.honest_reference import best_chances, game_of, layouts_of
from tests.reference import Table

TINY = Rules.named("scorpion-tiny")
DEALS = range(5_000_000, 5_000_150)


@functools.cache
def played(agent, deals=DEALS, **options):
    return evaluate(agent, deals=deals, rules=TINY, **options)


def test_optimal_has_no_gap():
    found = optimality_gap(played("optimal"))
    assert found.gap == found.ci95[0] == np.nanmax(found.by_deal) == 0 < found.ci95[1]
    assert found.deals == played("optimal").summary()["winnable"]
    assert not played("optimal").summary()["faults"]


def test_optimal_plays_the_same_moves_in_any_order_and_with_any_seed():
    again = evaluate("optimal-v1", deals=DEALS[:40][::-1], rules=TINY, seed=1)
    assert all(again.replay(deal) == played("optimal").replay(deal) for deal in DEALS[:40])


@pytest.mark.parametrize("rules", ["scorpion", "wasp", "ranks=7,columns=5,hidden_columns=3,hidden_rows=2"])
def test_large_games_are_refused(rules):
    rules = Rules.from_text(rules)
    with pytest.raises(InputError, match="too large to solve exactly"):
        load_agent("optimal").reset(seed=0, rules=rules)
    with pytest.raises(UndecidedError, match="too large to solve exactly"):
        optimality_gap(evaluate("heuristic", deals=[5], rules=rules))


@pytest.mark.parametrize(("agent", "moves"), [("heuristic", None), ("random", None), ("heuristic", 3)])
def test_over_every_layout_the_costs_add_up_to_the_wins_that_were_missed(agent, moves):
    """Only the winnable layouts are graded. A game that is cut short stands for any kind of forfeit."""
    rules, solver, missed = Rules(ranks=3, columns=3, hidden_columns=1, hidden_rows=1), ViewSolver(), 0
    for deal in range(4):
        table = Table.deal(deal, rules)
        games, costs, wins = list(map(game_of, layouts_of(table))), 0.0, 0
        for game in games:
            if solve(game).status == "winnable":
                actions = play_game(agent, game.copy()).actions[:moves]
                costs += gap._summed_costs(solver, game.copy(), actions)
                for action in actions:
                    game.play(action)
                wins += game.is_won
        assert costs == pytest.approx(float(best_chances(table, 10**6)[0] * len(games)) - wins)
        missed += costs
    assert missed > 0


@pytest.mark.slow
def test_it_agrees_with_the_optimum_minus_the_win_rate():
    results = played("heuristic", range(5_000_000, 5_001_500))
    (found,), shares = gap.grade([results])
    differences = np.array(list(shares.values())) - results.won[~np.isnan(found.by_deal)]
    error = differences.std() / np.sqrt(found.deals)
    assert abs(found.gap - differences.mean()) < 3 * error
    assert 0.1 < found.ci95[0] < found.gap < found.ci95[1] < found.gap + 2 * error


def test_the_unwinnable_deals_make_no_difference():
    assert optimality_gap(played("heuristic", winnable_only=True)) == optimality_gap(played("heuristic"))


def test_an_illegal_first_move_forfeits_the_whole_optimum():
    with pytest.warns(UserWarning, match="illegal move"):
        results = evaluate(lambda _, mask: int(mask.argmin()), deals=DEALS, rules=TINY, move_seconds=None)
    (found,), shares = gap.grade([results])
    assert found.gap == pytest.approx(np.mean(list(shares.values())))


def test_several_agents_get_the_gaps_that_each_gets_alone():
    several = [played("random"), played("heuristic", DEALS[100:]), played("heuristic")]
    for together, alone in zip(gap.grade(several).gaps, map(optimality_gap, several), strict=True):
        np.testing.assert_array_equal(together.by_deal, alone.by_deal)


@pytest.mark.slow
def test_workers_give_the_same_gap():
    progress = []
    found = optimality_gap(played("random"), workers=2, on_progress=lambda *told: progress.append(told))
    assert found == optimality_gap(played("random"))
    assert progress[-1] == ("grading", found.deals, found.deals, "deals")


def test_ctrl_c_stops_it():
    optimality_gap(played("random"))  # Compile the kernels first.
    results = evaluate("heuristic", deals=range(1000), rules=Rules.named("scorpion-small"))
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        optimality_gap(results)


def test_an_inexact_search_raises(monkeypatch):
    monkeypatch.setattr(gap, "MAX_POSITIONS", 300)
    with pytest.raises(UndecidedError, match="not solved exactly"):
        optimality_gap(played("heuristic"))


def test_results_without_a_gap_are_refused(tmp_path):
    with pytest.raises(InputError, match="sees the hidden cards"):
        optimality_gap(played("oracle"))
    with pytest.raises(InputError, match="takes one Results"):
        optimality_gap([played("random")])
    with pytest.raises(InputError, match="can be won"):
        optimality_gap(played("random", (2,)))
    duel("heuristic", "random", rules=TINY, out=tmp_path)
    with pytest.raises(InputError, match="from a duel"):
        optimality_gap(load_results(tmp_path)[0])
