"""Scoring a trained model on new rows."""

from collections.abc import Sequence
from typing import Any

from elmgen.data.dataset import Dataset
from elmgen.data.model_files import read_labelled, scorable
from elmgen.model.model import ModelSource, as_model
from elmgen.scoring.drift import find_drift, warn_of_drift
from elmgen.scoring.metrics import predictions, scores


def evaluate(
    model: ModelSource,
    data: Any,
    y: Any = None,
    *,
    label: Sequence[str] = (),
    precision: str | None = None,
    **form: Any,
) -> dict[str, Any]:
    """Score a model on files, or on rows `data` with labels `y`, and warn if the inputs have drifted.

    With a `precision`, the score is that of the C. `form` holds the fields of `TableFormat`.
    """
    model = as_model(model)
    if precision is not None:
        model.variants[precision]  # refuse an unknown one before the files are read
    schema = model.schema
    if y is None:
        rows = read_labelled(data, schema, label, **form)
    else:
        rows = scorable(Dataset.to_score(data, y, schema), schema)
    found = scores(rows, rows.labels, predictions(model, rows, precision))
    drift = find_drift(schema, rows)
    warn_of_drift(drift)
    return {
        "task": schema.task,
        **found,
        "drift": drift,
    }
