"""Turning a module into files."""

import re
from collections.abc import Iterable
from importlib.resources import files
from typing import Any

import elmgen
from elmgen.backend.formats import arranged
from elmgen.backend.module import Module
from elmgen.backend.self_test import self_test
from elmgen.backend.stage import c_type
from elmgen.ir import PRECISIONS
from elmgen.templating import render


def emit(module: Module, **described: Any) -> dict[str, str]:
    """The text of each file, by name. `described` holds what the banner and the header say of the build."""
    plan, options, real = module.plan, module.plan.setting.options, module.plan.program.real
    headers = sorted({"elmgen_real.h"}.union(*(stage.headers for stage in module.stages)))
    headers += ["elmgen_self_test.h"] * options.self_test
    context = {
        "version": elmgen.__version__,
        "p": options.name,
        "P": options.name.upper(),
        "options": options,
        "plan": plan,
        "precision": plan.setting.precision,
        "fixed": plan.setting.fixed,
        "module": module,
        "schema": module.schema,
        "real": c_type(real),
        "value": c_type(PRECISIONS[plan.setting.precision].activation),
        "alignment": 32 if plan.setting.vector else real.itemsize,
        "headers": headers,
        "self_test": self_test(module),
        **described,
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
