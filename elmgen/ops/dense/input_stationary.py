"""A layer that keeps a sum for each output, and takes its inputs block by block.

The stage before it can then write one block at a time, and inputs that are zero can be skipped.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from elmgen.arrays import Array
from elmgen.backend.costs import Count, count, repeated
from elmgen.backend.stage import Consumer, Stage, Sweep, Table, round_up
from elmgen.ops.dense.tiling import Body, LayerFacts, Tiled, body, iteration, unrollings
from elmgen.ops.dense.unrolled import unrolled

_SKIPPABLE = 0.85  # more active than this, and no test pays for itself


class Tiles(NamedTuple):
    """`repeats` tiles of `micro_tiles` micro-tiles each, from output `row` on."""

    row: int
    repeats: int
    micro_tiles: int
    body: Body


@dataclass
class InputStationary(Tiled, Consumer):
    template = "input_stationary"
    block: int
    skip: str | None = None
    """"tested": the only tile passes over zero inputs. "listed": the others are listed once for all tiles."""
    capacity: int = 0
    """The entries of that list."""
    reads_bytes: bool = False
    """The inputs are the caller's own bytes."""
    offset: Array | None = None
    """What a floating-point readout adds last."""

    def __post_init__(self) -> None:
        facts, kernel = self.facts, self.kernel
        super().__post_init__()
        self.n_inputs, self.sum_type = facts.op.n_inputs, facts.total_type
        self.per_iteration = kernel.inputs * (1 if self.skip == "listed" else self.unroll)
        self.padded_inputs = round_up(self.n_inputs, self.per_iteration)
        self.n_blocks = -(-self.n_inputs // self.block)
        self.rows = round_up(self.n_outputs, kernel.rows)
        self.n_sums = self.rows * kernel.lanes
        self.row_elements = self.rows // kernel.rows_per_element
        self.resumes = kernel.can_resume and facts.total_fits(kernel.sum_bits)
        """The kernel carries the totals itself. Otherwise it starts from zero, and its sums are added."""
        self.looped = bool(self.skip) or self.n_blocks > 1 or self.padded_inputs > self.per_iteration
        self.start, self.finish = facts.setting.sweep(self.n_sums), facts.setting.sweep(self.n_outputs)

    @property
    def scan_words(self) -> int:
        """Words of the caller's bytes that one iteration scans. The list has room for all they hold."""
        fitting = (n for n in (4, 2) if self.n_inputs % (4 * n) == 0)
        return next((n for n in fitting if 4 * n // self.kernel.inputs <= self.capacity // 4), 1)

    @cached_property
    def tiles(self) -> list[Tiles]:
        """As few tiles as hold the rows, as even as can be."""
        total = self.rows // self.kernel.rows
        count = -(-total // self.micro_tiles)
        micro_tiles, larger = divmod(total, count)
        shapes = [
            (0, larger, micro_tiles + 1),
            (larger * (micro_tiles + 1) * self.kernel.rows, count - larger, micro_tiles),
        ]
        steps = 1 if self.skip else self.unroll
        # With no output pointer to keep, one more register is free.
        roomier = replace(self.kernel, registers=self.kernel.registers and self.kernel.registers + 1)
        return [
            Tiles(row, n, micro_tiles, body(roomier, micro_tiles, steps))
            for row, n, micro_tiles in shapes
            if n
        ]

    @cached_property
    def tables(self) -> dict[str, Table]:
        matrix, kernel = self.facts.padded(self.rows, self.padded_inputs), self.kernel
        if self.skip:
            weights = kernel.pack(matrix)
        else:
            ends = np.cumsum([t.micro_tiles * kernel.rows for t in self.tiles for _ in range(t.repeats)])
            blocks = (matrix[:, start : start + self.block] for start in range(0, self.n_inputs, self.block))
            weights = np.concatenate([kernel.pack(tile) for b in blocks for tile in np.split(b, ends[:-1])])
        bias = np.pad(self.facts.padded_bias(self.rows)[:, None], ((0, 0), (0, kernel.lanes - 1))).ravel()
        offset = {} if self.offset is None or not self.offset.any() else self._tables(offset=self.offset)
        packed = Table(f"{self.name}_weights", weights, collapses=False, aligned=True)
        return {"weights": packed, **self._tables(False, bias=bias), **offset}

    @property
    def table_bytes(self) -> int:
        weights = self.padded_inputs * self.row_elements * self.facts.storage(self.kernel).itemsize
        offsets = self.offset.nbytes if self.offset is not None and self.offset.any() else 0
        return weights + self.sums_bytes + offsets

    @property
    def sums_bytes(self) -> int:
        return self.n_sums * self.facts.total_dtype.itemsize

    @property
    def stack_bytes(self) -> int:
        values = self.kernel.inputs * self.facts.setting.value_bytes
        return self.sums_bytes + self.capacity * 2 * max(self.facts.setting.isa.pointer_bytes, values)

    def alternatives(self, earlier: list[Stage]) -> Iterator[list[Stage]]:
        return unrolled([*earlier, self], self.offset)

    def counts(self) -> Iterator[Count]:
        kernel, facts = self.kernel, self.facts
        yield count("2 address, 2 step")
        # Compilers vectorise the copy of the biases.
        start = Sweep(-(-self.n_sums // 8), 1) if kernel.vector else self.start
        yield from start.counts(facts.move)
        yield from self.finish.counts(self._finishing)
        yield facts.clamping._replace(copies=self.finish.unroll)
        steps = self.padded_inputs // kernel.inputs
        active = steps * facts.op.activity[min(kernel.inputs, 2) - 1] if self.skip else steps
        passes = worst_passes = float(self.n_blocks)
        if self.skip == "listed":
            words = self.scan_words if self.reads_bytes else 1
            entry = f"store, {kernel.inputs} write, 2 step, test"
            if self.reads_bytes:
                each = 4 // kernel.inputs
                yield count("stall, load, test, jump", words, self.n_inputs / 4)
                yield count("2 step, test, loop", 1, self.n_inputs / (4 * words))
                yield Count("test, jump", words * each, min(steps, 2 * active), steps)
                yield Count(
                    f"{kernel.inputs} step, store, {kernel.inputs} write, step", words * each, active, steps
                )
            else:
                yield count(f"stall, {self._tested}, 2 step, test, loop", 1, steps)
                yield Count("jump", 0, steps - active, 0)
                yield Count(entry, 1, steps if kernel.vector else active, steps)
            room = self.capacity - (4 * words // kernel.inputs - 1) * self.reads_bytes
            passes = max(passes, 2 * active / (room + self.capacity) + self.n_blocks / 2)
            worst_passes = self.n_blocks * -(-steps // (self.n_blocks * room))
            yield Count("call, 9 save, 8 step, 3 test", 1, passes, worst_passes)
            yield Count(f"{entry}, jump", self.unroll > 1, self.n_blocks * (self.unroll - 1) / 2, 0)
        for tiles in self.tiles:
            yield from self._tile_counts(tiles, steps, active, passes, worst_passes)

    @property
    def _tested(self) -> str:
        """The load of one step's inputs, to see whether they are zero."""
        return "read" if self.facts.setting.fixed and self.kernel.inputs == 1 else "load"

    @property
    def _finishing(self) -> str:
        facts, lanes = self.facts, self.kernel.lanes
        if facts.setting.fixed:
            return f"{1 + facts.wide} load, {facts.activate}, {'store' if facts.gives_sums else 'write'}"
        offset = ", ffetch, fadd" * (self.offset is not None and bool(self.offset.any()))
        return f"{lanes} fload, {lanes - 1} fadd, {facts.activate}, fstore{offset}"

    def _tile_counts(
        self, tiles: Tiles, steps: int, active: float, passes: float, worst_passes: float
    ) -> Iterator[Count]:
        n, kernel, body = tiles.repeats, self.kernel, tiles.body.operations
        sums = tiles.micro_tiles * kernel.rows
        if self.resumes:
            ends = repeated(tiles.micro_tiles, f"{kernel.load}, {kernel.store}")
        else:
            flush = "2 load, 2 alu, add64, store" if self.facts.wide else "load, 2 alu"
            ends = repeated(tiles.micro_tiles, f"{kernel.store}, {repeated(kernel.rows, flush)}")
        ends += ", stall, step" + ", 2 stall, 4 step, 2 load, store, loop" * (n > 1)
        if n > 1:
            yield Count("6 step, 4 store, stall, load, jump", 1, passes, worst_passes)
        yield Count(ends, 1, n * passes, n * worst_passes)
        if self.skip == "listed":
            active += self.n_blocks * (self.unroll - 1) / 2
            keeps = ", step, store" * (n > 1 or tiles.row < self.tiles[-1].row)
            yield Count(f"load, stall, {body}{keeps}", self.unroll, n * active, n * steps)
            yield Count(f"step, {2 * sums} carry, loop", 1, n * active / self.unroll, n * steps / self.unroll)
        elif self.skip == "tested":
            yield count(f"stall, {self._tested}, test", self.unroll, steps)
            yield Count(f"{body}, step, {2 * sums} carry", self.unroll, active, steps)
            yield Count("2 step, jump", self.unroll, steps - active, 0)
            yield count("step, loop", 1, steps / self.unroll)
        else:
            if (
                kernel.storage
                and kernel.inputs == 1
                and 0 < kernel.spare(tiles.micro_tiles) < tiles.micro_tiles - 1
            ):
                # So many sums leave no registers for the pointers.
                body += f", {self.unroll + 3} load, 3 stall, 2 store"
            yield count(
                body + f", {iteration(kernel, sums, self.unroll)}" * self.looped, 1, n * steps / self.unroll
            )
            yield count("jump", 0, -n * passes * self.looped)  # the last iteration falls through


def input_stationary(
    facts: LayerFacts, granule: int, longest: int, from_bytes: bool, offset: Array | None
) -> Iterator[InputStationary]:
    """Every way of computing the layer like this, in blocks of up to `longest` inputs.

    Unless one block holds all the inputs, each is a multiple of `granule`.
    """
    op, options = facts.op, facts.setting.options
    sizes = [size for size in (1024, 512, 256, 128, 64, 32) if size <= longest and size % granule == 0]
    most_tests = 4 if facts.setting.isa.unrolls else 1
    whole = [op.n_inputs] * (op.n_inputs <= 2 * longest)
    for kernel in facts.kernels:
        steps, total = -(-op.n_inputs // kernel.inputs), -(-op.n_outputs // kernel.rows)
        block = next((b for b in whole + sizes if facts.run_fits(b, kernel.sum_bits)), None)
        may_skip = not (options.constant_time or options.for_size) and kernel.inputs <= 2
        may_skip = may_skip and op.activity[kernel.inputs - 1] < _SKIPPABLE
        entries = min(facts.setting.isa.list_entries, round_up(steps, 4))
        capacity = facts.steps_that_fit(kernel, entries) // 4 * 4 if may_skip else 0
        widths = {
            -(-total // -(-total // micro_tiles))
            for micro_tiles in range(1, min(kernel.micro_tiles, total) + 1)
        }
        for micro_tiles in sorted(widths):
            for unroll in unrollings(kernel, micro_tiles, steps, options.for_size) if block else ():
                assert block is not None
                span = round_up(block, unroll * kernel.inputs)
                if span == block or block == op.n_inputs:
                    yield InputStationary(facts, kernel, micro_tiles, unroll, span, offset=offset)
                    if may_skip and micro_tiles == total and not kernel.vector and unroll <= most_tests:
                        yield InputStationary(
                            facts, kernel, micro_tiles, unroll, span, "tested", offset=offset
                        )
            if capacity and (from_bytes or whole or sizes):
                in_place = from_bytes and op.n_inputs % 4 == 0
                span = round_up(op.n_inputs if in_place else (whole + sizes or [32])[0], kernel.inputs)
                # With 64-bit totals, Clang spills the sums of a longer body.
                for unroll in (u for u in (1, 2, 4)[: 3 - facts.wide] if u * micro_tiles <= kernel.unroll):
                    yield InputStationary(
                        facts, kernel, micro_tiles, unroll, span, "listed", capacity, in_place, offset
                    )
