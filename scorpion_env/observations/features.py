"""The action mask and the move features, which are both computed from the visible cards."""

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
"""The names of the 84 columns of version 1 of `move_features`."""


def _version(version: int) -> _Version:
    if isinstance(version, Hashable) and version in _VERSIONS:
        return _VERSIONS[version]
    raise InputError(
        f"there is no version {brief(version)} of the move features; this release has version "
        + ", ".join(map(str, _VERSIONS))
    )


def move_feature_names(version: int) -> tuple[str, ...]:
    """Name the move features.

    A row of version 2 starts with version 1's facts about the move, followed by these:

    - `is_safe`: the move creates no tangle in any layout.
    - `chain_played`, `chain_blocked`: how many moves of its chain can be played at once, and whether a card's
      own pile stops the chain.
    - `chain_stop_*`, `end_stop_*`: where its chain stops, and where the chain from the end of its pile stops.
      A chain stops at a reveal in a column with 1, 2 or 3 face-down cards, a gap, an Ace or a hidden card.
    - `pile_*`, `destination_*`: the loose cards in the pile and in the destination, by dependency. A card's
      *dependency* is what it needs before it can move: only `sure` moves, a `king` move, an `unseen` card, or
      the undoing of a `tangle`.

    The rest of the row describes the position three times. The prefix `change_` marks the difference that the
    move makes, `then_` the further difference after its chain is played, and `now_` the position before the
    move. Each description has version 1's counts, `is_lost`, and these counts:

    - `chains_*`, `stopped_*`: chains with and without a move, by where they start and stop.
    - `unseen_*`: hidden cards, by what uncovers their target and where their chain would stop.
    - `loose_*`, `bases_*`, `stacked_*`: loose cards, the first face-up card of each column, and pairs of
      loose cards in one column, by dependency.
    - `tangles_*`, `tangled_*`: tangles, by their number of ways out and the dependency of the best way. The
      first group is also split by where the card's chain stops, and the second by the card's dependency.
    - `crossings_*`: pairs of cards that each have the other's target in their pile.
    - `carried_*`: hidden cards whose follower has their target in its pile.
    - `cards_*`: cards that were just revealed and are still unknown, hidden Aces, and Kings on the table.

    The terms chain, tangle, loose and sure are defined in docs/reference/observations.md#move-features.

    Args:
        version: The version of the features, 1 or 2.

    Returns:
        One name for each column of `move_features(observation, version=version)["features"]`.

    Raises:
        InputError: If there is no such version.
    """
    return _version(version).names


def move_slots(rules: Rules) -> int:
    """Return the largest number of legal moves that a position can have."""
    # With Kings only, the maximum is four Kings times six empty columns, plus dealing the reserve.
    return MAX_MOVES if rules.empty_column == "any" else 25


def blank_features(count: int, rules: Rules, version: int) -> Observation:
    """Return the `move_features` of `count` positions that have no legal move."""
    slots, width = move_slots(rules), len(_version(version).names)
    return {
        "actions": np.full((count, slots), -1, np.int16),
        "features": np.zeros((count, slots, width), np.float32),
    }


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
    """Compute the legal actions of an observation.

    Args:
        observation: An observation of `Scorpion-v0`, a batch of them with any leading axes, or `Views`.
        rules: The rules of the game. By default these are the rules that the observation records, or plain
            Scorpion if it records none. Pass them explicitly for a variant's observation that you have
            rebuilt, for example with `np.stack` or from tensors.

    Returns:
        A bool array of shape `(..., 365)` that is true for each legal action.

    Raises:
        PositionError: If the observation is malformed or impossible.
        InputError: If `rules` contradicts the rules of the observation.
    """
    views, batch, _ = read_batch(observation, rules)
    return legal_masks(views).reshape(*batch, ACTIONS)


def move_features(
    observation: Mapping[str, Any] | Views, *, rules: Rules | None = None, version: int = 1
) -> Observation:
    """Describe each legal move with numbers from -1 to 1, using only the visible cards.

    Each legal move fills one slot. There are 25 slots, or 313 if an empty column takes any card. The features
    are defined in docs/reference/observations.md#move-features.

    Args:
        observation: An observation of `Scorpion-v0`, a batch of them with any leading axes, or `Views`.
        rules: The rules of the game. By default these are the rules that the observation records, or plain
            Scorpion if it records none. Pass them explicitly for a variant's observation that you have
            rebuilt, for example with `np.stack` or from tensors.
        version: 1 for 84 features, or 2 for 958. `move_feature_names` gives their names.

    Returns:
        A dict with two arrays. `actions` (int16, `(..., slots)`) lists the legal actions, padded with -1.
        `features` (float32, `(..., slots, features)`) has a row for each of those actions, padded with rows
        of zeros.

    Raises:
        PositionError: If the observation is malformed or impossible.
        InputError: If `rules` contradicts the rules of the observation, or there is no such version.
    """
    names, write = _version(version)
    views, batch, rules = read_batch(observation, rules)
    if isinstance(observation, Views):
        require_room(len(views), move_slots(rules) * len(names) * np.float32().itemsize)
    actions, features = blank_features(len(views), rules, version).values()
    write(views, actions, features)
    return {
        "actions": actions.reshape(batch + actions.shape[1:]),
        "features": features.reshape(batch + features.shape[1:]),
    }
