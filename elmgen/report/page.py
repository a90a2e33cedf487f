"""Gathering a report, and writing its page."""

import shlex
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

import elmgen
from elmgen.backend.formats import usage
from elmgen.data.matrix import complete_rows
from elmgen.errors import ElmgenError, ElmgenWarning, warn
from elmgen.files import REPORT, PathLike, check_output, replacing
from elmgen.model.build import Build
from elmgen.model.identity import model_hash
from elmgen.model.model import ModelSource, as_model
from elmgen.model.typical import typical_rows
from elmgen.ops.scale import interface
from elmgen.report import findings
from elmgen.report.coefficients import coefficients, influences
from elmgen.report.stored import stored_figures
from elmgen.report.views import view_of
from elmgen.runners.tools import has_module
from elmgen.scoring.drift import find_drift
from elmgen.scoring.metrics import predictions, scores
from elmgen.targets import Target
from elmgen.templating import render
from elmgen.units import time_text
from elmgen.verification.rows import read_given

_SEEDED_ROWS = 500


def write_report(
    model: ModelSource,
    path: PathLike = "report.html",
    target: str | Target = "generic",
    precision: str = "auto",
    *,
    data: Any = None,
    y: Any = None,
    label: Sequence[str] = (),
    form: Mapping[str, Any] | None = None,
    run: bool = True,
    **options: Any,
) -> dict[str, Any]:
    """Write the page, and return its figures.

    `data` is files (read as `form` says) or rows, with labels `y` if they are rows. Without `run`, no C is
    compiled: costs are estimates, and parity is not checked. `options` are those of `Model.generate`.
    """
    model = as_model(model)
    check_output(path, REPORT)
    if not has_module("matplotlib"):
        raise ElmgenError("the report needs elmgen's plots extra: pip install matplotlib")
    from elmgen.report.plots import draw

    built, schema = model.generate(target, precision, check_fit=False, **options), model.schema
    if shortfall := built.shortfall():
        warn(f"the model does not fit {built.target.name}: {shortfall}")
    given = labelled = predicted = None
    if data is not None:
        read, labelled = read_given(schema, data, y, label, scored=True, **(form or {}))
        given = complete_rows(read.values)
    rows = typical_rows(model, _SEEDED_ROWS, np.random.default_rng(0)) if given is None else given
    score, table = stored_figures(model)
    if labelled is not None:
        predicted = predictions(model, labelled, built.precision)
        score = {"method": f"the data, in {built.precision}", **scores(labelled, labelled.labels, predicted)}
    # The page itself says which of the other precisions lose accuracy or do not fit.
    with warnings.catch_warnings(action="ignore", category=ElmgenWarning):
        found = {
            "model_hash": model_hash(model),
            "target": built.target.name,
            "precision": built.precision,
            "score": score,
            "float64_score": labelled and scores(labelled, labelled.labels, predictions(model, labelled)),
            "drift": [] if labelled is None else find_drift(schema, labelled),
            "precisions": findings.precisions(model, built, given, labelled, run, options),
            "parity": findings.parity(model, built, given, options) if run else None,
            "coefficients": table or coefficients(model),
            "influences": influences(model, rows),
        }
    pictures = draw(schema, labelled, predicted, view_of(model, rows))
    page = render("report/page.html.j2", **found | _context(built), pictures=pictures, seeded=given is None)
    with replacing(path, REPORT) as file:
        file.write(page.encode(errors="replace"))
    return found


def _context(built: Build) -> dict[str, Any]:
    model, options, schema = built.model, built.options, built.model.schema
    example = usage(built.plan, schema, built.entry)
    names = {"p": options.name, "P": options.name.upper(), "options": options, "schema": schema}
    arguments = ["--target", built.target.name, "--precision", built.precision, *options.arguments]
    return {
        "version": elmgen.__version__,
        "built": built,
        "schema": schema,
        "training": model.report,
        "inputs": interface.inputs(schema, built.program),
        "time_text": time_text,
        "command": shlex.join(["elmgen", "build", "model.npz", *arguments]),
        "code": render("report/call.c.j2", usage=example, **names),
    }
