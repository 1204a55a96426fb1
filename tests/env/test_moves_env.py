"""`ScorpionMoves-v0` is `Scorpion-v0` seen through `move_features`."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from hypothesis import given, settings
from hypothesis import strategies as st

from scorpion_env import (
    DEAL,
    Game,
    Games,
    IllegalMoveError,
    InputError,
    MoveFeatures,
    move_features,
    permute_actions,
    permute_suits,
)
from tests.env.test_batch import assert_same
from tests.support import all_rules, random_actions, random_game, small_table, with_hidden_cards_permuted

OPEN = {"open_cards": True, "render_mode": "ansi"}
MOVES = "ScorpionMoves-v0"
seeds = st.integers(0, 2**32)
# Four Kings with six gaps to go to, and the reserve. In Wasp, action 0 is legal here too.
FULL = (
    "Reserve: 2C 3C 4C\n"
    + ":\n" * 6
    + ": "
    + " ".join(
        rank + suit for rank in "A23456789TJQK" for suit in "CDHS" if rank + suit not in ("2C", "3C", "4C")
    )
)


def assert_shows(ours, theirs, rules):
    """A reset or a step of this env, and the same of `Scorpion-v0`."""
    shown = move_features(theirs[0], rules=rules)
    slots = {"actions": shown["actions"], "action_mask": (shown["actions"] >= 0).astype(np.int8)}
    present = {"_actions": theirs[-1]["_deal"]} if "_deal" in theirs[-1] else {}
    assert_same(ours, (shown["features"], *theirs[1:-1], theirs[-1] | slots | present))


def choose(info, their_info, rng):
    """Slots, some of them empty, and the actions that they stand for."""
    masks = info["action_mask"]
    anywhere = rng.integers(masks.shape[-1], size=masks.shape[:-1])
    slots = np.where(rng.random(masks.shape[:-1]) < 0.1, anywhere, random_actions(masks, rng))
    actions = np.take_along_axis(info["actions"], slots[..., None], -1)[..., 0]
    return slots, np.where(actions < 0, their_info["action_mask"].argmin(-1), actions)


@settings(max_examples=25)
@given(all_rules, seeds, st.sampled_from(["shaped", "sparse", "potential"]), st.booleans())
def test_the_single_env_plays_as_scorpion_does(rules, seed, reward, is_small):
    options = {"rules": rules, "reward": reward, "hidden_info": True, "max_episode_steps": 30}
    ours, theirs, rng = (
        gym.make(MOVES, **options),
        gym.make("Scorpion-v0", **options),
        np.random.default_rng(seed),
    )
    start = {"position": small_table(seed, rules).to_text()} if is_small else None
    step, their_step = (env.reset(seed=seed, options=start) for env in (ours, theirs))
    while True:
        assert_shows(step, their_step, rules)
        assert step[0] in ours.observation_space
        assert_same(ours.unwrapped.action_masks(), step[-1]["actions"] >= 0)
        if any(step[2:4]):
            break
        slot, action = choose(step[-1], their_step[-1], rng)
        step, their_step = ours.step(slot), theirs.step(action)


@settings(max_examples=15)
@given(all_rules, seeds, st.sampled_from([{}, {"threads": 2}, {"copy": False}, OPEN]))
def test_the_vector_env_plays_as_scorpion_does(rules, seed, options):
    ours, theirs = (
        gym.make_vec(name, 5, rules=rules, max_episode_steps=25, **options) for name in (MOVES, "Scorpion-v0")
    )
    rng, step, their_step = np.random.default_rng(seed), ours.reset(seed=seed), theirs.reset(seed=seed)
    for _ in range(40):
        assert_shows(step, their_step, rules)
        assert_same(ours.action_masks(), step[-1]["actions"] >= 0)
        slots, actions = choose(step[-1], their_step[-1], rng)
        step[0][...] = 7  # what a caller does to an observation stays out of the next
        idle = rng.random(5) < 0.05
        step, their_step = (
            ours.step(np.ma.array(slots, mask=idle)),
            theirs.step(np.ma.array(actions, mask=idle)),
        )


@settings(max_examples=10)
@given(all_rules, seeds, st.sampled_from(AutoresetMode))
def test_the_wrapper_gives_the_same_with_or_without_the_tableau(rules, seed, mode):
    quick, slow = (
        MoveFeatures(
            wrap(gym.make_vec("Scorpion-v0", 4, rules=rules, max_episode_steps=9, autoreset_mode=mode))
        )
        for wrap in (lambda envs: envs, gym.vector.VectorWrapper)
    )
    rng = np.random.default_rng(seed)
    assert_same(quick.reset(seed=seed), slow.reset(seed=seed))
    for _ in range(25):
        actions = random_actions(quick.action_masks(), rng)
        assert_same(step := quick.step(actions), slow.step(actions))
        if mode == AutoresetMode.DISABLED and (done := step[2] | step[3]).any():
            assert_same(*(envs.reset(options={"reset_mask": done}) for envs in (quick, slow)))


@settings(max_examples=25)
@given(all_rules, seeds)
def test_no_hidden_card_changes_an_observation(rules, seed):
    game = random_game(seed, rules)
    games = Games.of([game, *(with_hidden_cards_permuted(game, other) for other in range(3))])
    features, info = gym.make_vec(MOVES, 4, rules=rules, **OPEN).reset(options={"games": games})
    assert (features == features[0]).all()
    assert (info["actions"] == info["actions"][0]).all()


@pytest.mark.parametrize(("rules", "slots"), [("scorpion", 25), ("wasp", 313)])
def test_gymnasium_accepts_it(rules, slots):
    env = gym.make(MOVES, rules=rules)
    assert env.action_space == gym.spaces.Discrete(slots)
    assert env.observation_space == gym.spaces.Box(-1, 1, (slots, 84), np.float32)
    check_env(env.unwrapped, skip_render_check=True)


def test_every_slot_can_hold_a_move():
    env = gym.make(MOVES, illegal="raise")
    features, info = env.reset(options={"position": FULL})
    assert info["action_mask"].all()
    assert_same(features, move_features(Game.from_text(FULL).observation())["features"])
    assert DEAL not in env.step(24)[4]["actions"]


def test_an_empty_slot_is_illegal_even_where_the_first_action_is_legal():
    position = FULL.replace("AC AD", "AD AC")
    env = gym.make(MOVES, rules="wasp")
    features, info = env.reset(options={"position": position})
    assert 0 in info["actions"]
    after, reward, _, _, info = env.step(312)
    assert (reward, info["illegal_action"]) == (-0.01, True)
    assert_same(after, features)


@pytest.mark.parametrize(
    ("slot", "error", "words"),
    [(24, IllegalMoveError, "slot 24 is empty"), (25, InputError, "0 to 24"), (-1, InputError, "0 to 24")],
)
def test_a_refused_slot_changes_nothing(slot, error, words):
    env, envs = gym.make(MOVES, illegal="raise"), gym.make_vec(MOVES, 2, illegal="raise")
    env.reset(seed=0)
    envs.reset(seed=0)
    with pytest.raises(error, match=words):
        env.step(slot)
    with pytest.raises(error, match=f"env 1.*{words}"):
        envs.step(np.array([0, slot]))
    assert Games.of([env.unwrapped.game, *envs.games]) == Games.deal([0, 0, 1])


def test_observations_outlive_later_steps_and_copies_play_on():
    envs = gym.make_vec(MOVES, 64)
    kept = envs.reset(seed=0)
    copied, twin = copy.deepcopy(kept), pickle.loads(pickle.dumps(envs))
    for _ in range(8):
        assert_same(envs.step(np.zeros(64, int)), twin.step(np.zeros(64, int)))
    assert_same(kept, copied)


def test_what_a_caller_writes_into_an_observation_reaches_no_later_one():
    envs, rng = gym.make_vec(MOVES, 64), np.random.default_rng(0)
    features, info = envs.reset(seed=0)
    for _ in range(8):
        slots = np.where(rng.random(64) < 0.2, 24, random_actions(info["action_mask"], rng))
        features[...] = -0.0
        del features  # The env may now reuse the array.
        features, _, _, _, info = envs.step(slots)
        assert features.tobytes() == move_features(envs.games.views())["features"].tobytes()


def test_renaming_the_suits_leaves_each_move_in_its_slot():
    envs, order = gym.make_vec(MOVES, 2, autoreset_mode="SameStep", max_episode_steps=1), [1, 2, 3, 0]
    envs.reset(seed=3)
    info = envs.step(np.zeros(2, int))[4]
    renamed = permute_suits(info, order)
    assert_same(renamed["final_obs"], info["final_obs"])
    for ours, theirs in ((renamed, info), (renamed["final_info"], info["final_info"])):
        assert_same(ours["action_mask"], theirs["action_mask"])
        assert_same(ours["actions"], permute_actions(theirs["actions"], order))
