"""A run of the apprentice: rounds in which workers play games, and the network learns from them once."""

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
from scorpion_agents.policies.runs.folder import RUN_FOLDER
from scorpion_agents.policies.weights import APPRENTICE_FEATURES, Weights
from scorpion_agents.training.apprentice.network import ApprenticeNetwork
from scorpion_agents.training.apprentice.self_play import Job, Lessons, joined, play_games
from scorpion_agents.training.checkpoints import (
    Checkpoints,
    History,
    actor_tensors,
    restore_training_state,
    training_state,
)
from scorpion_agents.training.scalars import ScalarLog
from scorpion_agents.training.stops import ShouldStop
from scorpion_agents.training.torch_state import training_settings
from scorpion_env import Rules
from scorpion_env.kernels import Array

_LAST_ENTROPY = 1 / 3  # of the first
_LOSSES = ("loss", "policy_gradient_loss", "entropy_loss", "value_loss", "verdict_loss")


def train_apprentice(
    config: ApprenticeConfig,
    pool: Array | None,
    folder: Path,
    workers: Workers,
    on_progress: OnProgress,
    should_stop: ShouldStop,
) -> History:
    """Train into `folder`, or go on from its checkpoint. Neither stops nor workers change the result."""
    with RUN_FOLDER.lock(folder), training_settings():
        checkpoints, log = Checkpoints(folder, config, pool), ScalarLog(folder)
        torch.manual_seed(config.seed)
        network = ApprenticeNetwork(config.channels, config.layers)
        optimiser = torch.optim.Adam(network.parameters(), betas=(0.9, 0.99), fused=True)
        if checkpoints.state:
            restore_training_state(network, optimiser, checkpoints.state)

        def save(steps: int, *, validate: bool) -> None:
            checkpoints.save(
                _actor(network, config, steps), training_state(network, optimiser), validate=validate
            )

        steps = saved = checkpoints.steps
        while steps < config.steps and not should_stop():
            on_progress("training", steps, config.steps, checkpoints.progress_note)
            try:
                lessons, seconds = _play_round(config, pool, _actor(network, config, steps), workers)
            except WorkerLostError:  # as when a cluster stops the workers along with this process
                if steps > saved:
                    save(steps, validate=False)
                raise
            checkpoints.add_cpu_seconds(seconds * workers.are_remote)
            losses = _learn(network, optimiser, lessons, config, steps)
            before, steps = steps, steps + len(lessons.steps)
            log.write({f"train/{name}": value for name, value in losses.items()}, {}, steps)
            if checkpoints.validation_is_due(before, steps):
                save(saved := steps, validate=True)
                log.write(dict([checkpoints.last_score]), {}, steps)
        if steps > saved:
            save(steps, validate=False)
        on_progress("training", steps, config.steps, checkpoints.progress_note)
    return checkpoints.history


def _actor(network: ApprenticeNetwork, config: ApprenticeConfig, steps: int) -> Weights:
    tensors, rules = actor_tensors(network.playing_layers()), Rules.from_text(config.rules)
    return Weights(config.network, rules, tensors, {"steps": steps}, APPRENTICE_FEATURES)


def _play_round(
    config: ApprenticeConfig, pool: Array | None, actor: Weights, workers: Workers
) -> tuple[Lessons, float]:
    """The round's lessons, and the CPU seconds that they took."""
    network, seed = forward.pack(actor), (config.seed, actor.notes["steps"])
    jobs = [
        Job(network, actor.rules, pool, config.games, config.layouts, config.td_lambda, (*seed, job))
        for job in range(config.jobs)
    ]
    parts, seconds = zip(*workers.map(play_games, jobs), strict=True)
    return joined(parts), sum(seconds)


def _learn(
    network: ApprenticeNetwork,
    optimiser: torch.optim.Optimizer,
    lessons: Lessons,
    config: ApprenticeConfig,
    steps: int,
) -> dict[str, float]:
    """One pass over the lessons. Return each loss, as a mean over them, and the learning rate."""
    if not steps:
        network.outlook.fit_inputs(len(lessons.steps), lessons.outlook_places, lessons.outlook_signals)
        network.effects.fit_inputs(len(lessons.moves), lessons.effects_places, lessons.effects_signals)
    left = 1 - steps / config.steps
    optimiser.param_groups[0]["lr"] = config.learning_rate * min(1, 1.5 * left)
    entropy_weight = config.entropy_weight * (_LAST_ENTROPY + (1 - _LAST_ENTROPY) * left)
    order = np.random.default_rng((config.seed, steps)).permutation(len(lessons.steps))
    totals = torch.zeros(len(_LOSSES))
    for batch in lessons.batches(order, config.batch_size):
        view_index, q_values = torch.from_numpy(batch.view_index), torch.from_numpy(batch.q_values)
        scores, verdicts, values = network(batch)
        logs = _log_chances(scores, view_index, len(values))
        # Every move has its Q-value, so the policy's gradient is a sum over them, not a sample of one.
        gain = (logs.exp() * (q_values - entropy_weight * logs)).sum()
        verdict_loss, value_loss = (
            _cross_entropy(verdicts, batch.winnable),
            _cross_entropy(values, batch.values),
        )
        loss = config.verdict_weight * verdict_loss - gain + config.value_weight * value_loss
        optimiser.zero_grad()
        (loss / len(values)).backward()
        optimiser.step()
        with torch.no_grad():
            entropy_loss = (logs.exp() * logs).sum()
            policy_loss = -gain - entropy_weight * entropy_loss
            totals += torch.stack([loss, policy_loss, entropy_loss, value_loss, verdict_loss])
    means = dict(zip(_LOSSES, (totals / len(order)).tolist(), strict=True))
    return means | {"learning_rate": optimiser.param_groups[0]["lr"]}


def _log_chances(scores: Tensor, view_index: Tensor, views: int) -> Tensor:
    """A log-softmax over each view's moves."""
    tops = torch.zeros(views).scatter_reduce(0, view_index, scores.detach(), "amax", include_self=False)
    scores = scores - tops[view_index]
    return scores - torch.zeros(views).index_add(0, view_index, scores.exp())[view_index].log()


def _cross_entropy(logits: Tensor, targets: Array) -> Tensor:
    return binary_cross_entropy_with_logits(logits, torch.from_numpy(targets), reduction="sum")
