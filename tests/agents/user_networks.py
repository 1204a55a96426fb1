"""Networks as a user would write them. The tests copy this file into a scratch folder as `mine.py`."""

import random

import torch
from torch import nn

CALLS = []


class Net(nn.Module):
    def __init__(self, width=8):
        super().__init__()
        self.body = nn.Linear(364, width)
        self.actor, self.critic = nn.Linear(width, 365), nn.Linear(width, 1)

    def hidden(self, observation):
        return self.body(observation["tableau"].flatten(1) / 52).tanh()

    def forward(self, observation, action_mask):
        hidden = self.hidden(observation)
        return self.actor(hidden), self.critic(hidden)[:, 0]


class Stateful(Net):
    """Has buffers, dropout, tied weights, a lazy layer and a frozen parameter."""

    def __init__(self):
        super().__init__()
        self.more = nn.Sequential(
            nn.LazyLinear(8), nn.BatchNorm1d(8), nn.Dropout(0.3), nn.Linear(8, 8), nn.Linear(8, 8)
        )
        self.more[4].weight = self.more[3].weight
        self.body.bias.requires_grad = False
        self.register_buffer("floor", torch.tensor(-torch.inf))

    def hidden(self, observation):
        scale = random.uniform(0.5, 1) if self.training else 1
        return scale * self.more(super().hidden(observation)).maximum(self.floor)


class Spy(nn.Module):
    """Reads any env, records its inputs and then overwrites them."""

    def __init__(self, env_id="Scorpion-v0"):
        super().__init__()
        self.env_id, self.slope = env_id, nn.Parameter(torch.tensor(1.0))

    def forward(self, observation, action_mask, rules):
        parts = observation if isinstance(observation, dict) else {"": observation}
        seen = {key: part.numpy().copy() for key, part in parts.items()}
        CALLS.append((seen.get("", seen), action_mask.numpy().copy(), rules))
        for part in (*parts.values(), action_mask):
            part.zero_()
        logits = self.slope * torch.arange(action_mask.shape[1]).expand_as(action_mask) / 100
        return logits, self.slope.expand(len(action_mask))


class Faulty(Net):
    armed = True

    def __init__(self, fault):
        super().__init__()
        self.fault, self.unregistered = fault, [nn.Linear(365, 365)]

    def forward(self, observation, action_mask):
        logits, values = super().forward(observation, action_mask)
        faults = {
            "none": lambda: (logits, values),
            "narrow": lambda: (logits[:, :52], values),
            "column": lambda: (logits, values[:, None]),
            "squeezed": lambda: (logits, values.squeeze()),
            "alone": lambda: logits,
            "integers": lambda: (logits.long(), values),
            "array": lambda: (logits.detach().numpy(), values),
            "nan": lambda: (logits * torch.nan, values),
            "infinite": lambda: (logits, values + torch.inf),
            "gradient": lambda: (logits, values + (values * 0).sqrt()),
            "unregistered": lambda: (self.unregistered[0](logits), values),
            "raises": lambda: observation["deal"],
        }
        return faults[self.fault if self.armed else "none"]()


def not_a_module():
    CALLS.append("called")
