"""The settings of a training run. docs/reference/configs.md explains each key."""

import json
import re
from typing import Annotated, Any, Literal, Self

import tomli_w
from pydantic import BeforeValidator, Field, ValidationInfo, model_validator

from scorpion_agents._util.settings import RulesText, Seed, Settings, validated
from scorpion_agents.policies.graph.shapes import checked_widths
from scorpion_agents.policies.weights import (
    CHANNELS_AT_ONCE,
    FEATURES_VERSIONS,
    MAX_CHANNELS,
    MAX_UNITS,
    is_module,
)
from scorpion_env import Rules
from scorpion_env.errors import InputError, brief, unknown


def _checked_pool(deals: Any) -> Any:
    # A single number in quotes is refused, because it could mean either a count or a deal number.
    if type(deals) is not int and (not isinstance(deals, str) or deals.strip().isdecimal()):
        raise ValueError(
            f'deals must be "winnable", "all", a count with no quotes, a range or a file, not {brief(deals)}'
        )
    return deals


def _checked_arguments(arguments: Any, field: ValidationInfo) -> Any:
    """Return keyword arguments as plain values, sorted so that their order cannot change a hash."""
    try:
        text = json.dumps(arguments, sort_keys=True, allow_nan=False, default=lambda value: value.tolist())
        tomli_w.dumps(plain := json.loads(text))
    except (AttributeError, TypeError, ValueError):
        raise ValueError(
            f"{field.field_name} must be a table of text, bools, finite numbers or lists, "
            f"not {brief(arguments)}"
        ) from None
    return plain


def is_function(learner: str) -> bool:
    """Return whether a learner is written as `module:function`, rather than as a training config."""
    return bool(re.fullmatch(r"[\w.<>-]+:[\w.<>]+", learner)) and not learner.endswith(".toml")


DEFAULT_REWARDS: Any = {"reward": "shaped", "reveal_reward": 0.05, "suit_reward": 0.25, "win_reward": 1.0}

Arguments = Annotated[dict[str, Any], BeforeValidator(_checked_arguments)]
Reward = Literal["shaped", "sparse", "potential"]
Share = Annotated[float, Field(ge=0, le=1)]
Pool = Annotated[int | str, BeforeValidator(_checked_pool)]
Widths = Annotated[list[Annotated[int, Field(ge=1, le=MAX_UNITS)]], Field(min_length=1, max_length=16)]


class Stage(Settings):
    """A part of a curriculum: `steps` frames under `rules`."""

    rules: RulesText
    steps: int = Field(ge=1, le=10**12)


class TaskConfig(Settings):
    """The budget, the rules, the deals and the rewards of a run that trains on our envs."""

    seed: Seed = 0
    steps: int = Field(default=2_000_000, ge=1, le=10**12)
    rules: RulesText = "scorpion"
    stages: list[Stage] = Field(default=[], max_length=64)
    deals: Pool = "winnable"
    reward: Reward | None = None
    reveal_reward: float | None = None
    suit_reward: float | None = None
    win_reward: float | None = None

    @model_validator(mode="after")
    def _rewards_apply(self) -> Self:
        # A stored config lists every key, so an amount that does not apply may still have its default.
        for key in ("reveal_reward", "suit_reward"):
            if self.reward == "sparse" and getattr(self, key) not in (None, 0, DEFAULT_REWARDS[key]):
                raise ValueError(f'reward = "sparse" pays only for a win, so it would ignore {key}')
        return self

    @property
    def rewards(self) -> dict[str, Any]:
        """The env arguments that the run fixes. An amount also fixes the mode, which could cancel it."""
        fixed = self.model_dump(include=set(DEFAULT_REWARDS), exclude_none=True)
        return {"reward": "shaped"} | fixed if fixed else {}

    @model_validator(mode="after")
    def _stages_agree(self) -> Self:
        if self.stages and sum(stage.steps for stage in self.stages) >= self.steps:
            raise ValueError("steps counts the stages' frames too, so it must be more than their sum")
        shapes = {Rules.from_text(text).heights for text in self.stage_rules}
        if isinstance(self.deals, int) and len(shapes) > 1:
            raise ValueError('a count of deals is winnable at one deck size only; use deals = "winnable"')
        return self

    @property
    def stage_rules(self) -> list[str]:
        """The rules of each stage. The last stage has the run's own `rules`."""
        return [*(stage.rules for stage in self.stages), self.rules]

    def stage_at(self, steps: int) -> int:
        """Return the index of the stage that applies after `steps` frames."""
        for index, stage in enumerate(self.stages):
            if (steps := steps - stage.steps) < 0:
                return index
        return len(self.stages)

    def rules_at(self, steps: int) -> str:
        """Return the rules that apply after `steps` frames."""
        return self.stage_rules[self.stage_at(steps)]


