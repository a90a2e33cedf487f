"""From scikit-learn to machine code: raw units in, and the estimator's own answers out."""

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from elmgen import from_sklearn
from elmgen.ir import PRECISIONS
from elmgen.runners.machine import Function
from elmgen.runners.machines import compile_for
from elmgen.targets import M4

pytestmark = pytest.mark.filterwarnings("ignore::elmgen.ElmgenWarning")

# Amperes, ohms, pascals and degrees.
CENTRE, SPREAD = np.array([5e-9, 2e6, 101_325, 20]), np.array([1e-9, 1e5, 50, 3])
Z = np.random.default_rng(0).normal(size=(400, 4))
X = CENTRE + SPREAD * Z


@pytest.fixture
def in_c(need_core):
    def call(model, precision, job, rows):
        need_core(M4)
        real = "f8" if precision == "double" else "f4"
        function = Function(f"elm_{job}", real, 4, "i4" if job == "classify" else real, 1)
        with compile_for(M4, model.generate("stm32f4", precision).files) as machine:
            found = machine.call(function, rows)
        assert not found.status.any()
        return found.values[:, 0]

    return call


@pytest.mark.parametrize(
    ("precision", "within"), list(zip(PRECISIONS, (2e-2, 5e-4, 2e-4, 1e-11), strict=True))
)
@pytest.mark.parametrize(
    ("unit", "intercept"), [(1, 1000), (1e-8, 0)], ids=["large intercept", "tiny weights"]
)
def test_a_whitened_pipeline_keeps_the_accuracy_of_its_precision(in_c, precision, within, unit, intercept):
    y = unit * Z @ [1, -1, 0.5, 2] + intercept
    pipeline = make_pipeline(StandardScaler(), PCA(3, whiten=True), Ridge()).fit(X, y)
    errors = in_c(from_sklearn(pipeline, X, y), precision, "predict", X) - pipeline.predict(X)
    assert np.sqrt(np.mean(errors**2)) < within * y.std()


@pytest.mark.parametrize("classifier", [LogisticRegression(), RidgeClassifier()], ids=repr)
@pytest.mark.parametrize("labels", [("good", "bad"), (40, 10, 20)], ids=repr)
def test_every_row_gets_the_estimators_class(in_c, classifier, labels):
    y = np.array(labels)[Z[:, : len(labels)].argmax(axis=1)]
    pipeline = make_pipeline(StandardScaler(), classifier).fit(X, y)
    model = from_sklearn(pipeline, X, y)
    assert model.classes_[in_c(model, "float", "classify", X)].tolist() == pipeline.predict(X).tolist()


@pytest.mark.parametrize("precision", PRECISIONS)
def test_rows_on_each_side_of_a_boundary_get_the_references_class(in_c, precision):
    y = Z[:, :3].argmax(axis=1)
    model = from_sklearn(make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y), X, y)

    def classes(rows):
        return model.decision(rows, precision).argmax(axis=1)

    inside, outside = X[classes(X) == 0][:40], X[classes(X) != 0][:40]
    for _ in range(60):
        middle = (inside + outside) / 2
        first = classes(middle)[:, None] == 0
        inside, outside = np.where(first, middle, inside), np.where(first, outside, middle)
    rows = np.vstack([inside, outside])
    assert in_c(model, precision, "classify", rows).tolist() == classes(rows).tolist()
