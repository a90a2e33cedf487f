"""`verify` passes right C, catches wrong C, and never shows a check that did not run as passed."""

import json
import re
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from elmgen import ElmgenError, verify
from elmgen.cli import main
from elmgen.runners import compilers
from elmgen.targets import AVR, I386, M4, TARGETS
from tests.random_models import shaped_model


def command(model, folder, *arguments):
    model.save(folder / "model.npz")
    return CliRunner().invoke(main, ["verify", str(folder / "model.npz"), *map(str, arguments)])


def edit(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text(), count=1)
    assert count == 1
    path.write_text(text)


def test_all_four_precisions_on_three_cores(need_core, regressor, sensors, tmp_path):
    need_core(M4), need_core(I386)
    np.savez(tmp_path / "rows.npz", X=sensors[0], y=sensors[1])
    result = command(regressor, tmp_path, "--target", "stm32f4", "--data", tmp_path / "rows.npz", "--json")
    assert result.exit_code == 0, result.output
    report = json.loads(result.stdout)
    assert [(check["precision"], check["core"], check["outcome"]) for check in report["checks"]] == [
        (precision, core, "passed")
        for precision in ("int8", "int16", "float", "double")
        for core in ("host", "i386", "cortex-m4")
    ]
    errors = {name: distance["largest_error"] for name, distance in report["distances"].items()}
    assert errors["int16"] > errors["float"] > errors["double"]
    expected = np.sqrt(np.mean((regressor.decision(sensors[0], "int8")[:, 0] - sensors[1]) ** 2))
    assert report["distances"]["int8"]["score"]["rmse"] == pytest.approx(expected)


@pytest.mark.parametrize("target", {target.core: name for name, target in TARGETS.items()}.values())
def test_every_entry_point_runs_as_each_cores_own_code(need_core, classifier, target):
    need_core(TARGETS[target].core)
    report = verify(classifier, target, "int8", on=["target"])
    assert report, report.problem
    (check,) = report.checks
    entries = "predict classify predict_proba predict_fixed classify_fixed quantize_input"
    assert sorted(check.rows) == sorted(f"elm_{entry}" for entry in entries.split())


def test_a_classifier_is_scored_through_the_c(classifier, images):
    X, y = images
    y = np.where(np.arange(len(y)) % 4, y, 5)  # a class that the model never saw
    with pytest.warns(UserWarning, match="not trained on the class 5"):
        report = verify(classifier, "host", "int8", data=X, y=y, on=["host"])
    predicted = classifier.classes_[classifier.decision(X, "int8").argmax(axis=1)]
    assert report.distances["int8"].score["accuracy"] == np.mean(predicted == y) > 0.7
    assert report.checks[0].rows["elm_predict"] > len(X)


@pytest.mark.parametrize("precision", ["int8", "float"])
def test_one_altered_weight_is_caught(need_core, classifier, tmp_path, precision):
    need_core(M4)
    classifier.build(tmp_path, "stm32f4", precision, name="gas")
    assert verify(classifier, "stm32f4", sources=tmp_path, on=["target"])
    number = r"(\w*weights\w*\[[^=]*= \{\s*)(-?[\d.e-]+|0x[0-9a-f]+)"

    def nudged(found):
        return found[1] + (str(float(found[2]) * 1.001) if "." in found[2] else str(int(found[2], 0) ^ 1))

    edit(tmp_path / "gas_predict.c", number, nudged)
    result = command(classifier, tmp_path, "--target", "stm32f4", "--sources", tmp_path)
    assert result.exit_code == 1
    assert re.search(r"gas_predict differs on \w+ row \d+: output \d is .* in C and", result.stderr)
    assert re.search(r"cortex-m4 .* FAILED", result.stdout)
    assert "passed" not in result.stdout
    assert "Verified" not in result.stdout


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("if (x[1] != x[1]) s = 0;", "NaN: the status is OK in C and INVALID_INPUT"),
        ("if (s == 1) y[0] = -y[0];", r"output 0 is nan \(0xffc00000\) in C and nan \(0x7fc00000\)"),
        ("if (x[2] > 0 && x[2] < 1e-40f) s = 2;", "at a subnormal"),
        ("if (s == 2) { float z[3] = {x[0] * 0.9999997f, x[1], x[2]}, w; s = sound(z, &w); }", "its range"),
    ],
)
def test_a_fault_at_one_edge_is_caught(regressor, tmp_path, fault, message):
    regressor.build(tmp_path, "generic", "float")
    source = tmp_path / "elm_predict.c"
    edit(source, r"elm_status_t elm_predict\(", "static elm_status_t sound(")
    with source.open("a") as file:
        signature = "elm_status_t elm_predict(const float *x, float *y)"
        file.write(f"{signature} {{ int s = sound(x, y); {fault} return (elm_status_t)s; }}\n")
    report = verify(regressor, sources=tmp_path, on=["host"])
    assert report.outcome == "failed"
    assert re.search(message, report.problem)
    assert not report.distances


