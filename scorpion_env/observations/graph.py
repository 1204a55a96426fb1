"""The card graph: an observation with a row for each card, for networks that share weights across cards."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from scorpion_env._util.records import require_room
from scorpion_env.core.cards import DECK
from scorpion_env.core.features import graph_v1
from scorpion_env.errors import InputError, brief
from scorpion_env.observations.features import read_batch
from scorpion_env.observations.tableau import Observation, legal_masks
from scorpion_env.rules import Rules
from scorpion_env.views import Views

CARD_FACT_NAMES = tuple(name for name, _ in graph_v1.FACTS)
"""The names of the 16 columns of `card_graph(observation)["cards"]`."""
SHAPES = {"cards": (DECK, len(CARD_FACT_NAMES)), "column": (DECK,), "neighbours": (DECK, 4)}
_ROW_BYTES = 1500


def card_graph(
    observation: Mapping[str, Any] | Views, *, rules: Rules | None = None, version: int = 1
) -> Observation:
    """Convert an observation to the card graph that `ScorpionCards-v0` observes.

    Row `i` of `cards`, `column` and `neighbours` describes card `i`:

    - `cards` (int8, `(..., 52, 16)`) holds facts about the card's place, named by `CARD_FACT_NAMES`.
    - `column` (int8, `(..., 52)`) is the card's column from 0, or 7 if the card is hidden or removed.
    - `neighbours` (int8, `(..., 52, 4)`) holds the face-up card under it, the card on it, and the next higher
      and next lower cards of its suit. The value 52 means that there is no such card.

    A card that a smaller deck leaves out counts as removed, and it is not the neighbour of any card.

    Args:
        observation: An observation of `Scorpion-v0`, a batch of them with any leading axes, or `Views`.
        rules: The rules of the game. By default these are the rules that the observation records, or plain
            Scorpion if it records none. Pass them explicitly for a variant's observation that you have
            rebuilt, for example with `np.stack` or from tensors.
        version: The version of the card graph. Only version 1 exists.

    Returns:
        A dict with the three arrays above and `action_mask` (bool, `(..., 365)`).

    Raises:
        PositionError: If the observation is malformed or impossible.
        InputError: If `rules` contradicts the rules of the observation, or there is no such version.
    """
    if version != 1:
        raise InputError(
            f"there is no version {brief(version)} of the card graph; this release has version 1"
        )
    views, batch, _ = read_batch(observation, rules)
    require_room(len(views), _ROW_BYTES)
    graphs = {key: np.empty((len(views), *shape), np.int8) for key, shape in SHAPES.items()}
    graph_v1.write_graphs(views, *graphs.values())
    parts = {"action_mask": legal_masks(views)} | graphs
    return {key: part.reshape(*batch, *part.shape[1:]) for key, part in parts.items()}
