"""What every importer does once it has a program: naming it and calibrating it on the user's rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from elmgen.arrays import Array
from elmgen.calibration.sample import SAMPLE_ROWS, Sample
from elmgen.data.dataset import Dataset
from elmgen.data.matrix import as_inputs
from elmgen.errors import ElmgenError, note, warn
from elmgen.ir import Program
from elmgen.model.model import Model
from elmgen.model.sampling import sample_of
from elmgen.ops import Dense
from elmgen.schema import Label
from elmgen.training.validation import fit_inverse_temperature, targets_of

_ASSUMED_RMSE = 1e-3  # of each output's deviation; against no error at all, any rounding would be a loss
_ASSUMED_SHARE = 0.02  # of each value, at most


def score_per_class(readout: Dense, n_classes: int) -> Dense:
    """A lone margin d becomes -d/2 and d/2: the same class, and a softmax that equals the sigmoid of d."""
    if (readout.n_outputs, n_classes) != (1, 2):
        return readout
    halves = np.array([-0.5, 0.5])
    return Dense(halves[:, None] * readout.weights, halves * readout.bias)


def import_program(
    program: Program,
    origin: str,
    X: Any,
    y: Any,
    classes: Sequence[Label],
    *,
    logits: bool,
    names: Sequence[str] | None = None,
    target_names: Sequence[str] | None = None,
    integer_inputs: bool = False,
    entry: str | None = None,
) -> tuple[Model, Array]:
    """The model, and the float64 rows that calibrated it. `logits` says that the scores are log-odds."""
    data = _dataset(program, X, y, classes, names, integer_inputs)
    if target_names is not None:
        wanted = len(data.target_names)
        if isinstance(target_names, str) or len(set(target_names)) != wanted:
            raise ElmgenError(f"target_names must be a list of {wanted} different names")
        data = replace(data, target_names=tuple(map(str, target_names)))
    data.report_missing()
    data.check_targets()
    if y is None and classes:  # so that the classes which it rarely answers are sampled too
        answers = (
            program.evaluate(block.astype(float)).argmax(axis=1) for block, _ in data.blocks(SAMPLE_ROWS)
        )
        data = replace(data, labels=np.concatenate([*answers]))
    rows, labels, rare = sample_of(data, SAMPLE_ROWS)
    rows = rows.astype(float)
    outputs, inverse_temperature = program.evaluate(rows), 1.0
    if y is None:
        labels = labels if classes else _with_assumed_error(outputs)
        note("without y, the model is taken to be nearly exact; pass y to let a faster precision be chosen")
    else:
        _warn_if_useless(outputs, labels)
        if classes and not logits:
            inverse_temperature = fit_inverse_temperature(outputs, targets_of(labels, len(classes)))
    report = {"imported": origin, "labelled": y is not None, "parameters": program.n_parameters}
    details: dict[str, Any] = {"entry": entry, "inverse_temperature": inverse_temperature, "report": report}
    return Model.from_sample(program, data.schema, Sample(rows, labels, rare), **details), rows


def _dataset(
    program: Program, X: Any, y: Any, classes: Sequence[Label], names: Sequence[str] | None, integers: bool
) -> Dataset:
    inputs = as_inputs(X, names)
    if inputs.categories:
        name = inputs.names[min(inputs.categories)]
        raise ElmgenError(f"column {name!r} is not numeric; encode it as it was encoded for training")
    if len(inputs.names) != program.n_inputs:
        raise ElmgenError(f"the model takes {program.n_inputs} inputs, and X has {len(inputs.names)}")
    if classes and len(classes) != program.n_outputs:
        raise ElmgenError(f"there are {len(classes)} classes, but the model gives {program.n_outputs} scores")
    if y is None:  # a stand-in, since the statistics of the inputs do not depend on it
        count = len(inputs.values)
        y = np.full(count, classes[0]) if classes else np.zeros((count, program.n_outputs))
    task = "classification" if classes else "regression"
    data = Dataset.from_arrays(inputs, y, task=task, classes=classes or None, integer_inputs=integers)
    if data.n_outputs != program.n_outputs:
        raise ElmgenError(
            f"the model gives {program.n_outputs} outputs, and y has {data.n_outputs}; "
            "for a classifier, pass its classes"
        )
    return data


def _with_assumed_error(outputs: Array) -> Array:
    signs = np.random.default_rng(0).choice([-1, 1], outputs.shape)
    error = np.minimum(_ASSUMED_RMSE * outputs.std(axis=0), _ASSUMED_SHARE * np.abs(outputs))
    return np.asarray(outputs + error * signs)


def _warn_if_useless(outputs: Array, labels: Array) -> None:
    if labels.ndim == 1:
        useless = np.sum(outputs.argmax(axis=1) == labels) < np.bincount(labels).max()
    else:
        useless = (np.mean((outputs - labels) ** 2, axis=0) > 1.01 * labels.var(axis=0)).all()
    if useless:
        warn(
            "the imported model predicts y worse than a constant does; "
            "check the order of the columns and classes, the scaling, and which way round the weights are"
        )
