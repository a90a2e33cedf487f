"""What `elm_self_test` checks: a CRC of the tables, and the reference's answers for a few rows."""

import random
import zlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from elmgen.arrays import Array
from elmgen.backend.costs import Cost
from elmgen.backend.module import Module
from elmgen.backend.plan import Plan
from elmgen.backend.stage import Stage, Stored, c_type
from elmgen.errors import ElmgenError
from elmgen.ir import INVALID_INPUT
from elmgen.schema import Schema

_MOST_GIVEN_ROWS = 16
_MOST_MADE_UP_ROWS = 5
_ROW_BYTES = 512  # past this, more made-up rows are not worth their flash
# Generous sizes in bytes of the code and of its stack frames, from GCC at -O2 for Cortex-M, RV32 and AVR.
_SHARED_CODE, _PART_CODE, _ARRAY_CODE, _CALL_CODE = 280, 120, 36, 170
_SOFTMAX_CODE, _SOFT_FLOAT_CODE, _FRAMES = 400, 1500, 192


class Call(NamedTuple):
    function: str
    type: str
    answers: Array


class Part(NamedTuple):
    """One self-test function."""

    suffix: str
    tables: list[Stored]
    rows: Array
    status: Array
    calls: list[Call]

    @property
    def crc(self) -> int:
        return zlib.crc32(b"".join(table.contents for table in self.tables))

    @property
    def row_type(self) -> str:
        return c_type(self.rows.dtype)


def self_test(module: Module) -> list[Part]:
    """The integer path's part first, if there is one. No parts unless the options ask for a self-test."""
    plan, schema = module.plan, module.schema
    options, program = plan.setting.options, plan.program
    if not options.self_test:
        return []
    real = program.real
    low, high = module.supported
    usual = _made_up_rows(schema, real) if options.self_test_rows is None else _chosen(options.self_test_rows)
    stray = np.where(np.arange(len(low)) % 2, low - (high - low), high + (high - low))
    with np.errstate(over="ignore"):
        rows = np.nan_to_num(np.vstack([usual, stray]).astype(real))
    others = [*plan.wrappers, *module.optional, *module.classify]
    if not plan.setting.fixed:
        return [_part(module, "real", [*plan.stages, *others], rows)]
    integers = program[:1].run(rows).values
    held = np.iinfo(integers.dtype)
    integers[-1] = np.resize([held.max, held.min], len(low))
    return [_part(module, "fixed", plan.stages, integers), _part(module, "real", others, rows)]


def _part(module: Module, takes: str, stages: Iterable[Stage], rows: Array) -> Part:
    calls = []
    for entry in module.entry_points.values():
        if entry.self_tested and entry.takes == takes:
            answers, status = entry.reference(rows)
            index = answers.dtype == np.intp
            typed = ("int", answers.astype(np.int32)) if index else (c_type(answers.dtype), answers)
            calls.append(Call(entry.name, *typed))
    assert INVALID_INPUT not in status
    tables = [table for stage in stages for table in stage.stored()]
    return Part("_fixed" * (takes == "fixed"), tables, rows, status, calls)


def self_test_costs(parts: list[Part], plan: Plan, costs: dict[str, Cost]) -> dict[str, tuple[int, int]]:
    """By entry point, the flash and RAM that a firmware needs for it and its self-test together."""
    core, found, added = plan.setting.core, {}, _SHARED_CODE
    # Tables whose values the code has folded in must now exist after all.
    added += sum(max(0, sum(len(t.contents) for t in s.stored()) - s.table_bytes) for s in plan.stages)
    for part in parts:
        arrays = sum(2 if table.n_tiles else 1 for table in part.tables)
        added += _PART_CODE + _ARRAY_CODE * arrays + part.rows.nbytes + len(part.status)
        added += sum(_CALL_CODE + call.answers.nbytes for call in part.calls)
        buffers = [call.answers[0].nbytes for call in part.calls] + [part.rows[0].nbytes] * (
            plan.setting.isa.separate_flash
        )
        if any(call.function == "predict_proba" for call in part.calls):
            added += _SOFTMAX_CODE + _SOFT_FLOAT_CODE * (not core.fpu or plan.setting.precision == "double")
            # A compiler may inline `classify`, whose buffers then stay while `predict` runs.
            buffers += [buffers[0], parts[0].rows[0].nbytes * plan.setting.fixed]
        entry = "fixed" if part.suffix else "real"
        found[entry] = (costs[entry].flash + added, costs[entry].ram + _FRAMES + sum(buffers))
    return found


def _made_up_rows(schema: Schema, real: np.dtype[np.floating]) -> Array:
    """Drawn from each input's mean and deviation. Unlike numpy's, Python's generator never changes."""
    count = min(max(_ROW_BYTES // (real.itemsize * schema.n_inputs), 1), _MOST_MADE_UP_ROWS)
    generator = random.Random(0)
    draws = np.array([generator.random() for _ in range(count * schema.n_inputs)]).reshape(count, -1)
    return schema.nearest_possible(schema.mean + schema.deviation * (2 * draws - 1))


def _chosen(rows: Array) -> Array:
    complete = rows[np.isfinite(rows).all(axis=1)]
    if not len(complete):
        raise ElmgenError("the data for the self-test has no row without a missing value")
    places = np.linspace(0, len(complete) - 1, min(len(complete), _MOST_GIVEN_ROWS)).astype(int)
    return np.asarray(complete[places])
