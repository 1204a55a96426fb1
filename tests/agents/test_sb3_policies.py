"""`MovePolicy` and `CardGraphPolicy` either work with what Stable-Baselines3 and torch offer, or refuse."""

import inspect

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableMultiInputActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize
from torch import nn

from scorpion_agents import avoid_repeats, evaluate
from scorpion_agents.policies.graph.batch import graph_batch
from scorpion_agents.sb3 import (
    CardGraphNetwork,
    CardGraphPolicy,
    GraphBatch,
    MoveBuffer,
    MovePolicy,
    ScorpionVecEnv,
)
from scorpion_env import Games, InputError, MoveFeatures, card_graph
from tests.support import SAMPLES

ENV_OPTIONS = {MovePolicy: {"features": True}, CardGraphPolicy: {"env_id": "ScorpionCards-v0"}}
each_policy = pytest.mark.parametrize("policy", ENV_OPTIONS)
UNSUPPORTED = {
    "activation_fn": nn.GELU,
    "ortho_init": True,
    "features_extractor_class": FlattenExtractor,
    "features_extractor_kwargs": {"cnn_output_dim": 8},
    "share_features_extractor": False,
    "normalize_images": False,
    "optimizer_kwargs": {"lr": 0.1},
    "net_arch": [],
}


def envs_for(policy):
    return ScorpionVecEnv(4, illegal="raise", **ENV_OPTIONS[policy])


def new_model(policy, envs=None, **options):
    envs = envs_for(policy) if envs is None else envs
    return MaskablePPO(policy, envs, n_steps=8, batch_size=8, n_epochs=1, seed=0, **options)


def first_observation(model):
    return model.policy.obs_to_tensor(model.env.reset())[0]


def test_a_saved_move_policy_plays_the_same(tmp_path):
    model = new_model(MovePolicy).learn(64)
    model.save(tmp_path / "model")
    loaded = MaskablePPO.load(tmp_path / "model")
    before, after = (evaluate(avoid_repeats(one), deals=[5]) for one in (model, loaded))
    assert before.summary()["faults"] == {}
    assert before.replay(5) == after.replay(5)


@pytest.mark.parametrize("env_id", ["Scorpion-v0", "ScorpionMoves-v0"])
@pytest.mark.parametrize(("policy", "needs"), [(MovePolicy, "features=True"), (CardGraphPolicy, "Cards-v0")])
def test_a_policy_names_the_env_that_it_needs(env_id, policy, needs):
    with pytest.raises(InputError, match=needs):
        MaskablePPO(policy, ScorpionVecEnv(env_id=env_id))


class WithoutLastMove(ScorpionVecEnv):
    """Masks the last legal move wherever there is a choice."""

    def action_masks(self):
        masks = super().action_masks()
        return masks & (masks.cumsum(1) < masks.sum(1, keepdims=True).clip(min=2))


@pytest.mark.parametrize("env_class", [ScorpionVecEnv, WithoutLastMove])
@pytest.mark.parametrize("use_masking", [True, False])
def test_the_move_buffer_gives_the_updates_of_the_stock_buffer(env_class, use_masking):
    def trained(buffer):
        """One batch holds the whole rollout, because the two buffers order their frames differently."""
        options = {"policy_kwargs": {"optimizer_class": torch.optim.SGD}, "rollout_buffer_class": buffer}
        envs = env_class(4, features=True)
        model = MaskablePPO(MovePolicy, envs, 0.5, n_steps=16, n_epochs=3, seed=0, **options)
        return model.learn(128, use_masking=use_masking).policy.state_dict()

    torch.testing.assert_close(trained(MoveBuffer), trained(None), atol=1e-4, rtol=1e-3)


def test_the_move_buffer_ends_with_a_shorter_batch_and_is_saved_with_the_model(tmp_path):
    new_model(MovePolicy, rollout_buffer_class=MoveBuffer).save(tmp_path / "model")
    buffer = MaskablePPO.load(tmp_path / "model", envs_for(MovePolicy)).learn(32).rollout_buffer
    assert isinstance(buffer, MoveBuffer)
    assert [len(batch.actions) for batch in buffer.get(12)] == [12, 12, 8]


def test_the_move_buffer_names_the_env_that_it_needs():
    with pytest.raises(InputError, match="features=True"):
        new_model(CardGraphPolicy, rollout_buffer_class=MoveBuffer)


def test_the_move_policy_applies_its_layers_to_the_legal_moves_in_any_slots():
    policy, legal = new_model(MovePolicy).policy, torch.rand(200, 25) < 0.1
    assert {0, 1, 2} <= set(legal.sum(1).tolist())
    features, actions = torch.randn(200, 25, 84), torch.arange(25).where(legal, -1)
    chosen = actions.max(1).values.clamp(min=0)
    values, log_probs, _ = policy.evaluate_actions({"actions": actions, "features": features}, chosen)
    means = (features * legal[..., None]).sum(1) / legal.sum(1, keepdim=True).clamp(min=1)
    expected = policy.scorer(features)[..., 0].where(legal, -1e9).log_softmax(1)[range(200), chosen]
    torch.testing.assert_close(values, policy.critic(policy.summariser(means)))
    torch.testing.assert_close(log_probs, expected * legal.any(1))


