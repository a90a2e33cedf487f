"""A layer that keeps a sum for each output, and takes its inputs block by block.

The stage before it can then write one block at a time, and inputs that are zero can be skipped.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from elmgen.arrays import Array
from elmgen.codegen.costs import Count, count, repeated
from elmgen.codegen.kernels import Kernel
from elmgen.codegen.layer import Body, LayerFacts, body, iteration, unrollings
from elmgen.codegen.stage import Stage, Sweep, Table, round_up

_SKIPPABLE = 0.85  # more active than this, and no test pays for itself


class Tiles(NamedTuple):
    """`repeats` tiles of `cells` cells each, from output `row` on."""

    row: int
    repeats: int
    cells: int
    body: Body


@dataclass
class SummedLayer(Stage):
    template = "summed"
    facts: LayerFacts
    kernel: Kernel
    cells: int
    unroll: int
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
        self.name, self.n_inputs, self.n_outputs = facts.name, facts.op.n_inputs, facts.op.n_outputs
        self.turn = kernel.inputs * (1 if self.skip == "listed" else self.unroll)
        self.padded_inputs = round_up(self.n_inputs, self.turn)
        self.n_blocks = -(-self.n_inputs // self.block)
        self.rows = round_up(self.n_outputs, kernel.rows)
        self.n_sums = self.rows * kernel.lanes
        self.row_elements = self.rows // kernel.rows_per_element
        self.resumes = kernel.can_resume and facts.total_fits(kernel.sum_bits)
        """The kernel carries the totals itself. Otherwise it starts from zero, and its sums are added."""
        self.looped = bool(self.skip) or self.n_blocks > 1 or self.padded_inputs > self.turn
        self.start, self.finish = facts.setting.sweep(self.n_sums), facts.setting.sweep(self.n_outputs)

    @property
    def headers(self) -> tuple[str, ...]:
        return (self.kernel.header,)

    @property
    def scan_words(self) -> int:
        """Words of the caller's bytes that one turn scans. The list must have room for all that they hold."""
        fitting = (n for n in (4, 2) if self.n_inputs % (4 * n) == 0)
        return next((n for n in fitting if 4 * n // self.kernel.inputs <= self.capacity // 4), 1)

    @cached_property
    def tiles(self) -> list[Tiles]:
        """As few tiles as hold the rows, as even as can be."""
        total = self.rows // self.kernel.rows
        count = -(-total // self.cells)
        cells, larger = divmod(total, count)
        shapes = [(0, larger, cells + 1), (larger * (cells + 1) * self.kernel.rows, count - larger, cells)]
        steps = 1 if self.skip else self.unroll
        # With no output pointer to keep, one more register is free.
        roomier = replace(self.kernel, registers=self.kernel.registers and self.kernel.registers + 1)
        return [Tiles(row, n, cells, body(roomier, cells, steps)) for row, n, cells in shapes if n]

    @cached_property
    def tables(self) -> dict[str, Table]:
        matrix, kernel = self.facts.padded(self.rows, self.padded_inputs), self.kernel
        if self.skip:
            weights = kernel.pack(matrix)
        else:
            ends = np.cumsum([t.cells * kernel.rows for t in self.tiles for _ in range(t.repeats)])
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
        return self.capacity * 2 * max(self.facts.setting.isa.pointer_bytes, values)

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
        sums = tiles.cells * kernel.rows
        if self.resumes:
            ends = repeated(tiles.cells, f"{kernel.load}, {kernel.store}")
        else:
            flush = "2 load, 2 alu, add64, store" if self.facts.wide else "load, 2 alu"
            ends = repeated(tiles.cells, f"{kernel.store}, {repeated(kernel.rows, flush)}")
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
            if kernel.storage and kernel.inputs == 1 and 0 < kernel.spare(tiles.cells) < tiles.cells - 1:
                # So many sums leave no registers for the pointers.
                body += f", {self.unroll + 3} load, 3 stall, 2 store"
            yield count(
                body + f", {iteration(kernel, sums, self.unroll)}" * self.looped, 1, n * steps / self.unroll
            )
            yield count("jump", 0, -n * passes * self.looped)  # the last iteration falls through


def summed_layers(
    facts: LayerFacts, granule: int, longest: int, from_bytes: bool, offset: Array | None
) -> Iterator[SummedLayer]:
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
        widths = {-(-total // -(-total // cells)) for cells in range(1, min(kernel.cells, total) + 1)}
        for cells in sorted(widths):
            for unroll in unrollings(kernel, cells, steps, options.for_size) if block else ():
                assert block is not None
                span = round_up(block, unroll * kernel.inputs)
                if span == block or block == op.n_inputs:
                    yield SummedLayer(facts, kernel, cells, unroll, span, offset=offset)
                    if may_skip and cells == total and not kernel.vector and unroll <= most_tests:
                        yield SummedLayer(facts, kernel, cells, unroll, span, "tested", offset=offset)
            if capacity and (from_bytes or whole or sizes):
                in_place = from_bytes and op.n_inputs % 4 == 0
                span = round_up(op.n_inputs if in_place else (whole + sizes or [32])[0], kernel.inputs)
                # With 64-bit totals, Clang spills the sums of a longer body.
                for unroll in (u for u in (1, 2, 4)[: 3 - facts.wide] if u * cells <= kernel.unroll):
                    yield SummedLayer(
                        facts, kernel, cells, unroll, span, "listed", capacity, in_place, offset
                    )
