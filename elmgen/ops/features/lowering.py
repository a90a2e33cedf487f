"""The front end of a model that takes windows: the samples' ranges, and the features at each precision."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from elmgen.arrays import Array
from elmgen.calibration.ranges import Ranges, with_margins
from elmgen.errors import ElmgenError
from elmgen.ir import Program
from elmgen.ir.precision import MAX_BITS
from elmgen.ops.dense.real import Dense
from elmgen.ops.features.fixed import COUNT_BITS, LOG_BITS, MOST_VALUE, RATIO_BITS, IntFeatures
from elmgen.ops.features.fourier import n_points
from elmgen.ops.features.real import (
    CREST,
    FIRST_BAND,
    FREQUENCY,
    KURTOSIS,
    LEAST_ENERGY,
    MEAN,
    PEAK,
    REACH,
    RMS,
    SKEWNESS,
    UNUSED,
    Features,
    WindowOp,
)
from elmgen.ops.scale.fixed import Clamp, Quantize, integer_inputs
from elmgen.ops.scale.real import Normalize
from elmgen.ops.terms.op import Terms
from elmgen.schema import Schema
from elmgen.window import STATISTICS, Window

_FEWEST_BINS = 2  # in a band of the usual width


def band_edges(length: int, bands: int) -> Array:
    """Bands of equal width, of which the lowest is split into octaves."""
    points = n_points(length)
    count = min(bands, points // _FEWEST_BINS)
    equal = np.arange(1, count + 1) * points // count
    octaves = 1 << np.arange(max(1, int(equal[0]).bit_length() - 1))
    edges = np.concatenate([octaves, equal])
    # The C meets each bin together with its mirror, and this way both change bands at the same step.
    return np.asarray(np.minimum(edges + (edges > points // 2), points))


def all_features(window: Window) -> Features:
    """Those that the user allows, channel by channel."""
    edges = band_edges(window.length, window.bands)
    names = [*STATISTICS, *["bands"] * (len(edges) - 1)]
    kinds = [kind for kind, name in enumerate(names) if name in (window.features or names)]
    count = len(window.channels)
    channel, kind = np.repeat(np.arange(count), len(kinds)), np.tile(kinds, count)
    return Features(window.length, count, window.planar, edges, channel, kind)


def feature_names(op: WindowOp, window: Window) -> tuple[str, ...]:
    bins = zip(op.edges[:-1].tolist(), (op.edges[1:] - 1).tolist(), strict=True)
    kinds = [*STATISTICS, *(f"bin {a}" if a == b else f"bins {a}-{b}" for a, b in bins), "unused"]
    return tuple(f"{window.channels[c]} {kinds[k]}" for c, k in zip(op.channel, op.kind, strict=True))


def named_features(samples: Schema, names: Sequence[str]) -> Features:
    assert samples.window is not None
    op = all_features(samples.window)
    places = {name: place for place, name in enumerate(feature_names(op, samples.window))}
    return taking(op, np.array([places[name] for name in names]))


def taking(op: Features, places: Array) -> Features:
    """With only these of its features."""
    return replace(op, channel=op.channel[places], kind=op.kind[places])


def with_channel_ranges(schema: Schema, samples: Array) -> Schema:
    """With a range for every channel. Those that the user did not declare come from these windows."""
    window = schema.window
    assert window is not None
    ranges, count = {}, len(window.channels)
    for name, columns in zip(window.channels, map(window.columns, range(count)), strict=True):
        # A window is flagged by its lowest and its highest sample, or by a feature.
        ends = np.column_stack([samples[:, columns].min(axis=1), samples[:, columns].max(axis=1)])
        extremes = (
            np.full(2, schema.minimum[columns].min(), float),
            np.full(2, schema.maximum[columns].max(), float),
        )
        low, high = with_margins(Ranges(*extremes), ends, 2 * count)
        ranges[name] = float(low[0]), float(high[1])
    return replace(schema, ranges={**ranges, **schema.ranges})


def sample_ranges(schema: Schema) -> Ranges:
    """All the samples of a channel share one supported range. `schema` comes from `with_channel_ranges`."""
    window = schema.window
    assert window is not None
    low, high = np.empty(schema.n_inputs), np.empty(schema.n_inputs)
    for channel, name in enumerate(window.channels):
        low[window.columns(channel)], high[window.columns(channel)] = schema.ranges[name]
    return Ranges(low, high).held_by(schema.integer_type)


def sample_scaling(schema: Schema) -> Normalize:
    return Normalize.of(sample_ranges(schema), REACH)


def feature_ops(schema: Schema, body: Program) -> tuple[Normalize, Features]:
    """What computes the inputs of `body`: the features that a learner's `schema` names."""
    assert schema.source_windows is not None
    samples = schema.source_windows.schema
    return sample_scaling(samples), _without_unused(named_features(samples, schema.input_names), body)


