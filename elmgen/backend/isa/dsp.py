"""Cortex-M4, M7 and M33: Thumb-2 with dual 16-bit multiplies and an FPU."""

from dataclasses import replace

from elmgen.backend.instruction_set import InstructionSet
from elmgen.backend.isa import thumb2
from elmgen.backend.isa.portable import LANES, REAL1, REAL2
from elmgen.backend.kernels import Kernel

PAIR8 = Kernel(
    "pair8", "elmgen_dsp.h", 2, 2, "int16", paired=True, sum_bits=24, micro_tiles=4, registers=10, unroll=32,
    mac="load_pair, 2 dot_pair, add_pair", input="load_pair", load="2 load, alu", store="2 alu, 2 store",
    activate="alu, 2 saturate, 2 write",
)  # fmt: skip
PAIR16 = Kernel(
    "pair16", "elmgen_dsp.h", 1, 2, "int16", micro_tiles=6, registers=10, unroll=64,
    mac="load_pair, dot_pair", input="load_pair", load="load", store="store", activate="saturate, write",
)  # fmt: skip

_PAIRS = "add_pair halve_pair pack_pair dot_pair dot64_pair"
_FLOATS = "fload fstore fadd fmul fdiv fbits"

ISA = InstructionSet(
    integer_kernels=(PAIR8, PAIR16),
    float_kernels=(replace(REAL1, micro_tiles=1, registers=14, unroll=32), REAL2, replace(LANES, unroll=4)),
    operations=thumb2.OPERATIONS
    | dict.fromkeys(f"{_PAIRS} {_FLOATS}".split(), (1, 4))
    | {"load_pair": (1, 3.5), "store_pair": (1, 3), "max_pair": (2, 8)}
    | {"fconstant": (1, 8), "fcmp": (2, 8), "fcvt": (2, 8), "fcarry": (0.25, 1)},
    cycles={"cortex-m4": thumb2.CYCLES | {"fstore": 2, "fdiv": 14, "fcvt": 3}},
    soft_floats=thumb2.ISA.soft_floats,
    frames=144,
    headroom=1.5,
    pair_header="elmgen_dsp.h",
)
