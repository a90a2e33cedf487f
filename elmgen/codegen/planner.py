"""Deciding how one target computes a program: kernels, tiles, fusion and buffers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from elmgen.arrays import Array
from elmgen.codegen.costs import Count
from elmgen.codegen.direct import DirectLayer, direct_layers
from elmgen.codegen.distance import DistanceStage
from elmgen.codegen.elementwise import AdmitStage, NormalizeStage, OutputStage, QuantizeStage, TermsStage
from elmgen.codegen.features import FeaturesStage, WindowQuantizeStage
from elmgen.codegen.flat import FlatLayers, can_be_flat
from elmgen.codegen.layer import LayerFacts
from elmgen.codegen.plan import Plan, Step, buffer_between, stage_counts
from elmgen.codegen.stage import Producer, Setting, Stage
from elmgen.codegen.summed import SummedLayer, summed_layers
from elmgen.ir import Op, Program
from elmgen.ops import Clamp, Dense, Distance, IntDense, Normalize, Output, Quantize, Terms

_FEW_OUTPUTS = 64


def make_plan(program: Program, setting: Setting) -> Plan:
    first, output = program.ops[0], program.ops[-1]
    assert isinstance(output, Output)
    wrappers: list[Stage] = []
    stages: list[Stage]
    tops: Sequence[Array | None]
    if isinstance(first, Quantize):
        admit, *body = program.ops[1:-1]
        assert isinstance(admit, Clamp)
        stages, tops = (
            [AdmitStage(admit, first, setting)],
            [v.upper for v in program.types(program.real)[1:-2]],
        )
        window = program.window
        quantize = WindowQuantizeStage(first, window, setting) if window else QuantizeStage(first, setting)
        wrappers = [quantize, OutputStage(output, setting)]
    else:
        assert isinstance(first, Normalize)
        body = list(program.ops[1:-1])
        stages, tops = [NormalizeStage(first, setting)], [None] * len(body)
    if program.window:
        stages, body, tops = _with_features(program, setting, body, tops)

    for number, (op, top) in enumerate(zip(body, tops, strict=True), 1):
        if isinstance(op, Terms):
            stages.append(TermsStage(f"terms{number}", op, setting))
        elif isinstance(op, Distance):
            stages.append(DistanceStage(f"distance{number}", op))
        else:
            assert isinstance(op, Dense | IntDense)
            last = number == len(body)
            offset = output.offset if last and not setting.fixed else None
            stages.append(_layer(LayerFacts(f"layer{number}", op, setting, top), stages, last, offset))
            before, layer = stages[-2:]
            skips = isinstance(layer, SummedLayer) and layer.skip
            if skips and isinstance(before, DirectLayer) and not setting.fixed:
                stages[-2] = replace(before, leaves_relu=True)
    plans = (Plan(setting, program, list(_connect(way)), wrappers) for way in (stages, *_flattened(stages)))
    return min(plans, key=lambda plan: _cost(setting, list(plan.counts()), plan.stages, 2560))


def _flattened(stages: list[Stage]) -> Iterator[list[Stage]]:
    """The stages with their last layers written out in full, for each number of layers that can be."""
    readout, layers = stages[-1], list[LayerFacts]()
    while isinstance(readout, SummedLayer) and isinstance(stages[-1], DirectLayer | SummedLayer):
        layers, stages = [stages[-1].facts, *layers], stages[:-1]
        if not can_be_flat(layers, readout.facts.setting):
            return
        before = stages[-1]
        if isinstance(before, AdmitStage):
            before = replace(before, to_registers=True)
        elif isinstance(before, DirectLayer):
            before = replace(before, leaves_relu=False)
        yield [*stages[:-1], before, FlatLayers(layers, readout.offset)]


def _with_features(
    program: Program, setting: Setting, body: list[Op], tops: Sequence[Array | None]
) -> tuple[list[Stage], list[Op], Sequence[Array | None]]:
    """The stages that take a window to the first activations, and the operations that remain."""
    stages: list[Stage] = [FeaturesStage.of(program, setting)]
    if isinstance(normalize := body[1], Normalize):
        stages.append(NormalizeStage(normalize, setting))
    return stages, body[len(stages) :], tops[len(stages) :]


def _layer(facts: LayerFacts, earlier: list[Stage], last: bool, offset: Array | None) -> Stage:
    """The cheapest way that keeps only the narrow side of the layer on the stack."""
    op, setting, before = facts.op, facts.setting, earlier[-1]
    block = setting.isa.block
    fed = isinstance(before, Producer)
    candidates: list[Stage] = []
    if not last and op.n_inputs <= max(block, 2 * op.n_outputs):
        candidates += direct_layers(facts)
    if not candidates or op.n_outputs <= max(_FEW_OUTPUTS, op.n_inputs // 2):
        granule = before.granule if isinstance(before, Producer) else 1
        from_bytes = isinstance(before, AdmitStage) and before.is_bytes
        longest = max(block, granule) if fed else max(1024, op.n_inputs)
        widens = bool(candidates) and op.n_outputs > op.n_inputs
        summed = summed_layers(facts, granule, longest, from_bytes, offset)
        # In floating point the test is of the sign, so only what a ReLU made can be skipped.
        after_relu = setting.fixed or (
            isinstance(before, DirectLayer | SummedLayer) and before.facts.op.activation.skips_zeros
        )
        candidates += [stage for stage in summed if (after_relu if stage.skip else not widens)]
        if not candidates:
            # Tiles wider than a segment cannot feed this layer block by block, so it reads a whole vector.
            candidates += summed_layers(facts, 1, max(1024, op.n_inputs), False, offset)

    # Beside the features of a window a layer takes little time, and so is worth little flash.
    features: list[Stage] = [stage for stage in earlier if isinstance(stage, FeaturesStage)]
    shared = [item for stage in features for item in stage.counts()]

    def counts(stage: Stage) -> list[Count]:
        in_place = isinstance(stage, SummedLayer) and stage.reads_bytes
        feeding = before.counts() if isinstance(before, AdmitStage) and not in_place else ()
        return [*stage_counts(stage, fed), *feeding]

    return min(candidates, key=lambda stage: _cost(setting, [*counts(stage), *shared], [stage, *features]))


def _cost(setting: Setting, counts: list[Count], stages: list[Stage], rest: int = 500) -> float:
    """`rest` is the bytes of all else that the firmware holds, beside which these stages are weighed."""
    size = setting.costs.size(counts) + sum(stage.table_bytes for stage in stages)
    time = setting.costs.time(counts)
    # Each is worth a little of the other, so that an unrolling which gains next to nothing is not chosen.
    return float(size * time**0.05 if setting.options.for_size else time * (size + rest) ** 0.1)


def _connect(stages: list[Stage]) -> Iterator[Step]:
    """Fuse each producer into the summed layer after it, and give every other result a buffer."""
    source, feeder = "x", None
    for stage, after in zip(stages, [*stages[1:], None], strict=True):
        if isinstance(after, SummedLayer) and isinstance(stage, Producer):
            if after.reads_bytes:
                continue
            if after.n_blocks > 1 and after.block % stage.granule == 0:
                feeder = (
                    replace(stage, streamed=True) if isinstance(stage, AdmitStage | NormalizeStage) else stage
                )
                continue
        result = buffer_between(stage, after) if after else None
        yield Step(stage, source, result, feeder)
        source, feeder = result.name if result else "", None
