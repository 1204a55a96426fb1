"""The public kernels, called from `numba.njit` code as a user would call them."""

import numba
import numpy as np
import pytest
from hypothesis import given, settings

from scorpion_env import Game, Games, InputError, Rules, kernels, move_feature_names, move_features, solve
from tests.support import all_rules, random_game, seeds, small_table, with_hidden_cards_permuted

pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered")


@numba.njit
def tour(games, stream, solver, actions, features):
    """From the game in row 0, fill the next rows with its view, a layout and the game after one move."""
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
@given(seeds, all_rules)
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


@settings(max_examples=6 if numba.config.DISABLE_JIT else 300)
@given(seeds, all_rules)
def test_the_solvers_versions_agree_and_their_lines_win(seed, rules):
    for game in (random_game(seed, rules), Game.from_text(small_table(seed, rules).to_text(), rules=rules)):
        rows, (steps, spare) = kernels.to_positions(Games.of([game])), np.empty((2, 256), np.int16)
        first, second = (kernels.new_solver(300, version=version) for version in (1, 2))
        old, new = kernels.solve(rows[0], first), kernels.solve(rows[0], second)
        assert new == old or (old, new) == (-1, 1)
        if new == 1:
            assert kernels.follow_line(rows[0], steps, kernels.winning_line(second, steps), spare) >= 0


def test_a_mended_line_wins_and_fails_less_often_than_a_followed_one():
    solver, (steps, mended, spare) = kernels.new_solver(300), np.empty((3, 256), np.int16)
    follows = mends = 0
    for deal in (5, 6, 11) if numba.config.DISABLE_JIT else range(300):
        game, after = rows = kernels.to_positions(Games.deal([deal] * 2))
        if kernels.solve(rows[0], solver) == 1:
            length = kernels.winning_line(solver, steps)
            for action in Game.deal(deal).legal_actions():
                kernels.copy(after, game)
                kernels.play(after, action)
                follows += kernels.follow_line(after, steps, length, spare) >= 0
                if (count := kernels.mend_line(after, steps, length, mended)) >= 0:
                    assert kernels.follow_line(after, mended, count, spare) == count
                    mends += 1
    assert mends > follows or numba.config.DISABLE_JIT


@settings(max_examples=6 if numba.config.DISABLE_JIT else 100)
@given(seeds, all_rules)
def test_features_version_2_are_the_effects_and_the_outlook_of_the_visible_cards(seed, rules):
    game = random_game(seed, rules)
    shown, twin = (
        move_features(one.observation(), rules=rules, version=2)
        for one in (game, with_hidden_cards_permuted(game, seed))
    )
    np.testing.assert_equal(shown, twin)
    assert shown["features"].shape[1] == len(set(move_feature_names(2)))
    views, count = kernels.to_positions(game.view()), len(game.legal_actions())
    outlook, alone = np.empty((2, kernels.OUTLOOK_SIZE), np.float32)
    effects = np.empty((count, kernels.EFFECTS_SIZE), np.float32)
    cycles = np.full((2 + 2 * count, kernels.MAX_TRAITS), -1, np.int16)
    kernels.write_effects(views[0], shown["actions"], count, outlook, effects, cycles)
    for place, action in enumerate([*shown["actions"][:count], None]):
        after = views.copy()
        if action is not None:
            kernels.play(after[0], np.int64(action))
        kernels.write_outlook(after[0], alone, cycles[-1])
        size = cycles[-1].argmin() + 1
        np.testing.assert_equal(cycles[0 if action is None else 1 + 2 * place, :size], cycles[-1, :size])
    np.testing.assert_equal(outlook, alone)
    counts = np.hstack([effects, np.tile(outlook, (count, 1))])
    np.testing.assert_equal(np.sign(counts), np.sign(shown["features"][:count]))
