"""Convert positions to `Scorpion-v0` observations, and check and convert observations back to views.

The arrays of an observation do not determine its legal moves, which also depend on the rules. The `tableau`
of a variant therefore records the rules in the metadata of its dtype. The dtype still equals int8, and the
observation is still a plain dict, so other libraries see no difference. The metadata survives indexing,
copying and pickling. It also survives vector envs and buffers that allocate their arrays from the observation
space. `np.stack`, `astype` and conversion to a tensor drop it.
"""

import contextlib
import dataclasses
import functools
import math
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from scorpion_env._util.records import blank_positions, require_room
from scorpion_env.core import observe as kernels
from scorpion_env.core.arrays import Array
from scorpion_env.core.cards import ACTIONS, COLUMNS, DECK, SUITS
from scorpion_env.errors import InputError, PositionError, as_array, brief
from scorpion_env.rules import SCORPION, Rules, checked_rules

Observation: TypeAlias = dict[str, Any]

RESERVE_FLAGS = (np.int64(0), np.int64(1))
_INT8 = np.dtype(np.int8)
_RULES_KEY = "scorpion_rules"
_SHAPES = {"tableau": (COLUMNS, DECK), "face_down": (COLUMNS, DECK), "reserve": (), "completed": (SUITS,)}
_FAULTS = {
    kernels.BAD_VALUE: "a value is outside its space",
    kernels.BAD_COLUMN: "a column must hold its face-down cards, then its face-up cards, then padding",
    kernels.CARD_TWICE: "a card appears twice",
    kernels.BAD_COUNT: "the columns, the reserve and the finished suits do not add up to {deck} cards; "
    "check that `rules` is correct",
    kernels.ABSENT: "it uses a card or a column that does not exist under the rules {rules}",
    kernels.BAD_SUITS: "'completed' does not match the runs on the table; check that `rules` is correct",
}


def tableau_dtype(rules: Rules) -> np.dtype[np.int8]:
    """Return int8, with the rules in its metadata unless they are plain Scorpion's."""
    return _INT8 if rules is SCORPION else _dtype_for(rules)


@functools.cache
def _dtype_for(rules: Rules) -> np.dtype[np.int8]:
    return _INT8 if rules == SCORPION else np.dtype(np.int8, metadata={_RULES_KEY: str(rules)})


def observation_rules(observation: Mapping[str, Any], rules: Rules | None) -> Rules:
    """Return the rules to read an observation with: `rules`, else its recorded rules, else plain Scorpion."""
    try:
        metadata = observation["tableau"].dtype.metadata
    except (KeyError, TypeError, AttributeError, IndexError, ValueError):
        metadata = None  # The tableau is a list or a tensor, or is missing, which `read_views` reports.
    if metadata is None or _RULES_KEY not in metadata:
        return SCORPION if rules is None else rules
    return _agreed_rules(metadata[_RULES_KEY], None if rules is None else checked_rules(rules))


@functools.cache
def _agreed_rules(recorded_text: str, rules: Rules | None) -> Rules:
    recorded = Rules.from_text(recorded_text)
    if rules is None:
        return recorded
    if _all_face_up(rules) != _all_face_up(recorded):
        raise InputError(
            f"the observation has the rules {recorded}, not {rules}; pass the game's rules "
            "(for an agent, call reset with them)"
        )
    return rules


def _all_face_up(rules: Rules) -> Rules:
    """Reset the fields that only affect how a game is dealt, and so cannot change how a position is read."""
    return dataclasses.replace(rules, hidden_columns=0, hidden_rows=0)


def observe(position: Array, rules: Rules) -> Observation:
    tableau, face_down = np.empty((COLUMNS, DECK), tableau_dtype(rules)), np.empty((COLUMNS, DECK), _INT8)
    completed = np.empty(SUITS, _INT8)
    reserve = RESERVE_FLAGS[kernels.observe(position, False, tableau, face_down, completed)]
    return {"tableau": tableau, "face_down": face_down, "reserve": reserve, "completed": completed}


