"""The code libraries that turn the fast pipeline's LLVM IR into machine code.

Numba optimises each function twice and generates machine code for it, even if only other kernels call it.
Here a `CalleeLibrary` only holds IR. An `EntryLibrary` links the IR of its callees and is optimised once.
"""

from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary

from scorpion_env.core.compiler import cache


class _Unoptimised(JITCodeLibrary):  # type: ignore[misc]
    def __init__(self, kernel: Any) -> None:
        super().__init__(kernel.targetctx.codegen(), kernel.py_func.__qualname__)
        self.enable_object_caching()
        self.is_light = kernel.kernel_kind == "light"
        # This maps each shared kernel that the code calls to its machine code, with callees first.
        self.symbols: dict[str, Any] = {}

    def add_llvm_module(self, module: Any) -> None:
        module.data_layout = str(self._codegen.target_data)
        self._final_module.link_in(module)

    def add_linking_library(self, library: Any) -> None:
        self._linking_libraries.append(library)
        if isinstance(library, CalleeLibrary):
            known = set(self._linking_libraries)
            self._linking_libraries += [other for other in library._linking_libraries if other not in known]
            self.symbols |= library.symbols


class CalleeLibrary(_Unoptimised):
    """The IR of a kernel that another kernel calls."""

    def finalize(self) -> None:
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        return self._final_module


class EntryLibrary(_Unoptimised):
    """The code of a kernel that Python calls."""

    def finalize(self) -> None:
        self._exported = {function.name for function in self.get_defined_functions()}
        super().finalize()

    def _optimize_final_module(self) -> None:
        for function in self.get_defined_functions():
            if function.name not in self._exported:
                function.linkage = llvm.Linkage.internal  # LLVM can then drop it after inlining.
        tuning = llvm.create_pipeline_tuning_options(speed_level=1 if self.is_light else 3)
        tuning.loop_vectorization = tuning.slp_vectorization = tuning.loop_unrolling = not self.is_light
        builder = llvm.create_pass_builder(self._codegen._tm, tuning)
        builder.getModulePassManager().run(self._final_module, builder)

    def _get_module_for_linking(self) -> Any:
        """Return the IR for a `numba.njit` caller, including shared kernels, which its cache would miss."""
        if self._shared_module is None:
            module = super()._get_module_for_linking()
            for symbol in reversed(self.symbols):
                module.link_in(cache.libraries[symbol]._get_module_for_linking(), preserve=True)
        return self._shared_module


class SharedLibrary(EntryLibrary):
    """The machine code of a shared kernel, which other kernels call by its symbol."""

    def __init__(self, kernel: Any, symbol: str, callee: CalleeLibrary, function: str) -> None:
        super().__init__(kernel)
        self.add_llvm_module(callee._final_module)
        self.get_function(function).name = symbol
        self._linking_libraries, self.symbols = callee._linking_libraries, callee.symbols
        self.finalize()

    def _get_module_for_linking(self) -> Any:
        return JITCodeLibrary._get_module_for_linking(self)
