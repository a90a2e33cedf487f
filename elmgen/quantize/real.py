"""Lowering to floating point."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from elmgen.arrays import Array
from elmgen.calibration.ranges import Ranges
from elmgen.errors import ElmgenError
from elmgen.ir import Affine, Op, Program, Value
from elmgen.ops import Normalize, Output
from elmgen.ops.scale.real import SUPPORTED, to_24_bits
from elmgen.quantize.fold import body_for, merged

_MAX_REACH = 2.0**40


def to_double(program: Program, ranges: Ranges, rows: Array, centre_outputs: bool) -> Program:
    """A learner's program as the `double` build runs it, between the ways in and out."""
    way_in = Normalize.of(ranges, _MAX_REACH)
    with np.errstate(over="ignore", invalid="ignore"):  # each layer refuses what is not finite
        *body, readout = merged(body_for(program, way_in.offset, way_in.gain))
    centre = to_24_bits(program.evaluate(rows[:256]).mean(axis=0) * centre_outputs)
    steps = np.ones_like(centre)
    return _with_widest_reach(
        way_in, [*body, readout.followed_by(Affine(steps, 0 - centre)), Output(steps, centre)]
    )


def to_float(double: Program) -> Program:
    way_in, *rest = (op.narrowed() for op in double.body.ops)
    assert isinstance(way_in, Normalize)
    return Program((*(op.narrowed() for op in double.preprocessing), *_with_widest_reach(way_in, rest).ops))


def may_overflow(types: Sequence[Value]) -> bool:
    return not all(value.upper.max() < float(np.finfo(value.dtype).max) / 8 for value in types)


def _with_widest_reach(way_in: Normalize, rest: Sequence[Op]) -> Program:
    """Inputs are limited no more than it takes to rule out overflow."""
    real, reach = way_in.offset.dtype, _MAX_REACH
    while may_overflow((program := Program((replace(way_in, reach=reach), *rest))).types(real)):
        reach /= 2
        if reach < SUPPORTED:
            raise ElmgenError(f"the model's values are too large for {real}; rescale the data")
    return program
