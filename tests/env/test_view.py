import collections
import itertools
import pickle

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from scorpion_env import DEAL, Game, PositionError, View, action_mask, move_features, solve
from tests.support import all_rules, random_game, seeds, small_table, with_hidden_cards_permuted


def everything_shown(game):
    env = gym.make("Scorpion-v0", rules=game.rules, render_mode="ansi", disable_env_checker=True)
    observation, info = env.reset(seed=0, options={"position": game.to_text()})
    view = game.view()
    sampled = view.sample(np.random.default_rng(0)).to_text()
    features = move_features(observation, rules=game.rules)
    return (
        observation,
        info,
        env.render(),
        features,
        view.key(),
        view.is_provably_lost(),
        sampled,
        pickle.dumps(view),
    )


@given(seeds, all_rules)
def test_permuting_the_hidden_cards_changes_nothing_that_is_shown(seed, rules):
    game = random_game(seed, rules)
    np.testing.assert_equal(everything_shown(game), everything_shown(with_hidden_cards_permuted(game, seed)))


def test_the_permutation_helper_really_permutes():
    assert with_hidden_cards_permuted(Game.deal(0), 1).key() != Game.deal(0).key()


def test_the_open_env_leaks_nothing_into_views_or_features():
    observation, _ = gym.make("ScorpionOpen-v0").reset(seed=3)
    assert View.from_observation(observation) == Game.deal(3).view()
    np.testing.assert_equal(move_features(observation), move_features(Game.deal(3).observation()))


def test_a_view_is_immutable_and_hashable():
    view = Game.deal(1).view()
    assert len({view, Game.deal(1).view(), pickle.loads(pickle.dumps(view)), Game.deal(2).view()}) == 2
    with pytest.raises(AttributeError):
        view.rules = None


def test_samples_are_uniform():
    view, rng = Game.deal(0).view(), np.random.default_rng(0)
    counts = collections.Counter()
    for _ in range(3000):
        world = view.sample(rng)
        assert world.view() == view
        words = world.to_text().split()
        counts.update(enumerate(words[1:4] + [word[1:3] for word in words if word[0] == "<"]))
    assert len(counts) == 15 * 15
    assert stats.chisquare(list(counts.values())).pvalue > 0.001


def layouts(game):
    """Every game that looks like this one."""
    template = game.view().to_text()
    reserve, _, columns = template.partition("\n") if template.startswith("Reserve") else ("", "", template)
    template = reserve.replace("??", "{}") + "\n" + columns.replace("??", "<{}>")
    hidden = set(game.to_text().replace("<", "").replace(">", "").split()) - set(
        game.view().to_text().split()
    )
    if len(hidden) <= 5:
        for order in itertools.permutations(sorted(hidden)):
            yield Game.from_text(template.format(*order), rules=game.rules)


@settings(max_examples=250)
@given(seeds, all_rules)
def test_outcomes_and_proofs_agree_with_every_layout(seed, rules):
    game = Game.from_text(small_table(seed, rules).to_text(), rules=rules)
    worlds, view = list(layouts(game)), game.view()
    if view.is_provably_lost():
        assert all(solve(world).status == "unwinnable" for world in worlds)
    for action in view.legal_actions()[-2:] if worlds else []:
        expected = collections.Counter()
        for world in worlds:
            world.play(action)
            expected[world.view()] += 1 / len(worlds)
            world.undo()
        assert {after: chance for chance, after in view.outcomes(action)} == pytest.approx(dict(expected))


@settings(max_examples=300)
@given(seeds, all_rules)
def test_a_move_marked_fatal_is_fatal(seed, rules):
    game = (
        Game.from_text(small_table(seed, rules).to_text(), rules=rules)
        if seed % 2
        else random_game(seed, rules)
    )
    shown = move_features(game.observation(), rules=rules)
    assert sorted(shown["actions"][shown["actions"] >= 0]) == game.legal_actions()
    for action in shown["actions"][shown["features"][:, 0] == 1][:5]:
        game.play(action)
        assert solve(game, max_positions=2000).status != "winnable"
        game.undo()


def test_the_visible_cards_prove_many_deals_lost_and_no_winnable_one():
    proven = [deal for deal in range(1500) if Game.deal(deal).view().is_provably_lost()]
    assert len(proven) > 200
    assert all(solve(Game.deal(deal)).status == "unwinnable" for deal in proven)


def test_outcomes_of_the_reserve_come_lazily():
    chance, after = next(Game.deal(0).view().outcomes(DEAL))
    assert chance == pytest.approx(1 / (15 * 14 * 13))
    assert DEAL not in after.legal_actions()


@settings(max_examples=600)
@given(
    seeds,
    st.sampled_from(["tableau", "face_down", "reserve", "completed"]),
    st.integers(0, 363),
    st.integers(-2, 55) | st.integers(-300, 300),
)
def test_a_forged_observation_is_refused_or_describes_a_real_view(seed, key, place, value):
    observation = random_game(seed).observation()
    forged = np.array(observation[key], np.int8 if abs(value) < 100 else np.int64)
    forged.flat[(place if seed % 2 else place % 7 * 52 + place // 52) % forged.size] = value
    observation[key] = forged
    try:
        view = View.from_observation(observation)
    except PositionError:
        with pytest.raises(PositionError):
            move_features(observation)
    else:
        assert view.sample(np.random.default_rng(0)).view() == view
        assert np.flatnonzero(action_mask(observation)).tolist() == view.legal_actions()
        assert (move_features(observation)["actions"] >= 0).sum() == len(view.legal_actions())


@pytest.mark.parametrize(
    "change",
    [
        {"tableau": np.zeros((7, 51), np.int8)},
        {"tableau": np.full((7, 52), np.nan)},
        {"tableau": np.full((7, 52), "AS")},
        {"face_down": np.zeros((2, 7, 52), np.int8)},
        {"reserve": 0.5},
        {"reserve": np.int64(257)},
        {"completed": None},
        {"completed": [[0], [0, 0]]},
    ],
)
def test_malformed_observations_are_refused(change):
    for read in (action_mask, move_features, View.from_observation):
        with pytest.raises(PositionError):
            read(Game.deal(0).observation() | change)


def test_observations_may_be_floats_lists_or_strided_batches():
    observation = Game.deal(0).observation()
    mask = action_mask(observation)
    for convert in (np.float32, lambda part: part.tolist()):
        assert (action_mask({key: convert(part) for key, part in observation.items()}) == mask).all()
    batch = {key: np.broadcast_to(part, (2, 3, *part.shape)) for key, part in observation.items()}
    assert (action_mask(batch) == mask).all()
    assert move_features(batch)["actions"].shape == (2, 3, 25)
