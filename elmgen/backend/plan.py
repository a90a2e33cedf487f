"""How one target computes a program: its stages in order, and the buffers between them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, TypeVar

from elmgen.backend.costs import Count, Footprint, count, repeated, together
from elmgen.backend.stage import Consumer, Producer, Setting, Stage, round_up
from elmgen.ir import Program

_S = TypeVar("_S", bound=Stage)


class Buffer(NamedTuple):
    name: str
    length: int
    written: int
    """Values past these are padding that the next stage reads, and so are set to zero."""


class Step(NamedTuple):
    """Run `stage` from the array `source` into `result`. If there is a `feeder`, it runs first, by blocks."""

    stage: Stage
    source: str
    result: Buffer | None
    feeder: Producer | None = None


@dataclass(frozen=True)
class Plan:
    setting: Setting
    program: Program
    steps: list[Step]
    """`elm_predict_fixed`, or all of a floating-point build."""
    wrappers: list[Stage]
    """What `elm_predict` adds around `elm_predict_fixed`."""

    @property
    def stages(self) -> list[Stage]:
        return [stage for step in self.steps for stage in (step.feeder, step.stage) if stage]

    @property
    def unfused_steps(self) -> list[Step]:
        """The same work, with all the inputs of the last stage in one array."""
        *steps, (last, source, _, feeder) = self.steps
        if feeder is None:
            return self.steps
        result = buffer_between(feeder, last)
        return [*steps, Step(feeder, source, result), Step(last, result.name, None)]

    @property
    def block_length(self) -> int:
        """Of the one buffer that all fused stages share."""
        return max(
            (s.stage.block for s in self.steps if s.feeder and isinstance(s.stage, Consumer)), default=0
        )

    @property
    def outlined(self) -> set[str]:
        """The stages that run more than once, or all where frames must be small."""
        steps = [step for step in self.steps if step.stage.n_blocks > 1 or self.setting.isa.small_frames]
        return {stage.name for step in steps for stage in (step.feeder, step.stage) if stage}

    def counts(self) -> Iterator[Count]:
        yield count("call, 2 step" + ", 8 save" * any(stage.saves_registers for stage in self.stages))
        for step in self.steps:
            yield from stage_counts(step.stage, step.feeder is not None)
            if step.feeder:
                yield from step.feeder.counts()
            if step.result and step.result.length > step.result.written:
                yield count(repeated(step.result.length - step.result.written, "write, latency"))

    @cached_property
    def footprint(self) -> Footprint:
        """Of the steps."""
        lengths = [self.block_length, *(step.result.length for step in self.steps if step.result)]
        arrays = [length * self.setting.value_bytes for length in lengths]
        arrays += [stage.stack_bytes for stage in self.stages]
        tables = {stage.name: stage.table_bytes for stage in self.stages}
        stack = sum(round_up(size, 32 if self.setting.vector else 4) for size in arrays)
        return Footprint(list(self.counts()), tables, stack)

    @cached_property
    def whole_footprint(self) -> Footprint:
        """Of `elm_predict`."""
        return together(self.footprint, *(stage.footprint for stage in self.wrappers))

    def worst_case(self) -> "Plan | None":
        """The same code, with tables that leave nothing to skip. None if nothing is skipped so."""
        feeding = {before.name for before, stage in pairwise(self.stages) if stage.skip}

        def twin(stage: _S) -> _S:
            return stage.all_active() if stage.name in feeding else stage

        if all(twin(stage) is stage for stage in self.stages):
            return None
        steps = [
            step._replace(stage=twin(step.stage), feeder=step.feeder and twin(step.feeder))
            for step in self.steps
        ]
        return replace(self, steps=steps)


def stage_counts(stage: Stage, fed: bool) -> Iterator[Count]:
    yield from stage.counts()
    if stage.n_blocks > 1:
        yield count(repeated(1 + fed, "call, 7 save, 7 step") + ", test, loop", 1, stage.n_blocks)


def buffer_between(stage: Stage, reader: Stage) -> Buffer:
    written = round_up(stage.n_outputs, stage.granule)
    return Buffer(f"from_{stage.name}", max(written, reader.padded_inputs), written)
