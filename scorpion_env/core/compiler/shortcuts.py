"""Numba's type inference and lowering, with shortcuts for arithmetic, loops and indexing.

Each shortcut gives the same types and values as Numba does, but it takes less time and emits fewer
instructions for LLVM to optimise. A shortcut returns None where it does not apply, and Numba's code runs.
"""

import functools
import operator
from types import BuiltinFunctionType
from typing import Any

from llvmlite import ir
from numba.core import cgutils, lowering
from numba.core import types as numba_types
from numba.cpython.builtins import do_minmax
from numba.np import arrayobj

types: Any = numba_types  # Numba's type stubs lack many of these classes.

_NUMBERS = (types.Integer, types.Float)
_SCALARS = (*_NUMBERS, types.Boolean)
_COMPARISONS: dict[Any, Any] = {min: operator.lt, max: operator.gt}
_WORD = ir.IntType(64)
_DATA, _SHAPE = 4, 5  # These index the fields of Numba's array struct.


def _all_are(kinds: Any, wanted: Any) -> bool:
    return all(isinstance(kind, wanted) for kind in kinds)


def _is_min_or_max(function: Any, given: Any) -> bool:
    """Return whether this is `min` or `max` of two numbers, which Numba compiles for each pair of types."""
    return function in _COMPARISONS and len(given) == 2 and _all_are(given, _NUMBERS)


class Typing:
    """A typing context that memoises its results, since Numba tries dozens of templates per operator."""

    def __init__(self, context: Any) -> None:
        self._context = context
        self._resolve = functools.cache(
            lambda function, given: context.resolve_function_type(function, given, {})
        )
        self._builtin = functools.cache(context.resolve_value_type)
        self.resolve_setitem = functools.cache(context.resolve_setitem)

    def resolve_value_type(self, value: Any) -> Any:
        is_builtin = isinstance(value, BuiltinFunctionType | type)
        return self._builtin(value) if is_builtin else self._context.resolve_value_type(value)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, given: Any, keywords: Any) -> Any:
        if keywords:
            return self._context.resolve_function_type(function, given, keywords)
        key, plain = getattr(function, "typing_key", None), tuple(map(types.unliteral, given))
        if _is_min_or_max(key, given):
            return self._context.unify_types(*plain)(*plain)
        is_arithmetic = getattr(key, "__module__", None) == "_operator" and _all_are(given, _NUMBERS)
        return self._resolve(function, plain if is_arithmetic else tuple(given))


@functools.cache
def _operation(context: Any, operation: Any, given: Any) -> tuple[Any, Any]:
    function = context.resolve_value_type(operation)
    return function, function.get_call_type(context, given, {})


