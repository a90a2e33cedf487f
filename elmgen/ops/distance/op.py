"""How far a row lies from the training data."""

from dataclasses import dataclass, replace

import numpy as np

from elmgen.arrays import Array
from elmgen.errors import ElmgenError
from elmgen.ir import INVALID_INPUT, Affine, Op, Precision, Role, Value
from elmgen.ir.op import flag

NOVEL = 8
"""The status of a row whose distance is above the threshold."""
REACH = 2.0**20
"""Scaled inputs are limited to this magnitude. With the limits below, nothing can then overflow."""
MOST_DIMENSIONS = 32
_LARGEST_WEIGHT = 1e5


@dataclass(frozen=True, eq=False)
class Distance(Op):
    """The squared Mahalanobis distance to the nearest of a few clusters, plus that cluster's log prior.

    The inputs are scaled to (x - offset) * gain. If `basis` has columns, the clusters lie in their span,
    and the squared length of what it leaves out is added, times `outside`.
    """

    offset: Array
    gain: Array
    basis: Array
    """Inputs × dimensions."""
    outside: Array
    """One weight."""
    log_priors: Array
    """-2 log of each cluster's share and peak density, so that a wide or rare one counts as farther."""
    whitening: Array
    """Clusters × dimensions × (1 + dimensions): a bias, then a lower triangle."""

    def __post_init__(self) -> None:
        self.require_vectors(self.n_inputs, "f", self.offset, self.gain)
        self.require_vectors(1, "f", self.outside)
        self.require(self.basis.ndim == 2 and len(self.basis) == self.n_inputs, "a basis for its inputs")
        self.require(self.log_priors.ndim == 1 and len(self.log_priors), "at least one cluster")
        shape = (len(self.log_priors), self.dimensions, 1 + self.dimensions)
        self.require(self.whitening.shape == shape and shape[1] <= MOST_DIMENSIONS, "a whitening for each")
        weights = (self.outside, self.log_priors, self.whitening)
        self.require(all(np.abs(part).max() < _LARGEST_WEIGHT for part in weights), "moderate weights")
        self.require(np.abs(self.basis).max(initial=0) <= 1.001, "a basis of unit vectors")
        self.require(len({part.dtype for part in vars(self).values()}) == 1, "values of one type")
        self.require(self.gain.min() > 0, "positive gains")
        self.require(min(self.outside.min(), self.log_priors.min()) >= 0, "no negative distance")

    @staticmethod
    def example(rng: np.random.Generator, n_inputs: int) -> Op:
        basis = np.linalg.qr(rng.normal(size=(n_inputs, n_inputs)))[0][:, : rng.integers(n_inputs)]
        size = basis.shape[1] or n_inputs
        whitening = rng.normal(size=(3, size, size + 1)) * np.tri(size, size + 1, 1)
        return Distance(
            rng.normal(size=n_inputs), np.ones(n_inputs), basis, np.ones(1), rng.random(3), whitening
        )

    @property
    def n_inputs(self) -> int:
        return len(self.offset)

    @property
    def n_outputs(self) -> int:
        return 1

    @property
    def dimensions(self) -> int:
        return int(self.basis.shape[1]) or self.n_inputs

    def run(self, x: Array, status: Array) -> Array:
        x = x.astype(self.gain.dtype, copy=False)
        flag(status, ~np.isfinite(x), INVALID_INPUT)
        point = np.ascontiguousarray(self._scaled(x).T)
        rest = np.zeros(len(x), x.dtype)
        if self.basis.size:
            scaled, point = point, np.zeros((self.dimensions, len(x)), x.dtype)
            for weights, value in zip(self.basis, scaled, strict=True):
                rest += value * value
                point += weights[:, None] * value
            for value in point:
                rest -= value * value
        whitened = np.repeat(self.whitening[:, :, :1], len(x), axis=2)
        for j, value in enumerate(point):
            whitened[:, j:] += self.whitening[:, j:, 1 + j, None] * value
        sums = np.repeat(self.log_priors[:, None], len(x), axis=1)
        for value in whitened.swapaxes(0, 1):
            sums += value * value
        return np.asarray(sums.min(axis=0) + np.maximum(rest, 0) * self.outside)[:, None]

    def _scaled(self, x: Array) -> Array:
        return np.asarray(np.clip((x - self.offset) * self.gain, -REACH, REACH))

    def output_type(self, x: Value) -> Value:
        """The bound holds whatever the inputs are."""
        self.require_type(x, self.gain.dtype)
        length = REACH * np.sqrt(self.n_inputs)
        whitened = np.abs(self.whitening.astype(float)).sum(axis=2) * length
        nearest = np.square(whitened).sum(axis=1).max() + self.log_priors.max()
        return Value(Role.ACTIVATIONS, x.dtype, nearest + self.outside * length**2)

    def substituted(self, change: Affine, rest: list[Op]) -> list[Op]:
        step, base = change
        return [replace(self, offset=(self.offset - base) / step, gain=self.gain * step), *rest]

    def input_bits(self, precision: Precision, first: bool) -> int:
        raise ElmgenError("an anomaly model's distance spans too wide a range for fixed point; use float")
