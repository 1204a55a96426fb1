"""Checkpoints and the validations that accompany them, which all our trainers share."""

import dataclasses
import time
from pathlib import Path
from typing import Any

import torch
from torch import nn

from scorpion_agents.policies.networks import network_player
from scorpion_agents.policies.runs.config import RunConfig
from scorpion_agents.policies.runs.folder import BEST, LATEST, RUN_FOLDER, History
from scorpion_agents.policies.weights import Weights
from scorpion_agents.training import run_folder
from scorpion_agents.training.torch_state import training_settings
from scorpion_agents.training.validation import score_column, validation_row
from scorpion_env.kernels import Array


class Checkpoints:
    """Opens a run folder, and saves checkpoints and validation scores in it.

    Attributes:
        steps: The frame count of the latest checkpoint, or 0 if there is none.
        state: The tensors of the checkpoint that the folder held when it was opened, if any.
        history: One row for each validation so far.
    """

    def __init__(
        self, folder: Path, config: RunConfig, pool: Array | None, initial: Weights | None = None
    ) -> None:
        self._folder, self._config, self._pool = folder, config, pool
        latest = run_folder.start_run(folder, config, pool)
        notes: dict[str, Any] = latest.notes if latest else {"steps": 0, "history": [], "cpu_seconds": 0}
        self.steps: int = notes["steps"]
        self.history: History = notes["history"]
        self.state = latest.tensors if latest else {}
        # The checkpoints carry this record, so that a resumed run does not need the source any more.
        init = initial.notes if initial else notes.get("init")
        self._origin = {"init": init} if init else {}
        if init:
            RUN_FOLDER.write(folder, RUN_FOLDER.read(folder) | self._origin)
        # Older checkpoints record the CPU time only in their validation rows.
        spent = (notes if "cpu_seconds" in notes else self.history[-1])["cpu_seconds"]
        self._clock_zero: float = time.process_time() - spent

    @property
    def progress_note(self) -> str:
        """The text that follows the frame count in a progress bar."""
        if not self.history:
            return "frames"
        tag, score = self.last_score
        return f"frames, {score:.1%} of {'all' if tag.endswith('win_rate') else 'winnable'} validation deals"

    @property
    def last_score(self) -> tuple[str, float]:
        """The TensorBoard tag and value of the last share of winnable deals, or else of the win rate."""
        row = self.history[-1]
        return f"validation/{score_column(row)}", row[score_column(row)]

    def add_cpu_seconds(self, seconds: float) -> None:
        """Add CPU time that other processes spent on this run."""
        self._clock_zero -= seconds

    def validation_is_due(self, before: int, steps: int) -> bool:
        """Return whether the update from frame `before` to frame `steps` should be validated.

        An interruption does not trigger a validation, because that could change which weights are the best.
        """
        every = self._config.validate_every
        return steps // every > before // every or steps >= self._config.steps

    def save(self, actor: Weights, state: dict[str, Array], *, validate: bool) -> None:
        """Write the latest checkpoint, and also the best weights if `actor` is the best so far."""
        seconds = round(time.process_time() - self._clock_zero, 1)
        self.steps = actor.notes["steps"]
        is_best = not self.history  # Until the first validation, the newest weights count as the best.
        if validate:
            with training_settings():  # Building a user's module must not change the run's random streams.
                row = validation_row(network_player(actor), self._config, self._pool, self.steps, seconds)
            is_best = all(row["wins"] >= earlier["wins"] for earlier in self.history)
            self.history.append(row)
        if is_best:
            dataclasses.replace(actor, notes=actor.notes | self._origin).save(self._folder / BEST)
        notes = {"steps": self.steps, "history": self.history, "cpu_seconds": seconds, **self._origin}
        latest = dataclasses.replace(actor, tensors=actor.tensors | state, notes=notes)
        latest.save(self._folder / LATEST)
        run_folder.write_history(self._folder, self.history)


def actor_tensors(layers: list[Any]) -> dict[str, Array]:
    """Return the layers' parameters, under the names that `Weights` expects."""
    return {
        f"actor.{index}.{name}": _array(getattr(layer, name))
        for index, layer in enumerate(layers)
        for name in ("weight", "bias")
        if getattr(layer, name) is not None
    }


def training_state(network: nn.Module, optimiser: torch.optim.Optimizer) -> dict[str, Array]:
    """Return every parameter and its optimiser state, as named arrays."""
    tensors = {}
    for name, parameter in network.named_parameters():
        tensors[f"model.{name}"] = _array(parameter)
        for key, value in optimiser.state[parameter].items():
            tensors[f"optimiser.{name}/{key}"] = _array(value)
    return tensors


def restore_state(network: nn.Module, optimiser: torch.optim.Optimizer, tensors: dict[str, Array]) -> None:
    """Load the result of `training_state` into a network and its optimiser."""
    for name, parameter in network.named_parameters():
        parameter.data.copy_(torch.tensor(tensors[f"model.{name}"]))
        for key, value in tensors.items():
            if key.startswith(f"optimiser.{name}/"):
                optimiser.state[parameter][key.rpartition("/")[2]] = torch.tensor(value)
    # Reloading the state moves each tensor to the device on which the optimiser expects it.
    optimiser.load_state_dict(optimiser.state_dict())


def _array(tensor: torch.Tensor) -> Array:
    return tensor.detach().cpu().numpy().copy()
