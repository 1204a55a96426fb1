"""Permutations of the suits. Permuting the suits of a position gives an equivalent position."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from scorpion_env.core.arrays import Array
from scorpion_env.core.cards import ACTIONS, COLUMNS, DEAL, DECK, NO_CARD, RANKS, SUITS
from scorpion_env.errors import InputError, as_array, brief, has_masked
from scorpion_env.observations.tableau import Observation
from scorpion_env.text.notation import SUIT_LETTERS, action_from_text, action_to_text, suit_name

_HOLDS_CARDS = ("tableau", "reserve_cards", "neighbours")
_CARD_AXIS = {"cards": -2, "column": -1, "neighbours": -2, "hidden_cards": -2}
_BY_ACTION = ("action_mask", "mask", "move_verdicts", "move_risks")
_FINALS = ("final_obs", "terminal_observation")
_SUITLESS = (
    *("face_down", "reserve", "features", "revealed", "suits", "is_success", "illegal_action"),
    *("episode", "TimeLimit.truncated", "env_id"),  # Gymnasium, Stable-Baselines3 and Tianshou add these.
)


def _new_cards(order: Sequence[int] | Array) -> Array:
    """Return the new number of each card, followed by the unchanged FACE_DOWN and NO_CARD values."""
    suits = as_array("order", order)
    if suits.dtype.kind not in "iu" or suits.shape != (SUITS,) or sorted(suits) != list(range(SUITS)):
        raise InputError(f"order must hold each of 0, 1, 2 and 3 once, not {brief(order)}")
    return np.append(RANKS * suits[:, None].astype(np.int64) + np.arange(RANKS), [DECK, NO_CARD])


def _new_actions(cards: Array) -> Array:
    return np.append(COLUMNS * cards[:DECK, None] + np.arange(COLUMNS), DEAL)


def permute_actions(actions: Any, order: Sequence[int] | Array) -> Any:
    """Convert actions to the equivalent actions in a game whose suits are permuted.

    Args:
        actions: An action or an integer array of actions. The value -1 and masked entries are kept.
        order: A permutation of 0, 1, 2 and 3. Suit `s` becomes suit `order[s]`.

    Returns:
        An int for a single action, and otherwise an array of the same shape.

    Raises:
        InputError: If `order` is not a permutation, or a value is not an action.
    """
    if has_masked(actions):
        return np.ma.array(permute_actions(actions.filled(0), order), mask=actions.mask, copy=True)
    given = as_array("actions", actions)
    if given.dtype.kind not in "iu" or ((given < -1) | (given > DEAL)).any():
        raise InputError(f"actions must be whole numbers from -1 to {DEAL}, not {brief(actions)}")
    new = np.append(_new_actions(_new_cards(order)), -1)[given]
    return int(new) if given.ndim == 0 else new.astype(np.promote_types(given.dtype, np.int16))


def permute_suits(observation: Mapping[str, Any], order: Sequence[int] | Array) -> Observation:
    """Permute the suits of an observation, for data augmentation or to test a network's symmetry.

    Every entry is converted, at any depth, including action masks and the labels of exported data sets.
    `deal` becomes -1, because the permuted game has no deal number.

    To permute your own array of 365 values, write `new[permute_actions(np.arange(365), order)] = old`.

    Args:
        observation: A dict observation, move features or an `info` dict, either single or batched.
        order: A permutation of 0, 1, 2 and 3. Suit `s` becomes suit `order[s]`.

    Returns:
        A new dict with the same keys, shapes and dtypes.

    Raises:
        InputError: If `order` is not a permutation, or the dict has an entry that this function does not
            know. Prompts and flattened observations are also refused.
    """
    cards = _new_cards(order)
    if not isinstance(observation, Mapping) or not observation:
        raise InputError(f"an observation is a dict of arrays, as an env gives it, not {brief(observation)}")
    suits = cards[:DECK:RANKS] // RANKS
    # In a vector env's info, `_key` marks the envs that have `key`.
    same = {*_SUITLESS, *(f"_{key}" for key in observation)}
    if _is_by_slot(observation):  # Each move keeps its slot and its features.
        same |= {"action_mask", *_FINALS}
    return {
        key: part if key in same else _renamed(key, part, suits, cards) for key, part in observation.items()
    }


def _is_by_slot(info: Mapping[str, Any]) -> bool:
    """Return whether this is an info of `ScorpionMoves-v0`, whose mask is indexed by slot."""
    shape = np.shape(info.get("action_mask", 0))
    return shape[-1:] not in ((), (ACTIONS,)) and shape == np.shape(info.get("actions", 0))


def _renamed(key: str, part: Any, suits: Array, cards: Array) -> Any:
    if isinstance(part, Mapping):
        return permute_suits(part, suits)
    if key == "actions":
        return permute_actions(part, suits)
    if key in ("legal_moves", "refusal", *_FINALS):
        return _renamed_objects(key, part, suits)
    if key == "deal":
        return part if (suits == np.arange(SUITS)).all() else _no_deal(part)
    if key == "completed":
        return _reordered(key, part, suits, -1)
    if key in _BY_ACTION:
        return _reordered(key, part, _new_actions(cards), -1)
    if key not in (*_HOLDS_CARDS, *_CARD_AXIS):
        raise InputError(f"permute_suits does not know the entry {brief(key)}; remove it first")
    if key in _HOLDS_CARDS:
        part = as_array(f"observation[{key!r}]", part)
        if not np.isin(part, cards).all():
            raise InputError(f"observation[{key!r}] holds a value outside its space")
        part = cards[part.astype(np.int64)].astype(part.dtype)
    return _reordered(key, part, cards[:DECK], _CARD_AXIS[key]) if key in _CARD_AXIS else part


def _no_deal(deals: Any) -> Any:
    return np.full(np.shape(deals), -1, np.int64) if np.ndim(deals) else -1


def _reordered(key: str, part: Any, places: Array, axis: int) -> Array:
    """Move entry `i` along the axis to index `places[i]`."""
    array = as_array(f"observation[{key!r}]", part)
    if array.shape[axis:][:1] != places.shape or array.ndim < -axis:
        raise InputError(f"observation[{key!r}] cannot have the shape {array.shape}")
    return np.take(array, np.argsort(places), axis)


def _renamed_objects(key: str, part: Any, suits: Array) -> Any:
    """Permute a text or a final observation, or a batch of them in which some entries are None."""
    if part is None:
        return None
    if isinstance(part, list) or (isinstance(part, np.ndarray) and part.dtype == object):
        renamed = [_renamed_objects(key, one, suits) for one in part]
        return renamed if isinstance(part, list) else np.array(renamed, object)
    if key in _FINALS:
        return permute_suits(part, suits)
    if not isinstance(part, str):
        raise InputError(f"observation[{key!r}] must be text, not {brief(part)}")
    if key == "legal_moves":
        actions = sorted(permute_actions(action_from_text(move), suits) for move in part.split())
        return " ".join(map(action_to_text, actions))
    names = {SUIT_LETTERS[old]: SUIT_LETTERS[new] for old, new in enumerate(suits)}
    names |= {suit_name(RANKS * old): suit_name(RANKS * new) for old, new in enumerate(suits)}
    return re.sub(r"(?<=\b[A2-9TJQK])[CDHS]\b|clubs|diamonds|hearts|spades", lambda old: names[old[0]], part)
