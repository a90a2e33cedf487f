"""Any C compiler. The other instruction sets start from these kernels."""

from dataclasses import replace

from elmgen.backend.instruction_set import InstructionSet
from elmgen.backend.kernels import Kernel

ONE8 = Kernel(
    "one8", "elmgen_scalar.h", 1, 1, "int8", micro_tiles=4,
    mac="fetch, mul, alu", input="read", load="load", store="store", activate="saturate, write",
)  # fmt: skip
ONE16 = replace(ONE8, name="one16", storage="int16")
REAL1 = Kernel(
    "real1", "elmgen_scalar_real.h", 1, 1, micro_tiles=4, unroll=4,
    mac="ffetch, fmul, stall, fadd", input="fload", load="fload", store="fstore",
    activate="fbits, 2 alu, store",
)  # fmt: skip
REAL2 = Kernel(
    "real2", "elmgen_scalar_real.h", 2, 1, micro_tiles=8, registers=28, unroll=32,
    mac="2 ffetch, 2 fmul, 2 fadd", input="fload", load="2 fload", store="2 fstore",
    activate="2 fbits, 2 stall, 2 alu, 2 store",
)  # fmt: skip
LANES = Kernel(
    "lanes", "elmgen_scalar_real.h", 1, 8, lanes=8, unroll=2,
    mac="2 stall, 8 ffetch, 8 fload, 8 fmul, 8 fadd", load="8 fload", store="8 fstore",
)  # fmt: skip
REAL = (replace(REAL1, unroll=16), replace(REAL2, micro_tiles=2, registers=0), LANES)
SOFT_REAL = (REAL1, replace(LANES, unroll=1))
"""Around calls to software floating point, unrolling only costs flash."""

_SINGLE = "alu mul div step load store read write fetch fload fstore fadd fmul fdiv fcmp fcvt fbits"
# A typical 32-bit core, with an FPU and a pipeline.
OPERATIONS = dict.fromkeys(_SINGLE.split(), (1.0, 4.0)) | {
    "advance": (0, 0),
    "stall": (0, 0),
    "test": (2, 8),
    "jump": (0, 0),
    "call": (2, 8),
    "save": (1, 4),
}

ISA = InstructionSet(
    integer_kernels=(ONE8, ONE16), float_kernels=REAL, double_kernels=REAL, operations=OPERATIONS, frames=768
)
