"""Leaving out failed readings: a mark such as -999 or 85 that stands for none, and glitches."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from elmgen.arrays import Array, row_blocks
from elmgen.data.corroboration import Sample, failed_values
from elmgen.data.dataset import Dataset
from elmgen.data.empty_rows import without_empty_rows
from elmgen.data.far_values import Bulk, bulk_of
from elmgen.data.spill import Rows, SpillingRows, WindowRows
from elmgen.errors import note
from elmgen.schema import Schema
from elmgen.text import counted

_ROWS, _CELLS = 10_000, 1 << 18
_WIDE = 128
_LISTED = 4


class _Channels:
    """The rows as samples of each sensor, and then of each target."""

    def __init__(self, data: Dataset) -> None:
        self.data, self.inputs = data, [slice(i, i + 1) for i in range(data.n_inputs)]
        self.names = data.input_names
        if window := data.window:
            self.names, self.inputs = window.channels, [*map(window.columns, range(len(window.channels)))]
        elif data.n_inputs > _WIDE and not data.ranges:  # pixels or a spectrum: some column is always odd
            self.names, self.inputs = ("the inputs",), [slice(None)]
        self.n_targets = 0 if data.classes or data.n_outputs > _WIDE else data.n_outputs
        self.names += data.target_names[: self.n_targets]

    def cells(self, rows: slice | Array) -> list[Array]:
        """For each channel, rows × samples."""
        data = self.data
        values = data.inputs.values[rows if data.index is None else data.index[rows]]
        targets = [data.labels[rows, target, None] for target in range(self.n_targets)]
        return [values[:, columns] for columns in self.inputs] + targets

    def blocks(self) -> Iterator[tuple[slice, list[Array]]]:
        return ((part, self.cells(part)) for part in row_blocks(self.data.n_rows, self.data.n_inputs, _CELLS))


@np.errstate(all="ignore")
def without_failed_readings(data: Dataset, trained: Schema | None = None) -> Dataset:
    """Drops the rows with no input, and those with a far value that the rest of the row does not bear out.

    A value within a declared range is real, and so is one within the range that a model was `trained` on.
    """
    data = without_empty_rows(data)
    channels = _Channels(data)
    if not (failed := _failed(channels, trained)):
        return data
    in_inputs, in_targets = np.zeros((2, data.n_rows), bool)
    for part, cells in channels.blocks():
        for channel, values in failed.items():
            found = in_inputs if channel < len(channels.inputs) else in_targets
            found[part] |= np.isin(cells[channel], values).any(axis=1)
    lost = in_inputs | in_targets
    are_few = lost.mean() <= 0.5
    told = [f"{_listed([f'{v:g}' for v in values])} in {channels.names[c]!r}" for c, values in failed.items()]
    rows = counted(int(lost.sum()), "window" if data.window else "row")
    note(
        f"{f'dropped {rows} with failed readings' if are_few else f'{rows} have missing readings'}, which "
        f"lie far off and which nothing else bears out: {_listed(told, '; ')} (--range declares them real)"
    )
    if are_few:
        return data.subset(~lost)
    marks = [
        (channel, columns, failed[channel])
        for channel, columns in enumerate(channels.inputs)
        if channel in failed
    ]
    blanked = replace(data, inputs=data.inputs._replace(values=_blanked(data.inputs.values, marks)))
    return without_empty_rows(blanked.subset(~in_targets))


def _failed(channels: _Channels, trained: Schema | None) -> dict[int, Array]:
    """The values of each channel that are no readings, from a fair sample of the rows and those beyond it."""
    data = channels.data
    n_samples = data.n_inputs // len(channels.inputs)
    count = min(data.n_rows, _ROWS, max(1, _CELLS // (n_samples * len(channels.names))))
    places = np.sort(np.random.default_rng(0).choice(data.n_rows, count, replace=False))
    bulks = [*map(bulk_of, cells := channels.cells(places))]
    if count < data.n_rows and len(beyond := _rows_beyond(channels, bulks, count)):
        places = np.union1d(places, beyond)
        bulks = [*map(bulk_of, cells := channels.cells(places))]
    values = np.array(np.broadcast_arrays(*cells), float).reshape(len(cells), -1)
    marked, wild = np.zeros((2, *values.shape), bool)
    for channel, (own, bulk, name) in enumerate(zip(values, bulks, channels.names, strict=True)):
        real = [(bulk.low, bulk.high), *([data.ranges[name]] if name in data.ranges else [])]
        if trained and channel < len(channels.inputs):
            columns = channels.inputs[channel]
            real.append((trained.minimum[columns].min(), trained.maximum[columns].max()))
        doubted = np.all([(own < low) | (own > high) for low, high in real], axis=0)
        if doubted.any() and name not in (data.input_names[column] for column in data.categories):
            marked[channel] = doubted & bulk.is_marked(own)
            # Among the samples of a signal, an impulse is no glitch.
            wild[channel] = doubted & bulk.is_wild(own) & ~marked[channel] & (not data.window)
    rows = np.repeat(np.arange(len(places)), n_samples)
    classes = data.labels[places][rows] if data.classes else None
    return failed_values(Sample(values.T, len(channels.inputs), classes, rows, marked.T, wild.T), bulks)


def _rows_beyond(channels: _Channels, bulks: list[Bulk], most: int) -> Array:
    """The first rows with a suspect that the sample may have missed."""
    found = np.empty(0, int)
    for part, cells in channels.blocks():
        for own, bulk in zip(cells, bulks, strict=True):
            if bulk.is_far(np.array([np.fmin.reduce(own, None), np.fmax.reduce(own, None)], float)).any():
                rows, samples = np.nonzero(bulk.is_far(own) & ~np.isin(own, bulk.repeated))
                far = own[rows, samples].astype(float)
                is_suspect = bulk.is_marked(far) | (bulk.is_wild(far) & (not channels.data.window))
                found = np.union1d(found, part.start + rows[is_suspect])
        if len(found) > most:
            break
    return found[:most]


def _blanked(rows: Rows, marks: list[tuple[int, slice, Array]]) -> Rows:
    """`marks` holds a channel, its columns, and the values that become NaN there."""
    if isinstance(rows, WindowRows):
        return rows.over(_blanked(rows.log, [(c, slice(c, c + 1), values) for c, _, values in marks]))
    spill = SpillingRows(rows.shape[1])
    for part in row_blocks(*rows.shape):
        block = rows[part].astype(float)
        for _, columns, values in marks:
            block[:, columns][np.isin(block[:, columns], values)] = np.nan
        spill.append(block)
    return spill.rows()


def _listed(texts: list[str], separator: str = ", ") -> str:
    return separator.join(texts[:_LISTED] + ["..."] * (len(texts) > _LISTED))
