"""PPO in one file, on the vector env and without Stable-Baselines3. Requires torch.

python examples/ppo_single_file.py --steps 300000
"""

import argparse
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Categorical

from scorpion_agents import evaluate
from scorpion_env import MOVE_FEATURE_NAMES, MoveFeatures, move_features

NUM_ENVS = 128
ROLLOUT_STEPS = 32
EPOCHS = 2
BATCH_SIZE = 512
LEARNING_RATE = 3e-3
GAMMA = 0.99
GAE_LAMBDA = 0.9
CLIP_RANGE = 0.2
ENTROPY_COEF = 0.01


class Agent(nn.Module):
    """An actor-critic that computes a logit and a value from each legal move's features.

    The legal moves fill the first slots of `actions`, and the policy is a distribution over those slots.
    A position's value is the mean of its moves' values.
    """

    def __init__(self) -> None:
        super().__init__()
        self.moves = nn.Sequential(nn.Linear(len(MOVE_FEATURE_NAMES), 64), nn.ReLU(), nn.Linear(64, 2))

    def forward(self, actions: Tensor, features: Tensor) -> tuple[Categorical, Tensor]:
        legal = actions >= 0
        outputs = torch.zeros(*legal.shape, 2).index_put((legal,), self.moves(features[legal]))
        # A finished game has no legal move, so masking with -inf would give NaN in its row.
        scores = outputs[..., 0].masked_fill(~legal, -1e9)
        values = outputs[..., 1].sum(-1) / legal.sum(-1).clamp(min=1)
        return Categorical(logits=scores), values

    @torch.no_grad()
    def play(self, observation: dict[str, Any], action_mask: Any) -> Any:
        actions, features = tensors(observation)
        policy, _ = self(actions, features)
        best_slots = policy.logits.argmax(1, keepdim=True)
        return actions.gather(1, best_slots)[:, 0].numpy()


def tensors(observation: dict[str, Any]) -> tuple[Tensor, Tensor]:
    return torch.from_numpy(observation["actions"]), torch.from_numpy(observation["features"])


def train(steps: int, seed: int) -> Agent:
    torch.manual_seed(seed)
    envs: Any = MoveFeatures(gym.make_vec("Scorpion-v0", NUM_ENVS, deals="winnable"))
    agent = Agent()
    optimiser = torch.optim.Adam(agent.parameters(), LEARNING_RATE, eps=1e-5)
    observation, _ = envs.reset(seed=seed)
    resetting = np.zeros(NUM_ENVS, bool)
    for _ in range(max(1, steps // (NUM_ENVS * ROLLOUT_STEPS))):
        rollout = []
        with torch.no_grad():
            for _ in range(ROLLOUT_STEPS):
                actions, features = tensors(observation)
                policy, value = agent(actions, features)
                slot = policy.sample()
                action = actions[range(NUM_ENVS), slot].numpy()
                observation, reward, terminated, truncated, _ = envs.step(action)
                outcome = map(torch.tensor, (reward.astype(np.float32), terminated, resetting))
                rollout.append((actions, features, slot, policy.log_prob(slot), value, *outcome))
                resetting = terminated | truncated
            columns = map(torch.stack, zip(*rollout, strict=True))
            actions, features, slots, log_probs, values, rewards, terminals, resets = columns

            # With next-step autoreset, the step after an episode ends starts from the final observation and
            # plays no move. Its value is used to bootstrap after a truncation, but it is not trained on.
            advantages = torch.zeros_like(values)
            next_value, advantage = agent(*tensors(observation))[1], torch.zeros(NUM_ENVS)
            for step in reversed(range(ROLLOUT_STEPS)):
                td_error = rewards[step] + GAMMA * next_value * ~terminals[step] - values[step]
                advantage = (td_error + GAMMA * GAE_LAMBDA * advantage) * ~resets[step]
                advantages[step] = advantage
                next_value = values[step]

        played = (~resets).nonzero()
        for _ in range(EPOCHS):
            shuffled = played[torch.randperm(len(played))]
            for batch in shuffled.tensor_split(NUM_ENVS * ROLLOUT_STEPS // BATCH_SIZE):
                rows = (batch[:, 0], batch[:, 1])
                policy, value = agent(actions[rows], features[rows])
                ratio = (policy.log_prob(slots[rows]) - log_probs[rows]).exp()
                normalised = (advantages[rows] - advantages[rows].mean()) / (advantages[rows].std() + 1e-8)
                clipped = ratio.clamp(1 - CLIP_RANGE, 1 + CLIP_RANGE)
                policy_loss = -torch.min(ratio * normalised, clipped * normalised).mean()
                value_loss = (value - (values[rows] + advantages[rows])).square().mean()
                optimiser.zero_grad()
                (policy_loss + 0.5 * value_loss - ENTROPY_COEF * policy.entropy().mean()).backward()
                nn.utils.clip_grad_norm_(agent.parameters(), 0.5)
                optimiser.step()
    return agent


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=300_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    trained = train(arguments.steps, arguments.seed)
    print(
        evaluate(trained.play, suite="validation", transform=move_features, batched=True, winnable_only=True)
    )
