"""The observation spaces."""

from typing import Any

import numpy as np
from gymnasium import spaces

from scorpion_env.core.cards import ACTIONS, COLUMNS, DECK, NO_CARD, RESERVE, SUITS
from scorpion_env.core.features.graph_v1 import FACTS
from scorpion_env.observations.graph import SHAPES
from scorpion_env.observations.tableau import tableau_dtype
from scorpion_env.rules import Rules


def observation_space(rules: Rules, is_open: bool) -> spaces.Dict:
    parts: dict[str, spaces.Space[Any]] = {
        "tableau": spaces.Box(0, NO_CARD, (COLUMNS, DECK), tableau_dtype(rules)),
        "face_down": spaces.MultiBinary((COLUMNS, DECK)),
        "reserve": spaces.Discrete(2),
        "completed": spaces.MultiBinary(SUITS),
    }
    if is_open:
        parts["reserve_cards"] = spaces.Box(0, NO_CARD, (RESERVE,), np.int8)
    return spaces.Dict(parts)


def graph_space() -> spaces.Dict:
    return spaces.Dict(
        action_mask=spaces.Box(0, 1, (ACTIONS,), np.bool_),
        cards=spaces.Box(0, np.tile([most for _, most in FACTS], (DECK, 1)), SHAPES["cards"], np.int8),
        column=spaces.Box(0, COLUMNS, SHAPES["column"], np.int8),
        neighbours=spaces.Box(0, DECK, SHAPES["neighbours"], np.int8),
    )