class TrainConfig(TaskConfig):
    """The settings of a PPO run."""

    reward: Reward = DEFAULT_REWARDS["reward"]
    reveal_reward: float = DEFAULT_REWARDS["reveal_reward"]
    suit_reward: float = DEFAULT_REWARDS["suit_reward"]
    win_reward: float = DEFAULT_REWARDS["win_reward"]
    stop_when_lost: bool = False

    network: str = "moves"
    network_args: Arguments = Field(default={})
    layers: Widths = Field(default=[64, 64])
    init: str = ""
    device: str = Field(default="auto", pattern=r"^(auto|cpu|mps|cuda(:[0-9]+)?)$")

    envs: int = Field(default=256, ge=1, le=16_384)
    rollout_steps: int = Field(default=32, ge=2, le=4096)
    batch_size: int = Field(default=1024, ge=2)
    epochs: int = Field(default=2, ge=1, le=100)
    optimizer: Literal["adam", "muon"] = "adam"
    learning_rate: float = Field(default=2e-3, gt=0, le=1)
    anneal: bool = True
    gamma: Share = 0.99
    gae_lambda: Share = 0.9
    clip_range: float = Field(default=0.2, gt=0, le=1)
    entropy_weight: Share = 0.01

    validate_every: int = Field(default=250_000, ge=1)
    validation_deals: int = Field(default=10_000, ge=1, le=10_000)

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        rollout = self.rollout_frames
        if rollout > 2**19:
            raise ValueError(f"envs * rollout_steps is {rollout:,}, over the limit of {2**19:,}")
        if rollout % self.batch_size:
            raise ValueError(f"batch_size must divide envs * rollout_steps, which is {rollout}")
        if self.stop_when_lost and self.reward == "potential":
            raise ValueError("stop_when_lost would end episodes before the potential reward is paid back")
        if self.network == "graph":
            checked_widths(self.layers)
        if is_module(self.network) and "layers" in self.model_dump(exclude_defaults=True):
            raise ValueError(f"layers has no effect on {self.network}; set network_args instead")
        if not is_module(self.network) and self.network_args:
            raise ValueError(f'network_args has no effect on network = "{self.network}"; set layers instead')
        return self

    @property
    def rollout_frames(self) -> int:
        """The number of frames in one rollout, over all envs."""
        return self.envs * self.rollout_steps

    def ineffective_setting(self) -> str | None:
        """Describe a stage that would get no frames, or return `None` if there is none.

        A rollout is played entirely under the rules that apply at its first frame. This check is separate
        from validation, because the config of a stored run must still open.
        """
        rollout, start = self.rollout_frames, 0
        final = Stage(rules=self.rules, steps=self.steps - sum(stage.steps for stage in self.stages))
        for stage in [*self.stages, final]:
            frames_until_next_rollout = -start % rollout
            if frames_until_next_rollout >= stage.steps:
                return (
                    f"the stage from frame {start:,} to {start + stage.steps:,}, under {stage.rules}, would "
                    f"be skipped, because the rules change only between rollouts of {rollout:,} frames; "
                    "lengthen the stage, or reduce envs or rollout_steps"
                )
            start += stage.steps
        return None


class FunctionConfig(TaskConfig):
    """The settings of a run of a user's function. The function may choose any reward key that is None."""

    function: str
    function_args: Arguments = Field(default={})
    validation_deals: int = Field(default=10_000, ge=1, le=10_000)


class ApprenticeConfig(Settings):
    """The settings of an apprentice run."""

    network: Literal["apprentice"]
    seed: Seed = 0
    steps: int = Field(default=2_000_000, ge=1, le=10**12)
    rules: RulesText = "scorpion"
    deals: Pool = "winnable"
    channels: int = Field(default=32, ge=0, le=MAX_CHANNELS, multiple_of=CHANNELS_AT_ONCE)
    layers: Widths = Field(default=[256, 64])
    init: str = ""

    jobs: int = Field(default=8, ge=1, le=1024)
    games: int = Field(default=64, ge=1, le=1024)
    layouts: int = Field(default=1, ge=1, le=1024)
    batch_size: int = Field(default=1024, ge=2)
    learning_rate: float = Field(default=1e-3, gt=0, le=1)
    td_lambda: Share = 0.8
    entropy_weight: Share = 0.012
    value_weight: Share = 0.2
    verdict_weight: Share = 0.3

    validate_every: int = Field(default=1_000_000, ge=1)
    validation_deals: int = Field(default=10_000, ge=1, le=10_000)

    def ineffective_setting(self) -> str | None:
        """Describe a setting that training would ignore, or return `None` if there is none."""
        if self.deals == "all":
            return 'deals = "all" has no effect, because an apprentice trains only on winnable deals'
        return None


RunConfig = TrainConfig | ApprenticeConfig  # These runs are trained by our own code, and have checkpoints.
AnyConfig = RunConfig | FunctionConfig


def checked_config(values: dict[str, Any], source: str) -> AnyConfig:
    """Validate `values` as the kind of config that their `function` or `network` needs."""
    if "function" in values:
        return validated(FunctionConfig, values, source)
    network = values.get("network", "moves")
    if not isinstance(network, str) or not (network in FEATURES_VERSIONS or is_module(network)):
        raise InputError(f"{source}: {unknown('network', network, FEATURES_VERSIONS)} (or module:Class)")
    if network == "apprentice":
        return validated(ApprenticeConfig, values, source)
    return validated(TrainConfig, values, source)
