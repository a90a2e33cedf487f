"""The rows on which a model is calibrated, and what its file may say of them."""

from dataclasses import replace

import numpy as np

from elmgen.arrays import Array, spread
from elmgen.calibration.privacy import MOST_OF_ONE_ROW, Repeats
from elmgen.calibration.sample import Sample, rare_places
from elmgen.data.dataset import Dataset
from elmgen.data.statistics import typical_values
from elmgen.schema import Schema

_GLANCE_ROWS = 101


def sample_of(data: Dataset, count: int) -> Sample:
    rows, labels = data.sample(count)
    return Sample(rows.copy(), labels, rare_rows(data, labels))


def rare_rows(data: Dataset, sampled: Array) -> tuple[Array, Array] | None:
    """Rows and labels of the classes that are rare in a sample with these labels."""
    places = np.sort(rare_places(data.labels, sampled))
    return (data.rows(places), data.labels[places]) if len(places) else None


def without_dominant_row(schema: Schema, rows: Array) -> Schema:
    """Where one row makes up much of the data, it is the median, and where most, nearly the mean too.

    Those figures then describe the distinct rows.
    """
    if schema.n_inputs == 1:  # a median is some row's value in any case
        return schema
    if Repeats.of(rows[spread(len(rows), _GLANCE_ROWS)]).largest_share <= MOST_OF_ONE_ROW / 2:
        return schema
    repeats = Repeats.of(rows)
    if repeats.largest_share <= MOST_OF_ONE_ROW:
        return schema
    distinct = rows[repeats.distinct].astype(float)
    fill = typical_values(distinct, schema.categories)
    schema = replace(schema, fill=np.rint(fill) if schema.integer_type else fill)
    if repeats.largest_share <= 0.5:
        return schema
    return replace(schema, mean=distinct.mean(axis=0), deviation=distinct.std(axis=0))
