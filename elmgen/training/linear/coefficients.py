"""A linear model's coefficients in the user's units, and their standard errors."""

from fractions import Fraction
from typing import Any

import numpy as np

from elmgen.arrays import Array
from elmgen.errors import ElmgenError
from elmgen.schema import Schema
from elmgen.training.linear.exact import Wide
from elmgen.training.linear.least_squares import Problem

_MOST_LISTED = 2000  # coefficients; the program holds them all the same


def in_user_units(problem: Problem, solution: Wide) -> Array:
    """(1 + terms) × outputs. Multiplying out shifted powers cancels digits, so it is done in fractions."""
    basis = problem.factor.basis
    weights = {
        column: [Fraction(a) + Fraction(b) for a, b in zip(high, low, strict=True)]
        for column, high, low in zip(
            problem.columns.tolist(), *(part.tolist() for part in solution), strict=True
        )
    }
    totals = np.zeros((basis.width, problem.factor.n_targets), object)
    for i, j, factor in basis.expansion():
        if j in weights:
            totals[i] += [factor * weight for weight in weights[j]]
    try:
        return totals.astype(float)
    except OverflowError:
        raise ElmgenError("the coefficients pass the range of float64; rescale the inputs") from None


def standard_errors(problem: Problem, alpha: float) -> Array:
    """As `in_user_units`; NaN where no rows are left over to measure the noise.

    With a ridge these are the deviations of the shrunken estimates, and say nothing of their bias.
    """
    path, alphas, basis = problem.path, np.array([alpha]), problem.factor.basis
    spare = problem.factor.n_rows - path.degrees_of_freedom(alphas)[0]
    noise = np.sqrt(problem.residual_squares(alphas)[0] / spare) if spare > 0.5 else np.nan
    # The weights are this matrix times independent noise; the last column is the noise of the mean.
    slopes = path.vectors * (np.sqrt(path.values) * path.inverses(alphas)[:, 0])
    root = np.zeros((basis.width, len(path.values) + 1))
    root[problem.columns[problem.start :], :-1] = slopes / problem.norms[:, None]
    root[0] = np.append(-path.feature_mean @ slopes, problem.start / np.sqrt(problem.factor.n_rows))
    expanded = np.zeros_like(root)
    for i, j, factor in basis.expansion():
        expanded[i] += float(factor) * root[j]
    return np.asarray(np.hypot.reduce(expanded, axis=1)[:, None] * noise * np.ones(problem.factor.n_targets))


def coefficient_table(problem: Problem, alpha: float, values: Array, schema: Schema) -> dict[str, Any] | None:
    """`values` and `errors` are outputs × terms. The errors of class scores would mean nothing."""
    if values.size > _MOST_LISTED:
        return None
    shown = slice(1 - problem.start, None)
    return {
        "terms": problem.factor.basis.names(schema.input_names)[shown],
        "outputs": [str(name) for name in schema.classes or schema.target_names],
        "values": values[shown].T,
        "errors": None if schema.classes else standard_errors(problem, alpha)[shown].T,
    }
