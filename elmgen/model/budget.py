"""Limits on what a build may cost, and whether it keeps them."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

from elmgen.arrays import Array
from elmgen.codegen.estimate import Cost
from elmgen.errors import warn
from elmgen.targets import M4

if TYPE_CHECKING:
    from elmgen.model.build import Build

Budget = Mapping[str, int]
"""The limit on some of the fields of a `Cost`."""

OPTIONS = {
    "flash": "--max-flash",
    "ram": "--max-ram",
    "worst_cycles": "--max-cycles",
    "mean_cycles": "--max-mean-cycles",
}

_TIME_SHARE, _CLOSE_TIME_SHARE, _TIME_EXTRA = 0.1, 0.03, 8
_SKIPPED_SHARE = 0.02
_CODE_SHARE, _MOST_CODE, _CODE_EXTRA = 0.15, 500, 48
_CODE_HEADROOM, _FEW_BYTES, _FEW_CYCLES = 2, 256, 32


def with_margin(build: "Build") -> Cost:
    """What a measurement seldom exceeds. Choices rest on this, so that a compiler makes no difference."""
    mean, worst, flash, ram = build.cost
    close = build.target.core is M4 and build.entry == "fixed"
    share = 1 + (_CLOSE_TIME_SHARE if close else _TIME_SHARE)
    return Cost(
        # How much skipping saves depends on the rows.
        math.ceil(mean * share + _TIME_EXTRA + _SKIPPED_SHARE * (worst - mean)),
        math.ceil(worst * share + _TIME_EXTRA),
        flash + _CODE_EXTRA + min(math.ceil(_CODE_SHARE * flash), _MOST_CODE),
        ram,
    )


def upper_bound(build: "Build") -> Cost:
    """What a measurement never exceeds. Tables are known exactly, and the estimate of RAM is high already."""
    mean, worst, *_ = build.cost
    flash, ram = build.footprint
    headroom = build.plan.setting.isa.headroom
    code = flash - build.table_bytes
    return Cost(
        math.ceil(headroom * mean + _FEW_CYCLES + _SKIPPED_SHARE * (worst - mean)),
        math.ceil(headroom * worst + _FEW_CYCLES),
        build.table_bytes + _CODE_HEADROOM * code + _FEW_BYTES,
        ram,
    )


def excess(cost: Cost, budget: Budget) -> dict[str, int]:
    """For each limit that the cost breaks, the least that would do."""
    return {name: getattr(cost, name) for name, limit in budget.items() if getattr(cost, name) > limit}


def overruns(build: "Build", budget: Budget, rows: Array | None = None) -> tuple[dict[str, int], bool]:
    """The limits that the build breaks, with what it needs, and whether that was measured.

    Only a build near a limit is compiled. Its mean is that on seeded rows or on `rows`, whichever is more.
    """
    doubtful = excess(upper_bound(build), budget)
    if not doubtful and rows is None:
        return {}, False
    from elmgen.proof.benchmark import firmware_cost
    from elmgen.proof.tools import Fault, Unavailable

    try:
        return excess(firmware_cost(build, rows, timed=bool(budget.keys() - {"flash"})), budget), True
    except Fault as fault:
        warn(f"an upper bound stands in for a measurement, which failed: {fault}")
    except Unavailable:
        pass
    return doubtful, False


def as_options(budget: Budget) -> str:
    return " ".join(f"{OPTIONS[name]} {limit}" for name, limit in budget.items())
