"""What scikit-learn expects of an estimator. It is imported only where the caller already has."""

import sys
import traceback
import warnings
from collections.abc import Callable
from typing import Any, Generic, TypeVar, overload

import numpy as np

from elmgen.errors import ElmgenError

T = TypeVar("T")


class NotAvailableError(ElmgenError, AttributeError):
    """Also an AttributeError, so that `hasattr` is false for what an estimator cannot provide."""


def not_fitted(name: str) -> NotAvailableError:
    kind: Any = NotAvailableError
    if exceptions := sys.modules.get("sklearn.exceptions"):
        kind = type("NotFittedError", (NotAvailableError, exceptions.NotFittedError), {})
    error: NotAvailableError = kind(f"this {name} is not fitted yet; call fit first")
    return error


def warn_of_a_column(y: Any) -> None:
    if (exceptions := sys.modules.get("sklearn.exceptions")) and getattr(y, "shape", ())[1:] == (1,):
        message = "A column-vector y was passed when a 1d array was expected"
        warnings.warn(message, exceptions.DataConversionWarning, stacklevel=3)


def labels_being_split() -> Any:
    """Those that scikit-learn's cross-validation is about to split, if it is the caller.

    It stratifies only for a classifier, and asks whether it has one without showing the labels. A learner
    that infers its task would otherwise be tested on classes that it never saw, whenever a table is sorted.
    """
    for frame, _ in traceback.walk_stack(None):
        if (
            frame.f_globals.get("__name__", "").startswith("sklearn.model_selection")
            and "y" in frame.f_locals
        ):
            return frame.f_locals["y"]
    return None


def are_classes(y: Any) -> bool:
    """Whether folds can be stratified by these labels: they are not real numbers, and they repeat."""
    labels = np.asarray(y)
    if labels.ndim != 1 or labels.dtype.kind == "f":
        return False
    return len(set(labels.tolist())) * 10 <= max(len(labels), 20)


def tags(task: str | None, *, labelled: bool) -> Any:
    from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags

    return Tags(
        estimator_type={"classification": "classifier", "regression": "regressor"}.get(task or ""),
        target_tags=TargetTags(required=labelled, multi_output=labelled and task != "classification"),
        classifier_tags=ClassifierTags() if task == "classification" else None,
        regressor_tags=RegressorTags() if task == "regression" else None,
        input_tags=InputTags(allow_nan=True),
    )


class derived(Generic[T]):
    """A `cached_property` that keeps its value in `_derived`, since predicting must not change `__dict__`."""

    def __init__(self, work_out: Callable[[Any], T]) -> None:
        self._work_out, self.__doc__ = work_out, work_out.__doc__

    @overload
    def __get__(self, estimator: None, owner: type) -> "derived[T]": ...

    @overload
    def __get__(self, estimator: object, owner: type) -> T: ...

    def __get__(self, estimator: Any, owner: type) -> Any:
        if estimator is None:
            return self
        known, name = vars(estimator).get("_derived", {}), self._work_out.__name__
        if name not in known:
            known[name] = self._work_out(estimator)
        return known[name]

    def __set__(self, estimator: Any, value: T) -> None:
        estimator._derived[self._work_out.__name__] = value
