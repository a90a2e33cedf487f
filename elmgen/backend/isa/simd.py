"""AVX2 and 64-bit NEON."""

from dataclasses import replace

from elmgen.backend.instruction_set import InstructionSet
from elmgen.backend.isa.portable import OPERATIONS, REAL, REAL1
from elmgen.backend.kernels import Kernel

_WIDE16 = Kernel(
    "wide16", "elmgen_simd.h", 8, 2, "int16", vector=True, micro_tiles=4, unroll=32,
    mac="vload, vdot", input="vload", load="vload, 2 vector", store="vector, vstore",
    activate="3 vector, vstore",
)  # fmt: skip
_WIDE8 = replace(_WIDE16, name="wide8", storage="int8", mac="vload, widen, vdot")
_DOT16 = replace(_WIDE16, name="dot16", rows=1, inputs=16, unroll=8, load="2 vector", store="2 vector, store")
_WIDE = Kernel(
    "wide", "elmgen_simd_real.h", 8, 1, vector=True, micro_tiles=8, unroll=64,
    mac="vload, 2 vector", input="fload", load="vload", store="vstore", activate="2 vector, vstore",
)  # fmt: skip
_DOT = replace(_WIDE, name="dot", rows=1, inputs=8, lanes=8, micro_tiles=3, unroll=8, input="vload")

# These are NEON's, which takes two registers for eight lanes.
_VECTORS = {"vload": (1.5, 6), "vstore": (1.5, 6), "vector": (2, 8), "vdot": (4, 16), "widen": (1.5, 6)}
# A PC starts about four instructions a cycle, so these count such slots. A float sum takes three cycles.
_HOST = {"vload": 1, "vstore": 2, "vector": 1, "vdot": 2, "widen": 0, "fconstant": 1, "jump": 2, "latency": 3}

ISA = InstructionSet(
    integer_kernels=(_WIDE8, _WIDE16, _DOT16),
    float_kernels=(_WIDE, _DOT, replace(REAL1, unroll=32)),
    double_kernels=REAL,
    operations=OPERATIONS
    | _VECTORS
    | dict.fromkeys(("mac", "add64", "shift64"), (1, 4))
    | {"fconstant": (3, 12), "latency": (0, 0)},
    cycles={"host": _HOST},
    frames=1024,
    block=1024,
    list_entries=256,
    pointer_bytes=8,
    vector_header="elmgen_simd_real.h",
)
