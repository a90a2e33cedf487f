"""All that one build defines: its entry points, their constants, and the state that the caller keeps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from elmgen.arrays import Array
from elmgen.backend.costs import Cost, Footprint, together
from elmgen.backend.entry_point import EntryPoint
from elmgen.backend.plan import Plan
from elmgen.backend.stage import Stage, Table
from elmgen.ir import Program, Result, softmax
from elmgen.schema import Schema


@dataclass
class Predict(Stage):
    """The function that runs a plan's steps."""

    template = name = "predict"
    plan: Plan

    def entry_points(self, program: Program, whole: Footprint) -> Iterator[EntryPoint]:
        if self.plan.setting.fixed:
            footprint = self.plan.footprint
            yield EntryPoint(
                "predict_fixed", program[1:-1], takes="fixed", footprint=footprint, self_tested=True
            )
        else:
            yield EntryPoint("predict", program, footprint=whole, self_tested=True)


@dataclass
class Classify(Stage):
    """Classes and their probabilities, from the scores."""

    template = name = "classify"
    plan: Plan
    inverse_temperature: float

    def __post_init__(self) -> None:
        real = self.plan.program.real.type
        self.gain = real(softmax.log2_gain(self.inverse_temperature))
        self.floor, self.half = real(-softmax.FLOOR), real(0.5)

    @cached_property
    def tables(self) -> dict[str, Table]:
        return {"series": Table("exp2_series", softmax.exp2_coefficients(self.plan.program.real), False)}

    def entry_points(self, program: Program, whole: Footprint) -> Iterator[EntryPoint]:
        def best(scores: Result) -> Result:
            return Result(scores.class_indices()[:, None], scores.status)

        def probabilities(scores: Result) -> Result:
            return Result(softmax.softmax(scores.values, self.inverse_temperature), scores.status)

        if self.plan.setting.fixed:
            yield EntryPoint("classify_fixed", program[1:-1], best, "fixed", self_tested=True)
        yield EntryPoint("classify", program, best, self_tested=True)
        yield EntryPoint("predict_proba", program, probabilities, self_tested=True)


@dataclass(frozen=True, eq=False)
class Module:
    plan: Plan
    schema: Schema
    inverse_temperature: float
    supported: tuple[Array, Array]
    """The range of each input, in the user's units."""
    optional: Sequence[Stage] = ()
    """The stages of the entry points that were asked for."""

    @cached_property
    def classify(self) -> list[Stage]:
        return [Classify(self.plan, self.inverse_temperature)] if self.schema.classes else []

    @cached_property
    def stages(self) -> list[Stage]:
        """In the order of the C file."""
        return [*self.plan.stages, Predict(self.plan), *self.plan.wrappers, *self.classify, *self.optional]

    @cached_property
    def entry_points(self) -> dict[str, EntryPoint]:
        """By key, with `elm_predict` first."""
        found = self._entry_points(self.stages)
        return {entry.key: entry for entry in sorted(found, key=lambda entry: entry.key != "real")}

    def _entry_points(self, stages: Sequence[Stage]) -> list[EntryPoint]:
        plan = self.plan
        return [entry for stage in stages for entry in stage.entry_points(plan.program, plan.whole_footprint)]

    @property
    def harness(self) -> dict[str, str]:
        """The files to compile beside it, in order to call every entry point."""
        return {name: text for entry in self.entry_points.values() for name, text in entry.harness.items()}

    @cached_property
    def estimates(self) -> dict[str, Cost]:
        entries = self.entry_points.items()
        return {key: self.plan.setting.cost(entry.footprint) for key, entry in entries if entry.footprint}

    def called(self, main: str) -> list[EntryPoint]:
        """What a firmware calls whose predictions go through the entry point with this key."""
        return [self.entry_points[main], *self._entry_points(self.optional)]

    def timed(self, main: str) -> list[EntryPoint]:
        """Those of them that it calls for each prediction."""
        first, *others = self.called(main)
        each = [entry for entry in others if entry.per_prediction]
        return [first] * all(entry.per_prediction != "instead" for entry in each) + each

    def footprint(self, main: str) -> Footprint:
        """Of such a firmware's flash."""
        parts = [self.entry_points[main].footprint, *(stage.footprint for stage in self.optional)]
        return together(*filter(None, parts))

    def total(self, main: str, costs: dict[str, Cost], flash: int) -> Cost:
        """Its time for one prediction, and its memory with any state, given the costs of its entry points."""
        mean, worst = (sum(costs[entry.key][field] for entry in self.timed(main)) for field in (0, 1))
        stack = max(costs[entry.key].ram for entry in self.called(main) if entry.footprint)
        return Cost(mean, worst, flash, stack + sum(stage.state_bytes for stage in self.stages))
