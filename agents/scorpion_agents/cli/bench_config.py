"""The keys of the TOML file that `scorpion bench --config` reads."""

from pydantic import Field

from scorpion_agents._util.settings import RulesText, Seed, Settings


class BenchConfig(Settings):
    agents: list[str] = Field(min_length=1, max_length=100)
    suite: str | None = None
    deals: str | None = None
    first: int | None = Field(default=None, ge=1)
    rules: RulesText | None = None
    seed: Seed = 0
    winnable_only: bool = False
