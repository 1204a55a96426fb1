"""`train` and `train_seeds`. torch is imported only after the config has been validated."""

import functools
import os
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from scorpion_agents._util.extras import require
from scorpion_agents._util.folders import refuse_other_settings
from scorpion_agents._util.progress import OnProgress, silent
from scorpion_agents._util.settings import find_config
from scorpion_agents.benchmark.execution.workers import MAX_WORKERS, Workers, open_workers
from scorpion_agents.policies.runs.config import ApprenticeConfig, RunConfig, load_run_config
from scorpion_agents.policies.runs.folder import MANIFEST, read_config
from scorpion_agents.training.pools import fixed_pool
from scorpion_agents.training.run_folder import History, check_run
from scorpion_agents.training.stops import ShouldStop, deferred_signals
from scorpion_env import InputError
from scorpion_env._util.files import checked_path
from scorpion_env.errors import whole_number
from scorpion_env.kernels import Array

MAX_SEEDS = 1000


class Run(NamedTuple):
    """A planned training run: its config, its fixed pool of deals if it has one, and its folder."""

    config: RunConfig
    pool: Array | None
    folder: Path

    def with_seeds(self, count: int) -> list["Run"]:
        """Return `count` runs with consecutive seeds from this run's, each in a subfolder `seed-N`."""
        seeds = range(self.config.seed, self.config.seed + whole_number("seeds", count, 1, MAX_SEEDS))
        whole_number("the last seed", seeds[-1], 0)
        if (self.folder / MANIFEST).exists():
            raise InputError(f"{self.folder} holds a single run; choose another folder for several seeds")
        runs = [
            Run(self.config.model_copy(update={"seed": seed}), self.pool, self.folder / f"seed-{seed}")
            for seed in seeds
        ]
        # Users pool a folder's runs as `seed-*`, so its other seeds must have the same config too.
        stored = {path.parent for path in self.folder.glob(f"seed-*/{MANIFEST}")}
        for other in sorted(stored - {run.folder for run in runs}):
            theirs = read_config(other)
            refuse_other_settings(other, {"steps": theirs.steps}, {"steps": self.config.steps})
            check_run(other, self.config.model_copy(update={"seed": theirs.seed}), self.pool)
        return runs


def plan_run(config: str | os.PathLike[str], out: str | os.PathLike[str], changes: dict[str, Any]) -> Run:
    """Load a config, apply `changes` to it, and check that every setting will take effect."""
    if isinstance(deals := changes.get("deals"), range) and deals.step == 1 and deals:
        changes["deals"] = f"{deals[0]}-{deals[-1]}"
    folder, name = checked_path(out), config if isinstance(config, str) else str(checked_path(config))
    chosen = load_run_config(name, **changes)
    if problem := chosen.ineffective_setting():
        # Earlier releases started such runs, which must still resume.
        if not (folder / MANIFEST).exists() or read_config(folder).steps != chosen.steps:
            raise InputError(f"{name}: {problem}")
        warnings.warn(f"{folder}: {problem}", stacklevel=3)
    # A file of deals is relative to the config that names it, or to the working directory if it is a change.
    base = find_config(name).parent if deals is None else Path()
    return Run(chosen, fixed_pool(chosen, base), folder)


def train_run(
    run: Run, on_progress: OnProgress = silent, workers: int = 1, scheduler: str | None = None
) -> History:
    require("train", "training")
    if not isinstance(run.config, ApprenticeConfig) and (workers != 1 or scheduler is not None):
        raise InputError("a PPO run takes one core; use workers with several seeds or with an apprentice")
    with deferred_signals() as should_stop, open_workers(workers, scheduler) as pool:
        return _train(run, pool, on_progress, should_stop)


def _train(run: Run, workers: Workers, on_progress: OnProgress, should_stop: ShouldStop) -> History:
    if isinstance(run.config, ApprenticeConfig):
        from scorpion_agents.training.apprentice.training import train_apprentice

        return train_apprentice(run.config, run.pool, run.folder, workers, on_progress, should_stop)
    from scorpion_agents.training.ppo.training import train_ppo

    return train_ppo(run.config, run.pool, run.folder, on_progress, should_stop)


