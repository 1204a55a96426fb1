"""Bringing a stopped run's games back, by playing their moves again."""

import numpy as np
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

from scorpion_env.kernels import Array


class ResumableEnv(VecEnvWrapper):
    """Keeps each step's `actions`. A reset plays them again, so with the same seed it ends where they did."""

    def __init__(self, envs: VecEnv) -> None:
        super().__init__(envs)
        self.actions: list[Array] = []

    def reset(self) -> VecEnvObs:
        observation = self.venv.reset()
        for actions in self.actions:
            observation = self.venv.step(actions)[0]
        return observation

    def step_async(self, actions: Array) -> None:
        self.actions.append(actions.astype(np.int16))
        self.venv.step_async(actions)

    def step_wait(self) -> VecEnvStepReturn:
        return self.venv.step_wait()
