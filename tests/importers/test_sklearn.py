import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model as lm
from sklearn import preprocessing as pre
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA, IncrementalPCA, TruncatedSVD
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline as pipe
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor

import elmgen
from elmgen import ElmgenError, ElmgenWarning, from_sklearn
from elmgen.datasets import BEARING_INPUTS, bearing_life
from elmgen.importers import sklearn_steps

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X, LIFE = bearing_life(300)
NEW = bearing_life(200, seed=1).X
TWO_TARGETS = np.column_stack([LIFE, 1e-9 * X[:, 0] ** 2])
LABELS = {2: np.where(LIFE > 2500, "good", "bad"), 3: np.array([40, 10, 20])[np.digitize(LIFE, [1500, 3500])]}
Poly, Standard = pre.PolynomialFeatures, pre.StandardScaler


def network(kind, *widths, **settings):
    return kind(hidden_layer_sizes=widths, solver="lbfgs", max_iter=30, random_state=0, **settings)


REGRESSORS = [
    lm.LinearRegression(fit_intercept=False),
    pipe(Standard(), PCA(3), lm.Ridge()),
    pipe(PCA(4, whiten=True), lm.RidgeCV()),
    pipe(Standard(with_mean=False, copy=False), "passthrough", lm.Lasso(5)),
    pipe(Standard(with_std=False), TruncatedSVD(3), lm.ElasticNet()),
    pipe(pre.MinMaxScaler((-3, 5)), Poly(3), lm.Ridge()),
    pipe(Poly(2, include_bias=False), pre.RobustScaler(), lm.Lasso(5)),
    pipe(pre.RobustScaler(with_centering=False), Poly((2, 3), interaction_only=True), lm.Ridge()),
    pipe(pipe(Standard(), IncrementalPCA(n_components=2, whiten=True)), Poly(3), lm.LinearRegression()),
    pipe(pre.MaxAbsScaler(), Poly(2), PCA(3), Poly(2), lm.Ridge()),
    pipe(Standard(), network(MLPRegressor, 12, 7)),
    pipe(Standard(), network(MLPRegressor, 6, activation="identity")),
    TransformedTargetRegressor(
        pipe(Standard(), network(MLPRegressor, 8)), transformer=pre.MinMaxScaler((1, 2))
    ),
    GridSearchCV(pipe(Standard(), lm.Ridge()), {"ridge__alpha": [0.1, 100]}, cv=2),
]
CLASSIFIERS = [
    pipe(Standard(), lm.LogisticRegression()),
    pipe(pre.MinMaxScaler(), Poly(2), lm.LogisticRegression(C=100)),
    pipe(Standard(), PCA(3), lm.RidgeClassifier()),
    pipe(Standard(), LinearSVC()),
    LinearDiscriminantAnalysis(),
    pipe(Standard(), network(MLPClassifier, 9, 5)),
]


def assert_same(model, estimator, rows=NEW, within=1e-9):
    expected = estimator.predict(rows.copy())
    assert (np.abs(model.predict(rows) - expected) <= within * np.abs(expected).max(axis=0)).all()


@pytest.mark.parametrize("y", [LIFE, TWO_TARGETS], ids=["one target", "two targets"])
@pytest.mark.parametrize("estimator", REGRESSORS)
def test_regressors_predict_as_scikit_learn_does(estimator, y, tmp_path):
    estimator.fit(X.copy(), y)
    from_sklearn(estimator, X).save(tmp_path / "model.npz")
    assert_same(elmgen.load(tmp_path / "model.npz"), estimator)


@pytest.mark.parametrize("n_classes", LABELS)
@pytest.mark.parametrize("estimator", CLASSIFIERS)
def test_classifiers_give_the_same_labels_and_probabilities(estimator, n_classes):
    model = from_sklearn(estimator.fit(X, LABELS[n_classes]), X, LABELS[n_classes])
    assert model.decision(NEW).shape == (len(NEW), n_classes)
    np.testing.assert_array_equal(model.predict(NEW), estimator.predict(NEW))
    if hasattr(estimator, "predict_proba"):
        np.testing.assert_allclose(model.predict_proba(NEW), estimator.predict_proba(NEW), atol=1e-10)
    else:  # calibrated on y: as confident as it is right
        right = np.mean(model.predict(X) == LABELS[n_classes])
        assert model.predict_proba(X).max(axis=1).mean() == pytest.approx(right, abs=0.05)


@pytest.mark.parametrize("name", sklearn_steps._LINEAR)
def test_every_listed_linear_model_imports(name):
    from sklearn.utils import all_estimators

    step = dict(all_estimators())[name]()
    if name == "TheilSenRegressor":
        step.set_params(max_subpopulation=50)
    classifier = step.__sklearn_tags__().estimator_type == "classifier"
    y = LABELS[2] if classifier else TWO_TARGETS if name.startswith("MultiTask") else LIFE
    with warnings.catch_warnings(action="ignore"):
        estimator = pipe(Standard(), step).fit(X, y)
    found, expected = from_sklearn(estimator, X).predict(NEW), estimator.predict(NEW)
    assert (found == expected).all() if classifier else np.allclose(found, expected, rtol=1e-9)


