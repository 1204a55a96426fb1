import gymnasium as gym
import numpy as np
import pytest
import torch
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import ActionMask, GymEnv, GymWrapper, TransformedEnv, check_env_specs

from scorpion_env import Game, MaskInObservation, Views, card_graph
from tests.libraries.manual import run_section

pytestmark = pytest.mark.filterwarnings("ignore:Nested TransformedEnvs")


def masked(env):
    return MaskInObservation(env, "obs", "action_mask")


ROUTES = {
    "cards": lambda **options: GymEnv("ScorpionCards-v0", **options),
    "tableau": lambda **options: GymWrapper(masked(gym.make("Scorpion-v0")), **options),
    **{
        f"{name}, {mode}": lambda name=name, wrap=wrap, mode=mode, **options: GymWrapper(
            wrap(gym.make_vec(name, 3, autoreset_mode=mode)), **options
        )
        for name, wrap in (("ScorpionCards-v0", lambda envs: envs), ("Scorpion-v0", masked))
        for mode in ("Disabled", "SameStep")
    },
}


# In SameStep mode, TorchRL replaces a final observation with zeros, which is not a valid one-hot `reserve`.
@pytest.mark.parametrize(
    ("route", "categorical"),
    [(route, flag) for route in ROUTES for flag in (False, True) if flag or route != "Scorpion-v0, SameStep"],
)
def test_the_specs_hold_and_a_rollout_plays_legal_moves(route, categorical):
    env = TransformedEnv(ROUTES[route](categorical_action_encoding=categorical), ActionMask())
    check_env_specs(env, seed=0)
    env.set_seed(0)
    rollout = env.rollout(60, break_when_any_done=False)
    assert rollout["next", "terminated"].any()
    assert rollout["next", "reward"].min() == 0  # An illegal move would earn -0.01.


def test_a_collector_records_the_games_that_were_played():
    envs = gym.make_vec("ScorpionCards-v0", 2, autoreset_mode="Disabled", deals=[7], max_episode_steps=5)
    last_legal = TensorDictModule(
        lambda mask: (mask * torch.arange(365)).argmax(-1), ["action_mask"], ["action"]
    )
    collector = Collector(GymWrapper(envs, categorical_action_encoding=True), last_legal, frames_per_batch=24)
    game = Game.deal(7)
    for step in next(iter(collector))[1]:
        before = game.view()
        game.play(step["action"].item())
        shown = card_graph(Views.of([before, game.view()]))
        np.testing.assert_equal({key: np.stack([step[key], step["next", key]]) for key in shown}, shown)
        assert ("deal" in step, step["next", "truncated"].item()) == (False, len(game.actions) == 5)
        game = Game.deal(7) if len(game.actions) == 5 else game
    collector.shutdown()


def test_the_manual(scorpion):
    assert run_section("TorchRL", scorpion)["rollout"]["next", "reward"].min() == 0
