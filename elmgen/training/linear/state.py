"""A linear model's sufficient statistics in its model file."""

from dataclasses import replace
from typing import Any

import numpy as np

from elmgen.arrays import Array
from elmgen.calibration.privacy import MOST_OF_ONE_ROW, Repeats
from elmgen.errors import ElmgenError
from elmgen.model.model import Model
from elmgen.training.linear.basis import Basis
from elmgen.training.linear.factor import Factor
from elmgen.training.linear.least_squares import Problem
from elmgen.training.reservoir import Reservoir

_MOST_COLUMNS = 256
_ROWS_PER_COLUMN = 4
_FEWEST_IN_A_CLASS = 4
_LONE_ROW = 0.9  # of a column's sum of squares
_STAND_INS = 2000


def keep(problem: Problem, reservoir: Reservoir) -> dict[str, Array]:
    """The factor, unless it is large, or rests anywhere on so few rows that they could be read off."""
    factor, schema = problem.factor, reservoir.schema
    basis, width = factor.basis, factor.r.shape[1]
    if width > _MOST_COLUMNS or factor.n_rows < _ROWS_PER_COLUMN * width:
        return {}
    # An indicator's products are the sums of the rows that have it.
    indicators = [k for span in basis.indicators.values() for k in span]
    counts = np.square(factor.r[:, [*indicators, *range(basis.width, width if schema.classes else 0)]]).sum(
        axis=0
    )
    # So, nearly, are the products of an input that stirs in one row alone.
    farthest = np.maximum(schema.maximum - schema.mean, schema.mean - schema.minimum)
    lone = (schema.deviation > 0) & (farthest**2 > _LONE_ROW * factor.n_rows * schema.deviation**2)
    if lone.any() or ((counts > 0.5) & (counts < _FEWEST_IN_A_CLASS - 0.5)).any():
        return {}
    if _shows_a_repeated_row(reservoir, _ROWS_PER_COLUMN * width):
        return {}
    return {"factor": factor.r} | ({} if factor.limits is None else {"limits": factor.limits})


def _shows_a_repeated_row(reservoir: Reservoir, needed: int) -> bool:
    """The same dangers, where the rows are many only because they are repeated."""
    schema, repeats = reservoir.schema, Repeats.of(reservoir.rows)
    if not repeats.hide(reservoir.n_rows, needed):
        return True
    rows, labels = reservoir.calibration.with_rare()
    repeats = Repeats.of(rows) if reservoir.rare else repeats
    members = [rows[:, [column]] == np.arange(len(values)) for column, values in schema.categories.items()]
    members += [labels[:, None] == np.arange(schema.n_outputs)] if schema.classes else []
    if any(repeats.shares(each).max() > MOST_OF_ONE_ROW for each in members):
        return True
    return bool(
        repeats.shares(np.square(rows - schema.mean)[:, schema.deviation > 0]).max(initial=0) > _LONE_ROW
    )


def restore(model: Model) -> tuple[dict[str, Any], Factor]:
    """The learner's settings, and its factor."""
    if model.report.get("learner") != "linear":
        raise ElmgenError("only a model trained by Linear can be resumed")
    if model.schema.window:
        raise ElmgenError("a model of windows cannot be resumed; train on all the windows")
    if "factor" not in model.state:
        raise ElmgenError(
            f"this model file keeps no statistics to resume from: it has over {_MOST_COLUMNS} columns, "
            "or so few distinct rows that they would give some away. Fit again on all the rows"
        )
    schema, settings, r = model.schema, dict(model.report["settings"]), model.state["factor"]
    shape = (settings[name] for name in ("degree", "interaction_only", "fit_intercept"))
    basis = Basis(schema.minimum, schema.maximum, schema.categories, *shape)
    if r.shape != (basis.width + schema.n_outputs,) * 2 or not np.isfinite(r).all():
        raise ElmgenError("the statistics in this model file do not match its model; train again")
    return settings, Factor(basis, model.report["rows"], r, model.state.get("limits"))


def stand_ins(model: Model, factor: Factor) -> Reservoir:
    """Rows with the means and covariances of those that are gone, on which to quantise the next model."""
    schema, basis, rng = model.schema, factor.basis, np.random.default_rng(0)
    noise = rng.standard_normal((_STAND_INS, len(factor.r))) / np.sqrt(factor.n_rows)
    noise[:, 0] = 1 / factor.r[0, 0]
    drawn, rows = noise @ factor.r, np.zeros((_STAND_INS, schema.n_inputs))
    numeric = [i for i in range(schema.n_inputs) if i not in schema.categories]
    rows[:, numeric] = drawn[:, 1 : 1 + len(numeric)]
    rows = np.clip(rows / basis.scale.gain + basis.scale.offset, schema.minimum, schema.maximum)
    for column, span in basis.indicators.items():
        counts = np.square(factor.r[:, span]).sum(axis=0)
        rows[:, column] = rng.choice(len(span), _STAND_INS, p=counts / counts.sum())
    rows = np.rint(rows) if schema.integer_type else rows
    outputs = model.program.evaluate(rows)
    if schema.classes:
        labels = (model.inverse_temperature * outputs + rng.gumbel(size=outputs.shape)).argmax(axis=1)
    else:
        labels = outputs + noise[:, basis.width :] @ factor.r[basis.width :, basis.width :]
    return replace(Reservoir.given(schema, factor.n_rows, rows, labels), earlier=(model,))
