"""A MaskablePPO policy that scores each legal move with one small shared network."""

from itertools import pairwise
from typing import Any

import torch
from sb3_contrib.common.maskable.policies import MaskableMultiInputActorCriticPolicy
from torch import Tensor, nn


def _stack(widths: list[int]) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [nn.Linear(inputs, outputs), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers[:-1])


class MovePolicy(MaskableMultiInputActorCriticPolicy):
    """Reads `move_features`. They list the legal moves, so the masks that it is handed go unused."""

    def _build(self, lr_schedule: Any) -> None:
        widths: list[int] = self.net_arch  # type: ignore[assignment]
        features = self.observation_space["features"].shape[-1]  # type: ignore[index]
        self.scorer = _stack([features, *widths, 1])
        self.summariser = nn.Sequential(nn.Linear(features, widths[0]), nn.ReLU(inplace=True))
        self.critic = _stack([widths[0], widths[-1], 1])
        self.optimizer = torch.optim.Adam(self.parameters(), lr=lr_schedule(1), eps=1e-5, fused=True)

    def _judge(self, observation: Any) -> tuple[Tensor, Tensor, Tensor]:
        """Each slot's action and log-probability, and the position's value. Empty slots cost nothing."""
        legal = observation["actions"] >= 0
        counts = legal.sum(1, keepdim=True)
        width = max(int(counts.max()), 1)
        games, slots = legal[:, :width].nonzero(as_tuple=True)
        moves = observation["features"]
        if moves.ndim == 3:  # as the env gives them; `MoveBuffer` has already dropped the empty slots
            moves = moves[games, slots]
        scores = torch.full((len(legal), width), -1e9).index_put((games, slots), self.scorer(moves)[:, 0])
        summaries = self.summariser(moves)
        pooled = torch.zeros(len(legal), summaries.shape[1]).index_add(0, games, summaries) / counts.clamp(
            min=1
        )
        return observation["actions"][:, :width].long(), scores.log_softmax(1), self.critic(pooled)

    def forward(
        self, obs: Any, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        actions, log_chances, values = self._judge(obs)
        slot = log_chances.argmax(1, keepdim=True) if deterministic else log_chances.exp().multinomial(1)
        return actions.gather(1, slot)[:, 0], values, log_chances.gather(1, slot)[:, 0]

    def evaluate_actions(
        self, obs: Any, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        offered, log_chances, values = self._judge(obs)
        chosen = (log_chances * (offered == actions[:, None])).sum(1)
        return values, chosen, -(log_chances.exp() * log_chances).sum(1)

    def predict_values(self, obs: Any) -> Tensor:
        return self._judge(obs)[2]

    def _predict(self, observation: Any, deterministic: bool = False, action_masks: Any = None) -> Tensor:
        return self.forward(observation, deterministic)[0]
