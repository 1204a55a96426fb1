"""Train masked double DQN with Tianshou on the vector env. Requires `pip install tianshou`.

python examples/dqn_tianshou.py --steps 200000
"""

import argparse
import time
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory, LRSchedulerFactoryLinear
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.utils.torch_utils import policy_within_training_step
from torch import Tensor, nn

from scorpion_agents import avoid_repeats, evaluate
from scorpion_agents.tianshou import TianshouEnvs
from scorpion_env import DEAL, MOVE_FEATURE_NAMES, MaskInObservation, MoveFeatures, move_features

NUM_ENVS = 128
STEPS_PER_ROUND = 512
UPDATES_PER_ROUND = 6
BATCH_SIZE = 256
BUFFER_SIZE = 50_000
LEARNING_RATE = 2e-3
GAMMA = 0.99
N_STEP = 3
EPSILON = 0.03
TARGET_UPDATE_INTERVAL = 50


class QNetwork(nn.Module):
    """Computes each legal move's Q-value from that move's features. Tianshou masks the other actions."""

    def __init__(self) -> None:
        super().__init__()
        width = len(MOVE_FEATURE_NAMES)
        self.moves = nn.Sequential(
            nn.Linear(width, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 1)
        )

    def forward(self, observation: Any, state: Any = None, info: Any = None) -> tuple[Tensor, Any]:
        # Each game's legal moves fill the first slots of `actions`, and the other slots hold -1.
        games, slots = np.nonzero(observation["actions"] >= 0)
        values = self.moves(torch.from_numpy(observation["features"][games, slots]))[:, 0]
        indices = torch.from_numpy(games), torch.from_numpy(observation["actions"][games, slots]).long()
        return torch.zeros(len(observation["actions"]), DEAL + 1).index_put(indices, values), state

    @torch.no_grad()
    def play(self, observation: Any, action_mask: Any) -> Any:
        return np.where(action_mask, self(observation)[0].numpy(), -np.inf).argmax(1)


def train(steps: int, seed: int) -> QNetwork:
    torch.manual_seed(seed)
    np.random.seed(seed)  # Tianshou explores with NumPy's global generator.
    vector_env = gym.make_vec("Scorpion-v0", NUM_ENVS, deals="winnable")
    envs = TianshouEnvs(MaskInObservation(MoveFeatures(vector_env)))
    envs.seed(seed)
    network, rounds = QNetwork(), max(1, steps // STEPS_PER_ROUND)
    policy = DiscreteQLearningPolicy(model=network, action_space=envs.action_space[0], eps_training=EPSILON)
    optimiser = AdamOptimizerFactory(lr=LEARNING_RATE).with_lr_scheduler_factory(
        LRSchedulerFactoryLinear(rounds, UPDATES_PER_ROUND, 1)
    )
    algorithm = DQN(
        policy=policy,
        optim=optimiser,
        gamma=GAMMA,
        n_step_return_horizon=N_STEP,
        target_update_freq=TARGET_UPDATE_INTERVAL,
    )
    collector = Collector(algorithm, envs, VectorReplayBuffer(BUFFER_SIZE, NUM_ENVS), exploration_noise=True)
    collector.reset()
    # Tianshou's own trainer scans the whole buffer for NaN in every round, which would take most of the time.
    with policy_within_training_step(policy):
        for _ in range(rounds):
            collector.collect(n_step=STEPS_PER_ROUND)
            for _ in range(UPDATES_PER_ROUND):
                algorithm.update(collector.buffer, BATCH_SIZE)
    return network


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=200_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--suite", default="validation-winnable")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    trained = train(arguments.steps, arguments.seed)
    print(f"trained in {time.process_time():.0f} CPU seconds")
    policy = avoid_repeats(trained.play)
    print(
        evaluate(
            policy, suite=arguments.suite, first=10_000, transform=move_features, batched=True, name="dqn"
        )
    )
