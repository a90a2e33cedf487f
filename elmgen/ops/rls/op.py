"""Recursive least squares on the readout, bit for bit as `elm_update` does it.

What is learned is a correction to the trained readout, over a constant one and the readout's inputs. Their
Gram matrix is kept as U' D U, with U unit upper triangular, and rows are added by Givens rotations without
square roots. D only ever gains, so rounding cannot make the matrix indefinite.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from elmgen.arrays import Array
from elmgen.ir import INVALID_INPUT, OK, OUT_OF_RANGE, Program, Result
from elmgen.ir.softmax import softmax

INVALID_STATE = 4
FORGETTING_RANGE = (0.5, 1.0)
PRIOR_ROWS_RANGE = (0.125, 2.0**40)
_MIXER = 0x9E3779B1


class State(NamedTuple):
    """The values of `elm_state_t`."""

    updates: int
    settings: Array
    """The forgetting factor, and how many rows the trained readout counts as."""
    correction: Array
    """Outputs × weights."""
    factor: Array
    """D on the diagonal, and U above it."""


@dataclass(frozen=True, eq=False)
class Learning:
    """The constants with which one precision learns."""

    program: Program
    trained: Array
    """The factor of the training rows' Gram matrix, for each row."""
    training_rows: int
    reach: np.floating
    """The readout's inputs are limited to this magnitude, so that a wild input cannot overflow."""
    limits: Array
    """The lowest and highest value of each target that is believed. A classifier has none."""
    inverse_temperature: float | None
    """Set for a classifier whose scores are logits, and not a least-squares fit to indicators."""
    logit_gap: float
    """By how much its best score usually leads."""
    identity: int

    @property
    def real(self) -> type[np.floating]:
        return type(self.reach)

    @property
    def n_weights(self) -> int:
        return len(self.trained)

    @property
    def classifier(self) -> bool:
        return not self.limits.size

    @property
    def default_prior_rows(self) -> int:
        """A row for each weight: light enough to adapt at once, and enough to determine them all."""
        return min(self.n_weights, self.training_rows)

    @property
    def fastest_forgetting(self) -> np.floating:
        """Of all but the offset. A memory of fewer rows than there are weights could not determine them."""
        return self.real(1 - 1 / self.n_weights)

    @property
    def logit_step(self) -> np.floating:
        """What a wholly wrong probability is worth in scores.

        The least is a Newton step under Böhning's bound on the curvature of the cross-entropy. A confident
        model needs more: as for indicators, the usual lead of the best class.
        """
        return self.real(max(2 / (self.inverse_temperature or 1), self.logit_gap))

    @cached_property
    def layout(self) -> np.dtype[np.void]:
        """Of `elm_state_t`, on a little-endian core."""
        real, n = np.dtype(self.real).newbyteorder("<"), self.n_weights
        words = [(name, "<u4") for name in ("identity", "updates", "correction_check", "factor_check")]
        sizes = {"settings": (2,), "correction": (self.program.n_outputs, n), "factor": (n * (n + 1) // 2,)}
        return np.dtype([*words, *((name, real, shape) for name, shape in sizes.items())])

    def start(self, forgetting: float, prior_rows: float) -> State | None:
        """None for settings that are out of range."""
        with np.errstate(over="ignore"):
            settings = np.array([forgetting, prior_rows], self.real)
        lowest, highest = zip(FORGETTING_RANGE, PRIOR_ROWS_RANGE, strict=True)
        if not ((settings >= lowest) & (settings <= highest)).all():
            return None
        factor = self.trained.copy()
        factor[np.diag_indices(self.n_weights)] *= settings[1]
        return State(0, settings, np.zeros(self.layout["correction"].shape, self.real), factor)

    def predict(self, state: State, x: Array) -> Result:
        return self._forward(state, x)[0]

    def update(self, state: State, x: Array, y: Array | int) -> tuple[State, int]:
        """The state after one sample, and the status. Unless that is OK, the state is the same."""
        (outputs, statuses), rows = self._forward(state, x[None])
        targets, status = self._targets(y)
        status |= int(statuses[0])
        if status:
            return state, INVALID_INPUT if status & INVALID_INPUT else status
        errors = targets - outputs[0]
        if self.inverse_temperature:
            errors = (targets - softmax(outputs, self.inverse_temperature)[0]) * self.logit_step
        one, n = self.real(1), self.n_weights
        correction, factor, (forgetting, prior_rows) = state.correction, state.factor.copy(), state.settings
        kept = max(forgetting, self.fastest_forgetting)
        factor[np.diag_indices(n)] *= np.array([forgetting, *[kept] * (n - 1)])
        with np.errstate(under="ignore"):
            correction = correction + errors[:, None] * _absorb(factor, rows[0], one, 0)
            if kept < 1:
                # One row of the trained factor in turn puts back what was forgotten of it.
                first = 1 + state.updates % (n - 1)
                row = self.trained[first].copy()
                weight = (one - kept) * self.real(n - 1) * prior_rows * row[first]
                row[first] = 1
                strayed = _dot(correction, row[None])[0]
                correction = correction - strayed[:, None] * _absorb(factor, row, weight, first)
        return State((state.updates + 1) % 2**32, state.settings, correction, factor), OK

    def pack(self, state: State) -> bytes:
        """The bytes of `elm_state_t`."""
        factor = state.factor[np.triu_indices(self.n_weights)]
        checks = (
            _checksum(_checksum(self.identity ^ state.updates, state.settings), state.correction),
            _checksum(self.identity, factor),
        )
        members = (self.identity, state.updates, *checks, state.settings, state.correction, factor)
        return np.array(members, self.layout).tobytes()

    def unpack(self, data: bytes) -> State | None:
        """None for a state that is corrupt, or another model's."""
        if len(data) != self.layout.itemsize:
            return None
        record, factor = np.frombuffer(data, self.layout)[0], np.zeros_like(self.trained)
        factor[np.triu_indices(self.n_weights)] = record["factor"]
        state = State(int(record["updates"]), record["settings"], record["correction"], factor)
        return state if self.pack(state) == data else None

    def _forward(self, state: State, x: Array) -> tuple[Result, Array]:
        """The corrected outputs, and the rows that the correction multiplies."""
        features, status = self.program[:-2].run(x)
        with np.errstate(all="ignore"):
            trained = self.program[-2:].run(features).values
            rows = (
                np.column_stack([np.ones(len(x)), features]).astype(self.real).clip(-self.reach, self.reach)
            )
            outputs = trained + _dot(state.correction, rows)
        outputs[status == INVALID_INPUT] = np.nan
        return Result(outputs, status), rows

    def _targets(self, y: Array | int) -> tuple[Array, int]:
        if self.classifier:
            indicators = np.arange(self.program.n_outputs) == y
            return indicators.astype(self.real), OK if indicators.any() else INVALID_INPUT
        with np.errstate(over="ignore"):
            targets = np.asarray(y, self.real)
        if not np.isfinite(targets).all():
            return targets, INVALID_INPUT
        believed = (self.limits[0] <= targets) & (targets <= self.limits[1])
        return targets, OK if believed.all() else OUT_OF_RANGE


def _dot(correction: Array, rows: Array) -> Array:
    """Rows × outputs, each summed from the first weight to the last."""
    sums = np.zeros((len(rows), len(correction)), correction.dtype)
    for weights, column in zip(correction.T, rows.T, strict=True):
        sums += column[:, None] * weights
    return sums


def _absorb(factor: Array, row: Array, weight: np.floating, first: int) -> Array:
    """Add a weighted row, which is zero before `first`. Returns the gain: G⁻¹ · weight · row."""
    row = row.copy()
    for i in range(first, len(row)):
        value, before, rest, above = row[i], factor[i, i], row[i + 1 :], factor[i, i + 1 :]
        weighted = weight * value
        factor[i, i] = after = before + weighted * value
        row[i] = share = weighted / after
        weight = weight * (before / after)
        rest -= value * above
        above += share * rest
    for j in range(len(row) - 1, 0, -1):
        row[:j] -= factor[:j, j] * row[j]
    return row


def _checksum(total: int, values: Array) -> int:
    """Each step is one-to-one, so a change to any one word always shows."""
    for word in np.frombuffer(values.astype(values.dtype.newbyteorder("<")).tobytes(), "<u4").tolist():
        total = (((total << 13 | total >> 19) ^ word) * _MIXER) & 0xFFFFFFFF
    return total
