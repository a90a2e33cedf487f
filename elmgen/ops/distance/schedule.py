"""The distance from the training data: the body of an anomaly model, and `elm_novelty`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from elmgen.backend.costs import Count, count
from elmgen.backend.planner import Planning, schedule
from elmgen.backend.stage import Stage, Table
from elmgen.ops.distance.op import REACH, Distance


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

    def counts(self) -> Iterator[Count]:
        op = self.op
        rows = len(op.log_priors) * op.dimensions
        mac = "stall, ffetch, fload, fmul, stall, fadd, 2 advance, loop"
        yield count("call, 6 save, 3 address, 6 step")
        yield count(
            "2 stall, fload, 2 ffetch, fadd, fmul, 3 fbits, 6 alu, 3 test, fstore, 2 step, loop",
            1,
            op.n_inputs,
        )
        yield count("ffetch, fbits, 2 test, 3 step, loop", 1, len(op.log_priors))
        yield count("ffetch, fmul, fadd, 2 step", 1, rows)
        yield count(mac, 1, rows * (op.dimensions + 1) / 2)
        if op.basis.size:
            yield count(f"{mac}, fstore", 3, op.basis.size + op.n_inputs + op.dimensions)


@schedule.register
def _(op: Distance, planning: Planning) -> None:
    planning.stages.append(DistanceStage(planning.name("distance"), op))
