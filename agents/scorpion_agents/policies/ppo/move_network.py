"""`MovePolicy`, the network of the agent `ppo`. Saved models name this module, so it must not move."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from scorpion_agents.policies.ppo.legal_move_policy import LegalMovePolicy
from scorpion_agents.policies.ppo.move_packing import checked_actions, locate_moves, pack_moves
from scorpion_env import InputError


class _Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        # On a CPU, adding the bias separately is faster than the `addmm` that `nn.Linear` calls.
        return nn.functional.linear(input, self.weight).add_(self.bias)


def _mlp(widths: list[int]) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [_Linear(inputs, outputs), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers[:-1])


class MovePolicy(LegalMovePolicy):
    """A MaskablePPO policy that scores each legal move from its `move_features`, with one shared MLP.

    Train it on `ScorpionVecEnv(features=True)`, and pass its keyword arguments in `policy_kwargs`. It trains
    fastest with `rollout_buffer_class=MoveBuffer`. A wrapper may rescale `observation["features"]`, but not
    `observation["actions"]`. The critic reads the mean of the legal moves' features, and always has two
    hidden layers.

    The policy cannot be traced, exported or differentiated with respect to the observation, and
    `torch.compile` runs its network uncompiled. Its `scorer` is a plain MLP from a move's features to that
    move's logit, and supports all four.

    Args:
        observation_space: The env's observation space.
        action_space: The env's action space, `Discrete(365)`.
        lr_schedule: The learning rate schedule.
        net_arch: The widths of the hidden layers, `[64, 64]` by default. The critic uses the first and the
            last. In the form `{"pi": [...], "vf": [...]}`, `vf` gives the critic's two widths, or one width
            for both layers.
        **kwargs: `optimizer_class` and `optimizer_kwargs`. The other policy keywords of Stable-Baselines3
            are not supported: the network uses ReLU and torch's default initialisation.

    Raises:
        InputError: If the env is unsuitable, or a keyword argument is not supported.
    """

    _observation_keys, _suitable_env = ("actions", "features"), "ScorpionVecEnv(features=True)"
    _masks_empty_slots = True

    def _check_keywords(self, net_arch: Any, keywords: dict[str, Any]) -> None:
        super()._check_keywords(net_arch, keywords)
        if isinstance(net_arch, dict) and (net_arch.keys() != {"pi", "vf"} or len(net_arch["vf"]) > 2):
            raise InputError("MovePolicy's net_arch needs the keys pi and vf, with at most two widths in vf")

    def _build_networks(self) -> None:
        space: Any = self.observation_space
        if space["features"].shape[:-1] != space["actions"].shape or len(space["actions"].shape) != 1:
            raise InputError("MovePolicy needs one row of features for each action; do not stack frames")
        arch, features = self.net_arch, space["features"].shape[-1]
        actor_widths, critic_widths = (arch["pi"], arch["vf"]) if isinstance(arch, dict) else (arch, arch)
        if not critic_widths:
            raise InputError("MovePolicy's critic needs a hidden layer in net_arch")
        self.scorer = _mlp([features, *actor_widths, 1])
        self.summariser = nn.Sequential(_Linear(features, critic_widths[0]), nn.ReLU(inplace=True))
        self.critic = _mlp([critic_widths[0], critic_widths[-1], 1])

    def _score(self, observation: Any) -> tuple[Tensor, Tensor, Tensor]:
        listed, moves = checked_actions(observation["actions"].cpu().numpy()), observation["features"]
        if moves.ndim == 2:  # `MoveBuffer` has already packed its samples.
            means = observation["means"]
        else:
            packed = pack_moves(listed, moves.cpu().numpy())
            moves, means = (torch.from_numpy(part).to(moves) for part in packed)
        actions, logits, places = (torch.from_numpy(part).to(moves.device) for part in locate_moves(listed))
        scores = logits.to(moves.dtype).scatter_(0, places, self.scorer(moves).view(-1))
        return actions, scores.view_as(actions), self.critic(self.summariser(means))
