"""Least squares and ridge regression, on the inputs or on polynomial terms of them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from elmgen.arrays import Array
from elmgen.data.blocks import with_blocks
from elmgen.data.dataset import Dataset
from elmgen.errors import ElmgenError, note, unknown
from elmgen.files import PathLike
from elmgen.ir import Program
from elmgen.limits import check_limit
from elmgen.model.model import Model, load
from elmgen.ops import Dense
from elmgen.ops.rls.prior import Scatter
from elmgen.training.conventions import derived
from elmgen.training.learner import IncrementalLearner
from elmgen.training.linear import state
from elmgen.training.linear.basis import Basis
from elmgen.training.linear.coefficients import coefficient_table, in_user_units
from elmgen.training.linear.diagnosis import Survey, diagnose, survey
from elmgen.training.linear.exact import Wide
from elmgen.training.linear.factor import Factor, input_range
from elmgen.training.linear.least_squares import (
    Choice,
    Problem,
    choose_alpha,
    held_out,
    solved,
)
from elmgen.training.reservoir import Reservoir, capacity
from elmgen.training.settings import fixed_alpha, require_amount, require_count, require_flags
from elmgen.training.summary import ridge_sentence
from elmgen.training.validation import HeldOut


class Linear(IncrementalLearner):
    """A linear model, or with `degree` a polynomial one.

    alpha             relative ridge on standardised terms; "cv" chooses it. By default there is none,
                      unless the problem needs one
    interaction_only  no powers: only products of different inputs
    winsorize         clip each target to its quantiles at this share and at one minus it
    """

    _factor: Factor
    _real_rows: bool
    """False once resumed from a file, when the sample holds made-up rows that validation must not use."""

    def __init__(
        self,
        alpha: float | str | None = None,
        fit_intercept: bool = True,
        degree: int = 1,
        *,
        interaction_only: bool = False,
        winsorize: float | None = None,
        task: str | None = None,
        entry: str | None = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.degree = degree
        self.interaction_only = interaction_only
        self.winsorize = winsorize
        self.task = task
        self.entry = entry

    @classmethod
    def resume(cls, model: Model | PathLike) -> Self:
        """The learner of a saved model, ready for `partial_fit`, `merge` and `subset`."""
        model = model if isinstance(model, Model) else load(model)
        settings, factor = state.restore(model)
        learner = cls(**settings).set_params(entry=model.entry)
        learner._fitted_with = settings
        learner._start(factor, state.stand_ins(model, factor), real_rows=False)
        learner._known_inverse_temperature = model.inverse_temperature
        return learner

    def merge(self, other: "Linear") -> Self:
        """A new fit of both fits' rows together."""
        mine, theirs = (fit._reservoir.schema for fit in (self, other))
        for what in ("input_names", "categories", "classes", "n_outputs"):
            if getattr(mine, what) != getattr(theirs, what):
                raise ElmgenError(f"these fits cannot be merged: their {what.replace('_', ' ')} differ")
        for name in ("fit_intercept", "degree", "interaction_only", "winsorize"):
            if self._fitted_with[name] != other._fitted_with[name]:
                raise ElmgenError(f"these fits cannot be merged: they differ in {name}")
        return self._related(
            self._factor + other._factor, self._reservoir + other._reservoir, other._real_rows
        )

    def subset(self, columns: Sequence[int | str]) -> Self:
        """A new fit that takes only these inputs, given by name or position. They keep their order."""
        names = self._reservoir.schema.input_names
        place: dict[int | str, int] = {key: i for i, name in enumerate(names) for key in (name, i)}
        for column in columns:
            if column not in place:
                raise unknown("input", column, names)
        inputs = sorted({place[column] for column in columns})
        if not inputs:
            raise ElmgenError("a subset needs at least one input")
        return self._related(self._factor.of_inputs(inputs), self._reservoir.of_inputs(inputs), True)

    @property
    def coef_(self) -> Array:
        """For each of `term_names_`, in the user's units; one row for each output if there are several."""
        weights = self._coefficients[1:].T
        return np.array(weights[0] if len(weights) == 1 else weights)

    @property
    def intercept_(self) -> float | Array:
        intercept = self._coefficients[0]
        return float(intercept[0]) if len(intercept) == 1 else np.array(intercept)

    @property
    def term_names_(self) -> list[str]:
        input_names = self._reservoir.sample.input_names
        return self._factor.basis.names(input_names)[1:]

    @property
    def alpha_(self) -> float:
        return self._choice.alpha

    def _fit(self, data: Dataset) -> None:
        alpha = "cv" if self.alpha == "cv" else fixed_alpha(self.alpha)
        require_count("degree", self.degree, 1)
        require_flags(fit_intercept=self.fit_intercept, interaction_only=self.interaction_only)
        require_amount("winsorize", self.winsorize, below=0.5)
        if self.winsorize and data.classes:
            raise ElmgenError("winsorize clips the target of a regression, and this is a classification")
        basis = Basis(
            *input_range(data), data.categories, self.degree, self.interaction_only, self.fit_intercept
        )
        check_limit("cells in a linear fit", min(data.n_rows, basis.width) * basis.width)
        limits = (
            np.quantile(data.labels, [self.winsorize, 1 - self.winsorize], axis=0) if self.winsorize else None
        )
        # Where the sample will hold every row, finding the blocks can wait until they are needed.
        data = with_blocks(data) if data.n_rows > capacity(data.n_inputs) else data
        reservoir, problem = (
            Reservoir.of(data),
            Problem(Factor.of(data, basis, limits), drops_rounding=alpha != 0),
        )
        choice = choose_alpha(problem, alpha, reservoir.sample if data.split.is_independent else data)
        if choice.held is None and not data.split.is_independent:
            choice = choice._replace(held=held_out(problem, data, np.array([choice.alpha])))
        solution = solved(problem, choice.alpha, data)
        self._start(problem.factor, reservoir, real_rows=True)
        self._problem, self._choice, self._solution = problem, _announced(choice), solution
        if reservoir.n_rows > len(reservoir.rows):
            self._survey = survey(data, reservoir.labels)
        if not data.split.is_independent:
            self._known_inverse_temperature = self._inverse_temperature

    def _add(self, data: Dataset) -> None:
        if self._fitted_rows is None:
            self._fit(data)
            return
        low, high = input_range(data)
        old = self._factor.basis
        basis = replace(old, minimum=np.minimum(old.minimum, low), maximum=np.maximum(old.maximum, high))
        factor, reservoir = (
            self._factor + Factor.of(data, basis, self._factor.limits),
            self._reservoir + Reservoir.of(data),
        )
        self._factor = factor
        self._changed(reservoir)

    def _start(self, factor: Factor, reservoir: Reservoir, real_rows: bool) -> None:
        self._factor, self._real_rows = factor, real_rows
        self._known_inverse_temperature = None
        self._changed(reservoir)

    def _related(self, factor: Factor, reservoir: Reservoir, real_rows: bool) -> Self:
        learner = type(self)(**self.get_params())
        learner._fitted_with = self._fitted_with
        learner._start(factor, reservoir, real_rows and self._real_rows)
        learner._known_inverse_temperature = self._known_inverse_temperature
        return learner

    @derived
    def _problem(self) -> Problem:
        self._reservoir  # noqa: B018 - refuses if there is no fit
        return Problem(self._factor, drops_rounding=self._fitted_with["alpha"] != 0)

    @derived
    def _choice(self) -> Choice:
        problem, sample = self._problem, self._reservoir.sample if self._real_rows else None
        return _announced(choose_alpha(problem, self._fitted_with["alpha"], sample))

    @derived
    def _solution(self) -> Wide:
        return solved(self._problem, self.alpha_, None)

    @derived
    def _coefficients(self) -> Array:
        return in_user_units(self._problem, self._solution)

    @derived
    def _survey(self) -> Survey | None:
        return survey(self._reservoir.sample, self._reservoir.labels) if self._real_rows else None

    @derived
    def held_out_(self) -> HeldOut | None:
        if self._choice.held or not self._real_rows or self._reservoir.n_rows < 3:
            return self._choice.held
        return held_out(self._problem, with_blocks(self._reservoir.sample), np.array([self.alpha_]))

    def _program(self) -> Program:
        problem = self._problem
        weights = np.zeros((problem.factor.basis.width, problem.factor.n_targets))
        weights[problem.columns] = self._solution.high
        return Program((*problem.factor.basis.ops, Dense(weights[1:].T, weights[0])))

    def _state(self) -> Mapping[str, Array]:
        return self._kept

    @derived
    def _kept(self) -> Mapping[str, Array]:
        return state.keep(self._problem, self._reservoir)

    def _scatter(self) -> Scatter | None:
        if not self._state():  # which has judged whether the factor gives rows away
            return None
        r, width = self._factor.r, self._factor.basis.width
        root = r[1:width, 1:width]
        ridge = self.alpha_ * np.square(root).sum(axis=0)
        return Scatter(self._factor.n_rows, r[0, 1:width] / r[0, 0], root, ridge)

    def _report(self) -> dict[str, Any]:
        problem, schema = self._problem, self._reservoir.schema
        return {
            "alpha": self.alpha_,
            "ridge_reason": self._choice.reason,
            "winsorized_to": None if problem.factor.limits is None else problem.factor.limits.T,
            "stand_in_rows": not self._real_rows,
            "resumable": bool(self._state()),
            "diagnosis": diagnose(problem, schema, self._survey),
            "coefficients": coefficient_table(problem, self.alpha_, self._coefficients, schema),
        }


def _announced(choice: Choice) -> Choice:
    if choice.reason:
        note(ridge_sentence(choice.alpha, choice.reason))
    return choice
