"""The Python twin of `elm_state_t` and its functions, for simulating a device."""

from typing import Any

import numpy as np

from elmgen.arrays import Array
from elmgen.data.matrix import input_matrix
from elmgen.errors import ElmgenError
from elmgen.model.trained import Trained
from elmgen.ops.rls.op import FORGETTING_RANGE, PRIOR_ROWS_RANGE


class LearningState:
    """Gives the same bits as a `--learn` build of its precision. `Model.learning_state` makes one."""

    def __init__(self, model: Trained, precision: str, forgetting: float, prior_rows: float | None) -> None:
        from elmgen.model.optional import learning_of

        self._model = model
        self._learning = learning = learning_of(model, precision)
        state = learning.start(forgetting, learning.default_prior_rows if prior_rows is None else prior_rows)
        if state is None:
            raise ElmgenError(
                "forgetting must be from {:g} to {:g}, and prior_rows from {:g} to {:g}".format(
                    *FORGETTING_RANGE, *PRIOR_ROWS_RANGE
                )
            )
        self._state = state

    @property
    def updates(self) -> int:
        """How many samples it has learned from."""
        return self._state.updates

    def update(self, X: Any, y: Any) -> Array:
        """Learn from each row in turn, with its label or targets. Returns the status of each `elm_update`."""
        schema = self._model.schema
        rows, labels = input_matrix(X, schema, fill=False), np.asarray(y)
        if labels.size != len(rows) * len(schema.target_names):
            raise ElmgenError(
                f"there are {len(rows):,} rows, each of which needs {len(schema.target_names)} of y's "
                f"{labels.size:,} values"
            )
        if schema.classes:
            places = {label: index for index, label in enumerate(schema.classes)}
            labels = np.array([places.get(label, -1) for label in labels.ravel().tolist()])
        elif labels.dtype.kind in "biuf":
            labels = labels.reshape(len(rows), -1)
        else:
            raise ElmgenError(f"the targets of a regression must be numbers, not {labels.dtype}")
        statuses = np.zeros(len(rows), np.uint8)
        for i, sample in enumerate(zip(rows, labels, strict=True)):
            self._state, statuses[i] = self._learning.update(self._state, *sample)
        return statuses

    def decision(self, X: Any) -> Array:
        """Rows × outputs: exactly what `elm_predict_learned` writes."""
        return self._learning.predict(self._state, input_matrix(X, self._model.schema, fill=False)).values

    def predict(self, X: Any) -> Array:
        """Labels, or values, as `Model.predict` gives them."""
        return self._model.answers(self.decision(input_matrix(X, self._model.schema, fill=True)))

    def to_bytes(self) -> bytes:
        """The memory of `elm_state_t`, which a little-endian device can load as it is."""
        return self._learning.pack(self._state)

    def restore(self, data: bytes) -> None:
        """Continue from a state that was saved, here or by a device."""
        state = self._learning.unpack(bytes(data))
        if state is None:
            raise ElmgenError("this state is corrupt, or belongs to another model or precision")
        self._state = state
