"""The C of models that take windows."""

from dataclasses import replace

import numpy as np
import pytest

from elmgen import ElmgenError, Model, bench, load, verify
from elmgen.ir import INVALID_INPUT, OUT_OF_RANGE, PRECISIONS, Program
from elmgen.model.checks import check_program
from elmgen.model.typical import typical_rows
from elmgen.ops import Dense, Scale
from elmgen.runners.machines import compile_for
from elmgen.targets import ANY, M0PLUS, M4, TARGETS
from elmgen.window import FEATURES, Window
from tests.backend.test_parity import SANITIZE, assert_same_bits
from tests.firmware.test_cppcheck import MACROS
from tests.firmware.tools import run
from tests.random_models import STRICT, random_signals, window_model

pytestmark = pytest.mark.filterwarnings("ignore::elmgen.ElmgenWarning")


def model_of(window, kind="mixed", seed=0, **shape):
    return window_model(np.random.default_rng(seed), window, [], 2, kind=kind, **shape)


def extremes(model, rows):
    """Usual windows, flat ones, lone spikes, and square waves within the supported range and past it."""
    centre, reach = model.program.ops[0].offset, 1.99 / model.program.ops[0].gain
    steps = np.arange(rows.shape[1])
    shapes = [np.where(steps // period % 2, 1, -1) for period in (1, 2, 3, 4, 8, len(steps) // 2)]
    shapes += [0 * steps, 0 * steps + 1, np.where(steps == 5, 1, -1), np.where(steps == steps[-1], -1, 1)]
    return np.vstack([rows[:6], *(centre + size * reach * np.array(shapes) for size in (1e-4, 1, 1e9))])


@pytest.mark.parametrize(
    ("target", "precision", "compiler", "level", "window", "kind"),
    [
        ("stm32f4", "int8", "gcc", "-O2", Window(128, ("x",)), "int16"),
        ("stm32f4", "int16", "clang", "-Ofast", Window(25, tuple("xyz")), "mixed"),
        ("stm32f4", "int16", "gcc", "-O0", Window(16, ("x", "y"), True), "uint16"),
        ("stm32f4", "float", "gcc", "-Ofast", Window(63, ("x", "y")), "mixed"),
        ("stm32f4", "float", "clang", "-O0", Window(8, ("x",)), "int8"),
        ("rp2040", "int16", "gcc", "-Os", Window(50, ("x",)), "uint8"),
        ("stm32f1", "double", "gcc", "-O2", Window(9, ("x",)), "mixed"),
        ("esp32c3", "int8", "gcc", "-O3", Window(32, ("x",)), "int16"),
        ("atmega328p", "int16", None, "-Os", Window(16, ("x", "y")), "uint16"),
        ("atmega328p", "float", None, "-O2", Window(17, ("x",)), "mixed"),
        ("m32", "float", "gcc", "-Ofast", Window(100, ("x",)), "mixed"),
        ("host", "double", "clang", "-Ofast", Window(256, ("x", "y"), True), "mixed"),
    ],
)
def test_every_entry_point_gives_the_references_bits(
    target, precision, compiler, level, window, kind, need_core
):
    need_core(TARGETS[target].core, compiler)
    model, rows = model_of(window, kind)
    flags = [level, "-std=c99", *STRICT]
    data = extremes(model, rows)
    result = verify(model, target, precision, data=data, on=["target"], compiler=compiler, flags=flags)
    assert result, result.problem


@pytest.mark.parametrize("precision", ["int16", "float"])
@pytest.mark.parametrize("feature", FEATURES)
def test_each_feature_alone_is_clean_under_the_sanitizers(feature, precision, need_core):
    need_core(ANY, "gcc")
    length = 20 + FEATURES.index(feature)
    model, rows = model_of(Window(length, ("x",), features=(feature,)), "int16")
    build = model.generate("stm32f4", precision, optimize="size" if length % 3 else "speed")
    assert_same_bits(build, build.files, extremes(model, rows), ANY, [*SANITIZE, "-std=c99", *STRICT])


@pytest.mark.parametrize("precision", ["int16", "float"])
def test_the_longest_window_overflows_nothing(precision, need_core):
    need_core(ANY, "gcc")
    window, rng = Window(16_384, ("x",)), np.random.default_rng(0)
    model, rows = window_model(rng, window, [], 1, samples=random_signals(rng, window, "mixed", 12))
    build = model.generate("generic", precision)
    assert_same_bits(build, build.files, extremes(model, rows), ANY, [*SANITIZE, "-std=c99", *STRICT])


@pytest.mark.parametrize("precision", ["int8", "double"])
def test_the_header_says_where_the_samples_go_and_is_cpp(precision, run_c):
    model, _ = model_of(Window(12, ("a x", "*/ y"), hop=5))
    files = model.generate("stm32f4", precision, self_test=True).files
    files["main.cpp"] = """#include <cstdio>
        #include "model.h"
        int main() {
            std::printf("%d %d %d %d %d %d", ELM_WINDOW_LENGTH, ELM_WINDOW_CHANNELS, ELM_WINDOW_STRIDE,
                        ELM_WINDOW_HOP, ELM_IN_Y, elm_self_test());
        }"""
    assert run_c(files, "g++", ["-std=c++11", "-x", "c++"]) == "12 2 2 5 1 0"


@pytest.mark.parametrize("precision", PRECISIONS)
def test_one_bad_sample_is_flagged_even_in_an_unused_channel(precision):
    model, rows = model_of(Window(16, ("x", "y"), features=("mean",)), kept=0.5)
    unused = 1 - model.program.window.channel[0]
    rows = rows[:3].copy()
    rows[1:, 6 + unused] = np.nan, 1e30
    assert model.status(rows, precision).tolist() == [0, INVALID_INPUT, OUT_OF_RANGE]


def test_features_without_weight_are_left_out_of_the_c(need_core):
    need_core(M4, "gcc")
    full, rows = model_of(Window(64, ("x", "y")))
    data = full.statistics.calibration
    weights = np.isin(data.schema.input_names, ["x rms", "x crossings"])[None].repeat(2, axis=0) * 1.0
    program = Program((Scale(data.schema.mean, 1 / data.schema.deviation), Dense(weights, np.zeros(2))))
    lean = Model.from_program(program, data.schema, data.rows, data.labels)
    np.testing.assert_allclose(lean.decision(rows), program.evaluate(data.rows), atol=1e-9)
    for precision in ("int16", "float"):
        build = lean.generate("stm32f4", precision)
        assert "transform" not in build.files["elm_predict.c"]
        assert np.abs(lean.decision(rows, precision) - lean.decision(rows)).mean() < 0.02
        assert_same_bits(build, build.files, rows[:8], M4, ["-O2", *STRICT])


@pytest.mark.parametrize(
    ("target", "precision"), [("stm32f4", "int8"), ("stm32f4", "float"), ("rp2040", "float")]
)
def test_the_ram_estimate_covers_the_stack(target, precision, need_core):
    need_core(TARGETS[target].core, "gcc")
    model, _ = model_of(Window(100, tuple("xyz")))
    estimates = model.generate(target, precision).estimates
    for entry, measured in bench(model, target, precision, rows=1, compiler="gcc").entries.items():
        assert measured.ram == 0
        assert measured.stack <= estimates[entry].ram <= measured.stack + 600


def test_the_integer_path_links_no_floating_point(need_core):
    need_core(M0PLUS, "gcc")
    model, _ = model_of(Window(50, ("x",)), "int16")
    with compile_for(M0PLUS, model.generate("rp2040", "int8").files, compiler="gcc") as machine:
        linked = {
            name: machine.link("-nostartfiles", "-Wl,--gc-sections", f"-Wl,-e,{name}").read_bytes()
            for name in ("elm_predict", "elm_predict_fixed")
        }
    assert b"__aeabi_fadd" in linked["elm_predict"]
    assert b"__aeabi_fadd" not in linked["elm_predict_fixed"]


def test_the_code_is_clean_under_cppcheck(need_program, tmp_path):
    shapes = (Window(32, ("x",)), Window(21, ("x", "y"), features=("peak", "crossings", "bands")))
    for number, precision in enumerate(("int8", "int8", "float", "float")):
        model_of(shapes[number % 2])[0].build(tmp_path / str(number), "stm32f4", precision)
    macros = [f"-D{macro}" for macro in ("__GNUC__=12", "__ELF__", *MACROS["stm32f4"].split())]
    checks = ["--enable=warning,style,performance,portability", "--platform=unix32"]
    assert run(need_program("cppcheck"), "--quiet", "--std=c99", *checks, *macros, tmp_path) == ""


def test_made_up_windows_are_mostly_in_range():
    rng = np.random.default_rng(0)
    walks = np.cumsum(rng.normal(size=(200, 128)), axis=1) * rng.uniform(0.5, 1, (200, 1))
    model, _ = window_model(rng, Window(128, ("x",), features=("mean", "bands")), [], 1, samples=walks)
    assert np.mean(model.status(typical_rows(model, 100, rng), "int16") == 0) > 0.7


def test_a_saved_model_builds_the_same_c(tmp_path):
    model, _ = model_of(Window(24, ("x", "y"), True, hop=3, recording="run"), "int16")
    model.save(tmp_path / "model.npz")
    loaded = load(tmp_path / "model.npz")
    assert loaded.schema.window == model.schema.window
    for precision in PRECISIONS:
        assert loaded.generate("stm32f4", precision).files == model.generate("stm32f4", precision).files


def test_programs_that_the_c_could_not_follow_are_refused():
    model, _ = model_of(Window(16, ("x", "y")))
    scaling, *rest = model.program.ops
    uneven = replace(scaling, gain=scaling.gain * np.linspace(1, 2, 32))
    for ops, schema, message in (
        ((uneven, *rest), model.schema, "one scale for each channel"),
        ((replace(scaling, reach=2.0**100), *rest), model.schema, "reach"),
        (model.program.ops, replace(model.schema, window=Window(32, ("x",))), "the model's window"),
        (model.program.ops, replace(model.schema, window=None), "disagree"),
    ):
        with pytest.raises(ElmgenError, match=message):
            check_program(Program(ops), PRECISIONS["double"], schema)
    features = model.variants["int8"].program.window
    with pytest.raises(ElmgenError, match="15 bits"):
        replace(
            features, lift=0 * features.lift, span=0 * features.span + 2**29, gain=0 * features.gain + 2**30
        )