def _without_unused(op: Features, body: Program) -> Features:
    """The features on which no output of `body` depends keep their places, but are not computed."""
    first, second = body.ops[1:3]
    if isinstance(first, Terms):
        assert isinstance(second, Dense)
        weighed = np.asarray(second.weights.any(axis=0))
        used = np.zeros(op.n_outputs, bool)
        used[[i for term, kept in zip(first.monomials, weighed, strict=False) if kept for i in term]] = True
    elif isinstance(first, Dense):
        used = np.asarray(first.weights.any(axis=0))
    else:
        return op
    return replace(op, kind=np.where(used, op.kind, UNUSED))


def check_window(program: Program, schema: Schema) -> None:
    """The C scales all the samples of a channel as it does the first."""
    op, window = program.window, schema.window
    if op is None or window is None:
        if op or window:
            raise ElmgenError("the program and the model disagree on whether the inputs are a window")
        return
    op.require((op.length, op.planar) == (window.length, window.planar), "the model's window")
    for before in program.ops[: program.ops.index(op)]:
        for values in (value for value in vars(before).values() if isinstance(value, np.ndarray)):
            alike = all(np.ptp(values[op.columns(channel)]) == 0 for channel in range(op.n_channels))
            before.require(alike, "one scale for each channel")


def with_integer_features(body: Program, double: Program, schema: Schema) -> Program:
    """`body` is a fixed-point program over the features of `double`. This one takes the samples."""
    (scaling, features), (quantize, _, *layers) = double.preprocessing, body.ops
    assert isinstance(scaling, Normalize) and isinstance(features, Features)
    assert isinstance(quantize, Quantize)
    first, clamp, step, base = _sample_stages(schema)
    # What one step of each channel's activations, and their zero, are to the float64 features.
    starts = [features.columns(channel).start for channel in range(features.n_channels)]
    step, base = (step * scaling.gain)[starts], ((base - scaling.offset) * scaling.gain)[starts]
    band_zero = np.log2(step**2 * features.points / features.length)

    kind, channel = features.kind, features.channel
    unit = np.select(
        [np.isin(kind, [MEAN, RMS, PEAK]), np.isin(kind, [CREST, SKEWNESS, KURTOSIS])],
        [step[channel] * 2.0**-COUNT_BITS, 2.0**-RATIO_BITS],
        np.where(kind >= FIRST_BAND, 2.0**-LOG_BITS, 2.0**-COUNT_BITS),
    )
    unit[kind == FREQUENCY] /= 2 * features.points
    zero = np.select([kind == MEAN, kind >= FIRST_BAND], [base[channel], band_zero[channel]], 0.0)
    floor = _whole((np.log2(LEAST_ENERGY) - band_zero) * 2.0**LOG_BITS)
    scales = _activation_scales(unit * quantize.gain, (quantize.offset - zero) / unit, 2**quantize.bits)
    return Program((first, clamp, IntFeatures(**features.shared_fields, floor=floor, **scales), *layers))


def _sample_stages(schema: Schema) -> tuple[Quantize, Clamp, Array, Array]:
    """The way in, and the step and base of its activations in the user's units."""
    ranges = sample_ranges(schema)
    quantize, clamp, meaning = integer_inputs(ranges, schema.integer_type, MAX_BITS, fill_range=False)
    if not schema.integer_type:
        return quantize, clamp, *meaning
    # Each window is scaled anyway, so the integers stay as they are unless they need all 16 bits.
    wide = clamp.high - clamp.low >= 2**MAX_BITS
    shift = int(wide.any())
    clamp = replace(clamp, gain=np.where(wide, 1, 1 << shift), shift=shift)
    return quantize, clamp, 1.0 + wide, clamp.low + wide / 2


def _activation_scales(gain: Array, origin: Array, levels: int) -> dict[str, Any]:
    """The fields of `IntFeatures` that come closest to round((value - origin) * gain), below `levels`."""
    lift = np.clip(np.ceil(np.log2(gain)) + 2, 0, 31).astype(np.int64)
    whole_gain = np.clip(np.rint(gain * 2.0 ** (32 - lift)), 1, 2**31 - 1).astype(np.int64)
    span = np.minimum(((levels << 32) - 1) // whole_gain, 2**32 - 1) >> lift
    low = _whole(origin - 0.5 / gain)
    return {"low": low, "span": np.minimum(span, MOST_VALUE - 1), "lift": lift, "gain": whole_gain}


def _whole(values: Array) -> Array:
    return np.asarray(np.clip(np.rint(values), -MOST_VALUE, MOST_VALUE).astype(np.int64))
