"""Features of a window of samples, in floating point."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from elmgen.arrays import Array
from elmgen.ir import Op, Role, Value
from elmgen.limits import check_limit
from elmgen.ops.features.fourier import Transform, n_points
from elmgen.window import SHORTEST_WINDOW, STATISTICS, channel_columns

MEAN, RMS, PEAK, CREST, SKEWNESS, KURTOSIS, CROSSINGS, FREQUENCY = range(len(STATISTICS))
FIRST_BAND = len(STATISTICS)
UNUSED = -1
"""The kind of a feature that keeps its place, but is not computed. Its value is zero."""

REACH = 2.0**20
"""Within this magnitude, the fourth powers of a window's samples add up without overflow."""
LEAST_VARIANCE = 2.0**-36
LEAST_ENERGY = 2.0**-40
"""These stand well above the rounding of float, so a constant window has the same features at any width."""


class Segment(NamedTuple):
    """A run of k over which bin k stays in one band, and so does its mirror. -1 is no band."""

    first: int
    """Counted from k = 1."""
    length: int
    lower: int
    upper: int


@dataclass(frozen=True, eq=False)
class WindowOp(Op):
    """Feature i is statistic `kind[i]` of channel `channel[i]`, or from `FIRST_BAND` on, a band's energy.

    Band b holds the bins from edges[b] up to, but without, edges[b + 1].
    """

    length: int
    n_channels: int
    planar: bool
    edges: Array
    channel: Array
    kind: Array

    takes_window = True

    def __post_init__(self) -> None:
        self.require(self.length >= SHORTEST_WINDOW and self.n_channels > 0, "a window with samples")
        check_limit("samples in a window", self.length)
        check_limit("channels", self.n_channels)
        self.require_vectors(len(self.kind), "i", self.channel, self.kind)
        self.require_vectors(len(self.edges), "i", self.edges)
        bounded = np.concatenate([[0], self.edges, [self.points + 1]])
        self.require(len(self.edges) > 1 and (np.diff(bounded) > 0).all(), "bands in order")
        known = (self.kind >= UNUSED) & (self.kind < FIRST_BAND + self.n_bands)
        known &= (self.channel >= 0) & (self.channel < self.n_channels)
        self.require(len(known) and known.all(), "features that exist")

    @property
    def n_inputs(self) -> int:
        return self.length * self.n_channels

    @property
    def n_outputs(self) -> int:
        return len(self.kind)

    @property
    def points(self) -> int:
        return n_points(self.length)

    @property
    def n_bands(self) -> int:
        return len(self.edges) - 1

    @property
    def shared_fields(self) -> dict[str, Any]:
        """What the same features have in common at every precision."""
        return {field.name: getattr(self, field.name) for field in fields(WindowOp)}

    def columns(self, channel: int) -> slice:
        return channel_columns(self.length, self.n_channels, self.planar, channel)

    def kinds_of(self, channel: int) -> set[int]:
        return set(self.kind[self.channel == channel].tolist()) - {UNUSED}

    @cached_property
    def segments(self) -> list[Segment]:
        k = np.arange(1, self.points // 2 + 1)
        bands = np.searchsorted(self.edges, [k, self.points - k], side="right") - 1
        bands[bands == self.n_bands] = -1
        bands[1, -1] = -1  # the middle bin is its own mirror
        starts = np.flatnonzero(np.diff(bands, prepend=-2).any(axis=0)).tolist()
        return [Segment(a, b - a, *bands[:, a].tolist()) for a, b in pairwise([*starts, len(k)])]

    def _features(self, x: Array, measure: Callable[[Array, int], dict[int, Array]]) -> Array:
        features = np.zeros((self.n_outputs, len(x)), x.dtype)
        for channel in range(self.n_channels):
            if self.kinds_of(channel):
                found = measure(np.ascontiguousarray(x[:, self.columns(channel)].T), channel)
                for i in np.flatnonzero((self.channel == channel) & (self.kind != UNUSED)):
                    features[i] = found[self.kind[i]]
        return features.T

    def _spectrum(self, lower: Array, upper: Array) -> tuple[Array, Array]:
        """The strongest bin (of equals, the first that the C meets), and the sum of each band."""
        sums = np.zeros((self.n_bands + 1, lower.shape[1]), lower.dtype)
        for first, length, *bands in self.segments:
            for band, powers in zip(bands, (lower, upper), strict=True):
                sums[band] += self._total(powers[first : first + length])
        k, mirrored = np.divmod(np.stack([lower, upper], axis=1).reshape(2 * len(lower), -1).argmax(0), 2)
        return np.where(mirrored, self.points - 1 - k, 1 + k), sums[:-1]

    @abstractmethod
    def _total(self, values: Array) -> Array: ...


@dataclass(frozen=True, eq=False)
class Features(WindowOp):
    """Of samples that `Normalize` has scaled, in the type of those samples."""

    @property
    def energy_scale(self) -> float:
        """Turns a band's sum into its share of the mean square."""
        return 1 / (4 * self.points * self.length)

    def output_type(self, x: Value) -> Value:
        self.require_type(x, x.dtype if x.dtype.kind == "f" else float, Role.CHECKED)
        self.require((x.upper == REACH).all(), "the reach that window features allow")
        return Value(Role.FEATURES, x.dtype, np.full(self.n_outputs, np.inf))

    def run(self, x: Array, status: Array) -> Array:
        return self._features(x, lambda samples, channel: self._measure(samples, channel, exact=True))

    def evaluate(self, x: Array) -> Array:
        return self._features(x, lambda samples, channel: self._measure(samples, channel, exact=False))

    def _measure(self, samples: Array, channel: int, exact: bool) -> dict[int, Array]:
        real, kinds = samples.dtype.type, self.kinds_of(channel)

        def mean(values: Array) -> Array:
            """The C sums the even and the odd samples apart, so that no addition waits for the last."""
            total = self._total(values[0::2]) + self._total(values[1::2]) if exact else values.sum(axis=0)
            return np.asarray(total * real(1 / self.length))

        found = {MEAN: mean(samples)}
        centred = samples - found[MEAN]
        squares = centred * centred
        variance = mean(squares) + real(LEAST_VARIANCE)
        found[RMS], found[PEAK] = square_root(variance), np.abs(centred).max(axis=0)
        found[CREST] = found[PEAK] / found[RMS]
        if kinds & {SKEWNESS, KURTOSIS}:
            found[SKEWNESS] = mean(squares * centred) / (variance * found[RMS])
            found[KURTOSIS] = mean(squares * squares) / (variance * variance)
        found[CROSSINGS] = np.diff(np.signbit(centred), axis=0).sum(axis=0)
        if max(kinds) >= FREQUENCY:
            transform = Transform(self.length, samples.dtype)
            strongest, sums = self._spectrum(
                *(transform.powers(centred) if exact else _fast(transform, centred))
            )
            found[FREQUENCY] = strongest / (2 * self.points)
            found.update(enumerate(log2(sums * real(self.energy_scale) + real(LEAST_ENERGY)), FIRST_BAND))
        return found

    def _total(self, values: Array) -> Array:
        return np.asarray(np.add.accumulate(values)[-1] + 0)


def _fast(transform: Transform, samples: Array) -> tuple[Array, Array]:
    bins = np.fft.rfft(transform.tapered(samples), axis=0)
    powers, middle = 4 * (bins.real**2 + bins.imag**2), transform.points // 2
    return powers[1 : middle + 1], powers[-2 : middle - 1 : -1]


def newton_steps(real: np.dtype[np.generic]) -> int:
    return 3 if real == np.float32 else 4


def square_root(values: Array) -> Array:
    """Of positive values, by Newton's method, from a guess that halves the exponent."""
    bits, one = values.view(f"i{values.itemsize}"), np.ones(1, values.dtype).view(f"i{values.itemsize}")
    root: Array = ((bits >> 1) + (one >> 1)).view(values.dtype)
    for _ in range(newton_steps(values.dtype)):
        root = (root + values / root) * 0.5
    return root


def log2_series(real: np.dtype[np.generic]) -> Array:
    """log2((1 + s) / (1 − s)) / s as a series in s², highest power first."""
    return (2.8853900817779268 / np.arange(9 if real == np.float32 else 23, 0, -2)).astype(real)


def log2(values: Array) -> Array:
    """Of positive values: the exponent, and a series for what is left, which lies from 0.75 to 1.5."""
    fraction, exponent = np.frexp(values)
    small = fraction < 0.75
    fraction = np.where(small, 2 * fraction, fraction)
    s = (fraction - 1) / (fraction + 1)
    total = np.zeros_like(s)
    for coefficient in log2_series(values.dtype):
        total = total * (s * s) + coefficient
    return np.asarray((exponent - small).astype(values.dtype) + total * s)
