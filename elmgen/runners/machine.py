"""What every way of running C shares: compiling it, and the shape of the answers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import DTypeLike

from elmgen.arrays import Array
from elmgen.errors import ElmgenError
from elmgen.ir import Result
from elmgen.runners.compilers import find_compiler, find_linker
from elmgen.runners.tools import Fault, require_emulation, run_tool
from elmgen.targets import RISCV, Core
from elmgen.templating import render
from elmgen.termination import scratch_folder

if TYPE_CHECKING:
    from elmgen.runners.image import Image

PAINT = 0xA5
"""Fills the stack and the outputs before a call, to show what the call wrote."""
FLASH_START, RAM_START, REGION_BYTES = 0x1000_0000, 0x2000_0000, 0x1000_0000


@dataclass(frozen=True)
class Function:
    """A C function `f(const in_type in[n_in], out_type out[n_out])`.

    The low byte of what it returns is its status; that of a void function means nothing.
    """

    name: str
    in_type: DTypeLike
    n_in: int
    out_type: DTypeLike
    n_out: int

    @property
    def in_bytes(self) -> int:
        return np.dtype(self.in_type).itemsize * self.n_in

    @property
    def out_bytes(self) -> int:
        return np.dtype(self.out_type).itemsize * self.n_out

    @property
    def skew(self) -> int:
        """`call` moves every other input this far off alignment: as far as C allows its type."""
        return np.dtype(self.in_type).itemsize % 8

    def inputs(self, rows: Array) -> Array:
        if np.ndim(rows) != 2 or not len(rows) or np.shape(rows)[1] != self.n_in:
            raise ElmgenError(
                f"{self.name} takes rows of {self.n_in} values, not an array of {np.shape(rows)}"
            )
        with np.errstate(over="ignore"):
            return np.ascontiguousarray(rows, self.in_type)

    def record(self, *more: tuple[str, str]) -> np.dtype[np.void]:
        """The layout in which a harness reports one call."""
        return np.dtype([("values", self.out_type, (self.n_out,)), ("status", "u1"), *more])


@dataclass(frozen=True)
class Block:
    """A run of instructions in a profile, with its figures for the average call."""

    function: str
    address: int
    visits: float
    cost: float
    listing: tuple[str, ...]


@dataclass(frozen=True)
class Measurement:
    result: Result
    unit: str
    """One of "cycles", "instructions" and "ns"."""
    method: str
    """Where the costs come from, for people."""
    costs: Array
    """Of each row."""
    mean: float
    flash: int | None
    """Code, constants and initial values of this function and all that it calls."""
    ram: int | None
    """Static data. The caller's buffers are not counted."""
    stack: int
    blocks: Sequence[Block] = field(default=(), repr=False)
    """Hottest first. Only Unicorn gives them."""

    def by_function(self) -> dict[str, float]:
        """The mean cost spent in each function, hottest first."""
        costs: dict[str, float] = {}
        for block in self.blocks:
            costs[block.function] = costs.get(block.function, 0) + block.cost
        return dict(sorted(costs.items(), key=lambda item: -item[1]))


class Machine(ABC):
    """C files compiled for one core, and the means to run them. Use it in a `with` block."""

    runner: str
    """What runs the code, for people."""

    def __init__(
        self, files: Mapping[str, str], core: Core, compiler: str | None, flags: Sequence[str]
    ) -> None:
        self.core, self.flags = core, tuple(flags)
        self.compiler = find_compiler(core, compiler).overridden(flags)
        self.linker = find_linker(core, self.compiler).overridden(flags)
        self._serial = count()
        self._images: dict[tuple[str, ...], Image] = {}
        with ExitStack() as stack:
            self.folder = stack.enter_context(scratch_folder())
            self.objects = self._compile(files)
            self._cleanup = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @abstractmethod
    def call(self, function: Function, rows: Array) -> Result:
        """The outputs and the status for each row."""

    @abstractmethod
    def measure(self, function: Function, rows: Array) -> Measurement:
        """The same with what it costs, which takes longer."""

    def image(self, function: str, *others: str) -> "Image":
        """The functions and all that they need, linked with nothing else."""
        require_emulation()
        from elmgen.runners.image import read_image

        if (key := (function, *others)) not in self._images:
            kept = (f"-Wl,-u,{name}" for name in others)
            path = self._link_alone(function, "-Wl,--gc-sections", f"-Wl,-e,{function}", *kept)
            self._images[key] = read_image(path, function)
        return self._images[key]

    def link(self, *options: str | Path) -> Path:
        output = self.folder / f"linked{next(self._serial)}"
        # At link time these would add start-up code that changes the rounding of the whole process.
        flags = [flag for flag in self.flags if flag not in ("-ffast-math", "-Ofast") and self.compiler.links]
        if self.linker.is_zig:  # which builds its libraries anew for each level, and strips symbols at -Os
            flags.append("-O2")
        run_tool([*self.linker.command, *flags, *self.objects, *options, "-o", output], "linking")
        return output

    def harness(self, template: str, *flags: str, **context: Any) -> Path:
        """An object file of ours, built alike whatever the flags of the code under test."""
        source = self._write(".c", render(f"harness/{template}.c.j2", paint=PAINT, **context))
        output = source.with_suffix(".o")
        command = [*self.linker.command, "-std=gnu99", "-O2", "-ffunction-sections", *flags]
        run_tool([*command, "-c", source, "-o", output], "compiling the harness")
        return output

    def _link_alone(self, function: str, *options: str) -> Path:
        layout = {"flash": FLASH_START, "ram": RAM_START, "length": REGION_BYTES}
        script = self._write(".ld", render("harness/link.ld.j2", function=function, **layout))
        options += (f"-Wl,-T,{script}", "-static", "-nostartfiles")
        if not self.core.architecture.bare_metal:
            return self.link(*options, "-nostdlib", self.harness("memory", "-fno-stack-protector"))
        if self.linker.is_zig:
            return self.link(*options)
        if self.core.architecture is not RISCV:
            with suppress(Fault):  # the C library is a package of its own; any other fault comes again below
                return self.link(*options, "-lm")
        return self.link(*options, "-nostdlib", self.harness("memory"), "-lgcc")

    def _compile(self, files: Mapping[str, str]) -> list[Path]:
        sources = self.folder / "sources"
        for name, text in files.items():
            for parent in reversed(Path(name).parents):  # but never the folder that a signal has removed
                (sources / parent).mkdir(exist_ok=True)
            (sources / name).write_text(text, encoding="utf-8", errors="surrogateescape")
        command = [*self.compiler.command, "-ffunction-sections", "-fdata-sections", *self._compile_flags()]
        objects = {name: self.folder / f"{next(self._serial)}.o" for name in files if name.endswith(".c")}
        for name, output in objects.items():
            what = f"compiling {name} with {self.compiler.name}"
            run_tool([*command, f"-I{sources}", "-c", sources / name, "-o", output], what)
        return list(objects.values())

    def _compile_flags(self) -> Sequence[str]:
        return self.flags

    def _write(self, suffix: str, text: str) -> Path:
        path = self.folder / f"harness{next(self._serial)}{suffix}"
        path.write_text(text)
        return path


def results(records: Array) -> Result:
    return Result(records["values"].copy(), records["status"].copy())
