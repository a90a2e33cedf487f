"""A small cross-validated ELM that judges sets of inputs, for a learner that is too slow to fit so often."""

from typing import NamedTuple

import numpy as np

from elmgen.arrays import Array
from elmgen.data.dataset import Dataset
from elmgen.ir import Program
from elmgen.ops import Dense, Scale
from elmgen.training.validation import targets_of

_ROWS, _NODES, _RIDGE = 3000, 96, 1e-3


class Loss(NamedTuple):
    error: float
    """The held-out RMSE of the targets or the class indicators, as a share of their deviation."""
    mistakes: float
    by_fold: Array
    """The mean squared error of each."""


class StandIn:
    """Each set of inputs is given as a mask."""

    def __init__(self, data: Dataset) -> None:
        some = data.evenly(_ROWS)
        (self.rows, self.labels), self._folds = some.sample(_ROWS), some.folds()
        self.scored = np.any([fold.test for fold in self._folds], axis=0)
        self._scale = _standardizer(self.rows)
        targets = targets_of(self.labels, data.n_outputs)
        self._target_scale = _standardizer(targets)
        self._targets = self._target_scale.evaluate(targets)
        rng = np.random.default_rng(0)
        self._weights = rng.standard_normal((data.n_inputs, _NODES))
        self._pivots = rng.integers(len(self.rows), size=_NODES)

    def loss(self, kept: Array, nodes: int = _NODES) -> Loss:
        inputs = self._scale.evaluate(self.rows)[:, kept]
        sums = inputs @ self._weights[kept, :nodes] / np.sqrt(kept.sum())
        hidden = np.maximum(sums - sums[self._pivots[:nodes], np.arange(nodes)], 0)
        design = np.hstack([inputs, hidden, np.ones((len(inputs), 1))])
        gram, moments = design.T @ design, design.T @ self._targets
        predicted = np.empty_like(self._targets)
        for aside in (~fold.train for fold in self._folds):
            part = design[aside]
            rest = gram - part.T @ part, moments - part.T @ self._targets[aside]
            predicted[aside] = part @ self._solve(*rest)
        squares = np.square(predicted - self._targets).mean(axis=1) / max(self._targets.var(), 1e-30)
        wrong = (
            self._unscaled(predicted).argmax(axis=1) != self.labels if self.labels.ndim == 1 else 0 * squares
        )
        by_fold = np.array([squares[fold.test].mean() for fold in self._folds if fold.test.any()])
        return Loss(float(np.sqrt(squares[self.scored].mean())), float(wrong[self.scored].mean()), by_fold)

    def linear_program(self, kept: Array) -> Program:
        scale = Scale(self._scale.offset[kept], self._scale.gain[kept])
        inputs, zero = scale.evaluate(self.rows[:, kept]), self._target_scale.offset
        weights = self._unscaled(self._solve(inputs.T @ inputs, inputs.T @ self._targets)) - zero
        return Program((scale, Dense(weights.T, zero)))

    def _solve(self, gram: Array, moments: Array) -> Array:
        return np.linalg.solve(gram + _RIDGE * len(self.rows) * np.eye(len(gram)), moments)

    def _unscaled(self, targets: Array) -> Array:
        gain = self._target_scale.gain
        return np.asarray(targets / np.where(gain > 0, gain, np.inf) + self._target_scale.offset)


def _standardizer(values: Array) -> Scale:
    return Scale(values.mean(axis=0), 1 / np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), np.inf))
