"""Lowering to floating point."""

from dataclasses import fields, replace
from typing import TypeVar

import numpy as np

from elmgen.arrays import Array
from elmgen.errors import ElmgenError
from elmgen.passes.fold import Body, BodyOp, body_for, merge_layers
from elmgen.passes.ranges import Ranges
from elmgen.program import Dense, Normalize, Op, Output, Program
from elmgen.program.real import SUPPORTED

_MAX_REACH = 2.0**40

AnyOp = TypeVar("AnyOp", bound=Op)


def input_scaling(ranges: Ranges) -> tuple[Array, Array]:
    """The offsets and gains of `Normalize`."""
    offset = _to_24_bits((ranges.low + ranges.high) / 2)
    half = np.maximum(ranges.high - offset, offset - ranges.low)
    # The slack keeps the ends of the range inside it, even once an input is rounded to float.
    half = np.where(half > 0, half, 0.25) * (1 + 2.0**-20) + np.abs(offset) * 2.0**-23
    return offset, _to_24_bits(SUPPORTED / half)


def to_double(program: Program, ranges: Ranges, rows: Array, centre_outputs: bool) -> Program:
    """A learner's program as the `double` build runs it, with offsets and gains that `float` holds too."""
    offset, gain = input_scaling(ranges)
    with np.errstate(over="ignore", invalid="ignore"):  # each layer refuses what is not finite
        body = merge_layers(body_for(program, offset, gain))
    readout = body.pop()
    assert isinstance(readout, Dense)
    centre = _to_24_bits(program.evaluate(rows[:256]).mean(axis=0) * centre_outputs)
    body.append(replace(readout, bias=readout.bias - centre + 0.0))
    return _assemble(offset, gain, body, Output(np.ones_like(centre), centre))


def to_float(double: Program) -> Program:
    if double.front:
        return Program((*map(to_float32, double.front), *to_float(double.body).ops))
    first, *body, output = (to_float32(op) for op in double.ops)
    assert isinstance(first, Normalize) and isinstance(output, Output)
    return _assemble(first.offset, first.gain, [op for op in body if isinstance(op, BodyOp)], output)


def _assemble(offset: Array, gain: Array, body: Body, output: Output) -> Program:
    """Start with the widest clamp under which no value can overflow."""
    ceiling, reach = float(np.finfo(offset.dtype).max) / 8, _MAX_REACH
    while not _largest_value(body, output, reach) < ceiling:
        reach /= 2
        if reach < SUPPORTED:
            raise ElmgenError(f"the model's values are too large for {offset.dtype}; rescale the data")
    return Program((Normalize(offset, gain, reach), *body, output))


def _largest_value(body: Body, output: Output, reach: float) -> float:
    bounds = [np.full(body[0].n_inputs, reach)]
    with np.errstate(over="ignore", invalid="ignore"):
        for op in body:
            bounds.append(op.magnitudes(bounds[-1]))
        bounds.append(bounds[-1] + np.abs(output.offset))
    return float(np.concatenate(bounds).max())


def _to_24_bits(values: Array) -> Array:
    fraction, exponent = np.frexp(values)
    return np.asarray(np.ldexp(fraction.astype(np.float32).astype(np.float64), exponent) + 0.0)


def to_float32(op: AnyOp) -> AnyOp:
    arrays = {f.name: getattr(op, f.name) for f in fields(op)}
    narrowed = {name: float32(a) for name, a in arrays.items() if getattr(a, "dtype", None) == np.float64}
    return replace(op, **narrowed)


def float32(values: Array) -> Array:
    """Round to float. There is no negative zero, so that skipping a zero input changes no bit."""
    if np.abs(values).max(initial=0) > np.finfo(np.float32).max:
        raise ElmgenError("the model's values are beyond the range of float; rescale the data, or use double")
    return values.astype(np.float32) + np.float32(0)
