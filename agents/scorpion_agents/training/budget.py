"""A run's budget of frames: the checks on a protocol's runs, and the counter for learner functions."""

import math
from collections.abc import Callable, Iterable
from typing import NoReturn, Self

import numpy as np

from scorpion_agents.policies.runs.config import AnyConfig, FunctionConfig, RunConfig, TaskConfig, TrainConfig
from scorpion_env import InputError

# These limit the allowance of a tenth of the budget. The larger is one rollout of the bundled PPO configs.
_MIN_ALLOWANCE, _MAX_ALLOWANCE = 64, 8192
# An apprentice's games last about 10 frames at the start of training, and about 45 at the end.
_TYPICAL_GAME_FRAMES = 30


def check_frames(name: str, config: AnyConfig, frames: int, unplayed: Iterable[int] = ()) -> None:
    """Raise `InputError` if a run of that many frames would not match its config's budget or stages.

    Every kind of learner goes through this check. `name` identifies the run in the error message, and
    `unplayed` lists any stages that are known to have had no frame.
    """
    _check_limit(name, config, frames)
    if frames == 0:
        raise InputError(
            f"{name}: the learner played no frames, so it gets no record. Train on the envs from "
            "task.make_vec or task.make_sb3_vec, because the frames of other envs cannot be counted"
        )
    if isinstance(config, TaskConfig):
        rules, skipped = config.stage_rules, min([*unplayed, config.stage_at(frames - 1) + 1])
        if skipped < len(rules):
            raise InputError(
                f"{name}: the learner played no frame in stage {skipped + 1} of {len(rules)} "
                f"({rules[skipped]}), so it gets no record. Train until the budget is spent, with fewer envs "
                "than a stage has frames"
            )


def check_planned_frames(name: str, config: RunConfig) -> None:
    """Raise `InputError` if a training config shows that its run would not match its budget or stages."""
    if config.init:
        raise InputError(
            f"{name}: a protocol cannot start from {config.init}, because the frames and the deals that "
            'trained those weights would not be counted. Use stages for a curriculum, or set init = ""'
        )
    if problem := config.ineffective_setting():  # `train` lets an older run of this kind resume.
        raise InputError(f"{name}: {problem}")
    if isinstance(config, TrainConfig):
        rollouts = math.ceil(config.steps / config.rollout_frames)
        check_frames(name, config, rollouts * config.rollout_frames)
    elif (round_frames := config.jobs * config.games * _TYPICAL_GAME_FRAMES) > _allowance(config):
        raise InputError(
            f"{name}: the apprentice trains in rounds of about {round_frames:,} frames, but a run may exceed "
            f"its budget by at most {_allowance(config):,}. Lower jobs or games in its config"
        )


def _allowance(config: AnyConfig) -> int:
    """Return the frames by which a run may exceed its budget, so that it can finish its last rollout."""
    tenth = min(max(config.steps // 10, _MIN_ALLOWANCE), _MAX_ALLOWANCE)
    return max(tenth, config.steps // 50)


def _check_limit(name: str, config: AnyConfig, frames: int) -> None:
    limit = config.steps + _allowance(config)
    if frames > limit:
        raise InputError(
            f"{name}: the learner overspent its budget of {config.steps:,} frames, so it gets no record. It "
            f"needs at least {frames:,} frames, and the limit for finishing a rollout is {limit:,}. "
            "Use fewer envs or a shorter rollout, and stop at the budget"
        )


class Budget:
    """Counts the frames that a learner function plays, over all the envs of its task.

    Attributes:
        config: The settings of the run.
        frames: The number of frames played so far.
    """

    def __init__(self, name: str, config: FunctionConfig, on_frames: Callable[[int], None]) -> None:
        self._name, self.config, self._on_frames = name, config, on_frames
        self._seeds = np.random.default_rng(config.seed)
        self._unplayed_stages = set(range(len(config.stages) + 1))
        self.frames = self._frames_needed = 0

    @property
    def rules(self) -> str:
        """The rules of the stage that the next frame belongs to."""
        return self.config.rules_at(self.frames)

    def next_seed(self) -> int:
        """Return a seed for an env that the learner has not seeded."""
        return int(self._seeds.integers(2**31))

    def check_room(self, frames: int = 0) -> None:
        """Raise `InputError` if that many more frames would overspend the budget, or if any ever would have.

        A refusal is permanent, because the learner may catch the error.
        """
        self._frames_needed = max(self._frames_needed, self.frames + frames)
        _check_limit(self._name, self.config, self._frames_needed)

    def spend(self, frames: int, *, in_current_stage: bool) -> None:
        """Count one step of a vector env, which may still have had the rules of an earlier stage."""
        if frames and in_current_stage:
            self._unplayed_stages.discard(self.config.stage_at(self.frames))
        self.frames += frames
        self._on_frames(self.frames)

    def check_finished(self) -> None:
        """Raise `InputError` if the learner overspent, played no frames or skipped a stage."""
        self.check_room()
        check_frames(self._name, self.config, self.frames, self._unplayed_stages)

    def __deepcopy__(self, _: object) -> Self:
        return self  # A copy of an env must spend the same budget.

    def __reduce__(self) -> NoReturn:
        raise InputError("a task and its envs cannot be pickled, since a copy's frames would not be counted")
