"""The trainer of an apprentice run. In each round, workers play games and the network learns."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from scorpion_agents.benchmark.execution.workers import Workers
from scorpion_agents.policies.apprentice import forward
from scorpion_agents.policies.runs.config import ApprenticeConfig
from scorpion_agents.policies.weights import Weights, apprentice_shapes
from scorpion_agents.training.apprentice.network import ApprenticeNetwork
from scorpion_agents.training.apprentice.self_play import Job, TrainingData, concatenated, play_games
from scorpion_agents.training.run_log import RunLog
from scorpion_agents.training.torch_state import restore_state, training_state
from scorpion_env import InputError, Rules
from scorpion_env.kernels import Array

_FINAL_ENTROPY_FRACTION = 1 / 3  # The entropy weight falls to this fraction of its first value.
_LOSSES = ("loss", "policy_gradient_loss", "entropy_loss", "value_loss", "verdict_loss")


class ApprenticeTrainer:
    """Implements `checkpoints.Trainer`. The result does not depend on the number of workers."""

    def __init__(self, config: ApprenticeConfig, pool: Array | None, workers: Workers) -> None:
        self.config, self._pool, self._workers = config, pool, workers
        torch.manual_seed(config.seed)
        self._network = ApprenticeNetwork(config.channels, config.layers)
        self._optimiser = torch.optim.Adam(self._network.parameters(), betas=(0.9, 0.99), fused=True)
        self._initial: Weights | None = None

    def start_from(self, weights: Weights) -> None:
        shapes = [matrix.shape for matrix, _ in weights.layers()]
        if shapes != apprentice_shapes(self.config.channels, self.config.layers):
            raise InputError(f"its layers have the shapes {shapes}, so it had other channels or layers")
        self._network.load_playing_layers(weights)
        self._initial = weights

    def update(self, steps: int, log: RunLog) -> int:
        config, network, rules = self.config, self._network, Rules.from_text(self.config.rules)
        packed, seed = forward.pack(Weights(config.network, rules, self.actor(), {})), (config.seed, steps)
        jobs = [
            Job(packed, rules, self._pool, config.games, config.layouts, config.td_lambda, (*seed, job))
            for job in range(config.jobs)
        ]
        parts, seconds = zip(*self._workers.map(play_games, jobs), strict=True)
        data = concatenated(parts)
        if self._workers.are_remote:
            log.other_seconds += sum(seconds)
        if not steps:
            network.outlook.fit_inputs(len(data.steps), data.view_indices, data.view_values)
            network.effects.fit_inputs(len(data.moves), data.move_indices, data.move_values)
            if self._initial:  # Rescaling the inputs has changed what the network computes.
                network.load_playing_layers(self._initial)
        losses = _learn(network, self._optimiser, data, config, steps)
        log.write_scalars({f"train/{name}": loss for name, loss in losses.items()}, steps + len(data.steps))
        return steps + len(data.steps)

    def actor(self) -> dict[str, Array]:
        return self._network.playing_tensors()

    def state(self) -> dict[str, Array]:
        return training_state(self._network, self._optimiser)

    def restore(self, checkpoint: Weights) -> None:
        restore_state(self._network, self._optimiser, checkpoint.tensors)


def _learn(
    network: ApprenticeNetwork,
    optimiser: torch.optim.Optimizer,
    data: TrainingData,
    config: ApprenticeConfig,
    steps: int,
) -> dict[str, float]:
    """Train for one epoch on a round's data, and return the mean losses and the learning rate."""
    remaining = 1 - steps / config.steps
    optimiser.param_groups[0]["lr"] = config.learning_rate * min(1, 1.5 * remaining)
    decay = _FINAL_ENTROPY_FRACTION + (1 - _FINAL_ENTROPY_FRACTION) * remaining
    entropy_weight = config.entropy_weight * decay
    order = np.random.default_rng((config.seed, steps)).permutation(len(data.steps))
    totals = torch.zeros(len(_LOSSES))
    for batch in data.batches(order, config.batch_size):
        view_index, q_values = torch.from_numpy(batch.view_index), torch.from_numpy(batch.q_values)
        scores, verdicts, values = network(batch)
        log_probs = _log_softmax(scores, view_index, len(values))
        # Every move has a Q-value, so the policy gradient is an exact sum over the moves, not a sample.
        gain = (log_probs.exp() * (q_values - entropy_weight * log_probs)).sum()
        verdict_loss = _cross_entropy(verdicts, batch.winnable)
        value_loss = _cross_entropy(values, batch.values)
        loss = config.verdict_weight * verdict_loss - gain + config.value_weight * value_loss
        optimiser.zero_grad()
        (loss / len(values)).backward()
        optimiser.step()
        with torch.no_grad():
            entropy_loss = (log_probs.exp() * log_probs).sum()
            policy_loss = -gain - entropy_weight * entropy_loss
            totals += torch.stack([loss, policy_loss, entropy_loss, value_loss, verdict_loss])
    means = dict(zip(_LOSSES, (totals / len(order)).tolist(), strict=True))
    return means | {"learning_rate": optimiser.param_groups[0]["lr"]}


def _log_softmax(scores: Tensor, view_index: Tensor, views: int) -> Tensor:
    """Return the log-softmax of the scores over each view's moves."""
    maxima = torch.zeros(views).scatter_reduce(0, view_index, scores.detach(), "amax", include_self=False)
    scores = scores - maxima[view_index]
    return scores - torch.zeros(views).index_add(0, view_index, scores.exp())[view_index].log()


def _cross_entropy(logits: Tensor, targets: Array) -> Tensor:
    return binary_cross_entropy_with_logits(logits, torch.from_numpy(targets), reduction="sum")
