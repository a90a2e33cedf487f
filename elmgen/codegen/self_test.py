"""What `elm_self_test` checks: a CRC of the tables, and the reference's answers for a few rows."""

import random
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from elmgen.arrays import Array
from elmgen.codegen.direct import DirectLayer
from elmgen.codegen.estimate import Cost
from elmgen.codegen.interface import supported_range
from elmgen.codegen.plan import Plan
from elmgen.codegen.stage import Stage, c_type
from elmgen.errors import ElmgenError
from elmgen.ir import INVALID_INPUT, Result, softmax
from elmgen.schema import Schema

_MOST_GIVEN_ROWS = 16
_MOST_MADE_UP_ROWS = 5
_ROW_BYTES = 512  # past this, more made-up rows are not worth their flash
# Generous sizes in bytes of the code and of its stack frames, from GCC at -O2 for Cortex-M, RV32 and AVR.
_SHARED_CODE, _PART_CODE, _ARRAY_CODE, _CALL_CODE = 280, 120, 36, 170
_SOFTMAX_CODE, _SOFT_FLOAT_CODE, _FRAMES = 400, 1500, 192


class Stored(NamedTuple):
    """A table in flash, with its contents in the order of memory."""

    name: str
    contents: bytes
    n_tiles: int = 0
    """If it is an array of structures, each with `bias` and `weights`. Their padding varies by core."""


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


def self_test(plan: Plan, schema: Schema, inverse_temperature: float) -> list[Part]:
    """The integer path's part first, if there is one. No parts unless the options ask for a self-test."""
    options, program = plan.setting.options, plan.program
    if not options.self_test:
        return []
    real = program.real
    low, high = supported_range(program)
    usual = _made_up_rows(schema, real) if options.self_test_rows is None else _chosen(options.self_test_rows)
    stray = np.where(np.arange(len(low)) % 2, low - (high - low), high + (high - low))
    with np.errstate(over="ignore"):
        rows = np.nan_to_num(np.vstack([usual, stray]).astype(real))
    parts = []
    if plan.setting.fixed:
        integers = program[:1].run(rows).values
        held = np.iinfo(integers.dtype)
        integers[-1] = np.resize([held.max, held.min], len(low))
        result = program[1:-1].run(integers)
        calls = _calls("_fixed", result._replace(values=result.values.astype(np.int32)), schema)
        parts.append(Part("_fixed", list(_stored(plan.stages)), integers, result.status, calls))
    result = program.run(rows)
    assert INVALID_INPUT not in result.status
    tables = list(_stored(plan.wrappers if plan.setting.fixed else [*plan.stages, *plan.wrappers]))
    tables += _stored(plan.additions)
    calls = _calls("", result, schema)
    if schema.classes:
        tables.append(Stored("exp2_series", _little_endian(softmax.exp2_coefficients(real))))
        calls.append(Call("predict_proba", c_type(real), softmax.softmax(result.values, inverse_temperature)))
    return [*parts, Part("", tables, rows, result.status, calls)]


def self_test_costs(parts: list[Part], plan: Plan, costs: dict[str, Cost]) -> dict[str, tuple[int, int]]:
    """By entry point, the flash and RAM that a firmware needs for it and its self-test together."""
    core, found, added = plan.setting.core, {}, _SHARED_CODE
    # Tables whose values the code has folded in must now exist after all.
    added += sum(max(0, sum(len(t.contents) for t in _stored([s])) - s.table_bytes) for s in plan.stages)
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


def _calls(suffix: str, result: Result, schema: Schema) -> list[Call]:
    calls = [Call(f"predict{suffix}", c_type(result.values.dtype), result.values)]
    if schema.classes:
        calls.append(Call(f"classify{suffix}", "int", result.class_indices()[:, None].astype(np.int32)))
    return calls


def _stored(stages: Iterable[Stage]) -> Iterator[Stored]:
    for stage in stages:
        for table in stage.tables.values():
            if not table.uniform:
                yield Stored(table.name, _little_endian(table.values))
        if isinstance(stage, DirectLayer):
            types = (stage.facts.total_dtype, stage.facts.storage(stage.kernel))
            members = (
                member.astype(t) for tile in stage.tiles for member, t in zip(tile, types, strict=True)
            )
            yield Stored(f"{stage.name}_tiles", b"".join(map(_little_endian, members)), stage.n_tiles)


def _little_endian(values: Array) -> bytes:
    return values.astype(values.dtype.newbyteorder("<")).tobytes()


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
