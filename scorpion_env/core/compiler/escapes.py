"""Refuse a kernel that lets memory from `local` outlive the call.

Such memory is on the stack, so no pipeline can return it correctly. The check follows records, their fields,
slices and tuples. It does not follow an array through another function or into a container.
"""

from typing import Any

from numba.core import errors, ir
from numba.core.ir_utils import build_definitions

from scorpion_env.core.compiler.intrinsics import local
from scorpion_env.core.compiler.whitelist import has_basic_index, is_value, statements, types


def refuse_escaping_local(compiled: Any) -> None:
    """Raise Numba's `TypingError` if the function returns memory from `local`, or is a generator with it."""
    code = compiled.type_annotation
    typemap, definitions = code.typemap, build_definitions(code.blocks)

    def is_local(variable: Any) -> bool:
        kind = typemap[variable.name]
        if is_value(kind):
            return False
        if isinstance(kind, types.Function):
            return kind.typing_key is local
        # Removing each variable's definitions ends the search in a loop.
        values = definitions.pop(variable.name, [])
        return any(is_local(source) for value in values for source in _sources(value, kind, typemap))

    if isinstance(compiled.signature.return_type, types.Generator):
        escapes = any(getattr(kind, "typing_key", None) is local for kind in typemap.values())
    else:
        escapes = any(is_local(line.value) for line in statements(code) if isinstance(line, ir.Return))
    if escapes:
        raise errors.TypingError(
            f"{compiled.fndesc.qualname} uses memory from local() beyond a return or a yield, which frees "
            "that memory. Return a copy, or let the caller pass in the record."
        )


def _sources(value: Any, kind: Any, typemap: Any) -> list[Any]:
    """Return the variables whose memory the value, which has the type `kind`, may share."""
    if isinstance(value, ir.Var):
        return [value]
    if not isinstance(value, ir.Expr):
        return []
    is_record_call = value.op == "call" and isinstance(kind, types.Record)  # A record never owns its memory.
    if is_record_call or value.op in ("build_tuple", "cast"):
        return list(value.list_vars())
    if value.op in ("getattr", "getitem", "static_getitem") and has_basic_index(value, typemap):
        return [] if isinstance(typemap[value.value.name], types.BaseTuple) else [value.value]
    return []
