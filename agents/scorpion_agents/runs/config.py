"""What a training run can be told. docs/training.md explains each key."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from scorpion_agents.graphs.shapes import checked_widths
from scorpion_agents.settings import RulesText, Seed, Settings, find_config, read_toml, validated
from scorpion_env.errors import brief

MAX_UNITS = 2048  # in a layer

Share = Annotated[float, Field(ge=0, le=1)]


class Stage(Settings):
    rules: RulesText
    steps: int = Field(ge=1, le=10**12)


class TrainConfig(Settings):
    seed: Seed = 0
    steps: int = Field(default=2_000_000, ge=1, le=10**12)
    rules: RulesText = "scorpion"
    stages: list[Stage] = Field(default=[], max_length=64)
    deals: int | str = "winnable"
    reward: Literal["shaped", "sparse", "potential"] = "shaped"
    stop_when_lost: bool = False

    network: Literal["moves", "mlp", "graph"] = "moves"
    layers: list[Annotated[int, Field(ge=1, le=MAX_UNITS)]] = Field(
        default=[64, 64], min_length=1, max_length=16
    )
    device: str = Field(default="auto", pattern=r"^(auto|cpu|mps|cuda(:[0-9]+)?)$")

    envs: int = Field(default=256, ge=1, le=16_384)
    rollout_steps: int = Field(default=32, ge=2, le=4096)
    batch_size: int = Field(default=1024, ge=2)
    epochs: int = Field(default=2, ge=1, le=100)
    learning_rate: float = Field(default=2e-3, gt=0, le=1)
    anneal: bool = True
    gamma: Share = 0.99
    gae_lambda: Share = 0.9
    clip_range: float = Field(default=0.2, gt=0, le=1)
    entropy_weight: Share = 0.01

    validate_every: int = Field(default=250_000, ge=1)
    validation_deals: int = Field(default=10_000, ge=1, le=10_000)

    @field_validator("deals", mode="before")
    @classmethod
    def _names_a_pool(cls, deals: Any) -> Any:
        # A lone number in quotes could be a count or a deal.
        if type(deals) is not int and (not isinstance(deals, str) or deals.strip().isdecimal()):
            raise ValueError(
                f'deals is "winnable", "all", a count with no quotes, a range or a file, not {brief(deals)}'
            )
        return deals

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        rollout = self.envs * self.rollout_steps
        if rollout > 2**19:
            raise ValueError(f"envs * rollout_steps is {rollout:,}, over the limit of {2**19:,}")
        if rollout % self.batch_size:
            raise ValueError(f"batch_size must divide envs * rollout_steps, which is {rollout}")
        if self.stop_when_lost and self.reward == "potential":
            raise ValueError("stop_when_lost would end episodes before the potential is paid back")
        if self.network == "graph":
            checked_widths(self.layers)
        if self.stages and sum(stage.steps for stage in self.stages) >= self.steps:
            raise ValueError("steps counts the stages' frames too, so it must be more than their sum")
        return self

    def rules_at(self, steps: int) -> str:
        """The rules in force once that many frames are played."""
        for stage in self.stages:
            if (steps := steps - stage.steps) < 0:
                return stage.rules
        return self.rules


def load_config(name: str, **overrides: Any) -> TrainConfig:
    """A TOML file or a bundled config, with any overrides that are not None."""
    given = {key: value for key, value in overrides.items() if value is not None}
    return validated(TrainConfig, read_toml(find_config(name)) | given, name)
