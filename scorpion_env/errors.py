"""The package's exceptions, and shared checks of numbers, lists and arrays."""

import difflib
import numbers
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray


class InputError(ValueError):
    """An argument or a file is invalid, and the message names the cause.

    This is a `ValueError`, and the base class of the package's other exceptions.
    """


class PositionError(InputError):
    """A position or an observation is malformed, or cannot occur in a game."""


class IllegalMoveError(InputError):
    """The rules forbid the move. The game is left unchanged."""


class UndecidedError(InputError):
    """The solver reached its limit on some positions, so the requested result is not known."""


class UndecidedWarning(UserWarning):
    """A search reached its limit, so an estimate may be biased or a list may be incomplete."""


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """Return the error for a name that is not in `known`, suggesting the closest known name."""
    choices = list(known)
    near = difflib.get_close_matches(str(name).lower(), choices, n=1)
    if not choices:
        return InputError(f"unknown {kind} {brief(name)}; there are none")
    advice = f"did you mean {near[0]!r}?" if near else f"choose from {', '.join(choices)}"
    return InputError(f"unknown {kind} {brief(name)}; {advice}")


def brief(value: object) -> str:
    """Return a repr that is short enough for a one-line message."""
    if isinstance(value, int) and value.bit_length() > 128:
        return "a huge number"
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def whole_number(name: str, value: Any, low: int, high: int = 2**63 - 1) -> int:
    """Return `value` as an int, after checking that it is an integer from `low` to `high`."""
    if type(value) is int and low <= value <= high:
        return value
    value = as_scalar(value)
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not low <= int(value) <= high:
        top = "2**63 - 1" if high == 2**63 - 1 else f"{high:,}"
        raise InputError(f"{name} must be a whole number from {low} to {top}, not {brief(value)}")
    return int(value)


def true_or_false(name: str, value: Any) -> bool:
    """Return `value` as a bool. Other types are refused, because a text such as "no" would count as true."""
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {brief(value)}")
    return bool(value)


def as_scalar(value: Any) -> Any:
    """Return the number in an unmasked zero-dimensional array or tensor. Return other values unchanged."""
    return value.item() if getattr(value, "shape", None) == () and not has_masked(value) else value


def has_masked(value: Any) -> bool:
    """Return whether `value` is a `numpy.ma` array with a masked entry."""
    return isinstance(value, np.ma.MaskedArray) and bool(np.ma.count_masked(value))


def as_array(name: str, given: Any) -> NDArray[Any]:
    """Convert to an array like `np.asarray`, but refuse masked entries, which NumPy would silently unmask."""
    if type(given) is np.ndarray:
        return given
    _require_unmasked(name, given)
    try:
        return np.asarray(given)
    except (ValueError, TypeError, OverflowError, RuntimeError) as error:
        raise InputError(f"cannot read {brief(given)} as {name}: {error}") from None


def require_flat(name: str, given: Any) -> None:
    """Check that `given` is a flat list. A loop over a data frame or a dict would yield its labels."""
    if getattr(given, "ndim", 1) > 1:
        raise InputError(
            f"{name} must be a flat list, not a {type(given).__name__} of shape {tuple(given.shape)}; "
            "pass one column of it"
        )
    is_misread = isinstance(given, Mapping | str | bytes | bytearray) or getattr(given, "ndim", 1) == 0
    if is_misread or not isinstance(given, Iterable):
        raise InputError(f"{name} must be a flat list, not {brief(given)}")
    _require_unmasked(name, given)


def _require_unmasked(name: str, given: Any) -> None:
    if has_masked(given):
        raise InputError(f"a masked entry cannot be used in {name}; fill it, or leave it out")
