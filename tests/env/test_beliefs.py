"""Tests of `Views.fill`, `solve_sample`, `list_lines` and `LineSolver`."""

import _thread
import itertools
import pickle
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scorpion_env import (
    DEAL,
    Game,
    Games,
    IllegalMoveError,
    InputError,
    LineSolver,
    PositionError,
    Rules,
    UndecidedWarning,
    Views,
    list_lines,
    solve_sample,
    solve_view,
)
from scorpion_env.solving.belief import search
from tests.honest_reference import endgame, game_of, guesses, late_view, layouts_of, most_wins
from tests.support import LAST_MOVE, WINNABLE_DEAL, any_rules, random_game, seeds

OPTIONS = [
    Rules(4, *options)
    for options in itertools.product(["kings", "any"], ["anytime", "when_stuck"], [True, False])
]
WASP_WITH_EMPTY_COLUMNS = """
: <AS> 2S 3S 4S 5S 6S 7S 8S 9S TS JS QS KS
: AH 2H 3H 4H 5H 6H 7H 8H 9H TH JH QH KH
: AD 2D 3D 4D 5D 6D 7D 8D 9D TD JD QD KD
: AC 2C 3C 4C 5C 6C 7C 8C 9C TC JC QC KC
:
:
:
"""


def sample(view, count, seed=0):
    return Views.of([view]).sample(np.random.default_rng(seed), count)


def winnable_sample(view, count, seed=0):
    return Views.of([view]).sample_winnable(np.random.default_rng(seed), count)[0]


def unseen(games):
    return (games.hidden_cards()[0, :, 0] >= 0).sum()


def after_line(games, actions):
    """Play a line in every game, and check that only its last move reveals a card or wins."""
    before = unseen(games)
    for action in actions:
        assert unseen(games) == before
        games = games.step([action] * len(games))
    assert unseen(games) < before or games.is_won.all()
    return games


def wins_by_following(games, budget=20_000_000):
    actions = solve_sample(games, max_positions=budget).actions
    if not actions:
        return games.is_won.sum()
    games = after_line(games, actions)
    keys = games.views().keys()
    return sum(wins_by_following(games[keys == key], budget) for key in np.unique(keys))


