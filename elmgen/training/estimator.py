"""What all that can be fitted shares: settings as scikit-learn handles them, and a model to save or build."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Self

from elmgen.data.dataset import Dataset
from elmgen.data.empty_rows import without_empty_rows
from elmgen.errors import ElmgenError, unknown
from elmgen.files import PathLike
from elmgen.model.model import Model
from elmgen.training.conventions import NotAvailableError, not_fitted

if TYPE_CHECKING:
    from elmgen.model.build import Build


class Estimator(ABC):
    """Constructors only store their settings."""

    _STORED_AS: ClassVar[Mapping[str, str]] = {}
    """Settings whose attribute has another name."""

    scores_itself: ClassVar[bool] = False
    """Whether a fit holds rows out by itself, and leaves the score in its report."""

    def fit(self, X: Any, y: Any = None, task: str | None = None, *, groups: Any = None) -> Self:
        """Learn from arrays, lists or DataFrames, or from a `Dataset`, which has its own labels.

        Rows that share one of `groups` are held out together.
        """
        if not isinstance(X, Dataset):
            X = self._cleaned(self._dataset(X, y, task=task, groups=groups))
            X.report_missing()
        elif not (y is None and task is None and groups is None):
            raise ElmgenError("a Dataset has its own labels, task and groups; pass it alone")
        self._fit_rows(X)
        return self

    @abstractmethod
    def _dataset(self, X: Any, y: Any, task: str | None, groups: Any) -> Dataset: ...

    def _cleaned(self, data: Dataset) -> Dataset:
        return without_empty_rows(data)

    @abstractmethod
    def _fit_rows(self, data: Dataset) -> None: ...

    @property
    @abstractmethod
    def model_(self) -> Model: ...

    def save(self, path: PathLike) -> None:
        self.model_.save(path)

    def build(self, directory: PathLike = "generated", *args: Any, **options: Any) -> "Build":
        """Generate the C and write it to `directory`, as `Model.build` does."""
        return self.model_.build(directory, *args, **options)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, self._STORED_AS.get(name, name)) for name in _defaults(type(self))}

    def set_params(self, **settings: Any) -> Self:
        for name in settings.keys() - self.get_params().keys():
            raise unknown("setting", name, self.get_params())
        for name, value in settings.items():
            setattr(self, self._STORED_AS.get(name, name), value)
        return self

    def __repr__(self) -> str:
        defaults = _defaults(type(self))
        changed = {name: v for name, v in self.get_params().items() if repr(v) != repr(defaults[name])}
        return f"{type(self).__name__}({', '.join(f'{name}={v!r}' for name, v in changed.items())})"

    def _not_fitted(self) -> NotAvailableError:
        return not_fitted(type(self).__name__)


@cache
def _defaults(learner: type) -> dict[str, Any]:
    return {name: parameter.default for name, parameter in inspect.signature(learner).parameters.items()}
