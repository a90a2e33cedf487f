"""What the learners of labelled rows offer, in the manner of scikit-learn's estimators."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from elmgen.arrays import Array
from elmgen.data.dataset import Dataset
from elmgen.data.empty_rows import without_empty_rows
from elmgen.data.labels import is_absent
from elmgen.errors import ElmgenError, unknown
from elmgen.ir import Program
from elmgen.model.featured import outer_schema
from elmgen.model.model import Model
from elmgen.ops.rls.prior import Scatter, is_narrow
from elmgen.schema import ENTRIES, Label, Task
from elmgen.text import plain
from elmgen.training import conventions
from elmgen.training.algebra.gram import BLOCK_ROWS
from elmgen.training.conventions import NotAvailableError, derived
from elmgen.training.estimator import Estimator
from elmgen.training.feature_choice import learnable
from elmgen.training.reservoir import Reservoir
from elmgen.training.summary import describe
from elmgen.training.validation import HeldOut, figures, fit_inverse_temperature, r_squared


class Learner(Estimator):
    """Whatever a fit does not need itself is worked out on demand."""

    task: str | None
    entry: str | None
    _fitted_rows: Reservoir | None = None
    _known_inverse_temperature: float | None = None
    """Set where it was measured on rows, or across groups, that are no longer at hand."""

    def _fit_rows(self, data: Dataset) -> None:
        settings = self._settings()
        self._fit(self._learnable(data))
        self._fitted_with = settings

    def predict(self, X: Any) -> Array:
        """Labels, or values (one column for each target if there are several)."""
        return self._predictor.predict(X)

    @property
    def predict_proba(self) -> Callable[..., Array]:
        """`predict_proba(X, precision=None)`: rows × classes, calibrated on held-out scores."""
        if (self.task if self._fitted_rows is None else self.task_) == "regression":
            raise NotAvailableError("only a classifier has probabilities, and this model is a regression")

        def predict_proba(X: Any, precision: str | None = None) -> Array:
            return replace(self._predictor, inverse_temperature=self._inverse_temperature).predict_proba(
                X, precision
            )

        return predict_proba

    def decision(self, X: Any, precision: str | None = None) -> Array:
        """Rows × outputs: from float64, or exactly what that precision's `elm_predict` writes."""
        return self._predictor.decision(X, precision)

    def score(self, X: Any, y: Any) -> float:
        """Accuracy, or R² averaged over the targets."""
        schema = outer_schema(self._reservoir.schema)
        if schema.classes:
            # A class that training did not hold is a wrong answer, not an error.
            given = [label for label in np.asarray(y, object).ravel() if not is_absent(label)]
            schema = replace(schema, classes=tuple(np.union1d(schema.classes, given).tolist()))
        data = without_empty_rows(self._dataset(X, y, task=None, like=schema))
        data.report_missing()
        rows, labels = data.sample(data.n_rows)
        predicted = self.predict(rows)
        if schema.classes:
            return float(np.mean(predicted == np.array(schema.classes)[labels]))
        return float(r_squared(predicted.reshape(labels.shape), labels).mean())

    def summary(self) -> str:
        return describe(self.report_)

    @derived
    def model_(self) -> Model:
        model, scatter = self._predictor, self._scatter() if is_narrow(self._predictor.program) else None
        exact = (self._program(), scatter) if scatter else model.statistics.exact
        statistics = replace(model.statistics, n_rows=self._reservoir.n_rows, exact=exact)
        return replace(
            model,
            statistics=statistics,
            inverse_temperature=self._inverse_temperature,
            report=self.report_,
            state=self._state(),
        )

    @derived
    def report_(self) -> dict[str, Any]:
        """Settings, choices and diagnostics, as JSON holds them."""
        schema, held = self._reservoir.schema, self.held_out_
        inverse_temperature = self._inverse_temperature if schema.classes else None
        report = {
            "learner": type(self).__name__.lower(),
            "task": schema.task,
            "rows": self._reservoir.n_rows,
            "inputs": schema.n_inputs,
            "outputs": schema.n_outputs,
            "parameters": self.n_params_,
            "settings": self._fitted_with,
            "validation": None if held is None else figures(held, schema.target_names, inverse_temperature),
        }
        return dict(plain(report | self._report()))

    @property
    def program_(self) -> Program:
        """The fitted operations alone, without the work of a report or a calibration."""
        return self._program()

    @property
    def n_params_(self) -> int:
        """The weights and biases of all layers."""
        return self._program().n_parameters

    @property
    def task_(self) -> Task:
        return self._reservoir.sample.task

    @property
    def classes_(self) -> Array:
        if not self._reservoir.sample.classes:
            raise AttributeError("a regression has no classes")
        return np.array(self._reservoir.sample.classes)

    @property
    def n_features_in_(self) -> int:
        return self._reservoir.sample.n_inputs

    @property
    def feature_names_in_(self) -> Array:
        if not self._reservoir.sample.inputs.named:
            raise AttributeError("the training columns had no names")
        return np.array(self._reservoir.sample.input_names, object)

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted_rows is not None

    def __sklearn_tags__(self) -> Any:
        if self._fitted_rows is not None:
            return conventions.tags(self.task_, labelled=True)
        stratified = self.task is None and conventions.are_classes(conventions.labels_being_split())
        return conventions.tags("classification" if stratified else self.task, labelled=True)

    @property
    def _reservoir(self) -> Reservoir:
        if self._fitted_rows is None:
            raise self._not_fitted()
        return self._fitted_rows

    def _changed(self, reservoir: Reservoir) -> None:
        """Record the rows of a new fit, and drop all that was worked out from the one before."""
        self._fitted_rows = reservoir
        self._derived: dict[str, Any] = {}

    @derived
    def _predictor(self) -> Model:
        """The model without its report, which predicting need not wait for."""
        return self._reservoir.model(self._program(), self.entry)

    @derived
    def _inverse_temperature(self) -> float:
        if self._known_inverse_temperature:
            return self._known_inverse_temperature
        held = self.held_out_ if self._reservoir.sample.classes else None
        return 1.0 if held is None else fit_inverse_temperature(held.predictions[:, 0], held.targets)

    def _settings(self) -> dict[str, Any]:
        if self.entry not in (None, *ENTRIES):
            raise unknown("entry", self.entry, ENTRIES)
        return self.get_params()

    def _dataset(self, X: Any, y: Any, task: str | None, groups: Any = None, **encoding: Any) -> Dataset:
        data = Dataset.from_arrays(X, y, task=task or self.task, groups=groups, **encoding)
        if self.task == "classification":
            conventions.warn_of_a_column(np.asarray(y))
        return data

    def _learnable(self, data: Dataset) -> Dataset:
        return learnable(data)

    def _state(self) -> Mapping[str, Array]:
        return {}

    def _scatter(self) -> Scatter | None:
        """For learning on the device, where the readout is a least-squares fit."""
        return None

    @abstractmethod
    def _fit(self, data: Dataset) -> None: ...

    @abstractmethod
    def _program(self) -> Program: ...

    @property
    @abstractmethod
    def held_out_(self) -> HeldOut | None:
        """The chosen fit's predictions for rows that it did not see, where those can be had."""

    @abstractmethod
    def _report(self) -> dict[str, Any]: ...


