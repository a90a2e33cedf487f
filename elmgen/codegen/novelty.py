"""`elm_novelty`."""

from collections.abc import Iterator
from dataclasses import dataclass

from elmgen.codegen.costs import Count, count
from elmgen.codegen.distance import DistanceStage
from elmgen.codegen.features import FeaturesStage
from elmgen.codegen.inventory import Addition, Inventory
from elmgen.codegen.plan import Plan
from elmgen.codegen.stage import Stage, Table, round_up
from elmgen.ir import Program
from elmgen.ops import Distance
from elmgen.ops.distance.op import NOVEL


@dataclass
class NoveltyStage(Addition):
    template = "novelty"
    name = "novelty"
    program: Program
    plan: Plan
    limit: float
    false_alarms: float

    flag = NOVEL

    def __post_init__(self) -> None:
        distance, setting = self.program.ops[-1], self.plan.setting
        assert isinstance(distance, Distance)
        self.n_outputs, self.threshold = 1, distance.gain.dtype.type(self.limit)
        self.distance = DistanceStage("novelty_distance", distance)
        self.features: Stage | None = None
        self.own: list[Stage] = [self.distance]
        """The stages that the model does not have already."""
        if self.program.window and setting.fixed:
            self.features = FeaturesStage.of(self.program, setting, "novelty_features")
            self.own.insert(0, self.features)
        elif self.program.window:
            self.features = self.plan.stages[0]

    @property
    def headers(self) -> tuple[str, ...]:
        return tuple(header for stage in self.own for header in stage.headers)

    @property
    def tables(self) -> dict[str, Table]:
        return {table.name: table for stage in self.own for table in stage.tables.values()}

    def counts(self) -> Iterator[Count]:
        yield count("call, 2 save, load, address, 2 test, 3 step")
        for stage in filter(None, (self.features, self.distance)):
            yield from stage.counts()

    def inventories(self, predict: Inventory) -> dict[str, Inventory]:
        tables, stack = self.distance.table_bytes, self.distance.stack_bytes
        if self.features:
            tables += self.features.table_bytes
            stack += self.features.stack_bytes + self.distance.op.gain.nbytes
        return {"novelty": Inventory(list(self.counts()), tables, round_up(stack, 8))}
