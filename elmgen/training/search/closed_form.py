"""Candidates that need no iterative step: linear and polynomial fits, and ELMs of selected nodes."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from elmgen.data.dataset import Dataset
from elmgen.errors import quietly
from elmgen.ir import Op, Program
from elmgen.model.model import Model
from elmgen.training.linear import Linear
from elmgen.training.search.choice import LINEAR, Candidate
from elmgen.training.search.cost_model import CostModel
from elmgen.training.search.discriminant import discriminant
from elmgen.training.search.limits import Estimate
from elmgen.training.search.problem import Problem, Verdict
from elmgen.training.search.selection import Selection
from elmgen.training.search.shrinking import widths_from

_HIGHEST_DEGREE = 6
_MOST_TERMS = 300
_ROWS_PER_TERM = 10  # with fewer, a ridge is tried
_TAMENESS_ROWS, _WILDEST = 2000, 10
_QUICK_POOL, _THOROUGH_POOL, _SMALLEST_POOL = 512, 2048, 64
_QUICK_COMPONENTS, _THOROUGH_COMPONENTS = (32,), (8, 16, 32, 64)


def linear_fit(data: Dataset, degree: int, entry: str | None) -> Linear:
    draws = data.n_rows if data.split.blocks is None else len(np.unique(data.split.blocks))
    alpha = "cv" if draws < _ROWS_PER_TERM * _terms(data, degree) else None
    return Linear(alpha, degree=degree, entry=entry).fit(data)


def polynomials(problem: Problem, cost_model: CostModel) -> Iterator[Candidate]:
    """The linear model, then each degree whose terms are few."""
    data = problem.data
    for degree in range(1, _HIGHEST_DEGREE + 1):
        terms = _terms(data, degree)
        if degree > 1 and not _terms(data, 1) < terms <= min(_MOST_TERMS, data.n_rows // 2):
            return
        trial_rows = list(problem.trial_rows(terms))
        with quietly():
            programs = [linear_fit(rows, degree, None).program_ for rows in trial_rows]
        kind = LINEAR if degree == 1 else f"degree-{degree} polynomial"
        finals = partial(_final_polynomial, problem, degree, cost_model)
        candidate = Candidate(kind, _verdict(problem, programs), cost_model.trial(programs[0]), finals)
        if degree == 1 or candidate.is_exact or _stays_tame(programs[0], data):
            yield candidate
            if problem.has_rare_class:
                yield _as_discriminant(candidate, programs, trial_rows, problem, cost_model)


def _as_discriminant(
    candidate: Candidate,
    programs: Sequence[Program],
    rows: Sequence[Dataset],
    problem: Problem,
    cost_model: CostModel,
) -> Candidate:
    def finals() -> Iterator[Model]:
        return (
            cost_model.model(discriminant(model.program.body, problem.whole)) for model in candidate.finals()
        )

    programs = [*map(discriminant, programs, rows)]
    verdict, estimate = _verdict(problem, programs), cost_model.trial(programs[0])
    return Candidate(candidate.kind, verdict, estimate, finals, "discriminant")


def _stays_tame(program: Program, data: Dataset) -> bool:
    """Whether the outputs keep their scale when the inputs stop moving together.

    Terms of correlated inputs can cancel on the training rows alone. Drifting sensors then give wild
    outputs from inputs that are each in range, and so are not flagged.
    """
    rows = data.sample(_TAMENESS_ROWS)[0]
    usual = program.evaluate(rows)
    apart = program.evaluate(np.random.default_rng(0).permuted(rows, axis=0))
    spread = np.sqrt(np.mean((apart - usual.mean(axis=0)) ** 2, axis=0))
    return bool((spread <= _WILDEST * usual.std(axis=0)).all())


def _final_polynomial(problem: Problem, degree: int, cost_model: CostModel) -> Iterator[Model]:
    fit = linear_fit(problem.whole, degree, cost_model.entry)
    if problem.reservoir is cost_model.reservoir:
        yield fit.model_
        return
    # The fit saw some inputs held still, so the ranges and statistics must come from the real rows.
    diagnosis = fit.report_["diagnosis"] | {"constant": []}
    yield replace(
        cost_model.model(fit.program_), report=fit.report_ | {"resumable": False, "diagnosis": diagnosis}
    )


def _terms(data: Dataset, degree: int) -> int:
    numeric = data.n_inputs - len(data.categories)
    return math.comb(numeric + degree, degree) + sum(map(len, data.categories.values()))


def selected_elms(problem: Problem, cost_model: CostModel, thorough: bool) -> Iterator[Candidate]:
    """Widths from the narrowest up. They are `thorough` where no refined network will follow."""
    pool = int((_THOROUGH_POOL if thorough else _QUICK_POOL) * min(problem.effort, 2))
    pool = max(_SMALLEST_POOL, min(pool, 4 * problem.data.n_rows))
    widths = widths_from(min(pool, problem.data.n_rows) // 2)
    for preprocessing in _preprocessing_choices(
        problem, _THOROUGH_COMPONENTS if thorough else _QUICK_COMPONENTS
    ):
        select = partial(Selection, preprocessing=preprocessing, pool=pool, most=widths[0], seed=problem.seed)
        trial_rows = list(problem.trial_rows(pool // 2))
        selections = [select(rows) for rows in trial_rows]
        for width, estimate in _costed_widths(selections[0], widths, 1.4 if thorough else 3, cost_model):
            programs = [selection.program(width) for selection in selections]
            finals = partial(_final_elms, partial(select, problem.whole), width, cost_model)
            yield (candidate := Candidate("selected ELM", _verdict(problem, programs), estimate, finals))
            if problem.has_rare_class:
                yield _as_discriminant(candidate, programs, trial_rows, problem, cost_model)


def _costed_widths(
    selection: Selection, widths: list[int], ratio: float, cost_model: CostModel
) -> list[tuple[int, Estimate]]:
    """Some of the falling `widths`, about `ratio` apart, and the widest that fits."""
    estimate = cache(lambda width: cost_model.trial(selection.program(width)))
    tried = [widths[0]]
    for width in widths:
        if width * ratio <= tried[-1] or width == widths[-1]:
            tried.append(width)
    if not estimate(widths[0]).fits:
        tried += widths[bisect_left(widths, True, key=lambda width: estimate(width).fits) :][:1]
    return [(width, estimate(width)) for width in sorted(set(tried))]


def _final_elms(select: Callable[[], Selection], width: int, cost_model: CostModel) -> Iterator[Model]:
    selection = select()
    return (cost_model.model(selection.program(each)) for each in widths_from(width))


def _preprocessing_choices(problem: Problem, sizes: Sequence[int]) -> list[list[Op]]:
    found = problem.components
    if found is None:
        return [problem.encoding]
    counts = sorted({min(size, len(found)) for size in sizes})
    return [[*problem.encoding, found.first(count).projection()] for count in counts]


def _verdict(problem: Problem, programs: Sequence[Program]) -> Verdict:
    """Of one program for each fold."""
    folds = zip(programs, problem.held_inputs, strict=True)
    return problem.judge(np.concatenate([fit.evaluate(rows) for fit, rows in folds]), problem.held.labels)
