"""The first operations of a model, which scale and encode its inputs, and their values for training rows."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from elmgen.arrays import Array
from elmgen.data.dataset import Dataset
from elmgen.ir import Op, Program
from elmgen.ops import Scale, Terms
from elmgen.ops.terms.op import monomials_up_to
from elmgen.schema import Schema
from elmgen.training.algebra.gram import BLOCK_ROWS

_BLOCK_CELLS = 1 << 22


def forward_blocks(
    ops: Sequence[Op], data: Dataset, real: type = np.float64
) -> Iterator[tuple[Array, Array]]:
    """The values of `ops`, and the labels, for each block of rows."""
    widest = max(data.n_inputs, *(op.n_outputs for op in ops))
    for rows, labels in data.blocks(min(BLOCK_ROWS, max(64, _BLOCK_CELLS // widest))):
        yield Program(tuple(ops)).evaluate(rows, real), labels


def encoder(schema: Schema, standardize: bool) -> list[Op]:
    """Centre and scale the inputs, and one-hot the categories. A constant input gets a gain of zero.

    Without `standardize` all inputs share one gain, which gives the widest of them a span of 1.
    """
    categorical = list(schema.categories)
    span = schema.maximum - schema.minimum
    span[categorical] = 0
    unit = np.where(span > 0, schema.deviation if standardize else span.max(), 0)
    offset, gain = schema.mean.copy(), np.divide(1, unit, out=np.zeros_like(unit), where=unit > 0)
    if schema.integer_type:
        offset = np.rint(offset * 256) / 256  # exact in float32
    if not categorical:
        return [Scale(offset, gain)]
    offset[categorical], gain[categorical] = 0, 1
    return [Scale(offset, gain), terms_for(schema.n_inputs, schema.categories)]


def terms_for(
    n_inputs: int, categories: Mapping[int, Sequence[str]], degree: int = 1, interaction_only: bool = False
) -> Terms:
    """Products of the numeric inputs, then an indicator for each value of each category."""
    numeric = [column for column in range(n_inputs) if column not in categories]
    counts = {column: len(categories[column]) for column in sorted(categories)}
    return Terms.of(n_inputs, monomials_up_to(degree, numeric, interaction_only), counts)
