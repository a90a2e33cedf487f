"""The Fourier transform of a window, step for step as the C computes it.

A window of real samples is read as half as many complex points. Radix-4 passes transform those in place,
and a last step turns each mirrored pair of results into two bins of the real spectrum. Within a block, every
butterfly has the same three twiddles, so the C keeps them in registers.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from elmgen.arrays import Array

TAPERED_SHARE = 0.25
"""Of the Tukey taper, which stops a strong tone from leaking into every band."""
_SINE_TERMS = 13


class Points(NamedTuple):
    real: Array
    imaginary: Array


class Tables(NamedTuple):
    ramp: Array
    """The taper of an even number of first samples, and of the last ones in reverse."""
    twiddles: Array
    """Blocks × 3 × (real, imaginary). Each pass uses as many as it has blocks."""
    unfolding: Array
    """(real, imaginary) for each k from 1 to half the points."""
    places: Array
    """For each such k, where the passes leave point k and its mirror."""


def n_points(length: int) -> int:
    """Half the length, once that is padded to a power of two."""
    return 1 << ((length - 1).bit_length() - 1)


def block_sizes(points: int) -> list[int]:
    """The points in a block of each pass. The first pass has no twiddles, and is radix-2 if it must be."""
    bits = points.bit_length() - 1
    return [points, *(1 << size for size in range((bits - 1) // 2 * 2, 0, -2))]


@cache
def tables(length: int) -> Tables:
    points, reach = n_points(length), TAPERED_SHARE * (length - 1) / 2
    order = np.zeros(1, np.int64)
    while len(order) < points:
        order = np.concatenate([2 * order, 2 * order + 1])
    k = np.arange(1, points // 2 + 1)
    return Tables(
        _sine(np.minimum(np.arange(int(reach) // 2 * 2 + 2) / reach, 1) / 4) ** 2,
        _turned_back(np.outer(order[: points // 4] // 4, [1, 2, 3]) / points),
        _turned_back(k / (2 * points) + 0.25),
        np.stack([order[k], order[-k]], axis=1),
    )


def _turned_back(turns: Array) -> Array:
    return np.stack([_sine(turns + 0.25), _sine(-turns)], axis=-1)


def _sine(turns: Array) -> Array:
    """From a series, since the last digit of `np.sin` depends on the computer, and the C must not."""
    angle = 2 * np.pi * (np.abs((turns - 0.25) % 1 - 0.5) - 0.25)
    total = np.ones_like(angle)
    for n in range(2 * _SINE_TERMS, 0, -2):
        total = 1 - total * angle * angle / (n * (n + 1))
    return np.asarray(np.clip(angle * total, -1, 1) + 0.0)


class Transform:
    """In floating point. Arrays are samples × windows, so that numpy's inner loop is long."""

    def __init__(self, length: int, dtype: np.dtype[np.generic]) -> None:
        self.length, self.points = length, n_points(length)
        ramp, twiddles, unfolding = (self._stored(table).astype(dtype) for table in tables(length)[:3])
        self.tables = Tables(ramp, twiddles, unfolding, tables(length).places)

    def tapered(self, samples: Array) -> Array:
        """With zeros up to the length of the transform."""
        ramp = self.tables.ramp[:, None]
        padded = np.zeros((2 * self.points, samples.shape[1]), samples.dtype)
        padded[: self.length] = samples
        for end in (padded[: len(ramp)], padded[self.length - 1 :: -1][: len(ramp)]):
            end[:] = self._rescaled(end * ramp, 15)
        return padded

    def powers(self, samples: Array) -> tuple[Array, Array]:
        """The squared magnitudes of bin k and of bin points − k, for k from 1 to half the points.

        Bin 0 and the bin at half the sample rate are left out: only they could pass 16 bits.
        """
        padded = self.tapered(samples)
        z = Points(padded[0::2], padded[1::2])
        for size in block_sizes(self.points):
            radix = 2 if size.bit_length() % 2 == 0 else 4
            shape = (self.points // size, radix, size // radix, samples.shape[1])
            parts = [Points(*(part.reshape(shape)[:, j] for part in z)) for j in range(radix)]
            done = self._first_pass(parts) if size == self.points else self._later_pass(parts)
            z = Points(*(np.stack(part, axis=1).reshape(self.points, -1) for part in zip(*done, strict=True)))
        a, b = (Points(z.real[place], z.imaginary[place]) for place in self.tables.places.T)
        even, odd = self._halves(*_sum_and_difference(a, Points(b.real, -b.imaginary)))
        lower, upper = _sum_and_difference(even, self._turned(odd, self.tables.unfolding[:, None], 15))
        return lower.real**2 + lower.imaginary**2, upper.real**2 + upper.imaginary**2

    def _first_pass(self, parts: list[Points]) -> list[Points]:
        if len(parts) == 2:
            return self._halves(*_sum_and_difference(*parts))
        a, b, c, d = parts
        return self._combined(*self._halves(*_sum_and_difference(a, c), *_sum_and_difference(b, d)))

    def _later_pass(self, parts: list[Points]) -> list[Points]:
        twiddles = self.tables.twiddles[: len(parts[0].real), :, None, None]
        b, c, d = (self._turned(part, twiddles[:, j], 16) for j, part in enumerate(parts[1:]))
        return self._combined(*_sum_and_difference(self._halves(parts[0])[0], c), *_sum_and_difference(b, d))

    def _combined(self, t0: Points, t1: Points, t2: Points, t3: Points) -> list[Points]:
        return self._halves(*_sum_and_difference(t0, t2), *_sum_and_difference(t1, Points(t3[1], -t3[0])))

    def _turned(self, z: Points, twiddles: Array, shift: int) -> Points:
        real, imaginary = twiddles[..., 0], twiddles[..., 1]
        return Points(
            self._rescaled(z.real * real - z.imaginary * imaginary, shift),
            self._rescaled(z.real * imaginary + z.imaginary * real, shift),
        )

    def _halves(self, *values: Points) -> list[Points]:
        return list(values)

    def _rescaled(self, product: Array, shift: int) -> Array:
        return product

    def _stored(self, table: Array) -> Array:
        return table


class IntTransform(Transform):
    """On 16-bit points. Each addition is halved, so no point outgrows the largest that went in."""

    def _halves(self, *values: Points) -> list[Points]:
        return [Points(z.real >> 1, z.imaginary >> 1) for z in values]

    def _rescaled(self, product: Array, shift: int) -> Array:
        return np.asarray((product + (1 << shift >> 1)) >> shift)

    def _stored(self, table: Array) -> Array:
        return np.asarray(np.clip(np.rint(table * 32768), -32767, 32767))


def _sum_and_difference(a: Points, b: Points) -> tuple[Points, Points]:
    return Points(a[0] + b[0], a[1] + b[1]), Points(a[0] - b[0], a[1] - b[1])
