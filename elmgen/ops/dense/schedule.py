"""Choosing among the ways to compute a dense layer."""

from dataclasses import replace

from elmgen.backend.plan import stage_counts
from elmgen.backend.planner import Planning, schedule
from elmgen.backend.stage import Producer, Stage
from elmgen.ops.dense.fixed import IntDense
from elmgen.ops.dense.input_stationary import InputStationary, input_stationary
from elmgen.ops.dense.output_stationary import OutputStationary, output_stationary
from elmgen.ops.dense.real import Dense
from elmgen.ops.dense.tiling import LayerFacts, Tiled
from elmgen.ops.scale.affine import Output
from elmgen.ops.scale.schedule import ClampStage

_FEW_OUTPUTS = 64


@schedule.register
def _(op: Dense | IntDense, planning: Planning) -> None:
    setting, stages, before = planning.setting, planning.stages, planning.stages[-1]
    facts = LayerFacts(planning.name("layer"), op, setting, planning.upper if setting.fixed else None)
    # Beside a long stage a layer takes little time, and so is worth little flash.
    long = [stage for stage in stages if stage.long_running]
    shared = [item for stage in long for item in stage.counts()]

    def cost(stage: Stage) -> float:
        in_place = isinstance(stage, InputStationary) and stage.reads_bytes
        feeding = before.counts() if isinstance(before, ClampStage) and not in_place else ()
        counts = [*stage_counts(stage, isinstance(before, Producer)), *feeding, *shared]
        return planning.cost(counts, [stage, *long])

    stages.append(min(_candidates(facts, planning), key=cost))
    if stages[-1].skip and isinstance(before, OutputStationary) and not setting.fixed:
        stages[-2] = replace(before, leaves_negatives=True)


def _candidates(facts: LayerFacts, planning: Planning) -> list[Stage]:
    """The ways that keep only the narrow side of the layer on the stack."""
    op, setting, before = facts.op, facts.setting, planning.stages[-1]
    after, block = planning.program.ops[planning.place + 1], setting.isa.block
    offset = after.offset if isinstance(after, Output) and not setting.fixed else None
    found: list[Stage] = []
    if not isinstance(after, Output) and op.n_inputs <= max(block, 2 * op.n_outputs):
        found += output_stationary(facts)
    if not found or op.n_outputs <= max(_FEW_OUTPUTS, op.n_inputs // 2):
        from_bytes = isinstance(before, ClampStage) and before.is_bytes
        longest = max(block, before.granule) if isinstance(before, Producer) else max(1024, op.n_inputs)
        widens = bool(found) and op.n_outputs > op.n_inputs
        # In floating point the test is of the sign, so it takes an activation that gives no negative value.
        may_skip = setting.fixed or (isinstance(before, Tiled) and before.facts.op.activation.skips_zeros)
        ways = input_stationary(facts, before.granule, longest, from_bytes, offset)
        found += [stage for stage in ways if (may_skip if stage.skip else not widens)]
    # Tiles wider than a segment cannot feed this layer block by block, so it reads a whole vector.
    return found or list(input_stationary(facts, 1, max(1024, op.n_inputs), False, offset))
