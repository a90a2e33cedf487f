"""Training on windows, from the log to the commands that use the model."""

import json
import re

import numpy as np
import pytest
from click.testing import CliRunner

from elmgen import ELM, Auto, ElmgenError, Linear, inspect_model, read_data, train, window_data
from elmgen.cli import main
from tests.firmware.tools import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::elmgen.ElmgenWarning")


def machine(telling, count=300, length=64, seed=0):
    """Windows × samples × 2 channels of two classes. Only the second channel tells them apart."""
    rng = np.random.default_rng(seed)
    y, noise = np.arange(count) % 2, rng.normal(size=(count, length, 2))
    if "tone" in telling:
        angles = np.outer(1.45 + 0.25 * y, np.arange(length)) + rng.uniform(0, 7, (count, 1))
        noise[:, :, 1] += 2 * np.sin(angles)
    if "level" in telling:
        noise[:, :, 1] *= 1 + telling["level"] * y[:, None]
    return noise, y


def features(model):
    return inspect_model(model)["window"]["features"]


@pytest.mark.parametrize(
    "learner", [Linear(), Linear(degree=2), ELM(n_hidden=40), Auto(effort=0.1)], ids=repr
)
def test_every_learner_takes_windows(learner):
    model = train(window_data(*machine({"tone": 1}), 64), learner)
    X, y = machine({"tone": 1}, seed=1)
    assert model.report["held_out"]["accuracy"] > 0.97
    for precision in ("int16", "float"):
        assert np.mean(model.decision(X.reshape(len(X), -1), precision).argmax(axis=1) == y) > 0.97
    assert learner.score(X.reshape(len(X), -1), y) > 0.97


def test_training_keeps_only_what_earns_its_cycles():
    tone, level = (
        features(train(window_data(*machine({what: 3}), 64), Linear())) for what in ("tone", "level")
    )
    assert any("channel1 bins" in name for name in tone)
    assert not any("bin" in name for name in level)
    assert not any(name.startswith("channel0") for name in tone + level)


def test_named_features_are_all_kept():
    data = window_data(*machine({"level": 3}), 64, window_features="rms,crossings")
    assert features(train(data, Linear())) == [
        f"channel{c} {n}" for c in (0, 1) for n in ("rms", "crossings")
    ]


def test_a_budget_too_small_for_the_spectrum_gives_it_up():
    data = window_data(*machine({"tone": 1, "level": 0.2}, length=128), 128)
    free = train(data, Auto(effort=0.1, target="stm32f4"))
    budget = int(0.7 * free.generate("stm32f4").cost.mean_cycles)
    tight = train(data, Auto(effort=0.1, target="stm32f4", max_mean_cycles=budget))
    assert any("bin" in name for name in features(free))
    assert not any("bin" in name for name in features(tight))
    assert tight.generate("stm32f4").cost.mean_cycles <= budget
    assert tight.report["held_out"]["accuracy"] > 0.7


def test_a_model_of_windows_takes_no_more_rows():
    learner = Linear().fit(window_data(*machine({"level": 3}), 64).train)
    with pytest.raises(ElmgenError, match="train on all the windows"):
        learner.partial_fit(np.ones((1, 128)), [0])


def test_every_command_takes_the_log_that_training_took(tmp_path, need_core, monkeypatch):
    X, y = machine({"tone": 1}, count=40, length=160)
    lines = (f"{a:.4f},{b:.4f},{('good', 'worn')[c]}" for rows, c in zip(X, y, strict=True) for a, b in rows)
    (tmp_path / "log.csv").write_text("\n".join(["x,y,state", *lines]))
    monkeypatch.chdir(tmp_path)

    def run(command):
        result = CliRunner().invoke(main, [*command.split(), "--json"], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    assert run("train log.csv --window 64 --hop 32 --model linear")["held_out"]["accuracy"] > 0.95
    scored = run("evaluate model.npz log.csv")
    assert (scored["rows"], scored["drift"]) == (40 * 4, [])
    assert len(run("predict model.npz log.csv")["predictions"]) == (40 * 160 - 64) // 32 + 1
    assert [channel["name"] for channel in run("inspect model.npz")["inputs"]] == ["x", "y"]
    run("verify model.npz --target generic --precision int16 --data log.csv")
    assert "199 rows" in run("bench model.npz --target generic --data log.csv")["rows"]
    influences = run("report model.npz --target stm32f4 --no-run --data log.csv")["influences"]
    assert influences[0]["name"] in (tmp_path / "report.html").read_text()


def test_the_python_in_the_manual_runs(capsys):
    page = (ROOT / "docs" / "windows.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert capsys.readouterr().out == "['rough']\n"


def test_bearing_faults_are_told_from_raw_vibration(data_dir):
    data = read_data(data_dir / "cwru_raw.npz", window=512)
    model, (rows, labels) = train(data, Linear()), data.test.sample(470)
    for precision in ("int8", "int16", "float"):
        assert np.mean(model.decision(rows, precision).argmax(axis=1) == labels) >= 0.99
