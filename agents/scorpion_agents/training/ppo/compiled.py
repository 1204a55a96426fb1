"""MaskablePPO for `MovePolicy` on a CPU, with its gradients written out.

The network is so small that autograd's many small steps take longer than its matrix products.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.utils import explained_variance
from torch import Tensor, nn

from scorpion_agents.training.ppo import compiled_kernels as kernels
from scorpion_env.kernels import Array


class _Frames(NamedTuple):
    rows: Array  # (moves, features): the moves of every frame, end to end, except forced ones
    sizes: Array  # (frames,): how many of those rows are each frame's
    means: Array  # (frames, features): the critic's input


class CompiledPPO(MaskablePPO):
    """It makes MaskablePPO's updates, for the settings that a config has. It calls no callback."""

    @torch.no_grad()
    def collect_rollouts(
        self, env: Any, callback: Any, rollout_buffer: Any, n_rollout_steps: int, use_masking: bool = True
    ) -> bool:
        buffer, (scorer, critic), steps = rollout_buffer, self._layers(), []
        buffer.reset()
        self._slots = np.empty((n_rollout_steps, env.num_envs), np.int64)
        shown: Any = self._last_obs
        for step, slots in enumerate(self._slots):
            steps.append(frames := _frames_of(shown))
            scores, draws = _forward(scorer, frames.rows)[-1], np.random.random(env.num_envs)
            kernels.sample_moves(
                scores[:, 0].numpy(), _starts(frames.sizes), draws, slots, buffer.log_probs[step]
            )
            shown, buffer.rewards[step], dones, infos = env.step(
                shown["actions"][np.arange(len(slots)), slots]
            )
            ended = np.flatnonzero(dones).tolist()
            self._update_info_buffer([infos[game] for game in ended], dones[ended])
            for game in ended:
                if infos[game]["TimeLimit.truncated"]:
                    last = {key: part[None] for key, part in infos[game]["terminal_observation"].items()}
                    buffer.rewards[step, game] += (
                        self.gamma * _forward(critic, _frames_of(last).means)[-1].item()
                    )
            buffer.values[step] = _forward(critic, frames.means)[-1][:, 0].numpy()
            buffer.episode_starts[step], self._last_episode_starts = self._last_episode_starts, dones
        self._last_obs, self._frames = shown, _Frames(*map(np.concatenate, zip(*steps, strict=True)))
        self.num_timesteps += self._slots.size
        buffer.compute_returns_and_advantage(_forward(critic, _frames_of(shown).means)[-1], dones)
        return True

    @torch.no_grad()
    def train(self) -> None:
        self._update_learning_rate(self.policy.optimizer)
        schedule: Any = self.clip_range
        clip_range, buffer = schedule(self._current_progress_remaining), self.rollout_buffer
        parameters, batches = list(self.policy.parameters()), []
        for _ in range(self.n_epochs):
            order = np.random.permutation(self._slots.size)
            for batch in order.reshape(-1, self.batch_size or len(order)):
                batches.append(self._write_gradients(batch, clip_range))
                nn.utils.clip_grad_norm_(parameters, self.max_grad_norm)
                self.policy.optimizer.step()
        logs = {name: float(np.mean([losses[name] for losses in batches])) for name in batches[0]}
        last_epoch = batches[-len(batches) // self.n_epochs :]
        logs["approx_kl"] = float(np.mean([losses["approx_kl"] for losses in last_epoch]))
        logs["explained_variance"] = explained_variance(buffer.values.ravel(), buffer.returns.ravel())
        for name, value in (logs | {"loss": batches[-1]["loss"], "clip_range": clip_range}).items():
            self.logger.record(f"train/{name}", value)

    def _write_gradients(self, batch: Array, clip_range: float) -> dict[str, float]:
        """Set each parameter's `grad` for these frames, and return the losses."""
        buffer, frames, (scorer, critic) = self.rollout_buffer, self._frames, self._layers()
        slots, log_probs, advantages, returns = (
            column.ravel()[batch]
            for column in (self._slots, buffer.log_probs, buffer.advantages, buffer.returns)
        )
        advantages = (advantages - advantages.mean()) / (advantages.std(ddof=1) + 1e-8)
        sizes, statistics = frames.sizes[batch], np.zeros(len(kernels.STATISTICS))
        starts = _starts(sizes)
        picked = np.arange(starts[-1]) + np.repeat(_starts(frames.sizes)[batch] - starts[:-1], sizes)
        *inputs, scores = _forward(scorer, frames.rows.take(picked, 0))
        kernels.policy_gradients(
            scores[:, 0].numpy(), starts, slots, log_probs, advantages, clip_range, self.ent_coef, statistics
        )
        _backward(scorer, inputs, scores)
        *inputs, values = _forward(critic, frames.means.take(batch, 0))
        errors = values - torch.from_numpy(returns[:, None])
        _backward(critic, inputs, errors * (2 * self.vf_coef / len(batch)))
        losses = dict(zip(kernels.STATISTICS, statistics.tolist(), strict=True))
        value_loss = errors.square().mean().item()
        loss = (
            losses["policy_gradient_loss"]
            + self.ent_coef * losses["entropy_loss"]
            + self.vf_coef * value_loss
        )
        return losses | {"value_loss": value_loss, "loss": loss}

    def _layers(self) -> tuple[list[nn.Linear], list[nn.Linear]]:
        """The scorer's and the critic's. A ReLU follows each but the last."""
        policy: Any = self.policy
        return [*policy.scorer][::2], [*policy.summariser, *policy.critic][::2]


def _starts(sizes: Array) -> Array:
    starts = np.zeros(len(sizes) + 1, np.int64)
    sizes.cumsum(out=starts[1:])
    return starts


def _frames_of(shown: dict[str, Array]) -> _Frames:
    features, counts = shown["features"], (shown["actions"] >= 0).sum(1)
    sizes = counts * (counts > 1)
    starts, width = _starts(sizes), features.shape[2]
    rows, means = np.empty((starts[-1], width), np.float32), np.zeros((len(sizes), width), np.float32)
    kernels.gather_moves(features, counts, starts, rows, means)
    return _Frames(rows, sizes, means)


def _forward(layers: Sequence[nn.Linear], rows: Array) -> list[Tensor]:
    """Each layer's input, and then the last one's output."""
    found = [torch.from_numpy(rows)]
    for layer in layers[:-1]:
        found.append(found[-1] @ layer.weight.T)
        kernels.add_bias_and_relu(found[-1].numpy(), layer.bias.detach().numpy())
    return [*found, (found[-1] @ layers[-1].weight.T).add_(layers[-1].bias)]


def _backward(layers: Sequence[nn.Linear], inputs: Sequence[Tensor], gradients: Tensor) -> None:
    """Set the layers' `grad`, given that of the last one's output."""
    layers[-1].bias.grad = gradients.sum(0)
    for index in reversed(range(len(layers))):
        layers[index].weight.grad = gradients.T @ inputs[index]
        if index:
            gradients = gradients @ layers[index].weight
            layers[index - 1].bias.grad = total = torch.zeros(gradients.shape[1])
            kernels.relu_backward(inputs[index].numpy(), gradients.numpy(), total.numpy())
