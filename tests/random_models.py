"""Seeded models of any shape, for the tests, the cost calibration and the differential campaign."""

from dataclasses import replace

import numpy as np

from elmgen import ELM, Anomaly, Linear, Model
from elmgen.data.dataset import Dataset
from elmgen.ir import IDENTITY, Program
from elmgen.ir.activation import RELU
from elmgen.model.featured import featured, only
from elmgen.ops import Dense, Scale, Terms
from elmgen.ops.terms.op import monomials_up_to
from elmgen.schema import INTEGER_TYPES, Schema
from elmgen.window import FEATURES, Window

# Each side of every cell, tile, unrolling, segment and block.
EDGES = (1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 13, 15, 16, 17, 26, 31, 32, 33, 63, 64, 65, 127, 128, 129, 257)
STRICT = ("-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Wdouble-promotion", "-Werror")
WINDOW_LENGTHS = (8, 9, 16, 25, 32, 50, 63, 64, 100, 128, 256, 400, 512)
INPUT_KINDS = ("mixed", "shared", "pixels", "faint", *INTEGER_TYPES)


def random_rows(rng, n_inputs, kind, count=200):
    """Correlated inputs: in wildly mixed units, in one unit, mostly background, or integers."""
    rows = rng.normal(size=(count, n_inputs)) + rng.normal(size=(count, 3)) @ rng.normal(size=(3, n_inputs))
    if kind == "mixed":
        unit = 10.0 ** rng.uniform(-9, 7, n_inputs)
        return (rows + rng.choice([0, 3, -100, 1e4], n_inputs)) * unit
    if kind == "shared":
        return np.tanh(rows)
    if kind in ("pixels", "faint"):
        strokes = np.repeat(rng.random((count, n_inputs)) < rng.uniform(0.1, 0.4), 3, axis=1)[:, :n_inputs]
        pixels = (strokes * rng.integers(1, 256, rows.shape)).astype(np.uint8)
        return pixels if kind == "pixels" else pixels / 127.5 - 1
    held = np.iinfo(kind)
    width = (held.max - held.min) * rng.choice([0.01, 0.05, 0.3], n_inputs)
    centre = rng.uniform(held.min, held.max, n_inputs) / 2
    return np.clip(centre + rows * width, held.min, held.max).astype(kind)


def odd_rows(rng, n_inputs, kind):
    """From one row to many, whose columns may be constant, heavy-tailed, twins, or in huge or tiny units."""
    rows = random_rows(rng, n_inputs, kind, int(rng.choice([1, 2, 5, 60, 60, 60, 60, 60])))
    for column in np.flatnonzero(rng.random(n_inputs) < rng.choice([0, 0.2, 0.2, 1])):
        values = rows[:, column]
        choices = [0, values[0], rows[:, 0], values * (np.arange(len(rows)) == 0), values > values[0]]
        if rows.dtype.kind == "f":
            choices += [values * rng.standard_cauchy(len(rows)) ** 3, values * 10.0 ** rng.integers(-30, 30)]
        rows[:, column] = choices[rng.integers(len(choices))]
    return rows * 10.0 ** rng.integers(-90, 90) if kind == "shared" and rng.random() < 0.2 else rows


def odd_weights(rng, weights):
    """As they are, or mostly zero, with whole rows or columns of zeros, of one sign, or heavy-tailed."""
    zeros = [rng.random(shape) < 0.4 for shape in (weights.shape, (len(weights), 1), weights.shape[1])]
    outsize = weights * rng.standard_cauchy(weights.shape) ** 2
    choices = [
        *(weights * kept for kept in zeros),
        np.abs(weights),
        np.sign(weights),
        outsize,
        weights,
        weights,
    ]
    return choices[rng.integers(len(choices))]


def random_signals(rng, window, kind, count=200):
    """Windows of noise, a tone and knocks, from faint to loud, with each channel in a unit of its own."""
    shape = (count, len(window.channels), window.length)
    tone = np.sin(
        np.arange(window.length) * rng.uniform(0, np.pi, (*shape[:2], 1)) + rng.uniform(0, 7, (count, 1, 1))
    )
    knocks = 4 * rng.normal(size=shape) * (rng.random(shape) < 0.03)
    signals = (rng.normal(size=shape) + 2 * tone + knocks) * 10 ** rng.uniform(-1, 0, (*shape[:2], 1))
    signals += rng.normal(size=(*shape[:2], 1))
    if kind in INTEGER_TYPES:
        held = np.iinfo(kind)
        width = (held.max - held.min) * rng.choice([0.01, 0.01, 0.1], (shape[1], 1))
        signals = np.clip((held.min + held.max) * rng.uniform(0.3, 0.6) + signals * width, held.min, held.max)
    else:
        signals = (signals + rng.choice([0, 3, -300], (shape[1], 1))) * 10 ** rng.uniform(
            -6, 6, (shape[1], 1)
        )
    rows = (signals if window.planar else signals.transpose(0, 2, 1)).reshape(count, -1)
    return rows.astype(kind if kind in INTEGER_TYPES else float)


