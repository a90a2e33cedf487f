"""Checking that a program read from a file keeps every promise that the C relies on."""

from dataclasses import fields

import numpy as np

from elmgen.arrays import Array
from elmgen.errors import ElmgenError
from elmgen.ir import Precision, Program, Role
from elmgen.ops.features.lowering import check_window
from elmgen.quantize.real import may_overflow
from elmgen.schema import Schema


def check_program(program: Program, precision: Precision, schema: Schema) -> None:
    if (program.n_inputs, program.n_outputs) != (schema.n_inputs, schema.n_outputs):
        raise ElmgenError(f"the {precision.name} program does not match the model's names")
    for op in program.ops:
        for field in fields(op):
            value = getattr(op, field.name)
            if field.type is not Array:
                op.require(type(value) is field.type, f"a plain {field.name}")
            elif field.name == "weights":
                op.require(value.dtype == precision.weight, f"{precision.name} weights")
            elif field.name != "activity":
                op.require(value.dtype in (precision.real, np.int64), f"a {field.name} of the right type")
    types = program.types(precision.real)
    if types[-1].role is not Role.OUTPUTS:
        raise ElmgenError(f"the {precision.name} program ends in {types[-1].role.value}, not in outputs")
    if not precision.fixed and may_overflow(types[len(program.preprocessing) :]):
        raise ElmgenError(f"the {precision.name} program may overflow")
    check_window(program, schema)
