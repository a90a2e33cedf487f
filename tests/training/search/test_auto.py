"""The whole search, at low effort."""

import json
import re

import numpy as np
import pytest
from click.testing import CliRunner

import elmgen
from elmgen import Auto, ElmgenError, ElmgenWarning, Linear
from elmgen.cli import main
from elmgen.runners.tools import Unavailable
from elmgen.targets import TARGETS
from elmgen.training.search import refinement
from elmgen.training.search.choice import NETWORKS
from elmgen.training.search.limits import Limits


def quick(*args, **options):
    return Auto(*args, **{"effort": 0.15, **options})


def chosen(fit):
    return fit.report_["search"]["model"]


def ridges(n_rows, seed=0):
    """Creases, which suit neither a polynomial nor random nodes."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, 6))
    y = np.abs(X[:, 0] + X[:, 1]) - np.abs(X[:, 2] - np.abs(X[:, 3])) + rng.normal(0, 0.1, n_rows)
    return X * [1, 1e-3, 1e4, 1, 1, 1] + 5, 1000 + 50 * y


def plane(n_rows, noise):
    rng = np.random.default_rng(1)
    X = rng.standard_normal((n_rows, 4))
    return X, X @ [1, -2, 3, 0.5] + 7 + rng.normal(0, noise, n_rows)


@pytest.fixture(scope="module")
def budgeted():
    return quick("stm32f4", max_cycles=500, max_flash=1000, max_ram=300, entry="fixed").fit(*ridges(6000))


@pytest.mark.parametrize(("n_rows", "noise"), [(300, 1), (6000, 1), (50, 0)])
def test_a_linear_problem_gets_a_linear_model_that_can_be_resumed(n_rows, noise):
    fit = quick().fit(*plane(n_rows, noise))
    assert chosen(fit)["kind"] == "linear"
    np.testing.assert_allclose(Linear.resume(fit.model_).coef_, [1, -2, 3, 0.5], atol=0.2 * noise + 1e-9)


def test_a_polynomial_gets_its_own_degree():
    X, y = plane(1000, 0.1)
    assert chosen(quick().fit(X, y + X[:, 0] * X[:, 1] * X[:, 2]))["kind"] == "degree-3 polynomial"


def test_refinement_beats_the_closed_form_and_its_score_is_fair(budgeted, monkeypatch):
    monkeypatch.setattr(refinement.Trainer, "train", None)
    closed = quick("stm32f4", max_cycles=500, entry="fixed", closed_form=True).fit(*ridges(6000))
    unseen = ridges(4000, seed=1)
    assert chosen(budgeted)["kind"] in NETWORKS and closed.score(*unseen) < 0.9 < 0.97 < budgeted.score(
        *unseen
    )
    assert budgeted.report_["held_out"]["r2"] == pytest.approx(budgeted.score(*unseen), abs=0.015)
    frontier = [entry for entry in budgeted.frontier_ if entry["fits"]]
    assert len(frontier) > 3 and frontier[0]["score"] < 0.5 < frontier[-1]["score"]


def test_the_saved_model_keeps_its_budget_as_bench_measures_it(budgeted, tmp_path, need_core):
    need_core(TARGETS["stm32f4"].core)
    budgeted.save(tmp_path / "model.npz")
    cost = elmgen.bench(elmgen.load(tmp_path / "model.npz"), "stm32f4", rows=10).entries["fixed"]
    assert cost.worst <= 500 and cost.flash <= 1000 and cost.ram + cost.stack <= 300


def test_build_picks_the_precision_that_keeps_the_budget_and_warns_of_one_that_does_not():
    model = elmgen.ELM(0, 16, entry="fixed").fit(*ridges(500)).model_
    small, fast = (model.generate("stm32f4", precision).cost for precision in ("int8", "int16"))
    assert model.generate("stm32f4").precision == "int16" and small.flash < fast.flash
    limit = model.generate("stm32f4", "int8").with_margin.flash
    limited = Limits.parsed("stm32f4", max_flash=limit).enforced(model)
    assert limited.generate("stm32f4").precision == "int8"
    with pytest.warns(ElmgenWarning, match="may break the budget"):
        limited.generate("stm32f4", "float")


def test_measuring_vetoes_a_model_that_was_estimated_too_low(monkeypatch, need_core):
    need_core(TARGETS["stm32f4"].core)
    monkeypatch.setattr("elmgen.model.build._CLOSE_TIME_SHARE", -0.3)
    model = quick("stm32f4", max_cycles=400, entry="fixed", closed_form=True).fit(*ridges(1000)).model_
    assert 300 < elmgen.bench(model, "stm32f4", rows=10).entries["fixed"].worst <= 400


def test_a_computer_with_no_compiler_keeps_the_budget_by_the_upper_bound(monkeypatch, caplog):
    def unavailable(*_, **__):
        raise Unavailable("no compiler")

    monkeypatch.setattr("elmgen.runners.machine.find_compiler", unavailable)
    monkeypatch.setattr("elmgen.runners.machines.find_compiler", unavailable)
    with caplog.at_level("INFO", "elmgen"):
        model = quick("stm32f4", max_cycles=600, entry="fixed", closed_form=True).fit(*ridges(1000)).model_
    assert "held to an upper bound" in caplog.text
    assert 450 < model.generate("stm32f4").upper_bound.worst_cycles <= 600


def test_a_budget_that_nothing_meets_names_the_smallest_that_would_do():
    rows = ridges(200)
    with pytest.raises(ElmgenError, match="no model fits") as refusal:
        quick("rp2040", max_cycles=10).fit(*rows)
    least = int(re.search(r"--max-cycles (\d+)", str(refusal.value))[1])
    assert chosen(quick("rp2040", max_cycles=least, closed_form=True).fit(*rows))["fits"]
    with pytest.raises(ElmgenError, match=f"--max-cycles {least}"):
        quick("rp2040", max_cycles=least - 1).fit(*rows)


def test_wide_inputs_get_a_small_model_and_calibrated_probabilities():
    rng = np.random.default_rng(0)
    causes = rng.standard_normal((7000, 3))
    X = np.clip(128 + 20 * causes @ rng.standard_normal((3, 140)) + rng.normal(0, 3, (7000, 140)), 0, 255)
    X, y = X.astype(np.uint8), np.where(causes[:, 0] * causes[:, 1] > 0, "same", "apart")
    fit = quick(effort=0.25).fit(X[:6000], y[:6000])
    assert chosen(fit)["flash"] < 4000 and fit.score(X[6000:], y[6000:]) > 0.95
    assert fit.predict_proba(X[6000:]).max(axis=1).mean() == pytest.approx(
        fit.score(X[6000:], y[6000:]), abs=0.03
    )


def test_memorising_groups_earns_no_score():
    rng = np.random.default_rng(0)
    groups = np.arange(600) // 10
    X, y = (
        rng.standard_normal((60, 5))[groups] + rng.normal(0, 0.01, (600, 5)),
        rng.integers(2, size=60)[groups],
    )
    assert quick().fit(X, y, groups=groups).report_["held_out"]["accuracy"] < 0.7


@pytest.mark.parametrize(
    ("X", "y"),
    [
        (np.arange(3.0)[:, None], np.array([1.0, 3, 5])),
        (np.ones((40, 2)), np.arange(40) % 2),
        (np.arange(40.0)[:, None], np.column_stack([np.full(40, 2.5), np.abs(np.arange(40) - 20.0)])),
        (np.arange(12.0)[:, None], np.array([0] * 6 + [1] * 5 + [2])),
    ],
    ids=["three rows", "constant inputs", "a constant target", "a class of one row"],
)
def test_degenerate_data_gets_a_model(X, y):
    fit = quick(effort=0.05).fit(X, y)
    assert np.isfinite(fit.decision(X, "float")).all() and fit.score(X, y) >= 0.5
    json.dumps(fit.report_, allow_nan=False)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    x, kind = rng.uniform(-1, 1, 400), rng.integers(3, size=400)
    lines = (f"{a:.4f},{'abc'[k]},{abs(a) * (k - 1):.4f}" for a, k in zip(x, kind, strict=True))
    (tmp_path / "log.csv").write_text("\n".join(["x,kind,y", *lines]))
    return lambda line: CliRunner().invoke(main, line.split(), catch_exceptions=False)


def test_train_searches_by_default_and_inspect_shows_the_frontier(run):
    trained = run("train log.csv --target stm32f4 --max-latency 5us --effort 0.15 --validation 0.3")
    assert "840 cycles" in trained.stderr and "chosen" in trained.stdout
    assert elmgen.load("model.npz").report["held_out"]["r2"] > 0.98
    assert run("inspect model.npz").stdout.count(trained.stdout.split("\n\n")[0]) == 1


@pytest.mark.parametrize(
    ("options", "learner", "kind"),
    [
        ("--hidden 8", "elm", None),
        ("--degree 2 --closed-form", "linear", None),
        ("--model linear --target stm32f4 --max-flash 2K", "linear", None),
        ("--model elm --target stm32f4 --max-flash 2K --effort 0.1", "auto", "selected ELM"),
    ],
)
def test_options_say_which_learner_is_meant(run, options, learner, kind):
    report = json.loads(run(f"train log.csv --json {options}").stdout)
    assert report["learner"] == learner and report.get("search", {}).get("model", {}).get("kind") == kind
    assert bool(elmgen.load("model.npz").budgets) == ("--max" in options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--model auto --hidden 8", "--hidden does not apply to --model auto"),
        ("--hidden 8 --degree 2", "does not apply"),
        ("--model linear --effort 2", "--effort does not apply"),
        ("--hidden 500 --target stm32f4 --max-flash 1K", "needs --max-flash"),
        ("--effort 0", "above 0"),
    ],
)
def test_conflicts_get_a_message_and_no_file(run, tmp_path, options, message):
    result = run(f"train log.csv {options}")
    assert result.exit_code == 1 and message in result.stderr and not (tmp_path / "model.npz").exists()
