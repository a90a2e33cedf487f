"""Importing a network from its bare weights."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from elmgen.arrays import Array
from elmgen.errors import ElmgenError
from elmgen.importers.importing import import_program, score_per_class
from elmgen.ir import Program
from elmgen.ir.activation import find_activation
from elmgen.limits import check_limit
from elmgen.model.model import Model
from elmgen.ops import Dense, Scale
from elmgen.schema import Label


def from_arrays(
    layers: Sequence[tuple[Any, Any]],
    X: Any,
    y: Any = None,
    *,
    activation: str | Sequence[str] = "relu",
    mean: Any = 0.0,
    scale: Any = 1.0,
    classes: Sequence[Label] | Array | None = None,
    logits: bool = False,
    **details: Any,
) -> Model:
    """A model that takes (x - mean) / scale through `layers`, each a pair (W, b) that computes x @ W + b.

    `activation` follows every layer but the last: one name, or one for each. `classes` holds the label of
    each output; with two classes and one output, a positive output means the second. `logits` says that the
    softmax of the outputs is the probabilities, which are otherwise calibrated on `y`. `X` is a sample of the
    training inputs. `details` are `names`, `target_names`, `integer_inputs` and `entry`.
    """
    *hidden, readout = dense_layers(layers, activation)
    width = (hidden or [readout])[0].n_inputs
    divisor = _vector(scale, width, "scale")
    if not divisor.all():
        raise ElmgenError("scale holds a zero; use 1 for an input that never varies")
    labels: list[Label] = []
    if classes is not None:
        found, order = np.unique(classes, return_index=True)
        readout, labels = score_per_class(readout, len(classes)), found.tolist()
        if len(found) < 2 or not len(found) == len(classes) == readout.n_outputs:
            raise ElmgenError(f"classes needs a different label for each of the {readout.n_outputs} outputs")
        readout = replace(readout, weights=readout.weights[order], bias=readout.bias[order])
    program = Program((Scale(_vector(mean, width, "mean"), 1 / divisor), *hidden, readout))
    return import_program(program, "arrays", X, y, labels, logits=logits, **details)[0]


def dense_layers(layers: Sequence[tuple[Any, Any]], activation: str | Sequence[str]) -> list[Dense]:
    """Checked layers, from pairs of inputs × outputs weights and biases."""
    if not len(layers) or not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in layers):
        raise ElmgenError("layers must be a list of (weights, bias) pairs; a bias may be None")
    names = [activation] * (len(layers) - 1) if isinstance(activation, str) else list(activation)
    if len(names) != len(layers) - 1:
        raise ElmgenError(f"activation needs a name for each layer but the last: {len(layers) - 1} in all")
    found: list[Dense] = []
    for number, ((weights, bias), name) in enumerate(zip(layers, [*names, "identity"], strict=True), 1):
        function = find_activation(name)
        _check_size(weights, "outputs or classes" if number == len(layers) else "hidden nodes")
        matrix = _numbers(weights, f"the weights of layer {number}")
        if matrix.ndim not in (1, 2) or not matrix.size or (found and len(matrix) != found[-1].n_outputs):
            inputs = f"{found[-1].n_outputs} inputs" if found else "inputs"
            raise ElmgenError(
                f"the weights of layer {number} must be {inputs} × outputs, and their shape is "
                f"{matrix.shape}; transpose weights that are outputs × inputs"
            )
        matrix = np.ascontiguousarray(matrix.reshape(len(matrix), -1).T)
        offsets = _vector(0 if bias is None else bias, len(matrix), f"the bias of layer {number}")
        found.append(Dense(matrix, offsets, function))
    return found


def _check_size(weights: Any, outputs: str) -> None:
    with suppress(ValueError):  # a ragged list, which `_numbers` refuses
        weights = np.asarray(weights)
    if isinstance(weights, np.ndarray) and weights.ndim:
        check_limit("inputs", len(weights))
        check_limit(outputs, math.prod(weights.shape[1:]))
        check_limit("weights", weights.size)


def _numbers(values: Any, what: str) -> Array:
    try:
        array = np.asarray(values).astype(float, casting="same_kind")
    except (TypeError, ValueError) as error:
        raise ElmgenError(f"{what} must be an array of real numbers") from error
    if not np.isfinite(array).all():
        raise ElmgenError(f"{what} must be finite")
    return array


def _vector(values: Any, length: int, what: str) -> Array:
    array = _numbers(values, what).ravel()
    if len(array) not in (1, length):
        raise ElmgenError(f"{what} must hold {length} values, not {len(array)}")
    return np.resize(array, length)