class Lower(lowering.Lower):  # type: ignore[misc]
    def init(self) -> None:
        super().init()
        self._bounds: dict[Any, tuple[Any, Any]] = {}  # The start and stop of each range with step 1.

    def lower_block(self, block: Any) -> None:
        """Lower a block without recording error locations, since the default pipeline reports errors."""
        self.pre_block(block)
        for statement in block.body:
            self.loc = statement.loc
            self.lower_inst(statement)
        self.post_block(block)

    def alloca(self, name: str, kind: Any) -> Any:
        """Allocate a variable without debug information."""
        return cgutils.alloca_once(self.builder, self.context.get_value_type(kind), name=name)

    def lower_binop(self, result: Any, expr: Any, operation: Any) -> Any:
        signature = self.fndesc.calltypes[expr]
        if operation is operator.pow or not _all_are(signature.args, _SCALARS):
            return super().lower_binop(result, expr, operation)
        emit = self.context.get_function(*_operation(self.context.typing_context, operation, signature.args))
        value = emit(self.builder, tuple(map(self._cast_var, (expr.lhs, expr.rhs), signature.args)))
        return self.context.cast(self.builder, value, signature.return_type, result)

    def _lower_call_normal(self, function: Any, expr: Any, signature: Any) -> Any:
        key, given = getattr(function, "typing_key", None), signature.args
        is_range = key is range and len(given) < 3 and signature.return_type == types.range_state64_type
        if not is_range and not _is_min_or_max(key, given):
            return super()._lower_call_normal(function, expr, signature)
        values = self.fold_call_args(function, signature, expr.args, expr.vararg, expr.kws)
        if not is_range:
            return do_minmax(self.context, self.builder, given, values, _COMPARISONS[key])
        start, stop = [_WORD(0), *values][-2:]
        state = self._struct(signature.return_type, [start, stop, _WORD(1)])
        self._bounds[state] = start, stop
        return state

    def lower_expr(self, result: Any, expr: Any) -> Any:
        shortcut = _SHORTCUTS.get(expr.op)
        value = shortcut and shortcut(self, result, expr, self.typeof(expr.value.name))
        return value or super().lower_expr(result, expr)

    def lower_setitem(self, target: Any, index: Any, value: Any, signature: Any) -> None:
        array, given = self.typeof(target.name), signature.args[2]
        if isinstance(given, _SCALARS) and (address := self._address(target, index)):
            item = self.context.cast(self.builder, self._cast_var(value, given), given, array.dtype)
            arrayobj.store_item(self.context, self.builder, array, item, address)
        else:
            super().lower_setitem(target, index, value, signature)

    def _item(self, result: Any, expr: Any, array: Any) -> Any:
        index = expr.index if expr.op == "getitem" else expr.index_var
        if index is None or not (address := self._address(expr.value, index)):
            return None
        value = arrayobj.load_item(self.context, self.builder, array, address)
        return self.context.cast(self.builder, value, array.dtype, result)

    def _address(self, target: Any, index: Any) -> Any:
        """Return the address of a single element of a contiguous array, or None for any other access."""
        array, kind, builder = self.typeof(target.name), self.typeof(index.name), self.builder
        is_tuple, is_nested = isinstance(kind, types.BaseTuple), isinstance(array, types.NestedArray)
        kinds = list(kind) if is_tuple else [kind]
        if not isinstance(array, types.Array) or (array.layout, array.ndim) != ("C", len(kinds)):
            return None
        if self.context.enable_boundscheck or not kinds or not _all_are(kinds, types.Integer):
            return None
        struct, given, place = self.loadvar(target.name), self.loadvar(index.name), None
        for axis, one in enumerate(kinds):
            size = _WORD(array.shape[axis]) if is_nested else builder.extract_value(struct, [_SHAPE, axis])
            value = builder.extract_value(given, axis) if is_tuple else given
            value = arrayobj.fix_integer_index(self.context, builder, one, value, size)
            place = builder.add(builder.mul(place, size), value) if axis else value
        return builder.gep(builder.extract_value(struct, _DATA), [place])

    def _nested_array(self, result: Any, expr: Any, record: Any) -> Any:
        if not isinstance(record, types.Record) or not isinstance(result, types.NestedArray):
            return None
        where = self.loadvar(expr.value.name), record.offset(expr.attr)
        data = cgutils.get_record_member(self.builder, *where, self.context.get_data_type(result.dtype))
        return self._struct(
            result, [None, None, result.nitems, result.size, data, result.shape, result.strides]
        )

    def _start_loop(self, result: Any, expr: Any, _: Any) -> Any:
        state = self.loadvar(expr.value.name)
        if state not in self._bounds or result != types.range_iter64_type:
            return None
        builder, (start, stop) = self.builder, self._bounds[state]
        place, left = (cgutils.alloca_once_value(builder, word) for word in (start, builder.sub(stop, start)))
        return self._struct(result, [place, stop, 1, left])

    def _next_in_loop(self, result: Any, expr: Any, iterator: Any) -> Any:
        if iterator != types.range_iter64_type:
            return None
        builder, state = self.builder, self.loadvar(expr.value.name)
        place, step, left = (builder.extract_value(state, field) for field in (0, 2, 3))
        value, count = builder.load(place), builder.load(left)
        with builder.if_then(has_next := builder.icmp_signed(">", count, _WORD(0))):
            builder.store(builder.sub(count, _WORD(1), flags=["nsw"]), left)
            builder.store(builder.add(value, step), place)
        return self._struct(result, [value, has_next])

    def _struct(self, kind: Any, fields: list[Any]) -> Any:
        """Build a struct in registers. Numba builds it on the stack, with a dozen more instructions."""
        constants = [None if isinstance(field, ir.NamedValue) else field for field in fields]
        struct = ir.Constant(self.context.get_value_type(kind), constants)
        for place, field in enumerate(fields):
            if isinstance(field, ir.NamedValue):
                struct = self.builder.insert_value(struct, field, place)
        return struct


_SHORTCUTS = {
    "getitem": Lower._item,
    "static_getitem": Lower._item,
    "getattr": Lower._nested_array,
    "getiter": Lower._start_loop,
    "iternext": Lower._next_in_loop,
}
