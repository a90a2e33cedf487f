"""Choosing an ELM's scaling and PCA size, by fitting small ELMs to a sample of the rows."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from elmgen.arrays import Array
from elmgen.calibration.ranges import shares_scale
from elmgen.data.dataset import Dataset
from elmgen.data.inputs import Inputs, default_names
from elmgen.ir import Op, Program
from elmgen.ops import Dense, Scale
from elmgen.schema import Schema
from elmgen.training.algebra.pca import Components, fit_pca
from elmgen.training.elm.network import Network, validate
from elmgen.training.encoding import encoder, forward_blocks
from elmgen.training.validation import first_of_the_best

MakeLayer = Callable[[Array, int], Dense]

_ROWS = 2000
_NODES = 256
_MOST_COMPONENTS = 128
_FEW_INPUTS = 12  # up to this many, projecting saves too little to risk a weak input for
_PLAINLY_WORSE = 1.25
_IMAGE_WIDTH = 64
_SIMILAR_DEVIATIONS = 1.1


class Preprocessing(NamedTuple):
    standardize: bool
    components: int
    """Zero for no PCA."""


def components_of(data: Dataset, encoding: list[Op], count: int, seed: int) -> Components:
    def blocks(real: type) -> Iterator[Array]:
        return (values for values, _ in forward_blocks(encoding, data, real))

    return fit_pca(blocks, data.n_rows, encoding[-1].n_outputs, count, seed)


def choose_preprocessing(
    data: Dataset,
    schema: Schema,
    make_layer: MakeLayer,
    *,
    nodes: int,
    standardize: bool | None,
    components: int | None,
    whiten: bool,
    seed: int,
) -> Preprocessing:
    """Settle whichever of `standardize` and `components` is None."""
    width = encoder(schema, True)[-1].n_outputs
    sizes = _sizes(width, whiten) if components is None else [components]
    scalings = _scalings(schema) if standardize is None else [standardize]
    if len(sizes) * len(scalings) == 1 or data.n_rows < 8:
        return Preprocessing(scalings[0], sizes[-1])
    data = data.at_most(_ROWS, seed)
    rows, labels = data.sample(_ROWS)

    def loss(values: Array) -> Array:
        inputs = Inputs(values, default_names(values.shape[1]), {}, named=False)
        projected = replace(data, inputs=inputs, labels=labels, given_fill=None, index=None)
        unchanged = Scale(np.zeros(values.shape[1]), np.ones(values.shape[1]))
        network = Network.of([unchanged], make_layer(values, min(nodes, _NODES)), projected)
        held = validate(network, network.gram(projected), projected, None).held
        return held.losses(bool(data.classes))

    losses: dict[Preprocessing, Array] = {}
    for scaling in scalings:
        encoding = encoder(schema, scaling)
        if max(sizes):
            projection = components_of(data, encoding, max(sizes), seed).projection(whiten)
            scores = Program((*encoding, projection)).evaluate(rows, float)
        for size in sizes:
            losses[Preprocessing(scaling, size)] = loss(
                scores[:, :size] if size else Program(tuple(encoding)).evaluate(rows, float)
            )
    preferred = sorted(losses, key=lambda preprocessing: sizes.index(preprocessing.components))
    chosen = preferred[first_of_the_best(np.hstack([losses[preprocessing] for preprocessing in preferred]))]
    if nodes >= 2 * _NODES and chosen.components != sizes[-1]:
        # More nodes can use more dimensions, so take the next size unless it plainly adds only noise.
        larger = chosen._replace(components=sizes[sizes.index(chosen.components) + 1])
        return larger if losses[larger].mean() < _PLAINLY_WORSE * losses[chosen].mean() else chosen
    return chosen


def _sizes(width: int, whiten: bool) -> list[int]:
    """From the cheapest up."""
    whole = min(width, 2 * _MOST_COMPONENTS) if whiten or width > 2 * _MOST_COMPONENTS else 0
    powers = [2**power for power in range(1, _MOST_COMPONENTS.bit_length())]
    return [size for size in powers if width > _FEW_INPUTS and 2 * size <= width] + [whole]


def _scalings(schema: Schema) -> list[bool]:
    varying = np.delete(schema.deviation, list(schema.categories))
    varying = varying[varying > 0]
    alike = not len(varying) or varying.max() <= _SIMILAR_DEVIATIONS * varying.min()
    return [True] if alike else [False] if _is_image(schema) else [True, False]


def _is_image(schema: Schema) -> bool:
    """Many inputs of one range that mostly rest on a background, where standardising lifts noise."""
    wide = schema.n_inputs >= _IMAGE_WIDTH and not schema.categories
    resting = np.mean(schema.fill == schema.minimum.min()) >= 0.5
    return bool(wide and resting and shares_scale(schema.minimum, schema.maximum))
