"""Each method of Games and Views equals its single twin, and Views know no hidden card."""

import _thread
import collections
import contextlib
import copy
import itertools
import pickle
import threading

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from scipy import stats

from scorpion_env import (
    DEAL,
    Game,
    Games,
    IllegalMoveError,
    InputError,
    Rules,
    UndecidedWarning,
    Views,
    action_mask,
    move_features,
    solve,
)
from tests.support import (
    SAMPLES,
    all_rules,
    any_rules,
    few_ranks_rules,
    random_actions,
    random_game,
    seeds,
    small_table,
    with_hidden_cards_permuted,
)

WASP = Rules.named("wasp")
VERDICTS = {"winnable": 1, "unwinnable": 0, "unknown": -1}
rng = np.random.default_rng


def mixed_games(seed, rules):
    small = [Game.from_text(small_table(seed + more, rules).to_text(), rules=rules) for more in range(4)]
    return [
        *small,
        random_game(seed, rules),
        Game.from_text(":\n" * rules.columns, rules=rules),
        small[0].copy(),
    ]


def after(game, action):
    game = game.copy()
    if action >= 0:
        game.play(action)
    return game


def some_actions(batch, seed):
    return np.where(batch.is_over, -1, random_actions(batch.action_mask(), rng(seed)))


@given(seeds, all_rules)
def test_rows_answer_as_single_games_and_views_do(seed, rules):
    games = mixed_games(seed, rules)
    views = [game.view() for game in games]
    for batch, singles in ((Games.of(games), games), (Games.of(games).views(), views)):
        assert (len(batch), batch.rules) == (len(singles), rules)
        assert [row.key() for row in batch] == [single.key() for single in singles]
        assert [np.flatnonzero(mask).tolist() for mask in batch.action_mask()] == [
            single.legal_actions() for single in singles
        ]
        assert list(zip(batch.is_won, batch.is_over, strict=True)) == [(s.is_won, s.is_over) for s in singles]
        for key, part in batch.observation().items():
            np.testing.assert_array_equal(
                part, [single.observation()[key] for single in singles], strict=True
            )
        keys = batch.keys()
        assert (keys[:, None] == keys).tolist() == [[a.key() == b.key() for b in singles] for a in singles]
        assert [row.key() for row in pickle.loads(pickle.dumps(batch))] == [row.key() for row in batch]
    batch = Games.of(games)
    assert batch.views() == Views.of(views) == Views.from_observation(batch.observation(), rules=rules)
    assert batch.views().is_provably_lost().tolist() == [view.is_provably_lost() for view in views]
    np.testing.assert_equal(move_features(batch.views()), move_features(batch.observation(), rules=rules))
    np.testing.assert_equal(action_mask(batch.views()), batch.action_mask())
    actions = some_actions(batch, seed)
    assert [game.key() for game in batch.step(actions)] == [
        after(game, action).key() for game, action in zip(games, actions, strict=True)
    ]
    assert batch == Games.of(games)  # a step changes nothing in place


@settings(max_examples=60)
@given(seeds, any_rules | few_ranks_rules)
def test_outcomes_and_samples_equal_a_single_views(seed, rules):
    views = Games.of(mixed_games(seed, rules)).views()
    actions = some_actions(views, seed)
    followers, parents, chances = views.outcomes(actions)
    assert list(zip(parents, chances, followers, strict=True)) == [
        (row, chance, follower)
        for row, (view, action) in enumerate(zip(views, actions, strict=True))
        for chance, follower in (view.outcomes(action) if action >= 0 else [(1, view)])
    ]
    twin = rng(seed)
    assert views.sample(rng(seed), 3) == Games.of(view.sample(twin) for view in views for _ in range(3))


@settings(max_examples=60)
@given(seeds, all_rules)
def test_verdicts_are_the_solvers(seed, rules):
    games, limit = mixed_games(seed, rules), {"max_positions": 300}
    assert Games.of(games).verdicts(**limit).tolist() == [VERDICTS[solve(g, **limit).status] for g in games]
    for game, found in zip(games, Games.of(games).move_verdicts(**limit), strict=True):
        assert not np.delete(found, game.legal_actions()).any()
        for action in game.legal_actions():
            assert {found[action], VERDICTS[solve(after(game, action), **limit).status]} != {0, 1}


