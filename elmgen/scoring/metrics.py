"""How well predictions agree with the labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from elmgen.arrays import Array
from elmgen.data.dataset import Dataset
from elmgen.errors import ElmgenError
from elmgen.model.model import Model
from elmgen.schema import Label

_BLOCK_CELLS = 1 << 21
_LARGEST_OUTPUT = np.float64(1e150)  # whose square is still finite


def outputs(model: Model, rows: Array, precision: str | None) -> Array:
    """From float64, or as the build of that precision gives them."""
    with np.errstate(all="ignore"):
        values = model.program.evaluate(rows) if precision is None else model.decision(rows, precision)
    if not float(np.abs(values).max(initial=0)) <= _LARGEST_OUTPUT:
        raise ElmgenError(f"an input of {np.abs(rows).max():g} is too large to compute with; correct it")
    return values


def predictions(model: Model, data: Dataset, precision: str | None = None) -> Array:
    """In the form of `data.labels`. The model's classes must be among those of `data`."""
    blocks = (outputs(model, X, precision) for X, _ in data.blocks(_BLOCK_CELLS // data.n_inputs))
    return np.concatenate([as_labels(model, data, values) for values in blocks])


def as_labels(model: Model, data: Dataset, values: Array) -> Array:
    """The model's outputs in the form of `data.labels`, whose classes may be more than the model knows."""
    if not data.classes:
        return values.astype(float, copy=False)
    place = {label: index for index, label in enumerate(data.classes)}
    return np.asarray(np.array([place[label] for label in model.schema.classes])[values.argmax(axis=1)])


def scores(data: Dataset, labels: Array, predicted: Array) -> dict[str, Any]:
    """Figures for some rows of `data`, with None for what is undefined, like R² of a constant."""
    if data.classes:
        return _class_scores(labels, predicted, data.classes)
    data.check_targets()
    return _target_scores(labels, predicted, data.target_names)


def _class_scores(labels: Array, predicted: Array, classes: Sequence[Label]) -> dict[str, Any]:
    count = len(classes)
    confusion = np.bincount(labels * count + predicted, minlength=count**2).reshape(count, count)
    totals = zip(classes, confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0), strict=True)
    return {
        "rows": len(labels),
        "accuracy": _ratio(confusion.trace(), len(labels)),
        "classes": [
            {
                "label": label,
                "rows": int(true),
                "precision": _ratio(right, claimed),
                "recall": _ratio(right, true),
                "f1": _ratio(2 * right, true + claimed),
            }
            for label, right, true, claimed in totals
        ],
        "confusion": confusion.tolist(),
    }


def _target_scores(labels: Array, predicted: Array, names: Sequence[str]) -> dict[str, Any]:
    targets: list[dict[str, Any]] = []
    for name, true, errors in zip(names, labels.T, (predicted - labels).T, strict=True):
        rmse = float(np.sqrt(np.mean(errors**2)))
        r2 = 1 - rmse**2 / float(true.var()) if np.ptp(true) else None
        targets.append({"name": name, "r2": r2, "rmse": rmse, "mae": float(np.abs(errors).mean())})
    means = {}
    for figure in ("r2", "rmse", "mae"):
        values = [target[figure] for target in targets if target[figure] is not None]
        means[figure] = _ratio(sum(values), len(values))
    return {"rows": len(labels), **means, "targets": targets}


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
