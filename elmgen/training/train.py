"""Fitting a model to all the training rows, with a score from rows that a fit has not seen."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from elmgen.data.blocks import with_blocks
from elmgen.data.dataset import Dataset
from elmgen.data.training_files import TrainingData
from elmgen.errors import ElmgenError, note, quietly, warn
from elmgen.model.featured import featured
from elmgen.model.model import Model
from elmgen.scoring.metrics import predictions, scores
from elmgen.training.estimator import Estimator
from elmgen.training.feature_choice import is_chosen

_PLENTIFUL_ROWS = 20_000  # from here on, a second fit costs more than it tells
_FEWEST_ROWS = 5
# With these, a learner's own cross-validation has seen the rows' labels, or scores against altered ones.
_FLATTERING_SETTINGS = ("keep", "threshold", "winsorize")


def train(
    data: TrainingData,
    learner: Estimator,
    *,
    validation: float | None = None,
    entry: str | None = None,
    seed: int = 0,
) -> Model:
    """Fit `learner` to all the training rows. The model's `report["held_out"]` holds its score.

    The score comes from the test rows if there are any. Otherwise a copy of the learner is fitted without
    a share of the rows, which `validation` sets; 0 gives no score. On many rows, the learner's own
    cross-validation saves that second fit.
    """
    if validation is not None and not 0 <= validation <= 0.5:
        raise ElmgenError(f"the share of validation rows must be from 0 to 0.5, not {validation}")
    unfitted, rows = (
        copy.deepcopy(learner),
        replace(data.train, split=replace(data.train.split, share=validation)),
    )
    if learner.scores_itself:
        learner.set_params(entry=entry or learner.get_params()["entry"])
    elif validation != 0 and data.test is None:
        rows = replace(rows, split=with_blocks(featured(rows) if rows.window else rows).split)
    learner.fit(rows)
    model, held_out = learner.model_, None
    if data.test is not None:
        held_out = {
            "method": "the test rows",
            **scores(data.test, data.test.labels, predictions(model, data.test)),
        }
    elif validation != 0 and learner.scores_itself:
        held_out = model.report["held_out"]
    elif validation != 0:
        if validation is None and rows.n_rows >= _PLENTIFUL_ROWS and rows.split.by != "time":
            held_out = _learners_own_score(rows, learner)
        held_out = held_out or _validate(rows, unfitted, seed)
    report = {**model.report, "training_rows": data.train.n_rows, "held_out": held_out}
    return replace(model, report=report, entry=entry or model.entry)


def _learners_own_score(rows: Dataset, learner: Estimator) -> dict[str, Any] | None:
    held, settings = getattr(learner, "held_out_", None), learner.model_.report.get("settings", {})
    if (
        held is None
        or is_chosen(rows.window)
        or any(settings.get(name) is not None for name in _FLATTERING_SETTINGS)
    ):
        return None
    labels, predicted = held.targets, held.predictions[:, 0]
    if rows.classes:
        labels, predicted = labels.argmax(axis=1), predicted.argmax(axis=1)
    return {"method": f"cross-validated, {held.method}", **scores(rows, labels, predicted)}


def _validate(rows: Dataset, learner: Estimator, seed: int) -> dict[str, Any] | None:
    if rows.n_rows < _FEWEST_ROWS:
        note(f"{rows.n_rows} rows are too few to set any aside, so the model has no score")
        return None
    method, folds = rows.validation(rows.split.share, seed)
    if not folds:
        warn("no rows lie apart from all the others, so none can be held out and the model has no score")
        return None
    predicted = np.empty_like(rows.labels)
    for kept, aside in folds:
        rest, trial = rows.subset(kept), copy.deepcopy(learner)
        try:
            with quietly():
                trial.fit(rest)
        except ElmgenError as error:
            warn(f"the model has no score, since the fit without the validation rows failed: {error}")
            return None
        if rows.classes and len(unseen := np.setdiff1d(rows.labels[aside], rest.labels)):
            warn(
                f"class {rows.classes[unseen[0]]!r} occurs only among validation rows, which lowers the score"
            )
        predicted[aside] = predictions(trial.model_, replace(rows.subset(aside), given_fill=rest.schema.fill))
    scored = np.any([fold.test for fold in folds], axis=0)
    return {"method": method, **scores(rows, rows.labels[scored], predicted[scored])}
