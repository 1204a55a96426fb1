"""The training loop that all our trainers share, with its validations and checkpoints."""

import dataclasses
from typing import Any, Protocol

from scorpion_agents._util.progress import OnProgress
from scorpion_agents.errors import WorkerLostError
from scorpion_agents.policies.networks import network_player
from scorpion_agents.policies.registry.lookup import find_weights
from scorpion_agents.policies.runs.config import RunConfig
from scorpion_agents.policies.runs.folder import BEST, LATEST, RUN_FOLDER, History
from scorpion_agents.policies.weights import Weights
from scorpion_agents.training.run_folder import Run, write_history
from scorpion_agents.training.run_log import RunLog
from scorpion_agents.training.stops import ShouldStop
from scorpion_agents.training.torch_state import training_settings
from scorpion_env import InputError, Rules
from scorpion_env.kernels import Array


class Trainer(Protocol):
    """A learning algorithm. One that is restored from its `state` continues as if it had never stopped."""

    @property
    def config(self) -> RunConfig: ...

    def start_from(self, weights: Weights) -> None:
        """Copy the weights into the untrained network, or raise `InputError` if they do not fit."""

    def update(self, steps: int, log: RunLog) -> int:
        """Play and learn from the frames that follow `steps`, and return the new number of frames."""

    def actor(self) -> dict[str, Array]:
        """Return the tensors that play."""

    def state(self) -> dict[str, Array]:
        """Return the other tensors that resuming needs."""

    def restore(self, checkpoint: Weights) -> None:
        """Continue from a checkpoint, which has the tensors of both `actor` and `state`."""


def run_trainer(run: Run, trainer: Trainer, on_progress: OnProgress, should_stop: ShouldStop) -> History:
    """Train into the run's folder, or resume from its checkpoint."""
    config = trainer.config
    initial = _start_from_init(trainer) if config.init and not (run.folder / LATEST).exists() else {}
    with RUN_FOLDER.lock(run.folder):
        is_finished, latest = run.check(), run.latest()
        notes: Any = latest.notes if latest else {"steps": 0, "history": [], "cpu_seconds": 0} | initial
        # The checkpoints carry this record, so that a resumed run does not need the initial weights.
        origin = {"init": notes["init"]} if "init" in notes else {}
        # Older checkpoints record the CPU time only in their validation rows.
        seconds = (notes if "cpu_seconds" in notes else notes["history"][-1])["cpu_seconds"]
        log, steps, saved = RunLog(run, notes["history"], seconds), notes["steps"], notes["steps"]
        if latest:  # A crash may have happened between writing the checkpoint and writing the history.
            write_history(run.folder, log.history)
        if not is_finished:
            if latest:
                trainer.restore(latest)
            run.start(steps, origin)

        def save(*, validate: bool) -> None:
            rules, arguments = Rules.from_text(config.rules), getattr(config, "network_args", {})
            actor = Weights(config.network, rules, trainer.actor(), {"steps": steps} | origin, arguments)
            is_best = not log.history  # Until the first validation, the newest weights count as the best.
            if validate:
                with training_settings():  # A user's module must not change the run's random streams.
                    log.validate(network_player(actor), steps)
                is_best = log.history[-1]["wins"] == max(row["wins"] for row in log.history)
            if is_best:
                actor.save(run.folder / BEST)
            progress = {"steps": steps, "history": log.history, "cpu_seconds": log.cpu_seconds} | origin
            tensors = actor.tensors | trainer.state()
            dataclasses.replace(actor, tensors=tensors, notes=progress).save(run.folder / LATEST)
            write_history(run.folder, log.history)

        try:
            while steps < config.steps and not should_stop():
                on_progress("training", steps, config.steps, _progress_note(log))
                before, steps = steps, trainer.update(steps, log)
                if steps // config.validate_every > before // config.validate_every or steps >= config.steps:
                    save(validate=True)
                    saved = steps
        except WorkerLostError:  # A cluster may stop the workers together with this process.
            if steps > saved:
                save(validate=False)
            raise
        if steps > saved:  # Validating an interrupted run could change which weights are the best.
            save(validate=False)
        on_progress("training", steps, config.steps, _progress_note(log))
    return log.history


def _start_from_init(trainer: Trainer) -> dict[str, Any]:
    """Load the weights that `init` names, and return a record of their hash and the frames behind them."""
    source, network = trainer.config.init, trainer.config.network
    try:
        weights = find_weights(source)
        if weights.network != network:
            raise InputError(f"init needs the same network, and {weights.network!r} is not {network!r}")
        trainer.start_from(weights)
    except InputError as error:
        raise InputError(f"cannot start from {source}: {error}") from None
    frames = weights.notes.get("steps", 0) + weights.notes.get("init", {}).get("frames", 0)
    return {"init": {"source": source, "weights": weights.fingerprint(), "frames": frames}}


def _progress_note(log: RunLog) -> str:
    if not log.history:
        return "frames"
    column, score = log.last_score
    return f"frames, {score:.1%} of {'all' if column == 'win_rate' else 'winnable'} validation deals"
