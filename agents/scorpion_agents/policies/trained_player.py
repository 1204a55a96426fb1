"""The base class of the agents that play a trained network."""

from scorpion_agents.policies.player import BatchPlayer
from scorpion_agents.policies.weights import Weights
from scorpion_env import InputError, Rules


def other_rules_error(trained_under: Rules, rules: Rules) -> InputError:
    return InputError(
        f"these weights were trained under {trained_under}, not {rules}; "
        "write ',any_rules=true' after the agent to use them anyway"
    )


class TrainedPlayer(BatchPlayer):
    """An agent that plays the legal move that its network scores highest."""

    _NEAR_TIE = 1e-3

    def __init__(self, weights: Weights, any_rules: bool) -> None:
        self._layers = weights.layers()
        self._only_rules = None if any_rules else weights.rules
        self.reset(seed=0, rules=weights.rules)

    def check_rules(self, rules: Rules) -> None:
        if self._only_rules is not None and self._only_rules != rules:
            raise other_rules_error(self._only_rules, rules)
