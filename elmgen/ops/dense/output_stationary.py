"""A layer that has all its inputs at hand, and finishes one tile of outputs after another."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from elmgen.arrays import Array
from elmgen.backend.costs import Count, count, repeated
from elmgen.backend.kernels import Kernel
from elmgen.backend.stage import Producer, Stored, c_type, round_up
from elmgen.ir.precision import SEGMENT
from elmgen.ops.dense.tiling import Body, LayerFacts, Tiled, body, iteration, unrollings

_MAX_TILE_ROWS = 64


@dataclass
class OutputStationary(Tiled, Producer):
    template = "output_stationary"
    resident: bool
    """The inputs stay in registers."""
    segment: int | None
    """Inputs after which the sums move to wider totals, if they could overflow the kernel."""
    leaves_negatives: bool = False
    """The next layer skips whatever is not positive, which does the work of the activation."""

    def __post_init__(self) -> None:
        facts, kernel = self.facts, self.kernel
        super().__post_init__()
        self.rows = self.granule = self.micro_tiles * kernel.rows
        self.n_tiles = -(-self.n_outputs // self.rows)
        self.padded_inputs = round_up(facts.op.n_inputs, self.segment or self.unroll * kernel.inputs)
        self.n_segments = self.padded_inputs // self.segment if self.segment else 1
        self.iterations = self.padded_inputs // (self.n_segments * self.unroll * kernel.inputs)
        self.tile_weights = self.padded_inputs * self.rows // kernel.rows_per_element
        self.weight_type = c_type(facts.storage(kernel))
        weight_bytes = self.tile_weights * facts.storage(kernel).itemsize
        self.seamless = weight_bytes % facts.total_dtype.itemsize == 0
        """Each tile starts where the weights of the one before it end."""
        self.tile_bytes = (
            round_up(weight_bytes, facts.total_dtype.itemsize) + self.rows * facts.total_dtype.itemsize
        )
        self.kernel_activates = facts.kernel_activates(kernel.sum_bits) and not self.segment

    @property
    def body(self) -> Body:
        return body(self.kernel, self.micro_tiles, self.unroll, self.resident)

    @cached_property
    def tiles(self) -> list[tuple[Array, Array]]:
        """The biases and the packed weights of each tile."""
        rows = self.n_tiles * self.rows
        weights = np.split(self.facts.padded(rows, self.padded_inputs), self.n_tiles)
        biases = np.split(self.facts.padded_bias(rows), self.n_tiles)
        return [(bias, self.kernel.pack(tile)) for bias, tile in zip(biases, weights, strict=True)]

    @property
    def table_bytes(self) -> int:
        return self.n_tiles * self.tile_bytes

    @property
    def stack_bytes(self) -> int:
        return 0 if self.kernel_activates else self.rows * (self.facts.total_dtype.itemsize + 4)

    def stored(self) -> Iterator[Stored]:
        yield Stored(f"{self.name}_tiles", [member for tile in self.tiles for member in tile], self.n_tiles)

    def into_registers(self) -> Self:
        return replace(self, leaves_negatives=False)

    def counts(self) -> Iterator[Count]:
        facts, kernel, micro_tiles = self.facts, self.kernel, self.micro_tiles
        segments = self.n_tiles * self.n_segments
        yield count(self.body.operations, 1, segments * self.iterations)
        yield count(repeated(micro_tiles, kernel.load), 1, segments)
        yield count("2 step" if self.resident else "3 step", 1, self.n_tiles)
        yield count("loop", self.n_tiles > 1, self.n_tiles)
        yield count("address, 2 step")
        if self.iterations > 1:
            yield count("2 step", 1, segments)
            yield count(iteration(kernel, self.rows, self.unroll), 1, segments * self.iterations)
        if self.resident:
            yield count(kernel.input, self.unroll, self.unroll)
        if self.kernel_activates:
            yield count(
                kernel.store if self.leaves_negatives else kernel.activate,
                micro_tiles,
                self.n_tiles * micro_tiles,
            )
            return
        yield count(kernel.store, micro_tiles, segments * micro_tiles)
        yield count(
            facts.activate + ", load, store, latency" * kernel.vector,
            1 if kernel.vector else self.rows,
            self.n_tiles * self.rows,
        )
        yield facts.clamping._replace(copies=self.rows)
        if self.segment:
            yield count(
                "2 load, alu, add64, store" if facts.wide else "load, alu", self.rows, segments * self.rows
            )
            yield count(facts.move, self.rows, self.n_tiles * self.rows)
            yield count("step, loop", 1, segments)


def output_stationary(facts: LayerFacts) -> Iterator[OutputStationary]:
    """Every way of computing the layer like this."""
    n_inputs, for_size = facts.op.n_inputs, facts.setting.options.for_size
    for kernel in facts.kernels:
        steps = -(-n_inputs // kernel.inputs)
        # Tiles have a power of two of rows, so that they divide the blocks that the next layer takes.
        for micro_tiles in (1, 2, 4, 8, 16):
            if (
                micro_tiles > kernel.micro_tiles
                or micro_tiles * kernel.rows > _MAX_TILE_ROWS
                or kernel.lanes > 1
            ):
                continue
            for unroll in unrollings(kernel, micro_tiles, steps, for_size):
                if facts.total_fits(kernel.sum_bits) and kernel.can_resume:
                    yield OutputStationary(facts, kernel, micro_tiles, unroll, False, None)
                    if unroll == steps and kernel.holds_inputs(micro_tiles, steps):
                        yield OutputStationary(facts, kernel, micro_tiles, unroll, True, None)
                elif segment := _segment(facts, kernel, unroll * kernel.inputs):
                    yield OutputStationary(facts, kernel, micro_tiles, unroll, False, segment)


def _segment(facts: LayerFacts, kernel: Kernel, per_iteration: int) -> int | None:
    """A long run of whole iterations whose sums fit, and that leaves little padding."""
    n_inputs, parts = facts.op.n_inputs, 1
    while (
        length := round_up(-(-n_inputs // parts), max(per_iteration, 16 * (parts > 1)))
    ) > SEGMENT or parts == 1:
        if length % per_iteration == 0 and facts.run_fits(length, kernel.sum_bits):
            return length
        parts += 1 + parts // 2
        if length <= per_iteration:
            break
    return SEGMENT if SEGMENT % per_iteration == 0 else None
