"""Training from Python. torch loads only once the config has been found sound."""

import os
from typing import Any

from scorpion_agents.extras import require
from scorpion_agents.progress import OnProgress, silent
from scorpion_agents.runs.config import load_config
from scorpion_env import Rules
from scorpion_env.files import checked_path


def train(
    config: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    on_progress: OnProgress = silent,
    **changes: Any,
) -> list[dict[str, Any]]:
    """Train into the folder `out`, or resume there, and return the rows of its `validation.csv`.

    `config` is a TOML file or a bundled name, and `changes` override its keys. Ctrl-C saves, then raises.
    """
    if isinstance(changes.get("rules"), Rules):
        changes["rules"] = str(changes["rules"])
    folder, chosen = (
        checked_path(out),
        load_config(config if isinstance(config, str) else str(checked_path(config)), **changes),
    )
    require("train", "training")
    from scorpion_agents.learning.ppo import train_ppo

    return train_ppo(chosen, folder, on_progress)
