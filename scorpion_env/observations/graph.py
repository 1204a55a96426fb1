"""The card graph: an observation with a row for each card, for networks that share weights across cards."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from scorpion_env._util.records import require_room
from scorpion_env.core.arrays import Array
from scorpion_env.core.cards import DECK
from scorpion_env.core.features import graph_v1
from scorpion_env.errors import InputError, brief
from scorpion_env.observations.features import read_batch
from scorpion_env.observations.tableau import Observation, legal_masks
from scorpion_env.rules import Rules
from scorpion_env.views import Views

CARD_FACT_NAMES = tuple(name for name, _ in graph_v1.FACTS)
"""The name of each column of `card_graph`'s `cards`."""
SHAPES = {"cards": (DECK, len(CARD_FACT_NAMES)), "column": (DECK,), "neighbours": (DECK, 4)}
_ROW_BYTES = 1500


def write_graphs(positions: Array, cards: Array, column: Array, neighbours: Array) -> None:
    graph_v1.write_graphs(
        positions, cards.view(np.int64), column, neighbours.view(np.int32).reshape(column.shape)
    )


def graphs_of(positions: Array) -> Observation:
    """All but the mask."""
    parts = {key: np.empty((len(positions), *shape), np.int8) for key, shape in SHAPES.items()}
    write_graphs(positions, **parts)
    return parts


def card_graph(
    observation: Mapping[str, Any] | Views, *, rules: Rules | None = None, version: int = 1
) -> Observation:
    """An observation, a batch of them or `Views`, as `ScorpionCards-v0` shows it. Row `i` is card `i`.

    - `cards`, int8 `(..., 52, 16)`: facts about the card's place, named by `CARD_FACT_NAMES`.
    - `column`, int8 `(..., 52)`: its column from 0, or 7 if it is unseen or lifted.
    - `neighbours`, int8 `(..., 52, 4)`: the face-up cards under it and on it, its target and its follower; or
      52.
    - `action_mask`, bool `(..., 365)`.

    The facts are defined in docs/reference/observations.md#the-card-graph.
    """
    if version != 1:
        raise InputError(
            f"there is no version {brief(version)} of the card graph; this release has version 1"
        )
    views, batch, _ = read_batch(observation, rules)
    require_room(len(views), _ROW_BYTES)
    parts = {"action_mask": legal_masks(views)} | graphs_of(views)
    return {key: part.reshape(*batch, *part.shape[1:]) for key, part in parts.items()}
