"""Cortex-M3. Cycles are those of the meter's timings, from Arm's Technical Reference Manual."""

from dataclasses import replace

from elmgen.backend.instruction_set import InstructionSet, SoftFloat
from elmgen.backend.isa.portable import ONE8, ONE16

# An instruction has 2 bytes or 4, so 3 stands for one that has either about as often.
OPERATIONS = {
    "alu": (1, 3),
    "mul": (1, 3),
    "div": (1, 4),
    "mac": (1, 4),
    "mul64": (1, 4),
    "step": (1, 3),
    "advance": (0, 0),
    "address": (1, 6),
    "constant": (1, 4),
    "saturate": (1, 4),
    "clamp": (1, 4),
    "load": (1, 3),
    "store": (1, 3),
    "read": (1, 3),
    "write": (1, 3),
    "fetch": (1, 3),
    "stall": (0, 0),
    "test": (2, 5),
    "jump": (0, 0),
    "call": (3, 12),
    "save": (0, 0),
}
CYCLES = {"stall": 1, "address": 2, "jump": 2, "call": 7, "save": 2, "div": 7}
_SOFT_FLOAT = SoftFloat(
    {"fadd": 548, "fmul": 680, "fdiv": 0, "fcmp": 252, "fcvt": 84},  # division comes with multiplication
    {"cortex-m3": {"fadd": 68, "fmul": 47, "fdiv": 170, "fcmp": 67, "fcvt": 24}},
)
SOFT_DOUBLE = SoftFloat(
    {"fadd": 1100, "fmul": 1068, "fdiv": 0, "fcmp": 284, "fcvt": 88},
    {
        "cortex-m3": {"fadd": 105, "fmul": 88, "fdiv": 624, "fcmp": 68, "fcvt": 25},
        "cortex-m4": {"fadd": 105, "fmul": 73, "fdiv": 624, "fcmp": 68, "fcvt": 25},
        "cortex-m33": {"fadd": 80, "fmul": 54, "fdiv": 579, "fcmp": 47, "fcvt": 18},
    },
)

ISA = InstructionSet(
    integer_kernels=tuple(
        replace(kernel, micro_tiles=6, registers=10, unroll=64) for kernel in (ONE8, ONE16)
    ),
    operations=OPERATIONS,
    cycles={"cortex-m3": CYCLES | {"mac": 2, "mul64": 4}},
    soft_floats={32: _SOFT_FLOAT, 64: SOFT_DOUBLE},
    frames=176,
)
