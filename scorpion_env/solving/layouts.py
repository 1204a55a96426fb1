"""What may lie behind the face-down cards of an array of views."""

from typing import Any

import numpy as np

from scorpion_env._util.records import new_positions
from scorpion_env.core.arrays import Array
from scorpion_env.core.cards import DECK
from scorpion_env.core.position import UNSEEN
from scorpion_env.core.search import calls
from scorpion_env.errors import InputError, PositionError, as_array, brief
from scorpion_env.text.notation import card_to_text


def checked_rng(rng: np.random.Generator) -> np.random.Generator:
    if not isinstance(rng, np.random.Generator):
        raise InputError(f"sampling takes a generator such as np.random.default_rng(0), not {brief(rng)}")
    return rng


def sample(views: Array, parents: Array, rng: np.random.Generator) -> Array:
    """A game for each index into `views`."""
    games = new_positions(len(parents))
    calls.sample_all(views, parents, rng.integers(2**63, size=len(parents)), games)
    return games


def fill(views: Array, hidden_cards: Any) -> Array:
    """A game for each row of `hidden_cards`, which has as many rows for each view."""
    given = as_array("hidden_cards", hidden_cards)
    count = len(given) // len(views) if given.ndim and len(views) else 0
    if given.shape != (count * len(views), DECK, 2) or given.dtype.kind not in "iuf":
        raise InputError(
            f"hidden_cards must be numbers of shape ({len(views)}, {DECK}, 2), or hold as many rows for "
            f"each view, not {given.dtype} of shape {given.shape}"
        )
    games, places = new_positions(len(given)), given
    if given.dtype != np.int8 or not given.flags.carray:
        with np.errstate(invalid="ignore"):
            places = given.astype(np.int8, order="C")
        places[places != given] = DECK  # no place, where the cast may have made one
    row, card = calls.fill_all(views, count, places.reshape(len(given), 2 * DECK), games)
    if row >= 0:
        is_unseen = views["column_of"][row // count, card] == UNSEEN
        raise PositionError(f"row {row}: {_misfit(card, is_unseen, given[row])}")
    return games


def _misfit(card: int, is_unseen: bool, places: Array) -> str:
    name, place = card_to_text(card), places[card].tolist()
    if not is_unseen:
        return f"{name} is not hidden in the view, so its place must be [-1, -1], not {place}"
    if place == [-1, -1]:
        return f"{name} is hidden in the view, but is given no place"
    if place in (earlier := places[:card].tolist()):
        return f"{card_to_text(earlier.index(place))} and {name} are both given the place {place}"
    return f"{name} is given the place {place}, where the view has no hidden card"


def deadlocked(positions: Array) -> Array:
    stuck = np.empty(len(positions), np.int64)
    calls.find_stuck_cards(positions, stuck)
    return stuck.astype(np.bool_)


def name_turned_cards(views: Array) -> tuple[Array, Array] | None:
    """Name one card that has turned up in each view, in every way; None if all have their names.

    Return the new views, and how many came of each old one.
    """
    counts = np.empty(len(views), np.int64)
    calls.count_all_candidates(views, counts)
    if not counts.any():
        return None
    children = np.maximum(counts, 1)
    named = new_positions(int(children.sum()))
    calls.name_all_turned(views, counts, named)
    return named, children
