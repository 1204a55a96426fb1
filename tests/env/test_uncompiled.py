"""Tests that are short enough to run with `NUMBA_DISABLE_JIT=1`, which measures the kernels' coverage."""

import contextlib
import copy
import dataclasses
import random

import gymnasium as gym
import numpy as np
import pytest

from scorpion_env import (
    Game,
    Games,
    IllegalMoveError,
    InputError,
    LineSolver,
    PositionError,
    Rules,
    View,
    Views,
    action_mask,
    bound_game,
    card_graph,
    list_lines,
    move_features,
    solve,
    solve_deals,
    solve_sample,
    solve_view,
)
from tests.honest_reference import best_chances, endgame, game_of, guesses, layouts_of
from tests.reference import Table, can_be_won
from tests.support import random_actions, small_table

pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered")  # SplitMix64 overflows on purpose.
RULES = [Rules(), Rules(7, "kings", "when_stuck", False), Rules(2, "any", "anytime", False)]
SMALL = Rules.named("scorpion-small")


@pytest.mark.parametrize("rules", [*RULES, SMALL])
def test_games_views_and_verdicts(rules):
    rng = random.Random(0)
    for table in [Table.deal(5, rules)] + [small_table(seed, rules) for seed in range(25)]:
        game, truth = Game.from_text(table.to_text(), rules=rules), can_be_won(table, 500)
        status = solve(game, max_positions=80).status
        assert truth is None or status in ("unknown", "winnable" if truth else "unwinnable")
        view = View.from_observation(game.observation(), rules=rules)
        assert view.sample(np.random.default_rng(0)).view() == view == game.view()
        assert not (truth and view.is_provably_lost())
        assert np.abs(move_features(game.observation(), rules=rules)["features"]).max() <= 1
        for action in [*rng.sample(range(365), 20), 364]:
            with contextlib.suppress(IllegalMoveError):
                game.play(action)
                table = table.after(action)
        assert (game.to_text(), game.legal_actions()) == (table.to_text(), table.legal_actions())


@pytest.mark.filterwarnings("ignore::scorpion_env.UndecidedWarning")
@pytest.mark.parametrize("rules", RULES)
def test_batches(rules):
    games = Games.of(Game.from_text(small_table(seed, rules).to_text(), rules=rules) for seed in range(16))
    games = copy.copy(Games.concatenate([games, Games.deal([5], rules=rules)]))
    views, rng = games.views(), np.random.default_rng(0)
    assert views == Views.from_observation(games.observation(), rules=rules)
    verdicts, after = games.verdicts(max_positions=80), games.move_verdicts(max_positions=80)
    assert not after[verdicts == 0].any()
    assert not (views.is_provably_lost() & (verdicts == 1)).any()
    actions = np.where(games.is_over, -1, games.action_mask().argmax(1))[:-1]
    _, parents, chances = views[:-1].outcomes(actions)
    np.testing.assert_allclose(np.bincount(parents, chances), 1)
    layouts, parents = views.sample_winnable(rng, 1, max_draws=2, max_positions=80)
    assert layouts.views() == views[parents]
    places = games.hidden_cards()
    assert views.fill(places) == games
    for wrong in (np.full_like(places, -1), np.minimum(places, 0)):
        with pytest.raises(PositionError):
            views.fill(wrong)
    with pytest.raises(IllegalMoveError):
        games.step(games.action_mask().argmin(1))


@pytest.mark.parametrize("rules", RULES)
def test_honest_play(rules):
    rng = np.random.default_rng(0)
    for table in (endgame(seed, rules) for seed in range(20)):
        game, truth = game_of(table), best_chances(table, 1000)
        best = solve_view(game.view(), max_positions=400)
        assert truth is None or best.lower <= float(truth[0]) <= best.upper
        if best.exact and best.winnable:
            assert bound_game(game, rng, layouts=24).share == pytest.approx(best.lower / best.winnable)
    game = Game.deal(5, rules=dataclasses.replace(rules, hidden_columns=1, empty_column="kings"))
    assert bound_game(game, rng, layouts=8, shortlist=2, max_positions=1500).share > 0


