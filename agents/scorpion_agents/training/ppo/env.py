"""The vector env that a PPO run trains on."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper, VecMonitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

from scorpion_agents.policies.moves import deadlocked
from scorpion_agents.policies.runs.config import TrainConfig
from scorpion_agents.sb3 import ScorpionVecEnv, split_info
from scorpion_agents.training.pools import training_deals
from scorpion_env import Rules
from scorpion_env.kernels import Array


class _StopWhenLost(ScorpionVecEnv):
    """Ends an episode on the move that deadlocks the game, which simplifies credit assignment.

    The deadlock test reads the hidden cards, but the policy never observes them. The test never ends a
    winnable game.
    """

    _autoreset_mode = AutoresetMode.DISABLED  # The vector env cannot tell which episodes end.

    def step_wait(self) -> VecEnvStepReturn:
        observation: Any
        observation, rewards, terminated, truncated, info = self._wrapped.step(self._actions)
        terminated = terminated | deadlocked(self.games)
        done = terminated | truncated
        infos = split_info(info | {"TimeLimit.truncated": truncated & ~terminated})
        for index in np.flatnonzero(done).tolist():
            infos[index]["terminal_observation"] = (
                {key: part[index].copy() for key, part in observation.items()}
                if isinstance(observation, dict)
                else observation[index].copy()
            )
        if done.any():
            observation = self._reset_some(done, None, {})
        return observation, rewards.astype(np.float32), done, infos


class ResumableEnv(VecEnvWrapper):
    """Records the actions of every step, so that a checkpoint can restore the games in progress.

    `reset` replays `actions`. With the same seed, it therefore returns to the positions that they led to.
    """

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


def training_env(config: TrainConfig, rules: str, pool: Array | None, env_id: str) -> ResumableEnv:
    """Return the vector env for the stage of a run that is played under `rules`."""
    env_class = _StopWhenLost if config.stop_when_lost else ScorpionVecEnv
    discount: dict[str, Any] = {"gamma": config.gamma} if config.reward == "potential" else {}
    envs = env_class(
        config.envs,
        env_id=env_id,
        features=config.network == "moves",
        rules=Rules.from_text(rules),
        deals=training_deals(config, pool),
        **config.rewards,
        **discount,
    )
    return ResumableEnv(VecMonitor(envs))
