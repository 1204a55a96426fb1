"""Training from Python. torch loads only once the config has been found sound."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from scorpion_agents.benchmark.workers import open_workers
from scorpion_agents.extras import require
from scorpion_agents.learning.pools import fixed_pool
from scorpion_agents.progress import OnProgress, silent
from scorpion_agents.runs.config import ApprenticeConfig, RunConfig, load_run_config
from scorpion_agents.runs.run_folder import MANIFEST
from scorpion_agents.settings import find_config
from scorpion_env import InputError, Rules
from scorpion_env.errors import whole_number
from scorpion_env.files import checked_path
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
        return [
            Run(self.config.model_copy(update={"seed": seed}), self.pool, self.folder / f"seed-{seed}")
            for seed in seeds
        ]


def plan_run(config: str | os.PathLike[str], out: str | os.PathLike[str], changes: dict[str, Any]) -> Run:
    if isinstance(changes.get("rules"), Rules):
        changes["rules"] = str(changes["rules"])
    if isinstance(deals := changes.get("deals"), os.PathLike):
        changes["deals"] = str(checked_path(deals))
    elif isinstance(deals, range) and deals.step == 1 and deals:
        changes["deals"] = f"{deals[0]}-{deals[-1]}"
    folder, name = checked_path(out), config if isinstance(config, str) else str(checked_path(config))
    chosen = load_run_config(name, **changes)
    return Run(chosen, fixed_pool(chosen, find_config(name).parent if deals is None else Path()), folder)


def train_run(
    run: Run, on_progress: OnProgress = silent, workers: int = 1, scheduler: str | None = None
) -> History:
    require("train", "training")
    if isinstance(run.config, ApprenticeConfig):
        from scorpion_agents.learning.apprentice import train_apprentice

        with open_workers(workers, scheduler) as players:
            return train_apprentice(run.config, run.pool, run.folder, players, on_progress)
    if workers != 1 or scheduler is not None:
        raise InputError("a run of PPO takes one core; give workers several seeds, or an apprentice's config")
    from scorpion_agents.learning.ppo import train_ppo

    return train_ppo(run.config, run.pool, run.folder, on_progress)


def train_all(runs: Sequence[Run], workers: int, on_progress: OnProgress) -> list[History]:
    require("train", "training")
    histories: list[History] = []
    with open_workers(workers) as pool:
        if not pool.are_remote:
            return [train_run(run, _titled(on_progress, str(run.folder))) for run in runs]
        on_progress("training", 0, len(runs), "runs")
        for history in pool.map(train_run, [run._replace(folder=run.folder.resolve()) for run in runs]):
            histories.append(history)
            on_progress("training", len(histories), len(runs), "runs")
    return histories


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

    `config` is a TOML file or a bundled name, and `changes` override its keys. Ctrl-C saves, then raises.
    An apprentice's games are played by `workers` processes, or on the Dask `scheduler`.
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
