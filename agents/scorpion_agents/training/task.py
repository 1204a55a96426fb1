"""A run of a user's function `learn(task, **settings)`, and the task that the function is given."""

import functools
import shutil
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium as gym

from scorpion_agents._util.extras import require
from scorpion_agents._util.progress import OnProgress
from scorpion_agents.benchmark.evaluate import evaluate
from scorpion_agents.benchmark.execution.prepared import prepare_agents
from scorpion_agents.benchmark.played import PlayOptions
from scorpion_agents.policies.registry.lookup import recipe_for
from scorpion_agents.policies.runs.config import FunctionConfig
from scorpion_agents.policies.runs.folder import FILES, POLICY, RUN_FOLDER, TENSORBOARD, History, read_history
from scorpion_agents.policies.runs.learner import arguments_of
from scorpion_agents.policies.runs.returned_policy import store_module
from scorpion_agents.training.budget import Budget
from scorpion_agents.training.pools import training_deals
from scorpion_agents.training.run_folder import Run, set_aside, write_history
from scorpion_agents.training.run_log import RunLog
from scorpion_agents.training.task_envs import TaskEnvs
from scorpion_env import InputError, Rules

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecEnv


class Task:
    """The budget, the envs and the validation of one run, for a function `learn(task, **settings)`.

    The learner must train on envs from `make_vec` or `make_sb3_vec`, which count its frames. To finish a
    rollout, it may exceed `steps` by a tenth (from 64 to 8,192 frames), or by 2% if that is more. Beyond
    that, the envs raise `InputError` and the run stays unfinished.

    Args:
        run: The run's config, deals and folder. Only `train`, `train_seeds` and `protocol` create tasks.
        budget: The counter of frames that all the task's envs share.
        log: The run's learning curve, to which `validate` adds rows.

    Attributes:
        steps: The budget of frames.
        seed: The training seed. A function that has a parameter named `seed` is also passed this value.
        rules: The rules that the policy is scored under. A curriculum's envs start with other rules.
        folder: An empty folder for the learner's own files, which is `files` inside the run folder. If the
            learner is interrupted, the next attempt renames it to `stopped-N-files`.
    """

    def __init__(self, run: Run, budget: Budget, log: RunLog) -> None:
        self.steps: int = run.config.steps
        self.seed: int = run.config.seed
        self.rules: Rules = Rules.from_text(run.config.rules)
        self.folder: Path = run.folder / FILES
        self._run, self._budget, self._log = run, budget, log

    @property
    def frames(self) -> int:
        """The number of actions played in all the task's envs. A step that only resets an env is free."""
        return self._budget.frames

    def make_vec(self, env_id: str, num_envs: int = 1, **options: Any) -> gym.vector.VectorEnv[Any, Any, Any]:
        """Create a Gymnasium vector env that plays the run's deals under the run's rules.

        When a stage of a curriculum ends, every game is truncated and the env moves on to the next rules.

        Args:
            env_id: The id of a Scorpion env, such as "ScorpionMoves-v0".
            num_envs: The number of games that are played at once.
            **options: Other arguments for `gym.make_vec`.

        Returns:
            A vector env whose steps count towards `frames`. Its `unwrapped` is the env itself.

        Raises:
            InputError: If an option would change the deals, the rules or a reward that the run sets,
                or would replace the compiled vector env.
        """
        make = functools.partial(gym.make_vec, env_id, num_envs)
        return TaskEnvs(self._make_stages(make, env_id, options), self._budget)

    def make_sb3_vec(self, env_id: str, num_envs: int = 1, **options: Any) -> "VecEnv":
        """Create a Stable-Baselines3 `VecEnv` that plays the run's deals under the run's rules.

        Args:
            env_id: The id of a Scorpion env, such as "ScorpionMoves-v0".
            num_envs: The number of games that are played at once.
            **options: Other arguments for `ScorpionVecEnv`.

        Returns:
            A `VecEnv` whose steps count towards `frames`.

        Raises:
            InputError: If the `train` extra is not installed, or for the options that `make_vec` refuses.
        """
        require("train", "Stable-Baselines3")
        from scorpion_agents.sb3 import ScorpionVecEnv
        from scorpion_agents.training.task_sb3 import TaskVecEnv

        make = functools.partial(ScorpionVecEnv, num_envs, env_id=env_id)
        return TaskVecEnv(self._make_stages(make, env_id, options), self._budget)

    def validate(self, policy: Any) -> float:
        """Score a policy on the run's validation deals, and add a point at `frames` to the learning curve.

        The games use none of the budget. The policy sees only what it would see in `evaluate`, and gets no
        rewards. It must not learn from these games. The policy that the learner returns is validated too.

        Args:
            policy: A policy, as `evaluate` takes it.

        Returns:
            The share of the winnable deals that the policy won, from 0 to 1. If the winnable deals are not
            known, as in Wasp, this is the share of all the deals.

        Raises:
            InputError: If the policy sees hidden cards.
            PolicyError: If the policy's answers have the wrong shape, or it has a bug in game after game.
        """
        if _sees_hidden_cards(policy, self.rules):
            raise InputError("a policy that sees hidden cards cannot be validated; score it with evaluate")
        score = self._log.validate(policy, self.frames)
        _record(self._run, self._log.history)
        return score

    def _make_stages(self, make: Callable[..., Any], env_id: str, options: dict[str, Any]) -> dict[str, Any]:
        """Return a vector env for the rules of each stage, after checking the learner's options."""
        config, spec = self._budget.config, gym.registry.get(env_id)
        all_rules = list(dict.fromkeys(config.stage_rules))
        if spec is None or not str(spec.entry_point).startswith("scorpion_env."):
            raise InputError(f"a task makes Scorpion envs, such as ScorpionMoves-v0, not {env_id!r}")
        asked_rules = options.pop("rules", spec.kwargs.get("rules"))
        if asked_rules is not None and all_rules != [str(Rules.from_text(str(asked_rules)))]:
            raise InputError(f"the run sets the rules, so {env_id} cannot be made with {asked_rules}")
        fixed = {"deals": training_deals(config, self._run.pool)} | config.rewards
        for key, value in options.items():
            agrees = all(isinstance(one, str | int | float) for one in (value, fixed.get(key)))
            if key in (*fixed, "starts") and not (agrees and value == fixed[key]):
                raise InputError(f"the run decides this setting, so leave out the option {key}")
            if key in ("vectorization_mode", "vector_kwargs", "wrappers"):
                raise InputError(f"a task counts the frames of the compiled vector env, so leave out {key}")
        stages = {rules: make(**options | fixed, rules=Rules.from_text(rules)) for rules in all_rules}
        if any(envs.observation_space != stages[config.rules].observation_space for envs in stages.values()):
            raise InputError(f"the stages' rules give {env_id} different observations; use another env")
        return stages


