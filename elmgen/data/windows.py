"""Cutting a log into windows, and recognising rows that already are windows."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from elmgen.arrays import Array
from elmgen.data.dataset import Dataset
from elmgen.data.inputs import Inputs
from elmgen.data.spill import WindowRows
from elmgen.errors import ElmgenError, note, unknown, warn
from elmgen.schema import Schema
from elmgen.text import listed
from elmgen.window import BANDS, LAYOUTS, Window

_LIKELY_CHANNELS = 64
_STEADY_SHARE = 0.5
_LOG_CELLS = 1 << 22


def wanted_window(
    length: int | None,
    hop: int | None,
    layout: str | None,
    bands: int | None,
    features: str | Sequence[str],
) -> Window | None:
    """What the options ask for, checked before any file is read. Only the data can name the channels."""
    if length is None:
        if hop or layout or bands or features:
            raise ElmgenError("--hop, --layout, --bands and --window-features describe windows; add --window")
        return None
    if layout not in (None, *LAYOUTS):
        raise unknown("layout", layout, LAYOUTS)
    texts = [features] if isinstance(features, str) else features
    names = tuple(name.strip() for text in texts for name in text.split(","))
    return Window(length, ("",), False, hop, None, BANDS if bands is None else bands, names)


def training_windows(
    rows: Dataset,
    wanted: Window | None,
    layout: str | None,
    sizes: Sequence[int],
    recording: str | None = None,
) -> Dataset:
    """`rows` as windows, if any are wanted. `sizes` counts the rows of each unbroken stretch.

    `recording` names the column that the groups of `rows` came from.
    """
    if wanted is None:
        return rows
    if rows.categories:
        names = listed(rows.input_names[column] for column in rows.categories)
        raise ElmgenError(f"a window needs numbers, and {names} holds categories; leave it out with --drop")
    if rows.n_inputs % wanted.length == 0:
        if wanted.hop is None:
            window = _row_window(rows.input_names, rows.inputs.named, wanted, layout)
            note(f"each row is a window of {listed(window.channels)} (--hop would make the rows a log)")
            return replace(rows, window=window)
        if rows.n_inputs > _LIKELY_CHANNELS:
            raise ElmgenError(f"rows of {rows.n_inputs:,} inputs already are windows; leave out --hop")
    if rows.n_inputs > wanted.length and wanted.hop is None:
        raise ElmgenError(
            f"rows of {rows.n_inputs:,} inputs are no whole windows of {wanted.length:,} samples; correct "
            "--window, or give --hop if this is a log of that many channels"
        )
    window = replace(
        wanted, channels=rows.input_names, planar=layout == "planar", hop=wanted.step, recording=recording
    )
    recordings, groups = labelled_only(recording_numbers(sizes), rows), rows.split.recordings
    return labelled_windows(
        rows, window, recordings if groups is None else _numbered_runs(recordings, groups)
    )


def labelled_windows(log: Dataset, window: Window, recordings: Array) -> Dataset:
    """`recordings` has a number for each row of the log. A window takes the label of its last row."""
    runs = _runs(log, recordings, window)
    starts = _starts(runs, window)
    last = starts + window.length - 1
    if log.classes and len(lost := np.setdiff1d(log.labels, log.labels[last])):
        warn(f"no window has the class {log.classes[lost[0]]!r}, which never lasts {window.length:,} rows")
    note(f"cut {log.n_rows:,} rows into {len(starts):,} windows of {window.length:,}, {window.step:,} apart")
    starts, split = starts if log.index is None else log.index[starts], log.split.take(last)
    if window.step < window.length:
        split = replace(split, starts=starts, window_length=window.length)
    return replace(
        log,
        inputs=_windows(log.inputs, window, starts),
        labels=log.labels[last],
        split=split,
        given_fill=None,
        index=None,
        window=window,
    )


def unlabelled_windows(log: Inputs, window: Window, recordings: Array) -> Inputs:
    return _windows(log, window, _starts(_numbered_runs(recordings), window))


def log_schema(schema: Schema) -> Schema:
    """What a row of the log is to a model that takes windows: one sample of each channel."""
    window = schema.window
    assert window is not None
    places = np.arange(schema.n_inputs)
    each = np.array([places[window.columns(channel)] for channel in range(len(window.channels))])
    return replace(
        schema,
        input_names=window.channels,
        minimum=schema.minimum[each].min(axis=1),
        maximum=schema.maximum[each].max(axis=1),
        mean=schema.mean[each].mean(axis=1),
        deviation=np.sqrt(np.square(schema.deviation[each]).mean(axis=1) + schema.mean[each].var(axis=1)),
        fill=np.median(schema.fill[each], axis=1),
        window=None,
    )


def as_log(windows: Dataset, window: Window) -> Dataset:
    """The samples of some of the windows, a row each, for comparing channels. The labels mean nothing."""
    rows, count = windows.sample(max(1, _LOG_CELLS // window.n_samples))[0], len(window.channels)
    samples = np.stack([rows[:, window.columns(channel)].ravel() for channel in range(count)], axis=1)
    return Dataset(Inputs(samples, window.channels, {}, True), np.zeros((len(samples), 1)), ("",))


def recording_numbers(sizes: Sequence[int], groups: Array | None = None) -> Array:
    """For each row, a number that changes wherever the file or the group does."""
    files = np.repeat(np.arange(len(sizes)), np.array(sizes, int))
    return files if groups is None else _numbered_runs(files, groups)


def split_at_gaps(sizes: Sequence[int], times: Array, length: int) -> list[int]:
    """Ends a recording wherever the time jumps by more than a window lasts. Jitter and bursts do not."""
    spans = times[length:] - times[:-length]
    spans = spans[spans > 0]
    if not len(spans):
        return list(sizes)
    gaps = 1 + np.flatnonzero(np.abs(np.diff(times)) > np.median(spans))
    return list(np.diff(np.union1d(np.cumsum(sizes), gaps), prepend=0).tolist())


def labelled_only(values: Array, log: Dataset) -> Array:
    """Of one value for each row that was read, those of the rows that `log` kept."""
    return values if log.index is None else values[log.index]


def _runs(log: Dataset, recordings: Array, window: Window) -> Array:
    """A number for each row, which changes wherever a window may not go on."""
    keys = [recordings] if log.index is None else [recordings, log.index - np.arange(log.n_rows)]
    steady = _numbered_runs(*keys, *np.atleast_2d(log.labels.T))
    # A target that holds still, such as a set speed, marks recordings as a class does. One that moves cannot.
    holds = np.mean(np.bincount(steady)[steady] >= window.length) >= _STEADY_SHARE
    return steady if log.classes or holds else _numbered_runs(*keys)


def _numbered_runs(*keys: Array) -> Array:
    changes = np.any([key[1:] != key[:-1] for key in keys], axis=0)
    return np.concatenate([[0], np.cumsum(changes)])


def _places(runs: Array) -> tuple[Array, Array]:
    """How far into its run each row is, and the length of that run."""
    lengths = np.bincount(runs)
    return np.arange(len(runs)) - (np.cumsum(lengths) - lengths)[runs], lengths[runs]


def _starts(runs: Array, window: Window) -> Array:
    place, length = _places(runs)
    starts = np.flatnonzero((place % window.step == 0) & (place + window.length <= length))
    if not len(starts):
        raise ElmgenError(
            f"a window needs {window.length:,} rows in a row of one recording and one label, and the most "
            f"there are is {length.max():,}; use a shorter --window, or longer recordings"
        )
    return starts


def _windows(log: Inputs, window: Window, starts: Array) -> Inputs:
    return Inputs(
        WindowRows(log.values, starts, window.length, window.planar), window.sample_names, {}, log.named
    )


def _row_window(names: Sequence[str], named: bool, wanted: Window, layout: str | None) -> Window:
    """Names such as ax0, ax1... tell the channels apart, and show how they are laid out."""
    count = len(names) // wanted.length
    stems = [re.sub(r"[\W_]*\d+\W*$|^\D?\d+[\W_]+", "", name, count=1) for name in names]
    for planar in (False, True) if layout is None else (layout == "planar",):
        window = replace(wanted, channels=tuple(f"channel{c}" for c in range(count)), planar=planar)
        found = [set(stems[window.columns(channel)]) for channel in range(count)]
        if named and all(len(stem) == 1 for stem in found) and len(set(stems) - {""}) == count:
            return replace(window, channels=tuple(stem.pop() for stem in found))
        if layout or count == 1:
            return window
    raise ElmgenError(
        f"each row holds {count} channels, and the columns' names do not show their order; give "
        "--layout interleaved (x y z x y z ...) or --layout planar (x x ... y y ... z z ...)"
    )
