"""Decide whether the fast pipeline can compile a kernel correctly.

The fast pipeline turns off Numba's reference counting. That is safe only if a kernel borrows all of its
memory from its caller and hands none back. This module lists the types and operations that are known to
meet that condition. A kernel that uses anything else goes to Numba's default pipeline, and so do its callers.

The code is checked before type inference as well as after it. Type inference compiles every function that a
kernel calls, and a `numba.njit` function that was compiled there would keep the missing reference counting.
"""

import inspect
import math
import numbers
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy as np
from numba.core import ir
from numba.core import types as numba_types
from numba.core.ir_utils import get_definition, guard

from scorpion_env.core.compiler import intrinsics

types: Any = numba_types  # Numba's type stubs lack many of these classes.

_SCALARS = types.Integer | types.Float | types.Boolean
_STATEMENTS = (ir.Assign, ir.SetItem, ir.SetAttr, ir.Branch, ir.Jump, ir.Return)
_COMPUTATIONS = {"binop", "inplace_binop", "unary", "call"}
_ACCESSES = {"getattr", "getitem", "static_getitem", "build_tuple", "exhaust_iter", "cast"}
_LOOP_STEPS = {"getiter", "iternext", "pair_first", "pair_second"}
_FUNCTIONS = (
    *(abs, bool, divmod, float, int, len, max, min, range, slice),
    *(math.exp, math.log, math.sqrt, np.exp, np.log, np.sqrt),
    *(np.dtype(code).type for code in "?bhilqBHILQfd"),
    *intrinsics.INTRINSICS,
)


class NotWhitelistedError(Exception):
    """The kernel uses something that is not known to be safe without reference counting."""


def check_arguments(kernel: Any, arguments: Any) -> None:
    """Require plain data as arguments, and only ordinary parameters without defaults."""
    for parameter in inspect.signature(kernel.py_func).parameters.values():
        is_ordinary = parameter.kind == parameter.POSITIONAL_OR_KEYWORD
        _require(is_ordinary and parameter.default is parameter.empty, parameter)
    _require(all(map(_is_plain_data, arguments)), arguments)


def check_code(code: Any) -> None:
    """Require that the untyped IR has only the listed statements, constants and functions."""
    for statement in statements(code):
        _require(isinstance(statement, _STATEMENTS), statement)
        if not isinstance(statement, ir.Assign) or isinstance(statement.value, ir.Arg | ir.Var):
            continue
        value = statement.value
        if (constant := constant_value(code, value)) is not None or isinstance(value, ir.Const):
            _require(_is_function(constant) or _is_plain_constant(constant), value)
            continue
        _require(isinstance(value, ir.Expr) and value.op in _COMPUTATIONS | _ACCESSES | _LOOP_STEPS, value)
        if value.op == "call":
            callee = constant_value(code, guard(get_definition, code, value.func))
            _require(_is_function(callee) and not value.kws and not value.vararg, value)


def check_types(code: Any, typemap: Any, return_type: Any) -> None:
    """Require that the typed IR creates no array, copies no array and returns only numbers."""
    _require(is_value(return_type), return_type)
    for statement in statements(code):
        if isinstance(statement, ir.SetItem | ir.StaticSetItem | ir.SetAttr):
            _require(isinstance(typemap[statement.value.name], _SCALARS | types.Record), statement)
            _require(has_basic_index(statement, typemap), statement)
        elif isinstance(statement, ir.Assign) and isinstance(statement.value, ir.Expr):
            result = typemap[statement.target.name]
            _require(has_basic_index(statement.value, typemap), statement)
            if statement.value.op not in _ACCESSES | _LOOP_STEPS | {"null", "undef"}:
                # The only listed function that returns a record is `local`.
                is_borrowed = isinstance(result, types.Record | types.RangeType | types.SliceType)
                _require(is_value(result) or is_borrowed, statement)


def statements(code: Any) -> Iterator[Any]:
    for block in code.blocks.values():
        yield from block.body


def constant_value(code: Any, value: Any) -> Any:
    """Return the object that a constant, a global or a module's attribute refers to, or None."""
    if isinstance(value, ir.Expr) and value.op == "getattr":
        owner = constant_value(code, guard(get_definition, code, value.value))
        return getattr(owner, value.attr, None) if isinstance(owner, ModuleType) else None
    return value.value if isinstance(value, ir.Const | ir.Global | ir.FreeVar) else None


def is_value(kind: Any) -> bool:
    """Return whether the type refers to no memory: a number, None or a tuple of these."""
    if isinstance(kind, types.BaseTuple):
        return all(map(is_value, kind))
    return isinstance(kind, _SCALARS | types.NoneType)


def has_basic_index(node: Any, typemap: Any) -> bool:
    """Return whether the node's index, if it has one, holds only integers and slices, which copy nothing."""
    fields = node._kws if isinstance(node, ir.Expr) else vars(node)
    index = fields.get("index_var", fields.get("index"))
    if not isinstance(index, ir.Var):
        return True
    kind = typemap[index.name]
    parts = kind if isinstance(kind, types.BaseTuple) else [kind]
    return all(isinstance(part, types.Integer | types.SliceType) for part in parts)


def _is_plain_data(kind: Any) -> bool:
    if isinstance(kind, types.BaseTuple):
        return all(map(_is_plain_data, kind))
    if type(kind) in (types.Array, types.NestedArray):
        return _is_plain_data(kind.dtype)
    if isinstance(kind, types.Record):
        return all(_is_plain_data(field) for _, field in kind.members)
    return is_value(kind)


def _is_plain_constant(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_plain_constant, value))
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype.kind in "biufV"
    return value is None or isinstance(value, numbers.Real | slice | np.dtype | ModuleType)


def _is_function(value: Any) -> bool:
    return hasattr(value, "kernel_kind") or any(value is function for function in _FUNCTIONS)


def _require(is_safe: bool, subject: Any) -> None:
    if not is_safe:
        raise NotWhitelistedError(str(subject))
