"""Choosing the build that the user asks for, and refusing one that does not fit or is too slow."""

import os
from dataclasses import replace
from typing import Any

from elmgen.arrays import Array
from elmgen.backend.options import BuildOptions
from elmgen.data.matrix import input_matrix
from elmgen.errors import ElmgenError, unknown, warn
from elmgen.ir import PRECISIONS
from elmgen.ir.precision import FIXED
from elmgen.model.budget import Budget, as_options, deadline, excess
from elmgen.model.build import Build
from elmgen.model.optional import note_optional
from elmgen.model.trained import Trained
from elmgen.targets import Target, find_target
from elmgen.units import parse_bytes, time_text

PRECISION_CHOICES = ("auto", "fixed", *PRECISIONS)
_UNMEASURED = " (an upper bound: with a compiler for the chip and elmgen[all], it is measured instead)"


def generate(
    model: Trained,
    target: str | Target,
    precision: str,
    *,
    flash: int | str | None = None,
    ram: int | str | None = None,
    max_cycles: int | str | None = None,
    max_latency: float | str | None = None,
    check_fit: bool = True,
    self_test_data: Any = None,
    **options: Any,
) -> Build:
    """`flash` and `ram` override the chip's sizes, for another part of its family.

    A build whose worst case may take longer than `max_cycles` or `max_latency` is refused.
    `self_test_data` is a file or rows, a few of which a self-test then holds in place of made-up ones.
    `options` are the fields of `BuildOptions`.
    """
    if self_test_data is not None:
        options |= {"self_test": True, "self_test_rows": _rows(self_test_data, model)}
    chip = find_target(target)
    chip = replace(
        chip, flash=parse_bytes(flash) if flash else chip.flash, ram=parse_bytes(ram) if ram else chip.ram
    )
    if precision not in PRECISION_CHOICES:
        raise unknown("precision", precision, PRECISION_CHOICES)
    if precision == "double" and not chip.core.has_double:
        raise ElmgenError(f"{chip.name} has no 64-bit double: its compiler makes it a float. Use float")
    settings = BuildOptions(**options)
    if precision in PRECISIONS:
        build = Build(model, chip, precision, settings)
    else:
        build = _choose(model, chip, settings, fixed_only=precision == "fixed")
    if check_fit:
        _require_room(build, asked=bool(flash))
    _require_in_time(build, deadline(chip, max_cycles, max_latency))
    note_optional(model, settings)
    budget = model.budgets.get(chip.name, {})
    needs, measured = _overruns(build, budget) if check_fit else (build.over_budget(), True)
    if needs:
        figures = as_options(needs) + _UNMEASURED * (not measured)
        warn(f"this build may break the budget that the model was trained for: it needs {figures}")
    if settings.constant_time and model.schema.window:
        warn("window features take a few cycles more or less with the data, even with --constant-time")
    if not build.fidelity.keeps_accuracy:
        warn(f"{build.precision} loses accuracy: {build.fidelity}")
    if model.entry == "fixed" and precision == "auto" and not build.plan.setting.fixed:
        warn(
            f"fixed point would {_drawback(build)}, so this is a {build.precision} build, without "
            f"{build.name}_predict_fixed; use --precision fixed to have it anyway"
        )
    return build


def _drawback(build: Build) -> str:
    variants = map(build.model.variants.attempt, FIXED)
    accurate = any(not isinstance(each, str) and each.fidelity.keeps_accuracy for each in variants)
    return "cost more here" if accurate else "lose accuracy"


def _overruns(build: Build, budget: Budget) -> tuple[dict[str, int], bool]:
    """Only a build near a limit is compiled."""
    if not budget or not excess(build.upper_bound, budget):
        return {}, False
    from elmgen.model.measure import overruns  # slow to import

    return overruns(build, budget)


def _shortfall(build: Build) -> tuple[str | None, bool]:
    """Why the build does not fit the chip, and whether only its upper bound says so."""
    limit = build.target.flash
    if limit is None or build.table_bytes > limit or build.shortfall(0):
        return build.shortfall(), False
    needs, measured = _overruns(build, {"flash": limit})
    return build.shortfall(needs.get("flash", 0)), not measured


def _require_room(build: Build, asked: bool) -> None:
    """A size that the user gave is a limit to keep. The chip's own is one that the linker will enforce."""
    shortfall, by_bound = _shortfall(build)
    if shortfall is None:
        return
    chip, reason = build.target.name, shortfall + _UNMEASURED * by_bound
    if by_bound and not asked and not build.shortfall():
        warn(f"the model may not fit {chip}, though its estimate does: {reason}")
    else:
        raise ElmgenError(f"the model does not fit {chip}: {reason}. {_cure(build)}")


def _require_in_time(build: Build, limit: int | None) -> None:
    needs, measured = ({}, False) if limit is None else _overruns(build, {"worst_cycles": limit})
    if needs:
        cycles = needs["worst_cycles"]
        time = f" ({time_text(cycles, build.target.clock_hz)})" if build.target.clock_hz else ""
        functions = " with ".join(f"{build.name}_{entry.name}" for entry in build.module.timed(build.main))
        raise ElmgenError(
            f"in {build.precision}, {functions} may take {cycles:,} {build.count_unit}"
            f"{time} on {build.target.name}, and the limit is {limit:,}{_UNMEASURED * (not measured)}. "
            "Use a smaller model: `elmgen train` searches for one within the same limit"
        )


def _rows(data: Any, model: Trained) -> Array:
    if not isinstance(data, str | os.PathLike):
        return input_matrix(data, model.schema, fill=False)
    from elmgen.data.model_files import read_rows

    return read_rows(data, model.schema, fill=False)


def _choose(model: Trained, chip: Target, options: BuildOptions, fixed_only: bool) -> Build:
    """The fastest build that keeps accuracy, or failing that the most accurate."""
    wanted = [p for p in (FIXED if fixed_only else PRECISIONS) if p != "double" or chip.core.has_double]
    possible = [p for p in wanted if not isinstance(model.variants.attempt(p), str)] or wanted[-1:]
    builds = [Build(model, chip, precision, options) for precision in possible]
    accurate = [build for build in builds if build.fidelity.keeps_accuracy]
    if not accurate:
        return min(builds, key=lambda build: (build.fidelity.severity, build.cost.mean_cycles))
    if len(accurate) > 1 and accurate[-1].precision == "double" and accurate[-2].precision == "float":
        accurate.pop()

    def rank(build: Build) -> tuple[bool, bool, bool, float]:
        too_big = build.shortfall(build.memory[0] + build.with_margin.flash - build.cost.flash) is not None
        measure = build.cost.flash if options.for_size or too_big else build.cost.mean_cycles
        # Integers suit either entry point, and where the chip's time is known, it decides.
        either = model.schema.integer_type and build.count_unit
        return too_big, build.entry != model.entry and not either, bool(build.over_budget()), measure

    return min(accurate, key=rank)


def _cure(build: Build) -> str:
    for precision in reversed([*PRECISIONS][: [*PRECISIONS].index(build.precision)]):
        smaller = replace(build, precision=precision)
        if not isinstance(build.model.variants.attempt(precision), str) and not _shortfall(smaller)[0]:
            return f"With --precision {precision} it would fit, at {smaller.fidelity}"
    return "Train a smaller model, or give your part's sizes with --flash and --ram"
