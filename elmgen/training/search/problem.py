"""The rows of one search: how they are split, encoded and scored."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from elmgen.arrays import Array
from elmgen.calibration.ranges import shares_scale
from elmgen.data.dataset import Dataset
from elmgen.data.split import Fold, Split, Validation, folds_for_rows
from elmgen.ir import Op, Program
from elmgen.ops import Dense
from elmgen.training.algebra.pca import Components
from elmgen.training.elm.trial_fits import components_of
from elmgen.training.encoding import encoder, forward_blocks
from elmgen.training.reservoir import Reservoir
from elmgen.training.search.net import REAL, Net, to_probabilities
from elmgen.training.validation import fit_inverse_temperature, targets_of

FEWEST_ROWS = 10
OVERLAPPING = "rows that overlap"
_MOST_ROWS, _MOST_CELLS = 250_000, 1 << 26
_TRIAL_PRODUCTS, _FEWEST_TRIAL_ROWS = 2e10, 2000
_RARE, _FEWEST_TO_FIND = 0.1, 5  # of an even share of the rows; rows
_MANY_INPUTS = 32
_FEWEST_COMPONENTS, _MOST_COMPONENTS = 128, 256
_VARIANCE_WANTED, _VARIANCE_NEEDED = 0.95, 0.9
_FAINTEST = 1e-10  # of the largest variance: less is lost in a float
_COMPONENT_ROWS = 20_000


class Verdict(NamedTuple):
    """How one candidate does on each validation row."""

    losses: Array
    """Squared error: of the calibrated probabilities, or of the standardised targets."""
    predicted: Array
    inverse_temperature: float


def validation_of(data: Dataset, share: float | None, seed: int) -> Validation:
    """Models must be compared on some rows, even if none lie apart from the others."""
    found = data.validation(share, seed)
    return found if found.folds else replace(data, split=Split(unit=OVERLAPPING)).validation(None, seed)


@dataclass(frozen=True, eq=False)
class Problem:
    """Scaling and PCA see no labels, so all the folds and the final fit share them."""

    whole: Dataset
    reservoir: Reservoir
    effort: float
    seed: int
    only_fold: int | None = None
    """Set where the search is repeated for one of its folds."""

    @property
    def classify(self) -> bool:
        return bool(self.whole.classes)

    @cached_property
    def class_weights(self) -> Array:
        """For a row of each class. A rare class weighs more, or finding it would be lost in the noise."""
        counts = np.bincount(self.whole.labels, minlength=self.whole.n_outputs)
        least = _RARE * self.whole.n_rows / len(counts)
        return np.where(counts >= _FEWEST_TO_FIND, np.maximum(least / np.maximum(counts, 1), 1), 1)

    @property
    def has_rare_class(self) -> bool:
        return self.classify and bool((self.class_weights > 1).any())

    @cached_property
    def data(self) -> Dataset:
        """As many of the rows as memory should hold."""
        cells = self.width + self.whole.n_outputs
        return self.whole.at_most(min(_MOST_ROWS, _MOST_CELLS // cells), self.seed)

    @cached_property
    def validation(self) -> Validation:
        return validation_of(self.data, self.data.split.share, self.seed)

    @property
    def folds(self) -> list[Fold]:
        folds = self.validation.folds
        return folds if self.only_fold is None else [folds[self.only_fold]]

    @property
    def fold_share(self) -> float:
        """Where blocks or rare classes call for more folds than the rows alone would, they share the work."""
        return min(1.0, folds_for_rows(self.data.n_rows) / len(self.validation.folds))

    def trial_rows(self, columns: int) -> Iterator[Dataset]:
        """For each fold, as many of its training rows as a least-squares fit of this width can afford."""
        most = max(_FEWEST_TRIAL_ROWS, int(self.fold_share**2 * _TRIAL_PRODUCTS / columns**2))
        return (self.data.subset(fold.train).at_most(most, self.seed) for fold in self.folds)

    @cached_property
    def held(self) -> Dataset:
        """The validation rows, fold after fold."""
        return self.data.subset(np.concatenate([np.flatnonzero(fold.test) for fold in self.folds]))

    @cached_property
    def held_inputs(self) -> list[Array]:
        """Of each fold, in the user's units."""
        rows, _ = self.held.sample(self.held.n_rows)
        return np.split(rows, np.cumsum([fold.test.sum() for fold in self.folds])[:-1])

    @cached_property
    def encoding(self) -> list[Op]:
        schema = self.reservoir.schema
        alike = schema.n_inputs > _MANY_INPUTS and shares_scale(schema.minimum, schema.maximum)
        if not alike or schema.categories:
            return encoder(schema, standardize=True)
        # Standardising would blow up the noise of pixels that are nearly always blank.
        deviation = np.full(schema.n_inputs, np.sqrt(np.square(schema.deviation).mean()))
        return encoder(replace(schema, deviation=deviation), standardize=True)

    @property
    def width(self) -> int:
        """Of the encoded inputs."""
        return self.encoding[-1].n_outputs

    @cached_property
    def components(self) -> Components | None:
        """None where inputs are too few for a projection to save anything."""
        if self.width <= _MANY_INPUTS:
            return None
        sample = self.data.at_most(_COMPONENT_ROWS, self.seed)
        return components_of(sample, self.encoding, _MOST_COMPONENTS, self.seed)

    @cached_property
    def compression(self) -> Dense | None:
        """Networks train on principal components, where a few of them hold nearly all of many inputs."""
        found = self.components
        if found is None and self.has_rare_class:
            # A rare class adds little variance, so it can lie far out along a direction that looks faint.
            found = components_of(self.data, self.encoding, self.width, self.seed)
            visible = int((found.variances >= _FAINTEST * found.variances[0]).sum())
            return found.first(visible).projection(whiten=True)
        if found is None or self.width <= _FEWEST_COMPONENTS or found.variance_kept < _VARIANCE_NEEDED:
            return None
        needed = np.searchsorted(found.variances.cumsum(), _VARIANCE_WANTED * found.total_variance) + 1
        found = found.first(max(_FEWEST_COMPONENTS, int(needed)))
        projection, unit = found.projection(), np.sqrt(found.variances.mean()) or 1.0
        return Dense(projection.weights / unit, projection.bias / unit)

    @property
    def preprocessing(self) -> list[Op]:
        """From the user's inputs to those of a network."""
        return [*self.encoding, self.compression] if self.compression else self.encoding

    @cached_property
    def rows(self) -> Array:
        return np.concatenate(
            [rows for rows, _ in forward_blocks(self.preprocessing, self.data, REAL)], dtype=REAL
        )

    @cached_property
    def targets(self) -> Array:
        mean, unit = self._target_scale
        return np.asarray((targets_of(self.data.labels, self.data.n_outputs) - mean) / unit, REAL)

    @cached_property
    def _target_scale(self) -> tuple[Array, Array]:
        if self.classify:
            return np.zeros(self.data.n_outputs), np.ones(self.data.n_outputs)
        labels = self.data.labels
        return labels.mean(axis=0), np.where(np.ptp(labels, axis=0) > 0, labels.std(axis=0), np.inf)

    def in_user_units(self, outputs: Array) -> Array:
        mean, unit = self._target_scale
        return np.asarray(outputs * np.nan_to_num(unit, posinf=0) + mean)

    def program(self, net: Net) -> Program:
        *layers, readout = net.layers()
        unit = np.nan_to_num(self._target_scale[1], posinf=0)
        readout = Dense(readout.weights * unit[:, None], self.in_user_units(readout.bias))
        return Program((*self.preprocessing, *layers, readout))

    def judge(self, outputs: Array, labels: Array) -> Verdict:
        """`outputs` are in the user's units."""
        if not self.classify:
            return Verdict(np.square((outputs - labels) / self._target_scale[1]).mean(axis=1), outputs, 1.0)
        indicators = targets_of(labels, outputs.shape[1])
        behind = outputs - outputs.max(axis=1, keepdims=True)
        unit = float(-np.median(behind.mean(axis=1))) + 1e-6  # brings logits to the scale of a ridge's scores
        inverse_temperature = fit_inverse_temperature(1 + behind / unit, indicators) / unit
        losses = np.square(to_probabilities(inverse_temperature * behind) - indicators).sum(axis=1)
        return Verdict(losses * self.class_weights[labels], outputs.argmax(axis=1), inverse_temperature)
