"""One table, saved in many ways, must give the same rows or a message that names the cause."""

import datetime
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest

from elmgen import ElmgenError, ElmgenWarning, read_data
from elmgen.data import delimited, spill
from elmgen.data.cells import number

HEADER = ["temp", "count", "mode", "life"]
ROWS = [[i * 7 % 11 - 4.25, 900 + i * i % 401, ["idle", "run"][i % 2], i * 3 % 17 + 0.5] for i in range(24)]
INPUTS = [[temp, count, mode == "run"] for temp, count, mode, _ in ROWS]


def table(separator=",", header=HEADER, rows=ROWS, cell=str):
    return "".join(separator.join(map(cell, row)) + "\n" for row in [header, *rows] if row)


def european(value):
    return value if isinstance(value, str) else f"{value:,}".translate(str.maketrans(",.", ".,"))


def with_column(name, values):
    return table(
        header=[name, *HEADER], rows=[[value, *row] for value, row in zip(values, ROWS, strict=False)]
    )


def assert_is_the_table(data, copies=1):
    X, y = data.train.sample(data.train.n_rows)
    assert (data.train.input_names, data.train.target_names) == (("temp", "count", "mode"), ("life",))
    assert X.tolist() == INPUTS * copies and y.ravel().tolist() == [row[-1] for row in ROWS] * copies


