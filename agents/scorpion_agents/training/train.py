"""`train` and `train_seeds`. torch is imported only after the config has been validated."""

import contextlib
import functools
import os
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cloudpickle

from scorpion_agents._util.extras import require
from scorpion_agents._util.progress import OnProgress, silent
from scorpion_agents._util.settings import find_config
from scorpion_agents.benchmark.execution.workers import MAX_WORKERS, Workers, open_workers
from scorpion_agents.policies.runs.config import ApprenticeConfig, FunctionConfig
from scorpion_agents.policies.runs.folder import MANIFEST, History, read_config, read_outcome
from scorpion_agents.policies.runs.learner import Learner, LearnerArgument, find_learner
from scorpion_agents.training.pools import fixed_pool
from scorpion_agents.training.run_folder import Run
from scorpion_agents.training.stops import ShouldStop, deferred_signals
from scorpion_agents.training.task import train_function
from scorpion_env import InputError
from scorpion_env._util.files import checked_path
from scorpion_env.errors import whole_number

MAX_SEEDS = 1000


def plan_run(learner: Learner, out: str | os.PathLike[str], changes: dict[str, Any]) -> Run:
    """Apply `changes` to the learner's config, and check that every setting will take effect."""
    if isinstance(deals := changes.get("deals"), range) and deals.step == 1 and deals:
        changes["deals"] = f"{deals[0]}-{deals[-1]}"
    folder, config = checked_path(out), learner.configured(changes)
    if not isinstance(config, FunctionConfig) and (problem := config.ineffective_setting()):
        # Earlier releases started such runs, which must still resume.
        if not (folder / MANIFEST).exists() or read_config(folder).steps != config.steps:
            raise InputError(f"{learner.name}: {problem}")
        warnings.warn(f"{folder}: {problem}", stacklevel=3)
    # A file of deals is relative to the config that names it, or to the working directory if it is a change.
    base = find_config(learner.name).parent if deals is None and "deals" in learner.values else Path()
    return Run(learner, config, fixed_pool(config, base), folder, str(folder), learner.source(config))


def plan_seeds(run: Run, count: int) -> list[Run]:
    """Return `count` runs with consecutive seeds from this run's, each in a subfolder `seed-N`."""
    seeds = range(run.config.seed, run.config.seed + whole_number("seeds", count, 1, MAX_SEEDS))
    whole_number("the last seed", seeds[-1], 0)
    if (run.folder / MANIFEST).exists():
        raise InputError(f"{run.folder} holds a single run; choose another folder for several seeds")
    return [run.with_seed(seed, run.folder) for seed in seeds]


def _check_unchanged(run: Run, *, resume: bool, exact: bool = False) -> None:
    """Check the run's folder, and refuse a finished run of a function whose code cannot be compared."""
    is_kept = run.check(exact=exact) and run.learner.learn
    if is_kept and not (resume or (run.source and read_outcome(run.folder).source)):
        raise InputError(
            f"{run.folder} already holds a finished run, and cannot tell whether the function has changed. "
            "If it has not, pass resume=True; otherwise choose another folder"
        )


def _stops(run: Run, on_stop: Any = bool) -> contextlib.AbstractContextManager[ShouldStop]:
    """Defer Ctrl-C until the next checkpoint. A function has no checkpoints, so it is stopped at once."""
    if run.learner.learn:
        return contextlib.nullcontext(bool)
    require("train", "training")
    return deferred_signals(on_stop)


def train_run(run: Run, on_progress: OnProgress, workers: int = 1, scheduler: str | None = None) -> History:
    if not isinstance(run.config, ApprenticeConfig) and (workers != 1 or scheduler is not None):
        raise InputError("this run takes one core; use workers with several seeds or with an apprentice")
    with _stops(run) as should_stop, open_workers(workers, scheduler) as pool:
        return _train(run, pool, on_progress, should_stop)


def _train(run: Run, workers: Workers, on_progress: OnProgress, should_stop: ShouldStop) -> History:
    if isinstance(run.config, FunctionConfig):
        return train_function(run, on_progress)
    from scorpion_agents.training.checkpoints import Trainer, run_trainer
    from scorpion_agents.training.torch_state import training_settings

    with training_settings():
        if isinstance(run.config, ApprenticeConfig):
            from scorpion_agents.training.apprentice.training import ApprenticeTrainer

            trainer: Trainer = ApprenticeTrainer(run.config, run.pool, workers)
        else:
            from scorpion_agents.training.ppo.training import PpoTrainer

            trainer = PpoTrainer(run.config, run.pool)
        return run_trainer(run, trainer, on_progress, should_stop)


