"""A limit on the time of the slowest call."""

from elmgen.codegen.instruction_set import time_unit
from elmgen.errors import ElmgenError, note
from elmgen.targets import Target
from elmgen.units import parse_count, parse_seconds


def require_prices(chip: Target) -> None:
    if time_unit(chip.core) is None:
        raise ElmgenError(f"elmgen cannot foretell costs on {chip.name}; give a budget for a microcontroller")


def deadline(chip: Target, max_cycles: int | str | None, max_latency: float | str | None) -> int | None:
    """The tighter of the two, in cycles."""
    limits = [] if max_cycles is None else [parse_count(max_cycles)]
    if limits or max_latency is not None:
        require_prices(chip)
    if max_latency is not None:
        seconds, in_cycles = parse_seconds(max_latency), time_unit(chip.core) == "cycles"
        if not in_cycles or not chip.clock_hz:
            lack = "has no clock" if in_cycles else "is timed in instructions"
            raise ElmgenError(f"{chip.name} {lack}, so give --max-cycles in place of --max-latency")
        limits.append(int(seconds * chip.clock_hz))
        note(f"{max_latency} is {limits[-1]:,} cycles at {chip.clock_hz / 1e6:g} MHz")
    return min(limits, default=None)
