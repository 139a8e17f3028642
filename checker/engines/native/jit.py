"""Compiles LLVM IR in this process. The only module that imports llvmlite."""

import ctypes
from collections.abc import Callable, Sequence

from llvmlite import binding as llvm

from checker.engines.native.assembler import Code
from checker.engines.native.memory import require_addresses
from checker.engines.native.threads import interruptible

_DECLARATIONS = "declare void @llvm.prefetch.p0(ptr, i32, i32, i32)\ndeclare i64 @llvm.cttz.i64(i64, i1)"
# A generous estimate of the memory that LLVM takes for each character of its input.
_BYTES_PER_CHARACTER = 100


class Library:
    """Callable versions of the exported functions. Calls release the GIL."""

    @interruptible
    def __init__(self, functions: Sequence[Code], optimize: bool) -> None:
        text = "\n".join([_DECLARATIONS, *map(str, functions)])
        require_addresses(len(text) * _BYTES_PER_CHARACTER)
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
            cpu=llvm.get_host_cpu_name(),
            features=llvm.get_host_cpu_features().flatten(),
            opt=2 if optimize else 0,
            jit=True,
        )
        module = llvm.parse_assembly(text)
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        if optimize:
            tuning = llvm.create_pipeline_tuning_options(speed_level=2)
            tuning.slp_vectorization = tuning.loop_unrolling = tuning.loop_interleaving = False
            tuning.loop_vectorization = True
            passes = llvm.create_pass_builder(machine, tuning)
            passes.getModulePassManager().run(module, passes)
        self._engine = llvm.create_mcjit_compiler(module, machine)
        self._engine.finalize_object()
        self._functions = {
            code.name: ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * len(code.signature))(
                self._engine.get_function_address(code.name)
            )
            for code in functions
            if code.exported
        }

    def __getitem__(self, name: str) -> Callable[..., int]:
        return self._functions[name]
