"""`predict` gives one line, with a status, for each row."""

import io
import json

import numpy as np
import openpyxl
import pytest

from elmgen import Linear, read_data, train, write_predictions
from elmgen.data import delimited

pytestmark = pytest.mark.filterwarnings("ignore:filled in")


@pytest.fixture
def predict(tmp_path):
    def lines(text, header="a,b", name="new.csv", **options):
        X = np.random.default_rng(0).uniform(0, 10, (80, header.count(",") + 1))
        np.savetxt(
            tmp_path / "old.csv", np.c_[X, 2 * X[:, 0]], delimiter=",", header=f"{header},y", comments=""
        )
        model = train(read_data(tmp_path / "old.csv", missing=-200), Linear(), validation=0)
        if text is not None:
            (tmp_path / name).write_text(text)
        write_predictions(model, tmp_path / name, file := io.StringIO(), **options)
        if "style" in options:
            return json.loads(file.getvalue())
        rows = [line.split(",") for line in file.getvalue().splitlines()[1:]]
        return [(round(float(row[0])) if row[0] else None, row[-1]) for row in rows]

    return lines


NONE = (None, "invalid input")


@pytest.mark.parametrize("precision", [None, "int16", "float"])
def test_each_row_has_a_line_and_a_status(predict, precision):
    text = "a,b\n,\n1,2\n\n# a comment\nNA,-200\n3,\n4,900\n,900\n , \n\n"
    found = predict(text, precision=precision)
    assert found[:5] == [NONE, (2, "ok"), NONE, (6, "filled in"), (8, "out of range")]
    assert found[5][1] == "filled in and out of range" and found[6:] == [NONE]


def test_a_blank_line_is_a_row_of_a_file_with_one_column(predict):
    assert predict('a\n\n1\n\n2\n""\n\n  \n', "a") == [NONE, (2, "ok"), NONE, (4, "ok"), NONE]


@pytest.mark.parametrize(("header", "full", "empty"), [("a", "1\n", "\n"), ("a,b", "1,2\n", ",\n")])
def test_empty_rows_keep_their_places_in_a_large_file(predict, monkeypatch, header, full, empty):
    monkeypatch.setattr(delimited, "_BATCH_LETTERS", 1)
    found = predict(f"{header}\n{full * 390}{empty * 900}{full * 900}" + "\n" * 900, header)
    assert found == [(2, "ok")] * 390 + [NONE] * 900 + [(2, "ok")] * 900


def test_an_empty_row_of_a_workbook(predict, tmp_path):
    book = openpyxl.Workbook()
    for row in (["a", "b"], [1, 2], [], [3, 4]):
        book.active.append(row)
    book.save(tmp_path / "new.xlsx")
    assert predict(None, name="new.xlsx") == [(2, "ok"), NONE, (6, "ok")]


def test_a_value_that_the_build_cannot_hold_gets_no_answer(predict):
    assert predict("a,b\n1e200,1\n1,1\n", precision="float") == [NONE, (2, "ok")]


def test_json_has_null_for_no_answer(predict):
    found = predict("a,b\n1,2\n,\n", style="json")
    assert found == {
        "columns": ["y"],
        "predictions": [pytest.approx(2), None],
        "status": ["ok", "invalid input"],
    }
    assert predict("a,b\n1,2\n,\n", style="json", novelty=True)["predictions"][1] == [None] * 3
