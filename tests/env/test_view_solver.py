"""Tests of `ViewSolver`, and of every belief search on small decks."""

import _thread
import functools
import json
import math
import random
import threading
from fractions import Fraction

import numpy as np
import pytest

from scorpion_env import (
    DEAL,
    Game,
    Games,
    IllegalMoveError,
    InputError,
    LineSolver,
    Rules,
    UndecidedError,
    ViewSolver,
    bound_game,
    list_lines,
    solve_sample,
    solve_view,
)
from tests.honest_reference import best_chances, game_of, guesses, late_view, layouts_of, small_opening
from tests.support import LAST_MOVE, WINNABLE_DEAL

TINY, SMALL = Rules.named("scorpion-tiny"), Rules.named("scorpion-small")
COUNTS = [10, pytest.param(120, marks=pytest.mark.slow)]


@functools.cache
def known_openings(count):
    """Return all the layouts of small openings, with the reference's wins before and after each move."""
    known = []
    for table in map(small_opening, range(count)):
        if found := best_chances(table, 15_000):
            games = Games.of(map(game_of, layouts_of(table)))
            known.append((games, found[0] * len(games), {a: p * len(games) for a, p in found[1].items()}))
    assert sum(0 < wins < len(games) for games, wins, _ in known) >= count // 10
    return known


@pytest.mark.parametrize("count", COUNTS)
def test_at_any_size_it_equals_a_plain_expectimax(count):
    solver = ViewSolver()
    for games, wins, after in known_openings(count):
        view = games[0].view()
        assert solver.wins(view) == wins
        assert {action: solver.wins(view, [action]) for action in view.legal_actions()} == after
        assert solver.winnable(view) == games.verdicts().sum()


@pytest.mark.parametrize("count", COUNTS)
def test_at_any_size_the_other_searches_equal_a_plain_expectimax(count):
    for games, wins, after in known_openings(count):
        view, chance = games[0].view(), float(wins / len(games))
        best, sampled = solve_view(view), solve_sample(games)
        assert best.lower == best.upper == sampled.lower == sampled.upper == chance
        assert best.moves == {action: (float(won / len(games)),) * 2 for action, won in after.items()}
        assert bound_game(games[0], np.random.default_rng(0), layouts=len(games)).wins == wins
        if len(lines := list_lines(view, max_positions=1 << 17)) < 300:
            solver = LineSolver(games, layout_positions=1 << 16)
            assert max(map(solver.bounds, lines), default=(0, 0)) == (chance, chance)


@pytest.mark.parametrize("count", COUNTS)
def test_following_the_best_action_wins_the_most_and_never_loops(count):
    choose = functools.cache(ViewSolver().best_action)
    for games, wins, _ in known_openings(count):
        won = 0
        for row in np.flatnonzero(games.verdicts()):
            game, seen = games[row], set()
            while not game.is_over and game.key() not in seen:
                seen.add(game.key())
                game.play(choose(game.view()))
            assert game.is_over or game.rules.empty_column == "any"
            won += game.is_won
        assert won == wins


def test_it_solves_endgames_of_the_full_deck():
    solver = ViewSolver()
    for table in guesses():
        chance, _ = best_chances(table, 10**5)
        assert solver.wins(game_of(table).view()) == chance * len(list(layouts_of(table)))


@pytest.mark.parametrize("rules", [TINY, pytest.param(SMALL, marks=pytest.mark.slow)], ids=str)
def test_reference_values(reference_data, rules):
    cases = map(json.loads, (reference_data / "small-decks.jsonl").read_text().splitlines())
    (values,) = [case["values"] for case in cases if Rules(**case["rules"]) == rules]
    solver, layouts = ViewSolver(), math.factorial(3 + rules.hidden_columns * rules.hidden_rows)
    assert values
    for deal, value in values.items():
        view = Game.deal(int(deal), rules=rules).view()
        assert solver.wins(view) == round(Fraction(value) * layouts)
        assert solve_view(view, actions=[]).lower == solver.wins(view) / layouts


@pytest.mark.parametrize(("rules", "deals"), [(TINY, 40), (SMALL, 2)], ids=str)
def test_no_answer_depends_on_earlier_calls(rules, deals):
    kept, rng = ViewSolver(), random.Random(0)
    for deal in range(deals):
        game = Game.deal(deal, rules=rules)
        while not game.is_over:
            view, action = game.view(), rng.choice(game.legal_actions())
            answers = [
                (
                    solver.wins(view, [action]),
                    solver.best_action(view),
                    solver.wins(view),
                    solver.winnable(view),
                )
                for solver in (kept, ViewSolver())
            ]
            assert answers[0] == answers[1]
            game.play(action if rng.random() < 0.2 else answers[0][1])


def test_it_raises_in_place_of_an_inexact_answer():
    view, raised = Game.deal(0, rules=SMALL).view(), 0
    wins = ViewSolver().wins(view)
    for power in range(8):
        try:
            assert ViewSolver(max_positions=10**power).wins(view) == wins
        except UndecidedError:
            raised += 1
    assert 0 < raised < 8
    with pytest.raises(UndecidedError, match="15 unseen cards"):
        ViewSolver().wins(Game.deal(WINNABLE_DEAL).view())


def test_ctrl_c_stops_it_and_leaves_it_usable():
    solver, view = ViewSolver(max_positions=10**12), Game.deal(0, rules=TINY).view()
    wins, hard = solver.wins(view), late_view(WINNABLE_DEAL, 10)
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        solver.wins(hard)
    assert solver.wins(view) == wins


def test_a_game_that_is_won():
    solver, game = ViewSolver(), Game.from_text(LAST_MOVE)
    game.play(solver.best_action(game.view()))
    assert solver.wins(game.view()) == solver.winnable(game.view()) == 1
    with pytest.raises(InputError, match="the game is over"):
        solver.best_action(game.view())


def test_bad_input():
    solver, game = ViewSolver(), Game.deal(0, rules=TINY)
    with pytest.raises(InputError, match="takes a View"):
        solver.wins(game)
    with pytest.raises(InputError, match="max_positions"):
        ViewSolver(max_positions=0)
    with pytest.raises(InputError, match="flat list"):
        solver.wins(game.view(), "deal")
    with pytest.raises(InputError, match="first reveal"):
        solver.wins(game.view(), [DEAL, DEAL])
    with pytest.raises(IllegalMoveError):
        solver.wins(game.view(), ["AS>1"])
