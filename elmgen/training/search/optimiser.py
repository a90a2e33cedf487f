"""Gradient descent for small networks: Adam, in the eigenbasis of each layer's gradients (SOAP).

The rotation undoes correlations among a layer's inputs and among its errors, so it takes far fewer steps
than Adam alone, at little cost while layers are narrow. All products come from numpy's BLAS.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from elmgen.arrays import Array
from elmgen.training.search.net import REAL, Net, to_probabilities

_MOMENTUM, _MEMORY = 0.9, 0.99
_WARM_UP = 30
_COOLING_SHARE = 0.8
_EARLY_TURNS, _TURN_EVERY = (0, 4, 14), 50
_OBSERVE_EVERY = 3
_KEPT_AT_A_TURN = 0.6
_LONGEST_ROTATED = 300
_NOISE_COLUMNS = 2048
_FLOOR = 1e-3  # of the usual gradient: without it, weights would wander where only rounding error leads
_TINY = 1e-12


class Penalty(NamedTuple):
    """What keeps a network from fitting noise."""

    decay: float
    """Of the weights, relative to the learning rate."""
    noise: float = 0.0
    """The deviation of what is added to each input."""


class Schedule(NamedTuple):
    steps: int
    batch: int
    rate: float
    penalty: Penalty


def descend(net: Net, rows: Array, targets: Array, classify: bool, plan: Schedule, rng: Generator) -> Net:
    """Minimise squared error, or for classes the cross-entropy with the probabilities in `targets`."""
    layers = [_Layer(matrix, plan.batch) for matrix in net.matrices]
    first, penalty = layers[0], plan.penalty
    if penalty.noise:
        noise = penalty.noise * rng.standard_normal((rows.shape[1], _NOISE_COLUMNS + plan.batch), REAL)
    for step, chosen in zip(range(plan.steps), _batches(len(rows), plan.batch, rng), strict=False):
        first.inputs[:-1] = rows.take(chosen, axis=0).T
        if penalty.noise:
            start = rng.integers(_NOISE_COLUMNS)
            first.inputs[:-1] += noise[:, start : start + plan.batch]
        for index, layer in enumerate(layers[:-1]):
            sums = np.dot(layer.matrix.T, layer.inputs, out=layers[index + 1].inputs[:-1])
            if net.rectifies(index):
                np.maximum(sums, layer.zeros, out=sums)
        errors = np.dot(layers[-1].matrix.T, layers[-1].inputs)
        if classify:
            to_probabilities(errors, axis=0)
        errors -= targets.take(chosen, axis=0).T

        rate = plan.rate * min((step + 1) / _WARM_UP, 1, (1 - step / plan.steps) / _COOLING_SHARE)
        for index, layer in reversed(list(enumerate(layers))):
            gradient = np.dot(layer.inputs, errors.T)
            if index:
                errors = np.dot(layer.matrix[:-1], errors)
                if net.rectifies(index - 1):
                    errors *= layer.inputs[:-1] > 0
            layer.update(gradient, step, rate, penalty.decay)
    if classify:  # what all the scores share decides nothing, but would take bits from int8 weights
        layers[-1].matrix -= layers[-1].matrix.mean(axis=1, keepdims=True)
    return Net(tuple(layer.matrix for layer in layers), net.projected)


def _batches(n_rows: int, size: int, rng: Generator) -> Iterator[Array]:
    while True:
        order = np.concatenate([rng.permutation(n_rows) for _ in range(-(-16 * size // n_rows))])
        yield from order[: len(order) // size * size].reshape(-1, size)


class _Layer:
    """One matrix, and the optimiser's memory of it. Both moments are kept in the rotated basis."""

    def __init__(self, matrix: Array, batch: int) -> None:
        self.matrix = np.array(matrix, REAL, order="C")
        self.inputs = np.ones((len(matrix), batch), REAL)
        self.zeros = np.zeros((matrix.shape[1], batch), REAL)  # numpy's maximum is slower with a scalar
        self.mean, self.squares = np.zeros_like(self.matrix), np.zeros_like(self.matrix)
        self.floor = _TINY
        sides = {axis: n for axis, n in enumerate(matrix.shape) if 1 < n <= _LONGEST_ROTATED}
        self.products = {axis: np.zeros((n, n), REAL) for axis, n in sides.items()}
        self.bases = {axis: np.eye(n, dtype=REAL) for axis, n in sides.items()}

    def update(self, gradient: Array, step: int, rate: float, decay: float) -> None:
        if step % _OBSERVE_EVERY == 0:
            for axis, products in self.products.items():
                products += np.dot(gradient.T, gradient) if axis else np.dot(gradient, gradient.T)
        if turning := step % _TURN_EVERY == 0 or step in _EARLY_TURNS:
            self._turn(exact=step == 0)
        gradient = self._rotated(gradient)
        self.mean *= _MOMENTUM
        self.mean += gradient
        self.squares *= _MEMORY
        self.squares += np.square(gradient, out=gradient)
        if turning:
            self.floor = _FLOOR * float(np.sqrt(self.squares.mean())) + _TINY
        change = np.sqrt(self.squares, out=gradient)
        change += self.floor
        np.divide(self.mean, change, out=change)
        mean_weight, square_weight = ((1 - kept) / (1 - kept ** (step + 1)) for kept in (_MOMENTUM, _MEMORY))
        change *= rate * mean_weight / square_weight**0.5
        self.matrix[:-1] *= 1 - rate * decay
        self.matrix -= self._restored(change)

    def _rotated(self, matrix: Array) -> Array:
        for axis, basis in self.bases.items():
            matrix = np.dot(matrix, basis) if axis else np.dot(basis.T, matrix)
        return matrix

    def _restored(self, matrix: Array) -> Array:
        for axis, basis in self.bases.items():
            matrix = np.dot(matrix, basis.T) if axis else np.dot(basis, matrix)
        return matrix

    def _turn(self, exact: bool) -> None:
        """Follow the eigenvectors by one step of power iteration, which keeps their order and the moments."""
        mean = self._restored(self.mean)
        for axis, products in self.products.items():
            if exact:
                basis = np.linalg.eigh(products)[1][:, ::-1]
            else:
                basis = self.bases[axis]
                image = products @ basis + (1e-6 * products.diagonal().mean() + _TINY) * basis
                order = np.argsort(-(image * basis).sum(axis=0), kind="stable")
                self.squares = self.squares.take(order, axis)
                basis = np.linalg.qr(image[:, order])[0]
            self.bases[axis] = _flushed(np.ascontiguousarray(basis))
            products *= _KEPT_AT_A_TURN
            _flushed(products)
        self.mean = _flushed(self._rotated(mean))
        _flushed(self.matrix)
        np.maximum(self.squares, _TINY**2, out=self.squares)


def _flushed(values: Array) -> Array:
    """Zero what is on its way to becoming subnormal, as all that belongs to a dead node is."""
    values[np.abs(values) < _TINY] = 0
    return values
