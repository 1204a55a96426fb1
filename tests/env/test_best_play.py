import _thread
import functools
import itertools
import json
import math
import threading
from fractions import Fraction

import pytest

from scorpion_env import Game, IllegalMoveError, InputError, Rules, View, solve_view
from scorpion_env.solving.belief import search as honest
from tests.honest_reference import (
    best_chances,
    endgame,
    game_of,
    guesses,
    hidden_cards,
    late_view,
    layouts_of,
)
from tests.support import LAST_MOVE, WINNABLE_DEAL

OPTIONS = [
    pytest.param(Rules(4, *options), marks=[pytest.mark.slow] * (options[0] == "any"))
    for options in itertools.product(["kings", "any"], ["anytime", "when_stuck"], [True, False])
]
SEEDS = range(14)


@functools.cache
def known_views(rules):
    """Return small positions, with the reference's probability of winning before and after each move."""
    tables = [endgame(seed, rules) for seed in SEEDS] + guesses(rules)
    return [(table, *found) for table in tables if (found := best_chances(table, 4000))]


@pytest.mark.parametrize("rules", OPTIONS, ids=str)
def test_it_equals_a_plain_expectimax(rules):
    # In Wasp, a small position that can be lost at all is nearly always lost in every layout.
    assert sum(0 < chance < 1 or rules.empty_column == "any" for _, chance, _ in known_views(rules)) >= 3
    for table, chance, after in known_views(rules):
        best = solve_view(game_of(table).view())
        assert (best.lower, best.upper, best.exact) == (float(chance), float(chance), True)
        assert best.moves == {move: (float(value), float(value)) for move, value in after.items()}


@pytest.mark.parametrize("rules", OPTIONS, ids=str)
def test_any_budget_gives_a_true_interval(rules):
    inexact = 0
    for table, chance, after in known_views(rules):
        for budget in (1, 10, 100, 1000):
            best = solve_view(game_of(table).view(), max_positions=budget)
            assert best.lower <= float(chance) <= best.upper
            assert all(lower <= float(after[move]) <= upper for move, (lower, upper) in best.moves.items())
            inexact += not best.exact
    assert inexact


def share_won_by_following(table, budget):
    solved, wins = functools.cache(functools.partial(solve_view, max_positions=budget, actions=[])), 0
    for layout in layouts_of(table):
        game, seen = game_of(layout), set()
        while (action := solved(game.view()).action) is not None:
            assert game.key() not in seen, f"it goes in circles from\n{table.to_text()}"
            seen.add(game.key())
            game.play(action)
        wins += game.is_won
    return float(Fraction(wins, math.factorial(len(hidden_cards(table)))))


@pytest.mark.slow
@pytest.mark.parametrize("rules", OPTIONS, ids=str)
def test_following_the_action_wins_what_it_claims_and_never_loops(rules):
    budget, exact = 20_000, 0
    for table in [endgame(seed, rules, 3) for seed in range(8)] + guesses(rules) + [endgame(834, rules)]:
        best = solve_view(game_of(table).view(), max_positions=budget, actions=[])
        if best.exact:
            assert share_won_by_following(table, budget) == best.lower
            exact += 1
        assert share_won_by_following(table, 30) <= best.upper
    assert exact >= 12


def test_the_interval_narrows_as_the_budget_grows():
    view = late_view(WINNABLE_DEAL, 7)
    found = [solve_view(view, max_positions=10**power, actions=[]) for power in range(8)]
    assert [best.lower for best in found] == sorted(best.lower for best in found)
    assert [best.upper for best in found] == sorted((best.upper for best in found), reverse=True)
    assert len({(best.lower, best.upper) for best in found}) > 2
    assert found[-1].exact
    assert 0 < found[-1].lower <= found[-1].winnable


def test_reference_views(reference_data):
    cases = list(map(json.loads, (reference_data / "exact-views.jsonl").read_text().splitlines()))
    assert cases
    for case in cases:
        best = solve_view(View.from_text(case["view"]))
        assert best.lower == best.upper == case["best_play_wins"] / case["layouts"]
        assert best.winnable == case["winnable"] / case["layouts"]


@pytest.mark.parametrize("rules", [Rules(), Rules(7), Rules.named("wasp")], ids=str)
def test_an_opening_view_keeps_to_its_budget(rules):
    view = Game.deal(WINNABLE_DEAL, rules=rules).view()
    best = solve_view(view, max_positions=20_000)
    assert 0 <= best.lower < best.upper <= 1
    assert best.action in best.moves
    assert list(best.moves) == view.legal_actions()
    assert best.positions < 40_000


def test_a_game_that_is_over():
    game = Game.from_text(LAST_MOVE)
    game.play(solve_view(game.view()).action)
    best = solve_view(game.view())
    assert (best.lower, best.upper, best.moves, best.action) == (1, 1, {}, None)


def test_a_full_memory_leaves_a_true_interval(monkeypatch):
    view = late_view(WINNABLE_DEAL, 7)
    chance = solve_view(view, actions=[]).lower
    monkeypatch.setattr(honest, "MAX_GRAPH_BYTES", 0)
    best = solve_view(view)
    assert best.lower <= chance <= best.upper
    assert not best.exact


def test_ctrl_c_stops_it():
    solve_view(late_view(WINNABLE_DEAL, 3))  # Compile the kernels first.
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        solve_view(Game.deal(WINNABLE_DEAL).view(), max_positions=10**12)


def test_bad_input():
    game = Game.deal(WINNABLE_DEAL)
    with pytest.raises(InputError, match="takes a View"):
        solve_view(game)
    with pytest.raises(InputError, match="max_positions"):
        solve_view(game.view(), max_positions=0)
    with pytest.raises(InputError, match="list of moves"):
        solve_view(game.view(), actions="deal")
    with pytest.raises(IllegalMoveError):
        solve_view(game.view(), actions=["KS>1"])
