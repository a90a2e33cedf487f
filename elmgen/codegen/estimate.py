"""What a plan will cost, without a compiler."""

import math
from typing import NamedTuple

import numpy as np

from elmgen.codegen.inventory import Inventory
from elmgen.codegen.plan import Plan
from elmgen.codegen.stage import round_up
from elmgen.codegen.summed import SummedLayer
from elmgen.codegen.tally import Prices, event
from elmgen.ops import Quantize

_WRAPPER_FRAME = 48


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
        list(plan.events()),
        sum(round_up(stage.table_bytes, 4) for stage in plan.stages),
        sum(round_up(size, 32 if plan.setting.vector else 4) for size in arrays),
    )
    quantize = plan.program.ops[0]
    if not isinstance(quantize, Quantize):
        return {"real": core}
    wrapped = Inventory(
        [*core.events, event("entry.real", 1, 1), *(e for stage in plan.wrappers for e in stage.events())],
        core.table_bytes + sum(stage.table_bytes for stage in plan.wrappers),
        core.array_bytes
        + round_up(quantize.n_inputs * np.dtype(quantize.integer_type).itemsize, 8)
        + 4 * plan.program.n_outputs
        + _WRAPPER_FRAME,
    )
    return {"real": wrapped, "fixed": core}


def estimate(plan: Plan) -> dict[str, Cost]:
    return {
        entry: _priced(found, found.prices or plan.setting.prices)
        for entry, found in inventories(plan).items()
    }


def _priced(inventory: Inventory, prices: Prices) -> Cost:
    return Cost(
        math.ceil(prices.time(inventory.events, "mean")),
        math.ceil(prices.time(inventory.events, "worst")),
        math.ceil(prices.size(inventory.events)) + inventory.table_bytes,
        inventory.array_bytes + prices.frames,
    )


def with_additions(plan: Plan, costs: dict[str, Cost]) -> Cost:
    """A firmware that uses all the additions: its memory, with their state, and its time for a prediction."""
    predict = _predicting(plan)["real"]
    flash, stack, timed = costs["real"].flash, costs["real"].ram, {"real": costs["real"]}
    for addition in plan.additions:
        own = addition.inventories(predict)
        largest, each_time = next(iter(own)), next(reversed(own))
        # Layers are inlined a second time, but the library's floating point is linked once.
        events = [item for item in own[largest].events if not item.name.startswith("entry")]
        prices = own[largest].prices or plan.setting.prices
        flash += math.ceil(prices.size(events)) + addition.table_bytes + addition.other_code
        stack = max(stack, costs[largest].ram)
        timed["real" if addition.replaces_predict else each_time] = costs[each_time]
    mean, worst = (sum(cost[field] for cost in timed.values()) for field in (0, 1))
    return Cost(mean, worst, flash, stack + sum(addition.state_bytes for addition in plan.additions))
