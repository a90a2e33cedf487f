"""Solving a linear model from its factor, and deciding whether it needs a ridge."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add
from typing import NamedTuple

import numpy as np
from scipy import linalg

from elmgen.arrays import Array
from elmgen.data.blocks import with_blocks
from elmgen.data.dataset import Dataset
from elmgen.training.algebra.ridge import RidgePath, alpha_grid
from elmgen.training.linear.basis import power_of_two_gain
from elmgen.training.linear.exact import Wide, pieces, product
from elmgen.training.linear.factor import Factor, design_blocks
from elmgen.training.validation import HeldOut, Trial, first_of_the_best, fold_parts, hold_out

RANK_DEFICIENT = 1e12
COLLINEAR = 30.0  # Belsley's mark on the condition number
_ALPHAS = alpha_grid(-16)
_FAINT, _GAP = 1e-3, 100  # of a singular value: its share of the largest, and its ratio to the one before
_CHANCE = 1e-4
_CONSTANT = 1e-13  # of a column's norm: what rounding leaves of a constant once its mean is removed
_CLEAR_GAIN, _DECISIVE_GAIN = 0.05, 2 / 3  # shares of the plain fit's squared error
_ENOUGH_ROWS = 30
_CLEAR_ERRORS = 2.0
_RUNS = 20
_FREE_TO_REFINE = 10_000  # cells
_MOST_REFINEMENTS = 8
_EPSILON = 2.0**-52


@dataclass(frozen=True, eq=False)
class Problem:
    """The columns of a factor that get a weight, standardised."""

    factor: Factor
    drops_rounding: bool = False
    """Whether a direction that only rounding seems to have made counts as no direction at all."""

    @property
    def start(self) -> int:
        """How many of `columns` are the intercept."""
        return int(self.factor.basis.intercept)

    @cached_property
    def constant(self) -> Array:
        """For each column after the ones, whether it is constant (without an intercept: zero)."""
        columns = self.factor.r[:, 1 : self.factor.basis.width]
        squares = np.square(columns[self.start :]).sum(axis=0)
        return np.asarray(squares <= _CONSTANT**2 * (squares + np.square(columns[0])))

    @cached_property
    def baselines(self) -> list[int]:
        """A category's indicators sum to one, so its first value is left to the intercept."""
        spans = list(self.factor.basis.indicators.values())[1 - self.start :]
        varying = ([k for k in span if not self.constant[k - 1]] for span in spans)
        return [columns[0] for columns in varying if columns]

    @cached_property
    def columns(self) -> Array:
        used = np.concatenate([[bool(self.start)], ~self.constant])
        used[self.baselines] = False
        return np.flatnonzero(used)

    @cached_property
    def r(self) -> Array:
        """R of `columns`, followed by the targets."""
        return self.factor.triangle(self.columns)

    @cached_property
    def norms(self) -> Array:
        return np.asarray(np.linalg.norm(self.r[self.start :, self.start : len(self.columns)], axis=0))

    @property
    def standardized(self) -> Array:
        width = len(self.columns)
        return np.asarray(self.r[self.start : width, self.start : width] / self.norms)

    @cached_property
    def condition(self) -> float:
        matrix = self.standardized
        if self.short_of_rows or not matrix.size:
            return np.inf if self.short_of_rows else 1.0
        singular = linalg.lapack.dgesdd(matrix, compute_uv=False)[1]
        return float(singular[0] / singular[-1]) if singular[-1] > 1e-300 else np.inf

    @property
    def short_of_rows(self) -> bool:
        return self.factor.n_rows < len(self.columns)

    @cached_property
    def path(self) -> RidgePath:
        """For features that are the basis' `columns` over their `norms`. It spans only the numerical rank."""
        matrix, width = self.standardized, len(self.columns)
        left, singular, right = linalg.svd(matrix, full_matrices=False, check_finite=False)
        rank = int((singular > singular.max(initial=0) / RANK_DEFICIENT).sum())
        if self.drops_rounding:
            rank = self._rank_above_rounding(singular[:rank], left[:, :rank])
        left, singular, right = left[:, :rank], singular[:rank], right[:rank]
        cross = singular[:, None] * (left.T @ self.r[self.start : width, width:])
        means = self.r[0, 1:] / self.r[0, 0] if self.start else np.zeros(self.r.shape[1])
        features, targets = np.split(means, [len(self.norms)])
        return RidgePath(
            self.factor.n_rows,
            singular**2,
            right.T,
            cross,
            1.0,
            features / self.norms,
            targets,
            bool(self.start),
        )

    @property
    def is_rank_deficient(self) -> bool:
        if self.drops_rounding and _FAINT * self.condition > 1:
            return len(self.path.values) < len(self.norms)
        return self.condition > RANK_DEFICIENT

    def _rank_above_rounding(self, singular: Array, left: Array) -> int:
        """Without the directions that are faint, far fainter than the rest, and of no use to the targets.

        Such a direction is the rounding of a column that was computed from others. Its huge weight would fit
        noise, and wreck the answers as soon as the column is rounded in another way.
        """
        from scipy.special import fdtrc

        width, rank = len(self.columns), len(singular)
        targets, spare = self.r[self.start :, width:], self.factor.n_rows - self.start - rank
        explained = np.square(left.T @ targets[: len(left)])
        unexplained = np.square(targets[: len(left)] - left @ (left.T @ targets[: len(left)])).sum(axis=0)
        noise = (unexplained + np.square(targets[len(left) :]).sum(axis=0)) / max(spare, 1) + 1e-300
        for cut in np.flatnonzero(
            (singular[1:] < _FAINT * singular[:1]) & (_GAP * singular[1:] < singular[:-1])
        ):
            ratio = (explained[cut + 1 :].mean(axis=0) / noise).max()
            if spare < 1 or fdtrc(rank - cut - 1, spare, ratio) > _CHANCE / targets.shape[1]:
                return int(cut + 1)
        return rank

    def features(self, rows: Array) -> Array:
        return np.asarray(self.factor.basis.design(rows)[:, self.columns[self.start :]] / self.norms)

    def trial(self, rows: Array, labels: Array, trained_on: bool) -> Trial:
        return Trial(self.path, self.features, rows, self.factor.targets(labels), trained_on)

    def solve(self, alpha: float) -> Array:
        """The weights of `columns`, by targets."""
        width = len(self.columns)
        if width and alpha == 0 and not self.is_rank_deficient:
            return np.asarray(linalg.lapack.dtrtrs(self.r[:width, :width], self.r[:width, width:])[0])
        weights = self.path.weights(alpha)
        intercept = self.path.target_mean - self.path.feature_mean @ weights
        return np.vstack([intercept[None][: self.start], weights / self.norms[:, None]])

    def residual_squares(self, alphas: Array) -> Array:
        """The training rows' sums of squared errors, as alphas × targets."""
        width, path = len(self.columns), self.path
        shrunk = path.inverses(alphas) * alphas
        explained = np.square(path.cross) / path.values[:, None]
        if len(path.values) < len(self.norms):
            floor = np.square(self.r[:, :width] @ self.solve(0) - self.r[:, width:]).sum(axis=0)
        else:
            floor = np.square(self.r[width:, width:]).sum(axis=0)
        return np.asarray(floor + np.square(shrunk).T @ explained)


