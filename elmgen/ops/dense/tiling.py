"""What the ways of computing a dense layer share."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from elmgen.arrays import Array
from elmgen.backend.costs import Count, repeated
from elmgen.backend.isa.portable import SOFT_REAL
from elmgen.backend.kernels import Action, Kernel
from elmgen.backend.stage import Setting, Stage, c_type, round_up
from elmgen.ops.dense.fixed import IntDense, swings
from elmgen.ops.dense.real import Dense

_WIDENED_WEIGHTS = 3
_MOST_PADDING = 512


@dataclass(frozen=True, eq=False)
class LayerFacts:
    """A layer, and what its bounds allow. `upper` bounds the inputs of a fixed-point layer."""

    name: str
    op: Dense | IntDense
    setting: Setting
    upper: Array | None = None
    values: Dense | IntDense | None = None
    """Weights and biases to put in the tables in place of the layer's own."""

    @cached_property
    def kernels(self) -> list[Kernel]:
        """Those that can compute the layer with exactly the reference's result."""
        setting, isa, n_outputs = self.setting, self.setting.isa, self.op.n_outputs
        if not setting.fixed:
            tuned = isa.float_kernels if setting.precision == "float" else isa.double_kernels
            return [k for k in (setting.core.fpu and tuned) or SOFT_REAL if k.lanes == self.op.lanes]
        kernels = [k for k in isa.integer_kernels if k.vector or self._padding(k) <= _MOST_PADDING]
        wide = [kernel for kernel in kernels if kernel.storage == "int16" and not kernel.paired]
        if setting.precision == "int16":
            return wide
        narrow = [kernel for kernel in kernels if kernel not in wide]
        # A lone row would leave most of a micro-tile empty, which costs as much flash as wider weights.
        return narrow + wide * (n_outputs <= _WIDENED_WEIGHTS and n_outputs % narrow[0].rows > 0)

    def _padding(self, kernel: Kernel) -> int:
        """The bytes of zeros that its rows add to the weights, beyond those of a kernel with two."""
        rows = round_up(self.op.n_outputs, kernel.rows) - round_up(self.op.n_outputs, 2)
        return rows * self.op.n_inputs * self.storage(kernel).itemsize // kernel.rows_per_element

    @cached_property
    def _sum_range(self) -> tuple[int, int]:
        if not isinstance(self.op, IntDense) or self.upper is None:
            return 0, 0
        least, greatest = self.op.sum_range(self.upper)
        return int(least.min()), int(greatest.max())

    def total_fits(self, bits: int) -> bool:
        """Whether every running sum, bias included, fits `bits` bits."""
        least, greatest = self._sum_range
        return -(2 ** (bits - 1)) <= least and greatest < 2 ** (bits - 1) and self.shift < bits

    @cached_property
    def _swings(self) -> dict[int, float]:
        return {}

    def run_fits(self, length: int, bits: int) -> bool:
        """Whether the sum over each aligned run of `length` inputs fits `bits` bits, without the bias."""
        if self.upper is None:
            return True
        if length not in self._swings:
            self._swings[length] = np.max(swings(self.op.weights, self.upper, length))
        return bool(self._swings[length] < 2 ** (bits - 1))

    def steps_that_fit(self, kernel: Kernel, most: int) -> int:
        """How many steps, taken from anywhere in the layer, are sure to fit the kernel's sums."""
        if self.upper is None or self.total_fits(kernel.sum_bits):
            return most
        each = np.vstack(swings(self.op.weights, self.upper, kernel.inputs))
        worst = np.cumsum(-np.sort(-each, axis=1)[:, :most], axis=1).max(axis=0)
        fitting = int((worst < 2 ** (kernel.sum_bits - 1)).sum())
        return most if fitting == len(worst) else fitting

    @property
    def shift(self) -> int:
        return self.op.shift if isinstance(self.op, IntDense) else 0

    @property
    def gives_sums(self) -> bool:
        """Whether its outputs are the 32-bit results of a fixed-point build."""
        return isinstance(self.op, IntDense) and not self.op.bits

    @property
    def clamps(self) -> bool:
        """Whether some input takes an output past the range of its activation."""
        if not isinstance(self.op, IntDense) or not self.op.bits:
            return False
        least, greatest = (bound >> self.op.shift for bound in self._sum_range)
        return greatest >= 1 << self.op.bits or (least < 0 and not self.op.activation.skips_zeros)

    def kernel_activates(self, sum_bits: int) -> bool:
        """Whether the kernel's own clamp at zero, which flags nothing, is all that the activation needs."""
        return (
            self.op.activation.skips_zeros
            and not self.clamps
            and (not self.setting.fixed or 1 <= self.shift < sum_bits)
        )

    @cached_property
    def total_dtype(self) -> np.dtype[np.generic]:
        if isinstance(self.op, Dense):
            return self.op.weights.dtype
        return np.dtype(np.int32 if self.total_fits(32) else np.int64)

    @property
    def total_type(self) -> str:
        return c_type(self.total_dtype)

    @property
    def wide(self) -> bool:
        """Whether the totals take 64 bits."""
        return self.total_dtype == np.int64

    @cached_property
    def move(self) -> str:
        """The operations that copy one total from a table."""
        return "2 fetch, 2 store" if self.wide else "fetch, store" if self.setting.fixed else "ffetch, fstore"

    @cached_property
    def activate(self) -> str:
        """The operations that iteration one total, in a register, into an output."""
        if not self.setting.fixed:
            return "fbits, 2 alu" * (not self.op.activation.is_linear)
        shift = "shift64" if self.wide else "shift"
        if self.clamps:
            return f"{shift}, test, step" + ", alu" * (self.op.activation.skips_zeros + 2 * self.wide)
        return "saturate" + ", 3 alu" * self.wide if self.op.activation.skips_zeros else shift

    @property
    def clamping(self) -> Count:
        """What an output adds when it is out of range."""
        return Count("step" if self.clamps else "", 1, 0, self.op.n_outputs)

    def padded(self, rows: int, inputs: int) -> Array:
        return np.pad(
            (self.values or self.op).weights, ((0, rows - self.op.n_outputs), (0, inputs - self.op.n_inputs))
        )

    def padded_bias(self, rows: int) -> Array:
        return np.pad((self.values or self.op).bias, (0, rows - self.op.n_outputs)).astype(self.total_dtype)

    def storage(self, kernel: Kernel) -> np.dtype[np.generic]:
        return np.dtype(kernel.storage or self.op.weights.dtype)


