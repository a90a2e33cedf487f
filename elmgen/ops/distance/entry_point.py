"""`elm_novelty`."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from elmgen.backend.costs import Footprint, count, together
from elmgen.backend.entry_point import EntryPoint
from elmgen.backend.plan import Plan
from elmgen.backend.stage import Stage, Table
from elmgen.ir import INVALID_INPUT, Program, Result
from elmgen.ops.distance.op import NOVEL, Distance
from elmgen.ops.distance.schedule import DistanceStage
from elmgen.ops.features.schedule import FeaturesStage


@dataclass
class NoveltyStage(Stage):
    template = name = "novelty"
    declares = True
    flag = NOVEL
    program: Program
    plan: Plan
    limit: float
    false_alarms: float

    def __post_init__(self) -> None:
        distance, setting = self.program.ops[-1], self.plan.setting
        assert isinstance(distance, Distance)
        self.threshold = distance.gain.dtype.type(self.limit)
        self.distance = DistanceStage("novelty_distance", distance)
        self.features: Stage | None = None
        self.own: list[Stage] = [self.distance]
        """The stages that the model does not have already."""
        if self.program.window and setting.fixed:
            self.features = FeaturesStage.of(self.program, setting, "novelty_features")
            self.own.insert(0, self.features)
        elif self.program.window:
            self.features = self.plan.stages[0]
        self.headers = tuple(header for stage in self.own for header in stage.headers)

    @property
    def tables(self) -> dict[str, Table]:
        return {table.name: table for stage in self.own for table in stage.tables.values()}

    @property
    def footprint(self) -> Footprint:
        features = self.distance.op.gain.nbytes if self.features else 0
        call = Footprint([count("call, 2 save, load, address, 2 test, 3 step")], {}, features)
        return together(call, *(stage.footprint for stage in (self.features, self.distance) if stage))

    def entry_points(self, program: Program, whole: Footprint) -> Iterator[EntryPoint]:
        def flagged(found: Result) -> Result:
            novel = found.values[:, 0] > self.threshold
            return Result(found.values, np.where(novel, NOVEL, found.status & INVALID_INPUT))

        yield EntryPoint("novelty", self.program, flagged, footprint=self.footprint, per_prediction="also")
