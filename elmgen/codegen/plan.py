"""How one target computes a program: its stages in order, and the buffers between them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from elmgen.codegen.costs import Count, count, repeated
from elmgen.codegen.direct import DirectLayer
from elmgen.codegen.inventory import Addition
from elmgen.codegen.stage import Producer, Setting, Stage, round_up
from elmgen.codegen.summed import SummedLayer
from elmgen.ir import Program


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
    additions: list[Addition] = field(default_factory=list)
    """What `--learn` and `--novelty` ask for."""

    @property
    def stages(self) -> list[Stage]:
        return [stage for step in self.steps for stage in (step.feeder, step.stage) if stage]

    @property
    def unfused_steps(self) -> list[Step]:
        """The same work, with all the inputs of the readout in one array."""
        *steps, (readout, source, _, feeder) = self.steps
        if feeder is None:
            return self.steps
        result = buffer_between(feeder, readout)
        return [*steps, Step(feeder, source, result), Step(readout, result.name, None)]

    @property
    def block_length(self) -> int:
        """Of the one buffer that all fused stages share."""
        return max(
            (s.stage.block for s in self.steps if s.feeder and isinstance(s.stage, SummedLayer)), default=0
        )

    @property
    def outlined(self) -> set[str]:
        """The stages that run more than once, or all where frames must be small."""
        if self.setting.isa.small_frames:
            return {stage.name for stage in self.stages}
        looping = [s for s in self.steps if isinstance(s.stage, SummedLayer) and s.stage.n_blocks > 1]
        return {stage.name for step in looping for stage in (step.feeder, step.stage) if stage}

    def counts(self) -> Iterator[Count]:
        yield count("call, 2 step")
        if any(isinstance(stage, DirectLayer | SummedLayer) for stage in self.stages):
            yield count("8 save")
        for step in self.steps:
            yield from stage_counts(step.stage, step.feeder is not None)
            if step.feeder:
                yield from step.feeder.counts()
            if step.result and step.result.length > step.result.written:
                yield count(repeated(step.result.length - step.result.written, "write, latency"))


def stage_counts(stage: Stage, fed: bool) -> Iterator[Count]:
    yield from stage.counts()
    if isinstance(stage, SummedLayer) and stage.n_blocks > 1:
        yield count(repeated(1 + fed, "call, 7 save, 7 step") + ", test, loop", 1, stage.n_blocks)


def buffer_between(stage: Stage, reader: Stage) -> Buffer:
    written = round_up(stage.n_outputs, stage.granule if isinstance(stage, Producer) else 1)
    read = reader.padded_inputs if isinstance(reader, DirectLayer | SummedLayer) else 0
    return Buffer(f"from_{stage.name}", max(written, read), written)
