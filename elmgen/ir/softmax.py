"""Class probabilities, computed so that C without libm gives the same bits."""

import math

import numpy as np
from numpy.typing import DTypeLike

from elmgen.arrays import Array

FLOOR = -60.0
"""Powers of two below this count as this, which keeps every value a normal number."""


def exp2_coefficients(real: DTypeLike) -> Array:
    """The Taylor series of 2^x, highest power first, long enough to be exact to rounding for |x| <= 1/2."""
    coefficients = [1.0]
    for power in range(1, 8 if real == np.float32 else 14):
        coefficients.append(coefficients[-1] * 0.6931471805599453 / power)
    return np.array(coefficients[::-1], real)


def log2_gain(inverse_temperature: float) -> float:
    return inverse_temperature * math.log2(math.e)


def softmax(scores: Array, inverse_temperature: float) -> Array:
    """softmax(inverse_temperature * scores) of each row, in the type of `scores`. NaN scores give NaN."""
    real = scores.dtype.type
    with np.errstate(all="ignore"):
        power = (scores - scores.max(axis=1, keepdims=True)) * real(log2_gain(inverse_temperature))
        power = np.maximum(power, real(FLOOR))
        halvings = (real(0.5) - power).astype(np.int32)
        rest = power + halvings.astype(real)
        value = np.zeros_like(rest)
        for coefficient in exp2_coefficients(scores.dtype):
            value = value * rest + coefficient
        value = np.ldexp(value, -halvings)
        probabilities: Array = value / np.cumsum(value, axis=1)[:, -1:]
    probabilities[np.isnan(scores).any(axis=1)] = np.nan
    return probabilities
