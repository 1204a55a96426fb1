"""A quicker way through Numba's compiler.

Numba optimises each function twice, and makes machine code and a Python wrapper for it, even if only
other kernels call it. Here such a callee is a *part*: it is only translated to LLVM's language. The
kernel that Python calls is a *whole*, which links its parts and is optimised once.
"""

import contextlib
import functools
import gc
import importlib
import inspect
import types
from collections.abc import Iterator
from typing import Any

import llvmlite.binding as llvm
from numba.core import compiler, ir, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass
from numba.core.ir_utils import build_definitions, get_definition, guard
from numba.extending import intrinsic


def install(kernel: Any, *, light: bool, inline: bool) -> None:
    """Have a dispatcher compile as a whole, and as a part of other kernels."""
    stock = kernel._compiler._compile_core

    def compile_whole(arguments: Any, return_type: Any) -> Any:
        library = functools.partial(_Whole, light=light)
        try:
            with _collector_paused():
                _load_compiler()
                return _run(kernel, arguments, return_type, library, no_cpython_wrapper=False)
        except Exception:  # Numba's own way either works, or says best what is wrong
            return stock(arguments, return_type)

    kernel._compiler._compile_core = compile_whole
    kernel.as_part = functools.cache(lambda: _as_part(kernel, inline))


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@functools.cache
def _load_compiler() -> None:
    """Numba imports `scipy.linalg` just to learn that SciPy is installed, as it always is with us."""
    from numba.np import linalg

    check, linalg.ensure_blas = linalg.ensure_blas, lambda: None
    try:
        importlib.import_module("numba.np.arraymath")
    finally:
        linalg.ensure_blas = check


def _run(kernel: Any, arguments: Any, return_type: Any, library: Any, **options: bool) -> Any:
    flags = compiler.Flags()
    kernel.targetdescr.options.parse_as_flags(flags, kernel.targetoptions | options | {"_nrt": False})
    flags.no_compile = flags.no_cpython_wrapper
    code = library(kernel.targetctx.codegen(), kernel.py_func.__qualname__)
    code.enable_object_caching()
    contexts = kernel.typingctx, kernel.targetctx
    return compiler.compile_extra(*contexts, kernel.py_func, arguments, return_type, flags, {}, code, _Passes)


def _as_part(kernel: Any, inline: bool) -> Any:
    @functools.cache
    def translated(arguments: Any) -> Any:
        part = _run(kernel, arguments, None, _Part, no_cpython_wrapper=True)
        part.library.inlined = part.fndesc.mangled_name if inline else None
        return part

    def definition(_: Any, *arguments: Any) -> Any:
        part = translated(arguments)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            context.add_linking_libs([part.library])
            return context.call_internal(builder, part.fndesc, signature, values)

        return part.signature, emit

    own = inspect.signature(kernel.py_func).parameters.values()
    first = inspect.Parameter("context_", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    definition.__signature__ = inspect.Signature([first, *own])  # type: ignore[attr-defined]
    definition.__name__ = kernel.__name__
    return intrinsic(definition)


class _Unoptimised(JITCodeLibrary):  # type: ignore[misc]
    def add_llvm_module(self, module: Any) -> None:
        module.data_layout = str(self._codegen.target_data)
        self._final_module.link_in(module)

    def add_linking_library(self, library: Any) -> None:
        self._linking_libraries.append(library)
        if isinstance(library, _Part):
            known = set(self._linking_libraries)
            self._linking_libraries += [other for other in library._linking_libraries if other not in known]


class _Part(_Unoptimised):
    inlined: str | None = None

    def finalize(self) -> None:
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        return self._final_module


class _Whole(_Unoptimised):
    def __init__(self, codegen: Any, name: str, *, light: bool) -> None:
        super().__init__(codegen, name)
        self._light = light

    def finalize(self) -> None:
        self._exported = {function.name for function in self.get_defined_functions()}
        super().finalize()

    def _optimize_final_module(self) -> None:
        inlined = {part.inlined for part in self._linking_libraries if isinstance(part, _Part)}
        for function in self.get_defined_functions():
            if function.name not in self._exported:
                function.linkage = llvm.Linkage.internal  # so that no spare copy is kept
            if function.name in inlined and not self._light:
                function.add_function_attribute("alwaysinline")
        tuning = llvm.create_pipeline_tuning_options(speed_level=1 if self._light else 3)
        tuning.loop_unrolling = tuning.loop_vectorization = tuning.slp_vectorization = not self._light
        builder = llvm.create_pass_builder(self._codegen._tm, tuning)
        builder.getModulePassManager().run(self._final_module, builder)


def _global_value(code: Any, value: Any) -> Any:
    """What a global name, or a chain of modules' attributes, stands for; otherwise None."""
    if isinstance(value, ir.Expr) and value.op == "getattr":
        owner = _global_value(code, guard(get_definition, code, value.value))
        return getattr(owner, value.attr, None) if isinstance(owner, types.ModuleType) else None
    return value.value if isinstance(value, ir.Global) else None


@register_pass(mutates_CFG=False, analysis_only=False)
class _CallParts(FunctionPass):  # type: ignore[misc]
    """Turn each mention of a kernel, bare or as `module.name`, into its part."""

    _name = "scorpion_call_parts"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        code = state.func_ir
        for block in code.blocks.values():
            for line in block.find_insts(ir.Assign):
                named = _global_value(code, line.value)
                if hasattr(named, "as_part"):
                    line.value = ir.Global(named.__name__, named.as_part(), line.loc)
        code._definitions = build_definitions(code.blocks)
        state.typingctx.refresh()  # it has yet to hear of the new parts
        return True


_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    _CallParts,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.IRLegalization,
    typed_passes.AnnotateTypes,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)


class _Passes(compiler.CompilerBase):  # type: ignore[misc]
    """Only what loops over numbers and records need."""

    def define_pipelines(self) -> list[Any]:
        manager = PassManager("scorpion")
        for step in _PASSES:
            manager.add_pass(step)
        manager.finalize()
        return [manager]
