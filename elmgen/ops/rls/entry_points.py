"""`elm_update` and its companions."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from elmgen.backend.costs import Count, Footprint, count, repeated, together
from elmgen.backend.entry_point import EntryPoint
from elmgen.backend.plan import Plan
from elmgen.backend.stage import Stage, Table
from elmgen.ir import IDENTITY, Layer, Program
from elmgen.ops.rls.op import FORGETTING_RANGE, INVALID_STATE, PRIOR_ROWS_RANGE, Learning
from elmgen.ops.rls.trial import JOBS, LearningTrial, Stateful

_CHECKSUM = "load, 2 alu, mul, 0.25 step, 0.25 loop"
_MAC = "2 stall, 2 fload, fmul, fadd, 2 advance, loop"
_SOFTMAX = "10 fload, 10 fadd, 9 fmul, fdiv, fcmp, 2 fcvt, 20 stall, 12 alu, 10 loop, 2 fstore"
_SMALL_FUNCTIONS = count("60 load, 40 store, 160 alu, 30 test, 8 call", 1, 0)  # state_init and the like
_FRAME = 96  # of the one function that comes between the entry point and the layers


@dataclass
class LearningStage(Stage):
    template = name = "learn"
    declares = True
    headers = ("elmgen_learn.h",)
    flag = INVALID_STATE
    learning: Learning
    plan: Plan

    def __post_init__(self) -> None:
        real = self.learning.real
        self.steps = self.plan.unfused_steps
        self.n_outputs = self.learning.program.n_outputs
        self.ranges = [[real(end) for end in ends] for ends in (FORGETTING_RANGE, PRIOR_ROWS_RANGE)]
        before = self.learning.program.ops[-3]
        skipped = isinstance(before, Layer) and before.activation.skips_zeros
        self.pending = before.activation if isinstance(before, Layer) and skipped else IDENTITY
        """What the layer before the readout may have left to the readout's skipping."""
        self.state_bytes = self.learning.layout.itemsize
        self.n_factor = self.learning.layout["factor"].shape[0]

    @cached_property
    def tables(self) -> dict[str, Table]:
        learning = self.learning
        tables = self._tables(False, trained=learning.trained[np.triu_indices(learning.n_weights)])
        return tables | (
            {} if learning.classifier else self._tables(low=learning.limits[0], high=learning.limits[1])
        )

    def counts(self) -> Iterator[Count]:
        """What `elm_update` does after it has predicted. With forgetting, it adds a second, shorter row."""
        n, outputs = self.learning.n_weights, self.n_outputs
        pairs, shorter = n * (n - 1) / 2, np.arange(n - 1) * np.arange(1, n) / 2
        copies = 5 if self.plan.setting.core.fpu else 1  # as elmgen_learn.h unrolls
        yield count(repeated(6, "call, 4 save, 6 step, 2 address, 3 test, 2 fload, fmul"))
        yield count(self._checksum, 0, 2 * self.n_factor + outputs * n)
        pivot = "4 fload, 4 fmul, fadd, 2 fdiv, 4 fstore, 6 stall, 20 step, 4 test, 3 loop"
        yield Count(pivot, 1, 1.5 * n, 2 * n - 1)
        rotate = "2 stall, 2 fload, 2 fmul, 2 fadd, 2 fstore, step, 0.5 loop"
        yield Count(rotate, copies, pairs + shorter.mean(), pairs + shorter[-1])
        yield count("2 stall, 2 fload, fmul, fadd, 0.5 step, 0.25 loop", copies, 2 * pairs)
        yield count(f"{_MAC}, fstore", 3, 3 * outputs * n)
        if self.learning.inverse_temperature:
            yield count(_SOFTMAX, 1, outputs)

    @property
    def _checksum(self) -> str:
        return repeated(np.dtype(self.learning.real).itemsize // 4, _CHECKSUM)

    @property
    def footprint(self) -> Footprint:
        """The layers are inlined a second time."""
        return together(self._updating(self.plan.whole_footprint), Footprint([_SMALL_FUNCTIONS], {}, 0))

    def entry_points(self, program: Program, whole: Footprint) -> Iterator[EntryPoint]:
        trial = LearningTrial(self.learning, self.plan.setting.options.name)
        footprints = {"update": self._updating(whole), "predict_learned": self._predicting(whole)}
        for job in JOBS[1 : len(JOBS) - (not self.learning.classifier)]:
            role: Literal["instead"] | None = "instead" if job == "predict_learned" else None
            yield Stateful(job, program, footprint=footprints.get(job), per_prediction=role, trial=trial)

    def _updating(self, predict: Footprint) -> Footprint:
        predicted = self.n_outputs * np.dtype(self.learning.real).itemsize
        own = Footprint(list(self.counts()), {self.name: self.table_bytes}, predicted)
        return together(self._predicting(predict), own)

    def _predicting(self, predict: Footprint) -> Footprint:
        n, outputs, size = self.learning.n_weights, self.n_outputs, np.dtype(self.learning.real).itemsize
        feature = "read, fcvt" if self.plan.setting.fixed else "fload, fbits, 4 alu, test"
        counts = [
            count(repeated(3, "call, 5 save, 6 step, 2 address, 2 test")),
            count(f"stall, {feature}, fstore, 2 advance, loop", 1, n),
            count(self._checksum, 5, outputs * n),
            count(_MAC, 1, outputs * n),
            count("call, 4 step, fadd, fstore, loop", 1, outputs),
        ]
        arrays = n * size + _FRAME
        if self.plan.steps[-1].feeder and (unfused := self.steps[-2].result):
            arrays += unfused.length * self.plan.setting.value_bytes
        return together(predict, Footprint(counts, {}, arrays))
