"""Archives, and rows for a model that is already trained."""

import numpy as np
import pytest

from elmgen import ElmgenError, ElmgenWarning, read_data, read_rows
from elmgen.data import spill
from elmgen.data.model_files import read_labelled

X = np.random.default_rng(0).integers(0, 256, (60, 3)).astype(np.uint8)
Y = np.arange(60) % 3
TABLE = "a,b,mode,y\n1.5,2,idle,ok\n2.5,-200,run,bad\n3.5,8,run,ok\n"

pytestmark = pytest.mark.filterwarnings("ignore:filled in")


@pytest.fixture
def archive(tmp_path):
    def save(**arrays):
        np.savez_compressed(tmp_path / "data.npz", **arrays)
        return tmp_path / "data.npz"

    return save


@pytest.fixture
def schema(write):
    return read_data(write(TABLE, "train.csv"), missing=-200).train.schema


@pytest.mark.parametrize("on_disk", [False, True])
def test_test_rows_stay_apart_and_are_preferred_later(archive, monkeypatch, on_disk):
    if on_disk:
        monkeypatch.setattr(spill, "MEMORY_BYTES", 1)
    path = archive(
        X_train=X[:40], y_train=Y[:40], X_test=X[40:], y_test=Y[40:], feature_names=["p", "q", "r"]
    )
    data = read_data(path)
    assert isinstance(data.train.inputs.values, spill.DiskRows) == on_disk
    assert (data.train.integer_type, data.train.input_names) == ("uint8", ("p", "q", "r"))
    assert np.array_equal(data.train.sample(99)[0], X[:40]) and np.array_equal(data.test.labels, Y[40:])
    assert np.array_equal(read_rows(path, data.train.schema), X[40:])


def test_columns_of_an_archive_can_be_chosen(archive):
    path = archive(X_train=X, y_train=Y.astype(float), X_test=X[:5], y_test=Y[:5])
    data = read_data(path, drop="x1")
    assert (data.train.task, data.train.integer_type) == ("regression", "uint8")
    assert np.array_equal(data.test.sample(9)[0], X[:5, [0, 2]])


def test_images_become_rows(archive):
    assert read_data(archive(x_train=X.reshape(15, 4, 3), y_train=Y[:15])).train.n_inputs == 12


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"weights": X}, "data needs X and y"),
        ({"X": X}, "no array y"),
        ({"X": X, "y": Y[:-1]}, "has 60 rows"),
        ({"X": X.astype(object), "y": Y}, "pickled"),
        ({"X": X, "y": Y, "feature_names": ["a"]}, "1 feature_names"),
        ({"X": X, "y": Y, "X_test": X[:, :2], "y_test": Y}, "takes 3 inputs"),
        ({"X": X, "y": np.full(60, np.inf)}, "infinite"),
    ],
)
def test_a_bad_archive_gets_a_message(archive, arrays, message):
    with pytest.raises(ElmgenError, match=message):
        read_data(archive(**arrays))


def test_columns_are_matched_by_name_and_the_training_marks_still_mean_missing(write, schema):
    path = write("Mode;extra;B;a\nRUN;x;-200;0,5\n;y;1;7\n")
    assert read_rows(path, schema).tolist() == [[0.5, 5, 1], [7, 1, 1]]
    assert np.isnan(read_rows(path, schema, fill=False)).tolist() == [[0, 1, 0], [0, 0, 1]]


def test_a_table_without_names_is_taken_in_order(write, schema):
    assert read_rows(write("1,2,idle\n"), schema).tolist() == [[1, 2, 0]]
    with pytest.raises(ElmgenError, match="takes 3 inputs"):
        read_rows(write("0,1,2,idle\n"), schema)


def test_a_model_from_a_table_without_names_finds_its_columns_again(write):
    path = write("a,1,2\nb,3,5\na,8,1\n")
    schema = read_data(path, "1").train.schema
    assert read_rows(path, schema).tolist() == read_rows(write("1,2\n3,5\n8,1\n", "new.csv"), schema).tolist()
    assert read_labelled(path, schema).labels.tolist() == [0, 1, 0]


def test_one_column_with_decimal_commas(write):
    schema = read_data(write("volts,y\n1,2.5\n3,4.5\n", "train.csv")).train.schema
    assert read_rows(write("volts\n1,5\n2,25\n"), schema).tolist() == [[1.5], [2.25]]


def test_a_new_class_is_kept_so_that_it_counts_as_an_error(write, schema):
    with pytest.warns(ElmgenWarning, match="not trained on the class 'worn'"):
        rows = read_labelled(write(TABLE + "1,1,run,worn\n"), schema)
    assert rows.classes == ("bad", "ok", "worn")


def test_labels_are_never_guessed_from_another_column(write, schema):
    path = write(TABLE.replace(",y", ",state"))
    with pytest.raises(ElmgenError, match="--label"):
        read_labelled(path, schema)
    assert read_labelled(path, schema, "state").labels.tolist() == [1, 0, 1]


def test_another_spelling_of_a_class_is_that_class(write, schema):
    assert read_labelled(write(TABLE.replace("bad", "BAD")), schema).labels.tolist() == [1, 0, 1]
