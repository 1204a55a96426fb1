"""`CompiledPPO` beside its slow twin, MaskablePPO, and `MovePolicy` as users meet it."""

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger

from scorpion_agents import avoid_repeats, evaluate
from scorpion_agents.sb3 import CardGraphPolicy, MovePolicy, ScorpionVecEnv
from scorpion_agents.training.ppo.buffer import MoveBuffer
from scorpion_agents.training.ppo.compiled import CompiledPPO
from scorpion_agents.training.ppo.compiled_kernels import sample_moves
from scorpion_agents.training.ppo.resumable_env import ResumableEnv
from scorpion_env import InputError


def built(algorithm, rules, layers, seed):
    """One batch holds the whole rollout, so the order of its frames does not matter."""
    envs = ResumableEnv(ScorpionVecEnv(8, features=True, rules=rules, max_episode_steps=15, illegal="raise"))
    model = algorithm(
        MovePolicy,
        envs,
        learning_rate=0.5,
        n_steps=24,
        batch_size=192,
        n_epochs=3,
        clip_range=0.02,
        ent_coef=0.1,
        policy_kwargs={
            "net_arch": layers,
            "optimizer_class": torch.optim.SGD,
        },  # Adam would hide a wrong scale
        rollout_buffer_class=MoveBuffer,
        seed=seed,
        device="cpu",
    )
    for weights in model.policy.scorer.parameters():
        weights.data *= 4  # so that an update moves the policy by far more than rounding does
    model.set_logger(Logger(None, []))
    return model


def difference_from_maskable_ppo(*settings):
    """The largest in any weight or logged figure, after learning from the same games."""
    ours, theirs = built(CompiledPPO, *settings).learn(384), built(MaskablePPO, *settings)
    played = iter(ours.env.actions)

    def play_the_same(observation, action_masks):
        actions = torch.tensor(next(played)).long()
        return actions, *theirs.policy.evaluate_actions(observation, actions)[:2]

    theirs.policy.forward = play_the_same
    theirs.learn(384)
    del theirs.logger.name_to_value["train/n_updates"]
    assert 0 < ours.logger.name_to_value["train/clip_fraction"] < 1
    one, other = (model.policy.state_dict() | model.logger.name_to_value for model in (ours, theirs))
    assert one.keys() == other.keys()
    return np.max([np.abs(np.asarray(one[key]) - np.asarray(other[key])).max() for key in one])


@pytest.mark.parametrize(
    ("rules", "layers"), [("scorpion", [16, 8]), ("wasp", [8]), ("scorpion", [8, 4, 12])]
)
def test_it_makes_the_updates_of_maskable_ppo(rules, layers):
    # Rounding can tip a frame over the edge of the clip or of a ReLU. A wrong gradient shows on every seed.
    assert any(difference_from_maskable_ppo(rules, layers, seed) < 1e-5 for seed in range(3))


def test_moves_are_drawn_by_their_softmax():
    chances, games = np.array([0.2, 0.5, 0.3]), 1000
    scores = np.tile(np.log(chances) + 50, games).astype(np.float32)
    slots, log_probs = np.empty(games, np.int64), np.empty(games, np.float32)
    sample_moves(scores, 3 * np.arange(games + 1), (np.arange(games) + 0.5) / games, slots, log_probs)
    assert np.bincount(slots).tolist() == [200, 500, 300]
    np.testing.assert_allclose(np.exp(log_probs), chances[slots], rtol=1e-4)


def test_a_saved_move_policy_plays_the_same(tmp_path):
    model = MaskablePPO(MovePolicy, ScorpionVecEnv(4, features=True), n_steps=16, n_epochs=1, seed=0).learn(
        64
    )
    model.save(tmp_path / "model")
    before, after = (
        evaluate(avoid_repeats(one), deals=[5]) for one in (model, MaskablePPO.load(tmp_path / "model"))
    )
    assert before.summary()["faults"] == {}
    assert before.replay(5) == after.replay(5)


@pytest.mark.parametrize("env_id", ["Scorpion-v0", "ScorpionMoves-v0"])
@pytest.mark.parametrize(("policy", "needs"), [(MovePolicy, "features=True"), (CardGraphPolicy, "Cards-v0")])
def test_a_policy_names_the_env_that_it_needs(env_id, policy, needs):
    with pytest.raises(InputError, match=needs):
        MaskablePPO(policy, ScorpionVecEnv(env_id=env_id))


def test_training_reports_the_share_of_winnable_deals(scorpion, train):
    best = train("run").json["best"]
    shown = scorpion("train", "tiny.toml", "--out", "run", "--steps", 1024)
    assert f"win {best['share_of_winnable']:.1%} of the winnable ones" in shown.out
    assert "of winnable validation deals" in shown.err
