"""What a model holds, and the answers that it gives in numpy."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from elmgen.arrays import Array
from elmgen.data.matrix import input_matrix
from elmgen.errors import ElmgenError, unknown
from elmgen.ir import Program
from elmgen.ir.softmax import softmax
from elmgen.model.budget import OPTIONS
from elmgen.model.statistics import Statistics
from elmgen.model.variants import Variants
from elmgen.schema import ENTRIES, Schema


@dataclass(frozen=True, eq=False)
class Trained:
    """What `model.npz` holds: all that predicting and building need, and no training rows."""

    schema: Schema
    variants: Variants
    statistics: Statistics
    """For learning on the device, and for the novelty score."""
    entry: str = "real"
    """The C function whose cost counts: `elm_predict`, or if "fixed" `elm_predict_fixed`."""
    inverse_temperature: float = 1.0
    """Class probabilities are softmax(inverse_temperature * scores)."""
    report: Mapping[str, Any] = field(default_factory=dict)
    """Settings and figures from training, as JSON holds them."""
    state: Mapping[str, Array] = field(default_factory=dict)
    """Statistics that the learner keeps in order to go on learning."""
    budgets: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    """By target, the limits that the model was trained for, and that its builds keep."""

    def __post_init__(self) -> None:
        if self.entry not in ENTRIES:
            raise unknown("entry", self.entry, ENTRIES)
        if not (math.isfinite(self.inverse_temperature) and 1e-30 < self.inverse_temperature < 1e30):
            raise ElmgenError(
                f"the inverse temperature of the probabilities cannot be {self.inverse_temperature}"
            )
        for name, limit in (item for budget in self.budgets.values() for item in budget.items()):
            if name not in OPTIONS or not isinstance(limit, int):
                raise ElmgenError(f"a budget cannot limit {name!r} to {limit!r}")
        shape = (self.program.n_inputs, self.program.n_outputs)
        if shape != (self.schema.n_inputs, self.schema.n_outputs):
            raise ElmgenError(f"a program with {shape} inputs and outputs does not match the model's names")

    def __repr__(self) -> str:
        sizes = f"{self.schema.n_inputs} -> {self.schema.n_outputs}, {self.program.n_parameters:,} parameters"
        return f"<Model: {self.schema.task}, {sizes}>"

    @property
    def program(self) -> Program:
        """The float64 program."""
        return self.variants.double

    @property
    def classes_(self) -> Array:
        return np.array(self.schema.classes)

    def predict(self, X: Any) -> Array:
        """Labels, or values (one column for each target if there are several), from float64."""
        return self.answers(self.decision(input_matrix(X, self.schema, fill=True)))

    def answers(self, outputs: Array) -> Array:
        """The labels or values that these rows × outputs stand for. NaN scores give None."""
        if self.schema.classes:
            labels, unanswered = self.classes_[outputs.argmax(axis=1)], np.isnan(outputs[:, 0])
            return np.where(unanswered, np.array(None), labels) if unanswered.any() else np.asarray(labels)
        return outputs[:, 0] if self.schema.n_outputs == 1 else outputs

    def predict_proba(self, X: Any, precision: str | None = None) -> Array:
        """Rows × classes. With a precision, exactly what that build's `elm_predict_proba` writes."""
        if not self.schema.classes:
            raise ElmgenError("only a classifier has probabilities, and this model is a regression")
        if precision is None:
            X = input_matrix(X, self.schema, fill=True)
        return softmax(self.decision(X, precision), self.inverse_temperature)

    def decision(self, X: Any, precision: str | None = None) -> Array:
        """Rows × outputs: from float64, or exactly what that precision's `elm_predict` writes."""
        rows = input_matrix(X, self.schema, fill=False)
        if precision is not None:
            return self.variants[precision].program.run(rows).values
        with np.errstate(all="ignore"):
            outputs = self.program.evaluate(rows)
        outputs[~np.isfinite(rows).all(axis=1)] = np.nan
        return outputs

    def status(self, X: Any, precision: str = "double") -> Array:
        """For each row, the status that this precision's `elm_predict` returns."""
        return self.variants[precision].program.status(input_matrix(X, self.schema, fill=False))

    def novelty(self, X: Any, precision: str = "double") -> Array:
        """For each row, exactly the score that this precision's `elm_novelty` writes."""
        program = self.statistics.novelty_program(precision)
        return program.run(input_matrix(X, self.schema, fill=False)).values[:, 0]

    def novelty_threshold(self, false_alarms: float | None = None) -> float:
        """The score that rows like the training data exceed at no more than this rate, 1% by default."""
        return self.statistics.novelty.threshold(false_alarms)
