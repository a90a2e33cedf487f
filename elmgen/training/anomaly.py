"""Learning what is normal from healthy rows alone."""

from dataclasses import replace
from typing import Any

import numpy as np

from elmgen.arrays import Array
from elmgen.data.dataset import Dataset
from elmgen.data.healthy import CLASSES, TARGET
from elmgen.data.matrix import as_inputs
from elmgen.errors import ElmgenError
from elmgen.ir import Program
from elmgen.model.featured import featured
from elmgen.model.model import Model
from elmgen.model.statistics import novelty_of
from elmgen.ops import Dense
from elmgen.ops.distance.novelty import FALSE_ALARMS, check_false_alarms
from elmgen.training import conventions
from elmgen.training.estimator import Estimator

_MOST_ROWS, _MOST_CELLS = 50_000, 1 << 23
_FEWEST_ROWS = 5
_LOGITS_AT_ZERO = 5.0  # so that a row at the very centre is 99% healthy, and one at the threshold 50%


class Anomaly(Estimator):
    """A classifier of 0 (healthy) and 1 (anomaly), whose two scores are the threshold and the novelty score.

    false_alarms  the share of healthy rows that it may flag
    """

    _model: Model | None = None

    def __init__(self, false_alarms: float = FALSE_ALARMS) -> None:
        self.false_alarms = false_alarms

    def _dataset(self, X: Any, y: Any, task: str | None, groups: Any) -> Dataset:
        """Every row is healthy, whatever `y` is."""
        inputs = as_inputs(X)
        data = Dataset.from_arrays(inputs, np.zeros(len(inputs.values), int), classes=CLASSES, groups=groups)
        return replace(data, target_names=(TARGET,))

    def _fit_rows(self, data: Dataset) -> None:
        """Only the rows of class 0 are used."""
        rate = check_false_alarms(self.false_alarms)
        if data.classes != CLASSES:
            raise ElmgenError('an anomaly model needs data that was read with task="anomaly"')
        healthy = np.flatnonzero(data.labels == 0)
        if not len(healthy):
            raise ElmgenError("no row is healthy, so there is nothing to learn from")
        data = data.subset(healthy)
        data = featured(data) if data.window else data
        most = min(data.n_rows, _MOST_ROWS, max(1000, _MOST_CELLS // data.n_inputs))
        sample = replace(data.evenly(most), given_fill=data.schema.fill)
        rows, labels = sample.sample(most)
        novelty = replace(novelty_of(sample, _FEWEST_ROWS), false_alarms=rate)
        novelty.note_if_extrapolated(rate)
        threshold = novelty.threshold()
        report = {
            "learner": "anomaly",
            "task": "anomaly",
            "rows": data.n_rows,
            "inputs": data.n_inputs,
            "settings": {"false_alarms": rate},
            "clusters": len(novelty.distance.log_priors),
            "dimensions": novelty.distance.dimensions,
            "threshold": threshold,
            "threshold_rows": novelty.n_rows,
        }
        program = Program((novelty.distance, Dense(np.array([[0.0], [1.0]]), np.array([threshold, 0]))))
        details = {"entry": "real", "inverse_temperature": _LOGITS_AT_ZERO / threshold, "report": report}
        model = Model.from_program(program, data.schema, rows, labels, **details)
        self._model = replace(model, statistics=replace(model.statistics, given_novelty=novelty))

    @property
    def model_(self) -> Model:
        if self._model is None:
            raise self._not_fitted()
        return self._model

    @property
    def threshold_(self) -> float:
        return self.model_.novelty_threshold()

    def predict(self, X: Any) -> Array:
        """1 for each row that is an anomaly, else 0."""
        return self.model_.predict(X)

    def novelty(self, X: Any) -> Array:
        return self.model_.novelty(X)

    @property
    def n_features_in_(self) -> int:
        return self.model_.schema.n_inputs

    def __sklearn_is_fitted__(self) -> bool:
        return self._model is not None

    def __sklearn_tags__(self) -> Any:
        return conventions.tags(None, labelled=False)