@pytest.mark.parametrize("rules", ["scorpion", "scorpion,reserve=when_stuck", "scorpion-ii,lift_suits=false"])
def test_move_verdicts_are_exact_along_winning_lines(rules):
    """The moves of one game share a table of lost positions, which these searches lean on."""
    games = Games.deal(range(400), rules=Rules.from_text(rules))
    games = games[games.verdicts() == 1]
    for step in range(30):
        rows, actions = np.nonzero(games.action_mask())
        found = games.move_verdicts()
        assert (found[rows, actions] == games[rows].step(actions).verdicts()).all()
        games = games.step(np.where(games.is_over, -1, random_actions(found, rng(step))))


@settings(max_examples=25)
@given(seeds, all_rules)
@pytest.mark.filterwarnings("ignore::scorpion_env.UndecidedWarning")
def test_nothing_on_views_changes_with_the_hidden_cards(seed, rules):
    def everything(games):
        views, effort = Games.of(games).views(), {"max_draws": 6, "max_positions": 100}
        layouts, parents = views.sample_winnable(rng(0), 2, **effort)
        followers, *chances = views.outcomes(some_actions(views, 0))
        return [
            [pickle.dumps(part) for part in (views, layouts, followers, views.sample(rng(0)))],
            [views.keys().tolist(), parents, chances, views.observation(), views.is_provably_lost()],
            [views.move_risks(rng(0), samples=2, **effort), move_features(views)],
        ]

    games = mixed_games(seed, rules)
    np.testing.assert_equal(
        everything(games), everything([with_hidden_cards_permuted(g, seed) for g in games])
    )


def test_winnable_layouts_are_uniform_and_risks_are_their_shares():
    checked = 0
    for deal in range(100):
        game = Game.deal(deal, rules=Rules(hidden_columns=1))
        game.play(DEAL)
        views = Views.of([game.view()])
        layouts = views.sample(rng(0), 200)
        layouts = layouts[np.unique(layouts.keys(), return_index=True)[1]]
        winnable = layouts[layouts.verdicts() == 1]
        if not 1 < len(winnable) < len(layouts) == 6:
            continue
        drawn = collections.Counter(views.sample_winnable(rng(deal), 120)[0].keys().tolist())
        assert drawn.keys() == set(winnable.keys().tolist())
        assert stats.chisquare(list(drawn.values())).pvalue > 1e-4
        exact = np.where(views.action_mask(), (winnable.move_verdicts() == 0).mean(0), np.nan)
        np.testing.assert_allclose(views.move_risks(rng(deal), samples=200), exact, atol=0.15)
        if (checked := checked + 1) == 3:
            return
    pytest.fail("too few views had some layouts winnable and some not")


def test_a_view_with_no_winnable_layout_gets_none():
    views = Games.deal([5, 1, 6]).views()
    layouts, parents = views.sample_winnable(rng(0), 3)
    assert (parents.tolist(), layouts.views()) == ([0, 0, 0, 2, 2, 2], views[parents])
    assert np.isnan(views.move_risks(rng(0), samples=2)).all(1).tolist() == [False, True, False]
    assert len(views.sample_winnable(rng(0), 50, max_draws=20)[0]) <= 40


def test_an_undecided_layout_is_never_silently_lost():
    views = Games.deal([5]).views()
    with pytest.warns(UndecidedWarning, match="max_positions"):
        assert not len(views.sample_winnable(rng(0), 2, max_positions=3)[0])
    with pytest.warns(UndecidedWarning):
        assert np.isnan(views.move_risks(rng(0), samples=2, max_positions=3)).all()
    games = Games.deal([5])
    assert (games.move_verdicts(max_positions=3)[games.action_mask()] == -1).any()


