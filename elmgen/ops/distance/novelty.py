"""A novelty score, and the scores of rows that it was not fitted to, from which thresholds are set."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from elmgen.arrays import Array
from elmgen.errors import ElmgenError, note
from elmgen.ops.distance.density import Scaling, count_clusters, fit_density
from elmgen.ops.distance.op import Distance

FALSE_ALARMS = 0.01
FALSE_ALARMS_RANGE = (1e-9, 0.2)
CONFIDENCE = 0.9
FOLDS = 4
_PLENTIFUL_ROWS = 2000
_KEPT_SHARE = 0.25
_TAIL_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Novelty:
    distance: Distance
    """Of the inputs in the user's units, or of their window features."""
    highest: Array
    """The highest scores of held-out rows, in descending order."""
    n_rows: int
    """How many rows were held out."""
    false_alarms: float = FALSE_ALARMS
    """The rate for a build that names none."""

    def __post_init__(self) -> None:
        check_false_alarms(self.false_alarms)
        scores = self.highest
        ordered = scores.ndim == 1 and np.isfinite(scores).all() and (np.diff(scores) <= 0).all()
        if not (
            ordered
            and self.distance.gain.dtype == float
            and len(scores) == math.ceil(_KEPT_SHARE * self.n_rows) > 1
            and scores[-1] > 0
        ):
            raise ElmgenError("the held-out novelty scores are not those of any rows")

    def exceeded(self, false_alarms: float) -> int:
        """How many held-out rows may lie above a threshold that keeps the rate with `CONFIDENCE`.

        That is a quantile of the binomial distribution. It is -1 if the rows are too few to vouch for any.
        """
        n, chance = self.n_rows, 0.0
        for count in range(len(self.highest)):
            ways = math.lgamma(n + 1) - math.lgamma(count + 1) - math.lgamma(n - count + 1)
            chance += math.exp(
                ways + count * math.log(false_alarms) + (n - count) * math.log1p(-false_alarms)
            )
            if chance > 1 - CONFIDENCE:
                return count - 1
        return len(self.highest) - 1

    def threshold(self, false_alarms: float | None = None) -> float:
        """Rows like the training data score above this at no more than that rate."""
        rate = self.false_alarms if false_alarms is None else check_false_alarms(false_alarms)
        exceeded = self.exceeded(rate)
        found = float(self.highest[max(exceeded, 0)])
        if exceeded < 0:
            # Past the highest score, follow a power law (Hill's estimate): heavier than a Gaussian's tail.
            tail = self.highest[: max(2, round(_TAIL_SHARE * self.n_rows))].tolist()
            power = math.fsum(math.log(score / tail[-1]) for score in tail) / (len(tail) - 1)
            shortage, power = _rows_to_vouch_for(rate) / self.n_rows, min(power, 1)
            found = max(found, tail[-1] * len(tail) ** power) * shortage**power
        # Rounded up, so that no precision's rounding, nor a difference between libms, moves a row across.
        return float(f"{min(found * 1.001, 1e30):.4g}")

    def note_if_extrapolated(self, false_alarms: float | None) -> None:
        rate = false_alarms or self.false_alarms
        if self.exceeded(rate) < 0:
            note(
                f"{self.n_rows:,} held-out rows cannot vouch for {100 * rate:g}% false alarms, which takes "
                f"{_rows_to_vouch_for(rate):,}; the threshold is extrapolated beyond their highest score"
            )


def _rows_to_vouch_for(false_alarms: float) -> int:
    return math.ceil(math.log(1 - CONFIDENCE) / math.log1p(-false_alarms))


def check_false_alarms(rate: float) -> float:
    low, high = FALSE_ALARMS_RANGE
    if isinstance(rate, bool) or not isinstance(rate, int | float) or not low <= rate <= high:
        raise ElmgenError(f"the false-alarm rate must be a share from {low:g} to {high:g}, not {rate!r}")
    return rate


def fit_novelty(rows: Array, folds: Sequence[tuple[Array, Array]], independent: bool) -> Novelty:
    """Each of `folds` is a mask of training rows and one of held-out rows."""
    rows = np.asarray(rows, float)
    scaling, (first, *others) = Scaling.of(rows), folds
    if len(rows) >= _PLENTIFUL_ROWS and independent:
        # Half of the rows take no part in the fit, so their scores are those of new rows.
        fitted = first[1] | others[0][1]
        clusters = count_clusters(rows[fitted], rows[others[1][1]], scaling)
        final = fit_density(rows[fitted], scaling, clusters)
        surprise = final.surprise(rows[~fitted])
    else:
        clusters = count_clusters(rows[first[0]], rows[first[1]], scaling)
        final = fit_density(rows, scaling, clusters)
        trials = ((fit_density(rows[train], scaling, clusters), rows[test]) for train, test in folds)
        surprise = np.concatenate([density.surprise(unseen) for density, unseen in trials])
    scores = np.sort(np.maximum(surprise - final.level, 1))[::-1]
    return Novelty(final.distance, scores[: math.ceil(_KEPT_SHARE * len(scores))].copy(), len(scores))
