"""The frames that a user's learner may play, counted over all its envs."""

from collections.abc import Callable
from typing import NoReturn, Self

import numpy as np

from scorpion_agents.policies.runs.config import TrainConfig
from scorpion_env import InputError

_ROLLOUT = 8192  # of the bundled configs, which round their steps up to a whole one


class Budget:
    def __init__(self, config: TrainConfig, on_frames: Callable[[int], None]) -> None:
        self._config, self._on_frames = config, on_frames
        self._seeds = np.random.default_rng(config.seed)
        self.frames = 0
        self.overspent: InputError | None = None  # kept, since a learner may catch it

    @property
    def rules(self) -> str:
        """Those of the stage that the next frame belongs to."""
        return self._config.rules_at(self.frames)

    @property
    def all_rules(self) -> list[str]:
        return list(dict.fromkeys([*(stage.rules for stage in self._config.stages), self._config.rules]))

    def next_seed(self) -> int:
        return int(self._seeds.integers(2**31))

    def check(self, frames: int, num_envs: int) -> None:
        """Raise unless that many more frames fit, with room to finish a rollout or one step of the batch."""
        steps = self._config.steps
        limit = steps + min(max(steps // 10, num_envs - 1), _ROLLOUT)
        if self.frames + frames > limit:
            self.overspent = InputError(
                f"the learner overspent its budget of {steps:,} frames, so it gets no record: it asked for "
                f"frame {self.frames + frames:,}, and finishing a rollout may take it to {limit:,}. "
                "Stop once task.frames reaches task.steps, or use a shorter rollout"
            )
            raise self.overspent

    def spend(self, frames: int) -> None:
        self.frames += frames
        self._on_frames(self.frames)

    def __deepcopy__(self, _: object) -> Self:
        return self  # a copy of an env spends the same budget

    def __reduce__(self) -> NoReturn:
        raise InputError("a task and its envs cannot be pickled, since a copy's frames would not be counted")
