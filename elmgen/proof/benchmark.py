"""Measuring what a build costs, from its machine code."""

import math
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from elmgen.arrays import Array, spread
from elmgen.codegen.estimate import Cost
from elmgen.codegen.formats import compilable
from elmgen.data.matrix import complete_rows
from elmgen.errors import ElmgenError, warn
from elmgen.ir import PRECISIONS, Program
from elmgen.model.build import Build
from elmgen.model.model import Model, ModelSource, as_model
from elmgen.proof.additions import Additions
from elmgen.proof.entries import Stage, c_function, effort, first_difference, stages
from elmgen.proof.machine import Block, Machine, Measurement
from elmgen.proof.machines import compile_for
from elmgen.proof.probes import supported_range
from elmgen.proof.rows import read_given, typical_rows
from elmgen.proof.tools import Fault
from elmgen.schema import Schema
from elmgen.targets import NATIVE, X86, Target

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
    """Where the mean goes, dearest first."""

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
    """`elm_predict` as "real", in fixed point `elm_predict_fixed` as "fixed", and any additions by name."""


def bench(
    model: ModelSource,
    target: str | Target = "generic",
    precision: str = "auto",
    *,
    data: Any = None,
    form: Mapping[str, Any] | None = None,
    rows: int | None = None,
    compiler: str | None = None,
    flags: Sequence[str] = ("-O2",),
    seed: int = 0,
    **options: Any,
) -> Benchmark:
    """Compile a build for its core, and measure time, flash, RAM and stack.

    `data` is files (read as `form` says) or rows, of which at most `rows` are used. `compiler` and `flags`
    are those of `compile_for`, and `options` those of `Model.generate`.
    """
    model = as_model(model)
    built = model.generate(target, precision, **{"check_fit": precision not in PRECISIONS, **options})
    found = _measured(built, data, form, rows, compiler, flags, seed)
    _warn_if_too_big(found.entries[built.entry], built.target.flash, built.target.ram)
    return found


def firmware_cost(built: Build, rows: Array | None, timed: bool) -> Cost:
    """What `Build.cost` estimates, as measured. Unless `timed`, only the flash is."""
    options, entry = built.options, "real" if built.plan.additions else built.entry
    each_time = ["predict_learned" if options.learn else entry] + ["novelty"] * options.novelty
    called = [built.function(name) for name in (entry, *each_time)]
    called += [built.function(name) for name in ("state_init", "update") if options.learn]
    called += [built.function(entry, "self_test")] * options.self_test
    with compile_for(built.target.core, compilable(built.files)) as machine:
        flash = machine.image(*called).flash
    mean = worst = stack = 0.0
    for data in ([None] + [rows] * (rows is not None)) * timed:
        entries = _measured(built, data, None, None, None, ("-O2",), 0).entries
        mean = max(mean, sum(entries[name].mean for name in each_time))
        worst = max(worst, sum(entries[name].worst for name in each_time))
        stack = max(
            stack, *(cost.total_ram for name, cost in entries.items() if name != "real" or entry == "real")
        )
    state = sum(addition.state_bytes for addition in built.plan.additions)
    return Cost(math.ceil(mean), math.ceil(worst), flash, int(stack) + state)


