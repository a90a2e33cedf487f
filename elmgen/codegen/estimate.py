"""What a plan will cost, without a compiler."""

import math
from typing import NamedTuple

import numpy as np

from elmgen.codegen.costs import count
from elmgen.codegen.inventory import Inventory
from elmgen.codegen.plan import Plan
from elmgen.codegen.stage import Setting, round_up
from elmgen.codegen.summed import SummedLayer
from elmgen.ops import Quantize

_WRAPPER_FRAME = 48
_FLOAT_FRAMES = {"float": 64, "double": 448}  # saved FPU registers, or the frames of the library


class Cost(NamedTuple):
    """Of one entry point. Where the core has no timing model, the cycles are instructions."""

    mean_cycles: int
    worst_cycles: int
    flash: int
    ram: int
    """All of it is stack."""


def inventories(plan: Plan) -> dict[str, Inventory]:
    """By entry point: "real" is `elm_predict`, "fixed" is `elm_predict_fixed`, and others go by name."""
    found = _predicting(plan)
    for addition in plan.additions:
        found |= addition.inventories(found["real"])
    return found


def _predicting(plan: Plan) -> dict[str, Inventory]:
    lengths = [plan.block_length, *(step.result.length for step in plan.steps if step.result)]
    arrays = [length * plan.setting.value_bytes for length in lengths]
    arrays += [stage.sums_bytes for stage in plan.stages if isinstance(stage, SummedLayer)]
    arrays += [stage.stack_bytes for stage in plan.stages]
    core = Inventory(
        list(plan.counts()),
        sum(round_up(stage.table_bytes, 4) for stage in plan.stages),
        sum(round_up(size, 32 if plan.setting.vector else 4) for size in arrays),
    )
    quantize = plan.program.ops[0]
    if not isinstance(quantize, Quantize):
        return {"real": core}
    wrapped = Inventory(
        [
            *core.counts,
            count("call, 3 save, 8 step, test, 40 latency"),
            *(e for stage in plan.wrappers for e in stage.counts()),
        ],
        core.table_bytes + sum(stage.table_bytes for stage in plan.wrappers),
        core.array_bytes
        + round_up(quantize.n_inputs * np.dtype(quantize.integer_type).itemsize, 8)
        + 4 * plan.program.n_outputs
        + _WRAPPER_FRAME,
    )
    return {"real": wrapped, "fixed": core}


def estimate(plan: Plan) -> dict[str, Cost]:
    return {entry: _cost(found, plan.setting) for entry, found in inventories(plan).items()}


def _cost(inventory: Inventory, setting: Setting) -> Cost:
    costs, counts = setting.costs, inventory.counts
    return Cost(
        math.ceil(costs.time(counts)),
        math.ceil(costs.worst_time(counts)),
        math.ceil(costs.size(counts)) + costs.library(counts) + inventory.table_bytes,
        inventory.array_bytes + setting.isa.frames + _FLOAT_FRAMES.get(setting.precision, 0),
    )


def with_additions(plan: Plan, costs: dict[str, Cost]) -> Cost:
    """A firmware that uses all the additions: its memory, with their state, and its time for a prediction."""
    predict = _predicting(plan)["real"]
    flash, stack, timed = costs["real"].flash, costs["real"].ram, {"real": costs["real"]}
    counts = list(predict.counts)
    for addition in plan.additions:
        own = addition.inventories(predict)
        largest, each_time = next(iter(own)), next(reversed(own))
        # Layers are inlined a second time, but the library's floating point is linked once.
        flash += math.ceil(plan.setting.costs.size(own[largest].counts))
        flash += addition.table_bytes + addition.other_code
        counts += own[largest].counts
        stack = max(stack, costs[largest].ram)
        timed["real" if addition.replaces_predict else each_time] = costs[each_time]
    flash += plan.setting.costs.library(counts) - plan.setting.costs.library(predict.counts)
    mean, worst = (sum(cost[field] for cost in timed.values()) for field in (0, 1))
    return Cost(mean, worst, flash, stack + sum(addition.state_bytes for addition in plan.additions))
