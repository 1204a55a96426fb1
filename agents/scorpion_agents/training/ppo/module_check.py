"""Tries a config's torch module on a few games, so that a faulty one is refused before a run starts."""

import numpy as np

from scorpion_agents.policies import env_ids
from scorpion_agents.policies.resolved import SPARE_DEAL
from scorpion_agents.policies.runs.config import TrainConfig
from scorpion_agents.policies.torch_module import (
    ModuleCaller,
    blind_caller,
    create_module,
    import_module_class,
    load_module,
    module_tensors,
)
from scorpion_agents.policies.weights import Weights
from scorpion_env import Games, InputError, Rules


def new_module(config: TrainConfig) -> ModuleCaller:
    """Return an untrained copy of the config's module."""
    return blind_caller(create_module(import_module_class(config.network), config.network_args))


def check_module(config: TrainConfig) -> None:
    """Raise `InputError` unless the module runs under all the run's rules, and its weights determine it."""
    trained, restored, rules = new_module(config), new_module(config), Rules.from_text(config.rules)
    env_ids.check_rules(trained.env_id, rules)
    for text in [*(stage.rules for stage in config.stages), config.rules]:
        views = Games.deal(range(SPARE_DEAL - 3, SPARE_DEAL), rules=Rules.from_text(text)).views()
        trained.score_views(views)
    trained.score_views(views[:1])  # A bare `squeeze()` fails only on a batch of one.
    load_module(restored.module, Weights(config.network, rules, module_tensors(trained.module), {}))
    if not np.allclose(trained.score_views(views), restored.score_views(views), atol=1e-6):
        raise InputError(
            f"two copies of {config.network} with the same weights give different logits, so a saved run "
            "would not play as it was trained. Register every layer and random tensor (with nn.ModuleList or "
            "register_buffer), and use random numbers only while self.training is true"
        )
