"""`--learn` and `--novelty` in real machine code."""

import numpy as np
import pytest

from elmgen import Anomaly, bench, verify
from elmgen.targets import I386, TARGETS
from elmgen.window import Window
from tests.random_models import STRICT, random_rows, shaped_model, window_model

BOTH = {"learn": True, "novelty": True}
pytestmark = pytest.mark.filterwarnings("ignore::elmgen.ElmgenWarning")
SHAPES = {
    "linear": lambda rng: shaped_model(rng, 3, [], 1),
    "terms": lambda rng: shaped_model(rng, 3, [], 2, degree=2, categories=1),
    "classifier": lambda rng: shaped_model(
        rng, 40, [(5, False), (9, True)], 3, kind="pixels", classifier=True
    ),
    "bytes": lambda rng: shaped_model(rng, 36, [], 2, kind="pixels"),
    "blocks": lambda rng: shaped_model(rng, 2, [(140, True)], 1, active=0.15),
    "window": lambda rng: window_model(rng, Window(16, ("x",), bands=2), [(6, True)], 1, kind="int16"),
}


def model_of(shape):
    return SHAPES[shape](np.random.default_rng(0))[0]


@pytest.mark.parametrize(
    ("shape", "target", "precision", "compiler", "flags", "options"),
    [
        ("linear", "stm32f4", "float", "gcc", "-std=c99 -O3 -ffast-math", {"self_test": True}),
        ("terms", "stm32f4", "int16", "clang", "-Os", {"format": "header", "name": "gas"}),
        ("classifier", "atmega328p", "int8", "gcc", "-Os", {"format": "arduino"}),
        ("classifier", "host", "double", "clang", "-O3 -ffast-math", {"self_test": True}),
        ("bytes", "host", "int8", "gcc", "-O2", {"false_alarms": 0.05}),
        ("blocks", "generic", "float", "gcc", "-O2", {}),
        ("blocks", "generic", "int8", "gcc", "-O0", {}),
        ("linear", "rp2040", "int8", "gcc", "-O2", {}),
        ("linear", "esp32c3", "float", "gcc", "-O2", {}),
        ("window", "host", "int8", "gcc", "-O2", {"format": "header", "self_test": True}),
        ("window", "generic", "float", "clang", "-O2", {}),
    ],
)
def test_every_entry_point_gives_the_reference_bits(
    need_core, shape, target, precision, compiler, flags, options
):
    need_core(TARGETS[target].core, compiler)
    how = {"compiler": compiler, "flags": (*STRICT, *flags.split()), "on": ["target"]}
    report = verify(model_of(shape), target, precision, **how, **BOTH, **options)
    assert report, report.problem
    names = ("state_init", "state_check", "update", "predict_learned", "novelty")
    assert {f"{options.get('name', 'elm')}_{name}" for name in names} <= report.checks[0].rows.keys()


@pytest.mark.parametrize("width", [4, 40])
def test_an_anomaly_model_gives_the_reference_bits(need_core, width):
    need_core(I386)
    model = Anomaly().fit(random_rows(np.random.default_rng(0), width, "mixed")).model_
    report = verify(
        model, "m32", "float", flags=(*STRICT, "-O2"), on=["target"], novelty=True, self_test=True
    )
    assert report, report.problem


def test_it_is_clean_as_cpp_and_under_the_sanitizers(need_program, tmp_path):
    from elmgen.runners.tools import run_tool

    model = model_of("classifier")
    model.build(tmp_path, "stm32f4", "int8", format="header", **BOTH)
    (tmp_path / "user.cpp").write_text(
        '#include "model.h"\nstatic elm_state_t state;\nvoid *kept = &state;\n'
    )
    run_tool(
        [need_program("g++"), "-std=c++11", *STRICT, "-fsyntax-only", tmp_path / "user.cpp"], "compiling"
    )
    how = {"flags": ("-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"), "on": ["target"]}
    report = verify(model, "generic", "float", **how, **BOTH)
    assert report, report.problem


@pytest.mark.parametrize(
    ("file", "old", "new", "blamed"),
    [
        ("elmgen_learn.h", "elmgen_div(before, after)", "elmgen_div(after, after)", "elm_update differs"),
        ("elm_predict.c", "state->updates++", "state->updates += 2", "elm_update differs"),
        ("model.h", "NOVELTY_THRESHOLD ", "NOVELTY_THRESHOLD 1", "elm_novelty differs"),
    ],
)
def test_verify_finds_an_edit_to_a_folder(tmp_path, file, old, new, blamed):
    model = model_of("linear")
    model.build(tmp_path, "generic", "float", false_alarms=0.05, **BOTH)
    assert verify(model, sources=tmp_path, on=["target"])
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new))
    assert blamed in verify(model, sources=tmp_path, on=["target"]).problem


@pytest.mark.parametrize("precision", ["int8", "float"])
def test_bench_measures_them_close_to_the_estimate(need_core, precision):
    need_core(TARGETS["stm32f4"].core, "gcc")  # the estimates are for GCC
    model, rows = shaped_model(np.random.default_rng(0), 6, [(24, True)], 2)
    estimates = model.generate("stm32f4", precision, **BOTH).estimates
    measured = bench(model, "stm32f4", precision, data=rows, rows=6, compiler="gcc", **BOTH).entries
    for entry in ("update", "predict_learned", "novelty"):
        assert estimates[entry].mean_cycles == pytest.approx(measured[entry].mean, rel=0.15)
        assert estimates[entry].flash == pytest.approx(measured[entry].flash, rel=0.15)
        assert estimates[entry].ram >= measured[entry].stack
        assert measured[entry].ram == 0
