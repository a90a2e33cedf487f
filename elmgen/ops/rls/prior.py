"""What the training rows say about the readout: where learning on the device starts from."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from elmgen.arrays import Array
from elmgen.calibration.privacy import MOST_OF_ONE_ROW, Repeats, without_lone_values
from elmgen.errors import ElmgenError
from elmgen.ir import Layer, Program
from elmgen.limits import LIMITS
from elmgen.ops.distance.op import Distance
from elmgen.schema import Schema

_WIDEST = LIMITS["inputs of a readout that learns"]
_ROWS_PER_WEIGHT = 4
_FEWEST_ACTIVE_ROWS = 4
_MADE_UP_ROWS = 2048
_ALPHA = 1e-3  # the relative ridge where a learner's own is not known
_MOST_INDICATOR = 1.25
_TARGET_MARGIN = 1.0  # of the training span, on each side


class Scatter(NamedTuple):
    """A least-squares learner's exact statistics of the inputs of its own readout."""

    n_rows: int
    mean: Array
    root: Array
    """root.T @ root holds their centred products."""
    ridge: Array
    """The penalty on the square of each weight."""


@dataclass(frozen=True, eq=False)
class ReadoutPrior:
    n_rows: int
    source: str
    """Whose Gram matrix it is: that of "all rows", of a "sample", or of "made-up rows"."""
    factor: Array
    """Packed as in `elm_state_t`: of a one and the float64 readout's inputs, ridge included, for each row."""
    target_limits: Array
    """The lowest and highest value of each target that is believed. A classifier has none."""
    logit_gap: float
    """The usual lead of a classifier's best score. Zero for a least-squares fit to indicators."""
    integers: dict[str, Array]
    """By precision, (step, base, noise): each integer is step * input + base, with that variance."""

    def triangle(self, program: Program, classifier: bool) -> Array:
        """The factor as a matrix. It may come from a file, so it is checked against the model."""
        n = program.layers[-1].n_inputs + 1
        shapes = [(self.factor, (n * (n + 1) // 2,)), *((v, (3, n - 1)) for v in self.integers.values())]
        shapes.append((self.target_limits, (2, 0 if classifier else program.n_outputs)))
        if not all(v.shape == shape and v.dtype == float and np.isfinite(v).all() for v, shape in shapes):
            raise ElmgenError("the statistics of the readout do not match the model")
        matrix = np.zeros((n, n))
        matrix[np.triu_indices(n)] = self.factor
        if not (matrix.diagonal().min() > 0 and type(self.n_rows) is int and self.n_rows > 0):
            raise ElmgenError("the statistics of the readout are not those of any rows")
        if not 0 <= self.logit_gap <= 1e12 * classifier:
            raise ElmgenError(f"the scores cannot usually lead by {self.logit_gap}")
        return matrix


def is_narrow(program: Program) -> bool:
    return program.layers[-1].n_inputs <= _WIDEST


def check_readout(program: Program) -> None:
    if any(isinstance(op, Distance) for op in program.ops):
        raise ElmgenError("an anomaly model has no readout; train it again on newer rows")
    if not is_narrow(program):
        width, most = program.layers[-1].n_inputs, _WIDEST
        raise ElmgenError(
            f"its readout has {width:,} inputs, and the limit is {most:,}, since the state grows with their "
            f"square. Train with --hidden {most} or fewer (or with fewer terms); 64 nodes need 9 KB of RAM"
        )


def readout_prior(
    double: Program,
    fixed: dict[str, Program],
    schema: Schema,
    rows: Array,
    labels: Array,
    exact: tuple[Program, Scatter] | None,
    n_rows: int,
) -> ReadoutPrior:
    """`fixed` holds the fixed-point programs. `exact` is a learner's program and statistics.

    A Gram matrix of few distinct rows would give them away, so then made-up rows take their place.
    """
    features, source, repeats = double[:-2], "all rows", Repeats.of(rows)
    needed = _ROWS_PER_WEIGHT * (features.n_outputs + 1)
    if not (exact and repeats.hide(exact[1].n_rows, needed)):
        rows, exact, source = rows[repeats.distinct], None, "sample"
        if len(rows) < needed:
            rows, source = _made_up_rows(schema), "made-up rows"
    values = features.evaluate(rows)
    if exact:
        mean, root, penalty = _in_terms_of(features, *exact, schema)
    else:
        shareable = without_lone_values(values)
        mean = shareable.mean(axis=0)
        root = (shareable - mean) / np.sqrt(len(values))
        penalty = np.sqrt(_ALPHA * np.square(root).sum(axis=0).mean()) * np.eye(len(mean))
    variance, lone = np.square(root).sum(axis=0), np.zeros(len(mean), bool)
    if _are_nodes(features):
        # (Σh)² / Σh² is at most the number of rows on which a node is active.
        lone = (n_rows if exact else len(values)) * mean**2 < _FEWEST_ACTIVE_ROWS * (variance + mean**2)
        if exact:
            lone |= repeats.shares(values) > MOST_OF_ONE_ROW
    # The products of a feature that stirs in one row are that row, and a constant one has none. Both count
    # as varying independently, by as much as the others do.
    unknown = lone | (variance <= 1e-24 * (1 + mean**2))
    typical = variance[~unknown].mean() if not unknown.all() else 1.0
    floor = np.diag(np.sqrt(np.where(unknown, typical, 1e-26 * (variance + mean**2))))
    upper = np.asarray(np.linalg.qr(np.vstack([root * ~unknown, penalty, floor]), mode="r"))
    factor = np.zeros((len(mean) + 1,) * 2)
    factor[0, 1:], factor[1:, 1:] = mean * ~lone, upper / upper.diagonal()[:, None]
    np.fill_diagonal(factor, [1, *upper.diagonal() ** 2])
    integers = {
        name: _integer_meaning(values, program[:-2].evaluate(rows)) for name, program in fixed.items()
    }
    gap = _logit_gap(double[-2:].evaluate(values)) if schema.classes else 0.0
    packed = factor[np.triu_indices(len(factor))]
    return ReadoutPrior(n_rows, source, packed, _target_limits(labels), gap, integers)


def _are_nodes(features: Program) -> bool:
    last = features.ops[-1]
    return isinstance(last, Layer) and not last.activation.is_linear


def _in_terms_of(
    features: Program, learned: Program, scatter: Scatter, schema: Schema
) -> tuple[Array, Array, Array]:
    """The mean, root and penalty for each row, once the learner's scaling has been folded away."""
    root, penalty = (part / np.sqrt(scatter.n_rows) for part in (scatter.root, np.diag(scatter.ridge**0.5)))
    if _are_nodes(features):
        return scatter.mean, root, penalty
    # One set of features is an affine function of the other, which any rows in general position reveal.
    rng = np.random.default_rng(0)
    margin = (schema.minimum == schema.maximum) * np.maximum(np.abs(schema.mean), 1)
    probes = rng.uniform(schema.minimum - margin, schema.maximum + margin, (_MADE_UP_ROWS, schema.n_inputs))
    for column, values in schema.categories.items():
        probes[:, column] = rng.integers(len(values), size=len(probes))
    theirs = np.column_stack([np.ones(len(probes)), learned[:-1].evaluate(probes) - scatter.mean])
    sizes = np.linalg.norm(theirs, axis=0)
    sizes[sizes == 0] = 1
    change = np.linalg.lstsq(theirs / sizes, features.evaluate(probes))[0] / sizes[:, None]
    # A category's indicators sum to one, so no row determines their common weight.
    common = np.array([_indicators(features, column) for column in schema.categories]).reshape(
        -1, change.shape[1]
    )
    return change[0], root @ change[1:], np.vstack([penalty @ change[1:], common])


def _indicators(features: Program, column: int) -> Array:
    terms = features.ops[-1]
    source = getattr(terms, "source", np.empty(0))
    return np.pad(source == column, (terms.n_outputs - len(source), 0)).astype(float)


def _made_up_rows(schema: Schema) -> Array:
    """From no more than the model file tells anyway."""
    draws = np.random.default_rng(0).normal(schema.mean, schema.deviation, (_MADE_UP_ROWS, schema.n_inputs))
    return schema.nearest_possible(draws)


def _integer_meaning(values: Array, integers: Array) -> Array:
    centred, whole = (part - part.mean(axis=0) for part in (values, integers))
    variance = np.square(centred).mean(axis=0)
    varies = (variance > 1e-24) & whole.any(axis=0)
    step = np.divide((centred * whole).mean(axis=0), variance, out=np.zeros_like(variance), where=varies)
    # An activation that never moved may yet do so, by as much as the others.
    noise = np.where(varies, np.square(whole - step * centred).mean(axis=0), np.square(whole).mean())
    return np.array([step, integers.mean(axis=0) - step * values.mean(axis=0), np.maximum(noise, 1 / 12)])


def _logit_gap(scores: Array) -> float:
    ordered = np.sort(scores, axis=1)
    if np.allclose(scores.sum(axis=1), 1, atol=1e-3) and np.median(ordered[:, -1]) < _MOST_INDICATOR:
        return 0.0
    return max(float(np.median(ordered[:, -1] - ordered[:, -2])), 1e-9)


def _target_limits(labels: Array) -> Array:
    if labels.ndim == 1:
        return np.empty((2, 0))
    low, high = labels.min(axis=0), labels.max(axis=0)
    margin = _TARGET_MARGIN * np.where(high > low, high - low, np.maximum(np.abs(low), 1))
    return np.array([low - margin, high + margin], float)
