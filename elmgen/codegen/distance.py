"""The distance from the training data: the body of an anomaly model, and `elm_novelty`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from elmgen.codegen.stage import Stage, Table
from elmgen.codegen.tally import Event, event
from elmgen.ops import Distance
from elmgen.ops.distance.op import REACH


@dataclass
class DistanceStage(Stage):
    template = "distance"
    name: str
    op: Distance

    def __post_init__(self) -> None:
        self.n_outputs = 1
        self.reach = self.op.gain.dtype.type(REACH)

    @cached_property
    def tables(self) -> dict[str, Table]:
        op = self.op
        read = np.tri(op.dimensions, op.dimensions + 1, 1, bool)
        inputs = np.column_stack([op.offset, op.gain, op.basis])
        clusters = np.column_stack([op.log_priors, op.whitening[:, read]])
        return self._tables(False, inputs=inputs.ravel(), clusters=clusters.ravel())

    @property
    def stack_bytes(self) -> int:
        return self.op.dimensions * self.op.gain.itemsize

    def events(self) -> Iterator[Event]:
        op = self.op
        rows = len(op.log_priors) * op.dimensions
        yield event("distance.call", 1, 1)
        yield event("distance.value", 0, op.n_inputs)
        yield event("distance.row", 0, rows + op.basis.shape[1])
        yield event("distance.mac", 0, rows * (op.dimensions + 1) / 2)
        if op.basis.size:
            yield event("distance.project", 1, op.basis.size + op.n_inputs)