@settings(max_examples=40)
@given(seeds, any_rules, st.integers(0, 3))
def test_fill_undoes_hidden_cards(seed, rules, count):
    views = Views.of([random_game(seed // part, rules).view() for part in (1, 2)])
    games = views.sample(np.random.default_rng(seed), count)
    filled = views.fill(games.hidden_cards())
    assert filled == games
    assert [game.to_text() for game in filled] == [game.to_text() for game in games]
    assert (filled.action_mask() == games.action_mask()).all()


@pytest.mark.parametrize("convert", [np.int64, np.float32, np.asfortranarray, np.ndarray.tolist])
def test_fill_takes_any_array_of_whole_numbers(convert):
    games = Games.deal(range(3))
    assert games.views().fill(convert(games.hidden_cards())) == games


@settings(max_examples=200)
@given(st.integers(0, 2), st.integers(0, 51), st.integers(0, 1), st.integers(-300, 300) | st.integers(-2, 8))
def test_fill_refuses_any_one_changed_number(row, card, part, value):
    games = Games.of([random_game(seed) for seed in range(3)])
    places = games.hidden_cards().astype(np.int64)
    places[row, card, part] = value + (value == places[row, card, part])
    with pytest.raises(PositionError, match=f"^row {row}: "):
        games.views().fill(places)


@pytest.mark.parametrize(
    ("card", "place", "cause"),
    [
        (0, [0, 0], "AC is not hidden"),
        (1, [-1, -1], "2C is hidden in the view, but is given no place"),
        (1, [0, 0], "2C and KC are both given"),
        (1, [0, 3], "no hidden card"),
        (1, [7, 256], "no hidden card"),
        (1, [7, 0.5], "no hidden card"),
        (1, [7, np.nan], "no hidden card"),
    ],
)
def test_fill_names_the_cause(card, place, cause):
    games = Games.deal([0])
    places = games.hidden_cards().astype(float)
    places[0, card] = place
    with pytest.raises(PositionError, match=cause):
        games.views().fill(places)


def test_fill_refuses_other_shapes():
    games = Games.deal(range(2))
    places = games.hidden_cards()
    for wrong in (places[0], places[:1], places[:, :51], places > 0, None, "cards"):
        with pytest.raises(InputError, match="shape"):
            games.views().fill(wrong)


@pytest.mark.parametrize("rules", OPTIONS, ids=str)
def test_over_every_layout_it_equals_solve_view_and_wins_what_it_claims(rules):
    exact = 0
    for table in [endgame(seed, rules, 3) for seed in range(5)] + guesses(rules)[:5]:
        games = Games.of(map(game_of, layouts_of(table)))
        found = solve_sample(games, max_positions=50_000)
        best = solve_view(games[0].view(), max_positions=50_000, actions=[])
        assert max(found.lower, best.lower) <= min(found.upper, best.upper)
        if found.exact and best.exact:
            assert wins_by_following(games) / len(games) == found.lower == best.lower
            exact += 1
    assert exact >= 8


@pytest.mark.parametrize("rules", [Rules(), Rules(3, reserve="when_stuck", lift_suits=False)], ids=str)
def test_from_the_opening_it_wins_what_it_claims(rules):
    games = winnable_sample(Game.deal(WINNABLE_DEAL, rules=rules).view(), 40)
    found = solve_sample(games)
    assert found.exact
    assert 0 < wins_by_following(games) / len(games) == found.lower


def test_repeated_rows_are_weights():
    changed = 0
    for table in guesses():
        games, lines = Games.of(map(game_of, layouts_of(table))), set()
        for favourite in range(len(games)):
            weighted = games[[*range(len(games)), *[favourite] * 6]]
            found = solve_sample(weighted)
            assert found.lower == found.upper == most_wins(weighted) / len(weighted)
            assert wins_by_following(weighted) / len(weighted) == found.lower
            lines.add(tuple(found.actions))
        changed += len(lines) > 1
    assert changed


def test_the_order_of_the_rows_has_no_effect():
    games = sample(late_view(WINNABLE_DEAL, 9), 200)
    assert solve_sample(games) == solve_sample(games[::-1])


def test_any_budget_gives_a_true_interval_and_a_line_that_reaches_it():
    games = sample(late_view(WINNABLE_DEAL, 7), 100)
    share = solve_sample(games).lower
    found = [solve_sample(games, max_positions=3**power) for power in range(13)]
    assert len({(one.lower, one.upper) for one in found}) > 3
    for one in found:
        assert one.lower <= share <= one.upper
        assert one.actions or not one.lower
        if one.actions:
            after = after_line(games, one.actions)
            keys = after.views().keys()
            groups = [after[keys == key] for key in np.unique(keys)]
            wins = sum(round(solve_sample(group).lower * len(group)) for group in groups)
            assert wins / len(games) >= one.lower


def test_games_with_nothing_to_guess():
    last = Games.of([Game.from_text(LAST_MOVE)] * 2)
    found = solve_sample(last)
    won, lost = after_line(last, found.actions), Games.deal([0, 0])
    assert found.lower == solve_sample(won).lower == 1
    assert (solve_sample(won).actions, solve_sample(lost).actions, solve_sample(lost).upper) == ([], [], 0)
    assert wins_by_following(Games.deal([WINNABLE_DEAL] * 3)) == 3


def test_a_full_memory_leaves_a_true_interval(monkeypatch):
    games = winnable_sample(Game.deal(WINNABLE_DEAL).view(), 500)
    share = solve_sample(games).lower
    monkeypatch.setattr(search, "MAX_GRAPH_BYTES", 0)
    found = solve_sample(games)
    assert found.lower <= share <= found.upper
    assert not found.exact
    after_line(games, found.actions)


def test_ctrl_c_stops_it():
    solve_sample(sample(late_view(WINNABLE_DEAL, 5), 20))  # Compile the kernels first.
    games = sample(Game.deal(WINNABLE_DEAL).view(), 200_000)
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        solve_sample(games, max_positions=10**12)


def test_bad_input():
    games = Games.deal([0, 0, 1])
    for wrong, cause in [
        (games, "row 2"),
        (games[:0], "empty"),
        (games.views(), "Games"),
        (games[0], "Games"),
    ]:
        with pytest.raises(InputError, match=cause):
            solve_sample(wrong)
    with pytest.raises(InputError, match="max_positions"):
        solve_sample(games[:1], max_positions=0)


@pytest.mark.parametrize("rules", OPTIONS, ids=str)
def test_the_best_listed_line_wins_what_the_best_policy_does(rules):
    exact = 0
    for table in [endgame(seed, rules, 3) for seed in range(3)] + guesses(rules)[:4]:
        games = Games.of(map(game_of, layouts_of(table)))
        best, solver = solve_sample(games, max_positions=50_000), LineSolver(games, layout_positions=4096)
        lines = list_lines(games[0].view(), max_positions=4096)
        found = [solver.bounds(line, max_positions=5000) for line in lines[:200]]
        if best.exact and lines.complete and len(lines) < 200 and all(low == high for low, high in found):
            assert max(found, default=(0, 0))[0] == best.lower
            exact += 1
    assert exact >= 3


@settings(max_examples=30)
@given(seeds, any_rules)
def test_listed_lines_are_legal_and_end_at_their_first_reveal(seed, rules):
    games = Games.of([random_game(seed, rules)])
    lines = list_lines(games[0].view(), max_positions=8)
    assert sorted(lines, key=len) == lines
    assert len({tuple(line) for line in lines}) == len(lines)
    for line in lines:
        after_line(games, line)


def test_a_list_that_lacks_lines_is_marked_incomplete():
    cut_short = 0
    for deal in range(40):
        view = Game.deal(deal).view()
        full = list_lines(view)
        assert full.complete
        for limit in (1, 2, 8, 32):
            lines = list_lines(view, max_positions=limit)
            assert lines == full or not lines.complete
            cut_short += lines != full
    assert cut_short > 20


def test_an_incomplete_list_warns_unless_the_caller_chose_the_limit(recwarn):
    view = Game.from_text(WASP_WITH_EMPTY_COLUMNS, rules=Rules.named("wasp")).view()
    chosen = list_lines(view, max_positions=4096)
    assert (chosen.complete, len(recwarn)) == (False, 0)
    with pytest.warns(UndecidedWarning, match="best line may be missing"):
        assert list_lines(view) == chosen
    assert repr(chosen).endswith("complete=False)")


def test_the_result_of_list_lines_works_as_a_list():
    lines = list_lines(Game.deal(WINNABLE_DEAL).view())
    assert isinstance(lines, list)
    assert repr(lines) == repr([*lines])
    assert lines[:1] + lines[1:] == lines
    restored = pickle.loads(pickle.dumps(lines))
    assert (restored, restored.complete) == (lines, True)


def test_with_no_card_hidden_the_listed_line_wins():
    view = late_view(WINNABLE_DEAL, 0)
    games, lines = sample(view, 2), list_lines(view)
    assert (lines, lines.complete) == ([solve_sample(games).actions], True)
    assert after_line(games, lines[0]).is_won.all()
    assert LineSolver(games).bounds(lines[0]) == (1, 1)
    with pytest.raises(InputError, match="has neither"):
        LineSolver(games).bounds(lines[0][:-1])
    cut_short = list_lines(view, max_positions=1)
    assert (cut_short, cut_short.complete) == ([], False)


def test_a_game_that_is_won_or_lost_has_a_complete_empty_list():
    won = Game.from_text(LAST_MOVE)
    won.play(won.legal_actions()[0])
    assert won.is_won
    all_seen = Games.deal(range(20), rules=Rules(hidden_columns=0)).step([DEAL] * 20)
    for game in (won, all_seen[all_seen.verdicts() == 0][0], Game.deal(1)):
        lines = list_lines(game.view())
        assert (lines, lines.complete) == ([], True)


def test_each_line_is_worth_the_sum_of_what_it_leads_to():
    view = Game.deal(WINNABLE_DEAL).view()
    games, shares = winnable_sample(view, 40), set()
    solver = LineSolver(games, layout_positions=1 << 16)
    for line in list_lines(view)[:6]:
        after = after_line(games, line)
        keys = after.views().keys()
        share = sum(wins_by_following(after[keys == key]) for key in np.unique(keys)) / len(games)
        for early in ({"floor": 0.99}, {"max_positions": 1}):
            lower, upper = LineSolver(games).bounds(line, **early)
            assert lower <= share <= upper
        assert solver.bounds(line) == (share, share)
        shares.add(share)
    assert len(shares) > 1


def test_bad_lines_are_refused():
    games = Games.deal([WINNABLE_DEAL])
    solver, line = LineSolver(games), list_lines(games[0].view())[-1]
    for wrong, cause in [
        ([], "has neither"),
        (line[:-1], "has neither"),
        ([DEAL, *line], "first reveal"),
        (DEAL, "flat list"),
    ]:
        with pytest.raises(InputError, match=cause):
            solver.bounds(wrong)
    with pytest.raises(IllegalMoveError):
        solver.bounds([0])
    with pytest.raises(InputError, match="floor"):
        solver.bounds(line, floor=np.nan)
    with pytest.raises(InputError, match="takes a View"):
        list_lines(games[0])
    with pytest.raises(InputError, match="row 1"):
        LineSolver(Games.deal([0, 1]))