def test_selected_features_keep_their_places():
    estimator = pipe(SelectKBest(f_regression, k=2), Poly(2), lm.Ridge()).fit(X, LIFE)
    assert_same(from_sklearn(estimator, X), estimator)


def test_a_pipeline_fitted_in_float32_imports():
    estimator = pipe(Standard(), PCA(4), network(MLPRegressor, 8)).fit(X.astype("f4"), LIFE.astype("f4"))
    assert_same(from_sklearn(estimator, X.astype("f4")), estimator, within=1e-4)


def test_columns_are_matched_by_name():
    frame = pd.DataFrame(X, columns=BEARING_INPUTS)
    estimator = pipe(Standard(), lm.Ridge()).set_output(transform="pandas").fit(frame, LIFE)
    for rows in (frame[frame.columns[::-1]], X):
        model = from_sklearn(estimator, rows, pd.Series(LIFE, name="life"))
        assert (model.schema.input_names, model.schema.target_names) == (BEARING_INPUTS, ("life",))
        assert_same(model, estimator, frame)
    with pytest.raises(ElmgenError, match="lacks the column 'load'"):
        from_sklearn(estimator, frame.drop(columns="load"))


def test_labels_let_fixed_point_count_as_accurate():
    estimator = pipe(Standard(), Poly(2), lm.Ridge()).fit(X, LIFE)
    assert not from_sklearn(estimator, X).variants["int8"].fidelity.keeps_accuracy
    assert from_sklearn(estimator, X).variants["int16"].fidelity.keeps_accuracy
    assert from_sklearn(estimator, X, LIFE).variants["int8"].fidelity.keeps_accuracy


@pytest.mark.parametrize(("estimator", "y"), [(REGRESSORS[8], LIFE), (CLASSIFIERS[-1], LABELS[2])])
def test_the_c_of_an_import_is_verified(estimator, y):
    model = from_sklearn(estimator.fit(X, y), X, y)
    assert model.variants["int16"].fidelity.loss < 0.5
    assert elmgen.verify(model, "host", data=NEW, on=["host"])


class OwnRidge(lm.Ridge):
    pass


@pytest.mark.parametrize(
    ("estimator", "y", "message"),
    [
        (DecisionTreeRegressor(), LIFE, "DecisionTreeRegressor"),
        (lm.PoissonRegressor(), LIFE, "PoissonRegressor"),
        (OwnRidge(), LIFE, "OwnRidge"),
        (pipe(Standard()), LIFE, "StandardScaler as a model"),
        (pipe(pre.Normalizer(), lm.Ridge()), LIFE, "the step Normalizer"),
        (pipe(pre.MinMaxScaler(clip=True), lm.Ridge()), LIFE, r"MinMaxScaler\(clip=True\)"),
        (pipe(Standard(), Poly(2), Standard(), Poly(2), lm.Ridge()), LIFE, "PolynomialFeatures twice"),
        (network(MLPRegressor, 3, activation="tanh"), LIFE, "tanh"),
        (TransformedTargetRegressor(func=np.log1p, inverse_func=np.expm1), LIFE, "FunctionTransformer"),
        (network(MLPClassifier, 3), X[:, :2] > 3, "multilabel MLPClassifier"),
        (lm.RidgeClassifier(), X[:, :3] > 3, "multilabel RidgeClassifier"),
    ],
)
def test_what_is_unsupported_is_refused_by_name(estimator, y, message):
    with warnings.catch_warnings(action="ignore"):
        estimator.fit(X, y)
    with pytest.raises(ElmgenError, match=message):
        from_sklearn(estimator, X)


def test_an_unfitted_estimator_and_wrong_rows_are_refused():
    with pytest.raises(ElmgenError, match="Ridge is not fitted"):
        from_sklearn(lm.Ridge(), X)
    with pytest.raises(ElmgenError, match="takes 5 inputs, and X has 4"):
        from_sklearn(lm.Ridge().fit(X, LIFE), X[:, :4])


def test_an_import_that_disagrees_with_its_estimator_is_refused():
    estimator = lm.Ridge().fit(X, LIFE)
    estimator.predict = lambda rows: np.maximum(lm.Ridge.predict(estimator, rows), 1000)
    with pytest.raises(ElmgenError, match="differs from the estimator's own outputs"):
        from_sklearn(estimator, X)


def test_probabilities_that_are_no_softmax_are_warned_of():
    estimator = pipe(Standard(), lm.SGDClassifier(loss="log_loss", random_state=0)).fit(X, LABELS[3])
    with pytest.warns(ElmgenWarning, match="probabilities differ"):
        np.testing.assert_array_equal(from_sklearn(estimator, X).predict(NEW), estimator.predict(NEW))
