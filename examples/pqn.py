"""PQN on the move features, written as a learner for `protocol`. Requires the `train` extra.

python examples/pqn.py [FOLDER] [--resume]

The script trains PQN and the built-in `ppo` for 100,000 and for a million frames, on three seeds each, and
prints a report that compares them. In this folder, these commands train and benchmark one run:

scorpion train pqn:learn --steps 1000000 --set width=128 --out runs/pqn-wide
scorpion bench runs/pqn-wide --suite validation-winnable --first 10000

PQN (Gallici and others, "Simplifying Deep Temporal Difference Learning", ICLR 2025) is Q(lambda) on many
envs at once, with layer normalisation in place of a replay buffer and a target network. Here one network
computes each legal move's Q-value from that move's features. An action of `ScorpionMoves-v0` is a slot, which
is an index into the list of legal moves.
"""

import argparse
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from scorpion_agents import Task, avoid_repeats, protocol, report
from scorpion_env import MOVE_FEATURE_NAMES

NUM_ENVS = 128
ROLLOUT_STEPS = 16
BATCH_SIZE = 256
EPOCHS = 2
GAMMA = 0.99
LAMBDA = 0.8
FINAL_EPSILON = 0.02
EXPLORATION_FRACTION = 0.2  # Epsilon falls linearly from 1 during this share of the frames.
VALIDATIONS = 5  # The learning curve has this many points.


class QNetwork(nn.Module):
    env_id = "ScorpionMoves-v0"  # The benchmark passes the policy this env's observations.
    batched = True  # Each call receives a batch of games.

    # A run stores the network if its class can build it again from the settings of `learn`.
    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.q = nn.Sequential(
            nn.Linear(len(MOVE_FEATURE_NAMES), width),
            nn.LayerNorm(width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.LayerNorm(width),
            nn.ReLU(),
            nn.Linear(width, 1),
            nn.Flatten(0),
        )

    @torch.no_grad()
    def best(self, observation: Any, mask: Any) -> tuple[Tensor, Tensor]:
        """Return each game's highest Q-value and the slot of that move. A game with no move has value 0."""
        legal = torch.tensor(mask != 0)
        values = torch.full(legal.shape, -torch.inf)
        values[legal] = self.q(torch.from_numpy(observation[mask != 0]))
        greatest, slots = values.max(1)
        return greatest.where(legal.any(1), 0), slots

    def forward(self, observation: Any, mask: Any) -> Tensor:
        return self.best(observation, mask)[1]


def learn(task: Task, width: int = 64, learning_rate: float = 2e-3) -> Any:
    torch.set_num_threads(1)
    torch.manual_seed(task.seed)
    rng, envs = np.random.default_rng(task.seed), task.make_vec(QNetwork.env_id, NUM_ENVS)
    observation, info = envs.reset(seed=task.seed)
    network = QNetwork(width)
    policy = avoid_repeats(network)  # This adds the loop guard, which `ppo` also uses.
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    moves = torch.zeros(ROLLOUT_STEPS, NUM_ENVS, observation.shape[-1])  # The features of the moves played.
    rewards, next_values, returns = torch.zeros(3, ROLLOUT_STEPS, NUM_ENVS)
    # `ended[t]` says whether the episode had ended before step `t`. The last row is for the next rollout.
    ended = torch.zeros(ROLLOUT_STEPS + 1, NUM_ENVS, dtype=torch.bool)

    while task.frames < task.steps:
        progress = task.frames / task.steps
        epsilon = max(1 - progress / EXPLORATION_FRACTION, FINAL_EPSILON)
        optimiser.param_groups[0]["lr"] = learning_rate * (1 - progress)

        ended[0] = ended[-1]
        greedy = network(observation, info["action_mask"])
        for step in range(ROLLOUT_STEPS):
            at_random = rng.integers(info["action_mask"].sum(1).clip(1))  # The legal slots come first.
            slots = np.where(rng.random(NUM_ENVS) < epsilon, at_random, greedy.numpy())
            moves[step] = torch.from_numpy(observation[np.arange(NUM_ENVS), slots])
            observation, reward, terminated, truncated, info = envs.step(slots)
            values, greedy = network.best(observation, info["action_mask"])
            rewards[step] = torch.tensor(reward)
            next_values[step] = values * torch.tensor(~terminated)
            ended[step + 1] = torch.tensor(terminated | truncated)

        # Compute the lambda-returns backwards, without carrying a return across the end of an episode.
        next_return = next_values[-1]
        for step in reversed(range(ROLLOUT_STEPS)):
            target = next_values[step].lerp(next_return, LAMBDA * ~ended[step + 1])
            next_return = returns[step] = rewards[step] + GAMMA * target

        played = ~ended[:-1]  # The step after an episode ends only resets the env, so it is left out.
        inputs, targets = moves[played], returns[played]
        for _ in range(EPOCHS):
            for rows in torch.randperm(len(inputs)).tensor_split(NUM_ENVS * ROLLOUT_STEPS // BATCH_SIZE):
                td_loss = nn.functional.mse_loss(network.q(inputs[rows]), targets[rows])
                optimiser.zero_grad()
                td_loss.backward()
                optimiser.step()

        if int(VALIDATIONS * progress) < int(VALIDATIONS * task.frames / task.steps) < VALIDATIONS:
            task.validate(policy)  # The run itself adds the last point, for the policy that is returned.

    return policy


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Compare PQN with ppo.")
    parser.add_argument("folder", nargs="?", default="runs/pqn")
    parser.add_argument("--resume", action="store_true", help="keep the runs that have already been scored")
    arguments = parser.parse_args()
    learners: dict[str, Any] = {"pqn": learn, "ppo": "ppo"}
    protocol(
        "sample-efficiency",
        arguments.folder,
        learners=learners,
        cells=["100k", "1M"],
        resume=arguments.resume,
    )
    print(report(arguments.folder).to_markdown())
