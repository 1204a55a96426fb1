"""`ScorpionVecEnv` behaves as Stable-Baselines3's `DummyVecEnv` does."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor, VecNormalize

from scorpion_agents.sb3 import ScorpionVecEnv
from scorpion_env import InputError, MoveFeatures
from tests.env.test_batch import assert_same
from tests.support import LAST_MOVE, random_actions

KINDS = [
    ("Scorpion-v0", False),
    ("Scorpion-v0", True),
    ("ScorpionCards-v0", False),
    ("ScorpionMoves-v0", False),
]


def both(name, features, **options):
    wrap = MoveFeatures if features else lambda env: env
    return (
        ScorpionVecEnv(3, env_id=name, features=features, **options),
        DummyVecEnv([lambda: wrap(gym.make(name, **options))] * 3),
    )


@pytest.mark.parametrize(("name", "features"), KINDS)
def test_the_batch_steps_as_dummy_vec_env_does(name, features):
    ours, theirs = both(name, features, max_episode_steps=20, hidden_info=True)
    rng, endings = np.random.default_rng(0), set()
    for seed, options in (
        (3, [{}, {"position": LAST_MOVE}, {}]),
        (None, [{"deal": 9}, {}, {}]),
        (2**40, None),
    ):
        for envs in (ours, theirs):
            envs.set_options(options)
            if seed is not None:
                envs.seed(seed)
        assert_same(ours.reset(), theirs.reset())
        for envs in (ours, theirs):  # By design, the two draw different later deals from one seed.
            envs.set_attr("np_random", np.random.default_rng(seed or 0))
        for _ in range(30):
            assert_same(tuple(ours.reset_infos), tuple(theirs.reset_infos))
            actions = random_actions(ours.env_method("action_masks"), rng)
            step = ours.step(actions)
            assert_same(step, theirs.step(actions))
            endings |= {info["TimeLimit.truncated"] for info in step[3] if "terminal_observation" in info}
    assert endings == {True, False}


def steps_of_both(wrap=lambda envs: envs):
    """Return the infos of our env and of `DummyVecEnv` for three steps, of which the last truncates."""
    found = []
    for envs in map(wrap, both("Scorpion-v0", True, max_episode_steps=3)):
        envs.seed(0)
        envs.reset()
        found.append([envs.step(np.argmax(envs.env_method("action_masks"), 1))[3] for _ in range(3)])
    return found


@pytest.mark.parametrize(
    "duplicate", [list, copy.copy, copy.deepcopy, lambda infos: pickle.loads(pickle.dumps(infos))]
)
def test_infos_can_be_copied_after_later_steps(duplicate):
    for ours, theirs in zip(*steps_of_both(), strict=True):
        copied = duplicate(ours)
        ours[0] = {}
        assert [type(copied), *map(type, copied)] == [list, dict, dict, dict]
        assert_same(copied, theirs)


def test_a_change_to_one_info_lasts_and_affects_no_other():
    ours, theirs = steps_of_both()
    for infos in ours + theirs:
        infos[0]["note"] = 1
        del infos[1:][0]["deal"]
        infos[-1]["action_mask"][:] = 0
    assert_same(ours, theirs)


def narrow_in_place(masks):
    masks[0][:100] = masks[2][100:] = False
    return masks


@pytest.mark.parametrize(
    "use",
    [
        np.stack,
        np.array,
        np.concatenate,
        lambda masks: np.stack(masks, 1),
        lambda masks: np.stack(masks, dtype=np.int8),
        lambda masks: np.stack(masks[:2]),
        lambda masks: np.stack(masks[::-1]),
        lambda masks: np.stack([masks[0], masks[1], ~masks[2]]),
        lambda masks: np.stack([masks[0][::-1], *masks[1:]]),
        lambda masks: np.stack(narrow_in_place(masks)),
        lambda masks: np.stack(masks).fill(True) or masks[1],
        lambda masks: masks[0].sum(),
        lambda masks: masks[0] | masks[1],
        lambda masks: pickle.loads(pickle.dumps(masks))[0],
    ],
)
def test_the_list_of_masks_behaves_like_that_of_dummy_vec_env(use):
    found = []
    for envs in both("Scorpion-v0", False):
        envs.seed(0)
        envs.reset()
        found.append(use(envs.env_method("action_masks")))
    assert type(found[0]) is type(found[1])
    assert_same(*found)


def test_the_wrappers_of_stable_baselines3_give_the_same_infos():
    ours, theirs = steps_of_both(
        lambda envs: VecMonitor(VecNormalize(envs, norm_obs=False), info_keywords=("deal",))
    )
    for info in ours[-1] + theirs[-1]:
        del info["episode"]["t"]
    assert_same(ours, theirs)


@pytest.mark.parametrize(("name", "features"), KINDS)
def test_its_attributes_are_those_of_dummy_vec_env(name, features):
    ours, theirs = both(name, features, render_mode="ansi")
    for envs in (ours, theirs):
        envs.seed(0)
        envs.reset()
        envs.set_attr("level", 2, indices=[0, 2])
        assert (envs.get_attr("level", [2]), envs.has_attr("level")) == ([2], False)
        with pytest.warns(UserWarning, match="rgb_array"):
            assert envs.get_images() == [None] * 3
    for attribute in (
        "action_space",
        "observation_space",
        "render_mode",
        "rules",
        "metadata",
        "np_random_seed",
    ):
        assert ours.get_attr(attribute) == theirs.get_attr(attribute)
    assert ours.metadata == theirs.metadata
    assert_same(ours.get_attr("action_masks")[1](), theirs.get_attr("action_masks")[1]())
    assert_same(ours.env_method("action_masks", indices=2), theirs.env_method("action_masks", indices=2))
    assert ours.env_method("render", indices=[2, 0]) == theirs.env_method("render", indices=[2, 0])


def test_it_renders_as_dummy_vec_env_does():
    import pygame

    ours, theirs = both("Scorpion-v0", False, render_mode="rgb_array")
    for envs in (ours, theirs):
        envs.seed(0)
        envs.reset()
    assert_same(ours.render(), theirs.render())
    envs = ScorpionVecEnv(2, render_mode="human")
    envs.reset()
    pygame.display.get_surface().fill("black")
    assert envs.render() is None
    assert pygame.surfarray.array3d(pygame.display.get_surface()).any()
    envs.close()


@pytest.mark.parametrize(("seed", "options"), [(1, None), (1, [{}, {"deal": 9}, {}]), (2**64, None)])
def test_a_seed_gives_the_later_deals_of_the_vector_env(seed, options):
    ours, native = ScorpionVecEnv(3), gym.make_vec("Scorpion-v0", 3)
    ours.seed(seed)
    ours.set_options(options)
    ours.reset()
    native.reset(seed=seed)
    for _ in range(3):
        ours.reset()
        assert [info["deal"] for info in ours.reset_infos] == native.reset()[1]["deal"].tolist()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"env_id": "ScorpionText-v0"}, "no text"),
        ({"features": 2}, "True or False"),
        ({"features": True, "env_id": "ScorpionCards-v0"}, "tableau"),
        ({"features": True, "env_id": "ScorpionMoves-v0"}, "tableau"),
        ({"copy": False}, "copy"),
        ({"autoreset_mode": "SameStep"}, "autoreset_mode"),
        ({"vectorization_mode": "async"}, "vectorization_mode"),
        ({"rewrd": "sparse"}, "rewrd"),
    ],
)
def test_an_argument_that_cannot_take_effect_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        ScorpionVecEnv(**options)