@pytest.mark.filterwarnings("ignore::scorpion_env.UndecidedWarning")
@pytest.mark.parametrize("rules", [Rules(), WASP])
def test_threads_change_no_answer(rules):
    games = Games.deal(range(60), rules=rules)

    def answers(**effort):
        return [
            games.verdicts(**effort),
            games.move_verdicts(**effort),
            games[:8].views().sample_winnable(rng(0), 2, max_draws=30, **effort)[0].keys().tolist(),
            games[:8].views().move_risks(rng(0), samples=2, max_draws=30, **effort),
        ]

    np.testing.assert_equal(answers(max_positions=200, threads=3), answers(max_positions=200))


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("method", ["verdicts", "move_verdicts"])
def test_ctrl_c_stops_a_search_on_every_thread(method, threads):
    games = Games.deal(range(2000), rules=WASP)  # hours of work at the default limit
    getattr(games[:1], method)(max_positions=1)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.05, _thread.interrupt_main).start()
        getattr(games, method)(threads=threads)
    assert Games.deal([5, 9]).verdicts(threads=threads).tolist() == [1, 0]


def test_indexing():
    games = Games.deal(range(5))
    assert games[-1].to_text() == Game.deal(4).to_text()
    assert games[[3, 3, 0]] == Games.deal([3, 3, 0]) != games[[3, 0, 3]]
    assert games[::-2] == games[np.array([4, 2, 0], np.uint8)] == Games.deal(iter([4, 2, 0]))
    assert games[np.arange(5) > 2] == Games.concatenate([games[3:4], games[:0], games[4:]])
    assert Games.deal([0, "pysol:24"])[1].key() == Game.deal("pysol:24").key()
    games[0].play(DEAL)
    games.observation()["tableau"][:] = 0
    assert games == Games.deal(range(5)) == copy.deepcopy(games)
    with pytest.raises(AttributeError):
        games.rules = WASP


@pytest.mark.parametrize("games", [Games.deal([]), Games.of([]), Games.concatenate([]), Games.deal([1])[[]]])
def test_zero_rows_are_fine(games):
    views = Views.from_observation(games.observation())
    assert games.step([]).move_verdicts(threads=2).shape == views.move_risks(rng(0)).shape == (0, 365)
    assert (
        len(views.sample(rng(0), 3))
        == len(views.outcomes([])[0])
        == len(views.sample_winnable(rng(0), 2)[0])
        == 0
    )
    assert len(np.unique(games.keys())) == len(games.verdicts()) == len(move_features(views)["actions"]) == 0


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda games: games.step([DEAL]), "2 whole numbers"),
        (lambda games: games.step([364.0, 364.0]), "not float64"),
        (lambda games: games.step([True, True]), "not bool"),
        (lambda games: games.step([[DEAL], [DEAL, DEAL]]), "cannot read"),
        (lambda games: games.step([DEAL, -2]), "row 1"),
        (lambda games: games.step(np.array([DEAL, 2**64 - 1], np.uint64)), "row 1"),
        (lambda games: games.views().outcomes([365, DEAL]), "row 0"),
        (lambda games: games[2], "out of range"),
        (lambda games: games[[True]], "2 bools"),
        (lambda games: games[0, 1], "an index"),
        (lambda games: games["a":], "cannot take"),
        (lambda games: games.verdicts(max_positions=0), "max_positions"),
        (lambda games: games.move_verdicts(threads=0), "threads"),
        (lambda games: games.views().sample(0), "generator"),
        (lambda games: games.views().sample(rng(0), 10**12), "too large"),
        (lambda games: games.views().sample_winnable(rng(0), 10**12), "too large"),
        (lambda games: games.views().move_risks(rng(0), samples=0), "samples"),
        (lambda games: games[[0] * 4000].views().outcomes([DEAL] * 4000), "too large"),
        (lambda games: Games.of([games[0], Game.deal(0, rules=WASP)]), "cannot mix rules"),
        (lambda games: Games.of(games.views()), "item 0 is View"),
        (lambda games: Views.of(games), "item 0 is Game"),
        (lambda games: Views.concatenate([games.views(), games]), "item 1 is Games"),
        (lambda games: Views.from_observation(games[0].observation()), "leading axis"),
        (lambda games: action_mask(games.views(), rules=WASP), "have the rules"),
        (lambda _: Games.deal(range(10**8)), "too large"),
        (lambda _: Games.deal(itertools.count()), "too large|at most"),
        (lambda _: Games.deal([1.5]), "deal number"),
        (lambda _: Games.deal(7), "flat list"),
        (lambda _: Games.deal("test-winnable", rules=WASP), "cannot decide deal"),
    ],
)
def test_bad_input_is_refused(call, cause):
    with pytest.raises(InputError, match=cause):
        call(Games.deal([5, 6]))


