"""Working out which rows must be held out together: whole recordings, contiguous blocks and duplicates."""

from dataclasses import replace

import numpy as np

from elmgen.arrays import Array, spread
from elmgen.data.autocorrelation import correlation_length
from elmgen.data.dataset import Dataset
from elmgen.data.duplicates import first_readings
from elmgen.data.regression import one_hot
from elmgen.data.split import FOLDS, LEVELS, Split
from elmgen.data.statistics import check_magnitudes
from elmgen.data.tasks import by_level
from elmgen.errors import warn
from elmgen.limits import STATE_ROWS
from elmgen.text import listed

_LENGTHS_IN_A_BLOCK = 8  # only the rows near its ends then have kin outside it
_SERIES_ROWS, _SERIES_COLUMNS, _SERIES_CELLS = 4096, 32, 1 << 22
_MOST_LEVELS, _APART = 50, 5  # the second in deviations of an input within a level
_NEARLY_ALL = 0.9
_MOST_HELD = 0.75  # of the rows: a fit to fewer than the rest says little of a fit to all


def with_blocks(data: Dataset, *, of_inputs: bool = False) -> Dataset:
    """The rows with their split worked out, unless it already is.

    With `of_inputs` it is for a model of the inputs themselves, whatever the labels need.
    """
    if data.split.unit and not of_inputs:
        return data
    split = replace(data.split, classes=data.labels if data.classes else None, blocks=None, caveat="")
    if split.by == "random":
        return replace(data, split=replace(split, unit="single rows"))
    if split.by in ("group", "file"):
        assert split.recordings is not None
        if np.ptp(split.recordings):
            return replace(data, split=replace(split, unit=f"whole {split.by}s", blocks=split.recordings))
        warn(f"every row is in the same {split.by}, so blocks of it are held out; name more {split.by}s")
    if not of_inputs and split.times is None and calibration_levels(data) > 2:  # one level shows no slope
        levels = np.unique(data.labels[:, 0], return_inverse=True)[1]
        return replace(data, split=replace(split, unit=LEVELS, blocks=levels))
    return replace(data, split=_found(data, split, of_inputs))


