"""A row that is repeated often cannot be read from the model file."""

import numpy as np
import pytest

from elmgen import ELM, Anomaly, Linear, load
from elmgen.calibration.privacy import Repeats
from elmgen.limits import STATE_ROWS

pytestmark = pytest.mark.filterwarnings("ignore::elmgen.ElmgenWarning")
NOISES = [0, 1e-5, 0.02]


def centres(model):
    distance = model.statistics.novelty.distance
    points = [np.linalg.solve(each[:, 1:], -each[:, 0]) for each in distance.whitening]
    return np.array(points) / distance.gain + distance.offset


def gap(points, rows):
    return np.sqrt(np.square(np.atleast_2d(points)[:, None] - rows).mean(axis=2)).min()


def logged(rng, specimens, times, noise, others=0):
    rows = np.repeat(specimens, times, axis=0)
    rows = np.vstack([rows + noise * rng.normal(size=rows.shape), rng.normal(size=(others, rows.shape[1]))])
    return rng.permutation(rows)


def saved(learner, X, tmp_path):
    learner.fit(X, X.sum(axis=1) + np.random.default_rng(1).normal(size=len(X))).save(tmp_path / "model.npz")
    return load(tmp_path / "model.npz")


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("shape", [(9, 3), (40, 6), (150, 60)])
def test_repeats_count_once(noise, shape):
    rng = np.random.default_rng(0)
    found = len(Repeats.of(logged(rng, rng.normal(size=shape), 20, noise)).distinct)
    assert shape[0] <= found <= 1.2 * shape[0]


@pytest.mark.parametrize("n_inputs", [1, 2, 10])
def test_a_smooth_spread_has_no_repeats(n_inputs):
    rng, shape = np.random.default_rng(0), (3000, n_inputs)
    line = rng.normal(size=(3000, 1)) + 0.001 * rng.normal(size=shape)
    wild = np.vstack([rng.normal(size=shape), np.full(n_inputs, 1e6)])
    for rows in (
        rng.normal(size=shape),
        10 ** rng.uniform(0, 6, shape),
        rng.standard_cauchy(shape),
        line,
        wild,
    ):
        assert len(Repeats.of(rows).distinct) > 2900


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize(
    ("count", "times", "others"), [(8, 70, 0), (14, 300, 0), (3, 60, 900), (1, 700, 300)]
)
def test_no_cluster_is_centred_on_a_repeated_row(noise, count, times, others, tmp_path):
    rng = np.random.default_rng(0)
    noise = noise if times <= STATE_ROWS else min(noise, 1e-4)  # or they are states, which it must know
    specimens = 1.5 * rng.normal(size=(count, 5))
    X = logged(rng, specimens, times, noise, others)
    for model in (saved(Linear(), X, tmp_path), Anomaly().fit(X).model_):
        assert gap(centres(model), specimens) > 0.3
        assert np.mean(model.novelty(X) > model.novelty_threshold()) < 0.02


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("learner", [Linear(), ELM(n_hidden=16)])
def test_few_distinct_rows_leave_no_gram_matrix(noise, learner, tmp_path):
    rng = np.random.default_rng(0)
    model = saved(learner, logged(rng, rng.normal(size=(7, 5)), 2000, noise), tmp_path)
    assert model.statistics.prior.source == "made-up rows"
    assert not model.state


@pytest.mark.parametrize("noise", NOISES)
def test_a_row_that_is_most_of_the_data_is_in_no_average(noise, tmp_path):
    rng, row = np.random.default_rng(0), np.array([[1.0, -1.2, 0.8, 1.1]])
    model = saved(Linear(), logged(rng, row, 1800, noise, others=200), tmp_path)
    scaling = model.program.ops[0]
    prior_mean = model.statistics.prior.triangle(model.program, False)[0, 1:] / scaling.gain + scaling.offset
    offset = model.statistics.novelty.distance.offset
    assert gap([model.schema.fill, model.schema.mean, prior_mean], row) > 0.7
    assert gap([offset], row) > 0.7 or noise > 1e-3  # so many different readings are a state
    assert not model.state


def test_an_input_that_stirs_in_one_repeated_row_does_not_give_it_away(tmp_path):
    X = np.random.default_rng(0).normal(size=(1000, 4))
    X[:, 3] = 0
    X[::100] = 0.5, -1, 2, 1
    model = saved(Linear(), X, tmp_path)
    assert not model.state
    assert np.abs(model.statistics.prior.triangle(model.program, False)[1:-1, -1]).max() < 1e-9
    assert np.abs(model.statistics.novelty.distance.whitening[:, -1, 1:-1]).max() < 1e-9


def test_nor_does_a_class_of_one_repeated_row():
    X, labels = np.random.default_rng(0).normal(size=(600, 3)), np.arange(600) % 2
    labels[::40] = 2
    assert Linear().fit(X, labels).model_.state
    X[::40] = X[0]
    assert not Linear().fit(X, labels).model_.state


def test_some_repeats_among_many_rows_cost_nothing(tmp_path):
    rng = np.random.default_rng(0)
    model = saved(Linear(), logged(rng, rng.normal(size=(100, 4)), 5, 0), tmp_path)
    assert model.state
    assert model.statistics.prior.source == "all rows"
