"""Which models a search tries, and in what order."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from elmgen.data.blocks import calibration_levels
from elmgen.training.search.choice import LINEAR, Candidate, choose
from elmgen.training.search.closed_form import polynomials, selected_elms
from elmgen.training.search.cost_model import CostModel
from elmgen.training.search.problem import Problem
from elmgen.training.search.refinement import Refinery

_LEAST_INPUT_SHARE = 0.1


class Families(NamedTuple):
    closed_form: bool
    elm_only: bool


def candidates(problem: Problem, cost_model: CostModel, families: Families) -> Iterator[Candidate]:
    """From the simplest on, until one is exact or none that is left could win."""
    tried: list[Candidate] = []
    two_points = calibration_levels(problem.whole) == 2  # which can vouch for a straight line alone
    for candidate in _in_order(problem, cost_model, families, tried):
        tried.append(candidate)
        yield candidate
        if (candidate.is_exact or two_points) and candidate.estimate.fits:
            return


def _in_order(
    problem: Problem, cost_model: CostModel, families: Families, tried: Sequence[Candidate]
) -> Iterator[Candidate]:
    if not families.elm_only:
        yield from polynomials(problem, cost_model)
    yield from selected_elms(problem, cost_model, thorough=families.closed_form)
    if families.closed_form or not any(each.estimate.fits for each in tried):
        return
    budget, linear = cost_model.limits.budget, tried[0].estimate.cost
    skipping_counts = budget.keys() <= {"mean_cycles", "ram"}
    share = max(_LEAST_INPUT_SHARE, linear.mean_cycles / linear.worst_cycles) if skipping_counts else 1
    refinery = Refinery(problem, cost_model, share)
    if problem.classify:
        yield refinery.softmax_linear()
    yield refinery.teacher()
    leader = choose(tried, bool(budget), problem.held)
    if leader.kind == LINEAR and leader.estimate.fits:
        return  # no student would beat it where the teacher does not
    yield from refinery.two_layers()
    yield from refinery.one_layer()
