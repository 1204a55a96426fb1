"""Tries a config's torch module on a few games, so that a faulty one is refused before a run starts."""

import numpy as np

from scorpion_agents.policies import env_ids
from scorpion_agents.policies.resolved import SPARE_DEAL
from scorpion_agents.policies.runs.config import TrainConfig
from scorpion_agents.policies.torch_module import blind_caller, module_tensors, new_module, restored_module
from scorpion_agents.policies.weights import Weights
from scorpion_env import Games, InputError, Rules


def check_module(config: TrainConfig) -> None:
    """Raise `InputError` unless the module runs under all the run's rules, and its weights determine it."""
    network, arguments, rules = config.network, config.network_args, Rules.from_text(config.rules)
    trained = blind_caller(new_module(network, arguments))
    env_ids.check_rules(trained.env_id, rules)
    for text in config.stage_rules:
        views = Games.deal(range(SPARE_DEAL - 3, SPARE_DEAL), rules=Rules.from_text(text)).views()
        trained.score_views(views)
    trained.score_views(views[:1])  # A bare `squeeze()` fails only on a batch of one.
    weights = Weights(network, rules, module_tensors(trained.module), {}, arguments)
    restored = blind_caller(restored_module(weights))
    if not np.allclose(trained.score_views(views), restored.score_views(views), atol=1e-6):
        raise InputError(
            f"two copies of {network} with the same weights give different logits, so a saved run "
            "would not play as it was trained. Register every layer and random tensor (with nn.ModuleList or "
            "register_buffer), and use random numbers only while self.training is true"
        )