def observe_all(positions: Array, rules: Rules) -> Observation:
    require_room(len(positions), 2 * COLUMNS * DECK)
    shape = (len(positions), COLUMNS, DECK)
    tableau, face_down = np.empty(shape, tableau_dtype(rules)), np.empty(shape, _INT8)
    completed, reserve = np.empty((len(positions), SUITS), _INT8), positions["undealt"].astype(np.int64)
    kernels.write_observations(positions, tableau, face_down, completed)
    return {"tableau": tableau, "face_down": face_down, "reserve": reserve, "completed": completed}


def legal_masks(positions: Array) -> Array:
    masks = np.empty((len(positions), ACTIONS), np.int8)
    kernels.write_masks(positions, masks)
    return masks.view(np.bool_)


def hidden_places(games: Array) -> Array:
    places = np.empty((len(games), DECK, 2), np.int8)
    kernels.write_hidden_places(games, places)
    return places


def read_views(observation: Mapping[str, Any], rules: Rules) -> tuple[Array, tuple[int, ...]]:
    """Return the views as a flat array of records, and the batch shape, which is () for one observation."""
    if (view := _read_unconverted(observation, rules)) is not None:
        return view, ()
    arrays = [_as_int8(observation, key) for key in _SHAPES]
    batch = arrays[0].shape[:-2]
    if arrays[2].shape == (*batch, 1):  # Stable-Baselines3's buffers add this axis to a Discrete.
        arrays[2] = arrays[2].reshape(batch)
    for index, (key, shape) in enumerate(_SHAPES.items()):
        if arrays[index].shape != batch + shape:
            raise PositionError(f"observation[{key!r}] has shape {arrays[index].shape}, not {batch + shape}")
        arrays[index] = arrays[index].reshape(math.prod(batch), *shape)
    views = blank_positions(rules, len(arrays[0]))
    fault, index = kernels.read_observations(views, *arrays)
    if fault:
        cause = _FAULTS[fault].format(deck=len(rules.cards), rules=rules)
        raise PositionError(f"impossible observation{f' at index {index}' if batch else ''}: {cause}")
    return views, batch


def read_view(observation: Mapping[str, Any], rules: Rules) -> Array:
    """Return the view in one observation."""
    views, batch = read_views(observation, rules)
    if batch:
        raise PositionError(f"expected one observation, not a batch of shape {batch}")
    return views


def _read_unconverted(observation: Mapping[str, Any], rules: Rules) -> Array | None:
    """Return the view in one valid observation whose arrays come straight from an env, or else None."""
    with contextlib.suppress(KeyError, TypeError, AttributeError, IndexError):
        tableau, face_down = observation["tableau"], observation["face_down"]
        reserve, completed = observation["reserve"], observation["completed"]
        if (
            type(tableau) is type(face_down) is type(completed) is np.ndarray
            and tableau.dtype == face_down.dtype == completed.dtype == _INT8
            and tableau.shape == face_down.shape == (COLUMNS, DECK)
            and completed.shape == (SUITS,)
            and type(reserve) is np.int64
            and tableau.flags.carray & face_down.flags.carray & completed.flags.carray
        ):
            view = blank_positions(rules)
            if not kernels.read_one(view, tableau, face_down, int(reserve), completed):
                return view
    return None


def _as_int8(observation: Mapping[str, Any], key: str) -> Array:
    try:
        given = as_array(f"observation[{key!r}]", observation[key])
    except InputError as error:
        raise PositionError(str(error)) from None
    except (KeyError, TypeError, IndexError, ValueError):
        raise PositionError(
            f"an observation is a dict of arrays named {', '.join(_SHAPES)}; "
            f"{brief(observation)} has no such {key!r}"
        ) from None
    if given.dtype == np.int8 and given.flags.carray:
        return given
    if given.dtype.kind not in "biuf":
        raise PositionError(f"observation[{key!r}] must hold numbers, not {given.dtype}")
    if given.ndim == 0 and given.item() in (0, 1):
        return given.astype(np.int8)
    with np.errstate(invalid="ignore"):
        converted = given.astype(np.int8, order="C")
    if not np.array_equal(converted, given):
        raise PositionError(f"observation[{key!r}] holds a value outside its space")
    return converted
