"""All that the back end knows of one instruction set. The records are in isa/."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from typing import NamedTuple

from elmgen.backend.costs import CostTable
from elmgen.backend.kernels import Kernel
from elmgen.targets import NATIVE, X86, Core


class SoftFloat(NamedTuple):
    """The library routines of one width, as `python -m benchmarks.estimate --routines` measures them."""

    sizes: Mapping[str, int]
    """The bytes that each links."""
    times: Mapping[str, Mapping[str, int]]
    """By core, the mean time of each with its call. The first core stands for any that is not listed."""


@dataclass(frozen=True, eq=False, kw_only=True)
class InstructionSet:
    integer_kernels: tuple[Kernel, ...]
    float_kernels: tuple[Kernel, ...] = ()
    """For cores with an FPU."""
    double_kernels: tuple[Kernel, ...] = ()

    operations: Mapping[str, tuple[float, float]]
    """The instructions and the bytes of each basic operation of `costs`."""
    cycles: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """For each core that `bench` times in cycles, the operations that do not take one an instruction."""
    soft_floats: Mapping[int, SoftFloat] = field(default_factory=dict)
    """By their width in bits."""
    frames: int
    """Stack beyond the declared arrays: the saved registers and spills of three nested calls."""
    headroom: float = 2
    """How many times its estimate a call is sure not to take, for a limit that cannot be measured."""

    block: int = 64
    """The most values that one layer hands to the next at a time."""
    list_entries: int = 32
    """Of the list of inputs that are not zero."""
    held: int = 9
    """Values that straight-line code can keep in registers."""
    pointer_bytes: int = 4
    vector_header: str | None = None
    """Where the vector primitives of the input stages are."""
    pair_header: str | None = None
    """Where `ELMGEN_CLAMP_TWO` is, if two 16-bit values share a register."""
    unrolls: bool = True
    """Whether unrolling a pass over values pays."""
    small_frames: bool = False
    """A large frame is slow to reach into, so each layer gets a function of its own."""
    separate_flash: bool = False
    """Only special instructions read tables, so a compiler cannot fold them into the code."""


def instruction_set(core: Core) -> InstructionSet:
    """The record in the file of isa/ that `core.isa` names."""
    record: InstructionSet = import_module(f"elmgen.backend.isa.{core.isa}").ISA
    return record


def time_unit(core: Core) -> str | None:
    """What times count on this core: "cycles", "instructions", or None where they only rank plans."""
    if core.architecture in (NATIVE, X86):
        return None
    return "cycles" if core.name in instruction_set(core).cycles else "instructions"


@cache
def cost_table(core: Core, float_bits: int) -> CostTable:
    isa = instruction_set(core)
    times = {name: n for name, (n, _) in isa.operations.items()} | dict(isa.cycles.get(core.name, {}))
    sizes = {name: float(size) for name, (_, size) in isa.operations.items()}
    if core.fpu >= float_bits:
        return CostTable(times, sizes, {})
    library, words = isa.soft_floats[float_bits], float_bits // 32
    routines = library.times.get(core.name) or next(iter(library.times.values()))
    # Values are in integer registers, and a call moves its operands into place.
    for table in (times, sizes):
        table |= {f"f{name}": words * table[name] for name in ("load", "store", "fetch")}
        table |= {"fconstant": words * table["fetch"], "fbits": 0}
    times |= {name: time + words * times["alu"] for name, time in routines.items()}
    sizes |= dict.fromkeys(routines, 4 + words * sizes["alu"])
    return CostTable(times, sizes, library.sizes)
