"""A faster pipeline through Numba's compiler, for the kernels that `whitelist` accepts.

Numba generates a Python wrapper and machine code for every function, even for one that only other functions
call. Here only the entry kernel, which Python calls, gets them. An ordinary callee is translated to LLVM IR
once per process and linked into the entry kernel. A shared callee is compiled once, cached, and called by
its symbol.
"""

import functools
import inspect
from typing import Any

from numba.core import compiler, errors, ir, typed_passes, untyped_passes
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import build_definitions
from numba.core.typing import signature
from numba.extending import intrinsic

from scorpion_env.core.compiler import cache, shortcuts, whitelist
from scorpion_env.core.compiler.linking import CalleeLibrary, EntryLibrary, SharedLibrary

_in_progress: set[Any] = set()


def compile_entry(kernel: Any, arguments: Any, return_type: Any) -> Any:
    """Return Numba's `CompileResult`, or None if the kernel or a callee needs the default pipeline."""
    try:
        return _compile(kernel, arguments, return_type, EntryLibrary(kernel))
    except (whitelist.NotWhitelistedError, errors.TypingError):
        return None


def _compile(kernel: Any, arguments: Any, return_type: Any, library: Any) -> Any:
    whitelist.check_arguments(kernel, arguments)
    if kernel in _in_progress:
        raise whitelist.NotWhitelistedError("recursion")
    flags = compiler.Flags()
    kernel.targetdescr.options.parse_as_flags(flags, kernel.targetoptions | {"_nrt": False})
    flags.no_cfunc_wrapper = flags.no_rewrites = True
    flags.no_compile = flags.no_cpython_wrapper = isinstance(library, CalleeLibrary)
    flags.forceinline = kernel.kernel_kind == "inlined"
    contexts = _typing(kernel.typingctx), kernel.targetctx
    _in_progress.add(kernel)
    try:
        return compiler.compile_extra(
            *contexts, kernel.py_func, arguments, return_type, flags, {}, library, _Compiler
        )
    finally:
        _in_progress.remove(kernel)


@functools.cache
def _linked_call(kernel: Any, arguments: Any) -> tuple[Any, Any]:
    """Return the result type and the code generator of a call that links the callee into its caller."""
    callee = _compile(kernel, arguments, None, CalleeLibrary(kernel))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        context.add_linking_libs([callee.library])
        return context.call_internal(builder, callee.fndesc, signature, values)

    return callee.signature.return_type, emit


@functools.cache
def _shared_call(kernel: Any, arguments: Any) -> tuple[Any, Any]:
    """Return the result type and the code generator of a call to a shared kernel's symbol."""
    name = cache.code_name(kernel, "symbol", arguments)
    if name is None:
        return _linked_call(kernel, arguments)
    if found := cache.load(kernel, name):
        descriptor, symbols = found
    else:
        callee = _compile(kernel, arguments, None, CalleeLibrary(kernel))
        descriptor = callee.fndesc
        library = cache.libraries[name] = SharedLibrary(kernel, name, callee.library, descriptor.mangled_name)
        if library.has_dynamic_globals:  # The code holds addresses that are valid only in this process.
            return _linked_call(kernel, arguments)
        descriptor.mangled_name, descriptor.typemap, descriptor.calltypes = name, None, None
        symbols = library.symbols | {name: library.serialize_using_object_code()}
        cache.save(kernel, name, descriptor, symbols)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        context.active_code_library.symbols |= symbols
        return context.call_internal(builder, descriptor, signature, values)

    return descriptor.restype, emit


@functools.cache
def _as_intrinsic(kernel: Any) -> Any:
    """Return an intrinsic that calls the kernel without going through its dispatcher."""

    def definition(_: Any, *arguments: Any) -> Any:
        call = _shared_call if kernel.kernel_kind == "shared" else _linked_call
        result, emit = call(kernel, arguments)
        return signature(result, *arguments), emit

    parameters = inspect.signature(kernel.py_func).parameters.values()
    context = inspect.Parameter("context_", inspect.Parameter.POSITIONAL_ONLY)
    definition.__signature__ = inspect.Signature([context, *parameters])  # type: ignore[attr-defined]
    definition.__name__ = kernel.__name__
    return intrinsic(definition)


@register_pass(mutates_CFG=False, analysis_only=False)
class _ReplaceCallees(FunctionPass):  # type: ignore[misc]
    """Check the untyped code, and replace each reference to a kernel with its intrinsic."""

    _name = "scorpion_replace_callees"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        code = state.func_ir
        whitelist.check_code(code)
        for statement in whitelist.statements(code):
            if isinstance(statement, ir.Assign):
                callee = whitelist.constant_value(code, statement.value)
                if hasattr(callee, "kernel_kind"):
                    statement.value = ir.Global(callee.__name__, _as_intrinsic(callee), statement.loc)
        code._definitions = build_definitions(code.blocks)
        state.typingctx.refresh()  # This registers the new intrinsics.
        return True


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):  # type: ignore[misc]
    """Check the typed code, and translate it to LLVM IR."""

    _name = "scorpion_lowering"
    lowering_class = shortcuts.Lower

    def run_pass(self, state: Any) -> Any:
        whitelist.check_types(state.func_ir, state.typemap, state.return_type)
        return super().run_pass(state)


_typing = functools.cache(shortcuts.Typing)


class _Compiler(compiler.CompilerBase):  # type: ignore[misc]
    """Numba's default passes, with the two above."""

    def define_pipelines(self) -> list[Any]:
        manager = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        manager.add_pass_after(_ReplaceCallees, untyped_passes.IRProcessing)
        manager.passes = [
            (_Lowering if step is typed_passes.NativeLowering else step, description)
            for step, description in manager.passes
        ]
        manager.finalize()
        return [manager]