@dataclass
class Tiled(Stage):
    """A layer that a kernel computes, `micro_tiles` at a time, with `unroll` steps to an iteration."""

    saves_registers = True
    facts: LayerFacts
    kernel: Kernel
    micro_tiles: int
    unroll: int

    def __post_init__(self) -> None:
        self.name, self.n_outputs = self.facts.name, self.facts.op.n_outputs
        self.headers = (self.kernel.header,)

    def all_active(self) -> Self:
        op, shift = self.facts.op, self.facts.shift
        active = replace(op, weights=np.zeros_like(op.weights), bias=np.full_like(op.bias, 1 << shift))
        return replace(self, facts=replace(self.facts, values=active))


class Body(NamedTuple):
    """The unrolled steps of one iteration of an inner loop."""

    actions: list[Action]
    operations: str

    @property
    def x_slots(self) -> range:
        return range(1 + max(action.x for action in self.actions))


@cache
def body(kernel: Kernel, micro_tiles: int, steps: int, resident: bool = False) -> Body:
    actions = kernel.schedule(micro_tiles, steps, resident)
    kinds = Counter(action.kind for action in actions)
    runs = 1 + sum(a.kind == "mac" != b.kind for a, b in pairwise(actions))
    parts = repeated(kinds["mac"], kernel.mac), repeated(kinds["input"], kernel.input), f"{runs} stall"
    # It takes four independent float sums to keep a PC busy.
    idle = (
        steps
        * max(0, 4 - micro_tiles * (1 if kernel.vector else kernel.rows * kernel.lanes))
        * (not kernel.storage)
    )
    return Body(actions, ", ".join([*parts, f"{idle} latency"]))


def iteration(kernel: Kernel, sums: int, unroll: int) -> str:
    """The operations that close an inner loop."""
    if not kernel.storage:
        return f"2 step, {sums * (1 if kernel.vector else kernel.lanes)} fcarry, loop"
    return f"step, {'step' if unroll > 1 else 'advance'}, {sums} carry, loop"


def unrollings(kernel: Kernel, micro_tiles: int, steps: int, for_size: bool) -> list[int]:
    """How many steps one iteration of the inner loop may take."""
    most = 1 if for_size else max(1, kernel.unroll // micro_tiles)
    partial = [count for count in (1, 2, 4, 8, 16, 32) if count < steps]
    return [count for count in (*partial, steps) if count <= most]
