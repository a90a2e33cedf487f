"""Scoring a search so that no row has helped to choose the model, or the inputs, that it is scored by."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from elmgen.arrays import Array
from elmgen.data.inputs import Inputs
from elmgen.errors import quietly
from elmgen.scoring.metrics import scores
from elmgen.training.reservoir import Reservoir
from elmgen.training.search.candidates import Families, candidates
from elmgen.training.search.choice import Candidate, impartial_choices
from elmgen.training.search.cost_model import CostModel
from elmgen.training.search.inputs import Rechoose
from elmgen.training.search.problem import OVERLAPPING, Problem


def impartial_score(
    problem: Problem,
    cost_model: CostModel,
    families: Families,
    rivals: Sequence[Candidate],
    rechoose: Rechoose | None,
) -> dict[str, Any] | None:
    held = problem.held
    if OVERLAPPING in problem.validation.method:
        return None
    choices = list(impartial_choices(rivals, bool(cost_model.limits.budget), held, problem.seed))
    predicted = np.empty_like(rivals[0].verdict.predicted)
    for own, candidate in choices:
        predicted[own] = candidate.verdict.predicted[own]

    ends = np.cumsum([fold.test.sum() for fold in problem.folds])
    for number, fold in enumerate(problem.folds if rechoose else ()):
        assert rechoose is not None
        with quietly():
            inputs = rechoose(problem.data.subset(fold.train))
        if inputs is not None:
            rows = slice(ends[number] - fold.test.sum(), ends[number])
            wanted = {candidate for own, candidate in choices if own[rows].any()}
            again = _repeated(problem, number, inputs, cost_model, families, wanted)
            for own, candidate in choices:
                if candidate in wanted:
                    predicted[rows][own[rows]] = again[candidate][own[rows]]
    method = f"{problem.validation.method}; no row helped to choose the model that scores it"
    return {"method": method, **scores(held, held.labels, predicted)}


def _repeated(
    problem: Problem,
    fold: int,
    inputs: Inputs,
    cost_model: CostModel,
    families: Families,
    wanted: Collection[Candidate],
) -> dict[Candidate, Array]:
    """For each candidate, what the one most like it predicts for a fold when it has these inputs."""
    data = replace(problem.data, inputs=inputs)
    reservoir, kinds = Reservoir.of(data), {candidate.kind for candidate in wanted}
    again, tried = replace(problem, whole=data, reservoir=reservoir, only_fold=fold), list[Candidate]()
    for candidate in candidates(again, replace(cost_model, reservoir=reservoir), families):
        if candidate.kind not in kinds and kinds <= {each.kind for each in tried}:
            break
        tried.append(candidate)

    def most_like(candidate: Candidate) -> Candidate:
        def unlikeness(other: Candidate) -> tuple[bool, bool, bool, float]:
            sizes = abs(np.log(other.estimate.weights / candidate.estimate.weights))
            return not other.estimate.fits, other.kind != candidate.kind, other.fit != candidate.fit, sizes

        return min(tried, key=unlikeness)

    return {candidate: most_like(candidate).verdict.predicted for candidate in wanted}
