"""Lowering to fixed point."""

from dataclasses import replace

import numpy as np

from elmgen.arrays import Array
from elmgen.calibration.ranges import Ranges
from elmgen.ir import Affine, Op, Precision, Program, Quantizing, Role, Value
from elmgen.quantize.rows import blended_rows
from elmgen.schema import Schema


def to_fixed(double: Program, precision: Precision, schema: Schema, ranges: Ranges, rows: Array) -> Program:
    """Quantise one operation after another, each on the integers that those before it really produce."""
    for op in double.ops[1:]:
        op.input_bits(precision, first=False)  # refuses at once what has no fixed-point form
    blended = blended_rows(rows, schema, ranges, double)
    state = Quantizing(
        precision,
        ranges,
        schema.integer_type,
        scores=bool(schema.classes),
        rest=list(double.ops),
        exact=blended,
        extremes=_extreme_rows(double, rows),
        integers=blended,
        value=Value(Role.UNCHECKED, precision.real, np.full(double.n_inputs, np.inf)),
        meaning=Affine.identity(double.n_inputs),
    )
    ops: list[Op] = []
    while state.rest:
        made, state = state.rest[0].quantized(replace(state, rest=state.rest[1:]))
        for op in made:
            value, integers = op.output_type(state.value), Program((op,)).evaluate(state.integers)
            state = replace(state, value=value, integers=integers.astype(value.dtype, copy=False))
        ops += made
    return Program(tuple(ops))


def _extreme_rows(double: Program, rows: Array) -> Array:
    """The real rows that matter for ranges: all of a small sample, else those farthest from the mean."""
    count = max(256, (1 << 22) // max(op.n_outputs for op in double.ops))
    if len(rows) <= count:
        return rows
    scaled = double[:1].evaluate(rows)
    return np.asarray(rows[np.argsort(np.linalg.norm(scaled - scaled.mean(axis=0), axis=1))[-count:]])
