"""Small layers written out in full: their weights become operands, and their values stay in registers."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from elmgen.arrays import Array
from elmgen.backend.costs import Count, count
from elmgen.backend.stage import Setting, Stage, Table
from elmgen.ops.dense.tiling import LayerFacts, Tiled

_MOST_WEIGHTS = 640
_FLOATS_HELD = 14


class Part(NamedTuple):
    """One of the layers, as the templates' shared pieces take it."""

    name: str
    facts: LayerFacts
    weights: Table
    bias: Table


@dataclass
class Unrolled(Stage):
    """The last layers of a program. Each output of the last but one goes straight into the readout's sums."""

    template = "unrolled"
    name = "layers"
    layers: list[LayerFacts]
    offset: Array | None

    def __post_init__(self) -> None:
        readout = self.layers[-1].op
        self.n_outputs, self.lanes = readout.n_outputs, readout.lanes

    @cached_property
    def parts(self) -> list[Part]:
        return [
            Part(
                facts.name,
                facts,
                Table(f"{facts.name}_matrix", facts.op.weights.ravel(), False),
                Table(f"{facts.name}_bias", facts.padded_bias(facts.op.n_outputs), False),
            )
            for facts in self.layers
        ]

    @cached_property
    def tables(self) -> dict[str, Table]:
        offset = {} if self.offset is None or not self.offset.any() else self._tables(offset=self.offset)
        return {table.name: table for part in self.parts for table in (part.weights, part.bias)} | offset

    @property
    def table_bytes(self) -> int:
        return 0

    @property
    def stack_bytes(self) -> int:
        """Any value may be spilled."""
        return 4 * sum(facts.op.n_inputs for facts in self.layers[:-1]) + 4 * self.n_outputs * self.lanes

    def counts(self) -> Iterator[Count]:
        setting, sums = self.layers[0].setting, self.n_outputs * self.lanes
        held = setting.isa.held if setting.fixed else _FLOATS_HELD
        real = "f" * (not setting.fixed)
        weight = "constant16" if setting.precision == "int16" else "constant"
        product, bias = (
            (f"{weight}, mac", "address") if setting.fixed else ("fconstant, fmul, stall, fadd", "fconstant")
        )
        for facts in self.layers:
            op = facts.op
            products = int(np.count_nonzero(op.weights)) if setting.fixed else op.weights.size
            last = facts is self.layers[-1]
            live = sums if last else op.n_inputs + sums * (facts is self.layers[-2])
            spilled = min(max(0, live / held - 1), 1)
            yield count(product, products, products)
            # A spilled input is written once, and a spilled sum after every product.
            loads, stores = spilled * products, spilled * (products if last else op.n_inputs)
            yield count(f"stall, {real}load", loads, loads)
            yield count(f"{real}store", stores, stores)
            yield count(f"{bias}, {facts.activate}", op.n_outputs, op.n_outputs)
        n_inputs = self.layers[0].op.n_inputs
        yield count("stall, read" if setting.fixed else "stall, fload", n_inputs, n_inputs)
        yield count("store" if setting.fixed else "fadd, fstore", sums, sums)


def unrolled(stages: list[Stage], offset: Array | None) -> Iterator[list[Stage]]:
    """The stages with their last layers written out in full, for each number of layers that can be."""
    layers: list[LayerFacts] = []
    while isinstance(last := stages[-1], Tiled):
        layers, stages = [last.facts, *layers], stages[:-1]
        if not _can_be_unrolled(layers, last.facts.setting):
            return
        yield [*stages[:-1], stages[-1].into_registers(), Unrolled(layers, offset)]


def _can_be_unrolled(layers: list[LayerFacts], setting: Setting) -> bool:
    options, core, isa = setting.options, setting.core, setting.isa
    # These options read the layers' tables or their inputs, and AVR cannot fold a table into its code.
    if options.self_test or options.learn or options.novelty or options.for_size or isa.separate_flash:
        return False
    in_hardware = setting.fixed or (core.fpu > 0 and setting.precision == "float")
    # The order of a float sum differs only in a narrow readout.
    ordered = all(facts.op.lanes == 1 for facts in layers[:-1])
    small = sum(facts.op.weights.size for facts in layers) <= _MOST_WEIGHTS
    return in_hardware and ordered and small and not any(facts.wide for facts in layers)