def _sees_hidden_cards(policy: Any, rules: Rules) -> bool:
    (agent,) = prepare_agents([recipe_for(policy)], PlayOptions(0), rules)
    return agent.identity.sees_hidden_cards


def _record(run: Run, history: History, **outcome: Any) -> None:
    """Store the learning curve. A count of `frames` marks the run as finished."""
    write_history(run.folder, history)
    RUN_FOLDER.write(run.folder, RUN_FOLDER.read(run.folder) | {"history": history} | outcome)


def train_function(run: Run, on_progress: OnProgress) -> History:
    """Call the run's function, unless the run is finished. A function has no checkpoint to resume from."""
    config, folder = run.config, run.folder
    assert isinstance(config, FunctionConfig) and run.learner.learn is not None

    def show(frames: int) -> None:
        # The progress bar is only completed once the learner has returned.
        on_progress("training", min(frames, config.steps - 1), config.steps, "frames")

    with RUN_FOLDER.lock(folder):
        if run.check() and not run.deal_sets:  # A policy can only be scored by training it again.
            return read_history(folder)
        run.start(0, {})
        budget, log = Budget(f"{run.name}, seed {config.seed}", config, show), RunLog(run, [])
        task = Task(run, budget, log)
        for earlier in (task.folder, folder / TENSORBOARD):
            set_aside(earlier)
        (folder / POLICY).unlink(missing_ok=True)
        task.folder.mkdir(exist_ok=True)
        _record(run, log.history)
        show(0)
        try:
            policy = run.learner.learn(task, **arguments_of(run.learner.learn, config))
        except Exception as error:
            budget.check_room()  # The learner's error may be a consequence of this one.
            error.add_note(f"in the learner of {run.name}, with seed {config.seed}")
            raise
        if policy is None:
            raise InputError(f"the learner of {run.name} returned None, not a policy")
        budget.check_finished()
        frames, name = task.frames, str(policy) if isinstance(policy, str | Path) else None
        on_progress("training", config.steps, config.steps, f"{frames:,} frames played")
        play = functools.partial(evaluate, policy, winnable_only=True, name=run.name, train_seed=config.seed)
        scores = {one.folder / folder.name: play(deals=one.deals, rules=one.rules) for one in run.deal_sets}
        if not _sees_hidden_cards(policy, task.rules):
            log.history = [row for row in log.history if row["steps"] < frames]
            task.validate(policy)
        if task.frames != frames:
            raise InputError(f"the policy of {run.name} played the task's envs while it was being scored")
        for out, results in scores.items():
            shutil.rmtree(out, ignore_errors=True)
            results.save(out)
        is_stored = store_module(folder, policy, config)
        _record(run, log.history, frames=frames, policy=name)
    if not (is_stored or name or scores or any(task.folder.iterdir())):
        warnings.warn(
            f"{folder} keeps the learning curve but not the policy, which cannot be stored without pickling. "
            "To play the policy later, save it in task.folder",
            stacklevel=2,
        )
    return log.history
