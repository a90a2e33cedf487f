"""The figures of a search, as JSON holds them."""

from collections.abc import Sequence
from typing import Any

from elmgen.model.model import Model
from elmgen.scoring.metrics import scores
from elmgen.training.search.choice import Candidate, frontier
from elmgen.training.search.limits import Estimate, Limits
from elmgen.training.search.problem import Problem


def findings(
    problem: Problem, limits: Limits, tried: Sequence[Candidate], chosen: Candidate, model: Model
) -> dict[str, Any]:
    shown = {*frontier(tried), *frontier([each for each in tried if each.estimate.fits]), chosen}
    built = limits.build(model)
    return {
        "target": limits.target.name,
        "budget": dict(limits.budget),
        "unit": built.count_unit,
        "function": built.function(built.entry),
        "method": problem.validation.method,
        "rows": problem.held.n_rows,
        "tried": len(tried),
        "model": {"kind": chosen.kind, **_figures(limits.estimate(model))},
        "frontier": [
            {"kind": each.kind, "score": _score(problem, each), "loss": each.loss, "chosen": each is chosen}
            | _figures(each.estimate)
            for each in sorted(tried, key=lambda each: each.estimate.cost.mean_cycles)
            if each in shown
        ],
    }


def standing_of(problem: Problem, tried: Sequence[Candidate]) -> str:
    best = min((each for each in tried if each.estimate.fits), key=lambda each: each.loss, default=None)
    return f"the best so far scores {_score(problem, best) or 0:.4f}" if best else "none fits yet"


def _score(problem: Problem, candidate: Candidate) -> float | None:
    found = scores(problem.held, problem.held.labels, candidate.verdict.predicted)
    score: float | None = found["accuracy" if problem.classify else "r2"]
    return score


def _figures(estimate: Estimate) -> dict[str, Any]:
    return {
        "shape": estimate.shape,
        "precision": estimate.precision,
        **estimate.cost._asdict(),
        "fits": estimate.fits,
    }
