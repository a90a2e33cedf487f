"""train, predict, evaluate, inspect and targets, as a user runs them."""

import csv
import io
import json
import subprocess
import sys
from inspect import signature
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import elmgen
from elmgen.cli import main
from elmgen.cli.train import train

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 2)).round(3)
LABELS = np.where(X[:, 0] > 0, '=HYPERLINK("x")', "ok, 25 °C")


def run(line, status=0):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, labels in (("life.csv", X @ [2, 3] + 1), ("state.csv", LABELS)):
        with Path(name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("id", "a", "b", "y"), *zip(range(120), *X.T, labels, strict=True)])
    return tmp_path


def test_a_regression_from_training_to_predictions():
    trained = run("train life.csv --model linear --entry fixed -o m.npz")
    assert "left out column 'id'" in trained.stderr and "RMSE" in trained.stdout
    assert elmgen.load("m.npz").entry == "fixed"
    Path("new.csv").write_text("b;a\n1;0,5\n2;\n")
    predicted = run("predict m.npz new.csv")
    assert "Warning: filled in 1 missing" in predicted.stderr
    expected = [5, 7 + 2 * np.median(X[:, 0])]
    assert np.loadtxt(io.StringIO(predicted.stdout), skiprows=1, delimiter=",", usecols=0) == pytest.approx(
        expected
    )
    assert json.loads(run("predict m.npz new.csv --json").stdout)["predictions"] == pytest.approx(expected)
    exact, coarse = (
        json.loads(run(f"evaluate m.npz life.csv --json {p}").stdout) for p in ("", "--precision int8")
    )
    assert exact["rmse"] < 1e-12 < coarse["rmse"] < 0.1


def test_a_classifier_writes_its_labels_as_text():
    report = json.loads(run("train state.csv --hidden 20 --json").stdout)
    assert report["held_out"]["accuracy"] > 0.9
    run("predict model.npz state.csv --probabilities -o out.csv")
    with Path("out.csv").open(encoding="utf-8", newline="") as file:
        _, *rows = csv.reader(file)
    assert {row[0] for row in rows} == {'\'=HYPERLINK("x")', "ok, 25 °C"}
    model = elmgen.load("model.npz")
    assert np.allclose(np.array(rows)[:, 1:-1].astype(float), model.predict_proba(X))
    assert json.loads(run("predict model.npz state.csv --json").stdout)["predictions"] == list(
        model.predict(X)
    )
    assert "Confusion matrix" in run("evaluate model.npz state.csv").stdout


def test_the_same_table_saved_another_way_gives_the_same_file():
    text = Path("life.csv").read_text().replace(",", ";").replace(".", ",")
    Path("other.csv").write_text(f"Bench 4\n\n{text};;;\n", encoding="utf-8-sig")
    for name in ("life", "other"):
        run(f"train {name}.csv --hidden 16 -o {name}.npz")
    assert Path("life.npz").read_bytes() == Path("other.npz").read_bytes()


def test_inspect_shows_the_variance_kept_and_each_precision():
    run("train life.csv --hidden 16 --components 1")
    text = run("inspect model.npz").stdout
    assert "of the variance kept" in text and text.count("against float64") == 4
    found = json.loads(run("inspect model.npz --json").stdout)
    assert [item["name"] for item in found["inputs"]] == ["a", "b"]
    assert found["precisions"]["double"]["keeps_accuracy"]


def test_targets():
    assert "168 MHz" in run("targets").stdout
    assert {t["name"]: t["flash"] for t in json.loads(run("targets --json").stdout)}["stm32f4"] == 1 << 20


def test_every_setting_of_the_learners_is_an_option():
    settings = {*signature(elmgen.ELM).parameters, *signature(elmgen.Linear).parameters}
    assert settings <= {option.name for option in train.params}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train absent.csv", "no such file"),
        ("train .", "it is a folder"),
        ("train life.csv life.csv", "given twice"),
        ("train life.csv -o ./life.csv", "would be overwritten"),
        ("train life.csv --label z", "unknown column 'z'"),
        ("train life.csv --model linear --hidden 5", "--hidden does not apply"),
        ("train life.csv --scheme fancy", "fancy"),
        ("train life.csv --hidden 99999999", "limit"),
        ("train life.csv --validation 2", "from 0 to 0.5"),
        ("train life.csv --integer-inputs", "declared to be integers"),
        ("train model.npz -o other.npz", "is a model"),
        ("train life.csv --model linear -o life.csv/m.npz", "cannot write"),
        ("predict life.csv model.npz", "not a model"),
        ("predict model.npz life.csv -o model.npz", "would be overwritten"),
        ("predict model.npz life.csv -o life.csv", "would be overwritten"),
        ("predict model.npz life.csv --precision int4 -o answers.csv", "unknown precision"),
        ("predict model.npz life.csv --probabilities -o answers.csv", "only a classifier"),
        ("predict model.npz life.csv -o out.xlsx", "cannot be written as"),
        ("evaluate model.npz state.csv", "line 2, column 'y'"),
        ("inspect absent.npz", "cannot read"),
    ],
)
def test_bad_input_gets_one_message_and_changes_no_file(folder, line, message):
    run("train life.csv --model linear --validation 0")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = run(line, status=1)
    assert (
        result.stdout == ""
        and result.stderr.count("Error: ") == 1
        and message in result.stderr.splitlines()[-1]
    )
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (KeyboardInterrupt(), 130, "Interrupted"),
        (MemoryError(), 1, "out of memory"),
        (OSError(5, "Bad"), 1, "Bad"),
    ],
)
def test_trouble_from_outside_gets_one_message(monkeypatch, error, status, message):
    def fail(*_):
        raise error

    monkeypatch.setattr(elmgen.ELM, "fit", fail)
    assert message in run("train life.csv --model elm", status).stderr


def test_help_loads_no_numpy():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "elmgen", "--help"], capture_output=True
    )
    assert b"train" in result.stdout and b"numpy" not in result.stderr
