"""Machine-level operations that Numba does not offer, each with a twin for `NUMBA_DISABLE_JIT=1`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from scorpion_env.core.arrays import Array, Record

# Bytes are widened on reading, because uncompiled NumPy arithmetic on them overflows.
wide: Callable[[Any], int] = np.int64  # type: ignore[assignment]


def record(*fields: tuple[Any, ...]) -> np.dtype[Any]:
    """A dtype whose fields read as attributes, compiled or not."""
    return np.dtype((np.record, np.dtype(list(fields), align=True)), align=True)


def overlaid(kind: Any, names: list[str]) -> np.dtype[Any]:
    """A record of named numbers, which its field `numbers` also reads as one array."""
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
        """An uninitialised record that lives until the calling kernel returns."""
        return np.frombuffer(bytearray(b"\x55" * dtype.itemsize), dtype)[0]

    def copy_record(target: Record, source: Record) -> None:
        """Copy a position, or any other record, over one of the same type."""
        for name in source.dtype.names:
            target[name] = source[name]

    def copy_bytes(target: Array, source: Array) -> None:
        """Copy between contiguous byte arrays of one size."""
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
        """An uninitialised record that lives until the calling function returns. For compiled code only."""

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            with builder.goto_entry_block():  # not `alloca_once`: its zero fill is slow to compile and to run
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
