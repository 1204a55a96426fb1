"""Training from Python. torch loads only once the config has been found sound."""

import functools
import os
import tempfile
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
from scorpion_agents.training.run_folder import check_run
from scorpion_agents.training.stops import Stopping, stops_held
from scorpion_env import InputError
from scorpion_env._util.files import checked_path
from scorpion_env.errors import whole_number
from scorpion_env.kernels import Array

MAX_SEEDS = 1000

History = list[dict[str, Any]]


class Run(NamedTuple):
    config: RunConfig
    pool: Array | None
    folder: Path

    def with_seeds(self, count: int) -> list["Run"]:
        """A run for each of the seeds from this one's, in a folder of its own under this one's."""
        seeds = range(self.config.seed, self.config.seed + whole_number("seeds", count, 1, MAX_SEEDS))
        whole_number("the last seed", seeds[-1], 0)
        if (self.folder / MANIFEST).exists():
            raise InputError(f"{self.folder} holds a single run; choose another folder for several seeds")
        runs = [
            Run(self.config.model_copy(update={"seed": seed}), self.pool, self.folder / f"seed-{seed}")
            for seed in seeds
        ]
        # `seed-*` names them all, so those that this call leaves alone must be of the same recipe.
        stored = {path.parent for path in self.folder.glob(f"seed-*/{MANIFEST}")}
        for other in sorted(stored - {run.folder for run in runs}):
            theirs = read_config(other)
            refuse_other_settings(other, {"steps": theirs.steps}, {"steps": self.config.steps})
            check_run(other, self.config.model_copy(update={"seed": theirs.seed}), self.pool)
        return runs


def plan_run(config: str | os.PathLike[str], out: str | os.PathLike[str], changes: dict[str, Any]) -> Run:
    if isinstance(deals := changes.get("deals"), range) and deals.step == 1 and deals:
        changes["deals"] = f"{deals[0]}-{deals[-1]}"
    folder, name = checked_path(out), config if isinstance(config, str) else str(checked_path(config))
    chosen = load_run_config(name, **changes)
    return Run(chosen, fixed_pool(chosen, find_config(name).parent if deals is None else Path()), folder)


def train_run(
    run: Run, on_progress: OnProgress = silent, workers: int = 1, scheduler: str | None = None
) -> History:
    require("train", "training")
    if not isinstance(run.config, ApprenticeConfig) and (workers != 1 or scheduler is not None):
        raise InputError("a run of PPO takes one core; give workers several seeds, or an apprentice's config")
    with stops_held() as stopping, open_workers(workers, scheduler) as players:
        return _train(run, players, on_progress, stopping)


def _train(run: Run, players: Workers, on_progress: OnProgress, stopping: Stopping) -> History:
    if isinstance(run.config, ApprenticeConfig):
        from scorpion_agents.training.apprentice.training import train_apprentice

        return train_apprentice(run.config, run.pool, run.folder, players, on_progress, stopping)
    from scorpion_agents.training.ppo.training import train_ppo

    return train_ppo(run.config, run.pool, run.folder, on_progress, stopping)


def train_all(runs: Sequence[Run], workers: int, on_progress: OnProgress) -> list[History]:
    require("train", "training")
    for run in runs:  # before any of them is changed
        check_run(run.folder, run.config, run.pool)
    if whole_number("workers", workers, 1, MAX_WORKERS) == 1:
        return [train_run(run, _titled(on_progress, str(run.folder))) for run in runs]
    histories: list[History] = []
    go_on = tempfile.TemporaryDirectory(prefix="scorpion-")  # removing it tells the workers to save and stop
    with stops_held(go_on.cleanup) as stopping, go_on, open_workers(workers) as pool:
        on_progress("training", 0, len(runs), "runs")
        job = functools.partial(_train_on_worker, Path(go_on.name))
        for history in pool.map(job, [run._replace(folder=run.folder.resolve()) for run in runs]):
            histories.append(history)
            if not stopping():
                on_progress("training", len(histories), len(runs), "runs")
    return histories


def _train_on_worker(go_on: Path, run: Run) -> History:
    return _train(run, Workers(), silent, lambda: not go_on.exists()) if go_on.exists() else []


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
    """Train into the folder `out`, or resume there, and return the rows of its `validation.csv`.

    `config` is a TOML file or a bundled name, and `changes` override its keys. An apprentice's games are
    played by `workers` processes, or on the Dask `scheduler`. Ctrl-C or SIGTERM saves, then takes its course.

    The keys are listed in docs/reference/configs.md.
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
    """`train` for that many seeds, from the config's up, each into `out/seed-N`. Gives each folder's rows."""
    runs = plan_run(config, out, changes).with_seeds(seeds)
    return dict(zip((run.folder for run in runs), train_all(runs, workers, on_progress), strict=True))