def test_folders_that_cannot_be_checked(regressor, classifier, tmp_path):
    with pytest.raises(ElmgenError, match="no such folder"):
        verify(regressor, sources=tmp_path / "absent")
    with pytest.raises(ElmgenError, match="holds no elmgen build"):
        verify(regressor, sources=tmp_path)
    classifier.build(tmp_path, name="other")
    with pytest.raises(ElmgenError, match="another model"):
        verify(regressor, sources=tmp_path)
    regressor.build(tmp_path, precision="float", name="a")
    with pytest.raises(ElmgenError, match="is float, not int8"):
        verify(regressor, precision="int8", sources=tmp_path)
    regressor.build(tmp_path, name="b")
    with pytest.raises(ElmgenError, match="--name: a, b"):
        verify(regressor, sources=tmp_path)
    edit(tmp_path / "a_predict.c", r"\Z", "not C")
    assert "compiling a_predict.c" in verify(regressor, sources=tmp_path, name="a", on=["host"]).problem


def test_a_missing_emulator_is_not_a_pass(regressor, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "unicorn", None)
    result = command(regressor, tmp_path, "--target", "stm32f4", "--precision", "float")
    assert result.exit_code == 3
    assert re.search(r"host .* passed", result.stdout)
    assert re.search(r"cortex-m4 .* not run", result.stdout)
    assert re.search("stm32f4 is not verified: .*pip install unicorn", result.stderr)


def test_with_no_compiler_it_says_what_to_install(regressor, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setattr(compilers, "has_module", lambda _: False)
    result = command(regressor, tmp_path, "--target", "host")
    assert result.exit_code == 3
    assert "passed" not in result.stdout
    assert "pip install ziglang" in result.stderr


def test_m32_says_where_it_cannot_run(regressor, monkeypatch):
    monkeypatch.setattr("platform.machine", lambda: "aarch64")
    report = verify(regressor, "host", "float")
    assert report
    assert [(check.outcome, check.reason) for check in report.checks if check.core == "i386"] == [
        ("not run", "only an x86 computer can run -m32 programs")
    ]
    assert verify(regressor, "m32", "float", on=["target"]).outcome == "incomplete"


def test_double_is_not_run_on_an_avr(need_core, regressor):
    need_core(AVR)
    report = verify(regressor, "atmega328p", on=["target"])
    assert report
    assert [check.outcome for check in report.checks] == ["passed"] * 3 + ["not run"]
    with pytest.raises(ElmgenError, match="no 64-bit double"):
        verify(regressor, "atmega328p", "double")


def test_rows_without_labels_are_checked_and_not_scored(regressor, tmp_path):
    (tmp_path / "rows.csv").write_text("x0,x1,x2\n20,101325,0\n21,,0\n19,0,0\n")
    report = verify(regressor, "host", "float", data=tmp_path / "rows.csv", on=["host"])
    distance = report.distances["float"]
    assert (distance.rows, distance.flagged, distance.score) == (1, 2, None)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--target", "stm32f5"], "unknown target"),
        (["--target", "host", "--precision", "int4"], "unknown precision"),
        (["--target", "host", "--data", "absent.csv"], "no such file"),
        (["--target", "host", "--cflags", "'"], "--cflags"),
    ],
)
def test_bad_arguments_get_one_message(regressor, tmp_path, arguments, message):
    result = command(regressor, tmp_path, *arguments)
    assert result.exit_code == 1
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1


def test_edited_c_that_crashes_is_a_failed_check(tmp_path):
    model, _ = shaped_model(np.random.default_rng(0), 2, [], 1)
    source = tmp_path / model.build(tmp_path, "generic", "float").source
    source.write_text(source.read_text().replace("return status;", "return *(volatile elm_status_t *)8;"))
    assert "running elm_predict crashed: Segmentation" in verify(model, sources=tmp_path, on=["host"]).problem
