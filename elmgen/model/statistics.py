"""What a model keeps of its training rows for `build --learn` and `build --novelty`."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from elmgen.data.blocks import with_blocks
from elmgen.data.dataset import Dataset
from elmgen.errors import ElmgenError
from elmgen.ir import Program
from elmgen.ir.precision import FIXED, find_precision
from elmgen.model.variants import Calibration, Variants
from elmgen.ops import Distance
from elmgen.ops.distance.novelty import FOLDS, Novelty, fit_novelty
from elmgen.ops.rls.prior import ReadoutPrior, Scatter, check_readout, readout_prior
from elmgen.schema import Schema
from elmgen.text import counted

_FEWEST_ROWS, _FEWEST_SCORES = 50, 5
_ABSENT = "its file keeps no statistics; train it again"

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Statistics:
    """Each part is made when it is first asked for, so that a fit pays nothing for it."""

    variants: Variants
    calibration: Calibration | None = None
    n_rows: int = 0
    """Of the whole training set."""
    exact: tuple[Program, Scatter] | None = None
    """A least-squares learner's program, and its statistics of all the rows."""
    given_prior: ReadoutPrior | str | None = None
    given_novelty: Novelty | str | None = None

    @property
    def prior(self) -> ReadoutPrior:
        if isinstance(self._prior, str):
            raise ElmgenError(f"this model cannot learn on the device: {self._prior}")
        return self._prior

    @property
    def novelty(self) -> Novelty:
        if isinstance(self._novelty, str):
            raise ElmgenError(f"this model has no novelty score: {self._novelty}")
        return self._novelty

    def novelty_program(self, precision: str) -> Program:
        """What `elm_novelty` computes. A fixed-point build does so in float."""
        ops = (*self.variants.double.preprocessing, self.novelty.distance)
        return Program(
            ops if find_precision(precision).real == np.float64 else tuple(op.narrowed() for op in ops)
        )

    @cached_property
    def _prior(self) -> ReadoutPrior | str:
        return self.given_prior or self._attempt(self._make_prior)

    @cached_property
    def _novelty(self) -> Novelty | str:
        return self.given_novelty or self._attempt(_make_novelty)

    def _attempt(self, make: Callable[[Calibration], T]) -> T | str:
        """The part, or the reason why there is none. A model that cannot have it must still be saved."""
        assert self.calibration is not None
        try:
            with np.errstate(all="ignore"):  # each part checks its own values
                return make(self.calibration)
        except ElmgenError as error:
            return str(error)
        except np.linalg.LinAlgError:
            return "its values are too large or too small to compute with; rescale the data"

    def _make_prior(self, data: Calibration) -> ReadoutPrior:
        double, n_rows = self.variants.double.body, self.n_rows or len(data.rows)
        check_readout(double)
        made = [name for name in FIXED if not isinstance(self.variants.attempt(name), str)]
        fixed = {name: self.variants.fixed_bodies[name] for name in made}
        prior = readout_prior(double, fixed, data.schema, data.rows, data.labels, self.exact, n_rows)
        prior.triangle(double, bool(data.schema.classes))
        return prior

    def saved(self) -> dict[str, Any]:
        """As the model file holds them."""
        return {"prior": _plain(self._prior), "novelty": _plain(self._novelty)}

    @staticmethod
    def restored(saved: dict[str, Any], variants: Variants, schema: Schema) -> "Statistics":
        prior, novelty = (saved[part] or _ABSENT for part in ("prior", "novelty"))
        if not isinstance(prior, str):
            prior = ReadoutPrior(**prior)
            prior.triangle(variants.double, bool(schema.classes))
        if not isinstance(novelty, str):
            novelty = Novelty(**novelty | {"distance": Distance(**novelty["distance"])})
            if novelty.distance.n_inputs != variants.double.body.n_inputs:
                raise ElmgenError("the novelty score does not match the model's inputs")
        return Statistics(variants, given_prior=prior, given_novelty=novelty)


def novelty_of(data: Dataset, fewest: int = _FEWEST_ROWS) -> Novelty:
    """Of rows that fit in memory."""
    if data.n_rows < fewest:
        raise ElmgenError(
            f"a novelty score needs at least {fewest} training rows, and has {counted(data.n_rows, 'sample')}"
        )
    data = with_blocks(data, of_inputs=True)
    folds = [fold for fold in data.folds(FOLDS) if fold.train.any() and fold.test.any()]
    if sum(fold.test.sum() for fold in folds) < _FEWEST_SCORES:
        raise ElmgenError("the windows overlap so much that too few can be held out; record for longer")
    return fit_novelty(data.sample(data.n_rows)[0], folds, data.split.is_independent)


def _make_novelty(data: Calibration) -> Novelty:
    return novelty_of(Dataset.described_by(data.schema, data.rows, data.labels))


def _plain(value: Any) -> Any:
    if not isinstance(value, ReadoutPrior | Novelty | Distance):
        return value
    return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
