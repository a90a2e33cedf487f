"""scikit-learn's steps as operations. They are known by name, so scikit-learn is never imported here."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from elmgen.arrays import Array
from elmgen.errors import ElmgenError
from elmgen.importers.importing import score_per_class
from elmgen.importers.weights import dense_layers
from elmgen.ir import ACTIVATIONS, Op, Program
from elmgen.limits import check_limit
from elmgen.ops import Dense, Output, Scale, Terms
from elmgen.ops.terms.op import monomials_up_to
from elmgen.quantize.fold import body_for

Ops = list[Op]

_LINEAR = (
    *("LinearRegression", "Ridge", "RidgeCV", "Lasso", "LassoCV", "ElasticNet", "ElasticNetCV"),
    *("Lars", "LarsCV", "LassoLars", "LassoLarsCV", "LassoLarsIC", "BayesianRidge", "ARDRegression"),
    *("MultiTaskLasso", "MultiTaskLassoCV", "MultiTaskElasticNet", "MultiTaskElasticNetCV"),
    *("HuberRegressor", "QuantileRegressor", "TheilSenRegressor", "SGDRegressor", "LinearSVR"),
    *("LogisticRegression", "LogisticRegressionCV", "RidgeClassifier", "RidgeClassifierCV"),
    *("SGDClassifier", "Perceptron", "LinearSVC", "LinearDiscriminantAnalysis"),
)
_NETWORKS = ("MLPRegressor", "MLPClassifier")
_SEARCHES = ("GridSearchCV", "RandomizedSearchCV", "HalvingGridSearchCV", "HalvingRandomSearchCV")


def kind(step: Any) -> str:
    """The name of scikit-learn's class. Any other, a subclass included, may compute something else."""
    own = type(step)
    return own.__name__ if own.__module__.startswith("sklearn.") else f"{own.__module__}.{own.__name__}"


def flattened(estimator: Any) -> Iterator[Any]:
    """The steps in order, out of any pipelines and searches that hold them."""
    if kind(estimator) == "Pipeline":
        for _, step in estimator.steps:
            yield from flattened(step)
    elif kind(estimator) in _SEARCHES:
        yield from flattened(_fitted(estimator, "best_estimator_"))
    elif estimator is not None and estimator != "passthrough":
        yield estimator


def operations(estimator: Any) -> Ops:
    *transformers, last = list(flattened(estimator)) or [estimator]
    ops = _predictor(last)
    for step in reversed(transformers):
        if kind(step) not in _TRANSFORMERS:
            raise ElmgenError(
                f"elmgen cannot import the step {kind(step)}. It imports {', '.join(_TRANSFORMERS)}"
            )
        _fitted(step, "n_features_in_")
        ops = _TRANSFORMERS[kind(step)](step, ops)
    return ops


def _fitted(step: Any, attribute: str) -> Any:
    if not hasattr(step, attribute):
        raise ElmgenError(f"the {kind(step)} is not fitted; call fit first")
    return getattr(step, attribute)


def _predictor(step: Any) -> Ops:
    name = kind(step)
    if name == "TransformedTargetRegressor":
        return [*operations(_fitted(step, "regressor_")), *_unscaling(step.transformer_)]
    if name in _LINEAR:
        weights = _fitted(step, "coef_")
        dense = weights.toarray() if hasattr(weights, "toarray") else weights
        layers = dense_layers([(dense.T, step.intercept_)], [])
    elif name in _NETWORKS:
        pairs = list(zip(_fitted(step, "coefs_"), step.intercepts_, strict=True))
        if step.activation not in ACTIVATIONS:
            raise ElmgenError(
                f"elmgen cannot import {name}(activation={step.activation!r}); train with 'relu'"
            )
        if step.out_activation_ == "exp":
            raise ElmgenError(f"elmgen cannot import {name}(loss={step.loss!r}); train with 'squared_error'")
        layers = dense_layers(pairs, step.activation)
    else:
        raise ElmgenError(
            f"elmgen cannot import {name} as a model. It imports {', '.join((*_NETWORKS, *_LINEAR))}"
        )
    return [*layers[:-1], score_per_class(layers[-1], len(getattr(step, "classes_", ())))]


