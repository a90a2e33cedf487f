"""A fixed hidden layer with the Gram matrix of its nodes, from which readouts are solved."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from elmgen.arrays import Array, matmul
from elmgen.data.dataset import Dataset
from elmgen.ir import Op, Program
from elmgen.ir.activation import RELU
from elmgen.ops import Dense
from elmgen.ops.rls.prior import Scatter
from elmgen.training.algebra.gram import Gram
from elmgen.training.algebra.ridge import RidgePath, alpha_grid, ridge_factor, ridge_unit, solve_with
from elmgen.training.encoding import forward_blocks
from elmgen.training.validation import (
    HeldOut,
    Trial,
    first_of_the_best,
    fold_parts,
    hold_out,
    targets_of,
)

ALPHAS = alpha_grid(-10)
_CENTRING_ROWS = 256
_SINGLE_ROUNDING = 4e-7  # of a Gram matrix's diagonal
_SINGLE_FLOOR = 1e-3  # the smallest relative eigenvalue of G + λ that float32 resolves
_SINGLE_COST = 2e-3  # the share of the squared error that float32 may add


@dataclass(frozen=True, eq=False)
class Network:
    """All of an ELM but its readout. Its nodes and targets are shifted by rough means before any product."""

    preprocessing: tuple[Op, ...]
    hidden: Dense
    node_shift: Array
    target_shift: Array
    target_unit: Array

    @staticmethod
    def of(preprocessing: Sequence[Op], hidden: Dense, sample: Dataset) -> "Network":
        rows, _ = sample.sample(_CENTRING_ROWS)
        targets = targets_of(sample.labels, sample.n_outputs)
        span = np.ptp(targets, axis=0)
        shift = np.where(span > 0, targets.mean(axis=0), targets[0])
        nodes = Program((*preprocessing, hidden)).evaluate(rows, float).mean(axis=0)
        return Network(tuple(preprocessing), hidden, nodes, shift, np.where(span > 0, span, 1))

    @property
    def width(self) -> int:
        return self.hidden.n_outputs

    def nodes(self, rows: Array) -> Array:
        values = Program((*self.preprocessing, self.hidden)).evaluate(rows, float)
        values -= self.node_shift
        return values

    def targets(self, labels: Array) -> Array:
        return np.asarray((targets_of(labels, len(self.target_unit)) - self.target_shift) / self.target_unit)

    def gram(self, data: Dataset, real: type = np.float64) -> Gram:
        """Of the shifted nodes, followed by the targets."""
        return Gram.of(self._blocks(data, real), self.width + data.n_outputs)

    def _blocks(self, data: Dataset, real: type) -> Iterator[Array]:
        # relu(z) - shift is max(z - shift, -shift), so bias, shift and ReLU take one pass over the block.
        weights: Array = np.zeros((self.hidden.n_inputs + 1, self.width + data.n_outputs), real)
        weights[:-1, : self.width] = self.hidden.weights.T
        weights[-1, : self.width] = self.hidden.bias - self.node_shift
        floor: Array = np.pad(-self.node_shift, (0, data.n_outputs)).astype(real)
        for inputs, labels in forward_blocks(self.preprocessing, data, real):
            block = matmul(np.column_stack([inputs, np.ones(len(inputs), real)]), weights)
            np.maximum(block, floor, out=block)
            block[:, self.width :] = self.targets(labels)
            yield block

    def take(self, gram: Gram, nodes: Array) -> tuple["Network", Gram]:
        """These nodes alone, in ascending order."""
        hidden = Dense(self.hidden.weights[nodes], self.hidden.bias[nodes], RELU)
        columns = np.concatenate([nodes, np.arange(self.width, len(gram.sums))])
        return replace(self, hidden=hidden, node_shift=self.node_shift[nodes]), gram.take(columns)

    def scatter(self, gram: Gram, alpha: float) -> Scatter:
        values, vectors = np.linalg.eigh(gram.scatter(self.width), "U")
        root = np.sqrt(np.maximum(values, 0))[:, None] * vectors.T
        ridge = np.full(self.width, max(alpha, ALPHAS[-1] / 100) * ridge_unit(gram, self.width))
        return Scatter(gram.count, gram.mean[: self.width] + self.node_shift, root, ridge)

    def program(self, gram: Gram, weights: Array) -> Program:
        """With a readout of nodes × targets, as `solve` gives it."""
        node_mean, target_mean = np.split(gram.mean, [self.width])
        bias = target_mean - (node_mean + self.node_shift) @ weights
        readout = Dense(weights.T * self.target_unit[:, None], bias * self.target_unit + self.target_shift)
        return Program((*self.preprocessing, self.hidden, readout))


class Checked(NamedTuple):
    held: HeldOut
    """Of one alpha, in the user's units."""
    spectrum: Array | None
    """The eigenvalues of G, where the check came by them."""
    resolved: bool = True
    """False if a smaller alpha might do better, were the Gram matrix more precise."""


def validate(network: Network, gram: Gram, data: Dataset, alpha: float | None) -> Checked:
    """Try `alpha` on held-out rows, or choose it there. Of independent rows, a fair sample will do."""
    alphas, spectrum = ALPHAS if alpha is None else np.array([max(alpha, ALPHAS[-1])]), None
    if not (data.split.is_independent or gram.single):
        held = hold_out(_fold_trials(network, gram, data), alphas, data)
    else:
        path = RidgePath.of(gram, network.width)
        spectrum = path.values
        if gram.single and alpha is None:
            alphas = alphas[alphas + spectrum[0] / path.unit >= _SINGLE_FLOOR]
        rows, labels = data.sample(data.n_rows)
        held = hold_out([Trial(path, network.nodes, rows, network.targets(labels), True)], alphas, data)
    for values in (held.predictions, held.targets):
        values *= network.target_unit
        values += network.target_shift
    best = first_of_the_best(held.losses(bool(data.classes)))
    cut_short = alpha is None and best == len(alphas) - 1 and len(alphas) < len(ALPHAS)
    return Checked(held.at(best), spectrum, not cut_short)


def _fold_trials(network: Network, gram: Gram, data: Dataset) -> Iterator[Trial]:
    for part, rows, labels in fold_parts(data):
        path = RidgePath.of(gram - network.gram(part), network.width)
        yield Trial(path, network.nodes, rows, network.targets(labels), False)


class Solved(NamedTuple):
    weights: Array
    """Nodes × targets."""
    accurate: bool
    """False if rounding in the Gram matrix cost the fit some accuracy."""


def solve(gram: Gram, width: int, alpha: float) -> Solved:
    """The ridge readout. An alpha too small to outweigh rounding is raised until it does."""
    strength = max(alpha, ALPHAS[-1] / 100)
    factor = ridge_factor(gram, width, strength)
    accurate = factor is not None or not gram.single
    while factor is None:
        strength *= 10
        factor = ridge_factor(gram, width, strength)
    cross = gram.cross_scatter(width)
    weights = solve_with(factor, cross)
    if gram.single and accurate:
        # An error E in G adds (Ew)' (G + λ)⁻¹ (Ew) to the squared error. Try one of float32's size.
        size, totals = np.sqrt(gram.squares[:width, None]), gram.squares[width:]
        error = _SINGLE_ROUNDING * size * np.random.default_rng(0).standard_normal((width, 1))
        added = (error * solve_with(factor, error)).sum() * np.square(size * weights).sum(axis=0)
        accurate = bool((added <= _SINGLE_COST * (totals - (cross * weights).sum(axis=0))).all())
    return Solved(weights, accurate)
