"""What every kind of training does to be stopped and resumed: validate, and save."""

import dataclasses
import time
from pathlib import Path
from typing import Any

import torch
from torch import nn

from scorpion_agents.benchmark.evaluate import bench
from scorpion_agents.policies.networks import network_player
from scorpion_agents.policies.runs.config import RunConfig
from scorpion_agents.policies.runs.folder import BEST, LATEST
from scorpion_agents.policies.weights import Weights
from scorpion_agents.training import run_folder
from scorpion_env.kernels import Array

History = list[dict[str, Any]]


class Checkpoints:
    """Opens a run's folder. `steps` and `state` are those of the checkpoint that it was found with."""

    def __init__(self, folder: Path, config: RunConfig, pool: Array | None) -> None:
        self._folder, self._config, self._pool = folder, config, pool
        latest = run_folder.start_run(folder, config, pool)
        notes: dict[str, Any] = latest.notes if latest else {"steps": 0, "history": [], "cpu_seconds": 0}
        self.steps: int = notes["steps"]
        self.history: History = notes["history"]
        self.state = latest.tensors if latest else {}
        spent = (notes if "cpu_seconds" in notes else self.history[-1])["cpu_seconds"]
        self._clock_zero: float = time.process_time() - spent

    @property
    def remark(self) -> str:
        if not self.history:
            return "frames"
        tag, score = self.last_score
        return f"frames, {score:.1%} of {'all' if tag.endswith('win_rate') else 'winnable'} validation deals"

    @property
    def last_score(self) -> tuple[str, float]:
        """Its TensorBoard tag and value: the share of winnable deals, or the win rate if that is unknown."""
        row = self.history[-1]
        name = "win_rate" if row["share_of_winnable"] == "" else "share_of_winnable"
        return f"validation/{name}", row[name]

    def add_cpu_seconds(self, seconds: float) -> None:
        """For work that other processes did."""
        self._clock_zero -= seconds

    def is_due(self, before: int, steps: int) -> bool:
        """Whether to validate. A stop is no reason to, or it would add a candidate for the best weights."""
        every = self._config.validate_every
        return steps // every > before // every or steps >= self._config.steps

    def save(self, actor: Weights, state: dict[str, Array], *, validate: bool) -> None:
        seconds = round(time.process_time() - self._clock_zero, 1)
        is_best = not self.history  # until the first validation, the newest weights stand in
        if validate:
            row = self._validated(actor, seconds)
            is_best = all(row["wins"] >= earlier["wins"] for earlier in self.history)
            self.history.append(row)
        if is_best:
            actor.save(self._folder / BEST)
        notes = {"steps": actor.notes["steps"], "history": self.history, "cpu_seconds": seconds}
        latest = dataclasses.replace(actor, tensors=actor.tensors | state, notes=notes)
        latest.save(self._folder / LATEST)
        run_folder.write_history(self._folder, self.history)

    def _validated(self, actor: Weights, seconds: float) -> dict[str, Any]:
        player, deals = network_player(actor), self._config.validation_deals
        (played,) = bench([player], suite="validation", first=deals, rules=actor.rules, winnable_only=True)
        row = {
            "steps": actor.notes["steps"],
            "deals": deals,
            "wins": played["wins"],
            "win_rate": played["wins"] / deals,
            "share_of_winnable": _rounded(played["share_of_winnable"]),
            "cpu_seconds": seconds,
        }
        if self._pool is not None:
            (own,) = bench([player], deals=self._pool[:deals], rules=actor.rules, winnable_only=True)
            row["share_of_trained_on"] = _rounded(own["share_of_winnable"])
        return row


def _rounded(share: float | None) -> float | str:
    return "" if share is None else round(share, 5)


def actor_tensors(layers: list[Any]) -> dict[str, Array]:
    return {
        f"actor.{index}.{name}": _array(getattr(layer, name))
        for index, layer in enumerate(layers)
        for name in ("weight", "bias")
        if getattr(layer, name) is not None
    }


def training_state(network: nn.Module, optimiser: torch.optim.Optimizer) -> dict[str, Array]:
    """Every parameter, and the optimiser's state for it."""
    tensors = {}
    for name, parameter in network.named_parameters():
        tensors[f"model.{name}"] = _array(parameter)
        for key, value in optimiser.state[parameter].items():
            tensors[f"optimiser.{name}/{key}"] = _array(value)
    return tensors


def restore_training_state(
    network: nn.Module, optimiser: torch.optim.Optimizer, tensors: dict[str, Array]
) -> None:
    for name, parameter in network.named_parameters():
        parameter.data.copy_(torch.tensor(tensors[f"model.{name}"]))
        for key, value in tensors.items():
            if key.startswith(f"optimiser.{name}/"):
                optimiser.state[parameter][key.rpartition("/")[2]] = torch.tensor(value)
    # Loading puts each part of the state on the device that the optimiser wants it on.
    optimiser.load_state_dict(optimiser.state_dict())


def _array(tensor: torch.Tensor) -> Array:
    return tensor.detach().cpu().numpy().copy()
