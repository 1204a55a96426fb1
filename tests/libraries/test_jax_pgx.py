"""The JAX env works with pgx's own utilities, and differs from pgx only as the guide says."""

import functools

import jax
import numpy as np
import pgx
import pytest
from pgx.experimental import act_randomly, auto_reset

from scorpion_env import Game, Games, action_from_text
from scorpion_env.jax import Scorpion
from tests.support import LAST_MOVE

GAMES = 32
KEYS = jax.random.split(jax.random.key(0), GAMES)
WINNING_MOVE = action_from_text("AH>1")


def test_the_common_fields_have_the_shapes_and_dtypes_of_a_pgx_game_for_one_player():
    envs = Scorpion(), pgx.make("2048")
    ours, theirs = (jax.jit(jax.vmap(env.init))(KEYS) for env in envs)
    assert envs[0].num_players == envs[1].num_players
    for name in ("rewards", "current_player", "terminated", "truncated"):
        np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name), strict=True)


@pytest.mark.parametrize("has_pool", [True, False])
def test_auto_reset_keeps_the_reward_and_the_flags_and_starts_the_next_game(has_pool):
    env = Scorpion(max_episode_steps=15)
    init = functools.partial(env.init, pool=env.pool(Games.deal(range(50))) if has_pool else None)
    step, wrapped_step = jax.jit(jax.vmap(env.step)), jax.jit(jax.vmap(auto_reset(env.step, init)))
    states, endings, unfinished = jax.jit(jax.vmap(init))(KEYS), np.zeros(2), np.zeros(GAMES, bool)
    for key in jax.random.split(jax.random.key(1), 50):
        actions, games = act_randomly(key, states.legal_action_mask), env.to_games(states)
        expected = step(states.replace(terminated=unfinished, truncated=unfinished), actions)
        assert env.to_games(expected) == games.step(np.asarray(actions))
        states = wrapped_step(states, actions, jax.random.split(key, GAMES))
        for name in ("reward", "rewards", "terminated", "truncated"):
            np.testing.assert_array_equal(getattr(states, name), getattr(expected, name))
        ended = np.asarray(states.terminated | states.truncated)
        assert env.to_games(states)[~ended] == env.to_games(expected)[~ended]
        assert not states.step_count[ended].any() and states.position.undealt[ended].all()
        endings += states.terminated.sum(), states.truncated.sum()
    assert endings.all()


def test_after_auto_reset_a_win_shows_in_the_reward_and_not_in_is_won():
    env, last_move = Scorpion(reward="sparse"), Games.of([Game.from_text(LAST_MOVE)] * GAMES)
    step = jax.jit(jax.vmap(auto_reset(env.step, env.init)))
    actions = np.full(GAMES, WINNING_MOVE)
    states = step(env.from_games(last_move), actions, KEYS)
    assert (states.terminated & (states.reward == 1) & ~states.is_won).all()

    # A game that was already over has an all-true mask, which must not let a move through.
    states = step(env.from_games(last_move.step(actions)), actions, KEYS)
    assert (states.terminated & (states.reward == 0) & (states.step_count == 0)).all()


def test_an_illegal_action_ends_a_game_of_pgx_but_not_ours():
    for env, reward, ends in [(pgx.make("2048"), -1, True), (Scorpion(), -0.01, False)]:
        states = jax.jit(jax.vmap(env.init))(KEYS)
        has_illegal_action = ~states.legal_action_mask.all(1)
        after = jax.jit(jax.vmap(env.step))(states, states.legal_action_mask.argmin(1), KEYS)
        assert has_illegal_action.any()
        np.testing.assert_allclose(after.rewards[has_illegal_action], reward)
        assert (after.terminated[has_illegal_action] == ends).all()
