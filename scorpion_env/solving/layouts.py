"""Sampling, filling in and enumerating the hidden cards of an array of views."""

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
    """Return one random layout for each entry of `parents`, which holds indices into `views`."""
    games = new_positions(len(parents))
    calls.sample_all(views, parents, rng.integers(2**63, size=len(parents)), games)
    return games


def fill(views: Array, hidden_cards: Any) -> Array:
    """Return one game for each row of `hidden_cards`, which has the same number of rows for each view."""
    given = as_array("hidden_cards", hidden_cards)
    count = len(given) // len(views) if given.ndim and len(views) else 0
    if given.shape != (count * len(views), DECK, 2) or given.dtype.kind not in "iuf":
        raise InputError(
            f"hidden_cards must be numbers of shape (k * {len(views)}, {DECK}, 2), with k rows for each "
            f"view, not {given.dtype} of shape {given.shape}"
        )
    games, places = new_positions(len(given)), given
    if given.dtype != np.int8 or not given.flags.carray:
        with np.errstate(invalid="ignore"):
            places = given.astype(np.int8, order="C")
        places[places != given] = DECK  # The cast must not turn an invalid number into a valid place.
    row, card = calls.fill_all(views, count, places.reshape(len(given), 2 * DECK), games)
    if row >= 0:
        is_unseen = views["column_of"][row // count, card] == UNSEEN
        raise PositionError(f"row {row}: {_explain_misfit(card, is_unseen, given[row])}")
    return games


def _explain_misfit(card: int, is_unseen: bool, places: Array) -> str:
    name, place = card_to_text(card), places[card].tolist()
    if not is_unseen:
        return f"{name} is not hidden in the view, so its place must be [-1, -1], not {place}"
    if place == [-1, -1]:
        return f"{name} is hidden in the view, but is given no place"
    if place in (earlier := places[:card].tolist()):
        return f"{card_to_text(earlier.index(place))} and {name} are both given the place {place}"
    return f"{name} is given the place {place}, where the view has no hidden card"


def deadlocked(positions: Array) -> Array:
    """Return a bool array that says which positions the deadlock test proves lost."""
    stuck = np.empty(len(positions), np.int64)
    calls.find_stuck_cards(positions, stuck)
    return stuck.astype(np.bool_)


def name_turned_cards(views: Array) -> tuple[Array, Array] | None:
    """Replace each view with one copy for every card that its first unnamed, revealed card could be.

    Return the new views and the number of them that came from each old view, or None if no view has an
    unnamed card.
    """
    counts = np.empty(len(views), np.int64)
    calls.count_all_candidates(views, counts)
    if not counts.any():
        return None
    children = np.maximum(counts, 1)
    named = new_positions(int(children.sum()))
    calls.name_all_turned(views, counts, named)
    return named, children
