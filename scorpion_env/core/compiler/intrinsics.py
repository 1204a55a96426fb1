"""Low-level operations that Numba lacks. Each also has a Python version, for `NUMBA_DISABLE_JIT=1`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from scorpion_env.core.arrays import Array, Record

# Kernels widen each byte that they read to int64, because NumPy's arithmetic on bytes overflows uncompiled.
wide: Callable[[Any], int] = np.int64  # type: ignore[assignment]


def record(*fields: tuple[Any, ...]) -> np.dtype[Any]:
    """Return an aligned record dtype whose fields are attributes, both in kernels and in Python.

    Args:
        *fields: One tuple for each field, as for `numpy.dtype`: `(name, dtype)` or `(name, dtype, shape)`.

    Returns:
        The dtype, for use with `local` or for an array of records.
    """
    return np.dtype((np.record, np.dtype(list(fields), align=True)), align=True)


def overlaid(kind: Any, names: list[str]) -> np.dtype[Any]:
    """Return a record dtype with a field for each name, and an array field `numbers` that overlays them."""
    size = np.dtype(kind).itemsize
    layout = {
        "names": ["numbers", *names],
        "formats": [(kind, len(names))] + [kind] * len(names),
        "offsets": [0, *range(0, size * len(names), size)],
    }
    return np.dtype((np.record, np.dtype(layout)))  # type: ignore[call-overload]


if TYPE_CHECKING or numba.config.DISABLE_JIT:

    def lowest_bit(bits: int) -> int:
        return (int(bits) & -int(bits)).bit_length() - 1

    def count_bits(bits: int) -> int:
        return int(bits).bit_count()

    def local(dtype: np.dtype[Any]) -> Record:
        """Return a record that is filled with a junk value, to expose reads before writes."""
        return np.frombuffer(bytearray(b"\x55" * dtype.itemsize), dtype)[0]

    def copy_record(target: Record, source: Record) -> None:
        """Copy a position, or any other record, over one of the same type."""
        for name in source.dtype.names:
            target[name] = source[name]

    def copy_bytes(target: Array, source: Array) -> None:
        """Copy between two contiguous byte arrays of the same size."""
        target[...] = source

    def fill_bytes(target: Array, value: int) -> None:
        target[...] = value

    def prefetch(array: Array, index: int) -> None:
        """Ask the processor to start loading `array[index]` into its cache."""

else:

    @intrinsic
    def lowest_bit(_: Any, bits: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.cttz(values[0], cgutils.false_bit)

        return types.int64(types.int64), emit

    @intrinsic
    def count_bits(_: Any, bits: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.ctpop(values[0])

        return types.int64(types.int64), emit

    @intrinsic
    def local(_: Any, dtype: Any) -> Any:
        """Allocate an uninitialised record on the stack. Only compiled code can call this function.

        The record lives until the calling function returns. Neither the record nor an array inside it may
        be returned, stored in a container or kept across a `yield`; use a copy instead. `kernel` refuses a
        function that plainly returns such memory or is a generator, but `numba.njit` checks nothing.

        Args:
            dtype: `POSITION`, `FACTS` or a dtype from `record`.

        Returns:
            A record of that dtype, with arbitrary contents.
        """

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            # Numba's `alloca_once` would fill the record with zeros, which is slow to compile and to run.
            with builder.goto_entry_block():
                slot = builder.alloca(context.get_data_type(dtype.dtype))
            slot.align = 64
            return slot

        return dtype.dtype(dtype), emit

    @intrinsic
    def copy_record(_: Any, target: Any, source: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
            cgutils.raw_memcpy(builder, *values, context.get_constant(types.intp, source.size), 1)

        return (types.void(target, source), emit) if target == source else None

    @intrinsic
    def copy_bytes(_: Any, target: Any, source: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
            to = context.make_array(target)(context, builder, values[0])
            of = context.make_array(source)(context, builder, values[1])
            cgutils.raw_memcpy(builder, to.data, of.data, of.nitems, 1)

        return (types.void(target, source), emit) if target.layout == source.layout == "C" else None

    @intrinsic
    def fill_bytes(_: Any, target: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
            to = context.make_array(target)(context, builder, values[0])
            cgutils.memset(builder, to.data, to.nitems, values[1])

        return (types.void(target, types.uint8), emit) if target.layout == "C" else None

    @intrinsic
    def prefetch(_: Any, array: Any, index: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
            of = context.make_array(array)(context, builder, values[0])
            size, word = builder.extract_value(of.strides, 0), ir.IntType(32)
            start = builder.gep(builder.bitcast(of.data, cgutils.voidptr_t), [builder.mul(values[1], size)])
            shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
            hint = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
            with cgutils.for_range_slice(builder, size.type(0), size, size.type(64)) as (offset, _):
                builder.call(hint, [builder.gep(start, [offset]), word(0), word(3), word(1)])

        return types.void(array, types.intp), emit


INTRINSICS = (lowest_bit, count_bits, local, copy_record, copy_bytes, fill_bytes, prefetch)
