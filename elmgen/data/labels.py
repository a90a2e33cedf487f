"""From labels as the user gives them to class indices or targets."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from elmgen.arrays import Array
from elmgen.data.spill import Rows
from elmgen.data.tasks import infer_task
from elmgen.errors import ElmgenError, unknown, warn
from elmgen.limits import check_limit
from elmgen.schema import Label

TASKS = ("regression", "classification")


class Labels(NamedTuple):
    values: Array
    """Class indices, or rows × targets, of the labelled rows."""
    classes: tuple[Label, ...]
    labelled: Array | None
    """Which rows have a label, if any has none."""


def encode_labels(
    y: Any, task: str | None, classes: Sequence[Label] | Array | None, inputs: Rows, name: str
) -> Labels:
    """The `inputs`, and the `name` of the label, help to infer the task."""
    if task not in (None, *TASKS):
        raise unknown("task", task, TASKS)
    labels, labelled = _present(y)
    if (count := len(labels if labelled is None else labelled)) != len(inputs):
        raise ElmgenError(f"there are {len(inputs):,} rows of inputs but {count:,} of labels")
    if task is None:
        task = "classification" if classes is not None else infer_task(labels, name, inputs, labelled)
    if task == "regression":
        return Labels(_targets(labels), (), labelled)
    if labels.shape[1] > 1:
        raise ElmgenError(f"a classifier takes one column of labels, not {labels.shape[1]}")
    found, indices = np.unique(labels[:, 0], return_inverse=True)
    if classes is None:
        check_limit("outputs or classes", len(found))
        if found.dtype.kind == "f" and (found % 1).any() and len(found) > len(labels) / 2 > 1:
            raise ElmgenError("the labels are continuous, and hardly any recurs; use --task regression")
        if len(found) < 2:
            raise ElmgenError(f"every label is {found.tolist()[0]!r}; a classifier needs more than one class")
        return Labels(indices, tuple(found.tolist()), labelled)
    known = tuple(np.unique(classes).tolist())
    check_limit("outputs or classes", len(known))
    place = {label: index for index, label in enumerate(known)}
    for label in found.tolist():
        if label not in place:
            raise unknown("class", label, map(repr, known))
    return Labels(np.array([place[label] for label in found.tolist()])[indices], known, labelled)


def classes_with(classes: tuple[Label, ...], y: Any) -> tuple[Label, ...]:
    """A model's classes, and any others that `y` holds."""
    found = np.unique(_present(y)[0]).tolist()
    new = [label for label in found if label not in classes]
    if len(new) == len(found):
        raise unknown("class", new[0], map(repr, classes))
    if new:
        warn(
            f"the model was not trained on the class {new[0]!r}"
            + f" or {len(new) - 1} others" * (len(new) > 1)
        )
    return tuple(sorted([*classes, *(int(x) if isinstance(x, float) and x.is_integer() else x for x in new)]))


def is_absent(value: Any) -> bool:
    """None, NaN, or one of pandas' marks for them."""
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def _present(y: Any) -> tuple[Array, Array | None]:
    """Rows × labels without the rows that lack one, and which rows those were."""
    try:
        labels = np.asarray(y)
    except ValueError as error:
        raise ElmgenError("the rows of y differ in length") from error
    if labels.dtype.kind == "U" and not isinstance(y, np.ndarray):
        labels = np.asarray(y, object)  # else a NaN among texts becomes the class "nan"
    if labels.ndim not in (1, 2) or not labels.size:
        raise ElmgenError(f"y needs a label, or a row of targets, for each row; its shape is {labels.shape}")
    labels = labels.reshape(len(labels), -1)
    check_limit("outputs or classes", labels.shape[1])
    absent = None
    if labels.dtype.kind == "f":
        absent = np.isnan(labels)
    elif labels.dtype.kind == "O":
        absent = np.vectorize(is_absent, [bool])(labels)
    labelled = None
    if absent is not None and absent.any():
        labelled = ~absent.any(axis=1)
        labels = labels[labelled]
        if not len(labels):
            raise ElmgenError("no row has a label")
    if labels.dtype.kind == "O":
        labels = np.array(labels.tolist())
    if labels.dtype.kind == "S":
        labels = np.char.decode(labels, errors="replace")
    if labels.dtype.kind not in "biufU":
        raise ElmgenError(f"labels must be numbers or text, not {labels.dtype}")
    if labels.dtype.kind == "f" and np.isinf(labels).any():
        row = _row_number(int(np.argwhere(np.isinf(labels))[0, 0]), labelled)
        raise ElmgenError(f"the target is infinite in row {row:,}; correct or remove that row")
    return labels, labelled


def _targets(labels: Array) -> Array:
    if labels.dtype.kind == "U":
        raise ElmgenError(f"a regression needs numbers as targets, not text such as {str(labels[0, 0])!r}")
    return labels.astype(float, copy=False)


def _row_number(place: int, labelled: Array | None) -> int:
    return 1 + (place if labelled is None else int(np.flatnonzero(labelled)[place]))