CLEAN = table()
BODY = table(header=None)
SAME = {
    "clean": CLEAN,
    "byte order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "tabs": table("\t"),
    "bars": table(" | "),
    "aligned": table(" ", cell=lambda value: f"{value:>9}"),
    "savetxt": "# " + table(" "),
    "european": table(";", cell=european),
    "european with spaces": table("  ", cell=european),
    "quoted thousands": table(cell=lambda value: f'"{value}"' if isinstance(value, str) else f'"{value:,}"'),
    "typographic minus": CLEAN.replace("-", "−"),
    "excel hint": "sep=;\n" + table(";"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n  \n", 3) + ",,,\n",
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "separator after the data only": table(rows=[]) + BODY.replace("\n", ",\n"),
    "title": "Bench 4, run of 3 May\n\n" + CLEAN,
    "padded details": "Operator,Kim,,\nRate,100,,\n,,,\n" + CLEAN,
    "two headers": "ambient,drive,drive,result\n" + CLEAN,
    "units": table(rows=[["°C", "-", "", "h"]]) + BODY,
    "comments": "# firmware 1.2\n" + CLEAN + "# end of log\n",
    "restarted log": table(rows=ROWS[:9]) + table(rows=ROWS[9:]),
    "totals": CLEAN + "Total,24000,,200.5\n",
    "row names": table(rows=[[i + 1, *row] for i, row in enumerate(ROWS)]),
    "pandas index": with_column("", range(24)),
    "filtered pandas index": with_column("", [i * i % 97 for i in range(24)]),
    "no units": table(rows=[]) + "-,-,-,-\n" + BODY,
    "units in words": table(rows=[]) + "celsius,units,,hours\n" + BODY,
    "shuffled ids": with_column("id", [i * 7 % 24 for i in range(24)]),
    "serial numbers": with_column("unit", [f"SN{i}" for i in range(24)]),
    "dates": with_column("day", [f"{i + 1} Jan 2024" for i in range(24)]),
    "clock": with_column("at", [f"18:{i:02}:00" for i in range(24)]),
    "uptime": with_column("Time (ms)", [i * 13 for i in range(24)]),
    "remarks": with_column("remark", ["", "", "", "door open"] * 6),
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_another_way_of_saving_gives_the_same_rows(write, text):
    assert_is_the_table(read_data(write(text)))


@pytest.mark.parametrize(
    "name", ["clean", "european", "aligned", "quoted thousands", "empty rows", "empty columns"]
)
def test_a_large_file_is_read_in_batches_and_kept_on_disk(write, monkeypatch, name):
    monkeypatch.setattr(delimited, "_BATCH_LETTERS", 1)
    monkeypatch.setattr(spill, "MEMORY_BYTES", 1000)
    monkeypatch.setattr(spill, "_WINDOW_BYTES", 5000)
    header, body = SAME[name].split("\n", 1)
    data = read_data(write(f"{header}\n{body * 40}{header}\n{body * 40}"))
    assert isinstance(data.train.inputs.values, spill.DiskRows)
    assert_is_the_table(data, copies=80)
    assert data.train.subset([1900, 3]).sample(2)[0].tolist() == [INPUTS[1900 % 24], INPUTS[3]]


def test_a_bad_cell_deep_in_a_large_file_is_placed(write, monkeypatch):
    monkeypatch.setattr(delimited, "_BATCH_LETTERS", 1)
    path = write(CLEAN + BODY * 24 + "NA,901,run,2\nERR,901,run,2\n" + BODY * 40)
    with pytest.raises(ElmgenError, match="line 603, column 'temp': 'ERR'"):
        read_data(path)
    assert read_data(path, missing="err").train.missing_counts.tolist() == [2, 0, 0]


def test_workbooks(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "book.XLSX"
    book.active.append(["Measured by Kim"])
    sheet = book.create_sheet("readings")
    days = [[datetime.date(2024, 1, i + 1), *row] for i, row in enumerate(ROWS)]
    for row in [["Bench 4"], [], ["day", *HEADER], *days]:
        sheet.append(row)
    book.save(path)
    assert_is_the_table(read_data(path))
    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(ElmgenError, match="--sheet"):
        read_data(path)
    assert_is_the_table(read_data(path, sheet="readings"))


def test_several_files_of_different_formats_and_column_orders(tmp_path, write):
    frame = pd.DataFrame(ROWS[10:], columns=HEADER).assign(day=pd.Timestamp("2024-01-01"))
    frame.iloc[:, ::-1].to_parquet(tmp_path / "b.parquet")
    data = read_data([write(table(rows=ROWS[:10])), tmp_path / "b.parquet"], split="file")
    assert_is_the_table(data)
    assert np.bincount(data.train.split.recordings).tolist() == [10, 14]
    with pytest.raises(ElmgenError, match=r"c\.csv lacks columns.*'temp'"):
        read_data([write(CLEAN), write(CLEAN.replace("temp", "heat"), "c.csv")])


def test_a_table_without_a_header_keeps_its_first_row(write):
    data = read_data(write(BODY), label="1").train
    assert (data.n_rows, data.input_names) == (24, ("column2", "column3", "column4"))


def test_numbered_columns_are_a_header(write):
    assert read_data(write(table(header=[0, 1, 2, 3]))).train.n_rows == 24


def test_what_the_user_says_overrides_what_is_guessed(write):
    assert_is_the_table(
        read_data(write("1,2,a,3\n" * 4 + CLEAN, encoding="utf-16"), header=5, encoding="utf-16")
    )
    assert_is_the_table(read_data(write(table(":")), separator=":"))
    path = write('a,y\n"1,234",1\n"2,500",2\n"7,125",4\n')
    with pytest.raises(ElmgenError, match="--decimal"):
        read_data(path)
    assert [read_data(path, decimal=mark).train.schema.minimum[0] for mark in ",."] == [1.234, 1234]


def test_columns_are_chosen_by_name_or_pattern(write):
    path = write(with_column("index", range(24)))
    assert read_data(path, "LIFE", features="index,t*").train.input_names == ("index", "temp")
    assert read_data(path, "temp", drop=["mode", "count"]).train.input_names == ("life",)
    assert read_data(path, ["temp", "life"]).train.target_names == ("temp", "life")
    assert len(read_data(path, categorical="temp").train.categories[0]) == 11


@pytest.mark.parametrize(
    ("name", "first", "step"), [("T", 20, 0.5), ("rise time", 1, 0.1), ("year", 1950, 1)]
)
def test_a_sweep_is_neither_a_clock_nor_a_row_number(write, name, first, step):
    text = f"{name},a,y\n" + "".join(f"{first + i * step},{i % 7},{i / 3}\n" for i in range(50))
    assert read_data(write(text)).train.input_names == (name, "a")


def test_a_lone_counting_input_is_a_calibration(write):
    assert read_data(write("n,y\n" + "".join(f"{i},{i / 3}\n" for i in range(50)))).train.input_names == (
        "n",
    )


def test_missing_values_are_filled_and_unlabelled_rows_dropped(write):
    path = write("a;m;y\n1,0;x;1,5\n-200,0;x;2,5\n5;;3,5\n6;z;-200\n9;z;\nn/a;w;4,5\n")
    with pytest.warns(ElmgenWarning, match="3 missing"):
        data = read_data(path, missing=[-200]).train
    assert data.sample(9)[0].tolist() == [[1, 1], [3, 1], [5, 1], [3, 0]]


@pytest.mark.parametrize(
    ("labels", "task", "classes"),
    [
        (["0.0", "1.0"], None, (0, 1)),
        (["40", "10", "", "20"], None, (10, 20, 40)),
        (["20.0", "25.0"], None, ()),
        (["20.0", "25.0"], "classification", (20, 25)),
        (["0.5", "2"], "classification", (0.5, 2.0)),
        (["0", "1"], "regression", ()),
        (["TRUE", "false"], None, (False, True)),
        (["none", '1/2" pipe'], None, ('1/2" pipe', "none")),
        (["1", "2", "other"], "classification", ("1", "2", "other")),
    ],
)
def test_labels(write, labels, task, classes):
    text = "a,y\n" + "".join(f"{i * i % 13},{labels[i % len(labels)]}\n" for i in range(24))
    assert repr(read_data(write(text), task=task).train.classes) == repr(classes)


@pytest.mark.parametrize("slip", ["Idle", "idle.", "\uff49dle"])
def test_another_spelling_is_the_same_category(write, slip):
    assert_is_the_table(read_data(write(CLEAN.replace("idle", slip, 1))))


def test_two_letters_that_are_both_common_may_differ_in_case_alone(write):
    text = CLEAN.replace("idle", "Co").replace("run", "CO")
    assert read_data(write(text)).train.categories == {2: ("CO", "Co")}


def test_rows_are_grouped_by_time_or_by_column(write):
    path = write(with_column("day", [f"2024-01-{24 - i:02}" for i in range(24)]))
    assert np.all(np.diff(read_data(path, time="day").train.split.times) < 0)
    grouped = read_data(path, group="mode").train
    assert grouped.input_names == ("temp", "count") and grouped.split.recordings.tolist() == [0, 1] * 12


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "has no rows"),
        (table(rows=[]), {}, "no rows of data"),
        (CLEAN + "1.5,9", {}, "line 26: 2 cells"),
        (CLEAN + "1,5,900,run,2.5\n", {}, "line 26: 5 cells"),
        (table(rows=[[1, 5, *row[1:]] for row in ROWS]), {}, "4 names head rows of 5 cells"),
        (CLEAN.replace("run", '"run', 1), {}, "line 3: a cell has no end"),
        (table(rows=[]) + "ERR,ERR,run,1\n" + BODY, {}, "line 2, column 'temp': 'ERR'"),
        (CLEAN + "1,2,run,inf\n", {}, "line 26, column 'life': 'inf' is infinite"),
        (CLEAN.replace("-4.25", "hot", 1), {}, "line 2, column 'temp': 'hot'"),
        (with_column("u", [f"{i}.5 V" for i in range(24)]), {}, "'0.5 V' is not a plain number"),
        (CLEAN, {"label": "lief"}, "Did you mean 'life'"),
        (CLEAN, {"label": "life", "features": "life"}, "cannot be the label and also"),
        (CLEAN, {"label": ["life", "mode"]}, "'mode' holds text"),
        (SAME["dates"], {"label": "day"}, "holds dates"),
        (SAME["dates"], {"features": "day"}, "cannot be an input"),
        (SAME["dates"], {"time": "day"}, "--split time"),
        (CLEAN, {"time": "temp", "group": "mode"}, "only one"),
        (CLEAN, {"encoding": "latin-99"}, "unknown encoding"),
        ("y\n1\n2\n", {}, "no columns to learn from"),
    ],
)
def test_a_bad_table_gets_a_message(write, text, options, message):
    with pytest.raises(ElmgenError, match=re.escape(message)):
        read_data(write(text), **options)


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.npz", "a.csv"])
def test_a_file_that_is_not_what_its_name_says_gets_a_message(write, name):
    with pytest.raises(ElmgenError, match=r"damaged|not utf-8"):
        read_data(write("25 °C", name, "cp1252"))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1 234,5", 1234.5),
        ("1'234.5", 1234.5),
        ("0,125", 0.125),
        ("0x1F", 31),
        ("1,2,3", None),
        ("10²", None),
    ],
)
def test_numbers(text, value):
    assert number(text) == value


@pytest.mark.filterwarnings("ignore::elmgen.ElmgenWarning")
def test_public_files_as_published(data_dir):
    air = read_data(data_dir / "AirQualityUCI.csv", "CO(GT)", missing=-200).train
    assert (air.n_rows, air.n_inputs) == (7662, 12) and air.schema.minimum.min() > -200
    rooms = read_data(data_dir / "occupancy_training.txt").train
    assert np.allclose(rooms.sample(9000)[0], np.load(data_dir / "occupancy.npz")["X_train"])
