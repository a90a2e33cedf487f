"""Made-up rows like the training data, from a model's statistics."""

import numpy as np

from elmgen.arrays import Array
from elmgen.errors import ElmgenError
from elmgen.model.trained import Trained
from elmgen.ops import Features, Normalize
from elmgen.ops.features.real import FIRST_BAND, MEAN, RMS


def typical_rows(model: Trained, count: int, rng: np.random.Generator) -> Array:
    """Rows like the training data, as far as the model's statistics tell."""
    schema = model.schema
    if schema.window:
        return typical_windows(model, count, rng)
    low, shape = schema.minimum, (count, schema.n_inputs)
    rows = rng.normal(schema.mean, schema.deviation, shape)
    resting = (schema.fill == low) & (schema.mean > low)
    if resting.any():
        # Such an input, like a pixel, is at its minimum or near one higher level. Two moments fix both.
        excess = np.where(resting, schema.mean - low, 1)
        share = np.where(resting, excess**2 / (excess**2 + schema.deviation**2), schema.fill > low)
        fixed = model.variants.attempt("int8")  # its first layer sees such a minimum as zero
        activity = np.ones(2) if isinstance(fixed, str) else fixed.program.layers[0].activity
        lifted = _lifted(share, activity, count, rng)
        level = excess / np.maximum(lifted.mean() / share.mean() * share, 1e-12)
        rows = np.where(resting, low + lifted * level * rng.uniform(0.75, 1.25, shape), rows)
    return schema.nearest_possible(rows)


def _lifted(share: Array, activity: Array, count: int, rng: np.random.Generator) -> Array:
    """Which inputs leave their minimum: as many, and as often side by side, as the first layer saw."""
    draws = rng.random((count, len(share)))
    singles, pairs = activity
    if singles < 0.5 and len(share) > 1:
        share = np.minimum(share * singles / share.mean(), 1)
        left, right = share[:-1:2], share[1::2]
        apart, together = np.mean(left + right - left * right), np.maximum(left, right).mean()
        follows = rng.random((count, len(right))) * (apart - together) < apart - pairs
        draws[:, 1::2] = np.where(follows, draws[:, :-1:2], draws[:, 1::2])
    return np.asarray(draws < share)


def typical_windows(model: Trained, count: int, rng: np.random.Generator) -> Array:
    """Noise with the mean and the bands of a training window. White noise would only try the clamps."""
    samples, features, scaling = model.program.ops[:3]
    assert (
        isinstance(samples, Normalize) and isinstance(features, Features) and isinstance(scaling, Normalize)
    )
    schema, draws = model.schema, rng.uniform(-1, 1, (count, features.n_outputs))
    try:
        usual = model.statistics.novelty.distance  # which keeps each feature's mean and deviation
        wanted = usual.offset + draws / usual.gain
    except ElmgenError:
        wanted = scaling.offset + 0.2 * draws / scaling.gain
    rows, bins = np.empty((count, schema.n_inputs)), np.arange(features.length // 2 + 1)
    for channel in range(features.n_channels):
        columns = features.columns(channel)
        places = {int(features.kind[i]): i for i in np.flatnonzero(features.channel == channel)}
        mean = np.mean((schema.mean - samples.offset)[columns] * samples.gain[columns])
        rms = np.mean(schema.deviation[columns] * samples.gain[columns])
        mean, rms = (wanted[:, [places[k]]] if k in places else v for k, v in ((MEAN, mean), (RMS, rms)))
        power = np.ones((count, len(bins))) * rms**2 / len(bins)
        bands = np.searchsorted(features.edges, bins * 2 * features.points / features.length, "right") - 1
        for band in range(features.n_bands):
            if FIRST_BAND + band in places and (inside := bands == band).any():
                power[:, inside] = 2.0 ** wanted[:, [places[FIRST_BAND + band]]] / inside.sum()
        spectrum = (bins > 0) * np.sqrt(power / 2) * np.exp(2j * np.pi * rng.random(power.shape))
        rows[:, columns] = mean + np.fft.irfft(spectrum, features.length, norm="forward")
    return schema.nearest_possible(rows / samples.gain + samples.offset)