def test_an_illegal_action_names_its_row_and_its_reason():
    with pytest.raises(IllegalMoveError, match="row 1: the reserve has already been dealt"):
        Games.deal([5, 6]).step([-1, DEAL]).step([DEAL, DEAL])


@pytest.mark.parametrize("name", ["Scorpion-v0", "Wasp-v0"])
def test_envs_return_to_a_snapshot(name):
    envs, env = gym.make_vec(name, 3), gym.make(name)
    envs.reset(seed=5)
    observation = envs.step([DEAL] * 3)[0]
    saved, actions = envs.unwrapped.games, envs.action_masks().argmax(1)
    np.testing.assert_equal(saved.observation(), observation)
    moved = envs.step(actions)
    assert envs.unwrapped.games == saved.step(actions) != saved
    assert envs.reset(options={"games": saved})[1]["deal"].tolist() == [-1] * 3
    np.testing.assert_equal(envs.step(actions)[:4], moved[:4])
    for given_games in (saved, saved[1:2]):
        envs.reset(options={"games": saved.step(actions)})
        envs.reset(options={"games": given_games, "reset_mask": np.array([False, True, False])})
        assert envs.unwrapped.games == saved.step(actions * [1, 0, 1] - [0, 1, 0])
    env.reset(options={"game": (game := saved[0])})
    env.step(actions[0])
    assert (game.key(), env.unwrapped.game.key()) == (saved[0].key(), saved.step(actions)[0].key())


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "single"])
def test_starts_is_a_pool_of_positions(mode):
    starts, met = Games.deal(range(6)).step([DEAL] * 6), []
    if mode == "single":
        env = gym.make("Scorpion-v0", starts=starts)
        for reset in range(12):
            env.reset(seed=None if reset else 0)
            met.append(env.unwrapped.game.key())
    else:
        envs = gym.make_vec("Scorpion-v0", 3, starts=starts, max_episode_steps=1, autoreset_mode=mode)
        envs.reset(seed=0)
        while len(met) < 12:
            met += [game.key() for game in envs.unwrapped.games]
            for _ in range(1 + (mode == "NextStep")):
                envs.step(envs.action_masks().argmax(1))
    assert sorted(met[:6]) == sorted(met[6:]) == sorted(game.key() for game in starts)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda envs, games: envs.reset(options={"games": games[:1]}), "a row for each env"),
        (lambda envs, games: envs.reset(options={"games": games.views()}), "takes Games"),
        (lambda envs, games: envs.reset(options={"games": games, "deal": 1}), "one start"),
        (lambda envs, _: envs.reset(options={"game": Game.deal(0, rules=WASP)}), "has the rules wasp"),
        (lambda _, games: gym.make("Wasp-v0", starts=games), "has the rules scorpion"),
        (lambda _, games: gym.make("Scorpion-v0", starts=games, deals=[1]), "not both"),
        (lambda _, games: gym.make("Scorpion-v0", starts=games[:0]), "no games"),
    ],
)
def test_bad_starts_are_refused_and_change_nothing(call, cause):
    envs = gym.make_vec("Scorpion-v0", 2)
    envs.reset(seed=7)
    with pytest.raises(InputError, match=cause):
        call(envs, Games.deal([5, 6]))
    assert envs.unwrapped.games == Games.deal([7, 8])


@pytest.mark.skipif(np.__version__ < "2", reason="the sample holds arrays that NumPy 2 pickled")
def test_pickles_of_the_first_release_still_open():
    game, view, env, envs = pickle.loads((SAMPLES / "pickles-0.1.0.pickle").read_bytes())
    assert (game.actions, view) == ([DEAL], game.view())
    with contextlib.closing(env):
        env.step(DEAL)
        assert env.game.key() == game.key()
    envs.step([DEAL, DEAL])
    assert envs.games[0].key() == game.key()
