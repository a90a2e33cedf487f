"""Limits on what a build may cost."""

from collections.abc import Mapping

from elmgen.backend.costs import Cost
from elmgen.backend.instruction_set import time_unit
from elmgen.errors import ElmgenError, note
from elmgen.targets import Target
from elmgen.units import parse_count, parse_seconds

Budget = Mapping[str, int]
"""The limit on some of the fields of a `Cost`."""

OPTIONS = {
    "flash": "--max-flash",
    "ram": "--max-ram",
    "worst_cycles": "--max-cycles",
    "mean_cycles": "--max-mean-cycles",
}


def excess(cost: Cost, budget: Budget) -> dict[str, int]:
    """For each limit that the cost breaks, the least that would do."""
    return {name: getattr(cost, name) for name, limit in budget.items() if getattr(cost, name) > limit}


def as_options(budget: Budget) -> str:
    return " ".join(f"{OPTIONS[name]} {limit}" for name, limit in budget.items())


def require_time_unit(chip: Target) -> None:
    if time_unit(chip.core) is None:
        raise ElmgenError(f"elmgen cannot foretell costs on {chip.name}; give a budget for a microcontroller")


def deadline(chip: Target, max_cycles: int | str | None, max_latency: float | str | None) -> int | None:
    """The tighter of the two, in cycles."""
    limits = [] if max_cycles is None else [parse_count(max_cycles)]
    if limits or max_latency is not None:
        require_time_unit(chip)
    if max_latency is not None:
        seconds, in_cycles = parse_seconds(max_latency), time_unit(chip.core) == "cycles"
        if not in_cycles or not chip.clock_hz:
            lack = "has no clock" if in_cycles else "is timed in instructions"
            raise ElmgenError(f"{chip.name} {lack}, so give --max-cycles in place of --max-latency")
        limits.append(int(seconds * chip.clock_hz))
        note(f"{max_latency} is {limits[-1]:,} cycles at {chip.clock_hz / 1e6:g} MHz")
    return min(limits, default=None)
