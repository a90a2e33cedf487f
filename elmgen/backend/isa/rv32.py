"""RV32IMC. Its cores differ too much for one timing model, so time counts instructions."""

from dataclasses import replace

from elmgen.backend.instruction_set import InstructionSet, SoftFloat
from elmgen.backend.isa.portable import ONE8, ONE16

ISA = InstructionSet(
    integer_kernels=tuple(
        replace(kernel, micro_tiles=14, registers=21, unroll=96) for kernel in (ONE8, ONE16)
    ),
    # Only some instructions have a compressed form, and only with some registers.
    operations=dict.fromkeys(("mul", "div", "read", "write", "fetch", "test"), (1, 4))
    | dict.fromkeys(("step", "advance", "load", "store"), (1, 3))
    | {"alu": (1, 2), "constant": (1, 4), "constant16": (2, 6), "saturate": (3, 12), "address": (2, 8)}
    | {"stall": (0, 0), "jump": (0, 0), "call": (4, 10), "save": (2, 4)}
    # Where two paths of the code meet, GCC moves about half of the sums to other registers.
    | {"carry": (0.5, 1)},
    soft_floats={
        32: SoftFloat(
            {"fadd": 1490, "fmul": 860, "fdiv": 920, "fcmp": 246, "fcvt": 440},
            {"rv32imc": {"fadd": 85, "fmul": 117, "fdiv": 112, "fcmp": 32, "fcvt": 27}},
        ),
        64: SoftFloat(
            {"fadd": 2382, "fmul": 1570, "fdiv": 1840, "fcmp": 294, "fcvt": 340},
            {"rv32imc": {"fadd": 111, "fmul": 209, "fdiv": 215, "fcmp": 33, "fcvt": 28}},
        ),
    },
    frames=224,
    held=20,
)
