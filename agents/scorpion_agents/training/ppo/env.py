"""The vector env that a PPO run trains on."""

from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper, VecMonitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

from scorpion_agents.policies.moves import deadlocked
from scorpion_agents.policies.runs.config import TrainConfig
from scorpion_agents.sb3 import ScorpionVecEnv
from scorpion_agents.training.pools import training_deals
from scorpion_env import Rules
from scorpion_env.kernels import Array


class _TrainingEnv(ScorpionVecEnv):
    def _infos(self, info: dict[str, Any], done: Array) -> list[dict[str, Any]]:
        """Return only the info that PPO reads, which says how an episode ended."""
        infos: list[dict[str, Any]] = [{}] * self.num_envs
        for index in done.nonzero()[0].tolist():
            infos[index] = {key: info[key][index] for key in ("is_success", "TimeLimit.truncated")}
        return infos


class _StopWhenLost(_TrainingEnv):
    """Ends an episode on the move that deadlocks the game, which simplifies credit assignment.

    The deadlock test reads the hidden cards, but the policy never observes them. The test never ends a
    winnable game.
    """

    def _ends_early(self) -> Array:
        return deadlocked(self.games)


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


def training_env(config: TrainConfig, rules: str, pool: Array | None) -> ResumableEnv:
    """Return the vector env for the stage of a run that is played under `rules`."""
    env_class = _StopWhenLost if config.stop_when_lost else _TrainingEnv
    discount: dict[str, Any] = {"gamma": config.gamma} if config.reward == "potential" else {}
    envs = env_class(
        config.envs,
        env_id="ScorpionCards-v0" if config.network == "graph" else "Scorpion-v0",
        features=config.network == "moves",
        rules=Rules.from_text(rules),
        deals=training_deals(config, pool),
        reward=config.reward,
        **discount,
    )
    return ResumableEnv(VecMonitor(envs))
