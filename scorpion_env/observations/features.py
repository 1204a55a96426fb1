"""What is derived from the visible cards: the legal moves, and features of each."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from scorpion_env._util.records import require_room
from scorpion_env.core.arrays import Array
from scorpion_env.core.cards import ACTIONS, MAX_MOVES
from scorpion_env.core.features import v1, v2
from scorpion_env.errors import InputError, brief
from scorpion_env.observations.tableau import Observation, legal_masks, observation_rules, read_views
from scorpion_env.rules import Rules, checked_rules
from scorpion_env.views import Views


class _Version(NamedTuple):
    names: tuple[str, ...]
    write: Callable[[Array, Array, Array], None]


_VERSIONS = {
    1: _Version(v1.FEATURE_NAMES, v1.write_all_features),
    2: _Version(v2.FEATURE_NAMES, v2.write_all_features),
}
MOVE_FEATURE_NAMES = _VERSIONS[1].names
"""`move_feature_names(1)`."""


def _version(version: int) -> _Version:
    if isinstance(version, Hashable) and version in _VERSIONS:
        return _VERSIONS[version]
    raise InputError(
        f"there is no version {brief(version)} of the move features; this release has version "
        + ", ".join(map(str, _VERSIONS))
    )


def move_feature_names(version: int) -> tuple[str, ...]:
    """The name of each column of that version of `move_features`."""
    return _version(version).names


def move_slots(rules: Rules) -> int:
    """The most legal moves that a position can have."""
    return MAX_MOVES if rules.empty_column == "any" else 25  # four Kings into six gaps, and the reserve


def read_batch(
    observation: Mapping[str, Any] | Views, rules: Rules | None
) -> tuple[Array, tuple[int, ...], Rules]:
    """Return the views as a flat array of records, the shape of the batch, and the rules."""
    if not isinstance(observation, Views):
        rules = observation_rules(observation, rules)
        return *read_views(observation, rules), rules
    if rules is not None and checked_rules(rules) != observation.rules:
        raise InputError(f"these views have the rules {observation.rules}, not {rules}")
    return observation._positions, (len(observation),), observation.rules


def action_mask(observation: Mapping[str, Any] | Views, *, rules: Rules | None = None) -> Array:
    """The legal actions of an observation, a batch of them or `Views`: bool, shape `(..., 365)`."""
    views, batch, _ = read_batch(observation, rules)
    return legal_masks(views).reshape(*batch, ACTIONS)


def move_features(
    observation: Mapping[str, Any] | Views, *, rules: Rules | None = None, version: int = 1
) -> Observation:
    """Facts about each legal move of an observation, a batch of them or `Views`, from the visible cards.

    `actions`, int16 of shape `(..., slots)`, lists the legal actions and then -1. `features`, float32 of
    shape `(..., slots, len(move_feature_names(version)))`, has a row for each and then zeros.

    Each is defined in docs/reference/observations.md#move-features.
    """
    names, write = _version(version)
    views, batch, rules = read_batch(observation, rules)
    slots, width = move_slots(rules), len(names)
    if isinstance(observation, Views):
        require_room(len(views), slots * width * np.float32().itemsize)
    actions = np.full((len(views), slots), -1, np.int16)
    features = np.zeros((len(views), slots, width), np.float32)
    write(views, actions, features)
    return {"actions": actions.reshape(*batch, slots), "features": features.reshape(*batch, slots, width)}