def train_all(runs: Sequence[Run], workers: int, on_progress: OnProgress) -> list[History]:
    """Train runs that are all of configs or all of functions, up to `workers` at a time."""
    if whole_number("workers", workers, 1, MAX_WORKERS) == 1 or not runs:
        return [train_run(run, _titled(on_progress, str(run.folder))) for run in runs]
    for run in runs:
        try:
            cloudpickle.dumps(run.learner)
        except Exception as error:
            raise InputError(f"the learner of {run.name} cannot be sent to workers ({error})") from error
    histories: list[History] = []
    # The workers train while this folder exists. Removing it tells them to save and stop.
    sentinel = tempfile.TemporaryDirectory(prefix="scorpion-")
    with sentinel, _stops(runs[0], sentinel.cleanup) as should_stop, open_workers(workers) as pool:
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
    config: LearnerArgument,
    out: str | os.PathLike[str],
    *,
    workers: int = 1,
    scheduler: str | None = None,
    resume: bool = False,
    on_progress: OnProgress = silent,
    **changes: Any,
) -> History:
    """Train an agent into a run folder, or resume the run that the folder holds.

    On Ctrl-C or SIGTERM, a config's run finishes its current update, saves a checkpoint and then delivers the
    signal. The caller's random generators and torch settings are restored afterwards. A function's run stops
    at once, and starts afresh the next time, with its earlier files moved to `stopped-N-files`.

    Args:
        config: A TOML file, the name of a bundled config such as `"ppo"`, or a function
            `learn(task, **settings)` that takes a `Task` and returns a policy. The function may also be
            named as `"module:function"`.
        out: The run folder.
        workers: The number of processes that play an apprentice's games. Other runs use one process.
        scheduler: The address of a Dask scheduler that plays an apprentice's games, in place of `workers`.
        resume: Whether to keep a finished run of a function object, which declares that the function has not
            changed. Other runs resume without this flag.
        on_progress: A function that is called before each update as `on_progress(title, done, total, note)`.
        **changes: Config keys to override, such as `steps=1_000_000` or `reward="sparse"`. NumPy values,
            paths and `Rules` are accepted. A value of `None` keeps the config's value, and a dict changes
            only the entries that it names. A function's run has the keys `steps`, `seed`, `rules`, `stages`,
            `deals`, `validation_deals` and those of the reward. Any other key is passed to the function,
            and `function_args={"steps": 5}` sets a parameter that has the name of such a key.

    Returns:
        The rows of the run's `validation.csv`, as one dict for each validation.

    Raises:
        InputError: If a setting is invalid or would have no effect, if `out` holds a different run, or if a
            function overspends its frames, plays none or skips a stage.
    """
    run = plan_run(find_learner(config), out, changes)
    _check_unchanged(run, resume=resume)
    return train_run(run, on_progress, workers, scheduler)


def train_seeds(
    config: LearnerArgument,
    out: str | os.PathLike[str],
    seeds: int,
    *,
    workers: int = 1,
    resume: bool = False,
    on_progress: OnProgress = silent,
    **changes: Any,
) -> dict[Path, History]:
    """Train one run for each of several seeds, or resume those runs.

    Args:
        config: A TOML file, the name of a bundled config such as `"ppo"`, or a function, as for `train`.
        out: The parent folder. The run with seed `N` is stored in `out/seed-N`.
        seeds: The number of runs. Their seeds count up from the config's `seed`.
        workers: The number of runs to train at once, each in its own process.
        resume: Whether to keep the finished runs of a function object, as for `train`.
        on_progress: A function that is called as `on_progress(title, done, total, note)`. It counts frames
            with one worker, and finished runs with several.
        **changes: Config keys to override, as for `train`.

    Returns:
        A dict from each run's folder to the rows of its `validation.csv`.

    Raises:
        InputError: If a setting is invalid or would have no effect, or if `out` holds runs of another config.
    """
    first = plan_run(find_learner(config), out, changes)
    runs = {run.folder: run for run in plan_seeds(first, seeds)}
    # Users pool a folder's runs as `seed-*`, so its other seeds must have the same config too.
    for folder in sorted(path.parent for path in first.folder.glob(f"seed-*/{MANIFEST}")):
        run = runs.get(folder) or first.with_seed(read_config(folder).seed, folder)._replace(folder=folder)
        _check_unchanged(run, resume=resume, exact=folder not in runs)
    return dict(zip(runs, train_all(list(runs.values()), workers, on_progress), strict=True))
