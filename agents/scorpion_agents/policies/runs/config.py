"""What a training run can be told. docs/reference/configs.md explains each key."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from scorpion_agents._util.settings import RulesText, Seed, Settings, find_config, read_toml, validated
from scorpion_agents.policies.graph.shapes import checked_widths
from scorpion_agents.policies.weights import CHANNELS_AT_ONCE, MAX_CHANNELS, MAX_UNITS
from scorpion_env.errors import InputError, brief, unknown


def _names_a_pool(deals: Any) -> Any:
    # A lone number in quotes could be a count or a deal.
    if type(deals) is not int and (not isinstance(deals, str) or deals.strip().isdecimal()):
        raise ValueError(
            f'deals is "winnable", "all", a count with no quotes, a range or a file, not {brief(deals)}'
        )
    return deals


Share = Annotated[float, Field(ge=0, le=1)]
Pool = Annotated[int | str, BeforeValidator(_names_a_pool)]
Widths = Annotated[list[Annotated[int, Field(ge=1, le=MAX_UNITS)]], Field(min_length=1, max_length=16)]


class Stage(Settings):
    rules: RulesText
    steps: int = Field(ge=1, le=10**12)


class TrainConfig(Settings):
    seed: Seed = 0
    steps: int = Field(default=2_000_000, ge=1, le=10**12)
    rules: RulesText = "scorpion"
    stages: list[Stage] = Field(default=[], max_length=64)
    deals: Pool = "winnable"
    reward: Literal["shaped", "sparse", "potential"] = "shaped"
    stop_when_lost: bool = False

    network: Literal["moves", "mlp", "graph"] = "moves"
    layers: Widths = Field(default=[64, 64])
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


class ApprenticeConfig(Settings):
    network: Literal["apprentice"]
    seed: Seed = 0
    steps: int = Field(default=2_000_000, ge=1, le=10**12)
    rules: RulesText = "scorpion"
    deals: Pool = "winnable"
    channels: int = Field(default=32, ge=0, le=MAX_CHANNELS, multiple_of=CHANNELS_AT_ONCE)
    layers: Widths = Field(default=[256, 64])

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


RunConfig = TrainConfig | ApprenticeConfig
_NETWORKS = [*get_args(TrainConfig.model_fields["network"].annotation), "apprentice"]


def checked_config(values: dict[str, Any], source: str) -> RunConfig:
    network = values.get("network", "moves")
    if not isinstance(network, str) or network not in _NETWORKS:
        raise InputError(f"{source}: {unknown('network', network, _NETWORKS)}")
    if network == "apprentice":
        return validated(ApprenticeConfig, values, source)
    return validated(TrainConfig, values, source)


def load_run_config(name: str, **overrides: Any) -> RunConfig:
    """A TOML file or a bundled config, with any overrides that are not None."""
    given = {key: value for key, value in overrides.items() if value is not None}
    return checked_config(read_toml(find_config(name)) | given, name)


def load_config(name: str, **overrides: Any) -> TrainConfig:
    """The same, for PPO alone."""
    return validated(TrainConfig, load_run_config(name, **overrides).model_dump(), name)
