"""The door to compiled code, used from `numba.njit` as a user would."""

import numba
import numpy as np
import pytest
from hypothesis import given, settings

from scorpion_env import Game, Games, InputError, Rules, kernels, move_features, solve
from tests.support import any_rules, random_game, seeds, small_table

pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered")


@numba.njit
def tour(games, stream, solver, actions, features):
    """Row 0 is a game; the next rows become its view, a layout of that, and the game a move on."""
    game, view, layout, moved = games[0], games[1], games[2], games[3]
    kernels.copy(view, game)
    kernels.hide(view)
    kernels.sample(layout, view, stream)
    count = kernels.list_moves(view, actions)
    kernels.write_features(view, actions, count, features)
    kernels.copy(moved, game)
    if count:
        kernels.play(moved, np.int64(actions[0]))
    verdict, steps, spare = kernels.solve(game, solver), np.empty(256, np.int16), np.empty(256, np.int16)
    follows = (
        verdict != 1 or kernels.follow_line(game, steps, kernels.winning_line(solver, steps), spare) >= 0
    )
    return count, verdict, follows and kernels.shows(view, layout), kernels.is_deadlocked(view)


@settings(max_examples=12 if numba.config.DISABLE_JIT else 100)
@given(seeds, any_rules)
def test_the_kernels_agree_with_the_python_api(seed, rules):
    for game in (random_game(seed, rules), Game.from_text(small_table(seed, rules).to_text(), rules=rules)):
        rows, actions = kernels.to_positions(Games.of([game] * 4)), np.empty(kernels.MAX_MOVES, np.int16)
        features, expected = (
            np.empty((kernels.MAX_MOVES, 84), np.float32),
            move_features(game.observation(), rules=rules),
        )
        count, verdict, sound, deadlocked = tour(
            rows, kernels.new_stream(seed), kernels.new_solver(60), actions, features
        )
        assert sorted(actions[:count]) == game.legal_actions()
        np.testing.assert_equal(features[:count], expected["features"][:count])
        assert ("unwinnable", "winnable", "unknown")[verdict] == solve(game, max_positions=60).status
        assert (sound, deadlocked) == (True, game.view().deadlock() is not None)
        assert list(kernels.to_views(rows[:3], rules=rules)) == [game.view()] * 3
        if count:
            game.play(actions[0])
        assert kernels.to_games(rows[3:], rules=rules)[0].key() == game.key()


def test_hashes_tell_positions_apart_and_layouts_are_numbered():
    (view,) = kernels.to_positions(Game.deal(5, rules=Rules(hidden_columns=1)).view())
    layouts = np.empty(720, kernels.POSITION)
    for number, layout in enumerate(layouts):
        kernels.nth_layout(layout, view, number)
    assert kernels.unseen_count(view) == 6
    assert len({kernels.hash_position(layout) for layout in layouts}) == 720
    for layout in layouts:
        kernels.hide(layout)
    assert {kernels.hash_position(layout) for layout in layouts} == {kernels.hash_position(view)}


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: kernels.to_positions([Game.deal(0)]), "come from a Game"),
        (lambda: kernels.to_games(np.zeros(2)), "POSITION"),
        (lambda: kernels.to_games(np.zeros(2, kernels.POSITION)), "never filled in"),
        (lambda: kernels.to_games(kernels.to_positions(Game.deal(0).view())), "are views"),
        (lambda: kernels.new_solver(0), "max_positions"),
        (lambda: kernels.new_solver(10, version=9), "version"),
        (lambda: kernels.new_stream(-1), "seed"),
    ],
)
def test_the_python_side_checks_its_input(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
