"""Measuring what a build costs, from its machine code, and holding it to limits."""

import math
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

import numpy as np

from elmgen.arrays import Array, spread
from elmgen.backend.costs import Cost
from elmgen.backend.entry_point import Calls, EntryPoint, effort
from elmgen.backend.formats import compilable
from elmgen.data.matrix import complete_rows
from elmgen.errors import ElmgenError, warn
from elmgen.model.budget import Budget, excess
from elmgen.model.build import Build
from elmgen.model.typical import typical_rows
from elmgen.runners.compare import c_function, compare
from elmgen.runners.machine import Block, Machine, Measurement
from elmgen.runners.machines import compile_for
from elmgen.runners.tools import Fault, Unavailable
from elmgen.targets import NATIVE, X86

_BUDGET = 30_000_000  # instructions for each entry point: counting them is slow
FEWEST_ROWS, MOST_ROWS = 3, 200


@dataclass(frozen=True)
class EntryCost:
    """One entry point, linked alone."""

    function: str
    mean: float
    worst: float
    """The most of any row, among them rows made to be slow."""
    mean_seconds: float | None
    worst_seconds: float | None
    flash: int | None
    ram: int | None
    """Static data, without the stack or the caller's buffers."""
    stack: int
    blocks: Sequence[Block] = field(repr=False)
    """Where the mean goes, hottest first."""

    @property
    def total_ram(self) -> int:
        return (self.ram or 0) + self.stack


@dataclass(frozen=True)
class Benchmark:
    target: str
    precision: str
    compiler: str
    flags: Sequence[str]
    unit: str
    """Of each mean and worst case: "cycles", "instructions" or "ns"."""
    method: str
    clock_hz: int | None
    rows: str
    """Which rows the mean is over."""
    entry: str
    """The one of `entries` that the model's budgets count."""
    entries: Mapping[str, EntryCost]
    """`elm_predict` as "real", in fixed point `elm_predict_fixed` as "fixed", and any others by name."""


def measure(
    built: Build,
    given: Array | None = None,
    rows: int | None = None,
    compiler: str | None = None,
    flags: Sequence[str] = ("-O2",),
    seed: int = 0,
) -> Benchmark:
    """Each entry point that has an estimate, on at most `rows` of the `given` rows or of seeded ones."""
    program, module, chip, core = built.program, built.module, built.target, built.target.core
    if rows is None:
        affordable = MOST_ROWS if core.architecture in (NATIVE, X86) else _BUDGET // effort(program, core)
        rows = min(max(affordable, FEWEST_ROWS), MOST_ROWS)
    ordinary, described = _ordinary_rows(built, given, rows, seed)
    with np.errstate(over="ignore"):
        real = [part.astype(program.real) for part in (ordinary, _slow_rows(*module.supported))]
    entries = {}
    with ExitStack() as stack:
        machines = [
            stack.enter_context(compile_for(core, files | module.harness, compiler=compiler, flags=flags))
            for files in (compilable(built.files), built.worst_case_files())
            if files is not None
        ]
        for key in module.estimates:
            entry = module.entry_points[key]
            ordinary, slow = (x if entry.takes == "real" else program[:1].run(x).values for x in real)
            calls, slow_calls = entry.timings(ordinary, slow, core)
            usual = _timed(machines[0], built.name, entry, calls, checked=True)
            extremes = [_timed(machine, built.name, entry, slow_calls, checked=False) for machine in machines]
            entries[key] = _cost(built.function(key), usual, extremes, chip.clock_hz)
    tools = (machines[0].compiler.name, tuple(flags), usual.unit, usual.method)
    return Benchmark(chip.name, built.precision, *tools, chip.clock_hz, described, built.entry, entries)


def firmware_cost(built: Build, rows: Array | None, timed: bool) -> Cost:
    """What `Build.cost` estimates, as measured. Unless `timed`, only the flash is."""
    called = [built.function(entry.key) for entry in built.module.called(built.main)]
    called += [built.function(built.main, "self_test")] * built.options.self_test
    with compile_for(built.target.core, compilable(built.files)) as machine:
        totals = [Cost(0, 0, machine.image(*called).flash, 0)]
    for given in ([None] + [rows] * (rows is not None)) * timed:
        entries = measure(built, given).entries.items()
        costs = {key: Cost(math.ceil(e.mean), math.ceil(e.worst), 0, e.total_ram) for key, e in entries}
        totals.append(built.module.total(built.main, costs, 0))
    return Cost(*np.max(totals, axis=0).tolist())


def overruns(built: Build, budget: Budget, rows: Array | None = None) -> tuple[dict[str, int], bool]:
    """The limits that the build breaks, with what it needs, and whether that was measured.

    Its mean is that on seeded rows or on `rows`, whichever is more.
    """
    try:
        return excess(firmware_cost(built, rows, timed=bool(budget.keys() - {"flash"})), budget), True
    except Fault as fault:
        warn(f"an upper bound stands in for a measurement, which failed: {fault}")
    except Unavailable:
        pass
    return excess(built.upper_bound, budget), False


def _ordinary_rows(built: Build, given: Array | None, count: int, seed: int) -> tuple[Array, str]:
    if count < 1:
        raise ElmgenError(f"bench needs at least one row, not {count}")
    if given is None:
        rows = typical_rows(built.model, count, np.random.default_rng(seed))
        return rows, f"{count:,} seeded rows with the statistics of the training data"
    whole = complete_rows(given)
    rows = whole[spread(len(whole), count)]
    return rows, f"{len(rows):,} of the data's {len(given):,} rows"


def _slow_rows(low: Array, high: Array) -> Array:
    """Nothing to skip, every clamp at work, and an invalid input that is met last."""
    span = high - low
    inside = low + span * np.random.default_rng(0).uniform(0.3, 0.7, len(low))
    far = 1e9 * span
    alternating = np.where(np.arange(len(low)) % 2, low - far, high + far)
    return np.array([inside, high + span, high + far, low - far, alternating, [*inside[:-1], np.nan]])


def _timed(machine: Machine, prefix: str, entry: EntryPoint, calls: Calls, checked: bool) -> Measurement:
    """Without the work of any harness."""
    function = c_function(prefix, calls, machine.core)
    found = machine.measure(function, calls.rows)
    try:
        if checked:
            compare(prefix, entry, calls, found.result)
    except Fault as fault:
        raise Fault(
            f"{prefix}_{entry.name} gives wrong answers, so its time means nothing: {fault}"
        ) from None
    if calls.idle is None:
        return found
    idle = machine.measure(function, calls.idle[None])
    image = None if found.flash is None else machine.image(f"{prefix}_{entry.name}")
    return replace(
        found,
        costs=found.costs - idle.mean,
        mean=found.mean - idle.mean,
        flash=image.flash if image else None,
        ram=image.ram if image else None,
        blocks=[block for block in found.blocks if block.function not in idle.by_function()],
    )


def _cost(name: str, usual: Measurement, extremes: Sequence[Measurement], clock_hz: int | None) -> EntryCost:
    worst = max(usual.mean, *(float(each.costs.max()) for each in (usual, *extremes)))
    per_second = {"cycles": clock_hz, "ns": 10**9}.get(usual.unit)
    mean_seconds, worst_seconds = (cost / per_second if per_second else None for cost in (usual.mean, worst))
    stack = max(each.stack for each in (usual, *extremes))
    sizes = (usual.flash, usual.ram, stack)
    return EntryCost(name, usual.mean, worst, mean_seconds, worst_seconds, *sizes, usual.blocks)
