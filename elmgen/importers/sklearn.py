"""Importing a fitted scikit-learn estimator, and holding the result to that estimator's own answers."""

import warnings
from typing import Any

import numpy as np

from elmgen.arrays import Array
from elmgen.errors import ElmgenError, warn
from elmgen.importers.importing import import_program
from elmgen.importers.sklearn_steps import flattened, kind, operations
from elmgen.ir import Program
from elmgen.model.model import Model

# Wide enough for an estimator that was fitted, and so rounds its constants, in float32.
_TOLERANCE = 1e-4


def from_sklearn(estimator: Any, X: Any, y: Any = None, **details: Any) -> Model:
    """A model that answers as a fitted estimator or pipeline does, from the same raw inputs.

    `X` is a fair sample of the training inputs, from which come the supported ranges and the fixed-point
    scales. With `y`, each precision is judged by its true loss of accuracy. `details` are `names`,
    `target_names`, `integer_inputs` and `entry`.
    """
    program, steps = Program(tuple(operations(estimator))), list(flattened(estimator))
    fitted_names = list(getattr(steps[0], "feature_names_in_", ()))
    if fitted_names and hasattr(X, "columns"):
        if absent := [name for name in fitted_names if name not in X.columns]:
            raise ElmgenError(f"X lacks the column {absent[0]!r}, which the estimator was fitted with")
        X = X[fitted_names]
    classes = np.asarray(getattr(steps[-1], "classes_", ())).tolist()
    if classes and np.ndim(_ask(estimator.predict, np.zeros((1, program.n_inputs)))) > 1:
        raise ElmgenError(f"elmgen cannot import a multilabel {kind(steps[-1])}: a row has one class")
    origin, has_probabilities = ", ".join(map(kind, steps)), hasattr(estimator, "predict_proba")
    details = {"names": fitted_names or None, **details}
    model, rows = import_program(program, origin, X, y, classes, logits=has_probabilities, **details)
    _check_outputs(model, estimator, rows)
    if has_probabilities:
        gap = np.abs(model.predict_proba(rows) - _ask(estimator.predict_proba, rows)).max()
        if gap > _TOLERANCE:
            warn(
                f"the classes match, but the probabilities differ by up to {gap:.2f}: elmgen's are a softmax "
                f"of the scores, and those of this {kind(steps[-1])} are not"
            )
    return model


def _ask(method: Any, rows: Array) -> Array:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        return np.asarray(method(rows.copy()))  # a step with copy=False writes to its input


def _check_outputs(model: Model, estimator: Any, rows: Array) -> None:
    ours = model.decision(rows)
    if not model.schema.classes:
        theirs = _ask(estimator.predict, rows).reshape(ours.shape)
    elif hasattr(estimator, "decision_function"):
        theirs = _ask(estimator.decision_function, rows)
        ours = ours[:, 1] - ours[:, 0] if theirs.ndim == 1 else ours
    else:
        ours, theirs = model.predict_proba(rows), _ask(estimator.predict_proba, rows)
    gaps = np.abs(ours - theirs)
    if not (gaps <= _TOLERANCE * (np.ptp(theirs, axis=0) + 0.01 * np.abs(theirs).max())).all():
        raise ElmgenError(
            f"the import differs from the estimator's own outputs by up to {gaps.max():.3g}, so it is "
            "refused. Either a setting is not supported, or rounding dominates: put a scaler first"
        )
