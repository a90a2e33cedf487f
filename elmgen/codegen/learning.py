"""`elm_update` and its companions."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from elmgen.codegen.costs import Count, count, repeated
from elmgen.codegen.inventory import Addition, Inventory
from elmgen.codegen.plan import Plan
from elmgen.codegen.stage import Table
from elmgen.ops import Dense
from elmgen.ops.rls.op import FORGETTING_RANGE, INVALID_STATE, PRIOR_ROWS_RANGE, Learning

_CHECKSUM = "load, 2 alu, mul, 0.25 step, 0.25 loop"
_MAC = "2 stall, 2 fload, fmul, fadd, 2 advance, loop"
_SOFTMAX = "10 fload, 10 fadd, 9 fmul, fdiv, fcmp, 2 fcvt, 20 stall, 12 alu, 10 loop, 2 fstore"
_FRAME = 96  # of the one function that comes between the entry point and the layers


@dataclass
class LearningStage(Addition):
    template = "learn"
    name = "learn"
    learning: Learning
    plan: Plan

    flag = INVALID_STATE
    replaces_predict = True
    other_code = 1100

    def __post_init__(self) -> None:
        real = self.learning.real
        self.steps = self.plan.unfused_steps
        self.n_outputs = self.learning.program.n_outputs
        self.ranges = [[real(end) for end in ends] for ends in (FORGETTING_RANGE, PRIOR_ROWS_RANGE)]
        self.after_relu = (
            isinstance(before := self.learning.program.ops[-3], Dense) and before.activation.skips_zeros
        )
        self.n_factor = self.learning.layout["factor"].shape[0]

    @property
    def headers(self) -> tuple[str, ...]:
        return ("elmgen_learn.h",)

    @cached_property
    def tables(self) -> dict[str, Table]:
        learning = self.learning
        tables = self._tables(False, trained=learning.trained[np.triu_indices(learning.n_weights)])
        return tables | (
            {} if learning.classifier else self._tables(low=learning.limits[0], high=learning.limits[1])
        )

    @property
    def state_bytes(self) -> int:
        return self.learning.layout.itemsize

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

    def inventories(self, predict: Inventory) -> dict[str, Inventory]:
        n, outputs, size = self.learning.n_weights, self.n_outputs, np.dtype(self.learning.real).itemsize
        feature = "read, fcvt" if self.plan.setting.fixed else "fload, fbits, 4 alu, test"
        counts = [
            *predict.counts,
            count(repeated(3, "call, 5 save, 6 step, 2 address, 2 test")),
            count(f"stall, {feature}, fstore, 2 advance, loop", 1, n),
            count(self._checksum, 5, outputs * n),
            count(_MAC, 1, outputs * n),
            count("call, 4 step, fadd, fstore, loop", 1, outputs),
        ]
        arrays = predict.array_bytes + n * size + _FRAME
        if self.plan.steps[-1].feeder and (unfused := self.steps[-2].result):
            arrays += unfused.length * self.plan.setting.value_bytes
        return {
            "update": Inventory(
                [*counts, *self.counts()], predict.table_bytes + self.table_bytes, arrays + outputs * size
            ),
            "predict_learned": Inventory(counts, predict.table_bytes, arrays),
        }
