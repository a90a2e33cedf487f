"""Lowering the readout's statistics to the constants with which one precision learns.

This runs in `build`, whose output must not depend on a BLAS, so it uses elementwise arithmetic alone.
"""

import zlib

import numpy as np

from elmgen.arrays import Array
from elmgen.errors import ElmgenError
from elmgen.ir import Program
from elmgen.ops.rls.op import Learning
from elmgen.ops.rls.prior import ReadoutPrior

_FLOAT_NOISE = 2.0**-40  # of a mean square: less variance than this is lost in float's rounding
_REACH = 2.0**20  # times the largest RMS
_SAFE = {"float32": 1e15, "float64": 1e100}


def to_learning(
    prior: ReadoutPrior, program: Program, precision: str, inverse_temperature: float, name: str
) -> Learning:
    """`name` identifies the model. A fixed-point program learns in float, over its integer activations."""
    real = program.real
    factor = prior.triangle(program, classifier=not prior.target_limits.size)
    mean, products = factor[0, 1:].copy(), _products(factor[1:, 1:])
    if precision in prior.integers:
        step, base, noise = prior.integers[precision]
        mean, products = step * mean + base, np.outer(step, step) * products + np.diag(noise)
    squares = products.diagonal() + mean**2
    if precision != "double":
        factor[0, 1:], factor[1:, 1:] = mean, _factor(products + np.diag(_FLOAT_NOISE * squares))
    safe, sizes = _SAFE[real.name], np.abs([*factor.diagonal(), *np.ptp(prior.target_limits, axis=0)])
    largest = max(np.abs(factor).max(), np.abs(prior.target_limits).max(initial=0))
    if not (largest < safe and sizes.min() > safe**-1.5):
        raise ElmgenError(
            f"the model's values are too large or too small to learn in {precision}; "
            "rescale the target, or use double"
        )
    trained = factor.astype(real) + real.type(0)
    identity = zlib.crc32(f"{name} {precision}".encode() + trained.astype(real.newbyteorder("<")).tobytes())
    reach = real.type(np.ldexp(_REACH, np.frexp(max(np.sqrt(squares.max()), 1))[1]))
    limits = prior.target_limits.astype(real)
    logits = (inverse_temperature if prior.logit_gap else None, prior.logit_gap)
    return Learning(program, trained, prior.n_rows, reach, limits, *logits, identity)


def _products(factor: Array) -> Array:
    """U' D U."""
    products = np.zeros_like(factor)
    for i, row in enumerate(np.triu(factor, 1) + np.eye(len(factor))):
        products[i:, i:] += np.outer(factor[i, i] * row[i:], row[i:])
    return products


def _factor(products: Array) -> Array:
    """The inverse of `_products`. The argument is overwritten."""
    for i, row in enumerate(products):
        shares = row[i + 1 :] / row[i]
        products[i + 1 :, i + 1 :] -= np.outer(shares, row[i + 1 :])
        row[i + 1 :] = shares
    return np.triu(products)
