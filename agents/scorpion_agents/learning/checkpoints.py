"""What every kind of training does to be stopped and resumed: validate, save, and hold back Ctrl-C."""

import contextlib
import dataclasses
import signal
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch import nn

from scorpion_agents.benchmark.evaluate import bench
from scorpion_agents.players.network import network_player
from scorpion_agents.runs import run_folder
from scorpion_agents.runs.weights import Weights
from scorpion_env.kernels import Array

History = list[dict[str, Any]]


def remark(history: History) -> str:
    return "frames" + (f", validation {history[-1]['win_rate']:.2%}" if history else "")


def _rounded(share: float | None) -> float | str:
    return "" if share is None else round(share, 5)


def save_checkpoint(
    folder: Path,
    actor: Weights,
    state: dict[str, Array],
    history: History,
    *,
    deals: int,
    pool: Array | None,
    seconds: float,
) -> None:
    """Validate the actor on so many deals, add that row to the history, and save all three."""
    steps, player = actor.notes["steps"], network_player(actor)
    (played,) = bench([player], suite="validation", first=deals, rules=actor.rules, winnable_only=True)
    wins, share = played["wins"], played["share_of_winnable"]
    if all(wins >= row["wins"] for row in history):
        actor.save(folder / run_folder.BEST)
    history.append(
        {
            "steps": steps,
            "deals": deals,
            "wins": wins,
            "win_rate": wins / deals,
            "share_of_winnable": _rounded(share),
            "cpu_seconds": round(seconds, 1),
        }
    )
    if pool is not None:
        (own,) = bench([player], deals=pool[:deals], rules=actor.rules, winnable_only=True)
        history[-1]["share_of_trained_on"] = _rounded(own["share_of_winnable"])
    latest = dataclasses.replace(
        actor, tensors=actor.tensors | state, notes={"steps": steps, "history": history}
    )
    latest.save(folder / run_folder.LATEST)
    run_folder.write_history(folder, history)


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


@contextlib.contextmanager
def interrupts_noted() -> Iterator[threading.Event]:
    """Hold back the first Ctrl-C until the update is over; a second one stops at once."""
    interrupted = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield interrupted
        return

    def note(*_: object) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    before = signal.signal(signal.SIGINT, note)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, before)
