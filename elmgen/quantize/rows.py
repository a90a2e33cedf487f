"""Rows on which to calibrate and measure the precisions."""

from dataclasses import replace

import numpy as np

from elmgen.arrays import Array
from elmgen.calibration.ranges import Ranges
from elmgen.ir import Layer, Program
from elmgen.ops.dense.rounding import ROWS_PER_WEIGHT
from elmgen.schema import Schema

_FEWEST_ROWS, _MOST_CELLS = 2048, 1 << 23
_ACTIVITY_ROWS = 512


def blended_rows(rows: Array, schema: Schema, ranges: Ranges, program: Program) -> Array:
    """New rows close to the real ones.

    The float64 model labels them, so there can be more than there is data, and the real rows are left
    unseen for an honest measure of the loss.
    """
    rng = np.random.default_rng(0)
    widest = max(layer.n_inputs for layer in program.layers)
    count = max(_FEWEST_ROWS, min(ROWS_PER_WEIGHT * widest, _MOST_CELLS // widest))
    near, far = (rows[rng.integers(len(rows), size=count)].astype(float) for _ in range(2))
    blended = near + rng.uniform(-0.1, 0.3, (count, 1)) * (far - near)
    # With few rows for so many inputs, new data will leave the space that they span.
    jitter = min(0.5, (schema.n_inputs / len(rows)) ** 2)
    blended += jitter * schema.deviation * rng.standard_normal(blended.shape, np.float32)
    categorical = list(schema.categories)
    blended[:, categorical] = near[:, categorical]
    blended = np.clip(blended, ranges.low, ranges.high)
    return np.asarray(np.rint(blended) if schema.integer_type else blended)


def with_activity(program: Program, rows: Array) -> Program:
    """Record how often the inputs of each layer are zero, from which the planner decides what to skip."""
    values, ops = rows[:: max(1, len(rows) // _ACTIVITY_ROWS)], []
    for op in program.ops:
        if isinstance(op, Layer):
            active = values != 0
            pairs = np.logical_or.reduceat(active, np.arange(0, op.n_inputs, 2), axis=1)
            op = replace(op, activity=np.array([active.mean(), pairs.mean()]).round(3))
        ops.append(op)
        values = op.evaluate(values)
    return Program(tuple(ops))
