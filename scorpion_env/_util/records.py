"""Create, copy and check arrays of position records. A single position is an array of length one."""

import functools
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
    return np.frombuffer(bytearray(_blank_record(checked_rules(rules))) * count, POSITION)


@functools.cache
def _blank_record(rules: Rules) -> bytes:
    position = from_bytes(bytes(POSITION.itemsize))
    for field, value in _rule_fields(rules).items():
        position[field] = value
    return position.tobytes()


def _rule_fields(rules: Rules) -> dict[str, int]:
    return {
        "hidden_columns": rules.hidden_columns,
        "any_fills_gap": rules.empty_column == "any",
        "deal_when_stuck": rules.reserve == "when_stuck",
        "lift_suits": rules.lift_suits,
        "ranks": rules.ranks,
        "columns": rules.columns,
        "hidden_rows": rules.hidden_rows,
    }


def restored_positions(stored: Array, rules: Rules) -> Array:
    """Copy unpickled records field by field. Those of 0.2.0 lack the size, which `rules` supplies."""
    positions = blank_positions(rules, len(stored))
    for field in stored.dtype.names or ():
        positions[field] = stored[field]
    return positions


def checked_positions(positions: Array, rules: Rules) -> Array:
    """Copy records that come from a user's kernel. Their rules are checked, but not their cards."""
    if type(positions) not in _PLAIN_ARRAYS or positions.dtype != POSITION or positions.ndim != 1:
        raise InputError("expected a flat array of kernels.POSITION")
    if any((positions[field] != value).any() for field, value in _rule_fields(checked_rules(rules)).items()):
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
    elif not rules.is_full_size:
        raise InputError(
            f"PySolFC's games have 52 cards in 7 columns, so {deal} does not exist under {rules}"
        )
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
