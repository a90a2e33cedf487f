"""`elm_update` and its companions."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from elmgen.codegen.inventory import Addition, Inventory
from elmgen.codegen.plan import Plan
from elmgen.codegen.stage import Table
from elmgen.codegen.tally import Event, event
from elmgen.ops import Dense
from elmgen.ops.rls.op import FORGETTING_RANGE, INVALID_STATE, PRIOR_ROWS_RANGE, Learning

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

    def events(self) -> Iterator[Event]:
        """What `elm_update` does after it has predicted. With forgetting, it adds a second, shorter row."""
        n, outputs = self.learning.n_weights, self.n_outputs
        pairs, shorter = n * (n - 1) / 2, np.arange(n - 1) * np.arange(1, n) / 2
        yield event("learn.update", 1, 1)
        yield event("learn.word", 0, 2 * self.n_factor + outputs * n)
        yield Event("learn.pivot", 0, 1.5 * n, 2 * n - 1)
        yield Event("learn.rotate", 0, pairs + shorter.mean(), pairs + shorter[-1])
        yield event("learn.solve", 0, 2 * pairs)
        yield event("learn.mac", 0, 3 * outputs * n)
        if self.learning.inverse_temperature:
            yield event("learn.softmax", 1, outputs)

    def inventories(self, predict: Inventory) -> dict[str, Inventory]:
        n, outputs, size = self.learning.n_weights, self.n_outputs, np.dtype(self.learning.real).itemsize
        events = [*predict.events, event("learn.predict", 1, 1), event("learn.feature", 0, n)]
        events += [event("learn.word", 0, outputs * n), event("learn.mac", 0, outputs * n)]
        arrays = predict.array_bytes + n * size + _FRAME
        if self.plan.steps[-1].feeder and (unfused := self.steps[-2].result):
            arrays += unfused.length * self.plan.setting.value_bytes
        return {
            "update": Inventory(
                [*events, *self.events()], predict.table_bytes + self.table_bytes, arrays + outputs * size
            ),
            "predict_learned": Inventory(events, predict.table_bytes, arrays),
        }
