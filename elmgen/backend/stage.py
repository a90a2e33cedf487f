"""What all stages of a plan share."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from elmgen.arrays import Array
from elmgen.backend.costs import Cost, CostTable, Count, Footprint, count
from elmgen.backend.entry_point import EntryPoint
from elmgen.backend.instruction_set import InstructionSet, cost_table, instruction_set
from elmgen.backend.options import BuildOptions
from elmgen.ir import PRECISIONS, Program
from elmgen.targets import Core

_FLOAT_FRAMES = {"float": 64, "double": 448}  # saved FPU registers, or the frames of the library
_C_TYPES = {"float32": "float", "float64": "double"}


def c_type(dtype: DTypeLike) -> str:
    name = np.dtype(dtype).name
    return _C_TYPES.get(name, f"{name}_t")


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def narrowest(values: Array) -> Array:
    """The values in the smallest integer type that holds them."""
    for dtype in (np.uint8, np.int8, np.uint16, np.int16, np.int32):
        if np.iinfo(dtype).min <= values.min() and values.max() <= np.iinfo(dtype).max:
            return values.astype(dtype)
    return values


class Table(NamedTuple):
    """Constants in flash. One whose values are all the same is written as that value instead."""

    name: str
    values: Array
    collapses: bool = True
    aligned: bool = False
    """It is read by words or vectors, not value by value."""

    @property
    def uniform(self) -> bool:
        return self.collapses and bool((self.values == self.values[0]).all())

    @property
    def type(self) -> str:
        return c_type(self.values.dtype)

    @property
    def n_bytes(self) -> int:
        return 0 if self.uniform else self.values.nbytes


class Stored(NamedTuple):
    """A table in flash, as arrays in the order of memory."""

    name: str
    arrays: list[Array]
    n_tiles: int = 0
    """If it is an array of structures, each with `bias` and `weights`. Their padding varies by core."""

    @property
    def contents(self) -> bytes:
        return b"".join(array.astype(array.dtype.newbyteorder("<")).tobytes() for array in self.arrays)


class Sweep(NamedTuple):
    """A pass over `total` elements, `unroll` to an iteration; with no loop if that is all of them."""

    total: int
    unroll: int

    @property
    def looped(self) -> bool:
        return self.unroll < self.total

    @property
    def has_rest(self) -> bool:
        return self.total % self.unroll > 0

    def counts(self, operations: str) -> Iterator[Count]:
        """Given the operations for one element."""
        yield count(operations, self.unroll + self.has_rest, self.total)
        if self.looped:
            steps = "2 step" if self.unroll > 1 else "2 advance"
            yield count("3 step", 1 + self.has_rest, 1 + self.has_rest)
            yield count(f"stall, {steps}, loop", 1 + self.has_rest, sum(divmod(self.total, self.unroll)))


@dataclass(frozen=True)
class Setting:
    """What a plan is made for."""

    core: Core
    precision: str
    options: BuildOptions

    @cached_property
    def isa(self) -> InstructionSet:
        return instruction_set(self.core)

    @cached_property
    def costs(self) -> CostTable:
        return cost_table(self.core, 8 * PRECISIONS[self.precision].real.itemsize)

    @property
    def fixed(self) -> bool:
        return PRECISIONS[self.precision].fixed

    @property
    def value_bytes(self) -> int:
        """The size of an activation."""
        return PRECISIONS[self.precision].activation.itemsize

    @property
    def vector(self) -> bool:
        return self.isa.vector_header is not None and self.precision != "double"

    def cost(self, footprint: Footprint) -> Cost:
        costs, (counts, tables, stack) = self.costs, footprint
        constants = sum(round_up(size, 4) for size in tables.values())
        return Cost(
            math.ceil(costs.time(counts)),
            math.ceil(costs.worst_time(counts)),
            math.ceil(costs.size(counts)) + costs.library(counts) + constants,
            stack + self.isa.frames + _FLOAT_FRAMES.get(self.precision, 0),
        )

    def sweep(self, total: int, real: bool = False, whole: bool = True, unroll: int = 4) -> Sweep:
        """Unroll where the loop would cost as much as its body: not around calls to software floats."""
        hardware = self.core.fpu and self.precision != "double"
        if self.options.for_size or not self.isa.unrolls or (real and not hardware):
            return Sweep(total, 1)
        if self.vector and total >= 8:
            return Sweep(total, 1)
        return Sweep(total, total if whole and total <= (8 if real else 12) else min(unroll, total))


class Stage:
    """A part of the C file, with its tables. In a plan it is a function `status f(const in *x, out *y)`."""

    template: ClassVar[str]
    """In templates/stages/."""
    convention: ClassVar[str] = "whole"
    declares: ClassVar[bool] = False
    """Whether the template has a `.h.j2` twin, for the header."""
    name: str
    n_outputs: int
    headers: tuple[str, ...] = ()
    padded_inputs = 0
    """How many values it reads, if that is more than it takes. The others are set to zero."""
    granule = 1
    """It writes whole multiples of this many outputs."""
    n_blocks = 1
    skip: str | None = None
    """How it passes over inputs that are zero, if it does."""
    refuses = False
    """Whether it can find an input invalid."""
    saves_registers = False
    long_running = False
    state_bytes = 0
    """RAM that the caller keeps for it."""

    @property
    def tables(self) -> dict[str, Table]:
        return {}

    @property
    def table_bytes(self) -> int:
        return sum(table.n_bytes for table in self.tables.values())

    @property
    def stack_bytes(self) -> int:
        return 0

    def counts(self) -> Iterator[Count]:
        return iter(())

    @property
    def footprint(self) -> Footprint:
        return Footprint(list(self.counts()), {self.name: self.table_bytes}, self.stack_bytes)

    def entry_points(self, program: Program, whole: Footprint) -> Iterator[EntryPoint]:
        """Those that its template defines, given what `elm_predict` runs and is made of."""
        return iter(())

    def stored(self) -> Iterator[Stored]:
        """What the self-test's CRC covers."""
        return (Stored(table.name, [table.values]) for table in self.tables.values() if not table.uniform)

    def alternatives(self, earlier: list["Stage"]) -> Iterator[list["Stage"]]:
        """As the last stage, other lists of stages that do the work of the `earlier` ones and its own."""
        return iter(())

    def into_registers(self) -> Self:
        """For a next stage that reads each value by itself, and skips none."""
        return self

    def all_active(self) -> Self:
        """The same code, with tables that make no output zero. No input need reach that worst case."""
        return self

    def _tables(self, collapses: bool = True, **columns: Array) -> dict[str, Table]:
        return {key: Table(f"{self.name}_{key}", values, collapses) for key, values in columns.items()}

    def _lookups(self, sweep: Sweep) -> str:
        """The operations that read one element of each table."""
        real, whole = ("ffetch, advance", "fetch16, advance") if sweep.looped else ("fconstant", "constant")
        kinds = [table.values.dtype.kind for table in self.tables.values() if not table.uniform]
        return ", ".join(real if kind == "f" else whole for kind in kinds)


class Producer(Stage):
    """`f(x, first, count, y)` writes any aligned block of its outputs, so they need not all exist at once."""

    convention = "producer"

    def by_blocks(self) -> Self:
        """As the feeder of a consumer."""
        return self


class Consumer(Stage):
    """Takes its inputs block by block, into sums: `f_start`, then `f_add` for each block, then `f_finish`."""

    convention = "consumer"
    n_inputs: int
    block: int
    n_sums: int
    sum_type: str
    reads_bytes: bool
    """It reads the caller's own bytes, in place of the producer before it."""
