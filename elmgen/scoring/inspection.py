"""What a model holds, as plain values."""

from typing import Any

from elmgen.data.windows import log_schema
from elmgen.ir import PRECISIONS
from elmgen.model.model import Model, ModelSource, as_model
from elmgen.model.variants import Variant
from elmgen.ops.features.lowering import feature_names
from elmgen.ops.features.real import UNUSED
from elmgen.schema import FIGURES
from elmgen.window import LAYOUTS


def inspect_model(model: ModelSource) -> dict[str, Any]:
    """The model's inputs, outputs and training report, and the fidelity of each precision."""
    model = as_model(model)
    schema = log_schema(model.schema) if model.schema.window else model.schema
    return {
        "task": schema.task,
        "targets": list(schema.target_names),
        "classes": list(schema.classes),
        "integer_type": schema.integer_type,
        "entry": model.entry,
        "missing": list(schema.missing),
        "inputs": [
            {"name": name, "categories": list(schema.categories.get(i, ()))}
            | {figure: float(getattr(schema, figure)[i]) for figure in FIGURES}
            for i, name in enumerate(schema.input_names)
        ],
        "window": _window(model),
        "precisions": {name: _fidelity(model.variants.attempt(name)) for name in PRECISIONS},
        "report": dict(model.report),
    }


def _window(model: Model) -> dict[str, Any] | None:
    """With a window, the inputs listed are its channels."""
    window, op = model.schema.window, model.program.window
    if window is None or op is None:
        return None
    return {
        "length": window.length,
        "hop": window.hop,
        "layout": LAYOUTS[window.planar],
        "transform_length": 2 * op.points,
        "features": [
            name for name, kind in zip(feature_names(op, window), op.kind, strict=True) if kind != UNUSED
        ],
    }


def _fidelity(variant: Variant | str) -> dict[str, Any]:
    if isinstance(variant, str):
        return {"available": False, "summary": f"not available: {variant}"}
    keeps = variant.fidelity.keeps_accuracy
    summary = str(variant.fidelity) + ("" if keeps else "; loses accuracy")
    return {"available": True, "summary": summary, **variant.fidelity.as_dict()}
