"""Cortex-M0 and M0+. Cycles are those of the meter's timings, from Arm's Technical Reference Manuals."""

from dataclasses import replace

from elmgen.backend.costs import repeated
from elmgen.backend.instruction_set import InstructionSet, SoftFloat
from elmgen.backend.kernels import Kernel

# The multiplies are assembly, so their counts are exact.
_PAIR8 = Kernel(
    "pair8", "elmgen_thumb1.h", 2, 2, "int16", paired=True, sum_bits=24,
    mac="fetch, 2 read, 4 mul, 8 alu", load="2 load, 2 alu", store="2 alu, 2 store",
    activate="alu, 2 saturate, 2 write",
)  # fmt: skip
_PAIR16 = Kernel(
    "pair16", "elmgen_thumb1.h", 1, 2, "int16",
    mac="fetch, 2 read, 2 mul, 4 alu", load="load", store="store", activate="saturate, write",
)  # fmt: skip
_ROWS16 = Kernel(
    "rows16", "elmgen_thumb1.h", 2, 1, "int16", unroll=32,
    mac="fetch, read, 2 mul, 4 alu", load="2 load", store="2 store", activate="2 saturate, 2 write",
)  # fmt: skip
# Two of the four sums are in high registers, as are some pointers, so there are moves around the micro-tile.
_QUAD16 = Kernel(
    "quad16", "elmgen_thumb1.h", 4, 8, "int16", by_input=True, unroll=2,
    mac=repeated(8, "read, 2 fetch, 4 mul, 8 alu") + ", step", load="4 load, 6 alu", store="4 alu, 4 store",
    activate="4 alu, 4 saturate, 4 write",
)  # fmt: skip
_QUAD8 = replace(
    _QUAD16, name="quad8", paired=True, sum_bits=24, unroll=4,
    mac=repeated(8, "read, fetch, 4 mul, 8 alu") + ", step", load="4 load, 10 alu", store="8 alu, 4 store",
    activate="6 alu, 4 saturate, 4 write",
)  # fmt: skip

_MEMORY = ("load", "store", "read", "write", "fetch")
_CYCLES: dict[str, float] = dict.fromkeys(_MEMORY, 2) | {"address": 2, "constant16": 2, "save": 3, "div": 140}
# A signed load needs its offset in a register, and the halves of a few pairs leave none without a spill.
_PAIRS = {"load_pair": 4, "add_pair": 4, "halve_pair": 8, "max_pair": 8, "dot_pair": 8, "dot64_pair": 16}
_CYCLES |= {name: 1.25 * instructions for name, instructions in _PAIRS.items()}

ISA = InstructionSet(
    integer_kernels=(_PAIR8, _PAIR16, _ROWS16, _QUAD8, _QUAD16),
    operations=dict.fromkeys(("alu", "mul", "step", "advance", *_MEMORY), (1, 2))
    | {"address": (1, 6), "constant16": (1, 6), "mul64": (40, 10), "div": (100, 6), "stall": (0, 0)}
    | {name: (instructions, 2 * instructions) for name, instructions in _PAIRS.items()}
    | {"test": (2, 4), "jump": (0, 0), "call": (3, 10), "save": (1, 2)},
    cycles={"cortex-m0": _CYCLES | {"jump": 2, "call": 8}, "cortex-m0plus": _CYCLES | {"jump": 1, "call": 6}},
    soft_floats={
        32: SoftFloat(
            {"fadd": 840, "fmul": 704, "fdiv": 768, "fcmp": 524, "fcvt": 220},
            {
                "cortex-m0plus": {"fadd": 108, "fmul": 154, "fdiv": 461, "fcmp": 65, "fcvt": 35},
                "cortex-m0": {"fadd": 120, "fmul": 163, "fdiv": 514, "fcmp": 73, "fcvt": 39},
            },
        ),
        64: SoftFloat(
            {"fadd": 1796, "fmul": 1488, "fdiv": 2008, "fcmp": 732, "fcvt": 220},
            {
                "cortex-m0plus": {"fadd": 192, "fmul": 363, "fdiv": 766, "fcmp": 101, "fcvt": 59},
                "cortex-m0": {"fadd": 207, "fmul": 378, "fdiv": 838, "fcmp": 109, "fcvt": 63},
            },
        ),
    },
    frames=256,
    held=4,
)
