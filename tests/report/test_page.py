import base64
import json
import subprocess
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import elmgen
from elmgen import ELM, ElmgenError, ElmgenWarning, Linear, datasets, write_report
from elmgen.backend import emit
from elmgen.cli import main
from elmgen.report.views import view_of
from elmgen.targets import M4

ODD = [
    "</td><script>alert(1)</script>",
    '"><img src=x onerror=alert(1)>',
    "$\\frac{ 轴承 &amp; */",
    "_a\x01{{ 7*7 }}",
]


class Page(HTMLParser):
    """What a browser would find in a page."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.pictures = set(), [], []
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(" ".join(self.texts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        assert not {"href", "onerror"} & dict(attributes).keys()
        if source := dict(attributes).get("src"):
            picture = ElementTree.fromstring(
                base64.b64decode(source.removeprefix("data:image/svg+xml;base64,"))
            )
            self.pictures.append({node.text for node in picture.iter("{http://www.w3.org/2000/svg}text")})

    def handle_data(self, text):
        self.texts.append(text)


@pytest.fixture
def page(tmp_path):
    def written(model, target="stm32f4", **options):
        found = write_report(model, tmp_path / "report.html", target, **{"run": False, **options})
        return Page(tmp_path / "report.html"), found

    return written


@pytest.fixture
def report(tmp_path, monkeypatch):
    """Runs the command on a linear model of bearing life."""
    monkeypatch.chdir(tmp_path)
    X, life = datasets.bearing_life(200)
    frame = pd.DataFrame(X, columns=datasets.BEARING_INPUTS).assign(life=life)
    frame[150:].to_csv("test.csv", index=False)
    Linear().fit(frame[:150].drop(columns="life"), frame.life[:150]).save("model.npz")
    return lambda *more: CliRunner().invoke(main, ["report", "model.npz", "--target", "stm32f4", *more])


def test_the_page_shows_what_evaluate_bench_and_verify_find(report, need_core, tmp_path):
    need_core(M4)
    result = report("--data", "test.csv", "--precision", "int16", "--json")
    assert result.exit_code == 0, result.output
    found, page, model = json.loads(result.stdout), Page(tmp_path / "report.html"), elmgen.load("model.npz")
    score = elmgen.evaluate(model, "test.csv", precision="int16")
    cost = elmgen.bench(model, "stm32f4", "int16", data="test.csv").entries["real"]
    assert found["precisions"]["int16"]["score"]["rmse"] == score["rmse"]
    assert f"int16 (chosen) {score['r2']:.5f} {score['rmse']:.4g}" in page.text
    assert f"{cost.flash:,} {cost.stack:,} {cost.mean:,.0f} {cost.worst:,.0f} elm_predict" in page.text
    assert "Mean cycles, modelled" in page.text
    assert (found["parity"]["outcome"], len(found["precisions"])) == ("passed", 4)
    assert "Bit-exact" in page.text
    assert f"load {model.report['coefficients']['values'][0][-1]:.7g} ±" in page.text
    assert {"actual life", "predicted", "residual"} <= page.pictures[0]

    code = next(text for text in page.texts if "#include" in text)
    model.build(".", "stm32f4", "int16")
    subprocess.run(["cc", "-Wall", "-Werror", "-fsyntax-only", "-xc", "-"], input=code, text=True, check=True)


def test_c_that_differs_fails_the_command_and_shows_on_the_page(report, monkeypatch, tmp_path):
    original = emit.render
    monkeypatch.setattr(
        emit, "render", lambda *a, **k: original(*a, **k).replace("return status;", "return 3;")
    )
    result = report("--target", "host")
    assert result.exit_code == 1
    assert "FAILED" in Page(tmp_path / "report.html").text


def test_with_no_compiler_costs_are_estimates_and_parity_is_not_claimed(report, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr("elmgen.runners.compilers.has_module", lambda _: False)
    result = report()
    assert result.exit_code == 0
    assert "not verified" in result.stderr
    text = Page(tmp_path / "report.html").text
    assert "Not verified" in text and "Flash, estimated" in text and "Bit-exact" not in text


def test_an_input_is_never_overwritten(report):
    assert "would be overwritten" in report("--data", "test.csv", "-o", "test.csv").stderr


def test_names_and_labels_stay_text(page):
    X, y = datasets.quadrants(300, 2)
    frame, labels = pd.DataFrame(X, columns=ODD[:2]), pd.Series(np.array(ODD)[y], name=ODD[0])
    shown, found = page(Linear().fit(frame, labels).model_, data=frame, y=labels)
    assert "script" not in shown.tags
    assert set(ODD) <= set(shown.texts)
    [picture] = shown.pictures
    assert {text.replace("\x01", " ") for text in ODD} <= picture
    assert np.sum(found["score"]["confusion"]) == 300
    assert " ".join(str(cell or "·") for cell in found["score"]["confusion"][0]) in shown.text


def test_decision_regions_lie_over_the_components():
    X, y = datasets.quadrants(1000)
    model = ELM(2, 50).fit(X, y).model_
    view = view_of(model, X)
    column, row = (
        np.searchsorted(axis, values) for axis, values in zip(view.axes, view.points.T, strict=True)
    )
    assert view.names == ("component 1", "component 2")
    assert np.mean(view.outputs[row, column].argmax(axis=1) == model.predict(X)) > 0.97


@pytest.mark.parametrize(
    ("n_inputs", "classifier", "labelled", "n_pictures"),
    [(1, False, True, 2), (1, True, True, 1), (2, False, True, 2), (2, False, False, 1), (3, True, False, 0)],
)
def test_each_kind_of_model_gets_its_pictures(page, n_inputs, classifier, labelled, n_pictures):
    X, y = datasets.quadrants(200, 3)
    X, y = X[:, :n_inputs], y if classifier else X[:, 0] ** 2
    shown, found = page(ELM(0, 20).fit(X, y).model_, data=X, y=y if labelled else None)
    assert len(shown.pictures) == n_pictures
    assert (found["score"] is not None) == labelled


def test_a_constant_target_is_drawn(page):
    X = np.column_stack([np.arange(9.0), np.ones(9)])
    shown, found = page(Linear().fit(X, np.full(9, 5.0)).model_, data=X, y=np.full(9, 5.0))
    assert (len(shown.pictures), found["score"]["r2"]) == (2, None)


def test_the_coefficients_of_an_import_are_in_the_users_units(page):
    X, life = datasets.bearing_life(200)
    pipeline = make_pipeline(PolynomialFeatures(2, include_bias=False), Ridge()).fit(X, life)
    table = page(elmgen.from_sklearn(pipeline, X, life))[1]["coefficients"]
    assert table["terms"][5:8] == ["x4", "x0^2", "x0*x1"]
    np.testing.assert_allclose(table["values"][0], [pipeline[1].intercept_, *pipeline[1].coef_], rtol=1e-6)


def test_a_network_shows_its_strongest_inputs_and_what_does_not_fit(page):
    X, y = datasets.quadrants(600, 8)
    model = ELM(0, 100).fit(X, y).model_
    with pytest.warns(ElmgenWarning, match="does not fit"):
        shown, found = page(model, "atmega328p", flash=1000)
    assert {item["name"] for item in found["influences"][:2]} == {"x0", "x1"}
    assert "does not fit" in shown.text and "no 64-bit double" in shown.text


@pytest.mark.parametrize("learner", ["linear", "classifier"])
def test_without_data_the_score_is_that_of_training(page, tmp_path, learner):
    X, y = datasets.quadrants(200, 3)
    np.savez(tmp_path / "rows.npz", X=X, y=y if learner == "classifier" else X[:, 0] ** 2)
    model = elmgen.train(elmgen.read_data(tmp_path / "rows.npz"), Linear())
    assert f"on 200 rows ({model.report['held_out']['method']})" in page(model)[0].text
    with pytest.raises(ElmgenError, match="damaged"):
        page(replace(model, report={"held_out": model.report["held_out"] | {"rows": "<b>"}}))