def test_moves_are_sampled_with_their_probabilities():
    model = new_model(MovePolicy, ScorpionVecEnv(features=True))
    model.policy.scorer[-1].weight.data *= 30
    observation = first_observation(model)
    expected = model.policy.get_distribution(observation).distribution.probs[0].detach()
    actions = model.policy({key: part.repeat_interleave(4000, 0) for key, part in observation.items()})[0]
    assert expected.max() < 0.9
    assert expected[actions].min() > 0
    torch.testing.assert_close(actions.bincount(minlength=365) / 4000, expected, atol=0.03, rtol=0)


@each_policy
@pytest.mark.parametrize("key", UNSUPPORTED)
def test_an_unsupported_keyword_is_refused(policy, key):
    with pytest.raises(InputError, match=key):
        new_model(policy, policy_kwargs={key: UNSUPPORTED[key]})


def test_every_keyword_of_the_library_is_tested():
    keywords = list(inspect.signature(MaskableMultiInputActorCriticPolicy).parameters)[3:]
    assert set(keywords) == {*UNSUPPORTED, "optimizer_class"}


@pytest.mark.parametrize(
    "net_arch", [{"pi": [8]}, {"pi": [8], "vf": [8] * 3}, {"pi": [], "vf": [8], "qf": []}]
)
@each_policy
def test_a_net_arch_with_unused_or_missing_parts_is_refused(policy, net_arch):
    with pytest.raises(InputError, match=r"net_arch|one width"):
        new_model(policy, policy_kwargs={"net_arch": net_arch})


@each_policy
def test_the_supported_keywords_take_effect(policy, tmp_path):
    keywords = {
        "net_arch": [12, 12],
        "activation_fn": nn.ReLU,
        "optimizer_class": torch.optim.SGD,
        "optimizer_kwargs": {"momentum": 0.5},
    }
    new_model(policy, policy_kwargs=keywords).policy.save(tmp_path / "policy")
    loaded = policy.load(tmp_path / "policy")
    assert len(next(loaded.parameters())) == 12
    assert (type(loaded.optimizer), loaded.optimizer.defaults["momentum"]) == (torch.optim.SGD, 0.5)


def test_a_model_that_release_0_2_saved_with_ignored_keywords_gives_the_same_answers():
    model = MaskablePPO.load(SAMPLES / "move-policy-0.2.0.zip", ScorpionVecEnv(features=True))
    assert model.policy_kwargs["activation_fn"] is nn.GELU
    model.env.seed(5)
    answers = model.policy(first_observation(model), deterministic=True)
    assert [part.item() for part in answers] == pytest.approx([280, 0.6332, -1.5906], abs=1e-4)


@each_policy
@pytest.mark.parametrize("use_masking", [True, False])
@pytest.mark.parametrize("wrap", [VecNormalize, lambda envs: VecFrameStack(envs, 2)])
def test_a_wrapper_that_changes_action_or_card_numbers_is_refused(policy, wrap, use_masking):
    with pytest.raises(InputError, match=r"VecNormalize|normalise|stack"):
        new_model(policy, wrap(envs_for(policy))).learn(32, use_masking=use_masking)


def changed(change):
    env = MoveFeatures(gym.make("Scorpion-v0", illegal="raise"))
    return gym.wrappers.TransformObservation(env, change, env.observation_space)


def test_whole_numbers_that_are_not_the_legal_actions_are_refused():
    env = changed(lambda observation: observation | {"actions": observation["actions"].clip(-1, 10)})
    with pytest.raises(InputError, match="does not list"):
        new_model(MovePolicy, env).learn(8)


@pytest.mark.parametrize("use_masking", [True, False])
@pytest.mark.parametrize(
    "make_envs",
    [
        lambda: VecNormalize(envs_for(MovePolicy), norm_obs_keys=["features"]),
        lambda: VecNormalize(envs_for(MovePolicy), norm_obs=False),
        lambda: changed(lambda observation: {key: part[::-1] for key, part in observation.items()}),
    ],
    ids=["features", "rewards", "reversed slots"],
)
def test_a_harmless_wrapper_trains_on_legal_moves(make_envs, use_masking):
    """The envs raise an error on an illegal move."""
    assert new_model(MovePolicy, make_envs()).learn(32, use_masking=use_masking).num_timesteps == 32


class Values(nn.Module):
    def __init__(self, policy):
        super().__init__()
        self.policy = policy

    def forward(self, observation):
        return self.policy(observation, deterministic=True)[1]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "convert", [torch.jit.trace, pytest.param(torch.export.export, marks=pytest.mark.slow)]
)
@each_policy
def test_tracing_and_exporting_are_refused(policy, convert):
    model = new_model(policy)
    with pytest.raises(InputError, match="cannot be traced or exported"):
        convert(Values(model.policy), (dict(first_observation(model)),))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@each_policy
def test_torch_compile_changes_no_weights(policy):
    plain, compiled = new_model(policy).learn(64), new_model(policy)
    weights = compiled.policy.state_dict()
    compiled.policy = torch.compile(compiled.policy, backend="eager")
    compiled.learn(64)
    torch.testing.assert_close(weights, plain.policy.state_dict())


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_the_graph_network_alone_compiles_but_is_not_traced():
    def batch_of(deals):
        return GraphBatch(*map(torch.from_numpy, graph_batch(card_graph(Games.deal(deals).views()))))

    network = CardGraphNetwork([8]).requires_grad_(False)
    compiled = torch.compile(network, backend="eager")
    for deals in np.arange(4).reshape(2, 2):
        torch.testing.assert_close(compiled(batch_of(deals), 2), network(batch_of(deals), 2))
    with pytest.raises(InputError, match="cannot be traced"):
        torch.jit.trace(lambda *parts: network(GraphBatch(*parts), 1), tuple(batch_of([0])))
