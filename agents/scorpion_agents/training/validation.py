"""One point of a run's learning curve, which is measured in the same way for every kind of learner."""

import warnings
from typing import Any

from scorpion_agents.benchmark.evaluate import bench
from scorpion_agents.policies.runs.config import AnyConfig
from scorpion_env import Rules
from scorpion_env.kernels import Array


def validation_row(
    policy: Any, config: AnyConfig, pool: Array | None, steps: int, seconds: float
) -> dict[str, Any]:
    """Play the run's validation deals, and return the row for `validation.csv`."""
    deals, rules = config.validation_deals, Rules.from_text(config.rules)
    (played,) = bench([policy], suite="validation", first=deals, rules=rules, winnable_only=True)
    if faults := {kind: fault["count"] for kind, fault in played["faults"].items()}:
        warnings.warn(f"the policy had faults in its validation games: {faults}", stacklevel=2)
    row = {
        "steps": steps,
        "deals": deals,
        "wins": played["wins"],
        "win_rate": played["wins"] / deals,
        "share_of_winnable": _rounded(played["share_of_winnable"]),
        "cpu_seconds": round(seconds, 1),
    }
    if pool is not None:
        (own,) = bench([policy], deals=pool[:deals], rules=rules, winnable_only=True)
        row["share_of_trained_on"] = _rounded(own["share_of_winnable"])
    return row


def score_column(row: dict[str, Any]) -> str:
    """Return the key of a row's main score, which is the win rate if the winnable deals are not known."""
    return "win_rate" if row["share_of_winnable"] == "" else "share_of_winnable"


def _rounded(share: float | None) -> float | str:
    return "" if share is None else round(share, 5)
