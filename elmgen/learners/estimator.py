"""What all that can be fitted shares: settings as scikit-learn handles them, and a model to save or build."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Self

from elmgen.errors import unknown
from elmgen.files import PathLike
from elmgen.learners.conventions import NotAvailableError, not_fitted
from elmgen.model.model import Model

if TYPE_CHECKING:
    from elmgen.model.build import Build


class Estimator(ABC):
    """Constructors only store their settings."""

    _STORED_AS: ClassVar[Mapping[str, str]] = {}
    """Settings whose attribute has another name."""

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