def solved(problem: Problem, alpha: float, data: Dataset | None) -> Wide:
    """The weights, refined on all the training rows if those are at hand and it could matter."""
    weights = problem.solve(alpha)
    if data and not data.classes and alpha == 0 and weights.size and not problem.is_rank_deficient:
        benign = problem.condition <= COLLINEAR and problem.factor.basis.degree == 1
        if not benign or data.n_rows * len(weights) <= _FREE_TO_REFINE:
            return _refined(problem, weights, data)
    return Wide(weights, np.zeros_like(weights))


def _refined(problem: Problem, weights: Array, data: Dataset) -> Wide:
    """Plain least-squares weights, corrected until they are those of exact arithmetic.

    Each step solves R'R d = A'(y - Aw), with the residual and its product with A both taken to 90 bits.
    Rounding either one would leave the error of a large residual, which grows with the condition squared.
    """
    factor, columns = problem.factor, problem.columns
    width, n_targets = factor.basis.width, factor.n_targets
    r = problem.r[: len(columns), : len(columns)]
    gain = power_of_two_gain(np.maximum(data.labels.max(axis=0), -data.labels.min(axis=0)))
    start = np.zeros((width + n_targets, n_targets))
    start[columns], start[width:] = weights * gain, -np.eye(n_targets)
    solution = Wide(start, np.zeros_like(start))
    for _ in range(_MOST_REFINEMENTS):
        gradient = None
        for block in design_blocks(data, factor.basis, factor.limits):
            block[:, width:] *= gain
            parts = pieces(block, 1.0)
            found = product(tuple(part.T for part in parts), product(parts, solution))
            gradient = found if gradient is None else gradient.plus(*found)
        assert gradient is not None
        step = np.zeros_like(start)
        step[columns] = -linalg.lapack.dpotrs(r, gradient.high[columns])[0]
        solution = solution.plus(step)
        # The next step would be smaller than this one by the condition squared times epsilon, or more.
        left = np.abs(step).max(axis=0) * min(1.0, 100 * _EPSILON * problem.condition**2)
        if (left <= 1e-4 * _EPSILON * np.abs(solution.high[columns]).max(axis=0)).all():
            break
    return Wide(solution.high[columns] / gain, solution.low[columns] / gain)


