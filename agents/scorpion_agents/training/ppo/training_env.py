"""The vector env that a run trains on."""

from typing import Any

from scorpion_agents.policies.moves import deadlocked
from scorpion_agents.policies.runs.config import TrainConfig
from scorpion_agents.sb3 import ScorpionVecEnv
from scorpion_env import FIRST_TRAINING_DEAL, Rules
from scorpion_env.kernels import Array

# With no pool, each env's first deal would be named by its seed, and so might be in a suite.
_ALL_DEALS = range(FIRST_TRAINING_DEAL, FIRST_TRAINING_DEAL + 2**23)


class _TrainingEnv(ScorpionVecEnv):
    def _infos(self, info: dict[str, Any], done: Array) -> list[dict[str, Any]]:
        """Only what PPO reads, which is how an episode ended."""
        infos: list[dict[str, Any]] = [{}] * self.num_envs
        for index in done.nonzero()[0].tolist():
            infos[index] = {key: info[key][index] for key in ("is_success", "TimeLimit.truncated")}
        return infos


class _StopWhenLost(_TrainingEnv):
    """Ends an episode on the move that deadlocks it, so the blame lands on that move.

    The test reads the hidden cards. The policy is shown nothing more, and no winnable game is cut short.
    """

    def _ends_early(self) -> Array:
        return deadlocked(self.games)


def training_env(config: TrainConfig, rules: str, pool: Array | None) -> ScorpionVecEnv:
    deals: Any = pool if pool is not None else "winnable" if config.deals == "winnable" else _ALL_DEALS
    return (_StopWhenLost if config.stop_when_lost else _TrainingEnv)(
        config.envs,
        env_id="ScorpionCards-v0" if config.network == "graph" else "Scorpion-v0",
        features=config.network == "moves",
        rules=Rules.from_text(rules),
        deals=deals,
        reward=config.reward,
        gamma=config.gamma,
    )