def calibration_levels(data: Dataset) -> int:
    """How many levels of the target a measured input sets so far apart that a staircase fits them, or 0."""
    if data.classes or data.n_outputs > 1 or data.source_windows:
        return 0
    count = len(np.unique(data.labels))
    if count > min(_MOST_LEVELS, data.n_rows // 3):
        return 0
    rows, labels = data.sample(min(_SERIES_ROWS, _SERIES_CELLS // data.n_inputs))
    if not np.ptp(labels):
        return 0
    apart = by_level(labels[:, 0], rows.astype(float))[2] > _APART
    return count * any(len(np.unique(column)) > count for column in rows.T[apart])


def _found(data: Dataset, split: Split, of_inputs: bool) -> Split:
    order = slice(None) if split.times is None else np.argsort(split.times, kind="stable")
    in_order = data if split.times is None else data.subset(order)
    length = _LENGTHS_IN_A_BLOCK * max(_correlation_length(in_order, of_inputs), _overlap(split))
    has_files = split.recordings is not None and bool(np.ptp(split.recordings)) and split.times is None
    count = len(data.classes)
    in_one_go = count and np.count_nonzero(np.diff(in_order.labels)) < count < data.n_rows / 2
    in_blocks = bool(length or has_files or in_one_go or data.source_windows)
    first = first_readings(in_order, STATE_ROWS if of_inputs else np.inf, in_blocks)
    if in_blocks:
        blocks, unit, caveat = _recorded_blocks(in_order, max(length, 1), has_files)
    elif first is None:
        return replace(split, unit="single rows")
    else:
        blocks, unit, caveat = np.arange(data.n_rows), "single rows", ""
    if first is not None:
        # Joining the blocks of duplicates would soon chain a whole log together, so the duplicates move.
        unit += ", with their duplicates" * bool((blocks != blocks[first]).any())
        blocks = blocks[first]
        if _is_mostly_one(blocks):  # as when each file measures the same specimens
            firsts, member = np.unique(first, return_inverse=True)
            blocks = _cut(np.zeros(len(firsts), int), max(length, 1))[member]
            unit, caveat = "rows with their duplicates", ""
    blocks[order] = blocks.copy()
    return replace(split, unit=unit, caveat=caveat, blocks=blocks)


def _correlation_length(data: Dataset, of_inputs: bool) -> int:
    """Measured on rows from all of the data, and if those are far apart, also on some that are adjacent."""
    stride, middle = -(-data.n_rows // _SERIES_ROWS), max(0, (data.n_rows - _SERIES_ROWS) // 2)
    for step, start in dict.fromkeys([(stride, 0), (1, middle)]):
        places = np.arange(start, data.n_rows, step)[:_SERIES_ROWS]
        columns, labels = spread(data.n_inputs, _SERIES_COLUMNS), data.labels[places]
        parts = np.array_split(places, 1 + len(places) * data.n_inputs // _SERIES_CELLS)
        inputs = np.concatenate([data.rows(part)[:, columns] for part in parts], dtype=float)
        check_magnitudes("input", [data.input_names[i] for i in columns], inputs.min(0), inputs.max(0))
        targets = one_hot(labels) if data.classes else labels[:, spread(data.n_outputs, _SERIES_COLUMNS)]
        labelled = not of_inputs and np.ptp(data.labels, axis=0).any()
        length = correlation_length(inputs, targets if labelled else None, labels if data.classes else None)
        if length:
            return step * length
    return 0


def _overlap(split: Split) -> int:
    """How many later windows share samples with each."""
    if split.starts is None or len(split.starts) < 2:
        return 0
    return int((split.window_length - 1) // np.median(np.diff(np.sort(split.starts))))


def _recorded_blocks(data: Dataset, length: int, has_files: bool) -> tuple[Array, str, str]:
    """The blocks, their name, and what the score cannot say."""
    files = data.split.recordings if has_files else np.zeros(data.n_rows, int)
    assert files is not None
    runs = np.cumsum(np.diff(files, prepend=files[0]) != 0)
    if data.classes:
        runs += np.cumsum(np.diff(data.labels, prepend=data.labels[0]) != 0)
    blocks = files.copy() if has_files else _cut(runs, length)

    # What is held out whole must leave something to learn it from.
    if data.classes:
        owns = {label: np.flatnonzero(data.labels == k) for k, label in enumerate(data.classes)}
        owns = {label: own for label, own in owns.items() if len(own) > 1}
        single = [label for label, own in owns.items() if _is_mostly_one((files if has_files else runs)[own])]
        lone = [own for label, own in owns.items() if label in single or _is_mostly_one(blocks[own])]
    else:
        single, lone = [], _files_with_their_own_range(data.labels, files) if has_files else []
    for own in lone:
        blocks[own] = blocks.max() + 1 + _cut(np.zeros(len(own), int), length, _overlap(data.split))

    size = round(float(np.median(np.unique(blocks, return_counts=True)[1])))
    unit = "single rows" if size == 1 else f"blocks of about {size:,} rows"
    if has_files and sum(map(len, lone)) < data.n_rows:
        unit = "whole files" + ", and blocks of the rest" * bool(lone)
    if not single or len(owns) < 2:
        return blocks, unit, ""
    names = "each class" if len(single) == len(owns) else listed(single, 4)
    return blocks, unit, f"for {names} there is one recording, and the score is for that recording alone"


def _cut(runs: Array, length: int, overlap: int = 0) -> Array:
    """Blocks of about `length` rows, but enough for the folds. A cut moves to a nearby end of a run."""
    n_rows = len(runs)
    # Only the windows that are clear of both ends of a block can be scored.
    count = min(n_rows, max(n_rows // length, int(np.clip(n_rows // (3 * overlap + 1), 2, FOLDS))))
    cuts = np.arange(1, count) * n_rows // count
    if len(ends := np.flatnonzero(np.diff(runs)) + 1):
        nearest = ends[np.searchsorted((ends[:-1] + ends[1:]) / 2, cuts)]
        cuts = np.where(2 * count * np.abs(nearest - cuts) < n_rows, nearest, cuts)
    return np.searchsorted(np.sort(cuts), np.arange(n_rows), "right")


def _is_mostly_one(numbers: Array) -> bool:
    return bool(np.unique(numbers, return_counts=True)[1].max() >= _NEARLY_ALL * len(numbers))


def _files_with_their_own_range(targets: Array, files: Array) -> list[Array]:
    """The rows of each file of a regression that dwarfs the others, or is large and has its own targets."""
    lone = []
    for file in np.flatnonzero(np.bincount(files) * FOLDS > len(files)):
        own, others = targets[files == file], targets[files != file]
        outside = ((own < others.min(axis=0)) | (own > others.max(axis=0))).any(axis=1)
        if outside.mean() > 0.5 or len(own) > _MOST_HELD * len(files):
            lone.append(np.flatnonzero(files == file))
    return lone