class Choice(NamedTuple):
    alpha: float
    reason: str | None
    """Why there is a ridge that the user did not ask for."""
    held: HeldOut | None


def choose_alpha(problem: Problem, asked: float | str | None, data: Dataset | None) -> Choice:
    """`data` is as `held_out` takes it, or None if the rows are gone."""
    reason = _trouble(problem) if asked is None else None
    if not isinstance(asked, str) and reason is None:
        return Choice(asked or 0.0, None, None)
    data = data and with_blocks(data)
    independent = data is None or data.split.is_independent
    # Row by row, a ridge can remove at most the variance of the weights: columns / rows of the error.
    spare = problem.factor.n_rows - len(problem.columns)
    if reason == "collinear" and independent and len(problem.columns) < _CLEAR_GAIN * spare:
        return Choice(0.0, None, None)

    alphas = _ALPHAS if reason != "collinear" else np.append(_ALPHAS, 0.0)
    if data is None:
        best = _by_generalised_validation(problem, alphas, plain_last=reason == "collinear")
        return Choice(float(alphas[best]), reason if alphas[best] else None, None)
    held = held_out(problem, data, alphas)
    losses = held.losses(bool(data.classes))
    best = first_of_the_best(losses)
    if reason == "collinear" and not _clearly_better(losses[:, best], losses[:, -1], independent):
        best, reason = -1, None
    return Choice(float(alphas[best]), reason, held.at(best))


def held_out(problem: Problem, data: Dataset, alphas: Array) -> HeldOut:
    """`data` is the training rows, or if they are independent a fair sample, with their blocks."""
    if not data.split.is_independent:
        return hold_out(_fold_trials(problem, data), alphas, data)
    # A row that alone decides a weight has a leave-one-out error only in the limit of a vanishing ridge.
    vanishing = 1e-7 * problem.path.values.min(initial=1)
    trial = problem.trial(*data.sample(data.n_rows), trained_on=True)
    return hold_out([trial], np.maximum(alphas, vanishing), data)


def _trouble(problem: Problem) -> str | None:
    if problem.short_of_rows:
        return "short of rows"
    if problem.is_rank_deficient:
        return "rank-deficient"
    return "collinear" if problem.condition > COLLINEAR else None


def _clearly_better(ridge: Array, plain: Array, independent: bool) -> bool:
    gain = plain - ridge
    # The rows of a block err together, so there the noise is that between runs of rows.
    runs = np.array_split(gain, min(_RUNS, len(gain)))
    draws = gain if independent else np.array([run.mean() for run in runs])
    return _is_clear(gain.mean(), draws.std(ddof=1) / np.sqrt(len(draws)), plain.mean(), len(gain))


def _is_clear(gain: float, noise: float, plain: float, n_rows: int) -> bool:
    """A handful of squared errors says little of its own noise, so there the gain itself must be large."""
    if gain > _DECISIVE_GAIN * plain:
        return bool(gain > noise)
    return bool(n_rows >= _ENOUGH_ROWS and gain > max(_CLEAR_GAIN * plain, _CLEAR_ERRORS * noise))


def _by_generalised_validation(problem: Problem, alphas: Array, plain_last: bool) -> int:
    """Leave-one-out with every leverage set to the mean, which needs no rows."""
    spare = np.maximum(problem.factor.n_rows - problem.path.degrees_of_freedom(alphas), 1e-6)
    squares = problem.residual_squares(alphas)
    losses = (squares / np.where(squares[0] > 0, squares[0], 1)).sum(axis=1) / spare**2
    best = first_of_the_best(losses[None])
    gain, noise = losses[-1] - losses[best], losses[best] * np.sqrt(2 / max(spare[-1], 1))
    return -1 if plain_last and not _is_clear(gain, noise, losses[-1], problem.factor.n_rows) else best


def _fold_trials(problem: Problem, data: Dataset) -> Iterator[Trial]:
    whole = problem.factor
    folds = [(Factor.of(part, whole.basis, whole.limits), X, y) for part, X, y in fold_parts(data)]
    for held, rows, labels in folds:
        rest = reduce(add, (factor for factor, _, _ in folds if factor is not held))
        yield replace(problem, factor=rest).trial(rows, labels, trained_on=False)