def train_all(runs: Sequence[Run], workers: int, on_progress: OnProgress) -> list[History]:
    """Train the runs, up to `workers` at a time, and return the validation rows of each."""
    require("train", "training")
    for run in runs:  # Check every folder before changing any of them.
        check_run(run.folder, run.config, run.pool)
    if whole_number("workers", workers, 1, MAX_WORKERS) == 1:
        return [train_run(run, _titled(on_progress, str(run.folder))) for run in runs]
    histories: list[History] = []
    # The workers train while this folder exists. Removing it tells them to save and stop.
    sentinel = tempfile.TemporaryDirectory(prefix="scorpion-")
    with deferred_signals(sentinel.cleanup) as should_stop, sentinel, open_workers(workers) as pool:
        on_progress("training", 0, len(runs), "runs")
        job = functools.partial(_train_on_worker, Path(sentinel.name))
        for history in pool.map(job, [run._replace(folder=run.folder.resolve()) for run in runs]):
            histories.append(history)
            if not should_stop():
                on_progress("training", len(histories), len(runs), "runs")
    return histories


def _train_on_worker(sentinel: Path, run: Run) -> History:
    return _train(run, Workers(), silent, lambda: not sentinel.exists()) if sentinel.exists() else []


def _titled(on_progress: OnProgress, title: str) -> OnProgress:
    return lambda _, done, total, remark: on_progress(title, done, total, remark)


def train(
    config: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    workers: int = 1,
    scheduler: str | None = None,
    on_progress: OnProgress = silent,
    **changes: Any,
) -> History:
    """Train an agent into a run folder, or resume the run that the folder holds.

    On Ctrl-C or SIGTERM, training finishes its current update, saves a checkpoint and then delivers the
    signal. The caller's random generators and torch settings are restored afterwards.

    Args:
        config: A TOML file, or the name of a bundled config such as `"ppo"`, `"ppo-graph"` or `"apprentice"`.
        out: The run folder.
        workers: The number of processes that play an apprentice's games. PPO uses one process.
        scheduler: The address of a Dask scheduler that plays an apprentice's games, in place of `workers`.
        on_progress: A function that is called before each update as `on_progress(title, done, total, note)`.
        **changes: Config keys to override, such as `steps=1_000_000` or `reward="sparse"`. NumPy values,
            paths and `Rules` are accepted. A value of `None` keeps the config's value.

    Returns:
        The rows of the run's `validation.csv`, as one dict for each validation.

    Raises:
        InputError: If a setting is invalid or would have no effect, or if `out` holds a different run.
    """
    return train_run(plan_run(config, out, changes), on_progress, workers, scheduler)


def train_seeds(
    config: str | os.PathLike[str],
    out: str | os.PathLike[str],
    seeds: int,
    *,
    workers: int = 1,
    on_progress: OnProgress = silent,
    **changes: Any,
) -> dict[Path, History]:
    """Train one run for each of several seeds, or resume those runs.

    Args:
        config: A TOML file, or the name of a bundled config such as `"ppo"`.
        out: The parent folder. The run with seed `N` is stored in `out/seed-N`.
        seeds: The number of runs. Their seeds count up from the config's `seed`.
        workers: The number of runs to train at once, each in its own process.
        on_progress: A function that is called as `on_progress(title, done, total, note)`. It counts frames
            with one worker, and finished runs with several.
        **changes: Config keys to override, as for `train`.

    Returns:
        A dict from each run's folder to the rows of its `validation.csv`.

    Raises:
        InputError: If a setting is invalid or would have no effect, or if `out` holds runs of another config.
    """
    runs = plan_run(config, out, changes).with_seeds(seeds)
    return dict(zip((run.folder for run in runs), train_all(runs, workers, on_progress), strict=True))
