"""The steps of fitting an ELM."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from elmgen.arrays import Array, matmul
from elmgen.data.dataset import Dataset
from elmgen.errors import note
from elmgen.ir import Program
from elmgen.ops import Dense
from elmgen.training.algebra.gram import Gram, worth_single
from elmgen.training.algebra.pca import Components
from elmgen.training.elm.network import Checked, Network, solve, validate
from elmgen.training.elm.pruning import Cut, pruned
from elmgen.training.elm.trial_fits import choose_preprocessing, components_of
from elmgen.training.encoding import encoder
from elmgen.training.random_layer import random_layer
from elmgen.training.reservoir import Reservoir

_MOST_NODES, _FEWEST_NODES = 2000, 16
_SINGLE_DIMENSIONS = 6  # in fewer, nodes are so alike that their Gram matrix needs float64


class Recipe(NamedTuple):
    """The checked settings of an `ELM`. What is None is chosen from the data."""

    n_components: int | None
    n_hidden: int | None
    scheme: str
    alpha: float | None
    bias_ratio: float | None
    scale_normalize: bool
    decorrelate: bool
    whiten: bool
    seed: int
    standardize: bool | None
    cut: Cut | None

    def layer(self, rows: Array, nodes: int) -> Dense:
        return random_layer(
            rows,
            nodes,
            scheme=self.scheme,
            seed=self.seed,
            bias_ratio=self.bias_ratio,
            scale_normalize=self.scale_normalize,
            decorrelate=self.decorrelate,
        )


@dataclass(frozen=True, eq=False)
class Layers:
    """All that is fixed before the readout is solved."""

    network: Network
    gram: Gram
    standardized: bool
    components: Components | None
    drawn: int
    """The width before any pruning."""


class Fit(NamedTuple):
    layers: Layers
    alpha: float
    weights: Array
    checked: Checked | None
    """None where choosing alpha did not need it."""
    accurate: bool


def fit_elm(recipe: Recipe, data: Dataset, reservoir: Reservoir) -> tuple[Layers, Fit]:
    """The unpruned layers, to which rows can be added, and the fit. The rows have their blocks."""
    layers = _make_layers(recipe, data, reservoir)
    tried_on = reservoir.sample if data.split.is_independent else data
    fit = fit_readout(recipe, layers, tried_on)
    if not fit.accurate:
        layers = replace(layers, gram=layers.network.gram(data))
        fit = fit_readout(recipe, layers, tried_on)
    return layers, fit


def fit_readout(recipe: Recipe, layers: Layers, data: Dataset) -> Fit:
    """Choose alpha, solve, and if the recipe says so prune and solve again."""
    network, gram, alpha, checked = layers.network, layers.gram, recipe.alpha, None
    if alpha is None or not data.split.is_independent:
        checked = validate(network, gram, data, alpha)
        alpha = float(checked.held.alphas[0]) if alpha is None else alpha
    weights, accurate = solve(gram, network.width, alpha)
    fit = Fit(layers, alpha, weights, checked, accurate and (checked is None or checked.resolved))
    if recipe.cut is None:
        return fit
    cut = fit_readout(recipe._replace(cut=None), prune_layers(fit, recipe.cut, recipe.seed), data)
    return cut._replace(accurate=cut.accurate and fit.accurate)


def prune_layers(fit: Fit, cut: Cut, seed: int) -> Layers:
    network, gram = pruned(fit.layers.network, fit.layers.gram, fit.alpha, cut, seed)
    return replace(fit.layers, network=network, gram=gram)


def _make_layers(recipe: Recipe, data: Dataset, reservoir: Reservoir) -> Layers:
    schema = reservoir.schema
    nodes = recipe.n_hidden or int(np.clip(data.n_rows // 16 * 8, _FEWEST_NODES, _MOST_NODES))
    standardize, count = choose_preprocessing(
        data,
        schema,
        recipe.layer,
        nodes=nodes,
        standardize=recipe.standardize,
        components=recipe.n_components,
        whiten=recipe.whiten,
        seed=recipe.seed,
    )
    preprocessing, components = encoder(schema, standardize), None
    if count:
        components = components_of(data, preprocessing, count, recipe.seed)
        preprocessing.append(components.projection(recipe.whiten))
        if len(components) < (recipe.n_components or 0):
            note(f"PCA keeps {len(components)} components, not {count}: the data has no more")
    rows = Program(tuple(preprocessing)).evaluate(reservoir.rows, float)
    network = Network.of(preprocessing, recipe.layer(rows, nodes), reservoir.sample)
    # Folds subtract one Gram matrix from another, which float32 is too coarse for.
    single = data.split.is_independent and worth_single(data.n_rows, nodes)
    single = single and _dimensions(rows) >= _SINGLE_DIMENSIONS
    gram = network.gram(data, np.float32 if single else np.float64)
    return Layers(network, gram, standardize, components, nodes)


def _dimensions(rows: Array) -> float:
    """In how many directions the rows vary: the participation ratio of a few hundred of them."""
    few = rows[:: max(1, len(rows) // 256)]
    few = few - few.mean(axis=0)
    products = matmul(few, few.T)
    return float(products.trace() ** 2 / np.square(products).sum()) if products.any() else 0.0
