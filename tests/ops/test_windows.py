"""The references of the window features, against scipy and against each other."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import signal, stats

from elmgen import ElmgenError
from elmgen.ops.features import fixed as window_fixed
from elmgen.ops.features import real as window
from elmgen.ops.features.fourier import TAPERED_SHARE, IntTransform, n_points
from elmgen.ops.features.lowering import all_features, band_edges
from elmgen.ops.features.real import FIRST_BAND, FREQUENCY, UNUSED
from elmgen.window import Window
from tests.random_models import random_signals, window_model

LENGTHS = (8, 9, 16, 25, 32, 100, 128, 512, 1000)


def from_scipy(samples, edges):
    length, centred = samples.shape[1], signal.detrend(samples, type="constant")
    taper, padded = signal.windows.tukey(length, TAPERED_SHARE), 2 * n_points(length)
    frequencies, density = signal.periodogram(samples, window=taper, nfft=padded)
    shares = density / padded * np.mean(taper**2)
    peak = np.abs(centred).max(axis=1)
    statistics = [samples.mean(axis=1), samples.std(axis=1), peak, peak / samples.std(axis=1)]
    statistics += [stats.skew(samples, axis=1), stats.kurtosis(samples, axis=1, fisher=False)]
    statistics += [(centred[:, 1:] * centred[:, :-1] < 0).sum(axis=1)]
    statistics += [frequencies[1 + density[:, 1:-1].argmax(axis=1)]]
    return np.column_stack([*statistics, np.log2(np.add.reduceat(shares[:, :-1], edges[:-1], axis=1))])


@pytest.mark.parametrize("length", LENGTHS)
def test_features_are_those_of_scipy(length):
    op, rng = all_features(Window(length, ("x",))), np.random.default_rng(length)
    samples = np.cumsum(rng.normal(size=(30, length)), axis=1) / 50 + rng.normal(size=(30, length)) ** 3 / 20
    wanted, status = from_scipy(samples, op.edges), np.zeros(30, np.uint8)
    np.testing.assert_allclose(op.evaluate(samples), wanted, rtol=1e-6, atol=1e-5)
    np.testing.assert_allclose(op.run(samples, status), op.evaluate(samples), rtol=1e-10, atol=1e-10)
    np.testing.assert_allclose(op.run(samples.astype(np.float32), status), wanted, rtol=1e-4, atol=2e-4)


@pytest.mark.parametrize("planar", [False, True])
def test_each_channel_has_its_own_features(planar):
    channels = np.random.default_rng(0).normal(size=(5, 3, 20))
    rows = (channels if planar else channels.transpose(0, 2, 1)).reshape(5, -1)
    alone = all_features(Window(20, ("x",)))
    together = all_features(Window(20, tuple("xyz"), planar)).evaluate(rows)
    np.testing.assert_allclose(together, np.hstack([alone.evaluate(channels[:, c]) for c in range(3)]))


@pytest.mark.parametrize("length", [8, 33, 512, 4096])
@pytest.mark.parametrize("bands", [1, 5, 16, 10_000])
def test_the_bands_hold_every_bin_once(length, bands):
    edges = band_edges(length, bands)
    assert (edges[0], edges[-1]) == (1, n_points(length))
    assert (np.diff(edges) > 0).all()


@pytest.mark.parametrize("kind", ["mixed", "int16", "uint16", "uint8"])
@pytest.mark.parametrize("length", [25, 256])
def test_integer_features_agree_with_float64(length, kind):
    shape = Window(length, ("x", "y"))
    model, rows = window_model(np.random.default_rng(1), shape, [], 1, kind=kind)
    exact = model.program[:3].evaluate(rows)  # from -2 to 2 over the supported range
    found = model.variants["int16"].program[:3].evaluate(rows) / 2**13 - 2
    smooth = ~np.isin(model.program.window.kind, [window.CROSSINGS, FREQUENCY])
    errors = np.abs(found - exact)
    assert np.quantile(errors[:, smooth], 0.95, axis=0).max() < 0.02
    assert np.median(errors, axis=0).max() < 0.004


@pytest.mark.parametrize("precision", ["int16", "float", "double"])
def test_a_flat_window_like_those_in_training_is_in_range(precision):
    shape, rng = Window(50, ("x",)), np.random.default_rng(2)
    samples = random_signals(rng, shape, "int16")
    samples[:20] = samples[:20, :1]
    model, rows = window_model(rng, shape, [], 1, samples=samples)
    assert not model.status(rows[:20], precision).any()
    spread = model.decision(rows).std()
    assert np.abs(model.decision(rows[:20], precision) - model.decision(rows[:20])).max() < 0.02 * spread


@pytest.mark.parametrize("length", [8, 16, 50, 64, 512])
def test_no_integer_point_leaves_16_bits(length):
    """Square waves at each bin's frequency are what drives that bin furthest."""

    class Watched(IntTransform):
        largest = 0

        def _halves(self, *values):
            halved = super()._halves(*values)
            self.largest = max(self.largest, np.abs(halved).max())
            return halved

    points = n_points(length)
    angles = np.outer(np.arange(length), np.arange(points + 1)) * np.pi / points
    waves = np.hstack(
        [np.where(np.cos(angles + phase) < 0, -1, 1) for phase in np.arange(8) * np.pi / 8 + 0.01]
    )
    transform = Watched(length, np.dtype(np.int32))
    lower, upper = transform.powers((waves * (window_fixed.FULL_SCALE + 2)).astype(np.int32))
    assert 20_000 < transform.largest < 2**15
    assert max(lower.max(), upper.max()) < 2**30
    assert (lower.sum(axis=0, dtype=float) + upper.sum(axis=0, dtype=float)).max() < 2**32


def test_roots_and_logarithms_are_accurate():
    values = 10 ** np.random.default_rng(3).uniform(-12, 14, 5000)
    for real in (np.float32, np.float64):
        narrow, eps = values.astype(real), np.finfo(real).eps
        np.testing.assert_allclose(window.square_root(narrow), np.sqrt(narrow), rtol=2 * eps)
        np.testing.assert_allclose(window.log2(narrow), np.log2(narrow), rtol=2 * eps, atol=2 * eps)
    whole = np.ceil(values).astype(np.int64)
    assert np.abs(window_fixed.log2(whole) / 2**16 - np.log2(whole)).max() < 2**-12
    logs = np.arange(15 << 16, 29 << 16, 97)
    np.testing.assert_allclose(window_fixed.exp2(logs), 2 ** (logs / 2**16), rtol=2**-12)


@pytest.mark.parametrize(
    "change",
    [
        {"edges": np.array([0, 4])},
        {"edges": np.array([1, 9])},
        {"edges": np.array([4, 2, 8])},
        {"kind": np.array([FIRST_BAND + 9])},
        {"kind": np.array([UNUSED - 1])},
        {"channel": np.array([1])},
        {"length": 4},
    ],
)
def test_features_that_do_not_exist_are_refused(change):
    op = all_features(Window(16, ("x",), features=("rms",)))
    with pytest.raises(ElmgenError, match="Features needs"):
        replace(op, **change)
