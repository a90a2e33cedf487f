"""One search, from the candidates to the model."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

from elmgen.data.progress import progress_bar
from elmgen.errors import ElmgenError, note
from elmgen.model.budget import as_options
from elmgen.model.model import Model
from elmgen.training.search.candidates import Families, candidates
from elmgen.training.search.choice import NETWORKS, Candidate, choose
from elmgen.training.search.closed_form import linear_fit
from elmgen.training.search.cost_model import CostModel
from elmgen.training.search.findings import findings, standing_of
from elmgen.training.search.impartial import impartial_score
from elmgen.training.search.inputs import Rechoose
from elmgen.training.search.limits import Estimate
from elmgen.training.search.problem import FEWEST_ROWS, Problem

_MODELS_TO_A_NOTE = 10


def search(
    problem: Problem, cost_model: CostModel, families: Families, rechoose: Rechoose | None = None
) -> Model:
    """The chosen model, fitted to all the rows. Its report holds "search" and "held_out"."""
    limits, n_rows = cost_model.limits, problem.whole.n_rows
    if n_rows < FEWEST_ROWS:
        note(f"{n_rows} rows are too few to compare models on, so this is a linear one, with no score")
        model = limits.enforced(linear_fit(problem.whole, 1, cost_model.entry).model_)
        return replace(model, report={**model.report, "held_out": None})

    tried: list[Candidate] = []
    with progress_bar("Searching", None, " models") as bar, _one_thread():
        for candidate in candidates(problem, cost_model, families):
            tried.append(candidate)
            standing = standing_of(problem, tried)
            bar.set_postfix_str(standing, refresh=False)
            bar.update()
            if bar.disable and len(tried) % _MODELS_TO_A_NOTE == 0:  # a log shows no bar
                note(f"tried {len(tried)} models; {standing}")
        bar.set_description("Fitting all the rows")
        chosen, rivals, model = _finish(tried, problem, cost_model)
        held_out = impartial_score(problem, cost_model, families, rivals, rechoose)

    if problem.data is not problem.whole and chosen.kind in NETWORKS:
        note(f"the network learnt from {problem.data.n_rows:,} of the rows, drawn at random")
    report = {
        **model.report,
        "search": findings(problem, limits, tried, chosen, model),
        "held_out": held_out,
    }
    return limits.imposed(
        replace(model, report=report, inverse_temperature=chosen.verdict.inverse_temperature)
    )


def _one_thread() -> AbstractContextManager[Any]:
    """The products are too small to gain from BLAS threads, which on a busy computer wait for each other."""
    from threadpoolctl import threadpool_limits

    limit: AbstractContextManager[Any] = threadpool_limits(1, "blas")
    return limit


def _finish(
    tried: Sequence[Candidate], problem: Problem, cost_model: CostModel
) -> tuple[Candidate, list[Candidate], Model]:
    """The choice, those that it was chosen from, and its final fit."""
    limits = cost_model.limits
    rivals = [each for each in tried if each.estimate.fits]
    smallest = min(tried, key=lambda each: _strain(each.estimate, cost_model))
    while True:
        last_resort = not rivals
        rivals = rivals or [smallest]
        chosen = choose(rivals, bool(limits.budget), problem.held)
        model, fits = _first_to_fit(chosen.finals(), cost_model)
        if fits:
            return chosen, rivals, model
        if last_resort:
            needs = limits.complaint(model, cost_model.reservoir.rows)
            raise ElmgenError(f"no model fits: the smallest ({chosen.kind} {chosen.estimate.shape}) {needs}")
        rivals.remove(chosen)


def _first_to_fit(models: Iterator[Model], cost_model: CostModel) -> tuple[Model, bool]:
    """Or failing that, the last.

    Estimates decide, so that a compiler makes no difference. Measuring only ever vetoes a broken budget.
    """
    limits = cost_model.limits
    ceilings: dict[str, float] = {}
    for model in models:
        estimate = limits.estimate(model)
        estimated = estimate.cost._asdict()
        if estimate.fits and all(estimated[name] <= ceiling for name, ceiling in ceilings.items()):
            overruns = limits.overruns(model, cost_model.reservoir.rows)
            if not overruns:
                return model, True
            note(f"{estimate.shape} was estimated to fit, but as measured it needs {as_options(overruns)}")
            ceilings |= {name: estimated[name] * limits.budget[name] / n for name, n in overruns.items()}
    return model, False


def _strain(estimate: Estimate, cost_model: CostModel) -> float:
    """The largest share of any limit that this estimate takes."""
    chip, cost = cost_model.limits.target, estimate.cost._asdict()
    limits = [*cost_model.limits.budget.items(), ("flash", chip.flash), ("ram", chip.ram)]
    return float(max((cost[name] / limit for name, limit in limits if limit), default=0))
