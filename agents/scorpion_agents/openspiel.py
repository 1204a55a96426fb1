"""Importing this module registers the OpenSpiel game `python_scorpion`. Requires the `openspiel` extra.

A chance outcome is the number of the card that is revealed. The opening takes 37 draws under the default
rules, and dealing the reserve takes three. If only one unseen card remains, it is revealed without a draw.

At a chance node, `state.view` is None and the observation tensor is all zeros. Otherwise the tensor has
these parts, in this order. Their shapes are the same for every size of deck.

- `column`, `(52, 7)`: a one-hot encoding of each face-up card's column.
- `lies_on`, `(52, 54)`: a one-hot encoding of the card directly beneath each face-up card. Index 52 stands
  for a face-down card, and 53 for the table.
- `hidden`, `(7,)`: the number of face-down cards in each column.
- `reserve`, `(1,)`: 1 if the reserve has yet to be dealt.
- `completed`, `(4,)`: 1 for each finished suit.
"""

import pyspiel

from scorpion_agents.integrations.openspiel_bots import MCTS, BotPolicy
from scorpion_agents.integrations.openspiel_game import GAME_TYPE, ScorpionGame

__all__ = ["MCTS", "BotPolicy"]

pyspiel.register_game(GAME_TYPE, ScorpionGame)
