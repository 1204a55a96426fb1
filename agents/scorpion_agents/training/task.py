"""The task that a protocol gives to a learner function: a frame budget, and envs with the cell's settings."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium as gym

from scorpion_agents._util.extras import require
from scorpion_agents.training.budget import Budget
from scorpion_agents.training.pools import training_deals
from scorpion_agents.training.task_envs import TaskEnvs
from scorpion_agents.training.train import Run
from scorpion_env import InputError, Rules

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecEnv


class Task:
    """One cell and one seed of a protocol, which `protocol` passes to a function `learn(task)`.

    The learner must train on envs from `make_vec` or `make_sb3_vec`, which count its frames. To finish a
    rollout, it may exceed `steps` by a tenth (from 64 to 8,192 frames), or by 2% if that is more. Beyond
    that, the envs raise `InputError` and the run gets no record.

    Args:
        run: The run's config, pool of deals and folder. Only `protocol` creates tasks.
        budget: The counter of frames that all the task's envs share.

    Attributes:
        steps: The budget of frames.
        seed: The training seed.
        rules: The rules that the policy is scored under. A curriculum's envs start with other rules.
        folder: An empty folder for the learner's own files.
    """

    def __init__(self, run: Run, budget: Budget) -> None:
        self.steps: int = run.config.steps
        self.seed: int = run.config.seed
        self.rules: Rules = Rules.from_text(run.config.rules)
        self.folder: Path = run.folder
        self._run, self._budget = run, budget

    @property
    def frames(self) -> int:
        """The number of actions played in all the task's envs. A step that only resets an env is free."""
        return self._budget.frames

    def make_vec(self, env_id: str, num_envs: int = 1, **options: Any) -> gym.vector.VectorEnv[Any, Any, Any]:
        """Create a Gymnasium vector env that plays the cell's deals under the cell's rules.

        When a stage of a curriculum ends, every game is truncated and the env moves on to the next rules.

        Args:
            env_id: The id of a Scorpion env, such as "ScorpionMoves-v0".
            num_envs: The number of games that are played at once.
            **options: Other arguments for `gym.make_vec`.

        Returns:
            A vector env whose steps count towards `frames`. Its `unwrapped` is the env itself.

        Raises:
            InputError: If an option would change the deals, the rules or a reward that the protocol sets,
                or would replace the compiled vector env.
        """
        make = functools.partial(gym.make_vec, env_id, num_envs)
        return TaskEnvs(self._make_stages(make, env_id, options), self._budget)

    def make_sb3_vec(self, env_id: str, num_envs: int = 1, **options: Any) -> "VecEnv":
        """Create a Stable-Baselines3 `VecEnv` that plays the cell's deals under the cell's rules.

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

    def _make_stages(self, make: Callable[..., Any], env_id: str, options: dict[str, Any]) -> dict[str, Any]:
        """Return a vector env for the rules of each stage, after checking the learner's options."""
        config, spec, all_rules = self._run.config, gym.registry.get(env_id), self._budget.all_rules
        if spec is None or not str(spec.entry_point).startswith("scorpion_env."):
            raise InputError(f"a task makes Scorpion envs, such as ScorpionMoves-v0, not {env_id!r}")
        asked_rules = options.pop("rules", spec.kwargs.get("rules"))
        if asked_rules is not None and all_rules != [str(Rules.from_text(str(asked_rules)))]:
            raise InputError(f"the protocol sets the rules, so {env_id} cannot be made with {asked_rules}")
        fixed: dict[str, Any] = {"deals": training_deals(config, self._run.pool)}
        fixed |= config.model_dump(include={"reward"} & config.model_fields_set)
        for key, value in options.items():
            agrees = isinstance(value, str) and isinstance(fixed.get(key), str) and value == fixed[key]
            if key in (*fixed, "starts") and not agrees:
                raise InputError(f"the protocol decides this setting, so leave out the option {key}")
            if key in ("vectorization_mode", "vector_kwargs", "wrappers"):
                raise InputError(f"a task counts the frames of the compiled vector env, so leave out {key}")
        stages = {rules: make(**options | fixed, rules=Rules.from_text(rules)) for rules in all_rules}
        if any(envs.observation_space != stages[config.rules].observation_space for envs in stages.values()):
            raise InputError(f"the stages' rules give {env_id} different observations; use another env")
        return stages
