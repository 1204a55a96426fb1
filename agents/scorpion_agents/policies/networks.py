"""Builds the player for any kind of trained weights. Only a torch module's player needs torch."""

from scorpion_agents._util.extras import require
from scorpion_agents.policies.apprentice.inference import Apprentice
from scorpion_agents.policies.graph.inference import GraphNetwork
from scorpion_agents.policies.ppo.mlp_inference import MlpNetwork
from scorpion_agents.policies.ppo.move_inference import MoveNetwork
from scorpion_agents.policies.trained_player import TrainedPlayer
from scorpion_agents.policies.weights import Weights, is_module

_PLAYERS: dict[str, type[TrainedPlayer]] = {
    "moves": MoveNetwork,
    "mlp": MlpNetwork,
    "graph": GraphNetwork,
    "apprentice": Apprentice,
}


def network_player(weights: Weights, *, any_rules: bool = False) -> TrainedPlayer:
    """Return a player for the weights. It refuses rules other than theirs, unless `any_rules` is true."""
    if not is_module(weights.network):
        return _PLAYERS[weights.network](weights, any_rules)
    require("train", f"playing the network {weights.network}")
    from scorpion_agents.policies.torch_module import ModulePlayer

    return ModulePlayer(weights, any_rules)
