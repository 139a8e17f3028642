"""Compiles LLVM IR in this process, or loads what an earlier one compiled. The only module that imports llvmlite."""

import ctypes
import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import llvmlite
from llvmlite import binding as llvm

from checker.engines.native import code_cache
from checker.engines.native.assembler import STOP_FLAG, Code
from checker.engines.native.memory import require_addresses
from checker.engines.native.threads import interruptible

_DECLARATIONS = f"""declare void @llvm.prefetch.p0(ptr, i32, i32, i32)
declare i64 @llvm.cttz.i64(i64, i1)
declare i64 @llvm.ctpop.i64(i64)
@{STOP_FLAG} = global i64 0"""
# A generous estimate of the memory that LLVM takes for each character of its input.
_BYTES_PER_CHARACTER = 100


class Source:
    @classmethod
    def of(cls, functions: Sequence[Code]) -> "Source":
        exported = {code.name: len(code.signature) for code in functions if code.exported}
        return cls("\n".join([_DECLARATIONS, *map(str, functions)]), exported)

    def __init__(self, text: str, exported: dict[str, int]) -> None:
        """`exported` has the number of each function's arguments."""
        self.text, self.exported = text, exported
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        self._target = llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
        # All that the machine code depends on. This file stands for the options of the compiler.
        inputs = repr((llvmlite.__version__, llvm.llvm_version_info, self._target)) + self.text
        self._digest = hashlib.sha256(Path(__file__).read_bytes() + inputs.encode()).hexdigest()

    def key(self, optimize: bool) -> str:
        return f"{self._digest}-O{2 * optimize}"

    def machine(self, optimize: bool) -> Any:
        triple, cpu, features = self._target
        return llvm.Target.from_triple(triple).create_target_machine(cpu, features, opt=2 * optimize, jit=True)

    def compiled(self, optimize: bool) -> bytes:
        require_addresses(len(self.text) * _BYTES_PER_CHARACTER)
        machine, module = self.machine(optimize), llvm.parse_assembly(self.text)
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        if optimize:
            tuning = llvm.create_pipeline_tuning_options(speed_level=2)
            tuning.slp_vectorization = tuning.loop_unrolling = tuning.loop_interleaving = False
            tuning.loop_vectorization = True
            passes = llvm.create_pass_builder(machine, tuning)
            passes.getModulePassManager().run(module, passes)
        code: bytes = machine.emit_object(module)
        code_cache.store(self.key(optimize), code)
        return code


class Library:
    """Callable versions of the exported functions. Calls release the GIL."""

    @interruptible
    def __init__(self, functions: Sequence[Code] | Source, optimize: bool, code: bytes | None = None) -> None:
        source = functions if isinstance(functions, Source) else Source.of(functions)
        code = code or code_cache.load(source.key(optimize)) or source.compiled(optimize)
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), source.machine(False))
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        self._functions = {
            name: ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * arguments)(
                self._engine.get_function_address(name)
            )
            for name, arguments in source.exported.items()
        }
        self.stop = ctypes.c_int64.from_address(self._engine.get_global_value_address(STOP_FLAG))

    def __getitem__(self, name: str) -> Callable[..., int]:
        return self._functions[name]


def optimized_earlier(source: Source) -> Library | None:
    code = code_cache.load(source.key(optimize=True))
    return Library(source, True, code) if code else None
