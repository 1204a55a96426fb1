"""`deal-last-v1`: play a random legal move, but deal the reserve only when no other move is left.

This agent never looks at a card, so a learner must beat it to show that it has learnt anything about cards.
"""

import numpy as np

from scorpion_agents.policies.moves import list_all
from scorpion_agents.policies.player import Player
from scorpion_env import DEAL, Rules
from scorpion_env.kernels import Array


class DealLastPlayer(Player):
    def reset(self, *, seed: int, rules: Rules) -> None:
        super().reset(seed=seed, rules=rules)
        self._bits = np.random.PCG64(self._seed)  # Its raw stream is the same in every NumPy version.

    def score(self, view: Array) -> tuple[Array, Array]:
        actions = list_all(view).actions
        return actions, np.where(actions == DEAL, -1.0, self._bits.random_raw(len(actions)))
