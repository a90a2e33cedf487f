"""What the ways of computing a dense layer share."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from elmgen.arrays import Array
from elmgen.codegen.kernels import Action, Kernel, kernels_for
from elmgen.codegen.stage import Setting, c_type
from elmgen.codegen.tally import Event
from elmgen.ops import Dense, IntDense
from elmgen.ops.dense.fixed import swings


@dataclass(frozen=True, eq=False)
class LayerFacts:
    """A layer, and what its bounds allow. `tops` are the largest inputs of a fixed-point layer."""

    name: str
    op: Dense | IntDense
    setting: Setting
    tops: Array | None = None
    values: Dense | IntDense | None = None
    """Weights and biases to put in the tables in place of the layer's own."""

    @cached_property
    def kernels(self) -> list[Kernel]:
        return kernels_for(self.setting.core, self.setting.precision, self.op.n_outputs, self.op.lanes)

    @cached_property
    def _sum_range(self) -> tuple[int, int]:
        if not isinstance(self.op, IntDense) or self.tops is None:
            return 0, 0
        least, greatest = self.op.sum_range(self.tops)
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
        if self.tops is None:
            return True
        if length not in self._swings:
            self._swings[length] = np.max(swings(self.op.weights, self.tops, length))
        return bool(self._swings[length] < 2 ** (bits - 1))

    def steps_that_fit(self, kernel: Kernel, most: int) -> int:
        """How many steps, taken from anywhere in the layer, are sure to fit the kernel's sums."""
        if self.tops is None or self.total_fits(kernel.sum_bits):
            return most
        each = np.vstack(swings(self.op.weights, self.tops, kernel.inputs))
        worst = np.cumsum(-np.sort(-each, axis=1)[:, :most], axis=1).max(axis=0)
        fitting = int((worst < 2 ** (kernel.sum_bits - 1)).sum())
        return most if fitting == len(worst) else fitting

    @property
    def shift(self) -> int:
        return self.op.shift if isinstance(self.op, IntDense) else 0

    @property
    def clamps(self) -> bool:
        """Whether some input takes an output past the range of its activation."""
        if not isinstance(self.op, IntDense) or not self.op.bits:
            return False
        least, greatest = (bound >> self.op.shift for bound in self._sum_range)
        return greatest >= 1 << self.op.bits or (least < 0 and not self.op.activation.skips_zeros)

    def plain_relu(self, sum_bits: int) -> bool:
        """Whether a kernel's own ReLU, which neither clamps nor flags, gives the outputs."""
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
    def width(self) -> str:
        """Tells the events of 64-bit totals from the others."""
        return "64" if self.total_dtype == np.int64 else ""

    @property
    def finish_event(self) -> str:
        return f"finish{self.width}" + (
            ".clamp" if self.clamps else ".relu" if self.op.activation.skips_zeros else ""
        )

    def padded(self, rows: int, inputs: int) -> Array:
        return np.pad(
            (self.values or self.op).weights, ((0, rows - self.op.n_outputs), (0, inputs - self.op.n_inputs))
        )

    def padded_bias(self, rows: int) -> Array:
        return np.pad((self.values or self.op).bias, (0, rows - self.op.n_outputs)).astype(self.total_dtype)

    def storage(self, kernel: Kernel) -> np.dtype[np.generic]:
        return np.dtype(kernel.storage or self.op.weights.dtype)


class Body(NamedTuple):
    """The unrolled steps of one turn of an inner loop."""

    actions: list[Action]
    counts: dict[str, int]

    @property
    def x_slots(self) -> range:
        return range(1 + max(action.x for action in self.actions))

    def events(self, copies: int, mean: float, worst: float) -> Iterator[Event]:
        return (Event(name, n * copies, n * mean, n * worst) for name, n in self.counts.items())


@cache
def body(kernel: Kernel, cells: int, steps: int, resident: bool = False) -> Body:
    actions = kernel.schedule(cells, steps, resident)
    kinds = Counter(action.kind for action in actions)
    runs = 1 + sum(a.kind == "mac" != b.kind for a, b in pairwise(actions))
    counts = {f"{kernel.name}.cell": kinds["mac"], f"{kernel.name}.input": kinds["input"]}
    return Body(actions, counts | ({"loads": runs} if kernel.registers else {}))


def unrollings(kernel: Kernel, cells: int, steps: int, for_size: bool) -> list[int]:
    """How many steps one turn of the inner loop may take."""
    most = 1 if for_size else max(1, kernel.unroll // cells)
    partial = [count for count in (1, 2, 4, 8, 16, 32) if count < steps]
    return [count for count in (*partial, steps) if count <= most]
