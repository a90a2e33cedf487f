"""A command replaces only the kind of file that it writes, and none of its inputs."""

import os
from pathlib import Path

import numpy as np
import pytest

from elmgen import ElmgenError, Linear, load, write_report
from tests.saved_models import elmgen

pytestmark = pytest.mark.filterwarnings("ignore::elmgen.ElmgenWarning")

X = np.random.default_rng(0).normal(size=(80, 2))
COMMANDS = {
    "train": "train d.csv --label y --model linear -o",
    "predict": "predict m.npz d.csv -o",
    "report": "report m.npz --target stm32f4 --no-run -o",
}


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = (f"{a:.3f},{b:.3f},{a + b * b:.2f},{'on' if a > 0 else 'off'}\n" for a, b in X)
    Path("d.csv").write_text("a,b,y,pump\n" + "".join(lines))
    for label, name in (("y", "m.npz"), ("pump", "pump.npz")):
        assert not elmgen(f"train d.csv --label {label} --features a,b --model linear -o {name}").exit_code


def assert_kept(command, path, message="left alone"):
    before, result = Path(path).read_bytes(), elmgen(command)
    assert (result.exit_code, Path(path).read_bytes()) == (1, before)
    assert message in result.stderr


@pytest.mark.parametrize("name", COMMANDS)
def test_only_its_own_kind_or_an_empty_file_is_replaced(name):
    np.savez("data.npz", X=X, y=X[:, 0])
    Path("data.npz").rename("arrays")
    Path("page.html").write_text("<!DOCTYPE html>\n<p>Notes on elmgen</p>")
    Path("table").write_bytes(Path("d.csv").read_bytes())
    Path("link").symlink_to("table")
    for other, command in COMMANDS.items():
        Path(other).touch()
        assert not elmgen(f"{command} {other}").exit_code
    for path in {"arrays", "page.html", "table", "link", *COMMANDS} - {name}:
        assert_kept(f"{COMMANDS[name]} {path}", path)
    assert not elmgen(f"{COMMANDS[name]} {name}").exit_code


def test_the_refusal_comes_before_the_data_is_read():
    assert_kept("train missing.csv --label y -o d.csv", "d.csv")


def test_a_damaged_model_can_be_trained_again():
    Path("m.npz").write_bytes(Path("m.npz").read_bytes()[:900])
    assert not elmgen(f"{COMMANDS['train']} m.npz").exit_code


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_no_input_is_replaced_under_another_name(link):
    Path("g").mkdir()
    link(Path("d.csv").resolve(), "g/model.h")
    for command in (
        f"{COMMANDS['train']} g/model.h",
        f"{COMMANDS['predict']} g/model.h",
        f"{COMMANDS['report']} g/model.h --data d.csv",
        f"{COMMANDS['report']} g/model.h --self-test-data d.csv",
        "build m.npz --target generic --self-test-data d.csv -o g",
    ):
        assert_kept(command, "d.csv", "also an input")


def test_python_keeps_the_same_rule():
    table = Path("d.csv").read_bytes()
    with pytest.raises(ElmgenError, match="not an elmgen model"):
        Linear().fit(X, X[:, 0]).save("d.csv")
    with pytest.raises(ElmgenError, match="not an elmgen report"):
        write_report("m.npz", "d.csv", run=False)
    assert Path("d.csv").read_bytes() == table
    load("m.npz").save("m.npz")


@pytest.mark.parametrize("name", ["p.csv", "p.tsv", "p.json"])
def test_predictions_replace_predictions(name):
    for options in ("m.npz", "m.npz --novelty", "m.npz", "pump.npz", "pump.npz --probabilities", "m.npz"):
        result = elmgen(f"predict {options} d.csv -o {name}")
        assert not result.exit_code, result.stderr


@pytest.mark.parametrize("options", ["m.npz", "pump.npz", "pump.npz --probabilities"])
def test_predictions_without_a_status_are_replaced_too(options):
    lines = elmgen(f"predict {options} d.csv").stdout.splitlines()
    Path("p.csv").write_text("".join(line.rpartition(",")[0] + "\n" for line in lines))
    assert not elmgen(f"predict {options} d.csv -o p.csv").exit_code


@pytest.mark.parametrize(
    "text",
    [
        "y\n1.2345678901234567\n2.3456789012345678\n",
        "y,note\n1.5,first\n",
        "y,status\n1.5,ok\n2.5,broken\n",
        "temp,hum,status\n21.5,40,ok\n",
        "a,b,status\n1.2345678901234567,2.3456789012345678,ok\n",
        '{"columns": ["y"], "data": [[1.5]]}',
        "\n",
    ],
)
def test_a_table_that_resembles_predictions_is_kept(text):
    Path("mine.csv").write_text(text)
    assert_kept("predict m.npz d.csv -o mine.csv", "mine.csv")
