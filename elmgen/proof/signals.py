"""Made-up windows whose features lie where those of the training windows did."""

import numpy as np

from elmgen.arrays import Array
from elmgen.errors import ElmgenError
from elmgen.model.model import Model
from elmgen.ops import Features, Normalize
from elmgen.ops.features.real import FIRST_BAND, MEAN, RMS


def typical_windows(model: Model, count: int, rng: np.random.Generator) -> Array:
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
