"""Every argument of an env takes effect or is refused, for every id and in every vector mode."""

import contextlib

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

from scorpion_env import DEAL, Game, InputError, Replay, Rules, render
from tests.env.test_batch import assert_same
from tests.env.test_vector_modes import NAMES, TEXT

MODES = ["vector_entry_point", "sync", "async"]


def some_actions(name):
    return ["deal", "pass"] if name == TEXT else np.array([0, 1] if name == "ScorpionMoves-v0" else [DEAL, 0])


@pytest.mark.parametrize("autoreset", AutoresetMode)
@pytest.mark.parametrize(
    ("name", "render_mode"), [*((name, "ansi_list") for name in NAMES), ("Scorpion-v0", "rgb_array_list")]
)
def test_a_list_render_mode_collects_the_frames_that_sync_mode_does(name, render_mode, autoreset):
    shared = {"render_mode": render_mode, "max_episode_steps": 3}
    ours = gym.make_vec(name, 2, autoreset_mode=autoreset, **shared)
    theirs = gym.make_vec(name, 2, "sync", {"autoreset_mode": autoreset}, **shared)
    assert (ours.render_mode, ours.metadata) == (theirs.render_mode, theirs.metadata)

    def frames(envs):
        envs.reset(seed=[1, 2])
        envs.step(some_actions(name))
        envs.reset(options={"reset_mask": np.array([False, True])})
        collected = [envs.render(), envs.render()]
        for _ in range(4):
            done = np.logical_or(*envs.step(some_actions(name))[2:4])
            if autoreset == AutoresetMode.DISABLED and done.any():
                envs.reset(options={"reset_mask": done})
        return [*collected, envs.call("render")]

    collected = frames(ours)
    assert [list(map(len, one)) for one in collected[:2]] == [[2, 1], [0, 0]]
    assert_same(collected, frames(theirs))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", NAMES)
def test_an_iterator_of_deals_serves_every_env(name, mode):
    for deals in ((2 * n for n in range(1, 4)), iter([2, 4, 6])):
        with contextlib.closing(gym.make_vec(name, 2, mode, deals=deals)) as envs:
            played = np.array([envs.reset(seed=None if n else 0)[1]["deal"] for n in range(3)])
        assert sorted(played.flat) == [2, 2, 4, 4, 6, 6]


def test_a_used_up_iterator_is_named_as_the_cause():
    deals = iter([1])
    next(deals)
    with pytest.raises(InputError, match=r"iterator .* used up"):
        gym.make("Scorpion-v0", deals=deals)


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("Scorpion-v0", {"reveal_reward": 0.5, "reward": "sparse"}),
        ("Scorpion-v0", {"suit_reward": 1, "reward": "sparse"}),
        ("Scorpion-v0", {"copy": "no"}),
        ("ScorpionCards-v0", {"open_cards": True}),
        ("ScorpionMoves-v0", {"open_cards": True}),
        (TEXT, {"legal_moves": "no"}),
    ],
)
def test_an_argument_that_would_have_no_effect_is_refused(make, name, arguments):
    with pytest.raises(InputError, match=next(iter(arguments))):
        make(name, **arguments)


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_the_rules_of_an_env_cannot_be_changed_silently(make):
    env = make("Scorpion-v0").unwrapped
    with pytest.raises(AttributeError):
        env.rules = Rules.named("wasp")
    with pytest.warns(UserWarning, match="ignores the reset option 'rules'"):
        env.reset(options={"rules": "wasp"})


@pytest.mark.parametrize("draw", [render.to_table, render.to_png, render.to_gif])
def test_a_text_does_not_switch_the_hidden_cards_on(draw):
    with pytest.raises(InputError, match="show_hidden"):
        draw(Replay(deal=0) if draw is render.to_gif else Game.deal(0), show_hidden="no")
