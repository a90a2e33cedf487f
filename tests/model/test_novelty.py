import json

import numpy as np
import pytest

import elmgen
from elmgen import ELM, Anomaly, ElmgenError, Linear, load
from elmgen.cli import main


def ring(rng, count):
    angle = rng.uniform(0, 2 * np.pi, count)
    return np.column_stack([np.cos(angle), np.sin(angle)]) + 0.05 * rng.standard_normal((count, 2))


def correlated(rng, count, width=60):
    mixing = np.random.default_rng(0).normal(size=(3, width))
    return rng.normal(size=(count, 3)) @ mixing + 0.2 * rng.normal(size=(count, width))


SOURCES = {
    "ring": ring,
    "heavy tails": lambda rng, count: rng.standard_t(3, (count, 5)),
    "skewed": lambda rng, count: rng.lognormal(size=(count, 12)) * np.logspace(-9, 9, 12),
    "wide": correlated,
}


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
@pytest.mark.parametrize("n_rows", [200, 2400])
def test_the_false_alarm_rate_holds_on_new_rows(source, n_rows):
    rng, rates = np.random.default_rng(0), np.array([0.05, 0.01, 0.001])
    found = []
    for _ in range(6):
        model = Anomaly().fit(source(rng, n_rows)).model_
        scores = model.novelty(source(rng, 4000), "float")
        found.append([np.mean(scores > model.novelty_threshold(rate)) for rate in rates.tolist()])
    assert (np.mean(found, axis=0) <= rates).all()
    assert np.mean(found, axis=0)[0] > 0.005


def test_it_holds_for_a_log_whose_neighbours_are_alike():
    rng = np.random.default_rng(0)
    log = np.repeat(rng.normal(size=(150, 12)), 10, axis=0) + 0.01 * rng.normal(size=(1500, 12))
    assert Anomaly(0.05).fit(log).predict(rng.normal(size=(4000, 12))).mean() < 0.075


def test_inputs_that_are_each_in_range_can_be_novel_together(tmp_path):
    rng = np.random.default_rng(0)
    rows = ring(rng, 1000)
    ELM(n_hidden=300).fit(rows, rows[:, 0]).save(tmp_path / "model.npz")
    model, hole = load(tmp_path / "model.npz"), rng.uniform(-0.3, 0.3, (100, 2))
    assert not model.status(hole).any()
    assert (model.novelty(hole) > model.novelty_threshold()).all()


def test_many_inputs_are_judged_by_their_correlation():
    rng = np.random.default_rng(0)
    detector = Anomaly().fit(correlated(rng, 600))
    assert detector.predict(rng.permuted(correlated(rng, 200), axis=0)).all()


def test_an_anomaly_model_scores_as_its_novelty_does():
    rng = np.random.default_rng(0)
    detector, rows = Anomaly(0.05).fit(ring(rng, 500) + 1e5), rng.uniform(-3, 3, (200, 2)) + 1e5
    scores = detector.model_.decision(rows, "double")
    assert scores[:, 0] == pytest.approx(detector.threshold_)
    assert scores[:, 1] == pytest.approx(detector.novelty(rows))
    assert np.array_equal(detector.predict(rows), detector.novelty(rows) > detector.threshold_)
    assert detector.model_.generate("rp2040").precision == "float"


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs elmgen in a folder that holds healthy.csv and labelled.csv, and gives its JSON or its error."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    np.savetxt("healthy.csv", ring(rng, 600), delimiter=",", header="a,b", comments="")
    lines = [f"{a},{b},{state}" for state in ("idle", "running") for a, b in ring(rng, 300)]
    lines += [f"{a},{b},jammed" for a, b in rng.uniform(-0.3, 0.3, (100, 2))]
    (tmp_path / "labelled.csv").write_text("\n".join(["a,b,state", *lines]))

    def run(line):
        try:
            main([*line.split(), "--json"])
        except SystemExit as stop:
            if stop.code:
                return capsys.readouterr().err
        return json.loads(capsys.readouterr().out)

    return run


def test_training_on_a_table_with_no_label(command):
    report = command("train healthy.csv --task anomaly --false-alarms 0.05")
    assert (report["inputs"], report["rows"]) == (2, 600)
    assert 0.94 < report["held_out"]["accuracy"] < 1
    assert command("predict model.npz labelled.csv")["predictions"][-100:] == [1] * 100
    answers = command("predict model.npz labelled.csv --novelty")
    assert answers["columns"] == ["anomaly", "novelty", "novel"]
    assert all(
        flag == novel == (score > report["threshold"]) for flag, score, novel in answers["predictions"]
    )


def test_training_on_the_healthy_rows_of_a_labelled_table(command):
    report = command("train labelled.csv --task anomaly --healthy idle --healthy running")
    assert report["rows"] == 600
    for scores in (report["held_out"], command("evaluate model.npz labelled.csv --precision float")):
        healthy, faulty = scores["classes"]
        assert (healthy["rows"], faulty["rows"]) == (600, 100)
        assert healthy["recall"] > 0.98
        assert faulty["recall"] == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("labelled.csv --task anomaly --label state", "say which are healthy, as in --healthy idle"),
        ("labelled.csv --task anomaly --healthy idel", "Did you mean 'idle'"),
        ("labelled.csv --healthy idle", "--task anomaly"),
        ("healthy.csv --task anomaly --hidden 8", "--hidden does not apply"),
        ("healthy.csv --task anomaly --false-alarms 5", "must be a share"),
        ("healthy.csv --false-alarms 0.1", "belongs to --task anomaly"),
    ],
)
def test_wrong_options_name_the_cure(command, line, message):
    assert message in command(f"train {line}")


def test_what_has_no_score_says_why():
    rows = ring(np.random.default_rng(0), 200)
    with pytest.raises(ElmgenError, match="at least 50 training rows, and has 30"):
        Linear().fit(rows[:30], rows[:30, 0]).model_.generate(novelty=True)
    with pytest.raises(ElmgenError, match="add --novelty"):
        Linear().fit(rows, rows[:, 0]).model_.generate(false_alarms=0.1)
    with pytest.raises(ElmgenError, match="use float"):
        Anomaly().fit(rows).model_.generate(precision="int8")


def test_faulty_bearings_are_found_from_healthy_windows_alone(data_dir):
    data = elmgen.read_data(data_dir / "cwru_raw.npz", task="anomaly", healthy=0, window=512)
    healthy, faulty = elmgen.train(data, Anomaly()).report["held_out"]["classes"]
    assert healthy["recall"] >= 0.98
    assert faulty["recall"] >= 0.99


@pytest.mark.parametrize("states", [3, 8])
def test_a_machine_with_a_few_tight_states_is_odd_between_them(states):
    rng = np.random.default_rng(0)
    centres = 100 * rng.normal(size=(states, 3))

    def running(count):
        return centres[rng.integers(states, size=count)] + rng.normal(size=(count, 3))

    detector = Anomaly().fit(running(3000))
    assert detector.predict(running(3000)).mean() < 0.02
    assert detector.predict((centres + np.roll(centres, 1, axis=0)) / 2).mean() > 0.7
