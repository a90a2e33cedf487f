"""Choosing among candidates, and scoring that choice without flattering it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy.special import stdtrit

from elmgen.arrays import Array
from elmgen.data.dataset import Dataset
from elmgen.data.split import Split
from elmgen.model.model import Model
from elmgen.training.search.limits import Estimate
from elmgen.training.search.problem import Verdict

LINEAR, NETWORKS = "linear", ("one-layer network", "two-layer network")

_STANDARD_ERRORS = 2
# Shares of the best loss. The first is the 1% of RMSE that a precision may also lose.
_NARROWEST_TIE, _WIDEST_TIE = 0.02, 0.1
_BUDGETED_TIE = 0.002
_NEGLIGIBLE_CLASS_LOSS, _NEGLIGIBLE_SQUARED_ERROR = 1e-3, 1e-12
_WILD_SHARE, _WILD_LOSS = 0.005, 10
_PARTS = 10


@dataclass(frozen=True, eq=False)
class Candidate:
    kind: str
    verdict: Verdict
    estimate: Estimate
    finals: Callable[[], Iterator[Model]]
    """Its fit on all the rows, then narrower ones, in case that has outgrown the budget."""
    fit: str = ""
    """What tells it from another of the same kind and shape."""

    @property
    def loss(self) -> float:
        return float(self.verdict.losses.mean())

    @property
    def negligible(self) -> float:
        """A difference of loss that matters to no one."""
        return _NEGLIGIBLE_CLASS_LOSS if self.verdict.predicted.ndim == 1 else _NEGLIGIBLE_SQUARED_ERROR

    @property
    def is_exact(self) -> bool:
        return self.verdict.predicted.ndim == 2 and self.loss < _NEGLIGIBLE_SQUARED_ERROR


def choose(
    candidates: Sequence[Candidate], budgeted: bool, held: Dataset, rows: Array | slice = slice(None)
) -> Candidate:
    """The cheapest that is within noise of the best; with a budget to spend, the best.

    They are compared on these `rows` of the `held` ones.
    """
    losses = np.array([candidate.verdict.losses[rows] for candidate in candidates])
    if not held.classes:
        losses[:, _wild_rows(losses)] = 0
    means = losses.mean(axis=1)
    place = int(means.argmin())
    best, least = candidates[place], means[place]
    differences = losses - losses[place]
    noise = _STANDARD_ERRORS * differences.std(axis=1) / np.sqrt(losses.shape[1])

    def within(slack: Array | float) -> list[Candidate]:
        return list(compress(candidates, means <= least + slack))

    if not budgeted:
        slack = np.clip(noise, _NARROWEST_TIE * least, _WIDEST_TIE * least) + best.negligible
        if not held.split.is_independent:
            # What a model gains on a few of the blocks is unlikely to be there in later data.
            errors, spare = standard_errors(differences, held.split.take(rows))
            slack = np.maximum(slack, np.minimum(stdtrit(spare, 0.975) * errors, least))
        return min(within(slack), key=_simplicity)
    simplest = min(within(_BUDGETED_TIE * least + _NEGLIGIBLE_SQUARED_ERROR), key=_simplicity)
    if simplest.kind not in NETWORKS or best.kind not in NETWORKS:
        return simplest
    # A wider student follows the teacher more closely, so it takes more than noise to prefer a narrower one.
    return max(
        (each for each in within(noise) if each.kind == best.kind), key=lambda each: each.estimate.weights
    )


def _wild_rows(losses: Array) -> Array:
    """The few rows that most candidates get very wrong. Which is least wrong there is luck."""
    usual = np.median(losses, axis=0)
    ordinary = np.quantile(usual, 1 - _WILD_SHARE, method="lower")
    return np.asarray(usual > _WILD_LOSS * ordinary)


def standard_errors(differences: Array, split: Split) -> tuple[Array, int]:
    """Of the mean of each row of `differences`, and their degrees of freedom. A block counts as one draw."""
    # Each class has its share of every fold, so what differs between classes is no noise.
    classes = np.zeros(differences.shape[1], int) if split.classes is None else split.classes
    means = np.array([np.bincount(classes, each) for each in differences]) / np.maximum(
        np.bincount(classes), 1
    )
    centred = differences - means[:, classes]
    if split.blocks is not None:
        member = np.unique(split.blocks, return_inverse=True)[1]
        centred = np.array([np.bincount(member, each) for each in centred])
    spare = max(centred.shape[1] - 1, 1)
    return np.sqrt(np.square(centred).sum(axis=1) * centred.shape[1] / spare) / differences.shape[1], spare


def _simplicity(candidate: Candidate) -> tuple[bool, int, float]:
    return candidate.kind != LINEAR, candidate.estimate.cost.mean_cycles, candidate.loss


def impartial_choices(
    candidates: Sequence[Candidate], budgeted: bool, held: Dataset, seed: int
) -> Iterator[tuple[Array, Candidate]]:
    """Each part of the validation rows, as a mask, with the candidate that the other parts choose."""
    parts = held.split.fold_numbers(held.n_rows, _PARTS, seed)
    for part in np.unique(parts):
        own = parts == part
        yield own, candidates[0] if own.all() else choose(candidates, budgeted, held, ~own)


def frontier(candidates: Sequence[Candidate]) -> list[Candidate]:
    """From the cheapest up, each that is better than all cheaper ones."""
    kept: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda each: (each.estimate.cost.mean_cycles, each.loss)):
        if not kept or candidate.loss < kept[-1].loss:
            kept.append(candidate)
    return kept
