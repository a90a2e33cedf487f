"""What all stages of a plan share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from elmgen.arrays import Array
from elmgen.codegen.costs import CostTable, Count, count
from elmgen.codegen.instruction_set import InstructionSet, cost_table, instruction_set
from elmgen.codegen.options import BuildOptions
from elmgen.targets import Core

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


class Sweep(NamedTuple):
    """A pass over `total` elements, `unroll` to a turn of its loop; with no loop if that is all of them."""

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
        return cost_table(self.core, 64 if self.precision == "double" else 32)

    @property
    def fixed(self) -> bool:
        return self.precision.startswith("int")

    @property
    def value_bytes(self) -> int:
        """The size of an activation."""
        return {"float": 4, "double": 8}.get(self.precision, 2)

    @property
    def vector(self) -> bool:
        return self.isa.vector_header is not None and self.precision != "double"

    def sweep(self, total: int, real: bool = False, whole: bool = True, unroll: int = 4) -> Sweep:
        """Unroll where the loop would cost as much as its body: not around calls to software floats."""
        hardware = self.core.fpu and self.precision != "double"
        if self.options.for_size or not self.isa.unrolls or (real and not hardware):
            return Sweep(total, 1)
        if self.vector and total >= 8:
            return Sweep(total, 1)
        return Sweep(total, total if whole and total <= (8 if real else 12) else min(unroll, total))


class Stage(ABC):
    """One C function of the pipeline, with its tables."""

    template: ClassVar[str]
    name: str
    n_outputs: int

    @property
    def headers(self) -> tuple[str, ...]:
        return ()

    @property
    def tables(self) -> dict[str, Table]:
        return {}

    @property
    def table_bytes(self) -> int:
        return sum(table.n_bytes for table in self.tables.values())

    @property
    def stack_bytes(self) -> int:
        return 0

    @abstractmethod
    def counts(self) -> Iterator[Count]: ...

    def _tables(self, collapses: bool = True, **columns: Array) -> dict[str, Table]:
        return {key: Table(f"{self.name}_{key}", values, collapses) for key, values in columns.items()}

    def _lookups(self, sweep: Sweep) -> str:
        """The operations that read one element of each table."""
        real, whole = ("ffetch, advance", "fetch16, advance") if sweep.looped else ("fconstant", "constant")
        kinds = [table.values.dtype.kind for table in self.tables.values() if not table.uniform]
        return ", ".join(real if kind == "f" else whole for kind in kinds)


class Producer(Stage):
    """A stage that can write any aligned block of its outputs, so that they need not all exist at once."""

    @property
    def granule(self) -> int:
        """It writes whole multiples of this many outputs."""
        return 1
