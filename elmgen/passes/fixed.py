"""Lowering to fixed point."""

from dataclasses import replace

import numpy as np

from elmgen.arrays import Array
from elmgen.errors import ElmgenError
from elmgen.passes.calibration import blended_rows
from elmgen.passes.fixed_inputs import input_stages
from elmgen.passes.fixed_layers import LayerFit, activation_bits
from elmgen.passes.fold import Affine, Body, substitute
from elmgen.passes.ranges import Ranges
from elmgen.passes.real import float32
from elmgen.passes.rounding import Rounder
from elmgen.program import Dense, Distance, IntTerms, Normalize, Op, Output, Program, Terms
from elmgen.schema import Schema


def to_fixed(double: Program, precision: str, schema: Schema, ranges: Ranges, rows: Array) -> Program:
    """Quantise layer by layer, each on the integers that the layers before it really produce."""
    normalize, *middle, output = double.ops
    assert isinstance(normalize, Normalize) and isinstance(output, Output)
    if any(isinstance(op, Distance) for op in middle):
        raise ElmgenError("an anomaly model's distance spans too wide a range for fixed point; use float")
    body: Body = [op for op in middle if isinstance(op, Dense | Terms)]
    bits = [
        activation_bits(precision, op.n_inputs, first=op is body[0])
        if isinstance(op, Dense)
        else activation_bits(precision, op.n_outputs, first=False)
        for op in body
    ]

    quantize, admit, units = input_stages(ranges, schema.integer_type, bits[0], isinstance(body[0], Terms))
    ops: list[Op] = [quantize, admit]
    meaning = Affine(units.step * normalize.gain, (units.base - normalize.offset) * normalize.gain)
    blended = blended_rows(rows, schema, ranges, double)
    integers, tops = Program(tuple(ops)).evaluate(blended), admit.tops()
    exact, extremes = normalize.evaluate(blended), normalize.evaluate(_extreme_rows(double, rows))

    remaining = body
    for position, op in enumerate(body):
        if isinstance(op, Terms):
            terms, remaining, meaning = _integer_terms(remaining, meaning, bits[position])
            ops.append(terms)
            integers, tops = terms.evaluate(integers.astype(np.int64)), terms.tops(tops)
            exact, extremes = op.evaluate(exact), op.evaluate(extremes)
            continue
        assert isinstance(op, Dense)
        over_integers, *remaining = substitute(remaining, meaning)
        assert isinstance(over_integers, Dense)
        sums, seen = (replace(op, relu=False).evaluate(values) for values in (exact, extremes))
        rounder = Rounder(integers)
        weights = rounder.refit(over_integers.weights, sums)
        fit = LayerFit(precision, weights, sums.mean(axis=0), rounder, tops)
        if remaining:
            seen_range = np.vstack([seen, sums.min(axis=0), sums.max(axis=0)])
            layer, meaning = fit.hidden(seen_range, op.relu, bits[position + 1])
            exact, extremes = (np.maximum(v, 0, out=v) if op.relu else v for v in (sums, seen))
            integers = Program((layer,)).evaluate(integers).astype(np.uint16)
        else:
            layer, meaning = fit.readout(np.zeros(op.n_outputs), scores=bool(schema.classes))
        ops.append(layer)
        tops = layer.tops(tops)

    step = float32(meaning.step)
    if step.min() < np.finfo(np.float32).tiny or meaning.step.max() * 2.0**32 > np.finfo(np.float32).max:
        raise ElmgenError("the outputs are beyond the range of float; rescale the target, or use double")
    return Program((*ops, Output(step, float32(output.offset))))


def _extreme_rows(double: Program, rows: Array) -> Array:
    """The real rows that matter for ranges: all of a small sample, else those farthest from the mean."""
    count = max(256, (1 << 22) // max(op.n_outputs for op in double.ops))
    if len(rows) <= count:
        return rows
    scaled = double[:1].evaluate(rows)
    return np.asarray(rows[np.argsort(np.linalg.norm(scaled - scaled.mean(axis=0), axis=1))[-count:]])


def _integer_terms(body: Body, meaning: Affine, bits: int) -> tuple[IntTerms, Body, Affine]:
    """The terms at the head of `body`, what follows them, and what their activations mean to it."""
    zero = 1 << (bits - 1)
    terms, *rest = substitute(body, Affine(meaning.step * zero, meaning.base + meaning.step * zero))
    assert isinstance(terms, Terms)
    low, high = (np.ceil(zero + zero * t).clip(0, 2 * zero).astype(np.int64) for t in (terms.low, terms.high))
    lowered = IntTerms(terms.width, terms.parent, terms.factor, terms.source, low, high, bits)
    is_product = np.arange(terms.n_outputs) < len(terms.factor)
    return lowered, rest, Affine(np.where(is_product, 1 / zero, 1 / lowered.one), -1.0 * is_product)
