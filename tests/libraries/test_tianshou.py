import gymnasium as gym
import numpy as np
import pytest
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.data import Batch, Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.utils.net.common import Net

from scorpion_agents import evaluate
from scorpion_agents.tianshou import TianshouEnvs
from scorpion_env import InputError, MaskInObservation, move_features
from tests.libraries.manual import run_section
from tests.support import random_actions
from tests.test_examples import example


def plain(step):
    """Convert a step's outputs for comparison. Tianshou treats an array of dicts and a `Batch` alike."""
    return [
        Batch(part).to_dict() if isinstance(part, Batch) or part.dtype == object else part for part in step
    ]


@pytest.mark.parametrize("name", ["Scorpion-v0", "ScorpionCards-v0", "ScorpionTiny-v0"])
@pytest.mark.parametrize("mode", ["NextStep", "Disabled"])
def test_the_batch_steps_as_tianshous_own_does_on_any_of_its_envs(name, mode):
    ours = TianshouEnvs(MaskInObservation(gym.make_vec(name, 4, autoreset_mode=mode, max_episode_steps=12)))
    theirs = DummyVectorEnv([lambda: MaskInObservation(gym.make(name, max_episode_steps=12))] * 4)
    for envs in (ours, theirs):
        envs.seed([3, 4, 5, 6])
    assert (len(ours), ours.metadata) == (4, theirs.metadata)
    assert [space.sample() for space in ours.action_space] == [
        space.sample() for space in theirs.action_space
    ]
    np.testing.assert_equal(plain(ours.reset()), plain(theirs.reset()))
    rng, episodes = np.random.default_rng(0), 0
    for _ in range(60):
        some = rng.permutation(4)[: rng.integers(1, 5)]
        actions = random_actions([masks() for masks in ours.get_env_attr("action_masks", some)], rng)
        step = ours.step(actions, some)
        np.testing.assert_equal(plain(step), plain(theirs.step(actions, some)))
        if len(done := some[step[2] | step[3]]):
            episodes += len(done)
            np.testing.assert_equal(plain(ours.reset(done)), plain(theirs.reset(done)))
    assert episodes >= 8


def test_neighbouring_seeds_share_no_later_deal():
    def later_deals(seed):
        envs = TianshouEnvs(gym.make_vec("Scorpion-v0", 8))
        envs.seed(seed)
        return {info["deal"] for _ in range(4) for info in envs.reset()[1]}

    assert later_deals(1) == later_deals(1)
    assert len(later_deals(1) | later_deals(2)) == 64


def test_a_flat_observation_is_collected():
    batch = gym.wrappers.vector.FlattenObservation(gym.make_vec("ScorpionCards-v0", 3, max_episode_steps=4))
    envs, shape = TianshouEnvs(batch), batch.single_observation_space.shape
    np.testing.assert_equal(envs.reset([2, 0], seed=0)[0], batch.reset(seed=0)[0][[2, 0]])
    policy = DiscreteQLearningPolicy(
        model=Net(state_shape=shape, action_shape=365), action_space=envs.action_space[0]
    )
    collector = Collector(policy, envs, VectorReplayBuffer(60, 3))
    assert collector.collect(n_episode=5, reset_before_collect=True).n_collected_episodes == 5
    assert collector.buffer.sample(2)[0].obs.shape == (2, *shape)


def test_other_batches_are_refused():
    for envs in (
        gym.make("Scorpion-v0"),
        gym.make_vec("Scorpion-v0", 2, "sync"),
        gym.make_vec("Scorpion-v0", 2, autoreset_mode="SameStep"),
        gym.make_vec("ScorpionText-v0", 2),
    ):
        with pytest.raises(InputError):
            TianshouEnvs(envs)


def test_the_dqn_example_learns():
    network = example("dqn_tianshou")["train"](8000, 0)
    results = evaluate(
        network.play, suite="validation-winnable", first=300, transform=move_features, batched=True
    )
    assert results.win_rate > 0.35  # Random play wins about 20%.


def test_the_manual(scorpion):
    shown = run_section("Tianshou", scorpion)
    played = shown["collector"].buffer.sample(0)[0]
    assert (shown["stats"].n_collected_episodes, played.info.illegal_action.any()) == (20, False)
