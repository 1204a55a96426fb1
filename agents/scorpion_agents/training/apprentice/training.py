"""The training loop of an apprentice run. In each round, workers play games and the network learns."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from scorpion_agents._util.progress import OnProgress
from scorpion_agents.benchmark.execution.workers import Workers
from scorpion_agents.errors import WorkerLostError
from scorpion_agents.policies.apprentice import forward
from scorpion_agents.policies.runs.config import ApprenticeConfig
from scorpion_agents.policies.runs.folder import RUN_FOLDER, History
from scorpion_agents.policies.weights import Weights
from scorpion_agents.training.apprentice.network import ApprenticeNetwork
from scorpion_agents.training.apprentice.self_play import Job, TrainingData, concatenated, play_games
from scorpion_agents.training.checkpoints import Checkpoints, actor_tensors, restore_state, training_state
from scorpion_agents.training.scalars import ScalarLog
from scorpion_agents.training.stops import ShouldStop
from scorpion_agents.training.torch_state import training_settings
from scorpion_agents.training.warm_start import check_same_shapes, initial_weights
from scorpion_env import Rules
from scorpion_env.kernels import Array

_FINAL_ENTROPY_FRACTION = 1 / 3  # The entropy weight falls to this fraction of its first value.
_LOSSES = ("loss", "policy_gradient_loss", "entropy_loss", "value_loss", "verdict_loss")


def train_apprentice(
    config: ApprenticeConfig,
    pool: Array | None,
    folder: Path,
    workers: Workers,
    on_progress: OnProgress,
    should_stop: ShouldStop,
) -> History:
    """Train into `folder`, or resume it. The result depends on neither interruptions nor the workers."""
    with training_settings():
        torch.manual_seed(config.seed)
        network = ApprenticeNetwork(config.channels, config.layers)
    if initial := initial_weights(config, folder):
        check_same_shapes(initial, _actor(network, config, 0))
        network.load_playing_layers(initial)
    with RUN_FOLDER.lock(folder), training_settings():
        checkpoints, log = Checkpoints(folder, config, pool, initial), ScalarLog(folder)
        optimiser = torch.optim.Adam(network.parameters(), betas=(0.9, 0.99), fused=True)
        if checkpoints.state:
            restore_state(network, optimiser, checkpoints.state)

        def save(steps: int, *, validate: bool) -> None:
            if steps > checkpoints.steps:
                actor, state = _actor(network, config, steps), training_state(network, optimiser)
                checkpoints.save(actor, state, validate=validate)

        steps = checkpoints.steps
        while steps < config.steps and not should_stop():
            on_progress("training", steps, config.steps, checkpoints.progress_note)
            try:
                data, seconds = _play_round(config, pool, _actor(network, config, steps), workers)
            except WorkerLostError:  # A cluster may stop the workers together with this process.
                save(steps, validate=False)
                raise
            if workers.are_remote:
                checkpoints.add_cpu_seconds(seconds)
            if not steps:
                network.outlook.fit_inputs(len(data.steps), data.view_indices, data.view_values)
                network.effects.fit_inputs(len(data.moves), data.move_indices, data.move_values)
                if initial:  # Rescaling the inputs has changed what the network computes.
                    network.load_playing_layers(initial)
            losses = _learn(network, optimiser, data, config, steps)
            before, steps = steps, steps + len(data.steps)
            log.write({f"train/{name}": value for name, value in losses.items()}, {}, steps)
            if checkpoints.validation_is_due(before, steps):
                save(steps, validate=True)
                log.write(dict([checkpoints.last_score]), {}, steps)
        save(steps, validate=False)
        on_progress("training", steps, config.steps, checkpoints.progress_note)
    return checkpoints.history


def _actor(network: ApprenticeNetwork, config: ApprenticeConfig, steps: int) -> Weights:
    tensors, rules = actor_tensors(network.playing_layers()), Rules.from_text(config.rules)
    return Weights(config.network, rules, tensors, {"steps": steps})


def _play_round(
    config: ApprenticeConfig, pool: Array | None, actor: Weights, workers: Workers
) -> tuple[TrainingData, float]:
    """Play one round of games, and return their data and the CPU seconds that they took."""
    network, seed = forward.pack(actor), (config.seed, actor.notes["steps"])
    jobs = [
        Job(network, actor.rules, pool, config.games, config.layouts, config.td_lambda, (*seed, job))
        for job in range(config.jobs)
    ]
    parts, seconds = zip(*workers.map(play_games, jobs), strict=True)
    return concatenated(parts), sum(seconds)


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