def _scales(step: Any) -> list[Scale] | None:
    """What a scaler does, or None for any other step."""

    def scale(offset: Any, divisor: Any) -> Scale:
        zeros = np.zeros(step.n_features_in_)
        return Scale(zeros + offset, 1 / (zeros + divisor))

    name = kind(step)
    if name in ("MinMaxScaler", "MaxAbsScaler") and getattr(step, "clip", False):
        raise ElmgenError(f"elmgen cannot import {name}(clip=True); the C flags what is out of range instead")
    if name == "StandardScaler":
        return [scale(step.mean_ if step.with_mean else 0, step.scale_ if step.with_std else 1)]
    if name == "RobustScaler":
        return [scale(step.center_ if step.with_centering else 0, step.scale_ if step.with_scaling else 1)]
    if name == "MinMaxScaler":
        return [scale(step.data_min_, 1 / step.scale_.astype(float)), scale(-step.feature_range[0], 1)]
    return [scale(0, step.scale_)] if name == "MaxAbsScaler" else None


def _unscaling(transformer: Any) -> list[Output]:
    scales = _scales(transformer)
    if scales is None:
        raise ElmgenError(f"elmgen cannot import a target transformed by {kind(transformer)}; use a scaler")
    return [Output(1 / scale.gain, scale.offset) for scale in reversed(scales)]


def _scaler(step: Any, after: Ops) -> Ops:
    return [*(_scales(step) or ()), *after]


def _projection(step: Any, after: Ops) -> Ops:
    axes, width = step.components_.astype(float), step.n_features_in_
    if getattr(step, "whiten", False):
        deviations = np.sqrt(step.explained_variance_)
        axes = axes / np.maximum(deviations, np.finfo(deviations.dtype).eps)[:, None]
    centring = Scale(np.zeros(width) + getattr(step, "mean_", 0), np.ones(width))
    return [centring, Dense(axes, np.zeros(len(axes))), *after]


def _selector(step: Any, after: Ops) -> Ops:
    kept = step.get_support(indices=True)
    picking = (kept[:, None] == np.arange(step.n_features_in_)).astype(float)
    return [Dense(picking, np.zeros(len(kept))), *after]


def _polynomial(step: Any, after: Ops) -> Ops:
    """elmgen's terms are all products up to the degree, so the next layer's columns move to match them."""
    check_limit("polynomial terms", step.n_output_features_ - step.n_features_in_ - 1)
    powers: Array = step.powers_
    layer, *rest = body_for(Program(tuple(after)), np.zeros(len(powers)), np.ones(len(powers)))
    if not isinstance(layer, Dense):
        raise ElmgenError("elmgen cannot import PolynomialFeatures twice in a row; raise the degree of one")
    inputs = range(step.n_features_in_)
    monomials = monomials_up_to(max(1, int(powers.sum(axis=1).max())), inputs, step.interaction_only)
    place = {monomial: k for k, monomial in enumerate([(), *monomials])}
    columns = np.zeros((layer.n_outputs, len(place)))
    columns[:, [place[tuple(np.repeat(inputs, row).tolist())] for row in powers]] = layer.weights
    layer = replace(layer, weights=columns[:, 1:], bias=layer.bias + columns[:, 0])
    return [Terms.of(len(inputs), monomials), layer, *rest]


_TRANSFORMERS: dict[str, Callable[[Any, Ops], Ops]] = {
    **dict.fromkeys(("StandardScaler", "MinMaxScaler", "RobustScaler", "MaxAbsScaler"), _scaler),
    "PolynomialFeatures": _polynomial,
    **dict.fromkeys(("PCA", "IncrementalPCA", "TruncatedSVD"), _projection),
    **dict.fromkeys(("VarianceThreshold", "SelectKBest", "SelectPercentile", "SelectFromModel"), _selector),
}