class IncrementalLearner(Learner):
    """One that can take more rows."""

    def partial_fit(
        self, X: Any, y: Any, classes: Sequence[Label] | Array | None = None, task: str | None = None
    ) -> Self:
        """Add rows. A classifier's first call must hold every class, or name them all in `classes`."""
        like = None if self._fitted_rows is None else self._reservoir.schema
        if like is not None:
            if like.source_windows:
                raise ElmgenError("a model of windows cannot take more rows; train on all the windows")
            if classes is not None and tuple(np.unique(classes).tolist()) != like.classes:
                raise ElmgenError(f"the classes cannot change between calls: they are {list(like.classes)}")
            if task not in (None, like.task):
                raise ElmgenError(f"the task cannot change between calls: it is {like.task}")
        data = self._cleaned(self._dataset(X, y, task=task, classes=classes, like=like))
        data.report_missing()
        if data.integer_type and not _holds(data.integer_type, data):
            data = replace(data, integer_type=None)
        settings = self._settings() if like is None else self._fitted_with
        self._add(data)
        self._fitted_with = settings
        return self

    @abstractmethod
    def _add(self, data: Dataset) -> None: ...


def _holds(integer_type: str, data: Dataset) -> bool:
    held = np.iinfo(integer_type)
    blocks = (rows for rows, _ in data.blocks(BLOCK_ROWS))
    return all(
        np.array_equal(rows, np.clip(np.rint(rows, dtype=float), held.min, held.max)) for rows in blocks
    )
