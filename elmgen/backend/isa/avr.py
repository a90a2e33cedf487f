"""8-bit AVR with a multiplier. Cycles are those of Microchip's instruction set manual."""

from elmgen.backend.costs import repeated
from elmgen.backend.instruction_set import InstructionSet, SoftFloat
from elmgen.backend.kernels import Kernel


def _kernel(rows: int, storage: str, unroll: int) -> Kernel:
    """The micro-tile is assembly, so its count is exact. `byte` is any one-cycle instruction."""
    wide = storage == "int16"
    row = "2 lpm, 4 mul8, 13 byte" if wide else "lpm, 2 mul8, 6 byte"
    spills = ", 2 read, 2 write, 4 alu" * (rows == 4)  # twelve bytes of sums leave no room for the pointers
    return Kernel(
        f"avr{rows}{'w' * wide}", "elmgen_avr.h", rows, 1, storage,
        sum_bits=32 if wide else 24, unroll=unroll,
        mac=f"read, 2 byte, {repeated(rows, row)}", load=repeated(rows, "fetch, alu") + spills,
        store=repeated(rows, "store, alu"), activate=repeated(rows, "16 byte, 2 step, write"),
    )  # fmt: skip


# Most operations take one instruction for each byte.
_OPERATIONS = {
    "byte": (1, 2),
    "lpm": (1, 2),
    "mul8": (1, 2),
    "alu": (4, 8),
    "mul": (30, 28),
    "div": (400, 12),
    "step": (2, 4),
    "advance": (0, 0),
    "shift": (6, 16),
    "saturate": (8, 28),  # shifts go one bit at a time, in a loop
    "add64": (16, 40),  # the 64-bit steps are library calls
    "shift64": (16, 40),
    "mul64": (16, 40),
    "halve_pair": (30, 60),
    "pack_pair": (16, 32),
    "load": (4, 8),
    "store": (4, 8),
    "read": (2, 4),
    "write": (2, 4),
    "fetch": (5, 12),
    "fetch16": (3, 8),
    "carry": (1, 2),
    "stall": (0, 0),
    "test": (3, 8),
    "jump": (0, 0),
    "call": (12, 30),
    "save": (4, 8),
}
_CYCLES = {
    "lpm": 3,
    "mul8": 2,
    "mul": 65,
    "div": 620,
    "shift": 40,
    "saturate": 50,
    "shift64": 200,
    "load": 8,
    "store": 8,
}
_CYCLES |= {"read": 4, "write": 4, "fetch": 14, "fetch16": 8, "jump": 2, "call": 20, "save": 8}
_CYCLES |= {"add64": 80, "mul64": 400, "halve_pair": 45, "pack_pair": 100}

ISA = InstructionSet(
    integer_kernels=(
        *(_kernel(rows, "int8", 32 // max(rows, 2)) for rows in (1, 2, 4)),
        *(_kernel(rows, "int16", 8 // rows) for rows in (1, 2)),
    ),
    operations=_OPERATIONS,
    cycles={"avr5": _CYCLES},
    soft_floats={
        32: SoftFloat(
            {"fadd": 400, "fmul": 290, "fdiv": 240, "fcmp": 100, "fcvt": 250},
            {"avr5": {"fadd": 126, "fmul": 150, "fdiv": 489, "fcmp": 87, "fcvt": 97}},
        )
    },
    frames=96,
    headroom=2.25,
    block=32,
    list_entries=16,
    pointer_bytes=2,
    unrolls=False,
    small_frames=True,
    separate_flash=True,
)