def _measured(
    built: Build,
    data: Any,
    form: Mapping[str, Any] | None,
    rows: int | None,
    compiler: str | None,
    flags: Sequence[str],
    seed: int,
) -> Benchmark:
    model, program, chip, core = built.model, built.program, built.target, built.target.core
    if rows is None:
        affordable = MOST_ROWS if core.architecture in (NATIVE, X86) else _BUDGET // effort(program, core)
        rows = min(max(affordable, FEWEST_ROWS), MOST_ROWS)
    ordinary, described = _ordinary_rows(model, data, form or {}, rows, seed)
    with np.errstate(over="ignore"):
        ordinary, slow = (part.astype(program.real) for part in (ordinary, _slow_rows(program, model.schema)))
    entries, additions = {}, Additions.of(model, built.precision, built.options)
    with ExitStack() as stack:
        machine, *busiest = (
            stack.enter_context(compile_for(core, files | additions.files, compiler=compiler, flags=flags))
            for files in (compilable(built.files), built.busiest_files())
            if files is not None
        )
        for stage in stages(model, program):
            if stage.takes not in entries:
                inputs = [x if stage.takes == "real" else program[:1].run(x).values for x in (ordinary, slow)]
                name, usual, extremes = _measure(stage, built.name, machine, busiest, *inputs)
                entries[stage.takes] = _cost(name, usual, extremes, chip.clock_hz)
        for entry, usual, extremes in additions.measure([machine, *busiest], ordinary, slow):
            entries[entry] = _cost(built.function(entry), usual, extremes, chip.clock_hz)
    tools = (machine.compiler.name, tuple(flags), usual.unit, usual.method)
    return Benchmark(chip.name, built.precision, *tools, chip.clock_hz, described, built.entry, entries)


def _ordinary_rows(
    model: Model, data: Any, form: Mapping[str, Any], count: int, seed: int
) -> tuple[Array, str]:
    if count < 1:
        raise ElmgenError(f"bench needs at least one row, not {count}")
    if data is None:
        rows = typical_rows(model, count, np.random.default_rng(seed))
        return rows, f"{count:,} seeded rows with the statistics of the training data"
    given = read_given(model.schema, data, scored=False, **form)[0].values
    whole = complete_rows(given)
    rows = whole[spread(len(whole), count)]
    return rows, f"{len(rows):,} of the data's {len(given):,} rows"


def _slow_rows(program: Program, schema: Schema) -> Array:
    """Nothing to skip, every clamp at work, and an invalid input that is met last."""
    low, high = (edge.astype(float) for edge in supported_range(program, schema))
    span = high - low
    inside = low + span * np.random.default_rng(0).uniform(0.3, 0.7, len(low))
    far = 1e9 * span
    alternating = np.where(np.arange(len(low)) % 2, low - far, high + far)
    return np.array([inside, high + span, high + far, low - far, alternating, [*inside[:-1], np.nan]])


def _measure(
    stage: Stage, prefix: str, machine: Machine, busiest: Sequence[Machine], ordinary: Array, slow: Array
) -> tuple[str, Measurement, list[Measurement]]:
    """The name of the stage's entry point, its ordinary cost, and its costs at the extremes."""
    entry, answer = next(iter(stage.answers(ordinary).items()))
    function = c_function(f"{prefix}_{entry}", machine.core, ordinary, answer)
    usual = machine.measure(function, ordinary)
    if difference := first_difference(stage, answer, usual.result):
        raise Fault(f"{function.name} gives wrong answers, so its time means nothing: {difference[1]}")
    return function.name, usual, [each.measure(function, slow) for each in (machine, *busiest)]


def _cost(name: str, usual: Measurement, extremes: Sequence[Measurement], clock_hz: int | None) -> EntryCost:
    worst = max(usual.mean, *(float(each.costs.max()) for each in (usual, *extremes)))
    per_second = {"cycles": clock_hz, "ns": 10**9}.get(usual.unit)
    mean_seconds, worst_seconds = (cost / per_second if per_second else None for cost in (usual.mean, worst))
    stack = max(each.stack for each in (usual, *extremes))
    sizes = (usual.flash, usual.ram, stack)
    return EntryCost(name, usual.mean, worst, mean_seconds, worst_seconds, *sizes, usual.blocks)


def _warn_if_too_big(cost: EntryCost, flash: int | None, ram: int | None) -> None:
    for memory, used, limit in (
        ("flash", cost.flash or 0, flash),
        ("RAM", cost.total_ram, ram),
    ):
        if limit is not None and used > limit:
            warn(f"{cost.function} needs {used:,} bytes of {memory}, and the chip has {limit:,}")