def test_a_sample_of_an_endgame():
    layouts = Games.of(map(game_of, layouts_of(guesses()[0])))
    found = solve_sample(layouts)
    assert found.lower == found.upper == float(best_chances(guesses()[0], 4000)[0])
    assert found.actions[0] in layouts[0].legal_actions()
    solver = LineSolver(layouts)
    assert max(map(solver.bounds, list_lines(layouts[0].view()))) == (found.lower, found.upper)
    with pytest.raises(InputError):
        solve_sample(Games.deal([0, 1]))


def test_deals():
    assert solve_deals(range(12))[0].nonzero()[0].tolist() == [5, 6, 11]
    for rules in (SMALL, Rules(0, ranks=5, columns=3)):
        assert Game.deal(0, rules=rules).to_text() == Table.deal(0, rules).to_text()
    assert Game.deal("pysol:1").to_text().startswith("Reserve: 9C 2H 6H")


@pytest.mark.parametrize("rules", [Rules(), SMALL])
def test_graphs(rules):
    env = gym.make("ScorpionCards-v0", rules=rules, hidden_info=True)
    graph, info = env.reset(seed=5)
    assert (graph["cards"][:, 1] == (info["hidden_cards"][:, 0] >= 0)).all()
    np.testing.assert_equal(graph, card_graph(Game.deal(5, rules=rules).observation()))


@pytest.mark.parametrize("rules", [Rules(), Rules(0, "any", ranks=4)])
def test_slots(rules):
    envs = gym.make_vec("ScorpionMoves-v0", 2, rules=rules, autoreset_mode="SameStep", max_episode_steps=6)
    env, rng = gym.make("ScorpionMoves-v0", rules=rules), np.random.default_rng(0)
    np.testing.assert_equal(env.reset(seed=5)[0], envs.reset(seed=0, options={"deal": 5})[0][0])
    features, _, _, _, info = envs.step(np.array([0, 24]))
    assert info["illegal_action"].tolist() == [False, True]
    np.testing.assert_equal(env.step(0)[0], features[0])
    for _ in range(8):
        features, _, _, _, info = envs.step(random_actions(info["action_mask"], rng))
        np.testing.assert_equal(
            {"actions": info["actions"], "features": features}, move_features(envs.games.views())
        )


@pytest.mark.parametrize("reward", ["shaped", "potential"])
def test_episodes(reward):
    batch, single = (
        gym.make_vec("Scorpion-v0", 2, mode, reward=reward) for mode in ("vector_entry_point", "sync")
    )
    rng, step = np.random.default_rng(0), batch.reset(seed=[0, 1])
    single.reset(seed=0)
    for _ in range(60):
        assert (action_mask(step[0]) == step[-1]["action_mask"]).all()
        actions = random_actions(step[-1]["action_mask"], rng) * (rng.random(2) < 0.9)
        np.testing.assert_equal(step := batch.step(actions), single.step(actions))


@pytest.mark.parametrize(
    ("key", "place", "value"),
    [
        ("tableau", 6, 60),
        ("tableau", 6, 34),
        ("tableau", 6, 53),
        ("tableau", 4, 52),
        ("face_down", 20, 1),
        ("reserve", 0, 2),
        ("completed", 0, 1),
        ("completed", 0, 2),
    ],
)
def test_forgeries(key, place, value):
    observation = {name: np.array(part) for name, part in Game.deal(0).observation().items()}
    observation[key].flat[place] = value
    with pytest.raises(PositionError):
        action_mask(observation)


@pytest.mark.parametrize("change", [{"ranks": 6}, {"columns": 3}])
def test_an_observation_of_a_larger_game(change):
    observation = {name: part.tolist() for name, part in Game.deal(0, rules=SMALL).observation().items()}
    with pytest.raises(PositionError, match="does not exist"):
        action_mask(observation, rules=dataclasses.replace(SMALL, **change))
