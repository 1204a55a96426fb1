"""A Stable-Baselines3 model is scored on exactly the input that it was trained on, or it is refused."""

import io

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

from scorpion_agents import avoid_repeats, evaluate
from scorpion_agents.sb3 import ScorpionVecEnv
from scorpion_env import InputError, MoveFeatures, card_graph, move_features
from tests.support import moves

pytestmark = pytest.mark.filterwarnings("ignore:.*(illegal|step limit)")
SMALL = {"seed": 0, "policy_kwargs": {"net_arch": [8]}}


def plain():
    return ScorpionVecEnv(4, env_id="ScorpionMoves-v0")


def trained(kind, envs):
    network = "MultiInputPolicy" if isinstance(envs.observation_space, gym.spaces.Dict) else "MlpPolicy"
    if kind is DQN:
        return DQN(network, envs, buffer_size=200, learning_starts=32, **SMALL).learn(64)
    return MaskablePPO(network, envs, n_steps=8, batch_size=8, n_epochs=1, **SMALL).learn(32)


def reloaded(model, **options):
    model.save(file := io.BytesIO())
    return type(model).load(io.BytesIO(file.getvalue()), **options)


def games(model, **options):
    return moves(evaluate(avoid_repeats(model), deals=range(6), **options))


@pytest.mark.parametrize("kind", [MaskablePPO, DQN])
@pytest.mark.parametrize("clip", [10, 1])  # Clipping at 1 keeps the observations inside the env's space.
def test_a_normalised_model_plays_only_with_its_statistics(kind, clip):
    model = trained(kind, envs := VecNormalize(plain(), clip_obs=clip))
    expected = games(model)
    assert games(reloaded(model), transform=envs.normalize_obs) == expected
    assert games(reloaded(model, env=envs)) == expected
    own = {"transform": lambda features: envs.normalize_obs(features)}
    assert games(reloaded(model), **own) == expected
    for lost in (reloaded(model), reloaded(model, env=plain()), reloaded(model, env=VecNormalize(plain()))):
        for options in ({}, {"transform": lambda features: features}):
            with pytest.raises(InputError, match="VecNormalize"):
                games(lost, **options)


@pytest.mark.parametrize("kind", [MaskablePPO, DQN])
def test_a_normalised_tableau_is_recognised(kind):
    with pytest.raises(InputError, match="VecNormalize"):
        games(reloaded(trained(kind, VecNormalize(ScorpionVecEnv(4), norm_obs_keys=["tableau"]))))
    assert len(games(reloaded(trained(kind, ScorpionVecEnv(4))))) == 6


@pytest.mark.parametrize(
    ("kind", "wrap"),
    [(DQN, lambda envs: envs), (MaskablePPO, lambda envs: VecNormalize(envs, norm_obs=False))],
)
def test_a_model_whose_scale_cannot_be_told_is_refused_until_it_is_declared(kind, wrap):
    model = trained(kind, wrap(plain()))
    expected = games(model)
    assert games(reloaded(model)) == expected
    for unknown in (reloaded(model, env=plain()), model.policy):
        with pytest.raises(InputError, match="norm_obs=False"):
            games(unknown)
    assert games(reloaded(model, env=plain(), norm_obs=False)) == expected


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (lambda: DummyVecEnv([lambda: gym.wrappers.NormalizeObservation(gym.make("ScorpionMoves-v0"))]), {}),
        (lambda: VecFrameStack(plain(), 2), {}),
        (lambda: DummyVecEnv([lambda: gym.wrappers.FlattenObservation(gym.make("Scorpion-v0"))]), {}),
        (plain, {"env_id": "ScorpionCards-v0"}),
        (plain, {"transform": move_features}),
        (lambda: ScorpionVecEnv(2), {"transform": card_graph}),
    ],
)
def test_a_model_is_refused_an_input_from_another_space(make, options):
    envs = make()
    network = "MultiInputPolicy" if isinstance(envs.observation_space, gym.spaces.Dict) else "MlpPolicy"
    with pytest.raises(InputError, match="transform"):
        games(MaskablePPO(network, envs, n_steps=32, **SMALL), **options)


def test_a_wrappers_own_method_serves_as_the_transform():
    env = gym.wrappers.FlattenObservation(MoveFeatures(gym.make("Scorpion-v0"), version=2))
    model = MaskablePPO("MlpPolicy", env, n_steps=64, **SMALL)
    results = evaluate(model, deals=[5], transform=lambda seen: env.observation(env.env.observation(seen)))
    observation, info = env.reset(seed=5)
    for action in results.replay(5).actions:
        assert action == model.predict(observation, action_masks=info["action_mask"], deterministic=True)[0]
        observation, *_, info = env.step(action)
    assert np.size(results.replay(5).actions) > 1
