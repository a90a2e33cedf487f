"""The models that everyone runs, and the forms in which peers take them."""

import hashlib
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from elmgen import ELM, Linear, datasets

_TRAINING_ROWS = 3000


class Shape(NamedTuple):
    inputs: int
    components: int
    nodes: int
    outputs: int

    def __str__(self):
        return " → ".join(f"{width:,}" for width in self if width)

    @property
    def weights(self):
        return sum(a * b for a, b in pairwise(filter(None, self)))


TUNED = {"S": Shape(8, 0, 64, 1), "M": Shape(64, 16, 256, 10), "X": Shape(784, 32, 2000, 10)}
UNTUNED = {
    "tiny": Shape(3, 0, 7, 1),
    "odd": Shape(37, 11, 101, 3),
    "one-input": Shape(1, 0, 33, 1),
    "26-outputs": Shape(16, 0, 150, 26),
    "5000-inputs": Shape(5000, 7, 50, 3),
}
SHAPES = TUNED | UNTUNED | {"linear": Shape(5, 0, 0, 1)}


def title(name):
    return name if name in TUNED else str(SHAPES[name])


class Layer(NamedTuple):
    weights: np.ndarray
    """Outputs × inputs."""
    bias: np.ndarray
    relu: bool
    shift: int = 0


@dataclass(frozen=True)
class Network:
    """A model as a peer runs it: bare layers, on inputs that are already scaled."""

    layers: list[Layer]
    inputs: np.ndarray
    outputs: np.ndarray

    @property
    def digest(self):
        arrays = [self.inputs, *(array for layer in self.layers for array in (layer.weights, layer.bias))]
        return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()

    def accepts(self, answers):
        """Whether these are the outputs of the first rows: exactly for integers, else up to rounding."""
        wanted = self.outputs[: len(answers)]
        slack = 1e-3 * self.outputs.std() if wanted.dtype.kind == "f" else 0
        return bool((np.abs(answers.astype(float) - wanted) <= slack).all())


@cache
def fitted(name):
    """The model of that shape, and rows that it has not seen."""
    shape = SHAPES[name]
    if shape.nodes:
        X, y = _dense_rows(shape, _TRAINING_ROWS + 256)
        learner = ELM(shape.components, shape.nodes, alpha=1e-3)
    else:
        (X, y), learner = datasets.bearing_life(_TRAINING_ROWS + 256), Linear()
    return learner.fit(X[:_TRAINING_ROWS], y[:_TRAINING_ROWS]).model_, X[_TRAINING_ROWS:]


def _dense_rows(shape, count):
    """Noisy views of a few hidden causes, with no zeros to skip. Several outputs are classes."""
    rng = np.random.default_rng(0)
    causes = rng.normal(size=(count, shape.components or shape.inputs))
    X = causes @ rng.normal(size=(causes.shape[1], shape.inputs)) / np.sqrt(causes.shape[1])
    X += 0.2 * rng.normal(size=X.shape)
    bent = np.tanh(causes @ rng.normal(size=(causes.shape[1], 32)) / np.sqrt(causes.shape[1]))
    scores = bent @ rng.normal(size=(32, shape.outputs))
    scores = scores / scores.std(axis=0) + 0.2 * rng.normal(size=scores.shape)
    return X, scores.argmax(axis=1) if shape.outputs > 1 else scores[:, 0]


@cache
def real_network(name, dtype=np.float32):
    model, rows = fitted(name)
    layers = [
        Layer(op.weights.astype(dtype), op.bias.astype(dtype), op.activation.skips_zeros)
        for op in model.program.layers
    ]
    scaled = model.program[:1].evaluate(rows)
    return Network(layers, scaled.astype(dtype), model.program[1:-1].evaluate(scaled))


@cache
def integer_network(name, dtype, shift=None):
    """Each layer is (weights @ x >> shift) + bias, with weights, inputs and outputs of one type.

    The scales are the largest at which these very rows clip nowhere. Without a `shift`, each layer has the
    one that lets its weights fill the type.
    """
    real, top = real_network(name, float), np.iinfo(dtype).max
    step = np.abs(real.inputs).max() / top
    inputs = values = np.rint(real.inputs / step).astype(np.int64)
    layers = []
    for weights, bias, relu, _ in real.layers:
        sums = step * values @ weights.T
        least_step = 1.25 * max(np.abs(part).max() for part in (sums, bias, sums + bias)) / top
        least_gain = step * np.abs(weights).max() / top
        bits = shift or max(0, int(np.ceil(np.log2(least_step / least_gain))))
        gain = max(least_gain, least_step / 2**bits)
        whole = np.rint(weights * step / gain).astype(dtype)
        step = gain * 2**bits
        layers.append(Layer(whole, np.rint(bias / step).astype(np.int64), relu, bits))
        values = (values @ whole.T >> bits) + layers[-1].bias
        values = np.clip(values, 0 if relu else -top - 1, top)
    return Network(layers, inputs.astype(dtype), values.astype(dtype))
