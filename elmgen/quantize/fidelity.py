"""What a precision costs in accuracy."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from elmgen.arrays import Array, spread
from elmgen.calibration.sample import CLASS_ROWS, Sample
from elmgen.errors import ElmgenError
from elmgen.ir import Program

MAX_POINTS_LOST = 0.2
MAX_RMSE_PERCENT = 1.0
MAX_RECALL_LOST = 3.0
MAX_RELATIVE_PERCENT = 2.0
# On noise-free data the RMSE is rounding error, which no narrower precision could stay within 1% of.
_RMSE_FLOOR = 1e-6  # of the target's deviation
_SMALL = 0.1  # of the target's RMS
_GROUP_ROWS = 24
_CHANCE_ROWS = 2  # that a common class may lose to its neighbours by chance
_MOST_ROWS = 0.995


@dataclass(frozen=True)
class Fidelity:
    """One precision against the float64 model, on the same rows."""

    rows: int
    classifier: bool
    loss: float
    """Points of accuracy lost, or the percentage by which the RMSE of the worst target grew."""
    largest_error: float
    """The largest difference of any output."""
    recall_lost: float | None = None
    """Points of recall lost by the class that loses most. A file may lack this figure and the next."""
    relative_error: float | None = None
    """The percentage by which small values differ, on all but one row in 200."""

    def __post_init__(self) -> None:
        figures = (self.rows, self.classifier, self.loss, self.largest_error)
        later = (figure for figure in (self.recall_lost, self.relative_error) if figure is not None)
        if not all(isinstance(figure, int | float) for figure in (*figures, *later)):
            raise ElmgenError("the figures of a precision must be numbers")

    @property
    def severity(self) -> float:
        """The worst figure, as a multiple of its limit."""
        overall = self.loss / (MAX_POINTS_LOST if self.classifier else MAX_RMSE_PERCENT)
        return max(
            overall,
            (self.recall_lost or 0) / MAX_RECALL_LOST,
            (self.relative_error or 0) / MAX_RELATIVE_PERCENT,
        )

    @property
    def keeps_accuracy(self) -> bool:
        return self.severity <= 1

    def after(self, earlier: "Fidelity") -> "Fidelity":
        """Made-up rows hold no rare class and no small values, so what real ones showed of those stands."""
        if self.classifier:
            return replace(self, recall_lost=max(self.recall_lost or 0, earlier.recall_lost or 0))
        return replace(self, relative_error=max(self.relative_error or 0, earlier.relative_error or 0))

    def as_dict(self) -> dict[str, Any]:
        return asdict(self) | {"keeps_accuracy": self.keeps_accuracy}

    def __str__(self) -> str:
        change = f"{-self.loss + 0:+.2f} points of accuracy" if self.classifier else f"{self.loss:+.2f}% RMSE"
        if self.recall_lost and self.recall_lost > MAX_RECALL_LOST:
            change += f" and {-self.recall_lost:+.0f} points of one class's recall"
        if self.relative_error and self.relative_error > MAX_RELATIVE_PERCENT:
            change += f" and errors of {self.relative_error:,.0f}% in small values"
        return f"{change} against float64 on {self.rows:,} training rows"


class Reference:
    """The float64 model on a sample of the training rows, against which each precision is measured."""

    def __init__(self, double: Program, sample: Sample) -> None:
        # The fair rows come first. Counting some of the rare ones twice does a recall no harm.
        self._fair = slice(len(sample.rows))
        self._rows, self._labels = sample.rows, sample.labels
        if sample.rare:
            self._rows, self._labels = map(np.concatenate, zip(sample[:2], sample.rare, strict=True))
        self._exact = double.evaluate(self._rows)

    def measure(self, program: Program) -> Fidelity:
        values, exact, labels = program.evaluate(self._rows).astype(float), self._exact, self._labels
        figures = {"largest_error": float(np.abs(values - exact).max())}
        if labels.ndim == 1:
            before, after = (np.mean((each.argmax(axis=1) == labels)[self._fair]) for each in (exact, values))
            shares = {"loss": before - after, "recall_lost": _recall_lost(values, exact, labels)}
        else:
            relative = max(map(_relative_error, values.T, exact.T, labels.T))
            shares = {"loss": _rmse_growth(values, exact, labels), "relative_error": relative}
        figures |= {name: round(100 * float(share), 6) for name, share in shares.items()}
        return Fidelity(self._fair.stop, labels.ndim == 1, **figures)


def _rmse_growth(values: Array, exact: Array, labels: Array) -> float:
    before, after = (np.sqrt(np.mean((outputs - labels) ** 2, axis=0)) for outputs in (exact, values))
    scale = np.where(np.ptp(labels, axis=0) > 0, labels.std(axis=0), np.abs(labels[0]))
    yardstick = np.maximum(before, np.maximum(100 * _RMSE_FLOOR * scale, np.finfo(np.float32).tiny))
    return float(np.max((after - before) / yardstick))


def _recall_lost(values: Array, exact: Array, labels: Array) -> float:
    """Of the class that loses most."""
    if exact.shape[1] == 1:
        return 0.0
    changes = (exact.argmax(axis=1) == labels).astype(int) - (values.argmax(axis=1) == labels)
    lost, others = 0.0, spread(len(labels), CLASS_ROWS)
    for label in np.unique(labels):
        own = np.flatnonzero(labels == label)
        if len(own) >= CLASS_ROWS:
            lost = max(lost, (changes[own].sum() - _CHANCE_ROWS) / len(own))
            continue
        # A few rows may all be right by luck, so the errors on other rows are tried on each of them too.
        before, after = (_lead(scores[np.append(own, others)], label) for scores in (exact, values))
        leads = before[: len(own)]
        crossed = np.mean(leads > 0) - np.mean(leads[:, None] > before - after)
        lost = max(lost, float(changes[own].mean()), float(crossed))
    return lost


def _lead(scores: Array, label: int) -> Array:
    return np.asarray(scores[:, label] - np.delete(scores, label, axis=1).max(axis=1))


def _relative_error(values: Array, exact: Array, labels: Array) -> float:
    """On values so small that the RMSE takes no notice of them, of one target.

    Only what stands out from the float64 model's own scatter on values of that size counts. So an output
    that merely passes through zero, with as much noise there as elsewhere, asks for no more digits.
    """
    size = np.abs(labels)
    small = np.flatnonzero((size > 0) & (size < _SMALL * np.sqrt(np.mean(size**2))))
    errors = np.zeros(len(labels))
    for group in np.array_split(small[np.argsort(size[small])], max(1, len(small) // _GROUP_ROWS)):
        if len(group) > 2:
            error = np.abs(values[group] - exact[group])
            noise = np.std(exact[group] - labels[group], ddof=1)
            errors[group] = (error > noise / 2) * error / np.maximum(size[group], np.abs(exact[group]))
    return float(np.quantile(errors, _MOST_ROWS, method="lower"))
