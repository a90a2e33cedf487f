"""Turning a plan into files."""

import re
from collections.abc import Iterable
from importlib.resources import files
from typing import Any

import elmgen
from elmgen.codegen import interface
from elmgen.codegen.formats import arranged
from elmgen.codegen.plan import Plan
from elmgen.codegen.self_test import self_test
from elmgen.codegen.stage import c_type
from elmgen.ir import softmax
from elmgen.ops import Distance, Quantize
from elmgen.schema import Schema
from elmgen.templating import render

_LISTED_UNNAMED_INPUTS = 16


def emit(plan: Plan, schema: Schema, inverse_temperature: float, **stamp: Any) -> dict[str, str]:
    """The text of each file, by name. `stamp` holds what the banner says of the build."""
    options, first = plan.setting.options, plan.program.ops[0]
    real = plan.program.real
    inputs = interface.inputs(schema, plan.program)
    alike = len({(i.low, i.high, i.offset, i.scale) for i in inputs}) == 1
    stages = [*plan.stages, *plan.wrappers, *plan.additions]
    headers = sorted({"elmgen_real.h"}.union(*(stage.headers for stage in stages)))
    headers += ["elmgen_self_test.h"] * options.self_test
    context = {
        "version": elmgen.__version__,
        "p": options.name,
        "P": options.name.upper(),
        "options": options,
        "plan": plan,
        "precision": plan.setting.precision,
        "fixed": plan.setting.fixed,
        "schema": schema,
        "real": c_type(real),
        "value": "uint16_t" if plan.setting.fixed else c_type(real),
        "alignment": 32 if plan.setting.vector else real.itemsize,
        "anomaly": any(isinstance(op, Distance) for op in plan.program.ops),
        "input_type": c_type(first.integer_type) if isinstance(first, Quantize) else None,
        "inputs": inputs,
        "summarise_inputs": alike and not schema.named and len(inputs) > _LISTED_UNNAMED_INPUTS,
        "targets": interface.targets(schema, plan.program),
        "integer_labels": interface.integer_labels(schema),
        "headers": headers,
        "self_test": self_test(plan, schema, inverse_temperature),
        "softmax": {
            "gain": real.type(softmax.log2_gain(inverse_temperature)),
            "floor": real.type(-softmax.FLOOR),
            "half": real.type(0.5),
            "series": softmax.exp2_coefficients(real),
        },
        **stamp,
    }
    generated = {
        options.header: render("model.h.j2", **context),
        options.source: render("predict.c.j2", **context),
    }
    return arranged(generated | runtime_files(headers), context)


def runtime_files(names: Iterable[str]) -> dict[str, str]:
    """The runtime headers with these names, and those that they include."""
    found: dict[str, str] = {}
    for name in names:
        text = files("elmgen.c_runtime").joinpath(name).read_text(encoding="utf-8")
        found |= runtime_files(re.findall(r'^#include "(.+)"', text, re.MULTILINE)) | {name: text}
    return found
