"""Create, copy and check arrays of position records. A single position is an array of length one."""

import math
import re
from typing import Any

import numpy as np

from scorpion_env.core import batch, calls
from scorpion_env.core.arrays import Array
from scorpion_env.core.cards import DECK, MAX_MOVES
from scorpion_env.core.position import POSITION, UNSEEN
from scorpion_env.errors import InputError, brief, whole_number
from scorpion_env.rules import Rules, checked_rules
from scorpion_env.suites import deal_array

MAX_RESULT_BYTES = 4 * 1024**3

_MAX_PYSOL_GAME = 10**20 - 1
_SURELY_FITS = 1 << 16
_RULE_FIELDS = ("hidden_columns", "any_fills_gap", "deal_when_stuck", "lift_suits")
_PLAIN_ARRAYS = (np.ndarray, np.recarray, np.memmap)  # Masked arrays are excluded.
_RAW = np.dtype((np.void, POSITION.itemsize))


def allocate(rows: int, shape: tuple[int, ...], dtype: Any, make: Any = np.empty) -> Array:
    """Allocate an array of shape `(rows, *shape)`, and raise `InputError` if it is too large."""
    require_room(rows, math.prod(shape) * np.dtype(dtype).itemsize)
    try:
        array: Array = make((rows, *shape), dtype)
    except MemoryError:
        raise InputError(f"a result of {rows:,} rows is too large for this machine's memory") from None
    return array


def require_room(rows: int, row_bytes: int = POSITION.itemsize) -> None:
    if rows * row_bytes > MAX_RESULT_BYTES:
        raise InputError(
            f"a result of {rows:,} rows is too large: the limit is {MAX_RESULT_BYTES >> 30} GiB, which is "
            f"{MAX_RESULT_BYTES // row_bytes:,} such rows; work on a slice at a time"
        )


def new_positions(count: int) -> Array:
    """Allocate uninitialised records, which a kernel must fill completely."""
    return np.empty(count, POSITION) if count < _SURELY_FITS else allocate(count, (), POSITION)


def raw(positions: Array) -> Array:
    """Return a view of the records as raw bytes, which NumPy copies much faster than separate fields."""
    return positions.view(_RAW)


def take(positions: Array, rows: Array) -> Array:
    require_room(len(rows))
    return raw(positions).take(rows).view(POSITION)


def blank_positions(rules: Rules, count: int = 1) -> Array:
    """Return records that hold the rules but no cards."""
    checked_rules(rules)
    positions = np.frombuffer(bytearray(POSITION.itemsize * count), POSITION)
    positions["hidden_columns"] = rules.hidden_columns
    positions["any_fills_gap"] = rules.empty_column == "any"
    positions["deal_when_stuck"] = rules.reserve == "when_stuck"
    positions["lift_suits"] = rules.lift_suits
    return positions


def checked_positions(positions: Array, rules: Rules) -> Array:
    """Copy records that come from a user's kernel. Their rules are checked, but not their cards."""
    if type(positions) not in _PLAIN_ARRAYS or positions.dtype != POSITION or positions.ndim != 1:
        raise InputError("expected a flat array of kernels.POSITION")
    blank = blank_positions(rules)
    if any((positions[field] != blank[field]).any() for field in _RULE_FIELDS):
        raise InputError(f"some of these positions do not have the rules {rules}, or were never filled in")
    return raw(np.ascontiguousarray(positions)).copy().view(POSITION)


def all_known(positions: Array) -> bool:
    return not (positions["column_of"][:, :DECK] == UNSEEN).any()


def from_bytes(stored: bytes) -> Array:
    """Return writable records from bytes. This is much faster than `ndarray.copy`."""
    return np.frombuffer(bytearray(stored), POSITION)


def checked_deal(deal: Any) -> int | str:
    """Return a checked deal number, or `pysol:N` in its standard spelling."""
    if not isinstance(deal, str):
        return whole_number("a deal number", deal, 0)
    match = re.fullmatch(r"\s*(pysol\s*:\s*)?([0-9]{1,30})\s*", deal, re.IGNORECASE)
    if not match:
        raise InputError(f"a deal is a number from 0 or pysol:N, not {brief(deal)}")
    if match[1]:
        return f"pysol:{whole_number('a PySolFC game number', int(match[2]), 1, _MAX_PYSOL_GAME)}"
    return checked_deal(int(match[2]))


def dealt_position(deal: int | str, rules: Rules) -> Array:
    position, deal = blank_positions(rules), checked_deal(deal)
    if isinstance(deal, int):
        calls.deal(position, deal)
    else:
        from scorpion_env._util.pysol import pysol_deck

        calls.deal_deck(position, np.array(pysol_deck(int(deal.partition(":")[2])), np.uint8))
    return position


def dealt_positions(deals: range | Array, rules: Rules) -> Array:
    """Return the opening positions of deal numbers that have already been checked."""
    games = new_positions(len(deals))
    batch.deal_all(blank_positions(rules), deal_array(deals), games)
    return games


def legal_actions(position: Array) -> list[int]:
    actions = np.empty(MAX_MOVES, np.int16)
    return sorted(actions[: calls.legal_actions(position, actions)].tolist())
