"""Showing a learner the features of windows, as ordinary rows."""

from dataclasses import replace

from elmgen.arrays import Array, row_blocks
from elmgen.calibration.sample import SAMPLE_ROWS
from elmgen.data.dataset import Dataset
from elmgen.data.inputs import Inputs
from elmgen.data.spill import SpillingRows
from elmgen.ir import Program
from elmgen.model.sampling import sample_of
from elmgen.ops.features.lowering import all_features, feature_names, sample_scaling, with_channel_ranges
from elmgen.schema import Schema, SourceWindows

_BLOCK_CELLS = 1 << 17
_SAMPLE_CELLS = 1 << 22


def featured(windows: Dataset) -> Dataset:
    """Every feature of each window. `Model.from_program` finds the samples again through the schema."""
    window, width = windows.window, windows.n_inputs
    assert window is not None
    features = all_features(window)
    sample = sample_of(windows, min(SAMPLE_ROWS, _SAMPLE_CELLS // width))
    schema = with_channel_ranges(windows.schema, sample.with_rare()[0])
    preprocessing, spill = Program((sample_scaling(schema), features)), SpillingRows(features.n_outputs)
    for rows, _ in windows.blocks(max(_BLOCK_CELLS // window.length, 1)):
        spill.append(preprocessing.evaluate(rows))
    return replace(
        windows,
        inputs=Inputs(spill.rows(), feature_names(features, window), {}, True),
        integer_type=None,
        given_fill=None,
        index=None,
        window=None,
        source_windows=SourceWindows(schema, *sample),
    )


def only(features: Dataset, columns: Array) -> Dataset:
    """With the features at these places, and no others."""
    spill, values = SpillingRows(len(columns)), features.inputs.values
    for part in row_blocks(*values.shape):
        spill.append(values[part][:, columns])
    names = tuple(features.input_names[column] for column in columns)
    return replace(features, inputs=Inputs(spill.rows(), names, {}, True))


def outer_schema(schema: Schema) -> Schema:
    """That of the model, given the learner's: with samples as its inputs, where the learner saw features."""
    if schema.source_windows is None:
        return schema
    return replace(
        schema.source_windows.schema,
        target_names=schema.target_names,
        classes=schema.classes,
        ranges=schema.ranges,
    )
