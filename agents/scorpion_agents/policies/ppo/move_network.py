"""`MovePolicy`, the network of the agent `ppo`. Saved models name this module, so it must not move."""

import functools
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from scorpion_agents.policies.ppo.legal_move_policy import LegalMovePolicy
from scorpion_env import InputError
from scorpion_env.kernels import ACTIONS, Array


class _Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        # On a CPU, this is faster than the `addmm` that `nn.Linear` calls.
        return (input @ self.weight.T).add_(self.bias)


def _mlp(widths: list[int]) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [_Linear(inputs, outputs), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers[:-1])


def _checked_actions(observed: Tensor) -> Array:
    """Return `observation["actions"]` as int16, after checking that it still holds action numbers."""
    listed = observed.numpy(force=True)
    if not ((listed >= -1) & (listed < ACTIONS) & (listed == listed.round())).all():
        raise InputError(
            'observation["actions"] must hold action numbers, but a wrapper has rescaled it; '
            'give VecNormalize norm_obs_keys=["features"] or norm_obs=False'
        )
    return listed.astype(np.int16, copy=False)


class MovePolicy(LegalMovePolicy):
    """A MaskablePPO policy that scores each legal move from its `move_features`, with one shared MLP.

    Train it on `ScorpionVecEnv(features=True)`, and pass its keyword arguments in `policy_kwargs`. It trains
    fastest with `rollout_buffer_class=MoveBuffer`. A wrapper may rescale `observation["features"]`, but not
    `observation["actions"]`. The critic reads the mean of the legal moves' features, and always has two
    hidden layers.

    The policy cannot be traced or exported, and `torch.compile` runs its network uncompiled. Its `scorer`
    is a plain MLP from a move's features to that move's logit, and supports all three.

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
        # NumPy computes the indices, because torch takes several times as long on arrays this small.
        actions, moves = _checked_actions(observation["actions"]), observation["features"]
        filled = np.flatnonzero(actions >= 0)
        games = filled // actions.shape[1]
        slots, counts = filled - games * actions.shape[1], np.bincount(games, minlength=len(actions))
        width = int(slots.max(initial=0)) + 1
        to_tensor = functools.partial(torch.as_tensor, device=moves.device)
        # The env gives a row for every slot, whereas `MoveBuffer` has already dropped the empty ones.
        if moves.ndim == 3:
            moves = moves.flatten(0, 1).index_select(0, to_tensor(filled))
        scores = moves.new_zeros(len(actions) * width)
        scores.scatter_(0, to_tensor(games * width + slots), self.scorer(moves).flatten())
        rows, starts = to_tensor(np.arange(len(filled))), to_tensor(counts.cumsum() - counts)
        shares = to_tensor(1 / counts[games].astype(np.float32), dtype=moves.dtype)
        means = nn.functional.embedding_bag(rows, moves, starts, mode="sum", per_sample_weights=shares)
        values = self.critic(self.summariser(means))
        return to_tensor(actions[:, :width].astype(np.int64)), scores.view(len(actions), width), values
