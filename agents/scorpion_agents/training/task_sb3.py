"""A task's `VecEnv` for Stable-Baselines3, which counts frames and switches rules between stages."""

from typing import Any

import numpy as np
from gymnasium.vector.utils import batch_space, iterate
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvObs, VecEnvStepReturn

from scorpion_agents.training.budget import Budget
from scorpion_agents.training.task_envs import refuse_starts


class TaskVecEnv(VecEnvWrapper):
    """Steps the env of the current stage. `stages` maps the rules of each stage to a `ScorpionVecEnv`."""

    def __init__(self, stages: dict[str, Any], budget: Budget) -> None:
        super().__init__(stages[budget.rules])
        self._stages: dict[str, VecEnv] = stages
        self._budget = budget
        for envs in stages.values():
            envs.seed(budget.next_seed())

    @property
    def unwrapped(self) -> VecEnv:
        """This env itself, because steps of the inner env would not be counted."""
        return self

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        for envs in self._stages.values():
            envs.set_attr(attr_name, value, indices)

    def set_options(self, options: list[dict[str, Any]] | dict[str, Any] | None = None) -> None:
        for one in options if isinstance(options, list) else [options]:
            refuse_starts(one)
        super().set_options(options)

    def _is_in_current_stage(self) -> bool:
        return self.venv is self._stages[self._budget.rules]

    def reset(self) -> VecEnvObs:
        self.venv = self._stages[self._budget.rules]
        return self.venv.reset()

    def step_wait(self) -> VecEnvStepReturn:
        self._budget.check_room(self.num_envs)
        observation, rewards, done, infos = self.venv.step_wait()
        self._budget.spend(self.num_envs, in_current_stage=self._is_in_current_stage())
        if self._is_in_current_stage():
            return observation, rewards, done, infos
        # The stage has ended, so every game is truncated. A `VecEnv` resets in the same step.
        finals = iterate(batch_space(self.observation_space, self.num_envs), observation)
        infos = [
            info if is_done else {**info, "terminal_observation": final, "TimeLimit.truncated": True}
            for info, is_done, final in zip(infos, done, finals, strict=True)
        ]
        return self.reset(), rewards, np.ones_like(done), infos

    def close(self) -> None:
        for envs in self._stages.values():
            envs.close()
