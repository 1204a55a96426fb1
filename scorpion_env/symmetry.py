"""Suits are interchangeable: renaming them gives an equal game."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from scorpion_env.core.cards import COLUMNS, DEAL, DECK, NO_CARD, RANKS, SUITS
from scorpion_env.core.compiler.intrinsics import Array
from scorpion_env.errors import InputError, brief
from scorpion_env.observation import Observation

_HOLDS_CARDS = ("tableau", "reserve_cards", "neighbours")
_AXIS = {"cards": -2, "column": -1, "neighbours": -2, "hidden_cards": -2, "completed": -1, "action_mask": -1}


def _new_cards(order: Sequence[int] | Array) -> Array:
    """The new number of each card, and of the two marks that follow them."""
    suits = np.asarray(order)
    if suits.dtype.kind not in "iu" or suits.shape != (SUITS,) or sorted(suits) != list(range(SUITS)):
        raise InputError(f"order must hold each of 0, 1, 2 and 3 once, not {brief(order)}")
    return np.append(RANKS * suits[:, None].astype(np.int64) + np.arange(RANKS), [DECK, NO_CARD])


def permute_actions(actions: Any, order: Sequence[int] | Array) -> Any:
    """An action or an array of them, once suit `s` is renamed `order[s]`. -1 stays."""
    given = np.asarray(actions)
    if given.dtype.kind not in "iu" or ((given < -1) | (given > DEAL)).any():
        raise InputError(f"actions must be whole numbers from -1 to {DEAL}, not {brief(actions)}")
    new = np.append(COLUMNS * _new_cards(order)[:DECK, None] + np.arange(COLUMNS), [DEAL, -1])[given]
    return int(new) if given.ndim == 0 else new.astype(np.promote_types(given.dtype, np.int16))


def permute_suits(observation: Mapping[str, Any], order: Sequence[int] | Array) -> Observation:
    """Any of the envs' observations, or an `info`, once suit `s` is renamed `order[s]`. A batch works too."""
    cards = _new_cards(order)
    if not isinstance(observation, Mapping) or not observation.keys() & {*_HOLDS_CARDS, *_AXIS, "actions"}:
        raise InputError(f"an observation is a dict of arrays, as an env gives it, not {brief(observation)}")
    places = {"completed": np.asarray(order), "action_mask": permute_actions(np.arange(DEAL + 1), order)}
    renamed = dict(observation)
    for key in observation.keys() & set(_HOLDS_CARDS):
        part = np.asarray(observation[key])
        if not np.isin(part, cards).all():
            raise InputError(f"observation[{key!r}] holds a value outside its space")
        renamed[key] = cards[part.astype(np.int64)].astype(part.dtype)
    for key in observation.keys() & _AXIS.keys():
        new, shape = places.get(key, cards[:DECK]), np.shape(renamed[key])
        if shape[_AXIS[key] :][:1] != new.shape:
            raise InputError(f"observation[{key!r}] cannot have the shape {shape}")
        renamed[key] = np.take(renamed[key], np.argsort(new), _AXIS[key])
    if "actions" in observation:
        renamed["actions"] = permute_actions(observation["actions"], order)
    return renamed
