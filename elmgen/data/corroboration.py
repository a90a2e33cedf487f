"""Whether the rest of a row bears out a value that lies far off its column."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from elmgen.arrays import Array
from elmgen.data.far_values import Bulk, is_mark, is_rail
from elmgen.data.regression import closest, coefficients, one_hot
from elmgen.data.two_samples import count_runs, stand_apart

_WITNESSES = 24
_RELATED, _PREDICTED = 0.3, 0.5  # the share of a column that the others explain
_RARE = 0.03
_LUCK = 0.01  # the chance that failed readings all fall in one class
_LEVEL = 0.2  # of the samples of windows: a value so common is a level of the signal


class Sample(NamedTuple):
    """Some rows: the inputs, and after them any targets."""

    values: Array
    n_inputs: int
    classes: Array | None
    places: Array
    """The same number for all the samples of one window, and else a count."""
    marked: Array
    wild: Array
    """For each value, whether it is suspected as a mark, or else as a glitch."""


def failed_values(sample: Sample, bulks: Sequence[Bulk]) -> dict[int, Array]:
    """By column, those suspects that are no readings."""
    values, suspects = sample.values, np.flatnonzero((sample.marked | sample.wild).any(axis=0)).tolist()
    if not suspects:
        return {}
    # A mark bears nothing out. For a target, the inputs have been judged by then.
    known = sample.marked & (values != 0) & (is_mark(values) | is_rail(values))
    failed = np.zeros(values.shape, bool)
    for column in suspects:
        witnesses = _Witnesses(sample, column, known if column < sample.n_inputs else failed)
        failed[:, column] = np.isin(values[:, column], _judged(witnesses, bulks[column]))
    # A logger uses one mark for all its sensors, though in some columns it is not far off.
    failed |= known & np.isin(values, values[failed & is_mark(values)])
    return {c: np.unique(values[failed[:, c], c]) for c in suspects if failed[:, c].any()}


def _judged(witnesses: "_Witnesses", bulk: Bulk) -> list[float]:
    values, sample, failed = witnesses.values, witnesses.sample, []
    for mark in np.unique(values[sample.marked[:, witnesses.column]]):
        rows = np.flatnonzero(values == mark)
        share, is_far = len(rows) / len(values), bool(bulk.is_far(mark))
        is_level = share > _LEVEL and sample.places[-1] + 1 < len(values) and not is_mark(mark)
        if witnesses.bear_out(rows).mean() > 0.5 or is_level or (mark == 0 and share > 0.5):
            continue
        # Where nothing depends on the column, a common value may well be a state, such as off.
        is_odd = witnesses.r2 > _RELATED or share < 2 * _RARE or (mark != 0 and is_rail(mark))
        is_doubted = is_odd if is_far else witnesses.contradict(rows)
        if (is_far and is_mark(mark)) or (is_doubted and not witnesses.tell_apart(rows, is_far, mark == 0)):
            failed.append(mark)
    wild = sample.wild[:, witnesses.column]
    for side in (values < bulk.low, values > bulk.high) if wild.sum() <= 3 + _RARE * len(values) else ():
        rows = np.flatnonzero(wild & side)
        if len(rows) and not witnesses.tell_apart(rows, True, False):
            failed += values[rows[~witnesses.bear_out(rows)]].tolist()
    return failed


class _Witnesses:
    """The other columns, and what they predict for one."""

    def __init__(self, sample: Sample, column: int, void: Array) -> None:
        self.sample, self.column = sample, column
        self.suspect = suspect = sample.marked | sample.wild
        self.values = values = sample.values[:, column]
        self.ordinary = ordinary = ~suspect[:, column] & ~np.isnan(values)
        others = np.arange(suspect.shape[1]) != column
        # The same value in another column is no witness, unless it is a zero that the target can explain.
        echoes = (
            suspect
            & (sample.values == values[:, None])
            & ((values != 0) | (sample.classes is not None))[:, None]
        )
        raw = np.where(void | echoes, np.nan, sample.values)
        self.company = suspect & others & ~np.isnan(raw)
        self.is_target = others & (np.arange(len(others)) >= sample.n_inputs)
        clean = np.where(suspect, np.nan, raw)
        self.targets = clean[:, self.is_target]
        raw, clean = raw[:, others], clean[:, others]
        if sample.classes is not None:
            self.targets = one_hot(sample.classes)
            raw, clean = np.c_[raw, self.targets], np.c_[clean, self.targets]

        known = np.ma.masked_invalid(clean[ordinary])
        mean, deviation = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
        raw, standard = (
            np.nan_to_num((v - mean) / np.where(deviation, deviation, np.inf)) for v in (raw, clean)
        )
        self.centre, count = values[ordinary].mean(), ordinary.sum()
        offsets = values[ordinary, None] - self.centre
        chosen = closest(standard[ordinary], offsets, min(_WITNESSES, count // 5))
        weights = coefficients(standard[ordinary][:, chosen], offsets)[:, 0]
        self.predicted, calm = raw[:, chosen] @ weights, standard[:, chosen] @ weights
        unexplained = np.var(offsets[:, 0] - calm[ordinary]) / offsets.var()
        self.r2 = 1 - unexplained * (count + len(chosen)) / max(1, count - 1 - len(chosen))
        shifted = closest(standard, suspect[:, [column]] - suspect[:, column].mean(), _WITNESSES)
        calm[np.isnan(clean[:, chosen]).any(axis=1)] = np.nan
        self.features = np.c_[calm, self.targets, clean[:, shifted]]

    def bear_out(self, rows: Array) -> Array:
        """For each row, whether it is extreme in other ways too, or belongs to a class that is."""
        sample, offsets = self.sample, self.values[rows] - self.centre
        usual, predicted = self.predicted[self.ordinary & ~self.company.any(axis=1)], self.predicted[rows]
        low, high = usual.min(initial=0), usual.max(initial=0)
        is_pulled = np.where(offsets > 0, predicted > high, predicted < low) & (self.r2 > _RELATED / 3)
        if sample.classes is not None:
            sizes = np.bincount(sample.classes)
            in_window = np.bincount(sample.places, self.suspect[:, self.column]) > 0
            suspects = np.bincount(sample.classes, in_window[sample.places])
            is_rare = sizes < min(_RARE, 0.25 / len(sizes)) * sizes.sum()
            is_apart = (suspects > sizes / 2) & (
                suspects / sizes > 5 * (suspects.sum() - suspects) / (sizes.sum() - sizes)
            )
            own = sample.classes[rows]
            is_theirs = (
                not np.ptp(own) and (sizes[own[0]] / sizes.sum()) ** count_runs(sample.places[rows]) < _LUCK
            )
            return np.asarray(is_pulled | is_theirs | (is_rare | is_apart)[own])
        is_input = self.column < sample.n_inputs
        company = self.company[rows][:, self.is_target if is_input else slice(None)].any(axis=1)
        borne = is_pulled | (company & ((self.r2 < _PREDICTED) | (self.values[rows] == 0)))
        if is_input:
            targets, usual = self.targets[rows], self.targets[self.ordinary]
            return np.asarray(
                borne | ((targets < np.fmin.reduce(usual)) | (targets > np.fmax.reduce(usual))).any(axis=1)
            )
        # A row of zeros is a machine at rest only if the target heads for zero with the inputs.
        is_off = (self.r2 > _PREDICTED) & ~((predicted / offsets > 1 / 4) & (predicted / offsets < 4))
        return np.asarray(borne & ~(is_off & ~sample.values[rows].any(axis=1)))

    def tell_apart(self, rows: Array, is_far: bool, is_idle: bool) -> bool:
        """Whether these rows, as a group, are a state of their own. The less far off, the less it takes."""
        draws = count_runs(self.sample.places[rows]) if is_far else len(rows)
        if is_idle and stand_apart(
            self.targets[rows], self.targets[self.ordinary], min(len(rows), draws + 2)
        ):
            return True
        return stand_apart(self.features[rows], self.features[self.ordinary], draws)

    def contradict(self, rows: Array) -> bool:
        """Whether these rows call for quite ordinary values."""
        low, high = np.quantile(self.predicted[self.ordinary], [0.15, 0.85])
        return bool(self.r2 > _PREDICTED and len(rows) > 4 and low < np.median(self.predicted[rows]) < high)
