import numpy as np
import pytest

from elmgen import ELM, Linear


@pytest.fixture(scope="session")
def sensors():
    """Rows and a target."""
    X = np.random.default_rng(0).normal([20, 101_325, 0], [5, 50, 1e-3], (300, 3))
    return X, X[:, 0] + 0.1 * (X[:, 1] - 101_325) + np.sin(X[:, 2] * 2e3)


@pytest.fixture(scope="session")
def regressor(sensors):
    return Linear().fit(*sensors).model_


@pytest.fixture(scope="session")
def images():
    """Rows of 64 pixels, mostly background, with a bar whose place is the label."""
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=400)
    starts = 20 * labels + rng.integers(12, size=400)
    bar = (np.arange(64) >= starts[:, None]) & (np.arange(64) < starts[:, None] + 10)
    return (bar * rng.integers(100, 256, (400, 64))).astype(np.uint8), 10 * (labels + 1)


@pytest.fixture(scope="session")
def classifier(images):
    return ELM(n_components=8, n_hidden=64).fit(*images).model_
