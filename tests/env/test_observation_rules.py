"""An observation records its rules, so a function that reads it never assumes the wrong ones."""

import contextlib
import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from scorpion_env import (
    Game,
    Games,
    InputError,
    MaskInObservation,
    MoveFeatures,
    Rules,
    View,
    Views,
    action_mask,
    card_graph,
    move_features,
    permute_suits,
)

WASP = Rules.named("wasp")
VARIANTS = [WASP, Rules(reserve="when_stuck"), Rules(lift_suits=False), Rules.named("scorpion-ii")]
READERS = [action_mask, move_features, card_graph, View.from_observation]


def row_of(batch, row=0):
    return {key: part[row] for key, part in batch.items()}


def final_observation(rules):
    envs = gym.make_vec("Scorpion-v0", 2, rules=rules, autoreset_mode="SameStep", max_episode_steps=1)
    envs.reset(seed=5)
    return envs.step([0, 0])[4]["final_obs"][0]


SOURCES = {
    "game": lambda rules: Game.deal(5, rules=rules).observation(),
    "view": lambda rules: Game.deal(5, rules=rules).view().observation(),
    "games": lambda rules: row_of(Games.deal([5], rules=rules).observation()),
    "env": lambda rules: gym.make("Scorpion-v0", rules=rules).reset(seed=5)[0],
    "open env": lambda rules: gym.make("ScorpionOpen-v0", rules=rules).reset(seed=5)[0],
    "pickled env": lambda rules: pickle.loads(pickle.dumps(gym.make("Wasp-v0", rules=rules))).reset(seed=5)[
        0
    ],
    "wrapper": lambda rules: MaskInObservation(gym.make("Wasp-v0", rules=rules)).reset(seed=5)[0]["obs"],
    "final": final_observation,
}


@pytest.mark.parametrize("rules", VARIANTS, ids=str)
@pytest.mark.parametrize("source", SOURCES)
def test_readers_default_to_the_rules_of_the_observation(source, rules):
    observation, views = SOURCES[source](rules), Games.deal([5], rules=rules).views()
    assert type(observation) is dict
    assert View.from_observation(observation) == views[0]
    np.testing.assert_equal(action_mask(observation), views.action_mask()[0])
    for read in (move_features, card_graph):
        np.testing.assert_equal(read(observation), row_of(read(views)))


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync", "async"])
def test_every_vector_mode_keeps_the_rules(mode):
    with contextlib.closing(gym.make_vec("Wasp-v0", 2, mode)) as envs:
        for observations in (envs.reset(seed=5)[0], envs.step(np.zeros(2, int))[0]):
            assert Views.from_observation(observations) == Games.deal([5, 6], rules=WASP).views()


def test_the_vector_envs_of_stable_baselines3_keep_the_rules():
    vec_env = pytest.importorskip("stable_baselines3.common.vec_env")
    envs = vec_env.DummyVecEnv([lambda: gym.make("Wasp-v0")])
    assert Views.from_observation(envs.reset()).rules == WASP


@pytest.mark.parametrize(
    "change",
    [
        dict,
        copy.deepcopy,
        lambda observation: pickle.loads(pickle.dumps(observation)),
        lambda observation: permute_suits(observation, [1, 0, 3, 2]),
    ],
)
def test_a_copy_keeps_the_rules(change):
    assert View.from_observation(change(Game.deal(5, rules=WASP).observation())).rules == WASP


@pytest.mark.parametrize("read", READERS)
def test_rules_that_contradict_the_observation_are_refused(read):
    with pytest.raises(InputError, match="has the rules wasp, not scorpion"):
        read(Game.deal(5, rules=WASP).observation(), rules=Rules())


def test_the_default_rules_are_checked_against_views_when_they_are_explicit():
    with pytest.raises(InputError, match="have the rules wasp"):
        move_features(Games.deal([5], rules=WASP).views(), rules=Rules.named("scorpion"))


def test_explicit_rules_apply_where_the_observation_does_not_contradict_them():
    as_lists = {key: part.tolist() for key, part in Game.deal(5, rules=WASP).observation().items()}
    assert View.from_observation(as_lists, rules=WASP) == Game.deal(5, rules=WASP).view()
    only_dealt_differently = Game.deal(5, rules=Rules.named("scorpion-ii")).observation()
    assert View.from_observation(only_dealt_differently, rules=Rules()).rules == Rules()


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
def test_the_spaces_are_unchanged_and_plain_scorpion_records_nothing():
    plain, wasp = gym.make("Scorpion-v0", rules=Rules()), gym.make("Wasp-v0")
    assert plain.observation_space == wasp.observation_space
    assert plain.reset(seed=0)[0]["tableau"].dtype.metadata is None
    check_env(wasp.unwrapped, skip_render_check=True)


def test_move_features_refuse_a_vector_env_that_mixes_rules():
    envs = gym.vector.SyncVectorEnv([lambda: gym.make("Scorpion-v0"), lambda: gym.make("Wasp-v0")])
    with pytest.raises(InputError, match="mixes rules"):
        MoveFeatures(envs)
