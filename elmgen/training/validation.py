"""Judging fits on rows that they were not trained on."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from elmgen.arrays import Array, row_blocks, spread
from elmgen.calibration.sample import SAMPLE_ROWS
from elmgen.data.dataset import Dataset
from elmgen.data.split import FOLDS
from elmgen.training.algebra.ridge import RidgePath

LEAVE_ONE_OUT = "leave-one-out"
_MOST_PREDICTIONS = 1 << 22
_WIDEST_TIE = 0.01  # of the loss: however noisy the comparison, no more than this is given away
_NARROWEST_TIE = 0.001  # and however sure, this little is no reason for a less robust model
_CALIBRATION_BINS = 10


class Trial(NamedTuple):
    """A fit, and rows to try it on."""

    path: RidgePath
    features: Callable[[Array], Array]
    rows: Array
    targets: Array
    trained_on: bool


class HeldOut(NamedTuple):
    """What each candidate alpha predicts for rows that its fit did not see."""

    alphas: Array
    predictions: Array
    """Rows × alphas × outputs."""
    targets: Array
    method: str

    def losses(self, classify: bool) -> Array:
        """Rows × alphas of squared error, in which each target of a regression counts alike."""
        errors = self.predictions - self.targets[:, None]
        if classify:
            # A score above 1 for the right class, or below 0 for a wrong one, is no error.
            errors *= np.where(self.targets > 0.5, -1, 1)[:, None]
            np.maximum(errors, 0, out=errors)
        variance = self.targets.var(axis=0)
        weight = np.ones_like(variance) if classify else 1 / np.where(variance > 0, variance, np.inf)
        return np.asarray(np.einsum("ijk,ijk,k->ij", errors, errors, weight))

    def at(self, index: int) -> "HeldOut":
        return self._replace(alphas=self.alphas[[index]], predictions=self.predictions[:, [index]])


def hold_out(trials: Iterable[Trial], alphas: Array, data: Dataset) -> HeldOut:
    predictions, labels, method = [], [], LEAVE_ONE_OUT
    for path, features, rows, targets, trained_on in trials:
        most = max(64, _MOST_PREDICTIONS // (len(alphas) * targets.shape[1] * (1 if trained_on else FOLDS)))
        tried = spread(len(rows), most)
        for part in row_blocks(len(tried), len(path.vectors)):
            own = targets[tried[part]] if trained_on else None
            predictions.append(path.predictions(features(rows[tried[part]]), alphas, own))
        labels.append(targets[tried])
        method = LEAVE_ONE_OUT if trained_on else data.split.described("folds of {}")
    return HeldOut(alphas, np.concatenate(predictions), np.concatenate(labels), method)


def fold_parts(data: Dataset) -> Iterator[tuple[Dataset, Array, Array]]:
    """What each fold leaves out of training, with a sample of the rows that score it and their labels."""
    for fold in data.folds():
        scored = data.subset(fold.test)
        yield data.subset(~fold.train), *scored.sample(-(-SAMPLE_ROWS * scored.n_rows // data.n_rows))


def targets_of(labels: Array, n_outputs: int) -> Array:
    """What least squares fits: the targets, or for classes one indicator each."""
    return labels if labels.ndim == 2 else (labels[:, None] == np.arange(n_outputs)).astype(float)


def first_of_the_best(losses: Array) -> int:
    """Of rows × candidates, in order of preference, the first that is within noise of the best."""
    means = losses.mean(axis=0)
    best = int(means.argmin())
    noise = (losses - losses[:, [best]]).std(axis=0) / np.sqrt(len(losses))
    slack = np.clip(noise, _NARROWEST_TIE * means[best], _WIDEST_TIE * means[best])
    return int((means <= means[best] + slack).argmax())


def fit_inverse_temperature(scores: Array, targets: Array) -> float:
    """The factor under which the softmax of held-out scores makes their classes most likely."""
    n_rows, n_classes = scores.shape
    scores = _tamed(scores)
    # Laplace's rule of succession, without which a perfect score would ask for infinite confidence.
    softened = (n_rows * targets + 1) / (n_rows + n_classes)
    expected = (softened * scores).sum()
    low, high = np.log(1e-2), np.log(1e4)
    for _ in range(24):  # the likelihood is concave, so bisect its slope
        middle = (low + high) / 2
        too_sharp = (_softmax(np.exp(middle) * scores) * scores).sum() > expected
        low, high = (low, middle) if too_sharp else (middle, high)
    return float(np.exp(low))


def figures(held: HeldOut, target_names: Sequence[str], inverse_temperature: float | None) -> dict[str, Any]:
    """The report's account of one candidate. A classifier has a `inverse_temperature`."""
    scores, targets = held.predictions[:, 0], held.targets
    found: dict[str, Any] = {"method": held.method, "rows": len(scores)}
    if inverse_temperature is not None:
        right = scores.argmax(axis=1) == targets.argmax(axis=1)
        confidence = _softmax(inverse_temperature * _tamed(scores)).max(axis=1)
        gaps = np.bincount((confidence * _CALIBRATION_BINS).astype(int), confidence - right)
        return found | {"accuracy": right.mean(), "calibration_error": np.abs(gaps).sum() / len(scores)}
    errors = scores - targets
    columns = zip(target_names, r_squared(scores, targets), errors.T, strict=True)
    found["targets"] = [
        {"name": name, "r2": r2, "rmse": np.sqrt(np.square(error).mean()), "mae": np.abs(error).mean()}
        for name, r2, error in columns
    ]
    return found


def r_squared(predictions: Array, targets: Array) -> Array:
    """For each target. One that is constant scores 1 if it is predicted exactly, else 0."""
    error = np.square(predictions - targets).mean(axis=0)
    varies = np.ptp(targets, axis=0) > 0
    return np.asarray(np.where(varies, 1 - error / np.where(varies, targets.var(axis=0), 1), error == 0))


def _tamed(scores: Array) -> Array:
    """A row that alone decides a weight has wild held-out scores, which must not flatten all the others."""
    return np.asarray(np.clip(scores, -2, 3))


def _softmax(logits: Array) -> Array:
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))
