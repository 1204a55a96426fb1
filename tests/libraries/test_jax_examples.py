import jax
import numpy as np
import pytest

from scorpion_agents import avoid_repeats, evaluate
from scorpion_env import Games, Rules, suite
from scorpion_env.jax import Scorpion
from tests.libraries.manual import run_section
from tests.support import random_actions
from tests.test_examples import example


@pytest.fixture(scope="module")
def mctx_example():
    return example("mctx_search")


def test_the_search_mostly_keeps_a_layout_winnable_where_chance_mostly_does_not(mctx_example):
    rng = np.random.default_rng(0)
    games = Games.deal(suite("validation-winnable")[:1000])
    for _ in range(20):
        games = games.step(np.where(games.is_over, -1, random_actions(games.move_verdicts() == 1, rng)))
    kept = (games.move_verdicts() == 1).sum(1) / games.action_mask().sum(1)
    games = games[kept <= 0.5][:40]
    search, env = mctx_example["search"], Scorpion()
    weights = [
        search(env.from_games(Games.of([game] * mctx_example["LAYOUTS"])), jax.random.key(0))
        for game in games
    ]
    chosen = [game.legal_actions()[np.argmax(row)] for game, row in zip(games, weights, strict=True)]
    assert len(games) == 40
    assert games.step(chosen).verdicts().mean() > 0.75


@pytest.mark.parametrize("rules", [Rules(), Rules.named("scorpion-tiny")], ids=str)
def test_the_search_plays_the_benchmark(mctx_example, rules):
    policy = avoid_repeats(mctx_example["Search"]())
    summary = evaluate(policy, suite="validation-winnable", first=3, rules=rules).summary()
    assert (summary["wins"] >= 1, summary["faults"]) == (True, {})


def test_the_search_refuses_rules_with_more_moves_than_slots(mctx_example):
    with pytest.raises(ValueError, match="more than 25 legal moves"):
        mctx_example["Search"]().reset(seed=0, rules=Rules.named("wasp"))


def test_ppo_trains_two_seeds_at_once_and_each_plays_the_real_engine():
    ppo, deals = example("ppo_jax"), {"suite": "validation-winnable", "first": 100}
    trained, curves = ppo["train_seeds"](seeds=2, steps=16_384, deals=4000)
    assert not np.array_equal(*curves)
    for weights in trained:
        policy = avoid_repeats(ppo["as_policy"](weights))
        results = evaluate(policy, env_id="ScorpionCards-v0", batched=True, batch_size=128, **deals)
        assert not results.summary()["faults"]
        # Every bias starts at zero, so this shows that the gradient reaches every layer.
        assert all(np.isfinite(matrix).all() and bias.any() for matrix, bias in weights.values())


def test_the_manual(scorpion):
    names = run_section("Train and search in JAX", scorpion)
    assert 0.1 < names["won"].sum() / names["ended"].sum() < 0.25  # This is random play's win rate.
