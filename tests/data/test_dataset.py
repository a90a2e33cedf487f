import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from elmgen import ElmgenError, ElmgenWarning
from elmgen.data.dataset import Dataset
from elmgen.data.matrix import input_matrix
from elmgen.data.statistics import merged_schema

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 4))
Y = X.sum(axis=1)


def everything(data):
    return data.sample(data.n_rows)


def test_statistics_keep_their_digits_beside_a_large_offset():
    rows = np.c_[1e7 + 5 * RNG.normal(size=70_000), np.full(70_000, 0.1)]
    schema = Dataset.from_arrays(rows, rows[:, 0]).schema
    assert schema.deviation[0] == pytest.approx(rows[:, 0].std(), rel=1e-12)
    assert (schema.deviation[1], schema.mean[1]) == (0, 0.1)
    assert np.array_equal(schema.fill, np.median(rows, axis=0))


def test_missing_inputs_are_filled_without_changing_the_callers_array():
    rows = X.astype(np.float32)
    rows[::7, 2] = np.nan
    data = Dataset.from_arrays(rows, Y)
    filled = np.concatenate([block for block, _ in data.blocks(64)])
    assert filled.dtype == np.float32 and np.isnan(rows[::7, 2]).all()
    assert np.allclose(filled[::7, 2], np.nanmedian(rows[:, 2]))
    with pytest.warns(ElmgenWarning, match="43 missing"):
        data.report_missing()


def test_a_subset_learns_nothing_from_the_other_rows():
    part = Dataset.from_arrays(X, Y).subset(slice(100, None)).subset(np.arange(50))
    assert np.array_equal(everything(part)[0], X[100:150])
    assert np.array_equal(part.schema.fill, np.median(X[100:150], axis=0))


def test_a_sample_is_seeded_and_in_order():
    data = Dataset.from_arrays(X, np.arange(300.0))
    rows, labels = data.sample(40, seed=3)
    assert np.all(np.diff(labels[:, 0]) > 0) and np.array_equal(rows, X[labels[:, 0].astype(int)])
    assert np.array_equal(rows, data.sample(40, seed=3)[0]) and not np.array_equal(rows, data.sample(40)[0])


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        (np.tile([0.0, 1.0], 150), ()),
        (np.tile([40, 10, 20], 100), (10, 20, 40)),
        (np.arange(300) % 26, tuple(range(26))),
        (RNG.integers(500, 560, 300), ()),
        (["on", "off"] * 150, ("off", "on")),
        (Y > 0, (False, True)),
    ],
)
def test_the_task_is_inferred(y, classes):
    assert Dataset.from_arrays(X, y).classes == classes


def test_rows_without_a_label_are_dropped():
    data = Dataset.from_arrays(X[:4], ["a", None, "b", float("nan")])
    assert data.classes == ("a", "b") and np.array_equal(everything(data)[0], X[[0, 2]])


def test_a_sample_of_very_many_rows_is_fair_and_in_order():
    n_rows = 300_000
    rows, _ = Dataset.from_arrays(np.arange(n_rows)[:, None], np.zeros(n_rows)).sample(1000)
    assert np.array_equal(rows[:, 0] // 300, np.arange(1000))
    assert len(np.unique(rows % 300)) > 250


def test_schemas_pool():
    first, second = (Dataset.from_arrays(X[part], Y[part]).schema for part in (slice(70), slice(70, None)))
    pooled, whole = merged_schema(first, 70, second, 230), Dataset.from_arrays(X, Y).schema
    for name in ("minimum", "maximum", "mean", "deviation"):
        assert np.allclose(getattr(pooled, name), getattr(whole, name), rtol=1e-12)


@pytest.mark.parametrize(
    ("rows", "declared", "expected"),
    [
        (np.ones((300, 2), np.uint8), False, "uint8"),
        (np.ones((300, 2), np.int64), False, None),
        (np.full((300, 2), 200.0), True, "int16"),
        (np.full((300, 2), 40_000), True, "uint16"),
    ],
)
def test_inputs_are_integers_only_when_declared(rows, declared, expected):
    assert Dataset.from_arrays(rows, Y, integer_inputs=declared).schema.integer_type == expected


def test_frames_have_categories_and_are_matched_by_name():
    frame = pd.DataFrame(
        {
            "when": pd.date_range("2024-01-01", periods=5),
            "load": pd.array([1, 2, None, 4, 9], "Int64"),
            "mode": ["run", "idle", None, "run", "none"],
            "gear": pd.Categorical([10, 2, 2, 10, 2]),
        }
    )
    data = Dataset.from_arrays(frame, pd.Series(Y[:5], name="life"))
    schema = data.schema
    assert (schema.input_names, schema.target_names) == (("load", "mode", "gear"), ("life",))
    assert schema.categories == {1: ("idle", "none", "run"), 2: ("2", "10")}
    expected = [[1, 2, 1], [2, 0, 0], [3, 2, 0], [4, 2, 1], [9, 1, 0]]
    assert everything(data)[0].tolist() == expected
    assert everything(Dataset.from_arrays(frame.iloc[:, ::-1], Y[:5], like=schema))[0].tolist() == expected
    assert np.isnan(input_matrix(frame, schema, fill=False)[2, :2]).all()
    with pytest.raises(ElmgenError, match=r"lacks columns.*'gear'"):
        input_matrix(frame.drop(columns="gear"), schema, fill=True)
    with pytest.raises(ElmgenError, match=r"'boost' is not among"):
        input_matrix(frame.assign(mode="boost"), schema, fill=True)


def test_lists_may_hold_text():
    rows = [[1.234, "b"], [2, "a"], [3.5, "b"]]
    data = Dataset.from_arrays(rows, [1.0, 2.0, 3.0])
    assert input_matrix(rows, data.schema, fill=True).tolist() == [[1.234, 1], [2, 0], [3.5, 1]]


@pytest.mark.parametrize(
    ("rows", "y", "options", "message"),
    [
        (X, Y[:-1], {}, "300 rows of inputs but 299"),
        (X[:, 0], Y, {}, "Reshape"),
        (X[:0], Y[:0], {}, "0 row"),
        ([[1, 2], [3]], [1.0, 2.0], {}, "differ in length"),
        (X[:3], [1, np.nan, np.inf], {}, "infinite in row 3"),
        ([[1, 2], [3, np.inf]], [1.0, 2.0], {}, "'x1' is infinite in row 2"),
        (X * 1e300, Y, {}, "too large"),
        (X, ["a"] * 300, {}, "more than one class"),
        (X, ["a", "b"] * 150, {"task": "regression"}, "not text"),
        (X, Y, {"task": "ranking"}, "unknown task"),
        (X, Y, {"integer_inputs": True}, "declared to be integers"),
        (X, [1, 2, 3] * 100, {"classes": [1, 2]}, "unknown class 3"),
    ],
)
def test_bad_arrays_are_refused(rows, y, options, message):
    with pytest.raises(ElmgenError, match=message):
        _ = Dataset.from_arrays(rows, y, **options).schema


def test_plain_arrays_load_no_table_library():
    script = (
        "import sys; from elmgen.data.dataset import Dataset;"
        "Dataset.from_arrays([[1], [2]], [1., 2.]).schema;"
        "sys.exit(bool({'pandas', 'pyarrow', 'tqdm'} & sys.modules.keys()))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