def window_model(rng, window, layers, n_outputs, *, kind="mixed", kept=1.0, samples=None, **shape):
    """A model of a share of the features of `window`, and its rows of samples."""
    samples = random_signals(rng, window, kind) if samples is None else samples
    windows = Dataset.from_arrays(samples, np.zeros(len(samples)), names=window.sample_names)
    features = featured(replace(windows, window=window))
    chosen = np.sort(rng.permutation(features.n_inputs)[: max(1, round(kept * features.n_inputs))])
    features = only(features, chosen)
    return shaped_model(rng, len(chosen), layers, n_outputs, features=features, **shape)[0], samples


def shaped_model(
    rng,
    n_inputs,
    layers,
    n_outputs,
    *,
    kind="mixed",
    classifier=False,
    degree=1,
    categories=0,
    active=0.5,
    features=None,
    rows=None,
    odd=False,
):
    """A model and its rows. `layers` holds a (width, relu) for each layer before the readout.

    An `odd` model may have zero and outsize weights, dead nodes, and terms after any narrow layer.
    """
    if rows is None:
        rows = random_rows(rng, n_inputs, kind) if features is None else features.inputs.values
    sizes = {column: int(rng.integers(2, 6)) for column in range(min(categories, n_inputs))}
    for column, size in sizes.items():
        rows[:, column] = rng.integers(size, size=len(rows))
    offset, deviation = rows.mean(axis=0), rows.std(axis=0)
    gain = 1 / np.where(np.ptp(rows, axis=0) > 0, deviation, np.inf)
    offset[list(sizes)], gain[list(sizes)] = 0, 1
    ops = [Scale(offset, gain)]
    if degree > 1 or sizes:
        ops.append(Terms.of(n_inputs, monomials_up_to(degree, range(len(sizes), n_inputs)), sizes))
    values = Program(tuple(ops)).evaluate(rows)
    for width, relu in layers:
        weights = rng.uniform(-1, 1, (width, values.shape[1])) / np.sqrt(values.shape[1])
        weights = odd_weights(rng, weights) if odd else weights
        bias = -np.quantile(values @ weights.T, 1 - active, axis=0)
        if odd:  # nodes that are never active, or always
            bias += rng.choice([-100, 100], width) * (rng.random(width) < rng.choice([0, 0, 0.3, 1]))
        ops.append(Dense(weights, bias, RELU if relu else IDENTITY))
        values = ops[-1].evaluate(values)
        if odd and width <= 6 and rng.random() < 0.6 and np.abs(values).max() < 1e6:
            ops.append(Terms.of(width, monomials_up_to(int(rng.integers(2, 4)), range(width))))
            values = ops[-1].evaluate(values)
    unit = np.ones(n_outputs) if classifier else 10.0 ** rng.uniform(-6, 6, n_outputs)
    weights = rng.normal(size=(n_outputs, values.shape[1])) / np.sqrt(values.shape[1])
    weights = odd_weights(rng, weights) if odd else weights
    bias = rng.choice([0, 1, 1000 * (not classifier)], n_outputs) - weights @ values.mean(axis=0)
    ops.append(Dense(weights * unit[:, None], bias * unit))
    outputs = ops[-1].evaluate(values)
    noisy = outputs + 0.3 * outputs.std(axis=0) * rng.normal(size=outputs.shape)
    schema = Schema(
        tuple(f"x{i}" for i in range(n_inputs)),
        *(v.astype(float) for v in (rows.min(axis=0), rows.max(axis=0), rows.mean(axis=0), deviation)),
        np.sort(rows, axis=0)[len(rows) // 2].astype(float),
        ("label",) if classifier else tuple(f"y{j}" for j in range(n_outputs)),
        classes=tuple(range(n_outputs)) if classifier else (),
        categories={column: tuple("abcde"[:size]) for column, size in sizes.items()},
        integer_type=rows.dtype.name if rows.dtype.kind != "f" else None,
        named=False,
    )
    labels = noisy.argmax(axis=1) if classifier else noisy
    if features is not None:
        schema = replace(
            schema,
            input_names=features.input_names,
            source_windows=features.source_windows._replace(labels=labels),
        )
    return Model.from_program(Program(tuple(ops)), schema, rows, labels, inverse_temperature=2.5), rows


def random_window_model(rng, most_samples=260, **shape):
    length = int(rng.choice([n for n in WINDOW_LENGTHS if n <= most_samples]))
    channels = tuple("xyz"[: min(rng.choice([1, 1, 2, 3]), most_samples // length)])
    features = tuple(rng.permutation(FEATURES)[: rng.integers(2, len(FEATURES) + 1)].tolist())
    window = Window(length, channels, bool(rng.integers(2)), bands=int(rng.integers(1, 9)), features=features)
    layers, n_outputs = [(int(rng.choice(EDGES[3:14])), True)] * rng.integers(2), int(rng.integers(1, 5))
    kind = str(rng.choice(["mixed", "mixed", "mixed", "int16", *INTEGER_TYPES]))
    kept, classifier = rng.choice([0.4, 1.0]), n_outputs > 2
    return window_model(rng, window, layers, n_outputs, kind=kind, kept=kept, classifier=classifier, **shape)


def random_model(seed, most_weights=12_000):
    """A model of a random shape, and its rows. One seed in eight gives one that takes windows."""
    rng = np.random.default_rng(seed)
    if seed % 8 == 7:
        return random_window_model(rng, max(most_weights // 20, 64))
    while True:
        n_inputs = int(rng.choice([*EDGES, 100, 196, 400, 784]))
        n_outputs = int(rng.choice([1, 1, 1, 2, 2, *EDGES[:15]]))
        pattern = [(), (True,), (True,), (False, True), (False, True), (True, True)][rng.integers(6)]
        layers = [(int(rng.choice(EDGES if relu else EDGES[:18])), relu) for relu in pattern]
        widths = [n_inputs, *(width for width, _ in layers), n_outputs]
        if np.dot(widths[:-1], widths[1:]) <= most_weights:
            break
    kinds = INPUT_KINDS + ("mixed",) * 3 + ("pixels",) * 4 * (n_inputs >= 64)
    has_terms = n_inputs <= 9 and rng.random() < 0.4
    return shaped_model(
        rng,
        n_inputs,
        layers,
        n_outputs,
        kind=str(rng.choice(kinds)),
        classifier=n_outputs > 1 and rng.random() < 0.6,
        degree=int(rng.integers(1, 4 if n_inputs < 5 else 3)) if has_terms else 1,
        categories=int(rng.integers(3)) if has_terms else 0,
        active=rng.choice([0.15, 0.3, 0.5, 0.5, 0.7]),
    )


def odd_model(seed, most_weights=12_000):
    """What `random_model` leaves out: deep or degenerate networks, and the learners' own fits of odd rows."""
    rng = np.random.default_rng([seed, 2])
    if rng.random() < 0.12:
        return random_window_model(rng, max(most_weights // 20, 64), odd=True)
    while True:
        n_inputs, n_outputs = int(rng.choice(EDGES)), int(rng.choice([1, 1, *EDGES[:12]]))
        layers = [(int(rng.choice(EDGES[: rng.choice([6, 25])])), rng.random() < 0.7) for _ in range(4)]
        layers = layers[: rng.integers(5)]
        widths = [n_inputs, *(width for width, _ in layers), n_outputs]
        if np.dot(widths[:-1], widths[1:]) <= most_weights:
            break
    rows = odd_rows(rng, n_inputs, str(rng.choice(INPUT_KINDS + ("mixed",) * 3)))
    classifier, degree = n_outputs > 1 and rng.random() < 0.5, int(rng.integers(1, 3)) if n_inputs < 9 else 1
    if rng.random() < 0.75:
        shape = {"classifier": classifier, "degree": degree, "categories": int(rng.choice([0, 0, 0, 1, 3]))}
        return shaped_model(rng, n_inputs, layers, n_outputs, rows=rows, odd=True, **shape)
    ranks = rows.argsort(axis=0).argsort(axis=0)[:, rng.integers(n_inputs, size=n_outputs)]
    labels = ranks[:, 0] % n_outputs if classifier else (ranks + rng.normal(size=ranks.shape)) * 1e-3
    learner = (Anomaly(), Linear(degree=degree), ELM(n_hidden=widths[1] + 1))[rng.integers(3)]
    return (learner.fit(rows) if isinstance(learner, Anomaly) else learner.fit(rows, labels)).model_, rows
