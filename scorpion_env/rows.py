"""The base class of `Games` and `Views`: an immutable array of positions under one set of rules."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, ClassVar, Generic, Self, TypeVar, overload

import numpy as np

from scorpion_env._util import records
from scorpion_env.core import batch
from scorpion_env.core.arrays import Array
from scorpion_env.core.cards import ACTIONS
from scorpion_env.core.position import POSITION
from scorpion_env.errors import IllegalMoveError, InputError, as_array, brief, has_masked
from scorpion_env.game import Game
from scorpion_env.observations.tableau import Observation, legal_masks, observe_all
from scorpion_env.rules import SCORPION, Rules, checked_rules
from scorpion_env.text.refusal import refusal
from scorpion_env.view import View

Row = TypeVar("Row", Game, View)

MAX_ROWS = records.MAX_RESULT_BYTES // POSITION.itemsize
# The column and row of each card identify a position, so a key can omit the `cards` field.
_KEY = slice(POSITION["built"].itemsize, POSITION.fields["cards"][1])  # type: ignore[index]
_PICKLED = ("cards", "height", "hidden", "reserve", "undealt", "lifted")


class RowIndexError(InputError, IndexError):
    """An invalid index. It is also an `IndexError`, as Python expects of a sequence."""


class Rows(Generic[Row]):
    __slots__ = ("_positions", "_rules")
    _positions: Array
    _rules: Rules
    _SINGLE: ClassVar[type]

    @classmethod
    def _at(cls, positions: Array, rules: Rules) -> Self:
        """Wrap a contiguous array of records. The caller must not write to the array afterwards."""
        rows = cls.__new__(cls)
        object.__setattr__(rows, "_positions", positions)
        object.__setattr__(rows, "_rules", rules)
        return rows

    def _row(self, position: Array) -> Row:
        raise NotImplementedError

    @classmethod
    def of(cls, rows: Iterable[Row], *, rules: Rules | None = None) -> Self:
        """Collect single games or views into a batch.

        Args:
            rows: `Game` objects for `Games`, or `View` objects for `Views`.
            rules: The rules that every item must have. The default is those of the first item, or plain
                Scorpion for an empty list.

        Returns:
            A batch with one row for each item.

        Raises:
            InputError: If an item has the wrong type or different rules.
        """
        listed, rules = _checked_items(f"{cls.__name__}.of", rows, cls._SINGLE, rules)
        records.require_room(len(listed))
        return cls._at(records.from_bytes(b"".join(row.key() for row in listed)), rules)

    @classmethod
    def concatenate(cls, parts: Iterable[Self], *, rules: Rules | None = None) -> Self:
        """Join several batches.

        Args:
            parts: The batches to join.
            rules: The rules that every batch must have. The default is those of the first batch, or plain
                Scorpion for an empty list.

        Returns:
            A batch with the rows of all the parts, in order.

        Raises:
            InputError: If a part has the wrong type or different rules.
        """
        listed, rules = _checked_items(f"{cls.__name__}.concatenate", parts, cls, rules)
        joined = records.new_positions(sum(map(len, listed)))
        if listed:
            np.concatenate([records.raw(part._positions) for part in listed], out=records.raw(joined))
        return cls._at(joined, rules)

    @property
    def rules(self) -> Rules:
        """The variant that is played in every row."""
        return self._rules

    @property
    def is_won(self) -> Array:
        """Whether each row has all four suits finished, as a bool array of shape `(n,)`."""
        return self._marked(batch.mark_won)

    @property
    def is_over(self) -> Array:
        """Whether each row is won or has no legal move left, as a bool array of shape `(n,)`."""
        return self._marked(batch.mark_over)

    def _marked(self, mark: Callable[[Array, Array], None]) -> Array:
        marks = np.empty(len(self._positions), np.bool_)
        mark(self._positions, marks)
        return marks

    def action_mask(self) -> Array:
        """Mark the legal actions of each row.

        Returns:
            A bool array of shape `(n, 365)`.
        """
        return legal_masks(self._positions)

    def observation(self) -> Observation:
        """Return the observation that the vector env of `Scorpion-v0` gives for these positions.

        Returns:
            A dict with `tableau` and `face_down` (int8, `(n, 7, 52)`), `reserve` (int64, `(n,)`) and
            `completed` (int8, `(n, 4)`). It identifies no hidden card.
        """
        return observe_all(self._positions, self._rules)

    def keys(self) -> Array:
        """Identify each position, for use with `np.unique` and `==`.

        Returns:
            An array of shape `(n,)` whose items are equal exactly when the positions are equal. Do not store
            it, because its format may change between releases.
        """
        places = self._positions.view(np.uint8).reshape(len(self), POSITION.itemsize)[:, _KEY].copy()
        return places.view((np.void, places.shape[1])).reshape(len(self))

    def _played(self, actions: Any) -> Array:
        """Return new records for the positions after one action in each row."""
        is_masked = has_masked(actions)
        given = _as_array("actions", actions.data if is_masked else actions)
        if given.shape != (len(self),) or given.dtype.kind not in "iu":
            raise InputError(
                f"actions must be {len(self):,} whole numbers, one for each row, "
                f"not {given.dtype} of shape {given.shape}"
            )
        # A huge unsigned number must not wrap around to -1.
        checked = (np.minimum(given, ACTIONS) if given.dtype.itemsize == 8 else given).astype(np.int64)
        if is_masked:
            checked[actions.mask] = -1
        after = records.new_positions(len(self))
        row = batch.step_all(self._positions, checked, after)
        if row < 0:
            return after
        if not 0 <= checked[row] < ACTIONS:
            raise InputError(f"row {row}: an action is from 0 to {ACTIONS - 1}, or -1, not {given[row]}")
        raise IllegalMoveError(f"row {row}: {refusal(self._positions[row : row + 1], int(checked[row]))}")

    def __len__(self) -> int:
        return len(self._positions)

    def __iter__(self) -> Iterator[Row]:
        return (self[row] for row in range(len(self)))

    @overload
    def __getitem__(self, index: int | np.integer[Any]) -> Row: ...

    @overload
    def __getitem__(self, index: slice | Array | list[int] | range) -> Self: ...

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            try:
                start, stop, step = index.indices(len(self))
            except (TypeError, ValueError) as error:
                raise InputError(f"cannot take the rows {brief(index)}: {error}") from None
            if step == 1:  # The rows are immutable, so a slice can share their memory.
                return self._at(self._positions[start:stop], self._rules)
            index = np.arange(start, stop, step)
        rows = _as_array("an index", index)
        if rows.dtype == np.bool_ and rows.shape == (len(self),):
            return self._at(records.take(self._positions, rows.nonzero()[0]), self._rules)
        if rows.dtype.kind not in "iu" or rows.ndim > 1 or isinstance(index, tuple):
            raise RowIndexError(
                f"an index is a number, a slice, a flat list of numbers or {len(self):,} bools, "
                f"not {brief(index)}"
            )
        if rows.size and not -len(self) <= int(rows.min()) <= int(rows.max()) < len(self):
            raise RowIndexError(f"the index {brief(index)} is out of range for {len(self):,} rows")
        taken = records.take(self._positions, rows.reshape(-1).astype(np.intp, copy=False))
        return self._at(taken, self._rules) if rows.ndim else self._row(taken)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Rows) or type(other) is not type(self):
            return NotImplemented
        return self._rules == other._rules and np.array_equal(self.keys(), other.keys())

    def __hash__(self) -> int:
        return hash((self._rules, self.keys().tobytes()))

    def __repr__(self) -> str:
        return f"<{len(self):,} {type(self).__name__} of {self._rules}>"

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} cannot be changed")

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        # Fields are stored by name, so that a pickle still opens after the record's layout changes.
        return _from_fields, (type(self), {name: self._positions[name] for name in _PICKLED}, self._rules)


def _from_fields(kind: type[Rows[Any]], fields: dict[str, Array], rules: Rules) -> Rows[Any]:
    """Rebuild a pickled batch. Stored pickles refer to this function by name."""
    positions = records.blank_positions(rules, len(fields["cards"]))
    for name in _PICKLED:
        positions[name] = fields[name]
    batch.index_all(positions)
    return kind._at(positions, rules)


def _as_array(name: str, given: Any) -> Array:
    try:
        if isinstance(given, range):
            records.require_room(len(given))
    except OverflowError as error:
        raise InputError(f"cannot read {brief(given)} as {name}: {error}") from None
    array = as_array(name, given)
    # NumPy converts an empty list to a float array.
    return array.astype(np.int64) if array.shape == (0,) else array


def _checked_items(caller: str, given: Any, kind: type, rules: Rules | None) -> tuple[list[Any], Rules]:
    """Return the items as a list and their common rules, after checking their type and rules."""
    if not isinstance(given, Iterable):
        raise InputError(f"{caller} takes a list of {kind.__name__}, not {brief(given)}")
    listed = list(itertools.islice(given, MAX_ROWS + 1))
    records.require_room(len(listed))
    for place, item in enumerate(listed):
        if not isinstance(item, kind):
            is_observation = kind is View and isinstance(item, dict)
            raise InputError(
                f"{caller} takes a list of {kind.__name__}, but item {place} is {type(item).__name__}"
                + ("; a policy receives a View if it has takes_views = True" if is_observation else "")
            )
    shared = checked_rules(rules if rules is not None else listed[0].rules if listed else SCORPION)
    for place, item in enumerate(listed):
        if item.rules is not shared and item.rules != shared:
            raise InputError(f"{caller} cannot mix rules: item {place} has {item.rules}, not {shared}")
    return listed, shared
